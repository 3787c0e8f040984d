"""A form for typed settings: magicgui makes each one's widget from its type and limits."""

from collections.abc import Mapping
from math import inf
from typing import Any

from magicgui.widgets import ComboBox, create_widget
from qtpy.QtCore import QEvent, QObject, Signal
from qtpy.QtWidgets import QGridLayout, QLabel, QLineEdit, QWidget

from napari_uandme.data.fields import Range, Setting, typed_number
from napari_uandme.widgets.parts import text_label, tooltip


class Form(QWidget):
    """A row for each setting: its label, its field, its unit, and room for a note."""

    edited = Signal()  # by the user

    def __init__(self, settings: Mapping[str, Setting], label_width: int = 110) -> None:
        super().__init__()
        self._settings = settings
        self.widgets = {name: _widget(setting) for name, setting in settings.items()}
        self.fields: dict[str, Any] = {name: widget.native for name, widget in self.widgets.items()}
        self.units = {name: QLabel(setting.about.unit) for name, setting in settings.items()}
        self.notes = {name: text_label() for name in settings}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        grid.setColumnStretch(3, 1)
        for line, (name, setting) in enumerate(settings.items()):
            self._lay_out(grid, line, setting, label_width)
            field = self.fields[name]
            field.installEventFilter(self)
            if self.widgets[name].annotation in (str, tuple[str, str]):
                for text in field.findChildren(QLineEdit) or [field]:
                    text.editingFinished.connect(self.edited)
            else:
                self.widgets[name].changed.connect(lambda: self.edited.emit())
        self.show_units("", "")

    def values(self) -> dict[str, Any]:
        """Raises UandmeError for text that will not do."""
        return {name: _read(self._settings[name], widget.value) for name, widget in self.widgets.items()}

    def show_values(self, holder: object) -> None:
        """Those of the form's settings that are attributes of `holder`."""
        for name, widget in self.widgets.items():
            if hasattr(holder, name):
                value = getattr(holder, name)
                with widget.changed.blocked():
                    if self._settings[name].kind == Range:
                        widget.value = _text(value[0] or None), _text(None if value[1] == inf else value[1])
                    else:
                        widget.value = _text(value) if widget.annotation is str else value

    def show_units(self, length: str, time: str = "") -> None:
        for name, label in self.units.items():
            label.setText(self._settings[name].about.unit.format(length=length, time=time))

    def eventFilter(self, field: QObject | None, event: Any) -> bool:
        """Scrolling the panel changes no value."""
        if scrolling := event.type() == QEvent.Type.Wheel:
            event.ignore()
        return scrolling

    def _lay_out(self, grid: QGridLayout, line: int, setting: Setting, label_width: int) -> None:
        about, field = setting.about, self.fields[setting.name]
        field.setToolTip(tooltip(about.help))
        if self.widgets[setting.name].annotation is bool:  # a check box carries its own label
            grid.addWidget(field, line, 0, 1, 4)
            return
        grid.addWidget(label := QLabel(about.label), line, 0)
        label.setToolTip(field.toolTip())
        label.setMinimumWidth(max(label_width, label.sizeHint().width()))
        if setting.kind in (int, float):
            field.setFixedWidth(95 if isinstance(field, QLineEdit) else 105)
            for place, widget in enumerate([field, self.units[setting.name], self.notes[setting.name]], 1):
                grid.addWidget(widget, line, place)
        else:
            grid.addWidget(field, line, 1, 1, 3)


def _widget(setting: Setting) -> Any:
    about, kind, default = setting.about, setting.kind, setting.default
    if setting.choices or about.titles:
        choices = [(about.titles.get(value, value), value) for value in setting.choices or about.titles]
        return ComboBox(value=default, choices=choices, nullable=False)
    if kind is bool:
        return create_widget(bool(default), bool, options={"text": about.label})
    if kind in (int, float) and default is not None:
        limits = {"min": about.step if about.least is None else about.least, "max": min(about.most, 9999)}
        spinner = "SpinBox" if kind is int else "FloatSpinBox"
        return create_widget(default, kind, widget_type=spinner, options=limits | {"step": about.step})
    # The rest are typed, since a spin box cannot be left blank and rounds what it is given.
    if kind == Range:
        ends: Any = create_widget(("", ""), tuple[str, str])
        for end, word in zip(ends, ("from", "to"), strict=True):
            end.native.setPlaceholderText(word)
        return ends
    text = create_widget(_text(default), str)
    text.native.setPlaceholderText(about.blank or "unknown")
    return text


def _read(setting: Setting, value: Any) -> Any:
    if setting.kind == Range:
        low, high = (typed_number(end, "limit") for end in value)
        return low or 0, inf if high is None else high
    return setting.parse(value) if isinstance(value, str) else value


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(value)
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
