"""Walk the tutorial in a real window, and take its screenshots: python docs/tutorial/walk.py

The tests take the same walk, and check what it shows at each stop.
"""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QLineEdit

from napari_uandme.review.edits import change_points
from napari_uandme.widgets.panel import Panel

LEFT = Qt.MouseButton.LeftButton
WHOLE_WINDOW, PANEL_ALONE = ("analysed", "regions"), ("edited", "checked", "kinetics", "compared")


class User:
    """Works the panel with mouse and keys. Only the system's file dialogs are answered for it."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.state = panel, panel.state

    def wait(self) -> None:
        for _ in range(2):  # what has just finished may start more
            QTest.qWait(60)
            while not self.state.runner.idle:
                QTest.qWait(30)

    def click(self, widget, *files: Path) -> None:
        """Click a button, and choose `files` in the dialog that it opens."""
        names = [str(file) for file in files]
        with patch.multiple(
            QFileDialog,
            getOpenFileNames=lambda *_: (names, ""),
            getExistingDirectory=lambda *_: names[0],
            getSaveFileName=lambda *_: (names[0], ""),
        ):
            assert widget.isVisible() and widget.isEnabled()
            QTest.mouseClick(widget, LEFT)
        self.wait()

    def unfold(self, title: str):
        """One section of the Explore tab, with the others folded."""
        self.panel.show_page(self.panel.explore)
        for name, fold in self.panel.sections.items():
            if fold.header.isChecked() != (name == title):
                self.click(fold.header)
        return self.panel.sections[title].contents

    def type(self, field, text: str) -> None:
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.wait()


def walk(panel: Panel, folder: Path) -> Iterator[str]:
    """Yields the name of each stop. `folder` holds the tutorial's files."""
    user, state = User(panel), panel.state
    user.wait()
    user.click(panel.data.open, folder / "control" / "day1_cell1.csv")
    user.click(panel.data.analyse)
    yield "analysed"

    segments = state.result.segments
    longest = segments[segments["segment"] > 0].nlargest(1, "n_points").iloc[0]
    state.select(int(longest["track"]))
    panel.show_page(panel.inspector)
    user.wait()
    yield "selected"
    plot, cuts = panel.inspector.timeline.areas["steps"], change_points(state.result, state.selected)
    QTest.mouseDClick(plot, LEFT, pos=plot.point_at((longest.start_frame + longest.end_frame) / 2))
    user.wait()
    assert change_points(state.result, state.selected) != cuts
    yield "edited"
    user.click(panel.inspector.edits.exclude)
    yield "excluded"
    user.click(panel.inspector.edits.undo)

    review = user.unfold("Filter")
    user.type(review.ranges.widgets["K"][0].native, "0.1")
    user.click(panel.saving.export, folder / "fast_segments.csv")
    yield "filtered"
    user.click(panel.display.show_all)
    user.unfold("Cross-checks")
    yield "checked"
    user.unfold("Kinetics")
    yield "kinetics"

    where = user.unfold("Regions and maps")
    (_, top, left), (_, bottom, right) = state.layer.extent.world
    state.viewer.add_shapes([[top, left], [bottom, (left + right) / 2]], opacity=0.15, name="Left half")
    user.click(where.split_button)
    user.click(where.map_button)
    state.viewer.reset_view()
    yield "regions"

    user.click(panel.saving.save, folder / "results")
    user.click(user.unfold("Report").save_button, folder / "report.html")
    yield "saved"
    state.viewer.layers.clear()
    panel.show_page(panel.data)
    user.click(panel.data.reopen, folder / "results")
    yield "reopened"

    conditions = user.unfold("Compare conditions")
    for condition in ("control", "treated"):
        user.click(conditions.add_button, *sorted((folder / condition).glob("*.csv")))
    table = conditions.table
    for line, file in enumerate(table.sheet()["file"]):
        table.setCurrentCell(line, 2)
        table.editItem(table.currentItem())
        user.type(table.findChildren(QLineEdit)[-1], Path(file).name.split("_")[0])
    user.click(conditions.run_button, folder / "comparison")
    QTest.keyClicks(conditions.measure, "Mean")
    user.wait()
    yield "compared"

    with patch.object(QFileDialog, "getSaveFileName", lambda *_: (str(folder / "figure.svg"), "")):
        conditions.plot.area.export()
    while not conditions.plot.notice.text():
        QTest.qWait(30)
    yield "exported"


def main() -> None:
    import napari
    from make_files import make_files
    from PIL import Image

    viewer, here = napari.Viewer(), Path(__file__).parent
    viewer.window.resize(1366, 768)
    viewer.window.add_dock_widget(panel := Panel(viewer), name="U&Me")
    with tempfile.TemporaryDirectory() as temporary:
        make_files(folder := Path(temporary))
        for stop in walk(panel, folder):
            if stop in WHOLE_WINDOW + PANEL_ALONE:
                QTest.qWait(300)
                image = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
                if stop in PANEL_ALONE:
                    image = image.crop((image.width - panel.width() - 8, 24, image.width, image.height - 28))
                image.quantize(128, Image.Quantize.FASTOCTREE).save(here / f"{stop}.png", optimize=True)
        shutil.copy(folder / "figure.svg", here)
    viewer.close()


if __name__ == "__main__":
    main()
