"""Picasso's localisations: an HDF5 table in camera pixels, with the pixel size in a YAML file beside it."""

from pathlib import Path

import pandas as pd

from napari_uandme.data.tracks import Grid, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io.cells import number_in
from napari_uandme.io.spots import Spots

COLUMNS = {"frame": "frame", "x": "x", "y": "y", "z": "z", "lpx": "x_err", "lpy": "y_err", "lpz": "z_err"}


def read_picasso(path: Path) -> Spots:
    import h5py

    with h5py.File(path) as file:
        locs = file.get("locs")
        if not isinstance(locs, h5py.Dataset) or not {"frame", "x", "y"} <= set(locs.dtype.names or ()):
            raise UandmeError(
                f"{path.name} is HDF5, but has no table 'locs' with frame, x and y, as Picasso's files do: "
                "export the tracks as CSV."
            )
        check_size(locs.size, path.name)
        names = [name for name in COLUMNS if name in locs.dtype.names]
        table = pd.DataFrame(locs.fields(names)[()]).astype(float).rename(columns=COLUMNS)
    spots = Spots(path.name, "a Picasso file", table, {"x": "px", "z": "nm"}, grid=Grid(0))
    spots.settings["pixel_size"] = _pixel_size(path.with_suffix(".yaml"))
    if "x_err" in table:
        spots.notes.append("Per-point errors come from lpx and lpy.")
    return spots


def _pixel_size(sidecar: Path) -> float | None:
    import yaml

    if not sidecar.is_file():
        return None
    # Each processing step appends a document. The base loader builds nothing but text, lists and mappings.
    steps = [step for step in yaml.load_all(sidecar.read_bytes(), yaml.BaseLoader) if isinstance(step, dict)]
    sizes = [step.get(name) for step in steps for name in ("Camera.Pixelsize", "Pixelsize")]
    nanometres = [number for size in sizes if isinstance(size, str) and (number := number_in(size))]
    return nanometres[-1] / 1000 if nanometres else None
