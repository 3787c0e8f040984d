"""Asks which column is which, for a table whose names we do not know, and remembers the answer."""

import hashlib
import json

from qtpy.QtCore import QSettings, Qt
from qtpy.QtWidgets import (
    QApplication,
    QCheckBox,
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

from napari_uandme.errors import UandmeError
from napari_uandme.io.columns import OPTIONS, UnknownColumns
from napari_uandme.io.reading import UnlinkedDetections, as_tracks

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
    "channel": ("Channel", "Only if the table holds several. They are kept apart."),
    "first_frame": ("First frame is", "The number that the tracker gives to a movie's first frame."),
    "first_pixel": (
        "First pixel is",
        "The x and y of the first pixel's centre: 1 in MATLAB, 0.5 from its corner.",
    ),
}
QUESTIONS = {
    "dpi": ("Pixels per inch", "The image's dpi. Positions then become pixels: enter their size afterwards."),
    "length_unit": ("or really in", "Only if the image was calibrated in this unit."),
    "variable": ("Variable", "The one that holds the tracks."),
}
Answer = dict[str, str]


class ColumnDialog(QDialog):
    def __init__(self, parent: QWidget | None, error: UnknownColumns, earlier: Answer | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("What does this file hold?" if error.asks else "Which column is which?")
        self._error = error
        self.choices: dict[str, QComboBox] = {}
        grid = QGridLayout()
        fields = {role: QUESTIONS[role] for role in error.asks} or ROLES
        for at, (role, (title, tip)) in enumerate(fields.items()):
            box = self.choices[role] = QComboBox()
            box.addItems(["", *(error.asks.get(role) or OPTIONS.get(role, error.preview.columns))])
            box.setEditable(role == "dpi")
            box.setCurrentText((error.guess | error.chosen | (earlier or {})).get(role, ""))
            box.setToolTip(tip)
            box.currentTextChanged.connect(self._check)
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
        self.remember = QCheckBox(
            "Remember for files with these columns (hold Shift while one opens to be asked again)"
        )
        self.remember.setChecked(not error.asks)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.open_button = buttons.addButton(QDialogButtonBox.StandardButton.Open)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

        layout = QVBoxLayout(self)
        unknown = "Some of this table's columns have names that we do not know. It starts:"
        layout.addWidget(question := QLabel(error.problem if error.asks else unknown))
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setWordWrap(True)
        layout.addWidget(self.preview)
        layout.addLayout(grid)
        layout.addWidget(self.hint)
        layout.addWidget(self.remember)
        layout.addWidget(buttons)
        self.remember.setVisible(not error.asks)
        self.resize(720, 480)
        self._check()

    def columns(self) -> dict[str, str]:
        """The `columns` argument of the readers."""
        chosen = {role: box.currentText() for role, box in self.choices.items()}
        answer = self._error.chosen | chosen
        return {role: name for role, name in answer.items() if name or role not in OPTIONS}

    def _check(self) -> None:
        chosen = self.columns()
        if self._error.asks:
            self._show("" if len(chosen.keys() & self.choices) == 1 else "Choose one.", "")
            return
        used = [chosen[role] for role in ("track_id", "frame", "time", "x", "y", "z") if chosen[role]]
        if not (chosen["frame"] or chosen["time"]):
            problem = "Choose the column of frames or of times."
        elif not chosen["x"] or (chosen["z"] and not chosen["y"]):
            problem = "Choose the columns of positions."
        else:
            problem = "One column is chosen twice." * (len(set(used)) < len(used))
        effects = {
            "track_id": "With no track column, one point a frame is one track, and more open for linking.",
            "y": "With no y, motion is 1D.",
        }
        self._show(problem, " ".join(text for role, text in effects.items() if not chosen[role]))

    def _show(self, problem: str, remark: str) -> None:
        self.hint.setText(problem or remark)
        if self.open_button:
            self.open_button.setEnabled(not problem)


def ask_columns(parent: QWidget | None, error: UnknownColumns) -> Answer | None:
    """The user's choice of columns, now or earlier for the same header; None if they cancel.

    Columns with no names could mean something else in each file, so there the earlier choice is only offered.
    """
    memory = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "napari-uandme", "columns")
    header = hashlib.sha256(json.dumps(list(error.preview.columns)).encode()).hexdigest()
    earlier = {} if error.asks else _recalled(memory, header)
    insists = QApplication.queryKeyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
    was_tried = earlier.items() <= error.chosen.items()
    if not (was_tried or insists or "column 2" in error.preview.columns):
        return error.chosen | earlier
    dialog = ColumnDialog(parent, error, earlier)
    chosen = dialog.columns() if dialog.exec() else None
    if chosen and not error.asks:
        answer = {role: name for role, name in chosen.items() if role in ROLES}
        is_kept = dialog.remember.isChecked() and _reads(error, answer)
        memory.setValue(header, json.dumps(answer if is_kept else {}))
    dialog.deleteLater()
    return chosen


def _recalled(memory: QSettings, header: str) -> Answer:
    try:
        return dict(json.loads(memory.value(header, "{}")))
    except (TypeError, ValueError):
        return {}


def _reads(error: UnknownColumns, answer: Answer) -> bool:
    """An answer that fails on the first rows must not be given again unasked."""
    try:
        as_tracks(error.preview, columns=answer)
    except UandmeError as refusal:
        return isinstance(refusal, UnlinkedDetections)
    return True
