"""Fine-tuning: runs in another process while the user goes on working."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from napari_uandme.data.fields import settings_of
from napari_uandme.data.settings import FineTuning
from napari_uandme.errors import UandmeError
from napari_uandme.reports.plots import shown_unit
from napari_uandme.widgets.analyses import Analyses
from napari_uandme.widgets.form import Form
from napari_uandme.widgets.models import ModelChoice, new_model_path
from napari_uandme.widgets.parts import button, column, row, text_label
from napari_uandme.widgets.plot_view import PlotView
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.tuning_report import TuningReport, loss_plot

if TYPE_CHECKING:
    from napari_uandme.training.worker import Tuning

POLL = 200  # milliseconds
ABOUT = (
    "Trains the network further on simulations of this very experiment, which can find change points more "
    "exactly. You can go on working meanwhile."
)


class FineTunePage(QWidget):
    def __init__(self, state: PanelState, analyses: Analyses) -> None:
        super().__init__()
        self._state, self._analyses = state, analyses
        self.tuning: Tuning | None = None
        self._closed = self._starting = False
        self._out, self._length_unit = Path(), ""
        self._losses: dict[int, float] = {}
        self.form = Form({"minutes": settings_of(FineTuning)["minutes"]}, label_width=0)
        self.start = button("Fine-tune", ABOUT, self._start)
        self.stop = button("Stop", "Finish now, keeping the best model so far.", self._stop)
        self.status = text_label()
        self.loss = PlotView(120)
        self.report = TuningReport()
        self.apply = button(
            "Re-analyse with the tuned model", "You can then switch between the two results.", self._apply
        )
        self.apply.setStyleSheet("QPushButton { font-weight: bold; padding: 6px; }")
        self.models = ModelChoice(state)
        self.use = button("Re-analyse with this model", "Analyse the same tracks again.", analyses.reanalyse)
        controls = row(self.form, self.start, self.stop, stretch=self.start)
        progress = self.status, self.apply, self.report, self.loss
        saved = text_label("Saved models", bold=True), self.models, self.use
        column(self, text_label(ABOUT), controls, *progress, *saved).addStretch()
        for widget in progress:
            widget.hide()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        state.runner.busy_changed.connect(self._enable)
        self._enable()

    def abandon(self) -> None:
        """Leave no process behind. Touches no widget, since they may be gone."""
        self._closed = True
        if self.tuning:
            self.tuning.kill()
        self.tuning = None

    def _enable(self) -> None:
        running, busy = self._starting or self.tuning is not None, self._state.runner.busy
        self.start.setEnabled(not running)
        self.form.setEnabled(not running)
        self.stop.setEnabled(self.tuning is not None)
        self.apply.setDisabled(busy)
        self.use.setDisabled(busy)

    def _start(self) -> None:
        state = self._state
        if state.drawing is None:
            return
        self._losses, self._starting = {}, True
        tracks, minutes = state.drawing.origin.calibrated, self.form.values()["minutes"]
        options = replace(state.options, model=None)
        self._length_unit = shown_unit(tracks.calibration.length_unit)
        self._out = out = new_model_path(tracks.sources[0])

        def launch() -> "Tuning":
            from napari_uandme.training.worker import Tuning

            try:
                out.parent.mkdir(parents=True, exist_ok=True)
                tuning = self.tuning = Tuning(tracks, out, minutes, options)
            except OSError as error:
                raise UandmeError(f"Fine-tuning could not start: {error}.") from error
            if self._closed:
                tuning.kill()
            return tuning

        for widget in (self.apply, self.report, self.loss):
            widget.hide()
        self._tell("Starting…")
        self._enable()
        state.run(launch, self._launched, failed=lambda error: self._fail(str(error)), quiet=True)

    def _launched(self, _: "Tuning") -> None:
        self._starting = False
        self._timer.start(POLL)
        self._enable()

    def _stop(self) -> None:
        if self.tuning:
            self.tuning.stop()
            self.stop.setEnabled(False)
            self._tell("Stopping, and scoring the best model so far…")

    def _poll(self) -> None:
        known = len(self._losses)
        for event in self.tuning.poll() if self.tuning else []:
            if event["event"] == "done":
                self._finish(event["record"])
            elif event["event"] == "error":
                self._fail(event["message"])
            else:
                self._progress(event)
        if len(self._losses) > max(known, 1):
            self.loss.show_plot(loss_plot(self._losses))
            self.loss.show()

    def _progress(self, event: dict[str, Any]) -> None:
        if event.get("loss") is not None:
            self._losses[event["step"]] = event["loss"]
        if self.stop.isEnabled():
            minutes, seconds = divmod(max(round(event["seconds_left"]), 0), 60)
            self._tell(f"{event['stage']}: {minutes}:{seconds:02} left.")

    def _finish(self, record: dict[str, Any]) -> None:
        self._end(" ".join([record["summary"], *record["notes"]]))
        self.report.show_record(record, self._length_unit)
        self.report.show()
        won = record["winner"] == "tuned"
        self.apply.setVisible(won)
        self._state.models_changed.emit()
        outcome = (
            "the Fine-tune tab offers to re-analyse"
            if won
            else "the generalist was as good, so your result stands"
        )
        self._state.say(f"Fine-tuning has finished: {outcome}.")

    def _fail(self, message: str) -> None:
        self._end(message)
        self._state.complain(message)

    def _end(self, text: str) -> None:
        self._timer.stop()
        self.tuning, self._starting = None, False
        self._tell(text)
        self._enable()

    def _apply(self) -> None:
        self.apply.hide()
        self._analyses.reanalyse(model=self._out)

    def _tell(self, text: str) -> None:
        self.status.setText(text)
        self.status.show()
