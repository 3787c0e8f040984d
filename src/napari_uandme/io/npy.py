"""NumPy's .npy files: a MINFLUX export, or any matrix or record array as a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io import arrays, minflux
from napari_uandme.io.sheets import Sheet, frame_sheet
from napari_uandme.io.spots import Spots


def read_npy(path: Path) -> Spots | Sheet:
    with path.open("rb") as stream:
        if b"'|O'" in stream.read(10_000).partition(b"\n\0")[0].partition(b"}")[0]:
            raise UandmeError(f"{path.name} holds pickled data, which is not safe to open: save it as CSV.")
    array = np.lib.format.open_memmap(path, "r")
    check_size(len(np.atleast_1d(array)), path.name)
    fields = {name: array[name] for name in array.dtype.names or ()}
    if fields.keys() >= minflux.FIELDS:
        return minflux.from_fields(fields, path.name)
    flat = pd.DataFrame({name: np.array(column) for name, column in fields.items() if column.ndim == 1})
    table = flat if fields else arrays.as_table(array, path.name)
    if table is None:
        raise UandmeError(f"{path.name} is an array of the shape {array.shape}, not a table of points.")
    return frame_sheet(table)
