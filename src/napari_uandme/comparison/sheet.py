"""The sheet of a comparison: which file shows which cell of which replicate and condition."""

from pathlib import Path

import pandas as pd

from napari_uandme.errors import UandmeError
from napari_uandme.io.cells import labels
from napari_uandme.io.columns import key
from napari_uandme.io.reading import opening
from napari_uandme.io.sheets import worded_table
from napari_uandme.io.writing import write_table

DESIGN = ["condition", "replicate", "cell"]
CALIBRATION = ["pixel_size", "frame_interval", "exposure", "precision"]
COLUMNS = ["file", *DESIGN, *CALIBRATION, "regions", "region"]
NAMES = {key(name): name for name in COLUMNS}


def read_sheet(sheet: Path | str | pd.DataFrame) -> pd.DataFrame:
    """Every one of COLUMNS as text, blank where not given. Paths start from the sheet's own folder."""
    if isinstance(sheet, pd.DataFrame):
        folder, table = Path(), sheet.set_axis(range(2, len(sheet) + 2))  # as a spreadsheet numbers rows
    else:
        with opening(path := Path(sheet)):
            folder, table = path.parent, worded_table(path, NAMES)
    table = table.rename(columns=lambda name: NAMES.get(key(str(name)), str(name)))
    for name in COLUMNS:
        count = list(table.columns).count(name)
        if count > 1 or (count == 0 and name in ("file", "condition")):
            found = ", ".join(table.columns)
            raise UandmeError(f"The sheet needs exactly one column named {name}; it has: {found[:200]}.")
    text = table.loc[:, table.columns.isin(COLUMNS)].reindex(columns=COLUMNS).apply(labels).fillna("")
    text = text[(text != "").any(axis=1)].astype(object)
    for name in ("file", "regions"):
        text[name] = [cell and str((folder / Path(cell).expanduser()).resolve()) for cell in text[name]]
    return text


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


def _number(cell: str, name: str, row: int) -> float | None:
    try:
        return float(cell.replace(",", ".")) if cell else None
    except ValueError:
        raise UandmeError(f"Row {row} of the sheet: {name} should be a number, not '{cell[:20]}'.") from None
