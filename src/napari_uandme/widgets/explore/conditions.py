"""Make a sheet of files, run it as a batch, and see the conditions side by side."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog, QScrollArea, QWidget

from napari_uandme.comparison.sheet import read_sheet, write_sheet
from napari_uandme.io.overlap import check_apart
from napari_uandme.io.reading import SUFFIXES
from napari_uandme.io.result_folder import load_result
from napari_uandme.jobs import Job
from napari_uandme.reports.page import is_report
from napari_uandme.review.filters import Filter
from napari_uandme.widgets.explore.report import OpenButton
from napari_uandme.widgets.explore.sheet_table import SheetTable
from napari_uandme.widgets.parts import (
    Choice,
    ask_folder,
    ask_save_path,
    bullets,
    button,
    column,
    confirm,
    row,
    text_label,
)
from napari_uandme.widgets.plot_view import PlotView
from napari_uandme.widgets.state import PanelState

if TYPE_CHECKING:
    from napari_uandme.comparison.conditions import Comparison

ABOUT = (
    "Add a file for each cell, control first. Type its condition and replicate, "
    "and any calibration that the file lacks."
)


class ConditionsSection(QWidget):
    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self._state, self._out = state, Path()
        self.comparison: Comparison | None = None
        self.table = SheetTable()
        self.add_button = button(
            "Add files…", "One row for each. Their folder suggests the condition.", self._add
        )
        self.remove_button = button("Remove", "Remove the selected rows.", self.table.remove_selected)
        self.open_button = button("Open…", "Open a sheet made here or in a spreadsheet.", self._open)
        self.save_button = button(
            "Save…", "Save the sheet, to run it again or from the command line.", self._save
        )
        self.run_button = button(
            "Compare…",
            "Analyse every file with shared states, and save the comparison in a folder. "
            "After an interruption, choose the same folder to resume.",
            self._run,
        )
        self.measure = Choice("What to compare. Each is worked out cell by cell.")
        self.measure.chosen.connect(self._draw)
        self.plot, self.verdict = PlotView(210), text_label()
        self.notes, self.problems = text_label(), text_label(bold=True)
        self.show_button = button("Show selected file", "Put its coloured tracks on the canvas.", self._show)
        self.report_button = OpenButton()
        self.outcome = QWidget()
        column(
            self.outcome,
            self.problems,
            self.measure,
            self.plot,
            self.verdict,
            self.notes,
            row(self.show_button, self.report_button),
        )
        self.outcome.hide()
        buttons = row(self.add_button, self.remove_button, self.open_button, self.save_button)
        column(self, text_label(ABOUT), buttons, self.table, self.run_button, self.outcome)

    def _add(self) -> None:
        kinds = f"Tracks ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"
        files, _ = QFileDialog.getOpenFileNames(self, "Add files", str(self._state.folder), kinds)
        if files:
            self._state.set_folder(Path(files[0]).parent.parent)
            self.table.append(pd.DataFrame({"file": files, "condition": Path(files[0]).parent.name}))

    def _open(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self, "Open a sheet", str(self._state.folder), "Sheets (*.csv *.xlsx)"
        )
        if path and (not self.table.rowCount() or confirm(self, "Replace the rows in the table?", "Replace")):
            self._state.set_folder(Path(path).parent)
            self._state.run(lambda: read_sheet(path), self._opened, title="Reading the sheet", quiet=True)

    def _opened(self, sheet: pd.DataFrame) -> None:
        self.table.setRowCount(0)
        self.table.append(sheet)

    def _save(self) -> None:
        sheet = self.table.sheet()
        if path := ask_save_path(self, "Save the sheet", self._state.folder / "sheet.csv", "CSV (*.csv)"):
            self._state.run(
                lambda: write_sheet(sheet, path), lambda _: self._state.say(f"Saved {path.name}.")
            )

    def _run(self) -> None:
        sheet, selection = self.table.sheet(), self._state.filter
        if selection != Filter() and not confirm(
            self, f"Only segments that pass the filter will be compared: {selection.describe()}.", "Compare"
        ):
            return
        out = ask_folder(self, "Name the comparison's folder", self._state.folder / "comparison", is_report)
        if out is None:
            return

        def work() -> "Job[Comparison]":
            from napari_uandme.comparison.conditions import compare

            check_apart(out, list(sheet["regions"]))
            return compare(sheet, out, selection=selection, overwrite=True)

        self._state.run(work, lambda comparison: self._compared(comparison, out), title="Comparing")

    def _compared(self, comparison: "Comparison", out: Path) -> None:
        self.comparison, self._out = comparison, out
        self.problems.setText(bullets(comparison.problems))
        self.problems.setVisible(bool(comparison.problems))
        self.notes.setText(bullets(comparison.notes))
        self.measure.offer([(label, name) for name, label in comparison.measures.items()])
        self.report_button.offer(out / "report.html")
        self.outcome.show()
        self._draw(next(iter(comparison.measures)))
        QTimer.singleShot(50, self._reveal)  # once it has been laid out
        left_out = f" Rows left out: {len(comparison.problems)}." if comparison.problems else ""
        self._state.say(f"Compared {len(comparison.cells)} cells, and saved it all in {out.name}.{left_out}")

    def _reveal(self) -> None:
        for area in window.findChildren(QScrollArea) if (window := self.window()) else ():
            if area.isAncestorOf(self):
                area.ensureWidgetVisible(self.outcome, 0, 0)

    def _draw(self, measure: str) -> None:
        if self.comparison:
            plot = self.comparison.plot(measure)
            self.plot.show_plot(plot)
            self.verdict.setText(plot.caption)

    def _show(self) -> None:
        line = self.table.currentRow()
        if self.comparison is None or line < 0:
            self._state.complain("Click a row of the sheet first.")
            return
        files = self.comparison.files
        folders = files.loc[files["file"] == str(Path(self.table.sheet()["file"][line]).resolve()), "results"]
        if folder := max(folders, default=""):
            self._state.run(
                lambda: load_result(self._out / folder), self._state.result_offered.emit, title="Opening"
            )
        else:
            self._state.complain("That file is not part of the comparison.")
