"""Save the report."""

from pathlib import Path

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QPushButton, QWidget

from napari_uandme.reports.figures import FORMATS
from napari_uandme.reports.page import is_report
from napari_uandme.reports.report import report
from napari_uandme.widgets.parts import (
    Choice,
    ask_folder,
    ask_save_path,
    button,
    column,
    row,
    text_label,
    tooltip,
)
from napari_uandme.widgets.state import PanelState


class OpenButton(QPushButton):
    """Shows the latest report in the browser."""

    def __init__(self) -> None:
        super().__init__("Open report")
        self.setToolTip(tooltip("Show the report that was last saved, in your browser."))
        self.setEnabled(False)
        self._page = Path()
        self.clicked.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._page))))

    def offer(self, page: Path) -> None:
        self._page = page.resolve()
        self.setEnabled(True)


class ReportSection(QWidget):
    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self._state = state
        kinds = ["One HTML file", *(f"Folder with {kind.upper()} figures too" for kind in FORMATS)]
        self.kind = Choice(
            "The HTML file holds everything, and opens without this program.", [(k, k) for k in kinds]
        )
        self.save_button = button("Save report…", "Report on the segments that pass the filter.", self._save)
        self.open_button = OpenButton()
        about = "Figures, tables, what was left out, and methods. Right-click any plot to export it alone."
        column(self, text_label(about), self.kind, row(self.save_button, self.open_button))

    def _save(self) -> None:
        result, selection, kind = self._state.result, self._state.filter, self.kind.currentIndex()
        if result is None:
            self._state.complain("Analyse some tracks first.")
            return
        title, name = "Save the report", self._state.folder / "report"
        path = (
            ask_folder(self, title, name, is_report)
            if kind
            else ask_save_path(self, title, f"{name}.html", "HTML (*.html)")
        )
        if path:
            job = report(result, path, selection, figure_format=FORMATS[max(kind - 1, 0)], overwrite=True)
            self._state.run(job, lambda page: self._saved(page, path), title="Writing the report")

    def _saved(self, page: Path, path: Path) -> None:
        self.open_button.offer(page)
        self._state.say(f"Saved {path.name}.")
