"""The hand edits that are not gestures."""

from napari_uandme.review import edits
from napari_uandme.widgets.parts import View, button, column, row
from napari_uandme.widgets.state import PanelState


class EditButtons(View):
    def __init__(self, state: PanelState) -> None:
        super().__init__(state.result_changed, state.selection_changed)
        self._state = state
        tip = "Leave the selected track out of plots and exports, or take it back."
        self.exclude = button("Exclude", tip, self._exclude)
        self.undo = button("Undo", "Take back the latest hand edit.", self._undo)
        column(self, row(self.exclude, self.undo))

    def refresh(self) -> None:
        result, track = self._state.result, self._state.selected
        excluded = result is not None and track is not None and edits.is_excluded(result, track)
        self.exclude.setText("Include" if excluded else "Exclude")
        self.exclude.setEnabled(track is not None)
        self.undo.setEnabled(result is not None and bool(edits.history(result)))

    def _exclude(self) -> None:
        result, track = self._state.result, self._state.selected
        if result is not None and track is not None:
            set_excluded(self._state, track, not edits.is_excluded(result, track))

    def _undo(self) -> None:
        self._state.edit(edits.undo, "Undid the latest edit.")


def set_excluded(state: PanelState, track: int, excluded: bool) -> None:
    message = "Excluded the track." if excluded else "Included the track again."
    state.edit(lambda result: edits.set_excluded(result, track, excluded), message)
