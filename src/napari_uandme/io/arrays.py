"""Arrays of no known program as tables, whose columns the user then names: one way for every layout."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import check_size

WIDEST = 100  # columns; wider matrices are images
POINT_SHAPES = ((1, 1), (1, 2), (1, 3))


def tables_in(value: Any, name: str = "") -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table among values such as `matlab.read_variables` gives, under its MATLAB expression."""
    if (table := as_table(value, name)) is not None:
        yield name or "the vectors", table
    if isinstance(value, dict):
        for field, inner in value.items():
            if table is None or field not in {column.split()[0] for column in table}:
                yield from tables_in(inner, f"{name}.{field}".lstrip("."))
    elif isinstance(value, list) and table is None:
        for number, inner in enumerate(value, 1):
            yield from tables_in(
                inner, f"{name}({number})" if isinstance(inner, dict) else f"{name}{{{number}}}"
            )


def as_table(value: Any, name: str) -> pd.DataFrame | None:
    """A matrix, a struct of columns, or a list of either, which gains the columns track and point."""
    if not name and sum(_is_vector(each) and each.size > 1 for each in value.values()) < 2:
        return None  # of a file's variables only the vectors are columns, as matrices are tables of their own
    if _is_matrix(value) and len(value) <= 20 and value.shape[1] > WIDEST:
        value = value.T  # a point in each column
    members = value if isinstance(value, list) else [value]
    parts = {number: part for number, member in enumerate(members, 1) if (part := _columns(member, name))}
    if not parts:
        return None
    longest = max(parts.values(), key=_length)
    for number in (number for number, part in parts.items() if part.keys() != longest.keys()):
        if (lone := _columns(members[number - 1], name, 1)).keys() >= longest.keys():
            parts[number] = lone  # its xy is a row, which looked like a vector
    names = [column for column in longest if all(column in part for part in parts.values())]
    lengths = [_length(part) for part in parts.values()]
    if not 2 <= len(names) + isinstance(value, list) <= WIDEST or sum(lengths) < 2:
        return None
    check_size(sum(lengths), name)
    table = pd.DataFrame(
        {column: np.concatenate([part[column] for part in parts.values()]) for column in names}
    )
    if isinstance(value, list) and max(lengths) > 1:
        added = {
            "track": np.repeat(list(parts), lengths),
            "point": np.concatenate([np.arange(n) for n in lengths]) + 1,
        }
        table = table.assign(**{column: numbers for column, numbers in added.items() if column not in table})
    return table


def stacked(matrices: Sequence[Any], columns: Sequence[str]) -> pd.DataFrame:
    """The first columns of a matrix for each track. Tracks count from 1, as in MATLAB."""
    parts = [np.asarray(matrix)[:, : len(columns)] for matrix in matrices if np.size(matrix)]
    table = pd.DataFrame(np.concatenate(parts or [np.empty((0, len(columns)))], dtype=float), columns=columns)
    lengths = [len(matrix) if np.size(matrix) else 0 for matrix in matrices]
    return table.assign(track_id=np.repeat(np.arange(len(lengths)) + 1, lengths))


def _columns(member: Any, name: str, length: int | None = None) -> dict[str, np.ndarray]:
    """A struct's fields of the commonest length are its columns, and its single numbers are repeated."""
    if _is_matrix(member):
        return {f"column {at}": column for at, column in enumerate(member.T, 1)}
    if not isinstance(member, dict):
        return {}
    fields = {field: value for field, value in member.items() if (_is_matrix if name else _is_vector)(value)}
    lengths = Counter(
        value.size if _is_vector(value) else len(value) for value in fields.values() if value.size > 1
    )
    is_point = lengths.total() == 1 < len(fields) and all(
        value.shape in POINT_SHAPES for value in fields.values()
    )
    length = length or (
        1 if is_point else max(lengths, key=lambda length: (lengths[length], length), default=1)
    )
    columns = {}
    for field, matrix in fields.items():
        if matrix.size in (1, length):
            columns[field] = np.broadcast_to(matrix.ravel(), length)
        elif length in matrix.shape and matrix.size <= length * WIDEST:
            each = matrix.T if len(matrix) == length else matrix
            columns |= {f"{field} {at}": column for at, column in enumerate(each, 1)}
    return columns


def _is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2 and value.size > 0


def _is_vector(value: Any) -> bool:
    return _is_matrix(value) and 1 in value.shape


def _length(columns: dict[str, np.ndarray]) -> int:
    return len(next(iter(columns.values())))
