"""The panel's speed: `xvfb-run -a python benchmarks/panel.py [--points 10000000] [--length 5]`.

Jobs: how long each takes, and the longest that the window goes unanswered meanwhile. napari's own time to
take in a new layer is given apart. Gestures: the GUI thread's CPU time, with laying out and painting the
panel. Drawing the canvas is left out of both: it is the graphics card's work.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import napari
import numpy as np
import pandas as pd
from qtpy.QtCore import QEvent, QEventLoop, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Tracks
from napari_uandme.io.writing import write_tracks
from napari_uandme.layers.colours import quantities_of
from napari_uandme.layers.contributions import open_panel
from napari_uandme.review.filters import Filter

SELECT_LIMIT, LIMIT = 50, 100  # milliseconds, at up to a million points
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def two_state_tracks(points: int, length: int) -> Tracks:
    random, count = np.random.default_rng(0), max(points // length, 1)
    fast = (np.cumsum(random.random((count, length)) < 0.015, 1) + random.integers(2, size=(count, 1))) % 2
    steps = random.normal(size=(count, length, 2)) * np.where(fast, 1.0, 0.2)[..., None]
    xy = (steps.cumsum(1) + random.random((count, 1, 2)) * 1024).reshape(-1, 2)
    track, frame = np.divmod(np.arange(len(xy)), length)
    frame += random.integers(200, size=count)[track]
    table = pd.DataFrame({"track_id": track, "frame": frame, "x": xy[:, 0], "y": xy[:, 1]})
    return Tracks.from_table(table, Calibration(pixel_size=0.1, frame_interval=0.02))


class Window:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.clock, self.viewer = clock, napari.Viewer()
        self.viewer.window.resize(1366, 730)
        self.panel = open_panel(self.viewer)
        self.state = self.panel.state
        self._insertions: list[float] = []  # when each began and ended
        self.viewer.layers.events.inserting.connect(self._note)
        self.viewer.layers.events.inserted.connect(self._note)
        self.job(lambda: None)
        for widget in self.panel.window().findChildren(QOpenGLWidget):
            widget.setUpdatesEnabled(False)

    def _note(self) -> None:
        self._insertions.append(self.clock())

    def job(self, start: Callable[[], object], answer: Path | None = None) -> tuple[float, float, float]:
        """Seconds in all; then milliseconds of our longest hold, and of napari's taking in layers."""
        self._insertions.clear()
        beats, loop, timer = [self.clock()], QEventLoop(), QTimer()
        timer.timeout.connect(lambda: beats.append(self.clock()))
        timer.timeout.connect(lambda: self.state.runner.idle and loop.quit())
        with patch.object(QFileDialog, "getSaveFileName", lambda *_: (str(answer), "")):
            start()
        timer.start(10)
        loop.exec()
        timer.stop()
        if self.panel.status.is_error:
            sys.exit(self.panel.status.text.text())
        began, ended = np.reshape(self._insertions, (-1, 2)).T
        napari_time = np.bincount(np.searchsorted(beats, ended) - 1, ended - began, len(beats) - 1)
        return beats[-1] - beats[0], 1000 * (np.diff(beats) - napari_time).max(), 1000 * napari_time.sum()

    def gesture(self, action: Callable, *arguments: object) -> float:
        start = time.thread_time()
        action(*arguments)
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self.panel.grab()
        spent = time.thread_time() - start
        QApplication.processEvents()
        return 1000 * spent


def jobs(window: Window, folder: Path) -> dict[str, tuple[float, float, float]]:
    panel = window.panel
    times = {
        "open": window.job(lambda: panel.open([folder / "tracks.csv"])),
        "analyse, with imports": window.job(panel.data.analyse.click),
        "analyse again": window.job(panel.data.analyse.click),
        "export": window.job(panel.saving.export.click, folder / "segments.csv"),
        "save": window.job(panel.saving.save.click, folder / "results"),
    }
    window.viewer.layers.clear()
    return times | {"reopen": window.job(lambda: panel.open([folder / "results"]))}


def gestures(window: Window) -> dict[str, list[float]]:
    panel, state, timed = window.panel, window.state, window.gesture
    result, drawing, tracks = state.result, state.drawing, panel.inspector.list
    rows = np.random.default_rng(1).integers(len(result.points), size=21)
    first, *places = [drawing.world_box(window.viewer, slice(row, row + 1))[0] for row in rows]
    filters = [Filter(states=(0,)), Filter(alpha=(0.5, 1.0)), Filter()]
    return {
        "filter": [timed(state.set_filter, chosen) for chosen in filters * 2],
        "first click": [timed(panel.canvas.click, first)],
        "select by click": [timed(panel.canvas.click, place) for place in places],
        "select by key": [timed(tracks.step, 1) for _ in range(20)],
        "recolour": [timed(panel.canvas.colour_by, name) for name in [*quantities_of(result)] * 2],
        "show an edit": [timed(state.edit_result, replace(result)) for _ in range(5)],
        "sort the tracks": [timed(tracks.table.contents.sort, column) for column in range(5)],
        "move the time slider": [timed(state.set_frame, frame) for frame in range(5)],
    }


def report(points: int, length: int, clock: Callable[[], float]) -> None:
    print(f"\n{points:,} points in tracks of {length:,}")
    window = Window(clock)
    with tempfile.TemporaryDirectory() as folder:
        write_tracks(two_state_tracks(points, length), Path(folder) / "tracks.csv")
        print(f"{'job':24}{'seconds':>9}{'longest hold, ms':>18}{'napari, ms':>12}")
        for name, (seconds, hold, theirs) in jobs(window, Path(folder)).items():
            print(f"{name:24}{seconds:9.2f}{hold:18.0f}{theirs:12.0f}")
    print(f"{'gesture, ms':24}{'median':>9}{'worst':>9}{'limit':>9}")
    for name, times in gestures(window).items():
        limit = SELECT_LIMIT if name.startswith("select") else LIMIT
        print(f"{name:24}{np.median(times):9.0f}{max(times):9.0f}{limit:9}")
    print(f"peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")
    window.viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--length", type=int, default=200, help="points in a track")
    parser.add_argument(
        "--clock", choices=CLOCKS, default="wall", help="cpu, on one thread, suits a busy machine"
    )
    arguments = parser.parse_args()
    for size in arguments.points:
        report(size, arguments.length, CLOCKS[arguments.clock])
