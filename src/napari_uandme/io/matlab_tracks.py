"""Tracks in MATLAB files: the layouts of known programs, and any other through the table reader."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import AXES, Grid, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io import arrays, minflux
from napari_uandme.io.columns import UnknownColumns, listed, recognise
from napari_uandme.io.matlab import read_variables
from napari_uandme.io.programs import Program
from napari_uandme.io.sheets import Sheet, frame_sheet
from napari_uandme.io.spots import Spots

MATLAB_GRID = Grid(1, 1)
ANY_ARRAY = Program("a MATLAB array", grid=Grid(None, 1))
Struct = dict[str, Any]


def read_mat(path: Path, chosen: Mapping[str, str]) -> Spots | Sheet:
    variables = read_variables(path)
    if variables.keys() >= minflux.FIELDS:
        return minflux.from_fields(variables, path.name)
    known = dict(_known_layouts(variables, path.name))
    wanted = chosen.get("variable")
    if wanted in known or (len(known) == 1 and not wanted):
        return known[wanted or next(iter(known))]()
    tables = dict(arrays.tables_in(variables)) if wanted or not known else {}
    named = [name for name, table in tables.items() if "x" in recognise(list(table))]
    names = [*known, *sorted(named or tables, key=lambda name: -len(tables[name]))]
    if wanted in tables or (len(names) == 1 and not wanted):
        return replace(frame_sheet(tables[wanted or names[0]]), program=ANY_ARRAY)
    if not names:
        if any(value is None for value in variables.values()):
            raise UandmeError(
                f"{path.name} holds a table or object that only MATLAB opens: save it with writetable."
            )
        found = listed(list(variables)) or "nothing"
        raise UandmeError(
            f"{path.name} holds no matrix, cell array or struct array of points (it has {found})."
        )
    raise UnknownColumns(
        f"{path.name} holds {listed(names)}",
        f'say which has the tracks, as in --column "variable={names[0]}"',
        pd.DataFrame(
            {"variable": names, "rows": [len(tables[name]) if name in tables else "" for name in names]}
        ),
        asks={"variable": names},
    )


def _known_layouts(variables: Struct, source: str) -> Iterator[tuple[str, Callable[[], Spots]]]:
    settings = variables.get("settings")
    settings = settings if isinstance(settings, dict) else {}
    for name, value in variables.items():
        members = value if isinstance(value, list) else [value]
        if not members or not all(isinstance(member, dict) for member in members):
            continue
        fields = members[0].keys()
        if "xy" in fields and fields & {"Frame", "TimeStamp"}:
            yield name, partial(_spot_on, members, settings, source)
        elif {"tracksCoordAmpCG", "seqOfEvents"} <= fields:
            yield name, partial(_u_track, members, source)
        elif name == "data" and isinstance(members[0].get("tr"), list):
            yield name, partial(_slimfast, members[0]["tr"], settings, source)
        elif {"movieInfo", "results"} <= fields:
            cycles = [_number(movie["movieInfo"], "frameCycleTime") for movie in members]
            for cycle in (kinds := list(dict.fromkeys(cycles))):  # a batch may mix time-lapse conditions
                movies = {at: members[at] for at, each in enumerate(cycles) if each == cycle}
                title = name if len(kinds) == 1 else f"{name} at {cycle or 0:g} ms"
                yield title, partial(_trackit, movies, cycle, source)


def _spot_on(tracks: list[Struct], settings: Struct, source: str) -> Spots:
    """Spot-On's trackedPar: xy in micrometres, Frame, and TimeStamp in seconds."""
    positions = [track["xy"] for track in tracks]
    table = arrays.stacked(positions, AXES[: max(np.shape(xy)[1] for xy in positions)])
    lengths = [len(xy) if xy.size else 0 for xy in positions]
    if not any(lengths):
        raise UandmeError(f"{source} holds no tracks.")
    for field, role in (("Frame", "frame"), ("TimeStamp", "time")):
        if field in tracks[0] and [np.size(track[field]) for track in tracks] == lengths:
            table[role] = np.concatenate([np.ravel(track[field]) for track in tracks], dtype=float)
    if "frame" not in table and "time" not in table:
        raise UandmeError(f"{source} is malformed: its tracks do not have a frame for each position.")
    scales = {"pixel_size": _number(settings, "px2micron")}
    return Spots(source, "a Spot-On MATLAB file", table, {"x": "um", "time": "s"}, scales, Grid(1))


def _slimfast(tracks: list[np.ndarray], settings: Struct, source: str) -> Spots:
    """SLIMfast's data.tr, as its buildTracks fills it. Pixels count from 0, and Delay is in seconds."""
    scales = {"pixel_size": _number(settings, "px2micron"), "frame_interval": _number(settings, "Delay")}
    table = arrays.stacked(tracks, ["x", "y", "frame"])
    return Spots(source, "a SLIMfast file", table, {"x": "px"}, scales, Grid(1))


def _trackit(movies: dict[int, Struct], milliseconds: float | None, source: str) -> Spots:
    """TrackIt's batch, as its tracking routine fills it. Each movie is a field of view."""
    tables = [
        arrays.stacked(movie["results"]["tracks"], ["frame", "x", "y"]).assign(
            source=f"{at + 1} {movie['movieInfo'].get('fileName', '')}".strip()
        )
        for at, movie in movies.items()
        if isinstance(movie["results"], dict) and isinstance(movie["results"].get("tracks"), list)
    ]
    if not tables:
        raise UandmeError(f"{source} holds no tracks.")
    scales = {"frame_interval": milliseconds and milliseconds / 1000}
    table = pd.concat(tables, ignore_index=True)
    return Spots(source, "a TrackIt batch", table, {"x": "px"}, scales, MATLAB_GRID)


def _u_track(compounds: list[Struct], source: str) -> Spots:
    """u-track's tracksFinal (DanuserLab/u-track, trackCloseGapsKalman).

    A row of tracksCoordAmpCG is a branch, with x, y, z, amplitude and their deviations for each frame. A row of
    seqOfEvents is a frame, start or end, a branch, and any other branch that it splits from or merges into.
    """
    parts, runs, total = [], 0, 0
    for number, compound in enumerate(compounds, 1):
        values, events = compound["tracksCoordAmpCG"], compound["seqOfEvents"].astype(float)
        if not values.size:
            continue
        values = values.reshape(len(values), -1, 8)
        seen = np.isfinite(values[..., 0]) & values[..., :2].any(axis=2)  # a sparse matrix has zeros in gaps
        if np.shape(features := compound.get("tracksFeatIndxCG", ())) == seen.shape:
            seen &= features != 0  # some scripts fill the gaps with positions
        branch, column = np.nonzero(seen)
        check_size(total := total + len(branch), source)
        frames = column + events[:, 0].min()
        piece = branch * (len(events) + 1)
        for frame, _, _, other in events[np.isfinite(events[:, 3])]:
            piece += (branch == other - 1) & (frames >= frame)
        parts.append(np.column_stack([np.full(len(branch), number), runs + piece, frames, values[seen]]))
        runs += len(values) * (len(events) + 1)
    if not total:
        raise UandmeError(f"{source} holds no tracks.")
    columns = ["track_id", "chain", "frame", *AXES, "amplitude", *(f"{axis}_err" for axis in AXES), "spread"]
    table = pd.DataFrame(np.concatenate(parts), columns=columns).astype({"track_id": int, "chain": int})
    table = table.drop(columns=[name for name in columns if name.endswith("_err") and not table[name].any()])
    return Spots(source, "u-track's tracksFinal", table, {"x": "px"}, grid=MATLAB_GRID)


def _number(struct: Struct, field: str) -> float | None:
    value = struct.get(field)
    return float(value.item()) if isinstance(value, np.ndarray) and value.size == 1 and value > 0 else None
