"""Finding the table in a text file, a workbook, a Parquet file or a DataFrame."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import mode

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from napari_uandme.data import tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.columns import key, recognise, split_unit, unit_of
from napari_uandme.io.programs import UNKNOWN, Program

HEAD_ROWS = 200  # the header is sought among these
HEAD_LETTERS = 1 << 18
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
FILE = -1  # where several files are one sheet, the label of the column that names each row's own
SEPARATORS = "\t;,| "
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """The top of a table: its column names and units, the rows above it, and its first rows of data."""

    names: list[str]
    units: list[str | None]
    preamble: Rows
    start: int  # the number of rows before the data
    rows: Rows

    @cached_property
    def width(self) -> int:
        """The number of cells in most rows of numbers."""
        return mode(len(row) for row in self.rows if _numbers_in(row))

    @property
    def preview(self) -> pd.DataFrame:
        return pd.DataFrame([_padded(row, len(self.names)) for row in self.rows[:20]], columns=self.names)


@dataclass(frozen=True)
class Sheet:
    """A table of which only the wanted columns are loaded. `load` labels them by their numbers."""

    layout: Layout
    load: Callable[[list[int]], pd.DataFrame]
    program: Program = UNKNOWN  # unless the columns' names show another


def frame_sheet(table: pd.DataFrame) -> Sheet:
    if hidden := [name for name in table.index.names if name is not None and name not in table]:
        table = table.reset_index(hidden)
    head = [[str(name) for name in table.columns], *_as_text(table.head(20).to_numpy(object).tolist())]
    layout = _layout(head, header=0)
    return Sheet(layout, lambda wanted: table.iloc[layout.start - 1 :, wanted].set_axis(wanted, axis=1))


def parquet_sheet(path: Path) -> Sheet:
    with pyarrow.parquet.ParquetFile(path) as file:
        tracks.check_size(file.metadata.num_rows, path.name)
        names = file.schema_arrow.names
        rows: list[dict] = next((batch.to_pylist() for batch in file.iter_batches(20)), [])

    def load(wanted: list[int]) -> pd.DataFrame:
        table = pyarrow.parquet.read_table(path, columns=[names[at] for at in wanted])
        return table.to_pandas(ignore_metadata=True).set_axis(wanted, axis=1)

    return Sheet(_layout([names, *_as_text([row.values() for row in rows])], header=0), load)


def workbook_sheet(path: Path) -> Sheet:
    """The first of the sheets that look most like tracks."""
    with _pages(path) as found:
        layouts = [_layout(_as_text(list(islice(page.values, HEAD_ROWS)))) for page in found]
    layout = max(layouts, key=lambda layout: (len(recognise(layout.names)), bool(layout.rows)))

    def load(wanted: list[int]) -> pd.DataFrame:
        with _pages(path) as found:
            rows = islice(found[layouts.index(layout)].values, layout.start, None)
            cells = [[row[at] if at < len(row) else None for at in wanted] for row in rows]
        return pd.DataFrame(cells, columns=wanted, dtype=object)

    return Sheet(layout, load)


def text_sheet(path: Path) -> Sheet:
    if "\0" in (text := read_text(path)):
        text = text.partition("\n\0")[0]  # Zeiss writes its settings below a null
    separator, layout = _text_layout(text, path.name)
    return Sheet(layout, lambda wanted: _as_frame(_text_columns(text, path.name, separator, layout, wanted)))


def trxyt_sheet(path: Path) -> Sheet:
    """Named for its columns. TRamWAy's are in µm and seconds; FreeTrace's write_trxyt defaults to neither."""
    sheet = text_sheet(path)
    layout = sheet.layout
    if layout.names[:4] != [f"column {at}" for at in (1, 2, 3, 4)]:
        return sheet
    counts_frames = all(re.fullmatch(r"\d+([.,]0*)?", cell) for row in layout.rows for cell in row[3:4])
    units = (None, None) if counts_frames else ("um", "s")
    program = Program("a .trxyt table", length_unit=units[0], time_unit=units[1])
    return Sheet(replace(layout, names=["track", "x", "y", "t", *layout.names[4:]]), sheet.load, program)


def joint_sheet(paths: Sequence[Path], names: Sequence[str]) -> Sheet | None:
    """Small text files as one sheet with a FILE column, if all have the same header."""
    texts = _decoded(b"\x1e".join(path.read_bytes() for path in paths)).split("\x1e")
    separator, layout = _text_layout(texts[0], names[0])
    heads = {tuple(text.lstrip("\ufeff").splitlines()[len(layout.preamble) : layout.start]) for text in texts}
    if len(heads) > 1 or len(texts) != len(paths):
        return None

    def load(wanted: list[int]) -> pd.DataFrame:
        parts = [
            _text_columns(text, name, separator, layout, wanted)
            for text, name in zip(texts, names, strict=True)
        ]
        table = _as_frame(pa.concat_tables(parts).combine_chunks())
        table[FILE] = pd.Categorical(names).repeat([len(part) for part in parts])
        return table

    return Sheet(layout, load)


def worded_table(path: Path, names: Collection[str]) -> pd.DataFrame:
    """A short table of text, under the row with most of these names. Rows have a spreadsheet's numbers."""
    if path.suffix.lower() == ".xlsx":
        with _pages(path) as found:
            readings = [_as_text(list(page.values)) for page in found]
    else:
        lines = io.StringIO(read_text(path), newline=None).readlines()
        readings = [list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in SEPARATORS]
    headers = [(rows, at) for rows in readings for at in range(min(len(rows), HEAD_ROWS))]
    rows, at = max(headers, key=lambda header: sum(key(cell) in names for cell in header[0][header[1]]))
    cells = [_padded(row, len(rows[at])) for row in rows[at + 1 :]]
    return pd.DataFrame(cells, range(at + 2, len(rows) + 1), rows[at])


def read_text(path: Path) -> str:
    if path.stat().st_size > 2 * tracks.MAX_POINTS:
        _count_lines(path)
    text = _decoded(path.read_bytes())
    if text[:1000].count("\0") > 3:
        if path.suffix.lower() == ".xls":
            raise UandmeError(f"{path.name} is an old Excel workbook: save it as .xlsx or CSV.")
        raise UandmeError(
            f"{path.name} is not a table, nor another format that we know: export the tracks as CSV."
        )
    return text


def _decoded(content: bytes) -> str:
    # With one letter as its sample of the language, which tables lack, it takes the first encoding that fits.
    return str(charset_normalizer.from_bytes(content, 1, 1, threshold=99, cp_isolation=ENCODINGS).best())


def _text_layout(text: str, source: str) -> tuple[str, Layout]:
    """The separator too."""
    lines = io.StringIO(text[:HEAD_LETTERS], newline=None).readlines()
    lines = (lines[:-1] if len(text) > HEAD_LETTERS else lines)[:HEAD_ROWS]
    separator = max(SEPARATORS, key=lambda mark: sum(_numbers_in(_split(line, mark)) for line in lines[-30:]))
    rows = [_split(line.replace("\t", " ") if separator == " " else line, separator) for line in lines]
    layout = _layout(rows)
    if separator == ",":
        _check_commas(rows, layout, source)
    return separator, layout


@contextmanager
def _pages(path: Path) -> Iterator[list]:
    import openpyxl

    with path.open("rb") as stream, closing(openpyxl.load_workbook(stream, True, data_only=True)) as book:
        for page in book.worksheets:
            page.reset_dimensions()  # some programs write wrong ones
        yield book.worksheets


def _check_commas(rows: Rows, layout: Layout, source: str) -> None:
    """Unquoted decimal commas between separating commas make more cells than names, all of them whole."""
    headers = rows[len(layout.preamble) : layout.start]
    unnamed = headers and any(any(row[max(map(len, headers)) :]) for row in layout.rows)
    if unnamed and not any("." in cell for row in layout.rows for cell in row):
        raise UandmeError(
            f"{source} has more cells than column names, as when commas both separate cells and mark "
            "decimals: save it with semicolons, or with decimal points."
        )


def _count_lines(path: Path) -> None:
    count = -HEAD_ROWS
    with path.open("rb") as stream:
        while block := stream.read(1 << 24):
            count += block.count(b"\n")
            tracks.check_size(count, path.name)


def _split(line: str, separator: str) -> list[str]:
    line = line.strip().lstrip("# ") if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _text_columns(text: str, source: str, separator: str, layout: Layout, wanted: list[int]) -> pa.Table:
    if separator == " ":  # aligned columns
        text = "\n".join(" ".join(line.split()) for line in io.StringIO(text, newline=None))
    width = layout.width
    names, uneven = [str(at) for at in range(width)], []

    def skip_if_no_data(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.startswith("#") or not _numbers_in(_split(row.text, separator)):
            return "skip"
        uneven.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(
                skip_rows=layout.start, column_names=names, use_threads=len(text) > HEAD_LETTERS
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_if_no_data
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=[str(at) for at in wanted],
                include_missing_columns=True,
                column_types=dict.fromkeys(map(str, wanted), pa.string()),
            ),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise
        raise UandmeError(
            f"{source} is cut short or malformed: the row '{uneven[0].text[:60]}' has "
            f"{uneven[0].actual_columns} cells where the others have {width}."
        ) from error


def _as_frame(columns: pa.Table) -> pd.DataFrame:
    return columns.to_pandas(types_mapper=pd.ArrowDtype).rename(columns=int)


def _layout(rows: Rows, header: int | None = None) -> Layout:
    """Title rows may stand above the header, and rows of other names and of units below it."""
    if header is None:
        header = _header_row(rows)
    below = 0 if header is None else header + 1
    start = next((at for at in range(below, len(rows)) if _numbers_in(rows[at])), len(rows))
    data = [row for row in rows[start:] if any(row)]
    names = [] if header is None else rows[header]
    if names and data and all(len(row) == len(names) + 1 and row[-1] for row in data):
        names = ["", *names]  # R writes no name over its row names
    width = max(map(len, [names, *data[:1]]))
    names = [name or f"column {at + 1}" for at, name in enumerate(_padded(names, width))]
    units = [split_unit(name)[1] for name in names]
    for row in rows[below:start]:
        units = [
            unit or unit_of(cell) or split_unit(cell)[1]
            for unit, cell in zip(units, _padded(row, width), strict=True)
        ]
    return Layout(names, units, rows[: header or 0], start, data)


def _header_row(rows: Rows) -> int | None:
    """The row with most known names; without any, the fullest row of words that fits the data."""
    filled = [sum(map(bool, row)) for row in rows]
    data = [at for at, row in enumerate(rows) if _numbers_in(row) > 1]
    worded = [at for at in range(data[-1] if data else len(rows)) if _numbers_in(rows[at]) < 2]
    ranks = {at: (len(recognise(rows[at])), filled[at]) for at in worded}
    best = max(ranks, key=ranks.__getitem__, default=None)
    if best is None or (data and ranks[best][0] < 2 and filled[best] < filled[data[-1]] - 1):
        return None
    return best


def _numbers_in(row: Sequence[str]) -> int:
    return sum(NUMBER.fullmatch(cell) is not None for cell in row)


def _as_text(rows: Sequence) -> Rows:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


def _padded(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]
