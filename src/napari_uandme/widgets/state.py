"""The one object that owns the tracks, the result and the selection. Every section is a view of it."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from psygnal import Signal

from napari_uandme.data.results import Result
from napari_uandme.data.settings import Options
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.spots import Detections
from napari_uandme.layers.conversion import Origin
from napari_uandme.layers.drawing import Drawing
from napari_uandme.review.filters import Filter
from napari_uandme.widgets.runner import Runner, Task

Change = Callable[[Result], Result]


class PanelState:
    """Read the attributes freely; change them through the methods, which emit the signals. Needs no Qt.

    A `track` is always a track number (the `track` column), never the user's id.
    """

    tracks_changed = Signal()  # other tracks, or another calibration
    options_changed = Signal()
    detections_opened = Signal()
    models_changed = Signal()  # a model was saved
    result_changed = Signal()  # any new `result`, an edited one too; `shown` already fits it
    result_replaced = Signal()  # just before result_changed, unless that is an edit
    shown_changed = Signal()  # another filter; not emitted with result_changed
    selection_changed = Signal()
    field_changed = Signal()
    frame_changed = Signal()
    message = Signal(str, bool)  # text, and whether it is an error

    # Requests, which the panel serves.
    tracks_offered = Signal(object)  # Tracks: add a layer for them and make them the input
    result_offered = Signal(object)  # Result: draw it and make it the result

    def __init__(self, viewer: ViewerModel, runner: Runner) -> None:
        self.viewer, self.runner, self.run = viewer, runner, runner.run
        self.tracks: Tracks | None = None
        self.layer: Layer | None = None  # where `tracks` came from
        self.origin: Origin | None = None
        self.detections: Detections | None = None  # spots that were opened and still need linking
        self.folder = Path()  # where file dialogs start
        self.opened: list[Path] = []
        self.options = Options()  # of the next analysis; its calibration travels in the tracks
        self.result: Result | None = None
        self.drawing: Drawing | None = None  # the layers that show `result`
        self.unsaved_edits = False
        self.saved: Result | None = None  # the latest that is on disk
        self.shown = np.zeros(0, bool)  # for each row of result.segments
        self.filter = Filter()
        self.selected: int | None = None
        self.field: str | None = None  # the source that the canvas shows
        self.frame = 0
        # Keyword arguments that align a layer of (frame, [z,] y, x), in the result's units, with the image.
        self.placement: dict[str, Any] = {}
        self._edits: deque[tuple[Change, str]] = deque()
        self._editing: Task | None = None
        self._listening: list[tuple[Any, Callable]] = []
        runner.failed.connect(self.complain)

    def listen(self, emitter: Any, callback: Callable) -> None:
        """Connect to one of the viewer's events for as long as the panel is open."""
        emitter.connect(callback)
        self._listening.append((emitter, callback))

    def close(self) -> None:
        """Stop all work, and let go of the viewer and the views."""
        self.runner.close()
        while self._listening:
            emitter, callback = self._listening.pop()
            emitter.disconnect(callback)
        for owner in (self, self.runner):  # Qt may have deleted the views
            for name, signal in vars(type(owner)).items():
                if isinstance(signal, Signal):
                    getattr(owner, name).disconnect()

    def say(self, text: str) -> None:
        """Show a sentence in the panel's status line."""
        self.message.emit(text, False)

    def complain(self, text: str) -> None:
        self.message.emit(text, True)

    def set_folder(self, folder: Path, opened: Sequence[Path] = ()) -> None:
        """Note where the user last was, and any files of tracks that were opened there."""
        self.folder, self.opened = folder, [*self.opened, *opened]

    def set_detections(self, detections: Detections) -> None:
        self.detections = detections
        self.detections_opened.emit()

    def set_tracks(
        self, tracks: Tracks | None, layer: Layer | None = None, origin: Origin | None = None
    ) -> None:
        """The input of the next analysis. The result stays until another replaces it."""
        self.tracks, self.layer, self.origin = tracks, layer, origin
        if tracks and self.field not in tracks.sources:
            self.field = tracks.sources[0]
        self.tracks_changed.emit()

    def calibrate(self, given: dict[str, float]) -> None:
        """Put the user's values in place of the file's. Raises UandmeError if they cannot be."""
        if self.origin and given != self.origin.given:
            tracks = self.origin.tracks.calibrated(**given)
            self.origin.given = given
            self.set_tracks(tracks, self.layer, self.origin)

    def change_options(self, **changes: Any) -> None:
        if (options := replace(self.options, **changes)) != self.options:
            self.options = options
            self.options_changed.emit()

    def is_analysed(self, layer: Layer) -> bool:
        return self.drawing is not None and self.drawing.source is layer

    def set_result(self, result: Result, drawing: Drawing | None = None) -> None:
        """Replace the result. The filter and the selection survive if it is of the same tracks."""
        if drawing is None or not self.is_analysed(drawing.source):
            self.filter, self.selected, self.unsaved_edits = Filter(), None, False
        if self.drawing and self.drawing is not drawing:
            self.drawing.remove_from(self.viewer)
            self.selected = None
        self.drawing = drawing
        self._take(result)
        if self.field not in (sources := result.points["source"].cat.categories):
            self.field = sources[0]
        self._edits.clear()  # their track numbers belong to the result that has gone
        if self._editing:
            self._editing.cancel()
            self._editing = None
            self.complain("The result was replaced before the last edit was made: please repeat it.")
        self.result_replaced.emit()
        self.result_changed.emit()

    def mark_saved(self, result: Result) -> None:
        self.saved = result
        self.unsaved_edits &= self.result is not result

    def edit(self, change: Change, message: str) -> None:
        """Make a change off the GUI thread, to the result of the change before, and then say `message`."""
        self._edits.append((change, message))
        if self._editing is None:
            self._next_edit()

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

    def change_filter(self, **changes: Any) -> None:
        if (selection := replace(self.filter, **changes)) != self.filter:
            self.set_filter(selection)

    def set_placement(self, placement: dict[str, Any]) -> None:
        self.placement = placement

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

    def _next_edit(self) -> None:
        self._editing, result = None, self.result
        if result is None or not self._edits:
            return
        change, message = self._edits.popleft()

        def done(edited: Result) -> None:
            try:
                if edited is not result:
                    self.edit_result(edited)
                    self.say(message)
            finally:
                self._next_edit()

        def failed(error: UandmeError) -> None:
            self.complain(str(error))
            self._next_edit()

        self._editing = self.run(lambda: change(result), done, title="The edit", failed=failed, quiet=True)

    def _take(self, result: Result) -> None:
        self.result, self.shown = result, self.filter.mask(result)
