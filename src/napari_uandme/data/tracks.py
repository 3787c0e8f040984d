"""The validated tracks table and its calibration: the one gate for all input."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from napari_uandme.data.settings import Calibration
from napari_uandme.errors import UandmeError

AXES = ("x", "y", "z")
MAX_POINTS = 50_000_000
LARGEST_NUMBER = 1e15  # whole frames stay exact in a float, and squared steps stay finite
UNSCALED = (
    "The pixel size does not scale these positions, which are in micrometres already: it only lays them over "
    "images and regions. To overrule the file's unit, give --column length_unit=px."
)


@dataclass(frozen=True)
class Grid:
    """How a table's numbers lie on the movie's array. Programs differ, and we keep their numbers."""

    first_frame: float | None = None  # the number of the movie's first frame, if known
    first_pixel: float = 0.0  # the x and y of the first pixel's centre, in pixels
    aspect: float = 1.0  # the table's y for a row of pixels, over its x for a column

    def __post_init__(self) -> None:
        if not (np.isfinite([self.first_frame or 0, self.first_pixel]).all() and 0 < self.aspect < np.inf):
            raise UandmeError("The first frame and pixel must be numbers, and the pixels' aspect above zero.")

    def frame_offset(self, frames: pd.Series, movie_length: int) -> float:
        """`first_frame`, or if that is unknown, 1 for frames that start at 1 or end just past the movie."""
        if self.first_frame is not None:
            return self.first_frame
        return float(frames.min() == 1 or (frames.min() > 0 and frames.max() == movie_length))


@dataclass(frozen=True, eq=False)
class Tracks:
    """Localisations of one experiment. Make one with `from_table` or `join`.

    `table` has the columns source (categorical: the field of view), track_id, frame, x[, y[, z]] and perhaps
    x_err[, y_err[, z_err]] (standard deviations; NaN where unknown), sorted by the first three. Where points do
    not keep a camera's beat, it also has `time`: their real times, in units of the frame interval. These rise
    within each track, and `frame` then only orders and displays the points.
    `notes` are sentences on what was read and done; `left_out` counts points by the reason for it.
    """

    table: pd.DataFrame
    calibration: Calibration = field(default_factory=Calibration)
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    grid: Grid = Grid()

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        calibration: Calibration | None = None,
        *,
        source: str = "tracks",
        notes: Sequence[str] = (),
        left_out: Mapping[str, int] | None = None,
        grid: Grid | None = None,
    ) -> Self:
        """Validate and sort a table that has our column names. Other columns are dropped."""
        check_size(len(table), source)
        for name in ("track_id", "frame", "x", *(["y"] if "z" in table else [])):
            if name not in table:
                raise UandmeError(f"{source} has no {name} column.")
        if table.empty:
            raise UandmeError(f"{source} holds no tracks.")
        sources = (
            table["source"]
            if "source" in table
            else pd.Categorical.from_codes(np.zeros(len(table), np.int8), [source])
        )
        columns = {
            "source": _names(sources, source),
            "track_id": _ids(table["track_id"], source),
            "frame": _frames(table["frame"], source),
        }
        axes = [axis for axis in AXES if axis in table]
        columns |= {axis: _numbers(table[axis], source) for axis in axes}
        for name in (f"{axis}_err" for axis in axes if f"{axis}_err" in table):
            errors = pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan)
            usable = (errors > 0) & (errors < LARGEST_NUMBER)
            if usable.any():
                columns[name] = np.where(usable, errors, np.nan)
        if "time" in table:
            columns["time"] = _numbers(table["time"], source)
        clean = _sorted(pd.DataFrame(columns, copy=False), source)
        if "time" in clean and (stalled := _same_track(clean) & (np.diff(clean["time"]) <= 0)).any():
            name, frame = clean[["track_id", "frame"]].iloc[stalled.argmax()]
            raise UandmeError(f"{source}: the time of track {name} does not rise after frame {frame}.")
        return cls(clean, calibration or Calibration(), tuple(notes), dict(left_out or {}), grid or Grid())

    @classmethod
    def join(cls, fields: Sequence["Tracks"]) -> "Tracks":
        """Fields of view of one experiment as one table. Their sources must differ."""
        first, *others = fields
        if not others:
            return first
        if any("time" in tracks.table for tracks in fields):
            first, *others = fields = _on_one_clock(fields)
        for other in others:
            _check_alike(first, other)
        names = [name for tracks in fields for name in tracks.sources]
        if len(set(names)) < len(names):
            raise UandmeError(f"{Counter(names).most_common(1)[0][0]} was given twice.")
        if len({(tracks.calibration.unit, tracks.calibration.pixel_size) for tracks in fields}) > 1:
            fields = [tracks.in_result_units() for tracks in fields]
        counts = pd.DataFrame([dict(tracks.left_out) for tracks in fields]).sum()
        return cls.from_table(
            pd.concat([tracks.table for tracks in fields], ignore_index=True),
            fields[0].calibration,
            source="The experiment",
            notes=_joined_notes(fields),
            grid=first.grid,
            left_out={reason: int(count) for reason, count in counts.items()},
        )

    @property
    def axes(self) -> list[str]:
        return [axis for axis in AXES if axis in self.table]

    @property
    def sources(self) -> list[str]:
        return list(self.table["source"].cat.categories)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Track number i is rows bounds[i]:bounds[i + 1]."""
        return np.r_[0, np.flatnonzero(~_same_track(self.table)) + 1, len(self.table)]

    def calibrated(self, **values: float | None) -> Self:
        """With the user's pixel_size, frame_interval, exposure or precision in place of the file's."""
        notes = self.notes
        if values.get("pixel_size") and self.calibration.unit == "um" and UNSCALED not in notes:
            notes += (UNSCALED,)
        return replace(self, calibration=self.calibration.updated("user", **values), notes=notes)

    def in_result_units(self) -> Self:
        """With coordinates and errors in micrometres, where the pixel size is known."""
        calibration = self.calibration
        if calibration.unit == calibration.length_unit:
            return self
        lengths = [name for axis in self.axes for name in (axis, f"{axis}_err") if name in self.table]
        scaled = {name: self.table[name] * calibration.length_scale for name in lengths}
        return replace(self, table=self.table.assign(**scaled), calibration=replace(calibration, unit="um"))


def check_size(points: int, source: str) -> None:
    """Refuse more points than we can analyse."""
    if points > MAX_POINTS:
        raise UandmeError(f"{source} has more than {MAX_POINTS:,} points, which is the limit: split it.")


def _numbers(column: pd.Series, source: str) -> np.ndarray:
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = ~(np.abs(values) < LARGEST_NUMBER)
    if bad.any():
        row = int(bad.argmax())
        found = "is empty" if pd.isna(column.iloc[row]) else f"holds '{str(column.iloc[row])[:40]}'"
        raise UandmeError(f"{source}: {column.name} should be a number but {found} in data row {row + 1}.")
    return values


def _frames(column: pd.Series, source: str) -> np.ndarray:
    values = _numbers(column, source)
    frames = np.rint(values)
    broken = np.abs(values - frames) > 1e-3
    if broken.any():
        raise UandmeError(f"{source}: frames should be whole numbers, but one is {values[broken][0]:g}.")
    return frames.astype(np.int64)


def _names(sources: pd.Series | pd.Categorical, source: str) -> pd.Categorical:
    names = pd.Categorical(sources).remove_unused_categories()
    if (names.codes < 0).any():
        raise UandmeError(f"{source}: the source column has an empty cell.")
    names = names.rename_categories([str(name) for name in names.categories])
    return names.reorder_categories(sorted(names.categories))


def _ids(column: pd.Series, source: str) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """Whole numbers stay numbers; anything else is text."""
    if column.isna().any():
        raise UandmeError(f"{source}: track_id is empty in data row {column.isna().argmax() + 1}.")
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column) and ((column % 1 == 0) & (column.abs() < 2**63)).all():
        return column.to_numpy(np.int64)
    return column.astype(str).array


def _same_track(table: pd.DataFrame) -> np.ndarray:
    sources, ids = table["source"].cat.codes.to_numpy(), table["track_id"].array
    return (sources[1:] == sources[:-1]) & np.asarray(ids[1:] == ids[:-1], bool)


def _sorted(table: pd.DataFrame, source: str) -> pd.DataFrame:
    ids = pd.factorize(table["track_id"], sort=True)[0]
    track = table["source"].cat.codes.to_numpy(np.int64) * len(table) + ids
    frames = table["frame"].to_numpy()
    rising = np.diff(track)
    if ((rising > 0) | ((rising == 0) & (np.diff(frames) > 0))).all():
        return table
    span = int(np.ptp(frames)) + 1
    fits_one_key = (int(track.max()) + 1) * span < 2**62  # which sorts several times faster than two
    order = (
        np.argsort(track * span + (frames - frames.min())) if fits_one_key else np.lexsort((frames, track))
    )
    table = table.take(order).reset_index(drop=True)
    doubled = np.flatnonzero((np.diff(track[order]) == 0) & (np.diff(frames[order]) == 0))
    if len(doubled):
        name, frame = table["track_id"].iloc[doubled[0]], table["frame"].iloc[doubled[0]]
        raise UandmeError(f"{source}: track {name} has two points in frame {frame}.")
    return table


def _joined_notes(fields: Sequence[Tracks]) -> list[str]:
    """What holds for every field is said once."""
    uses = Counter(note for tracks in fields for note in dict.fromkeys(tracks.notes))
    own = [f"{each.sources[0]}: {note}" for each in fields for note in each.notes if uses[note] < len(fields)]
    more = [f"There are {len(own) - 40:,} more notes on single files."] * (len(own) > 40)
    return [*own[:40], *more, *(note for note, count in uses.items() if count == len(fields))]


def _on_one_clock(fields: Sequence[Tracks]) -> list[Tracks]:
    """Each with times, and the uneven ones in units of one interval: a steady field's, if there is any."""
    steady = [tracks for tracks in fields if "time" not in tracks.table]
    interval = (steady or fields)[0].calibration.frame_interval

    def timed(tracks: Tracks) -> Tracks:
        table, calibration = tracks.table, tracks.calibration
        if "time" not in table:
            return replace(tracks, table=table.assign(time=table["frame"].astype(float)))
        if not (interval and calibration.frame_interval):
            return tracks
        table = table.assign(time=table["time"] * (calibration.frame_interval / interval))
        return replace(tracks, table=table, calibration=replace(calibration, frame_interval=interval))

    return [timed(tracks) for tracks in fields]


def _check_alike(first: Tracks, other: Tracks) -> None:
    a, b = first.calibration, other.calibration
    differences = {
        "number of dimensions": first.axes != other.axes,
        "unit of length (give the pixel size)": a.length_unit != b.length_unit,
        "frame interval": a.time_unit != b.time_unit or not np.isclose(a.time_scale, b.time_scale, 0.01, 0),
        "exposure": (a.exposure is None) != (b.exposure is None)
        or not np.isclose(a.exposure or 0, b.exposure or 0, 0.01, 0),
    }
    for what, differs in differences.items():
        if differs:
            raise UandmeError(
                f"{first.sources[0]} and {other.sources[0]} differ in {what}, so they are not one experiment."
            )
