"""Regions from napari's layers, and borders and maps back onto the canvas."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_uandme.data.results import Result
from napari_uandme.layers.drawing import DRAWN
from napari_uandme.layers.placement import linear_map
from napari_uandme.reports.plots import Picture
from napari_uandme.review import region_shapes
from napari_uandme.review.region_shapes import Regions
from napari_uandme.review.regions import check_has_plane, regions_of
from napari_uandme.widgets.state import PanelState

BORDERS, MAP = "uandme_borders", "uandme_map"


def region_layers(state: PanelState) -> list[Layer]:
    layers = reversed(state.viewer.layers)
    return [layer for layer in layers if isinstance(layer, Labels | Shapes) and BORDERS not in layer.metadata]


def reader_of(layer: Layer, state: PanelState, result: Result) -> Callable[[], Regions]:
    """A function, safe to run in a thread, that gives a layer's regions as they lie over the tracks."""
    check_has_plane(result)
    to_world = _to_world(state, result)
    size, shared = len(to_world) - 1, min(layer.ndim, len(to_world) - 1)
    linear, offset = linear_map(layer)
    from_layer = np.eye(size + 1)
    from_layer[-shared - 1 : -1, -shared - 1 :] = np.column_stack(
        [linear[-shared:, -shared:], offset[-shared:]]
    )
    matrix = np.linalg.solve(from_layer, to_world)[:-1]
    if isinstance(layer, Labels):
        data = layer.data[0] if layer.multiscale else layer.data
        return lambda: region_shapes.from_labels(np.asarray(data), matrix)
    names = layer.features["name"] if "name" in layer.features else [None] * layer.nshapes

    def unnamed(number: int) -> str:
        return layer.name if layer.nshapes == 1 else f"{layer.name} {number}"

    outlines = [
        (name if name and isinstance(name, str) else unnamed(number), [_ring(corners[:, -2:], kind)])
        for number, (name, corners, kind) in enumerate(
            zip(names, layer.data, layer.shape_type, strict=True), 1
        )
        if kind in ("polygon", "rectangle", "ellipse")
    ]
    return lambda: region_shapes.from_outlines(outlines, matrix)


def add_map(picture: Picture, state: PanelState, result: Result) -> None:
    """Show a map as an image layer, in place of an earlier map of the same thing."""
    layers = state.viewer.layers
    for earlier in [layer for layer in layers if layer.metadata.get(MAP) == picture.label]:
        layers.remove(earlier)
    layer = Image(
        picture.values.astype(np.float32),
        name=picture.label,
        colormap="viridis",
        contrast_limits=picture.limits,
        scale=(picture.square, picture.square),
        translate=picture.origin,
        opacity=0.85,
        metadata={DRAWN: True, MAP: picture.label},
        **_in_plane(state, result),
    )
    layers.append(layer)
    layer.colorbar.visible = True


class Borders:
    """Keeps the borders of the field's regions on the canvas, and hides maps of other tracks."""

    def __init__(self, state: PanelState) -> None:
        self._state = state
        self._drawn: Regions | None = None
        state.result_changed.connect(self._follow)
        state.field_changed.connect(self._follow)
        state.result_replaced.connect(self._hide_maps)
        state.field_changed.connect(self._hide_maps)

    def _hide_maps(self) -> None:
        for layer in self._state.viewer.layers:
            if MAP in layer.metadata:
                layer.visible = False

    def _follow(self) -> None:
        state, result = self._state, self._state.result
        regions = regions_of(result).get(state.field or "") if result else None
        if regions is self._drawn:
            return
        self._drawn = regions
        for layer in [layer for layer in state.viewer.layers if BORDERS in layer.metadata]:
            state.viewer.layers.remove(layer)
        if regions:
            state.run(
                lambda: region_shapes.borders(regions), lambda rings: self._draw(regions, rings), quiet=True
            )

    def _draw(self, regions: Regions, borders: list[tuple[str, np.ndarray]]) -> None:
        state, result = self._state, self._state.result
        if regions is not self._drawn or result is None:
            return
        names, rings = zip(*borders, strict=True)
        layer = Shapes(
            list(rings),
            shape_type="path",
            name="Region borders",
            features={"name": names},
            text={"string": "{name}", "color": "white", "size": 9},
            edge_color="white",
            edge_width=float(np.ptp(np.concatenate(rings), axis=0).max()) / 300,
            metadata={DRAWN: True, BORDERS: True},
            **_in_plane(state, result),
        )
        layer.editable = False
        selected = set(state.viewer.layers.selection)
        state.viewer.layers.append(layer)
        state.viewer.layers.selection = selected


def _to_world(state: PanelState, result: Result) -> np.ndarray:
    """The affine matrix from the result's (frame, [z,] y, x) to napari's world."""
    linear, offset = linear_map(Points(ndim=len(result.axes) + 1, **state.placement))
    return np.vstack([np.column_stack([linear, offset]), np.eye(len(offset) + 1)[-1]])


def _in_plane(state: PanelState, result: Result) -> dict[str, Any]:
    """The placement of a layer of (y, x), which then shows at every time and depth."""
    units = state.placement.get("units")
    return {"affine": _to_world(state, result)[-3:, -3:], "units": units and units[-2:]}


def _ring(corners: np.ndarray, kind: str) -> np.ndarray:
    if kind != "ellipse":
        return corners.copy()
    angle = np.linspace(0, 2 * np.pi, 120, endpoint=False)[:, None]
    axes = (corners[1] - corners[0]) * np.cos(angle) + (corners[3] - corners[0]) * np.sin(angle)
    return corners.mean(axis=0) + axes / 2
