"""Keeps napari's canvas and the state in step: colours, markers, the selected track, clicks and time."""

from collections.abc import Iterator
from functools import partial, update_wrapper
from typing import Any

import numpy as np
from psygnal import Signal

from napari_uandme.layers.colours import Scale, scale_for
from napari_uandme.layers.conversion import KEY
from napari_uandme.layers.drawing import DRAWN, MOST_MARKERS
from napari_uandme.layers.placement import TRANSFORMS, look_at
from napari_uandme.widgets.state import PanelState

KEYS = {"N": 1, "B": -1}
CLICK_SLACK = 4  # screen pixels that the mouse may move before a click is a drag


class Canvas:
    painted = Signal()
    track_clicked = Signal()
    stepped = Signal(int)  # a key asks for the track so many rows further

    def __init__(self, state: PanelState) -> None:
        self._state = state
        self.quantity = "state"
        self.limits: tuple[float, float] | None = None  # the user's, for K and D
        self.following = False
        self.scale: Scale | None = None
        self.too_many_markers = False
        self._change_points = np.zeros(0, int)
        state.result_replaced.connect(self._replace)
        for signal in (state.result_changed, state.shown_changed, state.field_changed):
            signal.connect(self._paint)
        state.tracks_changed.connect(self._give_way)
        state.selection_changed.connect(self._select)
        state.frame_changed.connect(self._move_slider)
        viewer = state.viewer
        state.listen(viewer.dims.events.point, self._slider_moved)
        state.listen(viewer.dims.events.ndisplay, self._mark)
        state.listen(viewer.events.theme, self._mark)
        state.listen(viewer.layers.events, self._layer_changed)
        viewer.mouse_drag_callbacks.append(self._mouse)
        # napari 0.9 reads each action's __name__.
        self._keys = {
            key: update_wrapper(partial(self._step, rows), self._step) for key, rows in KEYS.items()
        }
        self._key_holders: list[Any] = []
        state.listen(viewer.layers.selection.events.active, self._bind_keys)
        state.result_replaced.connect(self._bind_keys)

    def close(self) -> None:
        self._unbind_keys()
        if self._mouse in (callbacks := self._state.viewer.mouse_drag_callbacks):
            callbacks.remove(self._mouse)

    def clear(self) -> None:
        """Take away every layer that the panel drew, and show the tracks that were beneath."""
        layers, drawing = self._state.viewer.layers, self._state.drawing
        for layer in [layer for layer in layers if DRAWN in layer.metadata]:
            layers.remove(layer)
        if drawing and drawing.origin is self._state.origin and KEY in drawing.source.metadata:
            drawing.source.visible = True

    def colour_by(self, quantity: str, limits: tuple[float, float] | None = None) -> None:
        self.quantity, self.limits = quantity, limits or self.limits
        self._reveal()
        self._paint()

    def follow_time(self, following: bool) -> None:
        self.following = following
        if self._state.drawing:
            self._state.drawing.follow_time(following)
            self._mark()

    def click(self, position: np.ndarray) -> None:
        """Select the track at this position in the world, or none."""
        state = self._state
        if state.drawing and state.result and self._on_canvas() and state.drawing.segments.visible:
            row = state.drawing.pick(state.viewer, position)
            state.select(None if row is None else int(state.result.points["track"].iloc[row]))
            if row is not None:
                self.track_clicked.emit()

    def zoom_to_selected(self) -> None:
        self._look_at_selected(zoom=True)

    def _bind_keys(self) -> None:
        """The active layer hears keys before the viewer, and Shapes and Labels have a B of their own."""
        self._unbind_keys()
        viewer, active = self._state.viewer, self._state.viewer.layers.selection.active
        if self._state.result is not None:
            self._key_holders = [viewer] if active is None else [viewer, active]
        for holder in self._key_holders:
            for key, step in self._keys.items():
                holder.bind_key(key, step, overwrite=True)

    def _unbind_keys(self) -> None:
        while self._key_holders:
            keymap = self._key_holders.pop().keymap
            for key in [key for key, action in keymap.items() if action in self._keys.values()]:
                del keymap[key]

    def _step(self, rows: int, _holder: object) -> None:
        self.stepped.emit(rows)

    def _replace(self) -> None:
        state = self._state
        self._change_points = np.zeros(0, int)  # they were rows of the result before
        if state.drawing and state.result:
            self._follow_source()
            if state.drawing.following != self.following:
                state.drawing.follow_time(self.following)
            self._reveal()
            self._slider_moved()

    def _reveal(self) -> None:
        if drawing := self._state.drawing:
            # A layer that we made would show through filtered segments. The user's own are never touched.
            if drawing.source.metadata.get(KEY) is drawing.origin and drawing.source.visible:
                drawing.source.visible = False
            drawing.add_to(self._state.viewer)

    def _give_way(self) -> None:
        """Other tracks were chosen: the result would lie on top of them."""
        state = self._state
        if state.drawing and state.layer is not None:
            if state.layer is state.drawing.source:
                self._reveal()
                self._paint()
            else:
                for layer in state.drawing.layers:
                    layer.visible = False

    def _paint(self) -> None:
        state = self._state
        if state.result is None:
            return
        segments = state.result.segments
        if self.quantity not in segments:
            self.quantity = "state"
        self.scale = scale_for(state.result, self.quantity, self.limits)
        if state.drawing and state.field in state.drawing.origin.tracks.sources:
            visible = state.shown & (segments["source"] == state.field).to_numpy()
            state.drawing.paint(state.result, self.scale.colours(segments), visible)
            self._change_points = state.drawing.change_points()
            self.too_many_markers = len(self._change_points) > MOST_MARKERS
            self._highlight()
            self._mark()
        self.painted.emit()

    def _mark(self) -> None:
        state, rows = self._state, self._change_points
        if self._on_canvas() and state.drawing:
            if self.too_many_markers:
                track = self._selected_rows() or slice(0, 0)
                rows = rows[slice(*np.searchsorted(rows, [track.start, track.stop]))][:MOST_MARKERS]
            state.drawing.mark(state.viewer, rows)

    def _select(self) -> None:
        if self._state.selected is not None:
            self._reveal()
        self._highlight()
        if self.too_many_markers:
            self._mark()
        self._look_at_selected()

    def _highlight(self) -> None:
        if drawing := self._state.drawing:
            drawing.highlight(self._selected_rows())

    def _selected_rows(self) -> slice | None:
        """None too while another field of view is shown."""
        state = self._state
        if state.selected is None or state.result is None:
            return None
        rows = slice(*state.result.point_bounds[state.selected : state.selected + 2])
        return rows if state.result.points["source"].iloc[rows.start] == state.field else None

    def _look_at_selected(self, *, zoom: bool = False) -> None:
        """Bring the track into view, in space and in time, unless it is there already."""
        state, rows = self._state, self._selected_rows()
        if rows is None or state.result is None or state.drawing is None or not self._on_canvas():
            return
        viewer, frames = state.viewer, state.result.points["frame"].to_numpy()[rows]
        if not frames[0] + self.following <= state.frame <= frames[-1]:
            state.set_frame(int(frames[-1 if self.following else len(frames) // 2]))
        look_at(viewer, state.drawing.world_box(viewer, rows), 0.6 if zoom else None)

    def _on_canvas(self) -> bool:
        drawing = self._state.drawing
        return drawing is not None and drawing.segments in self._state.viewer.layers

    def _slider_moved(self) -> None:
        state = self._state
        if state.drawing and self._on_canvas() and state.viewer.dims.ndim >= state.drawing.segments.ndim:
            state.set_frame(state.drawing.frame(state.viewer))
            if self.following or state.drawing.segments.ndim == 4:
                self._mark()

    def _move_slider(self) -> None:
        state = self._state
        if state.drawing and self._on_canvas() and state.drawing.frame(state.viewer) != state.frame:
            state.drawing.go_to_frame(state.viewer, state.frame)

    def _layer_changed(self, event: Any) -> None:
        drawing = self._state.drawing
        if event.type in TRANSFORMS and drawing and event.sources[0] is drawing.source:
            self._follow_source()
            self._mark()

    def _follow_source(self) -> None:
        state = self._state
        if state.drawing and state.result:
            state.drawing.follow_source()
            state.set_placement(state.drawing.placement_for(state.result))

    def _mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        if event.button != 1 or (active is not None and active.mode != "pan_zoom"):
            return  # the user is drawing regions or painting labels
        pixel, position = np.array(event.pos), np.array(event.position)
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - pixel).max() > CLICK_SLACK:
                return
            yield
        self.click(position)
