"""Tracks to napari's Tracks layer and back. A layer's rows are in the order of the tracks table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer

from napari_uandme.data.results import Result
from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Grid, Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.layers.colours import painted, track_colours
from napari_uandme.layers.napari_internals import QuickTracks as TracksLayer
from napari_uandme.layers.placement import in_units, linear_map, placement_over

KEY = "uandme"  # of the Origin, in the metadata of the layers that we make
LARGEST_ID = 10_000_000  # napari's memory follows the largest id


@dataclass(eq=False)
class Origin:
    """The tracks behind a layer, which knows nothing of calibration, errors or fields of view."""

    tracks: Tracks
    vertices: np.ndarray  # the layer's data
    stretch: np.ndarray  # the table's length for a unit of the layer's data, on each axis but time
    given: dict[str, float] = field(default_factory=dict)  # the user's calibration
    result: Result | None = None  # of a saved analysis, until the panel has shown it
    placed: dict[str, Any] | None = None  # where we last put the layer

    @property
    def calibrated(self) -> Tracks:
        return self.tracks.calibrated(**self.given)


def layer_data(
    tracks: Tracks, image: Layer | None = None, result: Result | None = None, ndim: int | None = None
) -> tuple[Any, ...]:
    """(data, keyword arguments, "tracks") for a layer that shows whole tracks, over the image if any."""
    ndim = ndim or _axes_over(tracks, image)
    data = _vertices(tracks, ndim)
    placement = placement_over(image, tracks, ndim)
    first, *others = tracks.sources
    features = {"id in the file": tracks.table["track_id"].to_numpy()}
    arguments = {
        "name": f"{first} and {len(others)} more" if others else first,
        "metadata": {KEY: Origin(tracks, data, np.ones(ndim - 1), result=result, placed=placement)},
        **placement,
        **whole_tracks(data),
        **painted(track_colours(tracks, first), features),
    }
    return data, arguments, "tracks"


def make_layer(data: np.ndarray, arguments: dict[str, Any], _kind: str) -> TracksLayer:
    """The layer that `layer_data` describes. Slow: call it in a worker."""
    return TracksLayer.build(data, **arguments)


def whole_tracks(data: np.ndarray) -> dict[str, int]:
    """A head and tail so long that tracks are neither cut nor faded, wherever the time slider is."""
    frames = int(min(data[:, 1].max() + 1000, 10_000_000))
    return {"head_length": frames, "tail_length": 100 * frames}


def origin_of(layer: Layer) -> Origin:
    """What we read into the layer, unless its data have since been changed; else what the layer holds."""
    origin = layer.metadata.get(KEY)
    if origin and np.array_equal(layer.data, origin.vertices):
        origin.vertices = layer.data  # one copy is enough
        return origin
    scales = np.linalg.norm(linear_map(layer)[0], axis=0)
    stretch = scales[1:] / scales[-1]  # planes are usually further apart than pixels
    data = layer.data
    if np.abs(data[:, 1] - np.rint(data[:, 1])).max(initial=0) > 1e-3:
        raise UandmeError(f"{layer.name}: the time column should hold whole frame numbers, not seconds.")
    table = pd.DataFrame(data[:, 2:] * stretch, columns=["z", "y", "x"][-len(stretch) :])
    table = table.assign(track_id=data[:, 0], frame=data[:, 1])
    flat = [axis for axis in ("z", "y") if axis in table and table[axis].nunique() == 1]
    table = table.drop(columns=flat if "z" in flat or "z" not in table else [])
    pixel_size = in_units(scales[-1], layer.units[-1], "micrometer")
    calibration = Calibration().updated(
        "file", pixel_size=pixel_size, frame_interval=in_units(scales[0], layer.units[0], "second")
    )
    notes = []
    if pixel_size is None and not np.isclose(scales[-1], 1):
        notes.append(
            f"The layer is scaled by {scales[-1]:g} with no unit: if that is the pixel size, enter it."
        )
    tracks = Tracks.from_table(
        table, calibration, source=layer.name, notes=notes, grid=Grid(0, 0, stretch[-2])
    )
    return Origin(tracks, data, stretch)


def _axes_over(tracks: Tracks, image: Layer | None) -> int:
    """napari pairs axes from the last, so time meets the movie's only if both have as many axes."""
    if image is not None and image.ndim in (3, 4):
        is_movie = image.level_shapes[0][0] >= tracks.table["frame"].max()
        if is_movie:
            return image.ndim
    return 4 if "z" in tracks.axes else 3


def _vertices(tracks: Tracks, ndim: int) -> np.ndarray:
    """(points, 1 + ndim): id, time, [z,] y, x. One-dimensional tracks become a kymograph."""
    table = tracks.table
    ids = table["track_id"]
    usable = len(tracks.sources) == 1 and ids.dtype == np.int64 and 0 <= ids.min() <= ids.max() < LARGEST_ID
    lengths = np.diff(tracks.bounds)
    time = table["frame"] - min(table["frame"].min(), 0)  # napari refuses negative times
    depth = [table["z"] if "z" in table else np.zeros(len(table))] if ndim == 4 else []
    numbers = ids if usable else np.repeat(np.arange(len(lengths)), lengths)
    return np.column_stack([numbers, time, *depth, table.get("y", time), table["x"]])
