"""A section whose contents take a while to work out."""

from collections.abc import Callable
from typing import Any

from qtpy.QtWidgets import QWidget

from napari_uandme.data.results import Result
from napari_uandme.widgets.parts import View, column, text_label
from napari_uandme.widgets.runner import Task
from napari_uandme.widgets.state import PanelState


class Computed(View):
    """While on screen, it redoes its `work` in the background whenever the result or the filter changes."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(state.result_changed, state.shown_changed)
        self.state = state
        self.body, self._hint = QWidget(), text_label("Analyse some tracks first.")
        column(self, self._hint, self.body)
        self._task: Task | None = None

    def work(self, result: Result) -> Callable[[], Any]:
        """What to run in a thread. Read the widgets and the state here, not there."""
        raise NotImplementedError

    def display(self, outcome: Any) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        result = self.state.result
        self._hint.setVisible(result is None)
        self.body.setVisible(result is not None)
        if self._task:
            self._task.cancel()
        if result is not None:
            self._task = self.state.run(self.work(result), self.display, title="Plotting", quiet=True)
