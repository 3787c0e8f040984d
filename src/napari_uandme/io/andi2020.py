"""The 2020 AnDi Challenge's files. A line is a number of dimensions, then every x, every y and every z."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import AXES, LARGEST_NUMBER, Tracks, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import replacing

FEWEST_NUMBERS = 10  # in the challenge's shortest trajectory
LARGEST_COORDINATE = 1e100  # its square is finite; the challenge's straight flights reach 1e19


class Trajectory(NamedTuple):
    line: int
    position: np.ndarray  # (points, dimensions)


def is_task_file(path: Path) -> bool:
    """Whether the first line is a trajectory, rather than a header or a row of a table."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        cells = file.read(10_000).lstrip().partition("\n")[0].rstrip("; \t").split(";")
    return len(cells) > FEWEST_NUMBERS and re.fullmatch(r"[123](\.0*(e\+00)?)?", cells[0].strip()) is not None


def read_task_file(path: Path) -> list[Trajectory]:
    """Every trajectory, in order. Blank lines are passed over."""
    trajectories, points = [], 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    try:
                        trajectories.append(Trajectory(number, _position(line)))
                    except ValueError as error:
                        raise UandmeError(f"{path.name}, line {number}: {error}.") from error
                    check_size(points := points + len(trajectories[-1].position), path.name)
    except OSError as error:
        raise UandmeError(f"Could not open {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise UandmeError(f"{path.name} is not plain text: save it as UTF-8.") from error
    if not trajectories:
        raise UandmeError(f"{path.name} is empty.")
    return trajectories


def task_tracks(path: Path) -> list[Tracks]:
    """The 1D, 2D and 3D tracks apart, as far as there are any. A track's id is the number of its line."""
    everything = read_task_file(path)
    kinds = sorted({position.shape[1] for _, position in everything})
    return [_tracks(everything, dimensions, path.name) for dimensions in kinds]


def read_task_tracks(path: Path) -> Tracks:
    """The 2D tracks, or else those of the fewest dimensions: one experiment cannot mix them."""
    everything = read_task_file(path)
    kinds = {position.shape[1] for _, position in everything}
    return _tracks(everything, 2 if 2 in kinds else min(kinds), path.name)


def write_submission(rows: np.ndarray, path: Path, overwrite: bool = False) -> None:
    with replacing(path, overwrite=overwrite) as temporary, temporary.open("w") as file:
        np.savetxt(file, rows, fmt="%.9g", delimiter=";")


def _position(line: str) -> np.ndarray:
    cells = line.rstrip("; \t\r\n").split(";")
    try:
        numbers = np.array(cells, float)
    except ValueError:
        place = int(pd.to_numeric(pd.Series(cells), errors="coerce").isna().argmax())
        raise ValueError(f"value {place + 1} should be a number, not '{cells[place].strip()[:20]}'") from None
    if (dimensions := numbers[0]) not in (1, 2, 3):
        raise ValueError(f"it should start with the number of dimensions (1, 2 or 3), not {dimensions:g}")
    if len(numbers) == 1 or (len(numbers) - 1) % dimensions:
        raise ValueError(f"{len(numbers) - 1} coordinates do not make a trajectory in {dimensions:g}D")
    if (bad := ~(np.abs(numbers) < LARGEST_COORDINATE)).any():
        raise ValueError(f"value {bad.argmax() + 1} is {numbers[bad][0]:g}, which is no position")
    return numbers[1:].reshape(int(dimensions), -1).T


def _tracks(everything: Sequence[Trajectory], dimensions: int, name: str) -> Tracks:
    lines, positions = zip(*(one for one in everything if one.position.shape[1] == dimensions), strict=True)
    # The challenge divides an unbroken flight by a rounding error. Its units are arbitrary anyway.
    sizes = [np.abs(position).max() for position in positions]
    shrunk = [
        p if size < LARGEST_NUMBER else p * (len(p) / size) for p, size in zip(positions, sizes, strict=True)
    ]
    table = pd.DataFrame(np.vstack(shrunk), columns=AXES[:dimensions])
    table["track_id"] = np.repeat(lines, [len(position) for position in positions])
    table["frame"] = table.groupby("track_id").cumcount()
    notes = [f"Read {len(lines):,} tracks in {dimensions}D from a task file of the 2020 AnDi Challenge."]
    if huge := sum(size >= LARGEST_NUMBER for size in sizes):
        notes.append(f"Tracks with coordinates beyond {LARGEST_NUMBER:g} were scaled down: {huge:,}.")
    left_out = {}
    if others := len(everything) - len(lines):
        notes.append(f"Its {others:,} tracks of other dimensions are not among these.")
        left_out["other dimensions"] = sum(len(position) for _, position in everything) - len(table)
    return Tracks.from_table(table, source=name, notes=notes, left_out=left_out)
