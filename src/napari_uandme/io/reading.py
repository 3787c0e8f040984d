"""Any tracker's file in, `Tracks` out. docs/formats.md lists the formats."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from napari_uandme.data.tracks import Tracks, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io import sheets
from napari_uandme.io.andi2020 import is_task_file, read_task_tracks
from napari_uandme.io.columns import KNOWN, UnknownColumns, check_choices
from napari_uandme.io.geff import read_geff
from napari_uandme.io.picasso import read_picasso
from napari_uandme.io.spot_on import read_mat
from napari_uandme.io.spots import Detections, Spots, UnlinkedDetections
from napari_uandme.io.tables import read_table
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

_READERS = {
    ".xml": read_xml,
    ".mat": read_mat,
    ".hdf5": read_picasso,
    ".h5": read_picasso,
    ".geff": read_geff,
    ".zarr": read_geff,
}
_SHEETS = {".xlsx": sheets.workbook_sheet, ".parquet": sheets.parquet_sheet}
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".xml", ".mat", ".hdf5", ".h5", ".geff")
MOVIE_SUFFIXES = (".tif", ".tiff")

Data: TypeAlias = pd.DataFrame | Path | str
Columns = Mapping[str, str] | None


def read_tracks(paths: Path | str | Sequence[Path | str], *, columns: Columns = None) -> Tracks:
    """Read one file, or several as the fields of view of one experiment.

    `columns` maps roles (track_id, frame, time, x, y, z, x_err, y_err, z_err, source) to the names of a
    table's columns, and length_unit or time_unit to a unit.
    """
    return as_tracks(paths, columns=columns)


def as_tracks(data: Data | Tracks | Sequence[Data | Tracks], *, columns: Columns = None) -> Tracks:
    """`read_tracks` that also takes DataFrames, with the same column names as files."""
    items = [data] if isinstance(data, Data | Tracks) else list(data)
    if not items:
        raise UandmeError("No tracks were given.")
    names, fields = _unique_names(items), []
    for item, name in zip(items, names, strict=True):
        fields.append(item if isinstance(item, Tracks) else _tracks(item, name, columns))
        check_size(sum(len(tracks.table) for tracks in fields), "The experiment")
    pa.default_memory_pool().release_unused()  # Arrow would hold on to the space of the file's text
    uses = Counter(source for tracks in fields for source in tracks.sources)
    return Tracks.join(
        [
            _within(name, tracks) if any(uses[source] > 1 for source in tracks.sources) else tracks
            for tracks, name in zip(fields, names, strict=True)
        ]
    )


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
    check_choices(columns or {})
    try:
        yield
    except UnknownColumns as question:
        question.chosen = dict(columns or {})
        raise


def _spots(data: Data, name: str, columns: Columns, need_tracks: bool) -> Spots:
    chosen = {role: str(choice) for role, choice in (columns or {}).items()}
    if isinstance(data, pd.DataFrame):
        return replace(
            read_table(sheets.frame_sheet(data), name, chosen, need_tracks=need_tracks), chosen=chosen
        )
    path = Path(data)
    suffix = ".geff" if path.is_dir() else path.suffix.lower()
    with opening(path):
        if suffix in MOVIE_SUFFIXES:
            raise UandmeError(f"{name} is a movie: find and link its spots first (uandme link).")
        if suffix in _READERS:
            spots = _READERS[suffix](path)
            if chosen.keys() & KNOWN.keys():
                spots.notes.append("This format names its own columns, so the choice of them was not used.")
        else:
            sheet = _SHEETS.get(suffix, sheets.text_sheet)(path)
            spots = read_table(sheet, name, chosen, need_tracks=need_tracks)
    return replace(spots, name=name, chosen=chosen)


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
