"""The one object that owns the tracks, the result and the selection. Every section is a view of it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from napari_uandme.data.results import Result
from napari_uandme.data.tracks import Tracks
from napari_uandme.io.spots import Detections
from napari_uandme.layers.conversion import Origin
from napari_uandme.layers.drawing import Drawing
from napari_uandme.review.filters import Filter
from napari_uandme.widgets.runner import Runner

DRIFT_CHOICES = {"auto": "Remove it if it is clear", "keep": "Keep it", "remove": "Always remove it"}


@dataclass(frozen=True)
class Settings:
    """The user's choices for the next analysis, apart from the calibration, which travels in the tracks."""

    model: Path | None = None
    drift: str = "auto"
    focal_depth: float | None = None
    processes: bool = False

    def options(self) -> Any:
        """As `analysis.Options`. Call it in a worker: the import is slow."""
        from napari_uandme.data.settings import Options

        return Options(**asdict(self))


class State(QObject):
    """Read the attributes freely; change them through the methods, which emit the signals.

    A `track` is always a track number (the `track` column), never the user's id.
    """

    tracks_changed = Signal()  # other tracks, or another calibration
    settings_changed = Signal()
    detections_opened = Signal()
    models_changed = Signal()  # a model was saved
    result_changed = Signal()  # any new `result`, an edited one too; `shown` already fits it
    result_replaced = Signal()  # just before result_changed, unless that is an edit
    shown_changed = Signal()  # another filter; not emitted with result_changed
    selection_changed = Signal()
    field_changed = Signal()
    frame_changed = Signal()
    message = Signal(str, bool)  # text, and whether it is an error

    # Gestures, for whoever edits and filters. Frames can outgrow a C int, hence `object`.
    change_point_added = Signal(int, object)  # track, frame
    change_point_moved = Signal(int, object, object)  # track, old frame, new frame
    change_point_deleted = Signal(int, object)  # track, frame
    range_dragged = Signal(str, float, float)  # "alpha" or "K", low, high

    # Requests, which the panel serves.
    tracks_offered = Signal(object)  # Tracks: add a layer for them and make them the input
    result_offered = Signal(object)  # Result: draw it and make it the result

    def __init__(self, viewer: Viewer, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.tracks: Tracks | None = None
        self.layer: Layer | None = None  # where `tracks` came from
        self.origin: Origin | None = None
        self.detections: Detections | None = None  # spots that were opened and still need linking
        self.folder = Path()  # where file dialogs start
        self.opened: list[Path] = []
        self.settings = Settings()
        self.result: Result | None = None
        self.drawing: Drawing | None = None  # the layers that show `result`
        self.unsaved_edits = False
        self.saved: Result | None = None
        self.shown = np.zeros(0, bool)  # for each row of result.segments
        self.filter = Filter()
        self.selected: int | None = None
        self.field: str | None = None  # the source that the canvas shows
        self.frame = 0
        # Keyword arguments that align a layer of (frame, [z,] y, x), in the result's units, with the image.
        self.placement: dict[str, Any] = {}
        self.runner = Runner(self)
        self.runner.failed.connect(self.complain)
        self.run = self.runner.run
        self._listening: list[tuple[Any, Callable]] = []

    def listen(self, emitter: Any, callback: Callable) -> None:
        """Connect to one of the viewer's events for as long as the panel is open."""
        emitter.connect(callback)
        self._listening.append((emitter, callback))

    def close(self) -> None:
        """Stop all work, and let go of the viewer."""
        self.runner.close()
        while self._listening:
            emitter, callback = self._listening.pop()
            emitter.disconnect(callback)

    def say(self, text: str) -> None:
        """Show a sentence in the panel's status line."""
        self.message.emit(text, False)

    def complain(self, text: str) -> None:
        self.message.emit(text, True)

    def set_tracks(
        self, tracks: Tracks | None, layer: Layer | None = None, origin: Origin | None = None
    ) -> None:
        """The input of the next analysis. The result stays until another replaces it."""
        self.tracks, self.layer, self.origin = tracks, layer, origin
        self.tracks_changed.emit()

    def set_settings(self, settings: Settings) -> None:
        if settings != self.settings:
            self.settings = settings
            self.settings_changed.emit()

    def set_result(self, result: Result, *, same_tracks: bool = False) -> None:
        """Replace the result. The selection survives if it is of the `same_tracks`."""
        if not same_tracks:
            self.selected, self.unsaved_edits = None, False
        self._take(result)
        if self.field not in (sources := result.points["source"].cat.categories):
            self.field = sources[0]
        self.result_replaced.emit()
        self.result_changed.emit()

    def edit_result(self, result: Result) -> None:
        """Swap in a result with the same points but other cuts or another `review`. Only recolours."""
        self.unsaved_edits = True
        self._take(result)
        self.result_changed.emit()

    def set_filter(self, selection: Filter) -> None:
        """Show only the segments that pass, in this result and in later ones."""
        self.filter = selection
        if self.result is not None:
            self._take(self.result)
            self.shown_changed.emit()

    def select(self, track: int | None) -> None:
        """Select a track, and show its field of view."""
        if track == self.selected or self.result is None:
            return
        self.selected = track
        if track is not None:
            self.set_field(self.result.points["source"].iloc[self.result.point_bounds[track]])
        self.selection_changed.emit()

    def set_field(self, source: str) -> None:
        if source != self.field:
            self.field = source
            self.field_changed.emit()

    def set_frame(self, frame: int) -> None:
        if frame != self.frame:
            self.frame = frame
            self.frame_changed.emit()

    def _take(self, result: Result) -> None:
        self.result, self.shown = result, self.filter.mask(result)
