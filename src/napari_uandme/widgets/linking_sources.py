"""Image and Points layers as input for linking. Nothing here touches the window, so workers may call it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Layer, Points

from napari_uandme.data.settings import Calibration
from napari_uandme.errors import UandmeError
from napari_uandme.io.columns import recognise
from napari_uandme.io.kinds import is_movie
from napari_uandme.io.movies import Movie, array_movie, open_channels, open_movie
from napari_uandme.io.reading import Detections, read_detections
from napari_uandme.layers.placement import aspect_of, in_units, pixel_size_of

MOVIE = "uandme_movie"  # in the metadata of the Image layers that we open


def can_link(layer: Layer) -> bool:
    """Movies and points in time, but not the layers that the panel itself draws."""
    is_ours = any(str(name).startswith("uandme") and name != MOVIE for name in layer.metadata)
    return isinstance(layer, Image | Points) and layer.ndim >= 3 and not is_ours


def lazy_layers(path: Path) -> list[Image]:
    """An Image layer for each channel of a TIFF, which reads only the frame that is looked at."""
    return [_lazy_layer(movie, f"{path.stem} {movie.part}".strip()) for movie in open_channels(path)]


def input_of(source: Layer | Detections) -> Movie | Detections:
    if isinstance(source, Image):
        return _movie(source)
    return source if isinstance(source, Detections) else _detections(source)


def _lazy_layer(movie: Movie, name: str) -> Image:
    import dask.array

    first = movie.read(0)
    frames = dask.array.map_blocks(
        lambda block_id: movie.read(block_id[0])[None],
        chunks=((1,) * movie.shape[0], *movie.shape[1:]),
        meta=np.empty((0,) * len(movie.shape), first.dtype),
    )
    low, background, high = np.nanpercentile(first, [0, 50, 99.9])
    high = max(high, 3 * background - 2 * low)  # tracks are hard to see on white, which dark spots would give
    scale = (1, *[movie.z_step] * (first.ndim == 3), movie.aspect, 1)
    limits = (low, high if high > low else low + 1)
    return Image(frames, name=name, rgb=False, scale=scale, contrast_limits=limits, metadata={MOVIE: movie})


def _movie(layer: Image) -> Movie:
    movie = array_movie(layer.data[0] if layer.multiscale else layer.data, layer.name, rgb=layer.rgb)
    saved, path = layer.metadata.get(MOVIE), Path(layer.source.path or "")
    if saved is None and layer.source.path and is_movie(path):
        with suppress(UandmeError):  # the layer is all that we need; its file may add the calibration
            saved = open_movie(path, channel=1)
    if saved is not None and saved.shape == movie.shape:
        name = saved.name if Path(saved.name).stem == layer.name else layer.name
        movie = replace(saved, name=name, read=movie.read)
    z_step = movie.z_step if _z_step(layer) == 1 else _z_step(layer)
    calibration = _calibrated(movie.calibration, layer).updated("file", pixel_size=pixel_size_of(layer))
    aspect = movie.aspect if aspect_of(layer) == 1 else aspect_of(layer)
    return replace(movie, calibration=calibration, z_step=z_step, aspect=aspect)


def _detections(layer: Any) -> Detections:
    if layer.ndim > 4:
        raise UandmeError(f"{layer.name} should have the axes (time, y, x) or (time, z, y, x).")
    if not len(layer.data):
        raise UandmeError(f"{layer.name} holds no points.")
    table = pd.DataFrame(np.array(layer.data, float), columns=["frame", *"zyx"[4 - layer.ndim :]])
    roles = recognise([str(name) for name in layer.features]).items()
    table = table.assign(**{role: layer.features.iloc[:, at].array for role, at in roles if "_err" in role})
    for name in {"z", "z_err"} & set(table):
        table[name] *= _z_step(layer)
    found = read_detections(table, columns={"length_unit": "px"})
    notes = (f"Took {len(found.table):,} spots from the layer {layer.name}.",)
    return replace(found, name=layer.name, calibration=_calibrated(Calibration(), layer), notes=notes)


def _z_step(layer: Layer) -> float:
    return abs(layer.scale[1] / layer.scale[-1]) if layer.ndim == 4 else 1.0


def _calibrated(calibration: Calibration, layer: Layer) -> Calibration:
    return calibration.updated(
        "file",
        pixel_size=in_units(layer.scale[-1], layer.units[-1], "micrometer"),
        frame_interval=in_units(layer.scale[0], layer.units[0], "second"),
    )
