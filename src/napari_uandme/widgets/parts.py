"""Small pieces that every section is made of."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from qtpy.QtCore import QCoreApplication, Qt, Signal
from qtpy.QtGui import QShowEvent, QWheelEvent
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)
from superqt.utils import ensure_main_thread

from napari_uandme.data.fields import typed_number
from napari_uandme.widgets.runner import Runner


def qt_runner() -> Runner:
    """A runner that reports in Qt's thread, and ends with the application."""
    runner = Runner(ensure_main_thread(lambda call: call()))
    if application := QCoreApplication.instance():
        application.aboutToQuit.connect(runner.quit)
    return runner


def tooltip(text: str) -> str:
    """Text as a tooltip that wraps, and in which nothing counts as markup."""
    return f"<p>{escape(text)}</p>" if text else ""


def text_label(text: str = "", tip: str = "", *, bold: bool = False) -> QLabel:
    """A label that wraps, never widens the panel, and shows text as it is."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setToolTip(tooltip(tip))
    if bold:
        label.setStyleSheet("QLabel { font-weight: bold; }")
    return label


def button(text: str, tip: str, slot: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tooltip(tip))
    widget.clicked.connect(lambda: slot())
    return widget


def row(*widgets: QWidget, stretch: QWidget | None = None) -> QWidget:
    """Widgets side by side; `stretch` is the one that takes any spare width."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return holder


def column(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    """Lay widgets out one below another in `parent`."""
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def bullets(sentences: list[str] | tuple[str, ...], most: int = 12) -> str:
    more = [f"…and {len(sentences) - most:,} more."] if len(sentences) > most else []
    return "\n".join([f"• {sentence}" for sentence in sentences[:most]] + more)


def ask_save_path(parent: QWidget, title: str, name: str | Path, kinds: str) -> Path | None:
    """`kinds` is like "CSV (*.csv);;PDF (*.pdf)". The user has agreed to replace whatever is at the path."""
    chosen, kind = QFileDialog.getSaveFileName(parent, title, str(name), kinds)
    if not chosen:
        return None
    path = Path(chosen)
    if "*." not in kinds or f"*{path.suffix.lower()})" in kinds:
        return path
    path = Path(chosen + (kind or kinds).split("*")[1].split(")")[0])
    return path if may_replace(parent, path) else None


def ask_folder(parent: QWidget, title: str, name: Path, is_ours: Callable[[Path], bool]) -> Path | None:
    """A new folder, or an earlier one of ours that the user agrees to replace."""
    folder = ask_save_path(parent, title, name, "Folder (*)")
    if folder is None:
        return None
    # A file dialog steps into a folder that exists, and puts the suggested name inside it.
    folder = folder.parent if is_ours(folder.parent) else folder
    agreed = not is_ours(folder) or confirm(parent, f"Replace what is in {folder.name}?", "Replace")
    return folder if agreed else None


def may_replace(parent: QWidget, path: Path) -> bool:
    return not path.exists() or confirm(parent, f"{path.name} already exists. Replace it?", "Replace")


def confirm(parent: QWidget, question: str, action: str) -> bool:
    """Ask before something is lost. Cancel is the default."""
    box = QMessageBox(QMessageBox.Icon.Question, "U&Me", question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    agree = box.addButton(action, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    return box.clickedButton() is agree


class Choice(QComboBox):
    """A list that long names cannot widen, and that scrolling the panel cannot change."""

    chosen = Signal(object)  # the value, when the user picks one

    def __init__(self, tip: str, options: list[tuple[str, Any]] | None = None) -> None:
        super().__init__()
        self.setToolTip(tooltip(tip))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(7)
        self._values: list[Any] = []
        self.offer(options or [])
        self.activated.connect(lambda index: self.chosen.emit(self._values[index]))

    def offer(self, options: list[tuple[str, Any]], current: Any = None) -> None:
        """Replace the (title, value) options."""
        self.clear()
        self._values = [value for _, value in options]
        self.addItems([title for title, _ in options])
        self.show_value(current)

    def show_value(self, value: Any) -> None:
        if value in self._values:
            self.setCurrentIndex(self._values.index(value))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            event.ignore()


class NumberField(QLineEdit):
    """A number that may be left blank."""

    def __init__(self, name: str, tip: str, blank: str = "unknown") -> None:
        super().__init__()
        self.name = name
        self.setToolTip(tooltip(tip))
        self.setPlaceholderText(blank)

    def value(self) -> float | None:
        return typed_number(self.text(), self.name)

    def set_value(self, value: float | None) -> None:
        self.setText("" if value is None else f"{value:.6g}")


class Fold(QWidget):
    """A titled section whose contents are made when it is first unfolded."""

    def __init__(self, title: str, make: Callable[[], QWidget]) -> None:
        super().__init__()
        self.title, self._make = title, make
        self.contents: QWidget | None = None
        self.header = QToolButton()
        self.header.setText(title.replace("&", "&&"))
        self.header.setCheckable(True)
        self.header.setArrowType(Qt.ArrowType.RightArrow)
        self.header.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.header.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.header.setStyleSheet("QToolButton { border: none; font-weight: bold; padding: 3px 0; }")
        self.header.toggled.connect(self._toggle)
        self._layout = column(self, self.header)

    def unfold(self) -> None:
        self.header.setChecked(True)

    def _toggle(self, unfolded: bool) -> None:
        if self.contents is None:
            self.contents = self._make()
            self._layout.addWidget(self.contents)
        self.header.setArrowType(Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow)
        self.contents.setVisible(unfolded)


class View(QWidget):
    """A widget that refreshes on any of the signals, but only once it is on screen."""

    def __init__(self, *signals: Any) -> None:
        super().__init__()
        self._stale = True
        for signal in signals:
            signal.connect(self.outdate)

    def refresh(self) -> None:
        raise NotImplementedError

    def outdate(self) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.refresh()

    def showEvent(self, event: QShowEvent | None) -> None:
        if self._stale:
            self._stale = False
            self.refresh()
