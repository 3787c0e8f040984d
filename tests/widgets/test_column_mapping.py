import numpy as np
import pytest
from qtpy.QtCore import QSettings, Qt, QTimer
from qtpy.QtWidgets import QApplication
from scipy.io import savemat

from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import UnknownColumns, read_tracks
from napari_uandme.widgets.column_mapping import ColumnDialog, ask_columns


@pytest.fixture(autouse=True)
def own_memory(tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path))


@pytest.fixture
def dialogs(qtbot, monkeypatch):
    """Answers each dialog with the next of `answers`, and keeps what it showed at first."""
    answers, shown = [], []

    def answer(dialog):
        shown.append(dialog.columns())
        for role, name in answers.pop(0).items():
            dialog.choices[role].setCurrentText(name)
        return dialog.open_button.isEnabled()

    monkeypatch.setattr(ColumnDialog, "exec", answer)
    return answers, shown


def opened(path, columns=None):
    """As the panel does it."""
    try:
        return read_tracks(path, columns=columns)
    except UnknownColumns as question:
        return opened(path, ask_columns(None, question))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "cell.csv").write_text("Spur;Bild;x;hoch\n4;0;100;250,5\n4;1;120;300\n")
    return tmp_path / "cell.csv"


@pytest.fixture
def refusal(file):
    with pytest.raises(UnknownColumns) as caught:
        read_tracks(file)
    return caught.value


def test_open_waits_for_a_choice_that_can_be_read(qtbot, refusal):
    qtbot.addWidget(dialog := ColumnDialog(None, refusal))
    assert dialog.preview.item(0, 3).text() == "250,5" and dialog.choices["x"].currentText() == "x"
    assert not dialog.open_button.isEnabled() and "frames" in dialog.hint.text()
    dialog.choices["frame"].setCurrentText("x")
    assert not dialog.open_button.isEnabled() and "twice" in dialog.hint.text()
    dialog.choices["frame"].setCurrentText("Bild")
    assert dialog.open_button.isEnabled() and "linking" in dialog.hint.text()


def test_the_choices_open_the_file(qtbot, file, refusal):
    def answer():
        dialog = QApplication.activeModalWidget()
        for role, name in {"track_id": "Spur", "frame": "Bild", "y": "hoch", "length_unit": "nm"}.items():
            dialog.choices[role].setCurrentText(name)
        qtbot.mouseClick(dialog.open_button, Qt.MouseButton.LeftButton)

    QTimer.singleShot(0, answer)
    tracks = read_tracks(file, columns=ask_columns(None, refusal))
    assert tracks.table.iloc[0, 1:].tolist() == [4, 0, 0.1, 0.2505] and tracks.calibration.unit == "um"


def test_a_header_is_asked_about_once_unless_shift_is_held(file, dialogs, monkeypatch):
    answers, shown = dialogs
    answers += [{"track_id": "Spur", "frame": "Bild", "y": "hoch"}, {"y": ""}]
    assert opened(file).axes == ["x", "y"]
    file.write_text("Spur;Bild;x;hoch\n9;5;1;2\n")
    assert opened(file).table.iloc[0, 1:].tolist() == [9, 5, 1, 2] and len(shown) == 1
    monkeypatch.setattr(QApplication, "queryKeyboardModifiers", lambda: Qt.KeyboardModifier.ShiftModifier)
    assert opened(file).axes == ["x"] and shown[1]["frame"] == "Bild"


def test_an_answer_that_fails_is_not_remembered(file, dialogs):
    dialogs[0].extend([{"track_id": "Spur", "frame": "hoch"}, {"track_id": "Spur", "frame": "Bild"}])
    with pytest.raises(UandmeError, match="whole numbers"):
        opened(file)
    assert opened(file).table["frame"].tolist() == [0, 1]


def test_a_matlab_file_asks_for_the_variable_and_offers_the_last_columns(tmp_path, dialogs):
    answers, shown = dialogs
    points = np.array([[1.5, 2.5, 1, 7], [2.5, 3.5, 2, 7]])
    savemat(tmp_path / "a.mat", {"tr": points, "drift": np.ones((5, 2))})
    roles = {"x": "column 1", "y": "column 2", "frame": "column 3", "track_id": "column 4"}
    answers += [{"variable": "tr"}, roles, {"variable": "tr"}, {}]
    for _ in range(2):
        assert opened(tmp_path / "a.mat").table[list(roles)].to_numpy().tolist() == points.tolist()
    assert shown[3].items() >= roles.items()


def test_inches_ask_for_the_dpi(file, dialogs):
    file.write_text("TRACK_ID,FRAME,POSITION_X (inch)\n0,0,0.5\n0,1,0.6\n")
    dialogs[0].append({"dpi": "110"})
    assert opened(file).table["x"].tolist() == pytest.approx([55, 66])


def test_cancel_chooses_nothing(qtbot, refusal):
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().reject())
    assert ask_columns(None, refusal) is None
