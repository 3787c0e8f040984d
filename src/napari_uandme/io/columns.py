"""What trackers call their columns, and the units that they write."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

import pandas as pd

from napari_uandme.errors import UandmeError

MICROMETRES = {"nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6, "inch": 25_400.0}
SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
INTERVALS = "frame intervals"  # the unit of the uneven times that we write
_SPELLINGS = {
    "px": "pixel pix",
    "nm": "nanometer nanometre",
    "um": "micron micrometer micrometre u00b5m",
    "mm": "millimeter millimetre",
    "cm": "centimeter centimetre",
    "m": "meter metre",
    "inch": "inch inches",
    "us": "microsecond usec",
    "ms": "millisecond msec",
    "s": "second sec",
    "min": "minute",
    "h": "hour hr",
    "frame": "frame",
}
# Programs that cannot write µ leave a mark in its place; without it, micrometres would read as metres.
MICRO = "â?μ|(?:\\?|\ufffd|ï¿1⁄2)+(?=[ms]\\b)"
_UNITS = {word + s: unit for unit, words in _SPELLINGS.items() for word in words.split() for s in ("", "s")}
_UNITS |= {unit: unit for unit in _SPELLINGS}


def _axis_names(axis: str) -> str:
    return "@ position@ centroid@ pos@ @pos @position @coordinate @coord center@ @centroid ctrs@".replace(
        "@", axis
    )


def _error_names(axis: str, number: int) -> str:
    names = f"@err lp@ ep@ locerrs{number} err@ @error @locerror uncertainty@ precision@ @precision"
    return names.replace("@", axis)


_LATERAL_ERRORS = " uncertaintyxy uncertainty ep locerr locerrs locprec"
# For each role, names as `key` gives them. The first that a table has is taken.
KNOWN = {
    "track_id": "trackid trajectory particle trajidx track trajectoryid particleid trajid traj tid "
    "trackletid tracknumber trackno trackindex traceid trace",
    "frame": "frame framenumber frameno frameindex frameid frameix frames plane timeindex timepoint",
    "time": "timeinframes positiont t time timestamp tim",
    "x": _axis_names("x"),
    "y": _axis_names("y"),
    "z": _axis_names("z"),
    "x_err": _error_names("x", 0) + _LATERAL_ERRORS,
    "y_err": _error_names("y", 1) + _LATERAL_ERRORS,
    "z_err": _error_names("z", 2),
    "source": "source fov fieldofview",
    "channel": "channel ch channelid channelindex channelname",
}
# What else the user can say of a file, with the usual answers.
OPTIONS: dict[str, tuple[str, ...]] = {
    "length_unit": ("px", *MICROMETRES),
    "time_unit": ("frame", *SECONDS),
    "first_frame": ("0", "1"),
    "first_pixel": ("0", "0.5", "1"),
    "dpi": (),
    "only_channel": (),
    "variable": (),
    "series": (),
}
Names = Mapping[str, str]


class UnknownColumns(UandmeError):
    """A file of which the user must say more. `preview` is its first rows; `guess` what was recognised.

    The question is which column is which, unless `asks` names OPTIONS, each with its likely answers.
    `chosen` is what the user has said so far.
    """

    def __init__(
        self,
        problem: str,
        remedy: str,
        preview: pd.DataFrame,
        guess: Names | None = None,
        asks: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        super().__init__(f"{problem}: {remedy}.")
        self.problem = f"{problem}."  # without the command line's remedy
        self.preview, self.guess, self.asks = preview, dict(guess or {}), dict(asks or {})
        self.chosen: dict[str, str] = {}


def check_choices(chosen: Names) -> None:
    for role, name in chosen.items():
        if role not in (*KNOWN, *OPTIONS):
            raise UandmeError(f"--column can give {', '.join([*KNOWN, *OPTIONS])}, but not '{role}'.")
        if role in ("length_unit", "time_unit") and unit_of(name) not in OPTIONS[role]:
            raise UandmeError(f"{role} should be one of {', '.join(OPTIONS[role])}, not '{name}'.")


def option_number(chosen: Names, option: str) -> float | None:
    if option not in chosen:
        return None
    if not re.fullmatch(r"\d{1,9}([.,]\d+)?", text := str(chosen[option]).strip()):
        raise UandmeError(f"{option} should be a number, zero or more, not '{text[:20]}'.")
    return float(text.replace(",", "."))


def unit_of(text: object) -> str | None:
    """Our spelling of a unit such as "(micron)" or "µm", or None."""
    return _UNITS.get(re.sub(r"[\W_]", "", _plain(text)))


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str | None]:
    """A column's name in bare lower-case letters and digits, and the unit that it states."""
    text, unit = _plain(name), None
    if bracketed := re.fullmatch(r"(.+?)[(\[](.*)[)\]]", text):
        text, unit = bracketed[1], unit_of(bracketed[2])
    elif (suffixed := re.fullmatch(r"(.+?)(?:[ _]in)?[ _/.,]+([a-z]+)", text)) and unit_of(suffixed[2]):
        text, unit = suffixed[1], unit_of(suffixed[2])
    if unit == "frame" and not bracketed:  # start_frame is no time in frames
        text, unit = _plain(name), None
    return re.sub(r"[\W_]", "", text), unit


def key(name: str) -> str:
    return split_unit(name)[0]


def known_as(role: str, names: Sequence[str], own: Names | None = None) -> list[int]:
    """The columns that could fill a role, likeliest first. `own` has a program's further names."""
    known = f"{(own or {}).get(role, '')} {KNOWN[role]}".split()
    found = [at for at, name in enumerate(names) if key(name) in known]
    return sorted(found, key=lambda at: known.index(key(names[at])))


def recognise(names: Sequence[str], own: Names | None = None) -> dict[str, int]:
    """For each role that a known name fills, the number of its column. Physical units go before pixels."""
    keys, units = [key(name) for name in names], [split_unit(name)[1] for name in names]
    roles = {}
    for role in KNOWN:
        if found := known_as(role, names, own):
            physical = SECONDS if role == "time" else MICROMETRES
            roles[role] = next((at for at in found if units[at] in physical), found[0])
    counted = [at for at in known_as("time", names) if units[at] in ("px", "frame") and at != roles["time"]]
    if counted:  # the lines of a kymograph
        roles.setdefault("frame", counted[0])
    if "collection" in keys and "parent" in keys:  # older Imaris
        roles.setdefault("track_id", keys.index("parent"))
    if "x" not in roles and "shapetype" not in keys:
        roles = _array_axes(keys) | roles
    return roles


def assign(names: Sequence[str], chosen: Names, source: str, own: Names | None = None) -> dict[str, int]:
    """`recognise`, overruled by the user's choices of a name or a number. An empty one leaves a role unfilled."""
    plain = [_plain(name) for name in names]
    roles = {}
    for role, name in chosen.items():
        if role not in KNOWN or not name:
            continue
        if _plain(name) in plain:
            roles[role] = names.index(name) if name in names else plain.index(_plain(name))
        elif _plain(name) in map(str, range(1, len(names) + 1)):
            roles[role] = int(_plain(name)) - 1
        else:
            raise UandmeError(f"{source} has no column '{name}': it has {listed(names)}.")
    known = recognise(names, own).items()
    return roles | {role: at for role, at in known if role not in chosen and at not in roles.values()}


def listed(names: Sequence[str]) -> str:
    return ", ".join(" ".join(name.split())[:30] for name in names[:12]) + ", ..." * (len(names) > 12)


def _plain(text: object) -> str:
    plain = unicodedata.normalize("NFKC", str(text)).casefold().strip()
    return re.sub(MICRO, "u", plain)


def _array_axes(keys: Sequence[str]) -> dict[str, int]:
    """napari's points (axis-0 is time) and scikit-image's centroids number their axes, with x last."""
    for prefix, leading in (("axis", ["frame"]), ("centroid", [])):
        found = [keys.index(f"{prefix}{number}") for number in range(5) if f"{prefix}{number}" in keys]
        if (dimensions := len(found) - len(leading)) in (2, 3):
            return dict(zip([*leading, *"zyx"[-dimensions:]], found, strict=True))
    return {}
