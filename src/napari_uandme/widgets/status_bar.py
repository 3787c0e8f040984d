"""One place for what to do next, what went wrong, and how far the work has got."""

from qtpy.QtWidgets import QProgressBar, QWidget

from napari_uandme.widgets.parts import button, column, row, text_label
from napari_uandme.widgets.state import PanelState

ERROR_STYLE = "QLabel { border: 2px solid #d55e00; border-radius: 3px; padding: 2px; }"


class StatusBar(QWidget):
    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self._state = state
        self.text = text_label()
        self.is_error = False
        self.stage = text_label()
        self.bar = QProgressBar()
        self.bar.setFixedWidth(110)
        self.cancel = button("Cancel", "Stop this work. Earlier results stay.", self._cancel)
        self._working = row(self.stage, self.bar, self.cancel, stretch=self.stage)
        self._working.hide()
        column(self, self._working, self.text)
        self.setMinimumHeight(30)
        state.message.connect(self._tell)
        state.runner.busy_changed.connect(self._set_busy)
        state.runner.progressed.connect(self._progress)

    def _tell(self, text: str, is_error: bool) -> None:
        if is_error != self.is_error:
            self.text.setStyleSheet(ERROR_STYLE if is_error else "")
        self.is_error = is_error
        self.text.setText(text)
        self.text.setVisible(bool(text))

    def _set_busy(self, busy: bool) -> None:
        if busy and self._working.isHidden():
            self._tell("", False)
        self._working.setVisible(busy)
        self.cancel.setEnabled(self._state.runner.can_cancel)

    def _progress(self, stage: str, fraction: float) -> None:
        self.stage.setText(f"{stage}…")
        self.bar.setRange(0, 100 if fraction >= 0 else 0)
        self.bar.setValue(round(100 * max(fraction, 0)))

    def _cancel(self) -> None:
        self._state.runner.cancel()
        self.cancel.setEnabled(False)
        self._tell("Cancelled.", False)
