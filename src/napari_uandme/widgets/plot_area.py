"""The drawn part of a plot, with its cursor, its mouse gestures and its export."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from qtpy.QtCore import QLineF, QPoint, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPalette, QPen, QPixmap
from qtpy.QtWidgets import QMenu, QWidget

from napari_uandme.reports.figures import data_path, save_plot
from napari_uandme.reports.plots import GREY, Plot
from napari_uandme.widgets.parts import ask_save_path, may_replace, qt_runner, tooltip
from napari_uandme.widgets.plot_axes import Axis, axes_of
from napari_uandme.widgets.plot_painting import (
    LINE,
    fit_axes,
    frame_of,
    numbers_width,
    paint_axes,
    paint_series,
)

KINDS = "SVG, for editing (*.svg);;PDF (*.pdf);;PNG (*.png)"
HINT = "Ctrl and the wheel zoom. Right-click to export."
CURSOR = "#d55e00"
STACKED_MARGIN = 42  # pixels left of plots without labels, so that they line up
MOST_MARKS = 100  # more would fill the plot; they appear on zooming in
DRAG = 4  # pixels


@dataclass
class Overlay:
    """What is drawn over the plot, in its values. Call `update` after a change."""

    cursor: float | None = None
    dot: tuple[float, float] | None = None
    span: tuple[float, float] | None = None
    marks: np.ndarray = field(default_factory=lambda: np.zeros(0))


class PlotArea(QWidget):
    clicked = Signal(float)  # all of these are x values
    double_clicked = Signal(float)
    dragged = Signal(float, float, bool)  # from, to, and whether the button was released
    menu_opening = Signal(object, float)  # the QMenu, to which actions may be added
    zoomed = Signal()
    told = Signal(str)  # how an export went

    def __init__(self, height: int, *, labels: bool = True, x_numbers: bool = True, hint: str = "") -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.heading = ""  # written above the frame, for a plot without labels
        self.overlay = Overlay()
        self.view = Axis(0, 1), Axis(0, 1)
        self._labels, self._x_numbers, self._hint = labels, x_numbers, hint
        self._picture: QPixmap | None = None
        self._painted_for: tuple[Any, ...] = ()
        self._pressed: QPoint | None = None
        self._dragging = False
        self.setMinimumSize(100, height)
        self.setMaximumHeight(2 * height)
        self.setStyleSheet("PlotArea { font-size: 8pt; }")
        self._runner = qt_runner()
        self._runner.failed.connect(lambda text: self.told.emit(text))

    def show_plot(self, plot: Plot, x_axis: Axis | None = None) -> None:
        """Show all of it, or as much as `x_axis` holds."""
        x, y = axes_of(plot)
        self.plot, self.view = plot, (x_axis or x, y)
        self.setToolTip(tooltip(" ".join(filter(None, [plot.caption, self._hint, HINT]))))
        self.update()

    def axes(self) -> tuple[Axis, Axis]:
        """As they lie in this widget now."""
        if self.plot is None:
            return self.view
        bottom = 4 + LINE * (self._x_numbers + self._labels)
        box = QRectF(self.rect()).adjusted(STACKED_MARGIN, LINE if self.heading else 5, -8, -bottom)
        if self._labels or self.plot.is_map:
            y = fit_axes(self.plot, *self.view, box)[1]
            box.setLeft(min(numbers_width(self.fontMetrics(), y) + LINE * self._labels, self.width() / 2))
        return fit_axes(self.plot, *self.view, box)

    def point_at(self, x: float) -> QPoint:
        return QPoint(round(float(self.axes()[0].pixel(x))), self.height() // 2)

    def export(self) -> None:
        plot = self.plot
        path = plot and ask_save_path(self, "Export this plot", f"{plot.name}.svg", KINDS)
        if plot and path and may_replace(self, data_path(path)):
            self._runner.run(
                lambda: save_plot(plot, path, overwrite=True),
                lambda data: self.told.emit(f"Saved {path.name}, with its data in {data.name}."),
                title="Exporting the plot",
            )

    def paintEvent(self, event: Any) -> None:
        if self.plot is None:
            return
        x, y = self.axes()
        ink = self.palette().color(QPalette.ColorRole.WindowText)
        wanted = (self.plot, x, y, ink.rgb(), self.devicePixelRatioF())
        if self._picture is None or wanted != self._painted_for:
            self._picture, self._painted_for = self._paint_plot(self.plot, x, y, ink), wanted
        painter = QPainter(self)
        painter.drawPixmap(0, 0, self._picture)
        self._paint_overlay(painter, x, y)
        painter.end()

    def _paint_plot(self, plot: Plot, x: Axis, y: Axis, ink: QColor) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        painter, box = QPainter(picture), frame_of(x, y)
        painter.setFont(self.font())
        painter.setPen(ink)
        paint_axes(painter, plot, x, y, labels=self._labels, x_numbers=self._x_numbers)
        painter.save()
        painter.setClipRect(box)
        for series in plot.series:
            paint_series(painter, series, x, y, ink)
        painter.restore()
        painter.drawText(QRectF(box.left(), 0, box.width(), LINE), Qt.AlignmentFlag.AlignLeft, self.heading)
        painter.end()
        return picture

    def _paint_overlay(self, painter: QPainter, x: Axis, y: Axis) -> None:
        overlay, box = self.overlay, frame_of(x, y)
        painter.setClipRect(box)
        if overlay.span:
            left, right = sorted(np.nan_to_num(x.pixel(overlay.span), nan=x.start).clip(x.start, x.end))
            painter.fillRect(
                QRectF(left - 1, box.top(), right - left + 2, box.height()), QColor(128, 128, 128, 90)
            )
        marks = x.pixel(overlay.marks)
        marks = marks[(marks >= x.start) & (marks <= x.end)]
        painter.setPen(QPen(QColor(GREY), 1, Qt.PenStyle.DashLine))
        for at in marks if len(marks) <= MOST_MARKS else []:
            painter.drawLine(QLineF(at, box.top(), at, box.bottom()))
        painter.setPen(QColor(CURSOR))
        if overlay.cursor is not None and x.start <= (at := float(x.pixel(overlay.cursor))) <= x.end:
            painter.drawLine(QLineF(at, box.top(), at, box.bottom()))
        if overlay.dot:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setBrush(QColor(CURSOR))
            painter.drawEllipse(QPointF(float(x.pixel(overlay.dot[0])), float(y.pixel(overlay.dot[1]))), 3, 3)

    def _value(self, point: QPoint) -> float:
        return self.axes()[0].value(point.x())

    def mousePressEvent(self, event: Any) -> None:
        left = event.button() == Qt.MouseButton.LeftButton
        self._pressed, self._dragging = event.pos() if left else None, False

    def mouseMoveEvent(self, event: Any) -> None:
        if self._pressed is not None:
            self._dragging |= abs(event.pos().x() - self._pressed.x()) >= DRAG
            if self._dragging:
                self.dragged.emit(self._value(self._pressed), self._value(event.pos()), False)

    def mouseReleaseEvent(self, event: Any) -> None:
        pressed, self._pressed = self._pressed, None
        if pressed is not None and self._dragging:
            self.dragged.emit(self._value(pressed), self._value(event.pos()), True)
        elif pressed is not None:
            self.clicked.emit(self._value(pressed))

    def mouseDoubleClickEvent(self, event: Any) -> None:
        self.double_clicked.emit(self._value(event.pos()))

    def wheelEvent(self, event: Any) -> None:
        if self.plot is None or not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()  # the panel scrolls
            return
        factor, (x, y), whole = 0.998 ** event.angleDelta().y(), self.axes(), axes_of(self.plot)
        x = x.zoomed(factor, event.position().x())
        y = y.zoomed(factor, event.position().y()) if self.plot.is_map else y
        shares = [(a.high - a.low) / (b.high - b.low) for a, b in zip((x, y), whole, strict=True)]
        if min(shares) > 1e-6:
            self.view = whole if min(shares) >= 1 else (x, y)
            self.update()
            self.zoomed.emit()

    def contextMenuEvent(self, event: Any) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.menu_opening.emit(menu, self._value(event.pos()))
        menu.addAction("Reset zoom", self._reset_zoom)
        menu.addAction("Export…", self.export)
        menu.popup(event.globalPos())

    def _reset_zoom(self) -> None:
        if self.plot:
            self.show_plot(self.plot)
            self.zoomed.emit()
