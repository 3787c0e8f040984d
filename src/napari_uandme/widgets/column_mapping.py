"""Asks which column is which, for a table whose names we do not know."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLabel,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_uandme.io.columns import OPTIONS, UnknownColumns

# Three to a row.
ROLES = {
    "track_id": ("Track", "The same for all points of one particle. Leave empty for spots not yet linked."),
    "frame": ("Frame", "The number of the image in the movie."),
    "time": ("or Time", "Only needed without a frame column, or to get the frame interval."),
    "x": ("x", "Position across the image."),
    "y": ("y", "Position down the image. Leave empty for tracks along a line."),
    "z": ("z", "Depth. Leave empty for flat tracks."),
    "x_err": ("x error", "Each point's localisation error in x, if the table has it."),
    "y_err": ("y error", "Each point's localisation error in y: may be the same column as for x."),
    "z_err": ("z error", "Each point's localisation error in z."),
    "source": ("Field of view", "Only if the table holds several movies."),
    "length_unit": ("Positions in", "Leave empty to use the unit in the header, or else pixels."),
    "time_unit": ("Times in", "Leave empty to use the unit in the header."),
}


class ColumnDialog(QDialog):
    def __init__(self, parent: QWidget | None, error: UnknownColumns) -> None:
        super().__init__(parent)
        self.setWindowTitle("Which column is which?")
        self.choices: dict[str, QComboBox] = {}
        grid = QGridLayout()
        for at, (role, (title, tip)) in enumerate(ROLES.items()):
            box = self.choices[role] = QComboBox()
            box.addItems(["", *OPTIONS.get(role, error.preview.columns)])
            box.setCurrentText(error.guess.get(role, ""))
            box.setToolTip(tip)
            box.currentIndexChanged.connect(self._check)
            row, column = divmod(at, 3)
            grid.addWidget(QLabel(title), row, 2 * column, Qt.AlignmentFlag.AlignRight)
            grid.addWidget(box, row, 2 * column + 1)
            grid.setColumnStretch(2 * column + 1, 1)

        self.preview = QTableWidget(*error.preview.shape)
        self.preview.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.preview.setHorizontalHeaderLabels(list(error.preview.columns))
        for row, cells in enumerate(error.preview.itertuples(index=False)):
            for column, cell in enumerate(cells):
                self.preview.setItem(row, column, QTableWidgetItem(str(cell)))
        self.hint = QLabel()
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.open_button = buttons.addButton(QDialogButtonBox.StandardButton.Open)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

        layout = QVBoxLayout(self)
        layout.addWidget(QLabel("Some of this table's columns have names that we do not know. It starts:"))
        layout.addWidget(self.preview)
        layout.addLayout(grid)
        layout.addWidget(self.hint)
        layout.addWidget(buttons)
        self.resize(720, 480)
        self._check()

    def columns(self) -> dict[str, str]:
        """The `columns` argument of the readers."""
        chosen = {role: box.currentText() for role, box in self.choices.items()}
        return {role: name for role, name in chosen.items() if name or role not in OPTIONS}

    def _check(self) -> None:
        chosen = self.columns()
        used = [chosen[role] for role in ("track_id", "frame", "time", "x", "y", "z") if chosen[role]]
        if not (chosen["frame"] or chosen["time"]):
            problem = "Choose the column of frames or of times."
        elif not chosen["x"] or (chosen["z"] and not chosen["y"]):
            problem = "Choose the columns of positions."
        else:
            problem = "One column is chosen twice." * (len(set(used)) < len(used))
        effects = {
            "track_id": "With no track column, the spots open for linking.",
            "y": "With no y, motion is 1D.",
        }
        self.hint.setText(problem or " ".join(text for role, text in effects.items() if not chosen[role]))
        if self.open_button:
            self.open_button.setEnabled(not problem)


def ask_columns(parent: QWidget | None, error: UnknownColumns) -> dict[str, str] | None:
    """The user's choice of columns, or None if they cancel."""
    dialog = ColumnDialog(parent, error)
    chosen = dialog.columns() if dialog.exec() else None
    dialog.deleteLater()
    return chosen
