"""Spot-On's MATLAB files: a struct array with xy (micrometres), Frame and TimeStamp (seconds) per track."""

from pathlib import Path

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import AXES, Grid, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io.spots import Spots

FIELDS = ("xy", "Frame", "TimeStamp")
Fields = dict[str, list[np.ndarray]]  # for each field, an array for each track


def read_mat(path: Path) -> Spots:
    import h5py

    fields, pixel_size = _hdf5_fields(path) if h5py.is_hdf5(path) else _classic_fields(path)
    if "xy" not in fields or len(fields) < 2:
        raise UandmeError(f"{path.name} has no trackedPar with xy and Frame, as Spot-On's files do.")
    lengths = [len(xy) if xy.size else 0 for xy in fields["xy"]]
    if not any(lengths):
        raise UandmeError(f"{path.name} holds no tracks.")
    positions = np.concatenate([xy for xy in fields["xy"] if xy.size], dtype=float)
    table = pd.DataFrame(positions, columns=AXES[: positions.shape[1]])
    table["track_id"] = np.repeat(np.arange(len(lengths)) + 1, lengths)  # MATLAB counts from 1
    for field, role in (("Frame", "frame"), ("TimeStamp", "time")):
        if [values.size for values in fields.get(field, [])] == lengths:
            table[role] = np.concatenate([values.ravel() for values in fields[field]], dtype=float)
    if "frame" not in table and "time" not in table:
        raise UandmeError(f"{path.name} is malformed: its tracks do not have a frame for each position.")
    units: dict[str, str | None] = {"x": "um", "time": "s"}
    return Spots(
        path.name, "a Spot-On MATLAB file", table, units, {"pixel_size": pixel_size or None}, Grid(1)
    )


def _classic_fields(path: Path) -> tuple[Fields, float | None]:
    from scipy.io import loadmat, whosmat

    structs = {name: shape for name, shape, kind in whosmat(path) if kind == "struct"}
    for shape in structs.values():
        check_size(int(np.prod(shape)), path.name)
    content = loadmat(path, variable_names=list(structs))
    fields, pixel_size = {}, None
    for name in sorted(structs, key=lambda name: name == "trackedPar"):
        struct = content[name].ravel()
        names = struct.dtype.names or ()
        if "xy" in names:
            fields = {field: list(struct[field]) for field in FIELDS if field in names}
        elif "px2micron" in names:
            pixel_size = float(struct["px2micron"][0].item())
    return fields, pixel_size


def _hdf5_fields(path: Path) -> tuple[Fields, float | None]:
    """Version 7.3 stores arrays transposed, behind references unless there is only one track."""
    import h5py

    with h5py.File(path) as file:

        def values(data: h5py.Dataset) -> np.ndarray:
            check_size(data.size // 3, path.name)
            return np.empty(0) if data.attrs.get("MATLAB_empty") else data[()].T

        def per_track(data: h5py.Dataset) -> list[np.ndarray]:
            if h5py.check_ref_dtype(data.dtype):
                return [values(file[reference]) for reference in values(data).ravel()]
            return [values(data)]

        struct = file.get("trackedPar", {})
        size = file.get("settings/px2micron")
        fields = {field: per_track(struct[field]) for field in FIELDS if field in struct}
        return fields, None if size is None else float(values(size).item())
