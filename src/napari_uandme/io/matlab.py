"""A MATLAB file's variables as plain values, whichever version saved them (MathWorks, MAT-File Format).

A matrix is an array, a char array is text, a cell array is a list, a struct array is a list of dicts, and a
single struct is a dict. Objects, such as tables, are None.
"""

import math
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from napari_uandme.errors import UandmeError

DEEPEST = 30  # cells and structs within one another
MOST_BYTES = 2_000_000_000  # unpacked
MATRIX, COMPRESSED = 14, 15  # types of element
PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
NUMERIC_CLASSES = range(6, 16)


def read_variables(path: Path) -> dict[str, Any]:
    import h5py
    from scipy.io import loadmat

    limits = _Limits(path.name)
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            return {name: _stored(file[name], limits, 0) for name in file if not name.startswith("#")}
    limits.spend(path.stat().st_size, 0)
    content = memoryview(path.read_bytes())
    if order := {b"IM": "<", b"MI": ">"}.get(bytes(content[126:128])):
        _check_elements(content[128:], order, limits, 0)
    elif 0 not in content[:4]:  # as it is in version 4
        raise UandmeError(f"{path.name} is not a MATLAB file: if it is a table, end its name with .txt.")
    return {name: _plain(value) for name, value in loadmat(path).items() if not name.startswith("__")}


class _Limits:
    def __init__(self, source: str) -> None:
        self.source, self.left = source, MOST_BYTES

    def spend(self, size: int, depth: int) -> None:
        self.left -= size
        if depth > DEEPEST:
            raise UandmeError(f"{self.source} is nested more than {DEEPEST} deep, which is the limit.")
        if self.left < 0:
            raise UandmeError(
                f"{self.source} unpacks to more than {MOST_BYTES / 1e9:g} GB, which is the limit: "
                "save the tracks alone."
            )


def _check_elements(content: memoryview, order: str, limits: _Limits, depth: int) -> list[tuple[int, Any]]:
    """scipy trusts a file's types, sizes and depth, and takes the whole process down if they are wrong."""
    limits.spend(0, depth)
    at, elements = 0, []
    while at < len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        kind, size, start = (kind & 0xFFFF, kind >> 16, at + 4) if kind >> 16 else (kind, size, at + 8)
        data = content[start : start + size]
        if len(data) < size or (start == at + 4 and (size > 4 or kind not in PLAIN_TYPES)):
            raise ValueError("an element runs past its end")
        at = start + size if kind == COMPRESSED else at + (start - at + size + 7) // 8 * 8
        if kind == COMPRESSED and depth == 0:
            _, unpacked = struct.unpack(f"{order}II", zlib.decompressobj().decompress(data, 8))
            limits.spend(unpacked, depth)
            _check_elements(memoryview(zlib.decompressobj().decompress(data, unpacked + 8)), order, limits, 1)
        elif kind == MATRIX and size:
            _check_matrix(_check_elements(data, order, limits, depth + 1), order, limits)
        elif kind != MATRIX and kind not in PLAIN_TYPES:
            raise ValueError(f"an element of the unknown type {kind}")
        elements.append((kind, data))
    return elements


def _check_matrix(parts: list[tuple[int, Any]], order: str, limits: _Limits) -> None:
    """Its flags, shape and name come first, and then as many parts as these promise."""
    (flags,) = struct.unpack_from(f"{order}I", parts[0][1])
    kind, is_complex = flags & 0xFF, bool(flags & 0x800)
    plain = sum(part != MATRIX for part, _ in parts)
    expected = {1: 3, 2: 5, 3: 6, 4: 4, 5: 6 + is_complex, 16: 3, 17: 4}.get(kind, 4 + is_complex)
    if len(parts[0][1]) != 8 or plain != expected or any(part == MATRIX for part, _ in parts[:plain]):
        raise ValueError("a matrix lacks a part")
    count = 1
    if kind != 17:  # an object of a newer class has no shape
        shape = struct.unpack(f"{order}{len(parts[1][1]) // 4}i", parts[1][1])
        if len(shape) < 2 or min(shape) < 0:
            raise ValueError("a matrix has no shape")
        count = math.prod(shape)
        limits.spend(count * (1 if kind == 4 or kind in NUMERIC_CLASSES else 8), 0)
    if kind in (2, 3):  # a struct has a matrix for each field of each of its members
        count *= len(parts[plain - 1][1]) // struct.unpack(f"{order}i", parts[plain - 2][1])[0]
    if len(parts) - plain != (count if kind in (1, 2, 3, 16, 17) else 0):
        raise ValueError("a matrix has too many or too few parts")


def _plain(value: Any) -> Any:
    if hasattr(value, "toarray"):
        columns = value if value.format == "csc" else value.tocsc()
        return _dense(value.shape, columns.data.real, columns.indices, columns.indptr)
    if type(value) is not np.ndarray:
        return None
    if names := value.dtype.names:
        members = [{name: _plain(member[name]) for name in names} for member in value.ravel("F")]
        return members[0] if len(members) == 1 else members
    if value.dtype.kind == "O":
        return [_plain(cell) for cell in value.ravel("F")]
    if value.dtype.kind == "U":
        return "".join(value.ravel())
    return value if value.dtype.kind in "biuf" else None


def _stored(node: Any, limits: _Limits, depth: int) -> Any:
    """Version 7.3 is HDF5. It transposes arrays, and holds cells and members of struct arrays by reference."""
    import h5py

    limits.spend(1000, depth)  # references can name one node many times over
    kind = node.attrs.get("MATLAB_class", b"")
    kind = kind.decode() if isinstance(kind, bytes) else kind
    if "MATLAB_object_decode" in node.attrs:
        return None
    if "MATLAB_sparse" in node.attrs:
        return _sparse(node, limits)
    if isinstance(node, h5py.Group):
        fields = {name: _stored(node[name], limits, depth + 1) for name in node}
        if fields and all(
            isinstance(fields[name], list) and "MATLAB_class" not in node[name].attrs for name in node
        ):
            return [dict(zip(fields, member, strict=True)) for member in zip(*fields.values(), strict=True)]
        return fields
    if node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    limits.spend(8 * node.size, depth)
    if h5py.check_ref_dtype(node.dtype):
        return [_stored(node.file[reference], limits, depth + 1) for reference in node[()].ravel()]
    if kind == "char":
        return "".join(map(chr, node[()].ravel()))
    return np.atleast_2d(node[()].T) if node.dtype.kind in "biuf" else None


def _sparse(node: Any, limits: _Limits) -> np.ndarray:
    shape = int(node.attrs["MATLAB_sparse"]), node["jc"].size - 1
    limits.spend(8 * (math.prod(shape) + sum(part.size for part in node.values())), 0)
    if "data" not in node:
        return np.zeros(shape)
    return _dense(shape, node["data"][()], node["ir"][()], node["jc"][()])


def _dense(shape: tuple[int, int], values: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of a sparse matrix, by columns. scipy's toarray follows damaged indices out of its memory."""
    dense = np.zeros(shape)
    counts: np.ndarray = np.diff(starts.astype(np.int64))
    if (total := counts.clip(0).sum()) > len(values):
        raise ValueError("a sparse matrix lacks values")
    dense[rows[:total], np.repeat(np.arange(shape[1]), counts)] = values[:total]
    return dense
