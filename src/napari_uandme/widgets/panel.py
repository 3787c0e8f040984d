"""The dock: a status line, what the canvas shows, and one tab for each step of the work."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari import Viewer
from qtpy.QtCore import QCoreApplication, QEvent, QObject, QRect, QSize, Qt
from qtpy.QtWidgets import QFrame, QMainWindow, QScrollArea, QTabWidget, QWidget

from napari_uandme.layers.contributions import is_napari_own
from napari_uandme.layers.napari_internals import guard_closing, unwrapped
from napari_uandme.widgets import explore
from napari_uandme.widgets.analyses import PER_EXPERIMENT, Analyses
from napari_uandme.widgets.canvas import Canvas
from napari_uandme.widgets.data_page import DataPage
from napari_uandme.widgets.display_bar import DisplayBar, time_switch
from napari_uandme.widgets.explore.region_layers import Borders
from napari_uandme.widgets.finetune import FineTunePage
from napari_uandme.widgets.inputs import Inputs
from napari_uandme.widgets.inspector import Inspector
from napari_uandme.widgets.opening import Opener
from napari_uandme.widgets.overview import Overview
from napari_uandme.widgets.parts import Fold, column, confirm, qt_runner
from napari_uandme.widgets.saving import SavingBar
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.status_bar import StatusBar

WIDTH = 410
ROOMY_WINDOW = QSize(1400, 850)


class Panel(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.state = state = PanelState(unwrapped(napari_viewer), qt_runner())
        self._greeted: object = None
        self.inputs, self.canvas, self.borders = Inputs(state), Canvas(state), Borders(state)
        self.opener, self.analyses = Opener(state, self), Analyses(state, self)
        self.status = StatusBar(state)
        self.display = DisplayBar(state, self.canvas, self.analyses)
        self.data = DataPage(state, self.inputs, self.opener, self.analyses)
        self.overview = Overview(state, self.analyses)
        self.inspector = Inspector(state, self.canvas)
        self.sections = {title: Fold(title, make) for title, make in explore.sections(state)}
        self.explore = QWidget()
        column(self.explore, *self.sections.values()).addStretch()
        self.finetune = FineTunePage(state, self.analyses)
        self.follow = time_switch(self.canvas)
        self.saving = SavingBar(state, self.follow)
        self.tabs = QTabWidget()
        self._pages = [self.data, self.overview, self.inspector, self.explore, self.finetune]
        for page, title in zip(
            self._pages, ["Data", "Overview", "Track", "Explore", "Fine-tune"], strict=True
        ):
            self.tabs.addTab(_scrolling(page), title)
        layout = column(self, self.status, self.display, self.tabs, self.saving)
        layout.setStretchFactor(self.tabs, 1)
        layout.setContentsMargins(2, 0, 4, 2)
        self.setMinimumWidth(WIDTH)
        self.setAcceptDrops(True)
        self._connect()
        self._offer_pages()
        state.say("Open your tracks, or drop them here.")
        self.inputs.choose_newest()

    def open(self, paths: Sequence[Path]) -> None:
        """Tracker files, detections, movies or a results folder."""
        self.opener.open(paths)

    def widen_window(self) -> None:
        """napari's first window would leave little canvas beside the panel."""
        if (window := self.window()) and (screen := self.screen()) and not window.isMaximized():
            room = screen.availableGeometry().adjusted(0, 30, 0, 0)  # for the title bar
            size = window.size().expandedTo(ROOMY_WINDOW.boundedTo(room.size()))
            if size != window.size():
                window.setGeometry(QRect(room.topLeft(), size))

    def show_page(self, page: QWidget) -> None:
        self.tabs.setCurrentIndex(self._pages.index(page))

    def _connect(self) -> None:
        state = self.state
        state.result_replaced.connect(self._offer_pages)
        state.tracks_changed.connect(self._tracks_changed)
        self.analyses.presented.connect(self._presented)
        self.canvas.track_clicked.connect(self._track_clicked)
        self.opener.linking_needed.connect(self._offer_linking)
        self.canvas.stepped.connect(self._step)
        # No bound method of ours: `destroyed` comes when the widget is gone.
        self._release = partial(_release, state, self.canvas, self.finetune)
        self.destroyed.connect(self._release)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.finetune.abandon)

    def _offer_pages(self) -> None:
        analysed = self.state.result is not None
        for page in (self.overview, self.inspector, self.finetune):
            self.tabs.setTabVisible(self._pages.index(page), analysed)
        self.saving.setVisible(analysed)

    def _tracks_changed(self) -> None:
        origin = self.state.origin
        if origin is not None and origin is not self._greeted:
            self._greeted = origin
            self.state.change_options(**PER_EXPERIMENT)
            self.show_page(self.data)
            self.data.linking.header.setChecked(False)
            self.state.say("Check the pixel size and the times, then press Analyse.")

    def _presented(self, other_tracks: bool) -> None:
        if other_tracks or self.data.isVisible():
            self.show_page(self.overview)
        if not self.status.text.text() or other_tracks and self.state.layer in self.state.viewer.layers:
            crowded = " There are too many change points to mark them all." * self.canvas.too_many_markers
            self.state.say(f"Click a track to look into it.{crowded}")

    def _track_clicked(self) -> None:
        self.state.say("Keys N and B go to the next track and back.")
        if not self.explore.isVisible():  # its sections act on the selected track too
            self.show_page(self.inspector)

    def _offer_linking(self) -> None:
        self.show_page(self.data)
        self.data.linking.unfold()

    def _step(self, rows: int) -> None:
        self.show_page(self.inspector)
        self.inspector.list.step(rows)

    def _may_close(self, *, quitting: bool = False) -> bool:
        """Whoever quits napari expects a result to go, and can make it again; not so with the panel's ×."""
        state = self.state
        if state.unsaved_edits:
            question, action = "Your edits are not saved.", "Discard my edits"
        elif self.finetune.tuning:
            question, action = "Fine-tuning has not finished.", "Abandon it"
        elif not quitting and (state.runner.busy or state.result is not state.saved):
            question, action = "The analysis is not saved.", "Discard it"
        else:
            return True
        return confirm(self, f"{question} Close all the same?", action)

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 2000)

    def dragEnterEvent(self, event: Any) -> None:
        if _dropped(event):
            event.acceptProposedAction()

    def dropEvent(self, event: Any) -> None:
        self.open(_dropped(event))
        event.acceptProposedAction()

    def showEvent(self, event: Any) -> None:
        if dock := self.parent():
            guard_closing(dock, self._may_close)
        if window := self.window():
            for widget in (window, *filter(QWidget.acceptDrops, window.findChildren(QWidget))):
                widget.installEventFilter(self)

    def eventFilter(self, widget: QObject | None, event: Any) -> bool:
        """Takes our folders wherever they are dropped, and hears that the user is closing napari."""
        if event.type() == QEvent.Type.Drop and self.parent() is not None:
            paths = _dropped(event)
            if paths and all(path.is_dir() and not is_napari_own(path) for path in paths):
                self.dropEvent(event)
                return True
        if (
            event.type() == QEvent.Type.Close
            and isinstance(widget, QMainWindow)
            and self.parent() is not None
        ):
            by_user = event.spontaneous() or bool(self.state.viewer.layers)  # a script's close() clears them
            if by_user and not self._may_close(quitting=True):
                event.ignore()
                return True
        return False

    def changeEvent(self, event: Any) -> None:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:  # the dock was closed
            self._release()
            self.canvas.clear()


def _dropped(event: Any) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


def _release(state: PanelState, canvas: Canvas, finetune: FineTunePage, *_: object) -> None:
    finetune.abandon()
    canvas.close()
    state.close()


def _scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
    page.setContentsMargins(3, 4, 3, 0)
    area.setWidget(page)
    return area
