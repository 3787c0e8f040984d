"""The sheet of a comparison, as a table to type in."""

from pathlib import Path

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTableWidget, QTableWidgetItem

from napari_uandme.comparison.sheet import COLUMNS
from napari_uandme.data.fields import settings_of
from napari_uandme.data.settings import Calibration, Options
from napari_uandme.widgets.parts import tooltip

TIPS = {
    name: f"{setting.about.help} Blank: as in any analysis."
    for name, setting in (settings_of(Calibration) | settings_of(Options)).items()
} | {
    "file": "A file of tracks, or a saved results folder.",
    "condition": "The first condition is the reference. Select several rows and type to fill them all.",
    "replicate": "An independent repeat, such as a day. Conditions that name the same ones are paired.",
    "cell": "Rows that name the same cell of a replicate are pooled. Blank: each row is a cell.",
    "regions": "A file of ImageJ ROIs or a label image. Only what lies in its regions counts.",
    "region": "The one region that counts for this row. Blank: all of them.",
}


class SheetTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, len(COLUMNS))
        for place, name in enumerate(COLUMNS):
            self.setHorizontalHeaderItem(place, header := QTableWidgetItem(name))
            header.setToolTip(tooltip(TIPS[name]))
        self.setFixedHeight(150)
        self.setWordWrap(False)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.itemChanged.connect(self._fill_selection)

    def append(self, sheet: pd.DataFrame) -> None:
        self.blockSignals(True)
        for _, cells in sheet.reindex(columns=COLUMNS).astype(object).fillna("").iterrows():
            self.insertRow(line := self.rowCount())
            self.setRowHeight(line, 22)
            file = QTableWidgetItem(Path(cells["file"]).name)
            file.setData(Qt.ItemDataRole.UserRole, cells["file"])
            file.setToolTip(tooltip(cells["file"]))
            file.setFlags(file.flags() & ~Qt.ItemFlag.ItemIsEditable)
            for place, item in enumerate([file, *map(QTableWidgetItem, cells.iloc[1:])]):
                self.setItem(line, place, item)
        self.blockSignals(False)
        self._number_rows()
        self.resizeColumnsToContents()
        self.setColumnWidth(0, min(self.columnWidth(0), 130))

    def remove_selected(self) -> None:
        for line in sorted({index.row() for index in self.selectedIndexes()}, reverse=True):
            self.removeRow(line)
        self._number_rows()

    def sheet(self) -> pd.DataFrame:
        lines = [
            [self._text(line, place) for place in range(len(COLUMNS))] for line in range(self.rowCount())
        ]
        return pd.DataFrame(lines, columns=COLUMNS)

    def _text(self, line: int, place: int) -> str:
        item = self.item(line, place)
        return (item.data(Qt.ItemDataRole.UserRole) or item.text()) if item else ""

    def _number_rows(self) -> None:
        """As in the saved sheet, whose first row is its header, and in the messages about it."""
        self.setVerticalHeaderLabels([str(line + 2) for line in range(self.rowCount())])

    def _fill_selection(self, changed: QTableWidgetItem) -> None:
        for item in self.selectedItems() if changed.isSelected() else ():
            if item.column() == changed.column() and item.text() != changed.text():
                self.blockSignals(True)
                item.setText(changed.text())
                self.blockSignals(False)
