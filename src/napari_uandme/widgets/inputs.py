"""Follows the viewer's Tracks layers, and makes one of them the input of the analysis."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer
from napari.layers import Tracks as TracksLayer
from psygnal import Signal

from napari_uandme.data.tracks import Tracks
from napari_uandme.layers.colours import repaint, track_colours
from napari_uandme.layers.conversion import KEY, Origin, origin_of
from napari_uandme.layers.drawing import DRAWN
from napari_uandme.layers.placement import (
    TRANSFORMS,
    differences,
    place,
    placement_over,
    show_whole,
    top_image,
)
from napari_uandme.widgets.state import PanelState


class Inputs:
    layers_changed = Signal()

    def __init__(self, state: PanelState) -> None:
        self._state = state
        self.chosen: Layer | None = None  # ahead of state.layer while it is being read
        self._origins: dict[Layer, Origin] = {}
        events = state.viewer.layers.events
        state.listen(events.inserted, self._inserted)
        state.listen(events.removed, self._removed)
        state.listen(events, self._layer_changed)
        state.tracks_changed.connect(self._align)
        state.field_changed.connect(self._show_field)

    @property
    def layers(self) -> list[Layer]:
        layers = self._state.viewer.layers
        return [layer for layer in layers if isinstance(layer, TracksLayer) and DRAWN not in layer.metadata]

    def choose_newest(self) -> None:
        self.choose(self.layers[-1] if self.layers else None)

    def choose(self, layer: Layer | None, *, changed: bool = False) -> None:
        if layer is not self.chosen and layer is not None:
            self._bring_forward(layer)
        self.chosen = layer
        self._state.set_tracks(None)
        if layer in self._origins and not changed:
            self._adopt(layer, self._origins[layer])
        elif layer is not None:
            self._state.run(
                lambda: origin_of(layer), lambda origin: self._adopt(layer, origin), title="Reading"
            )
        self.layers_changed.emit()

    def join_all(self) -> None:
        """Make one layer of all the others, as the fields of view of one experiment."""
        known = [(layer, self._origins.get(layer)) for layer in self.layers]
        self._state.run(
            lambda: Tracks.join([(origin or origin_of(layer)).calibrated for layer, origin in known]),
            self._state.tracks_offered.emit,
            title="Joining the layers",
        )
        self.layers_changed.emit()

    def _bring_forward(self, layer: Layer) -> None:
        """Of the layers that we made, show only this one. The user's own are never touched."""
        if KEY in layer.metadata:
            for other in self.layers:
                wanted = other is layer and not self._state.is_analysed(layer)
                if KEY in other.metadata and other.visible != wanted:
                    other.visible = wanted
            show_whole(self._state.viewer, layer)

    def _adopt(self, layer: Layer, origin: Origin) -> None:
        if layer in self._origins:
            origin.given = self._origins[layer].given
        self._origins[layer] = origin
        if layer is self.chosen:
            self._state.set_tracks(origin.calibrated, layer, origin)
            self._show_field()

    def _inserted(self, event: Any) -> None:
        if event.value in self.layers:
            self.choose(event.value)
        elif isinstance(event.value, Image):
            self._align()

    def _removed(self, event: Any) -> None:
        layer, state = event.value, self._state
        if layer is self.chosen and state.origin and (state.runner.busy or self._state.is_analysed(layer)):
            state.say(
                f"The layer {event.value.name} was removed, but the panel goes on with its own copy of the tracks."
            )
        elif layer is self.chosen:
            self.choose_newest()
        self._origins.pop(layer, None)
        self.layers_changed.emit()

    def _layer_changed(self, event: Any) -> None:
        """The layer list passes on the events of its layers."""
        layer = event.sources[0] if event.sources else None
        if isinstance(layer, Image) and event.type in TRANSFORMS:
            self._align()
        elif isinstance(layer, TracksLayer) and event.type == "name":
            self.layers_changed.emit()
        elif isinstance(layer, TracksLayer) and layer in self._origins:
            ours = layer.metadata.get(KEY) is self._origins[layer]
            if event.type == "data" or (event.type in ("scale", "units", "affine") and not ours):
                if layer is self.chosen:
                    self.choose(layer, changed=True)
                else:
                    del self._origins[layer]

    def _align(self) -> None:
        """Lay the chosen layer over the image, if we made it and the user has not moved it."""
        layer = self.chosen
        origin = layer.metadata.get(KEY) if layer else None
        if layer and origin and origin.placed and not differences(layer, origin.placed):
            viewer = self._state.viewer
            before, image = np.array(layer.scale), top_image(viewer.layers)
            origin.placed = placement_over(image, origin.calibrated, layer.ndim)
            place(layer, origin.placed)
            if not np.allclose(before, layer.scale):
                show_whole(viewer, layer)

    def _show_field(self) -> None:
        state = self._state
        if state.tracks and state.layer and state.layer.visible and len(state.tracks.sources) > 1:
            repaint(state.layer, track_colours(state.tracks, state.field or ""))
