"""The layers that show a result: coloured segments, change points, and the selected track."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Points
from napari.utils.colormaps.standardize_color import transform_color
from napari.utils.theme import get_theme

from napari_uandme.data.results import Result
from napari_uandme.layers.colours import painted, repaint
from napari_uandme.layers.conversion import KEY, Origin, whole_tracks
from napari_uandme.layers.napari_internals import QuickTracks
from napari_uandme.layers.picking import Picker
from napari_uandme.layers.placement import linear_map, place, placement_of, top_image, unit_factors
from napari_uandme.reports.plots import GREY

DRAWN = "uandme_drawing"  # marks these layers' metadata
TAIL = 30  # frames shown when following the time slider
MOST_MARKERS = 10_000  # more would hide the tracks, and take napari too long
MOST_BOLD_POINTS = 2000
DIMMED = 0.35  # the opacity of the other tracks while one is selected


class Drawing:
    """Has the very vertices of the layer that was analysed, so any result of those tracks only recolours it.

    Making one is slow and needs no window: do it in a worker.
    """

    def __init__(self, source: Layer, origin: Origin) -> None:
        data = origin.vertices
        self.source, self.origin, self._data = source, origin, data
        self.following = False
        self._highlighted: slice | None = None
        self._palette = np.zeros((0, 4), np.float32)
        self._point_segments = np.zeros(0, int)
        self._visible = np.zeros(0, bool)
        self._first_frame = int(origin.tracks.table["frame"].iloc[0] - data[0, 1])
        self._picker = Picker(data[:, 1:], origin.tracks.bounds)
        common: dict[str, Any] = whole_tracks(data) | placement_of(source)
        ours = {KEY: origin} if source.metadata.get(KEY) is origin else {}
        self.segments = QuickTracks.build(
            data,
            name=f"Segments of {source.name}",
            metadata={DRAWN: True, **ours},
            tail_width=source.tail_width,
            **painted(np.zeros((len(data), 4), np.float32)),
            **common,
        )
        self.selected = QuickTracks(
            data[:2], name="Selected track", metadata={DRAWN: True}, visible=False, tail_width=3, **common
        )
        self.selected.blending = "translucent_no_depth"
        self.markers = Points(
            ndim=source.ndim - 1,
            name="Change points",
            metadata={DRAWN: True},
            units=source.units[1:],
            symbol="diamond",
            face_color="white",
            border_color="white",
            border_width=0,  # a small marker would be all border
            canvas_size_limits=(3, 10),
            blending="translucent_no_depth",
        )
        self.markers.editable = False
        width = np.ptp(self.segments.extent.world[:, -2:], axis=0).max()
        self.markers.current_size = width / max(np.sqrt(len(data)), 100) or 1.0  # smaller in a crowd
        self._margin = np.ptp(self.segments.extent.data[:, -2:], axis=0) / 80

    @property
    def layers(self) -> list[Layer]:
        return [self.segments, self.selected, self.markers]

    def add_to(self, viewer: ViewerModel) -> None:
        """Add whichever layers are missing, and show them."""
        missing = [layer for layer in self.layers if layer not in viewer.layers]
        for layer in missing:
            viewer.layers.append(layer)
        if missing:
            viewer.layers.selection.active = self.segments
        if not self.segments.visible:
            self.segments.visible = self.markers.visible = True

    def remove_from(self, viewer: ViewerModel) -> None:
        for layer in self.layers:
            if layer in viewer.layers:
                viewer.layers.remove(layer)

    def follow_source(self) -> None:
        placement = placement_of(self.source)
        place(self.segments, placement)
        place(self.selected, placement)
        place(self.markers, {"units": placement["units"][1:]})

    def placement_for(self, result: Result) -> dict[str, Any]:
        """Where a layer of (frame, [z,] y, x) in the result's units belongs."""
        in_pixels = self.origin.tracks.calibration.unit != result.length_unit
        length = self.origin.stretch * (result.setting("pixel_size") if in_pixels else 1.0)
        matrix, offset = linear_map(self.source)
        affine = np.block(
            [
                [matrix / np.r_[1, length], (offset - matrix[:, 0] * self._first_frame)[:, None]],
                [np.zeros(len(matrix)), 1],
            ]
        )
        # The layer may have a depth that the tracks lack, or lack theirs: then depth is scaled like y.
        axes = [0, *np.arange(len(matrix) - len(result.axes), len(matrix)).clip(1)]
        affine = affine[np.ix_([*axes, -1], [*axes, -1])]
        if len(result.axes) == len(matrix):
            affine[1, 2:] = affine[2:, 1] = 0
        return {"affine": affine, "units": tuple(self.source.units[axis] for axis in axes)}

    def paint(self, result: Result, colours: np.ndarray, visible: np.ndarray) -> None:
        """`colours` and `visible` are by segment. One-point tracks have none, and take the spare last row."""
        self._point_segments, self._visible = result.segment_rows, np.append(visible, False)
        self._palette = palette = np.zeros((len(colours) + 1, 4), np.float32)
        palette[:-1] = colours
        palette[:, 3] = self._visible
        repaint(self.segments, palette.take(self._point_segments, axis=0))

    def change_points(self) -> np.ndarray:
        """The rows at which a visible segment meets another of its track."""
        segment = self._point_segments
        rows = np.flatnonzero(segment[1:] != segment[:-1]) + 1
        rows = rows[self._data[rows, 0] == self._data[rows - 1, 0]]
        return rows[self._visible[segment[rows]] | self._visible[segment[rows - 1]]]

    def mark(self, viewer: ViewerModel, rows: np.ndarray) -> None:
        """Put markers, which have no time axis, at these rows."""
        matrix, offset = linear_map(self.segments)
        world = (self._data[rows[self._in_time(viewer, rows)], 1:] @ matrix.T + offset)[:, 1:]
        if world.shape[1] == 3 and viewer.dims.ndisplay == 2:
            # Tracks show at every depth, so their markers must.
            world[:, 0] = viewer.dims.point[-3] / unit_factors(self.segments, viewer)[1]
        if not np.array_equal(world, self.markers.data):
            _swap_data(self.markers, world)
        light = sum(get_theme(viewer.theme).canvas.as_rgb_tuple()[:3]) > 384
        ink = "black" if light and top_image(viewer.layers) is None else "white"
        if ink != self.markers.current_face_color:
            self.markers.current_face_color = self.markers.current_border_color = ink
            self.markers.face_color = self.markers.border_color = ink

    def highlight(self, rows: slice | None) -> None:
        """Draw one track boldly, in a frame, and dim the others."""
        if rows is not None:
            some = slice(rows.start, rows.stop, -(-(rows.stop - rows.start) // MOST_BOLD_POINTS))
            if rows != self._highlighted:
                _swap_data(self.selected, _framed(self._data[some], self._margin))
                self._highlighted = rows
            colours = self._palette[self._point_segments[some]]
            colours[:, 3] = 1
            self.selected.track_colors = np.vstack([colours, transform_color([GREY] * 5)])
        if self.selected.visible != (rows is not None):
            self.selected.visible = rows is not None
            self.segments.opacity = 1.0 if rows is None else DIMMED

    def follow_time(self, following: bool) -> None:
        """Show only the last few frames of each track, or the whole of it."""
        self.following = following
        lengths = {"head_length": 0, "tail_length": TAIL} if following else whole_tracks(self._data)
        for name, length in lengths.items():
            setattr(self.segments, name, length)

    def frame(self, viewer: ViewerModel) -> int:
        """The frame that napari's time slider is at."""
        return round(self._time(viewer)) + self._first_frame

    def go_to_frame(self, viewer: ViewerModel, frame: int) -> None:
        matrix, offset = self._to_world(viewer)
        time = matrix[0, 0] * (frame - self._first_frame) + offset[0]
        viewer.dims.set_point(viewer.dims.ndim - self.segments.ndim, time)

    def world_box(self, viewer: ViewerModel, rows: slice) -> np.ndarray:
        """(2, axes): the lowest and highest world coordinates of these rows."""
        matrix, offset = self._to_world(viewer)
        world = self._data[rows, 1:] @ matrix.T + offset
        return np.array([world.min(0), world.max(0)])

    def pick(self, viewer: ViewerModel, position: np.ndarray) -> int | None:
        """The row of the visible step nearest on the screen to a position in the world."""
        displayed, camera = list(viewer.dims.displayed), viewer.scene.camera
        screen = np.eye(viewer.dims.ndim)[displayed] * camera.zoom
        if len(displayed) == 3:
            screen -= np.outer(camera.view_direction, camera.view_direction) @ screen
        ours = screen[:, -self.segments.ndim :]
        matrix, offset = self._to_world(viewer)
        return self._picker.nearest(
            ours @ matrix,
            screen @ position - ours @ offset,
            lambda rows: self._visible[self._point_segments[rows]] & self._in_time(viewer, rows),
        )

    def _to_world(self, viewer: ViewerModel) -> tuple[np.ndarray, np.ndarray]:
        (matrix, offset), factors = linear_map(self.segments), unit_factors(self.segments, viewer)
        return matrix * factors[:, None], offset * factors

    def _time(self, viewer: ViewerModel) -> float:
        point = viewer.dims.point[-self.segments.ndim :] / unit_factors(self.segments, viewer)
        return float(self.segments.world_to_data(point)[0])

    def _in_time(self, viewer: ViewerModel, rows: np.ndarray) -> np.ndarray:
        if not self.following:
            return np.ones(len(rows), bool)
        age = self._time(viewer) - self._data[rows, 1]
        return (age > -0.5) & (age < TAIL)


def _framed(track: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The vertices as track 0, and a rectangle round them as track 1: napari's memory follows the id."""
    (top, left), (bottom, right) = track[:, -2:].min(0) - margin, track[:, -2:].max(0) + margin
    corners = np.tile(track[0], (5, 1))
    corners[:, -2:] = [[top, left], [top, right], [bottom, right], [bottom, left], [top, left]]
    both = np.vstack([track, corners])
    both[:, 0] = np.arange(len(both)) >= len(track)
    return both


def _swap_data(layer: Layer, data: np.ndarray) -> None:
    """These data lie within the segments, so the viewer is spared working out its extent again."""
    with layer.events.data.blocker():
        layer.data = data
