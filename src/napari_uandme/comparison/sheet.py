"""The sheet of a comparison: which file shows which cell of which replicate and condition."""

import re
from pathlib import Path

import pandas as pd

from napari_uandme.data.settings import CALIBRATION
from napari_uandme.errors import UandmeError
from napari_uandme.io.cells import labels, number_in
from napari_uandme.io.columns import MICROMETRES, SECONDS, key, listed, split_unit
from napari_uandme.io.reading import opening
from napari_uandme.io.sheets import worded_table
from napari_uandme.io.writing import write_table

DESIGN = ["condition", "replicate", "cell"]
COLUMNS = ["file", *DESIGN, *CALIBRATION, "regions", "region"]
NAMES = {key(name): name for name in COLUMNS}
UNITS = {"pixel_size": MICROMETRES, "frame_interval": SECONDS, "exposure": SECONDS, "precision": MICROMETRES}


def read_sheet(sheet: Path | str | pd.DataFrame) -> pd.DataFrame:
    """Every one of COLUMNS as text, blank where not given, and then the columns that we do not use.

    Paths start from the sheet's own folder. Numbers under a unit become micrometres and seconds.
    """
    if isinstance(sheet, pd.DataFrame):
        folder, table = Path(), sheet.set_axis(range(2, len(sheet) + 2))  # as a spreadsheet numbers rows
    else:
        with opening(path := Path(sheet)):
            folder, table = path.parent, worded_table(path, NAMES)
    headers = {NAMES.get(key(str(header))): str(header) for header in table}
    table = table.rename(columns=lambda header: NAMES.get(key(str(header)), str(header)))
    for name in COLUMNS:
        count = list(table.columns).count(name)
        if count > 1 or (count == 0 and name in ("file", "condition")):
            found = ", ".join(table.columns)
            raise UandmeError(f"The sheet needs exactly one column named {name}; it has: {found[:200]}.")
    table = table.loc[:, ~table.columns.duplicated()]
    others = [name for name in table if name and name not in COLUMNS]
    text = table.reindex(columns=[*COLUMNS, *others]).astype(object)
    text = pd.DataFrame({name: labels(cells).fillna("") for name, cells in text.items()}, dtype=object)
    text = text[(text[COLUMNS] != "").any(axis=1)].copy()
    for name in UNITS.keys() & headers.keys():
        text[name] = _converted(text[name], headers[name], UNITS[name])
    for name in ("file", "regions"):
        text[name] = [cell and str((folder / Path(cell).expanduser()).resolve()) for cell in text[name]]
    return text


def remarks(sheet: pd.DataFrame) -> list[str]:
    """What the user should know of how the sheet was read."""
    unused = [name for name in sheet if name not in COLUMNS]
    return [f"These columns of the sheet were not used: {listed(unused)}."] if unused else []


def write_sheet(sheet: pd.DataFrame, path: Path) -> None:
    """Files in or below the sheet's folder are named from there, so that the folder can be moved."""
    folder = path.resolve().parent

    def near(file: str) -> str:
        return Path(file).relative_to(folder).as_posix() if Path(file).is_relative_to(folder) else file

    write_table(sheet.assign(file=sheet["file"].map(near), regions=sheet["regions"].map(near)), path)


def checked(sheet: pd.DataFrame) -> pd.DataFrame:
    """A sheet that can be run: blanks filled in, and calibration as numbers (None where not given)."""
    if sheet.empty:
        raise UandmeError("The sheet lists no files.")
    for name in ["file", "condition", *(["replicate"] if any(sheet["replicate"]) else [])]:
        if len(blank := sheet.index[sheet[name] == ""]):
            raise UandmeError(f"Row {blank[0]} of the sheet has no {name}.")
    for name in DESIGN:
        _check_spelling(sheet[name])
    for file, rows in sheet.groupby("file"):
        parts = rows[["regions", "region"]]
        if len(rows) > 1 and (parts.duplicated().any() or not all(parts["region"])):
            twice = " and ".join(map(str, rows.index[:2]))
            raise UandmeError(f"Rows {twice} of the sheet count {Path(file).name} twice.")
    files = [Path(file) for file in sheet["file"]]
    unique = len({file.stem for file in files}) == len(set(files))
    names = [
        file.stem if unique else f"{file.stem} (row {row})"
        for file, row in zip(files, sheet.index, strict=True)
    ]
    cells = [
        cell or f"{name} {region}".strip()
        for cell, name, region in zip(sheet["cell"], names, sheet["region"], strict=True)
    ]
    numbers = {
        name: pd.Series([_number(cell, name, row) for row, cell in sheet[name].items()], sheet.index, object)
        for name in CALIBRATION
    }
    return sheet.assign(replicate=sheet["replicate"].replace("", "1"), cell=cells, **numbers)


def _converted(cells: pd.Series, header: str, factors: dict[str, float]) -> pd.Series:
    """The unit may be per pixel or per frame, as in "Pixel size (nm/px)"."""
    stated = re.sub(r"\s*(/|\bper\b)\s*(pixel|px|frame)\b", "", header, flags=re.IGNORECASE)
    unit = split_unit(stated)[1]
    if unit is None and not re.search(r"[(\[]", stated):
        return cells
    if unit not in factors:
        raise UandmeError(f"The sheet's column {header} should be in {', '.join(factors)}, or name no unit.")
    return cells.map(lambda cell: f"{number * factors[unit]:.12g}" if (number := number_in(cell)) else cell)


def _check_spelling(names: pd.Series) -> None:
    """A slip of the shift key would split one group into two."""
    spellings = names.drop_duplicates()
    for _, alike in spellings.groupby(spellings.map(lambda name: "".join(name.casefold().split()))):
        if len(alike) > 1:
            raise UandmeError(
                f"Rows {alike.index[0]} and {alike.index[1]} of the sheet have the {names.name}s "
                f"'{alike.iloc[0]}' and '{alike.iloc[1]}': spell them alike if they are one, or else further apart."
            )


def _number(cell: str, name: str, row: int) -> float | None:
    try:
        return float(cell.replace(",", ".")) if cell else None
    except ValueError:
        raise UandmeError(f"Row {row} of the sheet: {name} should be a number, not '{cell[:20]}'.") from None
