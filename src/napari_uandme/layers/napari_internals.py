"""All that we use of napari beyond its public API. tests/widgets/test_napari_internals.py watches over it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from napari import layers
from napari.utils.colormaps import Colormap

THUMBNAIL_POINTS = 1000


def unwrapped(viewer: Any) -> Any:
    """napari hands plugins a proxy, through which no layer is itself."""
    return getattr(viewer, "__wrapped__", viewer)


def guard_closing(dock: Any, may_close: Callable[[], bool]) -> None:
    """A dock's × removes it with no close event, so there is no public way to ask first."""
    if close := getattr(type(dock), "destroyOnClose", None):
        dock.destroyOnClose = lambda: may_close() and close(dock)


class Paint(Colormap):
    """Gives back the colours that it holds: napari would rescale a feature from its least to its greatest."""

    def hold(self, colours: np.ndarray) -> Self:
        self.__dict__["vertices"] = colours  # a Colormap takes no other attributes
        return self

    def map(self, values: Any) -> np.ndarray:
        colours = self.__dict__["vertices"]
        return colours if len(colours) == len(values) else np.ones((len(values), 4))


class QuickTracks(layers.Tracks):
    """napari's Tracks layer, without its passes over every point at each move of the time slider.

    At a million points, a move takes 2 ms in place of 160.
    """

    _type_string = "tracks"  # napari would take the layer's kind from the class's name
    _measured: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def build(cls, data: np.ndarray, *, features: dict, color_by: str, **arguments: Any) -> Self:
        """As the constructor, which would index the points twice. Slow still: call it in a worker."""
        layer = cls(data[:1], **arguments)
        layer.data, layer.features, layer.color_by = data, features, color_by
        layer.refresh()
        return layer

    @property
    def _extent_data(self) -> np.ndarray:
        if self._measured is None or self._measured[0] is not self.data:
            self._measured = self.data, super()._extent_data
        return self._measured[1].copy()

    def _update_thumbnail(self) -> None:
        if self.track_colors is None or len(self.track_colors) != len(self.data):
            return
        some = slice(None, None, -(-len(self.data) // THUMBNAIL_POINTS))
        low, high = self._extent_data[:, -2:]
        picture = np.zeros(self._thumbnail_shape)
        where = (self.data[some, -2:] - low) / ((high - low).max() or 1) * (len(picture) - 1)
        picture[tuple(where.astype(int).T)] = self.track_colors[some]
        self.thumbnail = picture
