"""Cells as people and spreadsheets write them, turned into numbers and ids."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from napari_uandme.errors import UandmeError
from napari_uandme.io.writing import FORMULA

BLANKS = ["", "nan", "na", "n/a", "#n/a", "none", "null", "<na>", "ø"]  # the last is TrackMate's
WHOLE_NUMBER = r"(0|-?[1-9]\d{0,17})([.,]0*)?"  # 007 is a name
EXPONENT = r"-?\d([.,]\d+)?[eE][-+]\d+"
ROUNDED = r"\d([.,]\d{1,5})?E\+(09|[1-9]\d)"  # how Excel saves Imaris's ten-digit ids
# Marks between thousands, and what shows that a table uses them.
GROUPINGS = {",": r",\d{3}\.", r"\.": r"\.\d{3},", "[ '\u00a0\u202f]": r"\d[^\w.,+-]\d{3}"}


def text_of(column: pd.Series) -> pd.Series:
    return column.astype("string[pyarrow]").fillna("").str.strip()


def numbers(columns: dict[str, pd.Series], source: str) -> dict[str, np.ndarray]:
    """Floats, with NaN for blanks."""
    for column in columns.values():
        _check_thousands(column, source)
    try:
        return {role: _floats(column) for role, column in columns.items()}
    except (ValueError, TypeError):
        pass
    texts = {role: text_of(column).str.replace("−", "-") for role, column in columns.items()}
    texts = _with_decimal_points(texts)
    values = {}
    for role, text in texts.items():
        text = text.mask(text.str.lower().isin(BLANKS))
        try:
            values[role] = _floats(text)
        except ValueError as error:
            bad = pd.to_numeric(text, errors="coerce").isna() & text.notna()
            if role.endswith("_err"):  # a fit that failed, as in "-1.#IND"
                values[role] = _floats(text.mask(bad))
                continue
            row, column = int(bad.to_numpy().argmax()), columns[role]
            raise UandmeError(
                f"{source}: {column.name} should be a number but holds "
                f"'{str(column.iloc[row])[:40]}' in data row {row + 1}."
            ) from error
    return values


def ids(column: pd.Series) -> pd.Series:
    """Whole numbers where all ids are, else text; missing for a spot with no track."""
    if pd.api.types.is_integer_dtype(column):
        return column.astype("Int64" if (column < 2**63).all() else "string").reset_index(drop=True)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    with suppress(ValueError, TypeError):  # the usual case, at a third of the cost
        written = pa.array(distinct, pa.string())
        whole = written.cast(pa.int64())
        if not whole.null_count and whole.cast(pa.string()).equals(written):
            return pd.Series(whole.to_numpy()[codes], dtype="Int64")
    text = labels(pd.Series(distinct))
    if (rounded := text.str.fullmatch(ROUNDED, na=False)).any():
        raise UandmeError(
            f"A spreadsheet has rounded the track ids (to {text[rounded].iloc[0]}), so tracks can no longer "
            "be told apart: open the tracker's own file."
        )
    named = text.mask(text.str.lower().isin(BLANKS))
    if (powers := named.str.fullmatch(EXPONENT, na=False)).any():  # as numpy.savetxt writes 12
        plain = named[powers].astype(object).map(lambda power: f"{float(power.replace(',', '.')):.17g}")
        named = named.astype(object).mask(powers.astype(bool), plain).astype("string[pyarrow]")
    if named.dropna().str.fullmatch(WHOLE_NUMBER).all():
        whole = pc.cast(pa.array(named.str.replace(r"[.,]0*$", "", regex=True)), pa.int64())
        text = whole.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return pd.Series(text.array.take(codes))


def ids_within(groups: pd.Series, numbers: pd.Series) -> pd.Series:
    """Where groups of tracks use the same ids, track 7 of group 2 becomes 2_7."""
    if pd.DataFrame({"group": groups, "number": numbers}).drop_duplicates()["number"].is_unique:
        return numbers
    return groups.astype("string") + "_" + numbers.astype("string")


def flags(column: pd.Series) -> np.ndarray:
    """1 for yes and 0 for no, however they are written; NaN for anything else."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    text = text_of(pd.Series(distinct)).str.lower().str.replace(",", ".").astype(object)
    text = text.map(lambda cell: {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(cell, cell))
    return pd.to_numeric(text, errors="coerce").to_numpy(float)[codes]


def labels(column: pd.Series) -> pd.Series:
    """Text without the apostrophe that shields it from spreadsheets; missing where empty."""
    text = text_of(column)
    shielded = text.str.match("'" + FORMULA)
    return text.mask(shielded, text.str[1:]).mask(text == "")


def number_in(cell: object) -> float | None:
    text = str(cell).strip().replace(",", ".")
    return float(text) if re.fullmatch(r"\d*\.?\d+(e[-+]?\d+)?", text, re.IGNORECASE) else None


def _check_thousands(column: pd.Series, source: str) -> None:
    """Among whole numbers below a thousand, 1.300 or 1,300 is as likely the next of them as a fraction."""
    if pd.api.types.is_numeric_dtype(column):
        return
    sample = [str(cell) for cell in column.iloc[:: 1 + len(column) // 500].tolist()]
    grouped = [cell for cell in sample if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell)]
    whole = [cell for cell in sample if re.fullmatch(r"-?\d{1,3}", cell)]
    if grouped and len(set(whole) - {"0"}) > 1 and len(grouped) + len(whole) == len(sample) < 20 * len(whole):
        raise UandmeError(
            f"{source}: in {column.name}, the mark in '{grouped[0]}' could be for thousands or for decimals: "
            "save the table with no thousands separator, and with decimals in every cell that may have them."
        )


def _with_decimal_points(texts: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """A table has one decimal mark. The other groups thousands only if some number shows both."""
    sample = pd.concat([text.iloc[:: 1 + len(text) // 10_000] for text in texts.values()])
    for mark, sign in GROUPINGS.items():
        if sample.str.contains(sign).any():
            grouped = rf"(\d){mark}(\d{{3}})\b"
            texts = {role: text.str.replace(grouped, r"\1\2", regex=True) for role, text in texts.items()}
    if any(text.str.contains(".", regex=False).any() for text in texts.values()):
        return texts
    return {role: text.str.replace(",", ".") for role, text in texts.items()}


def _floats(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    if pd.api.types.is_timedelta64_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        raise TypeError
    cells = pa.array(column, from_pandas=True)
    pc.cast(cells[:1000], pa.float64())  # Arrow would go through every bad cell before it fails
    return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
