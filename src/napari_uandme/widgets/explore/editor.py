"""Turns the panel's gestures into edits and filters."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from qtpy.QtCore import QObject

from napari_uandme.data.results import Result
from napari_uandme.errors import UandmeError
from napari_uandme.review import edits
from napari_uandme.widgets.parts import View, button, column, row
from napari_uandme.widgets.runner import Task
from napari_uandme.widgets.state import State

Change = Callable[[Result], Result]


class Editor(QObject):
    """Applies changes off the GUI thread, each to the result of the one before."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._state = state
        self._waiting: deque[tuple[Change, str]] = deque()
        self._task: Task | None = None
        state.change_point_added.connect(self._add)
        state.change_point_moved.connect(self._move)
        state.change_point_deleted.connect(self._delete)
        state.range_dragged.connect(self._filter)
        state.result_replaced.connect(self._forget)

    def apply(self, change: Change, message: str) -> None:
        if self._state.result is not None:
            self._waiting.append((change, message))
            if self._task is None:
                self._start()

    def set_excluded(self, track: int, excluded: bool) -> None:
        message = "Excluded the track." if excluded else "Included the track again."
        self.apply(lambda result: edits.set_excluded(result, track, excluded), message)

    def _start(self) -> None:
        self._task, result = None, self._state.result
        if self._waiting and result is not None:
            change, message = self._waiting.popleft()
            self._task = self._state.run(
                lambda: _attempt(change, result), lambda outcome: self._finish(outcome, message), quiet=True
            )

    def _finish(self, outcome: Result | Exception, message: str) -> None:
        try:
            if isinstance(outcome, Exception):
                told = isinstance(outcome, UandmeError)
                self._state.complain(str(outcome) if told else f"The edit failed with {outcome!r}.")
            elif outcome is not self._state.result:
                self._state.edit_result(outcome)
                self._state.say(message)
        finally:
            self._start()

    def _forget(self) -> None:
        """Track numbers in waiting edits belong to the result that has gone."""
        self._waiting.clear()
        if self._task:
            self._task.cancel()
            self._task = None
            self._state.complain("The result was replaced before the last edit was made: please repeat it.")

    def _add(self, track: int, frame: int) -> None:
        self.apply(lambda result: edits.add_change_point(result, track, frame), "Added a change point.")

    def _move(self, track: int, old: int, new: int) -> None:
        self.apply(
            lambda result: edits.move_change_point(result, track, old, new),
            "Moved the change point.",
        )

    def _delete(self, track: int, frame: int) -> None:
        self.apply(
            lambda result: edits.delete_change_point(result, track, frame),
            "Deleted the change point.",
        )

    def _filter(self, quantity: str, low: float, high: float) -> None:
        span: dict = {quantity: tuple(sorted(float(f"{max(end, 0):.3g}") for end in (low, high)))}
        self._state.set_filter(replace(self._state.filter, **span))


class EditButtons(View):
    """The hand edits that are not gestures."""

    def __init__(self, state: State) -> None:
        super().__init__(state.result_changed, state.selection_changed)
        self._state, self._editor = state, editor_of(state)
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
            self._editor.set_excluded(track, not edits.is_excluded(result, track))

    def _undo(self) -> None:
        self._editor.apply(edits.undo, "Undid the latest edit.")


def editor_of(state: State) -> Editor:
    """The state's one editor."""
    return state.findChild(Editor) or Editor(state)


def _attempt(change: Change, result: Result) -> Result | Exception:
    """Any failure comes back as a value, so that later edits still get their turn."""
    try:
        return change(result)
    except Exception as error:
        return error
