"""A user of the panel, with mouse and keys, and small files for it whose truth is known."""

from unittest.mock import patch

import numpy as np
import pandas as pd
from qtpy.QtCore import QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog

LEFT = Qt.MouseButton.LeftButton
FRAMES, SWITCH, FIRST_FRAME = 80, 40, 5


def switching_table(tracks=9, axes="xy", seed=0):
    """Tracks 100, 101... far apart, in pixels. Each turns from slow to a hundred times faster at SWITCH."""
    random = np.random.default_rng(seed)
    size = np.where(np.arange(FRAMES) + FIRST_FRAME <= SWITCH, 0.1, 1.0)[:, None]
    tables = []
    for track in range(tracks):
        start = 50 + 100 * np.array([track % 3, track // 3, track % 2])[: len(axes)]
        position = start + (size * random.normal(size=(FRAMES, len(axes)))).cumsum(0)
        table = pd.DataFrame(position, columns=list(axes))
        tables.append(table.assign(track_id=100 + track, frame=np.arange(FRAMES) + FIRST_FRAME))
    return pd.concat(tables, ignore_index=True)


def wait(state):
    """Until background work has ended. QTest.qWait would hold the GIL, and so starve that work."""
    loop, timer = QEventLoop(), QTimer()
    timer.timeout.connect(lambda: state.runner.idle and loop.quit())
    timer.start(30)
    loop.exec()
    timer.stop()


def answering(files):
    """The system's file dialogs, which take no test's clicks, choose these files."""
    names = [str(file) for file in files]
    return patch.multiple(
        QFileDialog,
        getOpenFileNames=lambda *_: (names, ""),
        getOpenFileName=lambda *_: (names[0], ""),
        getExistingDirectory=lambda *_: names[0],
        getSaveFileName=lambda *_: (names[0], ""),
    )


class User:
    def __init__(self, panel):
        self.panel, self.state, self.viewer = panel, panel.state, panel.state.viewer
        self.canvas = self.viewer.window._qt_viewer.canvas.native

    @property
    def status(self):
        return self.panel.status.text.text()

    def wait(self):
        wait(self.state)

    def press(self, widget, *files, wait=True):
        """Click a button, and choose `files` in the system's dialog if it opens one."""
        with answering(files):
            assert widget.isVisible() and widget.isEnabled()
            QTest.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))
        if wait:
            self.wait()

    def type(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.wait()

    def choose(self, choice, title, *files):
        assert choice.isVisible() and choice.findText(title) >= 0
        choice.setCurrentText(title)
        with answering(files):
            choice.activated.emit(choice.currentIndex())
        self.wait()

    def analyse(self, *files):
        self.panel.show_page(self.panel.data)
        if files:
            self.press(self.panel.data.open, *files)
        self.press(self.panel.data.analyse)
        assert not self.panel.status.is_error, self.status

    def pixel_of(self, world):
        """Where a position ([z,] y, x) in napari's world is on the canvas."""
        camera = self.viewer.scene.camera
        offset = (np.array(world) - camera.center[-len(world) :]) * camera.zoom
        if len(world) == 3:
            up = np.array(camera.up_direction)
            offset = -offset @ up, offset @ np.cross(camera.view_direction, up)
        return self.canvas.rect().center() + QPoint(round(offset[1]), round(offset[0]))

    def click_canvas(self, world):
        QTest.mouseClick(self.canvas, LEFT, pos=self.pixel_of(world))
        self.wait()

    def drag(self, widget, start, end):
        QTest.mousePress(widget, LEFT, pos=start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(widget, point)
            QTest.qWait(30)
        QTest.mouseRelease(widget, LEFT, pos=end)
        self.wait()

    def drop(self, widget, path):
        (carried := QMimeData()).setUrls([QUrl.fromLocalFile(str(path))])
        how = Qt.DropAction.CopyAction, carried, LEFT, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(widget, QDragEnterEvent(QPoint(9, 9), *how))
        QApplication.sendEvent(widget, QDropEvent(QPointF(9, 9), *how))
        self.wait()
