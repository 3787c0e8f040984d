"""Any tracker's file in, `Tracks` out. docs/formats.md lists the formats."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from napari_uandme.data.tracks import Tracks, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io import kinds, sheets
from napari_uandme.io.andi2020 import is_task_file, read_task_tracks
from napari_uandme.io.columns import KNOWN, UnknownColumns, check_choices, listed
from napari_uandme.io.geff import read_geff
from napari_uandme.io.kinds import MOVIE_SUFFIXES, SUFFIXES
from napari_uandme.io.matlab_tracks import read_mat
from napari_uandme.io.minflux import read_json
from napari_uandme.io.mtrackj import read_mdf
from napari_uandme.io.npy import read_npy
from napari_uandme.io.picasso import read_picasso
from napari_uandme.io.spots import Detections, Spots, UnlinkedDetections
from napari_uandme.io.tables import preamble_settings, read_table
from napari_uandme.io.xml_files import read_xml

__all__ = [
    "MOVIE_SUFFIXES",
    "SUFFIXES",
    "Detections",
    "UnknownColumns",
    "UnlinkedDetections",
    "as_tracks",
    "read_detections",
    "read_tracks",
]

_READERS: dict[str, Callable[[Path], Spots | sheets.Sheet]] = {
    ".xml": read_xml,
    ".hdf5": read_picasso,
    ".h5": read_picasso,
    ".geff": read_geff,
    ".mdf": read_mdf,
    ".json": read_json,
    ".npy": read_npy,
    ".xlsx": sheets.workbook_sheet,
    ".parquet": sheets.parquet_sheet,
    ".trxyt": sheets.trxyt_sheet,
}
MANY_FILES = 20  # from here on, like files are read as one table: each costs pandas about 10 ms alone
SMALL_FILE = 200_000  # bytes

Data: TypeAlias = pd.DataFrame | Path | str
Columns = Mapping[str, str] | None


def read_tracks(paths: Path | str | Sequence[Path | str], *, columns: Columns = None) -> Tracks:
    """Read one file, or several or a folder of them as the fields of view of one experiment.

    `columns` maps roles (track_id, frame, time, x, y, z, x_err, y_err, z_err, source, channel) to the names or
    numbers of a table's columns, and any of `columns.OPTIONS` to its value.
    """
    return as_tracks(paths, columns=columns)


def as_tracks(data: Data | Tracks | Sequence[Data | Tracks], *, columns: Columns = None) -> Tracks:
    """`read_tracks` that also takes DataFrames, with the same column names as files."""
    items, notes = _with_folders_opened([data] if isinstance(data, Data | Tracks) else list(data))
    if not items:
        raise UandmeError("No tracks were given.")
    names = _unique_names(items)
    tracks = _read_together(items, names, columns) or _read_apart(items, names, columns)
    pa.default_memory_pool().release_unused()  # Arrow would hold on to the space of the file's text
    return replace(tracks, notes=(*tracks.notes, *notes)) if notes else tracks


def read_detections(data: Data, *, columns: Columns = None) -> Detections:
    """Read spots for linking. Any links that the file already has are ignored."""
    with _asking(columns):
        return _spots(data, _unique_names([data])[0], columns, False).detections()


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Whatever a parser raises on a missing or damaged file becomes one sentence."""
    try:
        if not path.stat().st_size and path.is_file():
            raise UandmeError(f"{path.name} is empty.")
        yield
    except UandmeError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise UandmeError(f"Could not open {path}: {error.strerror or error}.") from error
    except Exception as error:  # each library has its own, and some raise built-in ones
        detail = f"no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise UandmeError(
            f"{path.name} is cut short, damaged or of another format ({detail[:200]})."
        ) from error


def _with_folders_opened(items: list[Data | Tracks]) -> tuple[list[Data | Tracks], list[str]]:
    opened: list[Data | Tracks] = []
    notes = []
    for item in items:
        path = Path(item) if isinstance(item, Path | str) else None
        if path is None or not path.is_dir() or kinds.is_graph(path) or kinds.is_movie(path):
            opened.append(item)
            continue
        if (path / "run.json").is_file():
            raise UandmeError(
                f"{path.absolute().name} holds results: for their tracks, give its points.parquet."
            )
        with opening(path):
            files, others = kinds.track_files(path)
        if not files:
            raise UandmeError(f"{path.absolute().name} holds no files of tracks.")
        opened += files
        if others:
            passed = listed([file.name for file in others])
            notes.append(
                f"Of {path.absolute().name}, only the {files[0].suffix} files were read, and not {passed}."
            )
    return opened, notes


def _read_apart(items: list[Data | Tracks], names: list[str], columns: Columns) -> Tracks:
    fields, points = [], 0
    for item, name in zip(items, names, strict=True):
        fields.append(item if isinstance(item, Tracks) else _tracks(item, name, columns))
        check_size(points := points + len(fields[-1].table), "The experiment")
    uses = Counter(source for tracks in fields for source in tracks.sources)
    return Tracks.join(
        [
            _within(name, tracks) if any(uses[source] > 1 for source in tracks.sources) else tracks
            for tracks, name in zip(fields, names, strict=True)
        ]
    )


def _read_together(items: list[Data | Tracks], names: list[str], columns: Columns) -> Tracks | None:
    """Many small tables at once. None at any doubt, which reading them apart then settles or explains."""
    paths = [Path(item) for item in items if isinstance(item, Path | str)]
    suffixes = {path.suffix.lower() for path in paths}
    if not MANY_FILES <= len(paths) == len(items) or not suffixes <= {*kinds.TEXT_SUFFIXES}:
        return None
    chosen = _choices(columns)
    with suppress(UandmeError), opening(paths[0]):
        sizes = [path.stat().st_size for path in paths]
        if max(sizes) > SMALL_FILE or sum(sizes) > 1e9 or is_task_file(paths[0]):
            return None
        sheet = sheets.joint_sheet(paths, names)
        if not sheet or preamble_settings(sheet.layout):
            return None
        spots = replace(read_table(sheet, "The files", chosen), chosen=chosen)
        spots.kind = f"{len(paths):,} files, each {spots.kind}"
        sources = set(spots.table["source"].cat.categories)
        tracks = spots.tracks()
        return tracks if set(tracks.sources) == sources and _are_alike(tracks) else None
    return None


def _are_alike(tracks: Tracks) -> bool:
    """False if some field has fewer dimensions than the others, or another frame interval."""
    table = tracks.table
    last = table.groupby("source", observed=True)[tracks.axes[-1]]
    if (last.nunique() == 1 if "z" in table else (last.min() == 0) & (last.max() == 0)).any():
        return False
    if "time" not in table:
        return True
    intervals = (table["time"].diff() / table["frame"].diff()).drop(tracks.bounds[:-1])
    typical = intervals.groupby(table["source"], observed=True).median()
    return not typical.max() > 1.25 * typical.min()


def _choices(columns: Columns) -> dict[str, str]:
    chosen = {role: str(choice) for role, choice in (columns or {}).items()}
    check_choices(chosen)
    return chosen


def _tracks(data: Data, name: str, columns: Columns) -> Tracks:
    if not (isinstance(data, pd.DataFrame) or columns):
        with opening(path := Path(data)):
            if is_task_file(path):
                return read_task_tracks(path)
    with _asking(columns):
        return _spots(data, name, columns, True).tracks()


@contextmanager
def _asking(columns: Columns) -> Iterator[None]:
    """A further question must not lose the answers so far."""
    try:
        yield
    except UnknownColumns as question:
        question.chosen = dict(columns or {})
        raise


def _spots(data: Data, name: str, columns: Columns, need_tracks: bool) -> Spots:
    chosen = _choices(columns)
    with nullcontext() if isinstance(data, pd.DataFrame) else opening(Path(data)):
        found = sheets.frame_sheet(data) if isinstance(data, pd.DataFrame) else _read(Path(data), chosen)
        spots = (
            found if isinstance(found, Spots) else read_table(found, name, chosen, need_tracks=need_tracks)
        )
    is_matlab = not isinstance(data, pd.DataFrame) and Path(data).suffix.lower() == ".mat"
    idle = {"series", *(KNOWN if found is spots else ()), *(() if is_matlab else ["variable"])}
    if unused := [role for role in chosen if role in idle]:
        spots.notes.append(f"The choice of {listed(unused)} does not apply to this format, and was not used.")
    return replace(spots, name=name, chosen=chosen)


def _read(path: Path, chosen: Mapping[str, str]) -> Spots | sheets.Sheet:
    suffix = ".geff" if path.is_dir() else path.suffix.lower()
    if kinds.is_movie(path):
        raise UandmeError(f"{path.name} is a movie: find and link its spots first (uandme link).")
    if path.is_dir() and not kinds.is_graph(path):
        raise UandmeError(f"{path.name} is a folder, but no movie: link its files one at a time.")
    if suffix in kinds.ADVICE:
        raise UandmeError(f"{path.name} {kinds.ADVICE[suffix]}.")
    return read_mat(path, chosen) if suffix == ".mat" else _READERS.get(suffix, sheets.text_sheet)(path)


def _unique_names(items: Sequence[Data | Tracks]) -> list[str]:
    """File names, with as many of their folders as it takes to tell them apart."""
    paths = {at: Path(item).absolute() for at, item in enumerate(items) if isinstance(item, Path | str)}
    for path, count in Counter(path.resolve() for path in paths.values()).items():
        if count > 1:
            raise UandmeError(f"{path.name} was given twice.")
    names = ["tracks"] if len(items) == 1 else [f"table {at + 1}" for at in range(len(items))]
    depth = 0
    while paths:
        depth += 1
        for at, path in paths.items():
            names[at] = Path(*path.parts[-depth:]).as_posix()
        uses = Counter(names[at] for at in paths)
        paths = {at: path for at, path in paths.items() if uses[names[at]] > 1}
    return names


def _within(name: str, tracks: Tracks) -> Tracks:
    """For files whose own source columns use the same names."""
    sources = tracks.table["source"].cat.rename_categories(lambda source: f"{name}/{source}")
    return replace(tracks, table=tracks.table.assign(source=sources))
