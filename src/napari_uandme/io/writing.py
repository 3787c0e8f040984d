"""Tables out: fast, whole, and safe to open in a spreadsheet."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from napari_uandme.data.tracks import Grid, Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import replacing

# Spreadsheets run a cell that starts like this. One more apostrophe in front keeps it text, reversibly.
FORMULA = r"('*[=+\-@\t\r])"
CALIBRATION_COLUMNS = {
    "pixel_size": "pixel_size_um",
    "frame_interval": "frame_interval_s",
    "exposure": "exposure",
    "precision": "precision",
}
GRID_COLUMNS = {
    "first_frame": "frames_count_from",
    "first_pixel": "first_pixel_centre",
    "aspect": "pixel_aspect",
}
TIME_COLUMN = "time_in_frames"
SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


def tracks_table(tracks: Tracks) -> pd.DataFrame:
    """track_id, frame, x[, y[, z]], any errors and uneven times, source, and the calibration in constant columns."""
    table, calibration = tracks.table.rename(columns={"time": TIME_COLUMN}), tracks.calibration
    known = {column: getattr(calibration, name) for name, column in CALIBRATION_COLUMNS.items()}
    grid = replace(tracks.grid, first_frame=None) if table["frame"].min() == 0 else tracks.grid  # it shows
    known |= {
        column: getattr(grid, name)
        for name, column in GRID_COLUMNS.items()
        if getattr(grid, name) != getattr(Grid(), name)
    }
    return table[[*table.columns.drop("source"), "source"]].assign(
        length_unit=pd.Series(calibration.unit, table.index, "category"),
        **{column: value for column, value in known.items() if value is not None},
    )


def write_tracks(tracks: Tracks, path: Path | str, overwrite: bool = False) -> None:
    """Write `tracks_table` as CSV, tab-separated text or Parquet, by the suffix of `path`."""
    check_tracks_suffix(path)
    write_table(tracks_table(tracks), path, overwrite)


def check_tracks_suffix(path: Path | str) -> None:
    if Path(path).suffix.lower() not in (*SEPARATORS, ".parquet"):
        raise UandmeError(f"Tracks are saved as .csv, .tsv, .txt or .parquet, not as {Path(path).name}.")


def write_table(table: pd.DataFrame, path: Path | str, overwrite: bool = True) -> None:
    """Write any table, without its index."""
    suffix = Path(path).suffix.lower()
    with replacing(path, overwrite=overwrite) as draft:
        if suffix == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            write_csv(table, draft, SEPARATORS.get(suffix, ","))


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """Write in place, for a file inside a folder that is itself a draft."""
    header = io.StringIO()
    names = _as_text(pd.Series(table.columns.map(str)))
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    columns = [pa.array(_cells(column), from_pandas=True) for _, column in table.items()]
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, batch_size=65_536)
    with path.open("wb") as stream:
        # Without a byte-order mark, Excel on Windows takes the two bytes of µ for two letters.
        is_plain = header.getvalue().isascii() and all(map(_is_ascii, columns))
        stream.write(header.getvalue().encode("utf-8" if is_plain else "utf-8-sig"))
        # Arrow writes stray bytes for an empty chunk, which joining tables can leave in a column of text.
        pyarrow.csv.write_csv(pa.table(columns, names=list(names)).combine_chunks(), stream, options)


def _is_ascii(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    return not is_text or pc.all(pc.string_is_ascii(column.unique().cast(kind))).as_py() is not False


def _cells(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(pd.Index(_cells(pd.Series(column.cat.categories))))
    is_text = pd.api.types.infer_dtype(column) in ("string", "mixed", "mixed-integer", "unknown-array")
    return _as_text(column) if is_text else column


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype("string[pyarrow]")
    if not pd.Series(text.unique()).str.match(FORMULA, na=False).any():
        return text
    return text.mask(text.str.match(FORMULA, na=False), "'" + text)
