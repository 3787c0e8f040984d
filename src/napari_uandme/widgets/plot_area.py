"""The drawn part of a plot, with its cursor, its mouse gestures and its export."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from qtpy.QtGui import QFont, QPalette
from qtpy.QtWidgets import QMenu, QSizePolicy, QWidget

from napari_uandme.reports.figures import data_path, save_plot
from napari_uandme.reports.plots import GREY, Plot, pieces
from napari_uandme.widgets.parts import ask_save_path, column, may_replace, qt_runner, text_label, tooltip
from napari_uandme.widgets.plot_items import Axis, extent, items_of, positions
from napari_uandme.widgets.runner import Runner

KINDS = "SVG, for editing (*.svg);;PDF (*.pdf);;PNG (*.png)"
HINT = "Ctrl and the wheel zoom. Right-click to export."
CURSOR = "#d55e00"
STACKED_MARGIN = 42  # pixels left of plots without labels, so that they line up
MOST_MARKS = 100  # more would fill the plot; they appear on zooming in
DRAG = 4  # pixels


@dataclass
class Overlay:
    """What is drawn over the plot, in its values. Call `show_overlay` after a change."""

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
        self.overlay = Overlay()
        self._labels, self._hint = labels, hint
        self._series: list[Any] = []
        self._pressed: QPoint | None = None
        self._dragging = False
        self.setMinimumSize(100, height)
        self.setMaximumHeight(2 * height)
        self.heading = text_label()  # for a plot without labels
        self.heading.setStyleSheet(f"QLabel {{ font-size: 8pt; padding-left: {STACKED_MARGIN - 4}px; }}")
        self.heading.setFixedHeight(15)
        self.heading.setHidden(labels)
        self._axes = {side: Axis(side, maxTickLength=2) for side in ("bottom", "left")}
        self._graph = pg.PlotWidget(background=None, axisItems=self._axes, enableMenu=False)
        self._graph.setStyleSheet("QGraphicsView { background: transparent; border: none; padding: 0; }")
        for widget in (self.heading, self._graph):  # the gestures are ours
            widget.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._graph.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._graph.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._graph.hideButtons()
        self._graph.plotItem.layout.setContentsMargins(0, 2 + 2 * labels, 10, 0)
        self.box = self._graph.getViewBox()
        (font := QFont()).setPointSize(8)
        for axis in self._axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickFont=font, hideOverlappingLabels=False, tickAlpha=255, tickTextOffset=2)
            axis.label.setFont(font)
        self._axes["bottom"].setStyle(showValues=x_numbers)
        self._axes["bottom"].setHeight(3 + 13 * x_numbers + 16 * labels)
        self._span = pg.LinearRegionItem(movable=False, brush=(128, 128, 128, 90), pen=pg.mkPen(None))
        self._marks = pg.PlotCurveItem(pen=pg.mkPen(GREY, style=Qt.PenStyle.DashLine), connect="finite")
        self._cursor = pg.InfiniteLine(pen=CURSOR)
        self._dot = pg.ScatterPlotItem([0], [0], size=7, pen=None, brush=CURSOR)
        for item in (self._span, self._marks, self._cursor, self._dot):
            item.setZValue(10_000)
            self.box.addItem(item, ignoreBounds=True)
        column(self, self.heading, self._graph).setSpacing(0)
        self._runner = qt_runner()
        self._runner.failed.connect(lambda text: self.told.emit(text))

    def show_plot(self, plot: Plot, *, keep_zoom: bool = False) -> None:
        self.plot = plot
        self.setToolTip(tooltip(" ".join(filter(None, [plot.caption, self._hint, HINT]))))
        ink = self.palette().color(QPalette.ColorRole.WindowText)
        for item in self._series:
            self.box.removeItem(item)
        self._series = [
            item for series in plot.series for item in items_of(series, plot.log_x, plot.log_y, ink)
        ]
        for item in self._series:
            item.setZValue(0)
            self.box.addItem(item, ignoreBounds=True)
        bottom, left = self._axes.values()
        for axis, log, label in ((bottom, plot.log_x, plot.x_label), (left, plot.log_y, plot.y_label)):
            axis.logMode = log
            if axis.textPen().color() != ink:
                axis.setPen(ink)
                axis.setTextPen(ink)
            if self._labels:
                axis.setLabel(escape(label), color=ink.name())
        bottom.setTicks([list(self._names(plot.x_ticks).items())] if plot.x_ticks else None)
        left.setWidth(None if self._labels or plot.is_map else STACKED_MARGIN)
        self.box.invertY(plot.is_map)
        self.box.setAspectLocked(plot.is_map)
        x, y = self._whole(plot)
        self.box.setRange(xRange=self.x_range if keep_zoom else x, yRange=y, padding=0)
        self.show_overlay()

    def show_overlay(self) -> None:
        overlay, log = self.overlay, bool(self.plot and self.plot.log_x)
        (left, right), (low, high) = self.box.viewRange()
        self._span.setVisible(overlay.span is not None)
        self._span.setRegion(
            np.nan_to_num(positions(overlay.span or (0, 0), log), nan=left).clip(left, right)
        )
        marks = overlay.marks[(overlay.marks >= left) & (overlay.marks <= right)]
        marks = marks[: len(marks) * (len(marks) <= MOST_MARKS)]
        self._marks.setData(pieces(marks, marks), np.tile([low, high, np.nan], len(marks)))
        self._cursor.setVisible(overlay.cursor is not None)
        self._cursor.setValue(float(overlay.cursor or 0))
        self._dot.setVisible(overlay.dot is not None)
        self._dot.setPos(*overlay.dot or (0, 0))

    @property
    def x_range(self) -> list[float]:
        return self.box.viewRange()[0]

    def point_at(self, x: float) -> QPoint:
        at = float(positions(x, bool(self.plot and self.plot.log_x)))
        return QPoint(round(self.box.mapViewToScene(QPointF(at, 0)).x()), self.height() // 2)

    def export(self) -> None:
        if plot := self.plot:
            export_plot(self, Path(f"{plot.name}.svg"), lambda: plot, self._runner, self.told.emit)

    def _whole(self, plot: Plot) -> tuple[tuple[float, float], tuple[float, float]]:
        xs = [series.x for series in plot.series]
        ys = [values for s in plot.series for values in (s.y, s.low, s.high) if values is not None]
        return (
            extent(plot.x_range or np.concatenate([[], *xs]), plot.log_x),
            extent(plot.y_range or np.concatenate([[], *ys]), plot.log_y),
        )

    def _names(self, ticks: Mapping[float, str]) -> dict[float, str]:
        room, middle = 300 // len(ticks), Qt.TextElideMode.ElideMiddle
        return {at: self.fontMetrics().elidedText(name, middle, room) for at, name in ticks.items()}

    def _position(self, point: QPoint) -> QPointF:
        return self.box.mapSceneToView(QPointF(self._graph.mapFrom(self, point)))

    def _value(self, point: QPoint) -> float:
        at = self._position(point).x()
        return 10 ** min(at, 300) if self.plot and self.plot.log_x else at

    def changeEvent(self, event: Any) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.plot:  # another theme
            self.show_plot(self.plot, keep_zoom=not self.plot.is_map)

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
        factor, centre = 0.998 ** event.angleDelta().y(), self._position(event.position().toPoint())
        share = factor * np.ptp(self.x_range) / np.ptp(self._whole(self.plot)[0])
        if share >= 1 and factor > 1:
            self._reset_zoom()
        elif share > 1e-6:
            self.box.scaleBy(x=factor, y=factor if self.plot.is_map else None, center=centre)
            self.show_overlay()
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


def export_plot(parent: QWidget, name: Path, make: Callable[[], Plot], runner: Runner, say: Callable) -> None:
    """Ask where, then save the plot with its data."""
    path = ask_save_path(parent, "Export the figure", name, KINDS)
    if path and may_replace(parent, data_path(path)):
        runner.run(
            lambda: save_plot(make(), path, overwrite=True),
            lambda data: say(f"Saved {path.name}, with its data in {data.name}."),
            title="Exporting the figure",
        )
