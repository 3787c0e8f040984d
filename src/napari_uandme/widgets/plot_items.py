"""A Plot's series and axes as pyqtgraph's items. On a logarithmic axis, positions are logarithms."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor

from napari_uandme.reports.plots import Series

SMOOTH_BELOW = 600  # vertices: wide or smooth pens are slow


class Axis(pg.AxisItem):
    """With plain numbers, and one level of ticks: pyqtgraph's three crowd plots as small as ours."""

    def resizeEvent(self, event: Any = None) -> None:
        super().resizeEvent(event)
        if (
            self.orientation == "left" and self.label
        ):  # a long label runs on below the axis, where there is room
            self.label.setY(max(self.label.y(), self.label.boundingRect().width() - 8))

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, Any]]:
        low, high = sorted((low, high))
        least = (
            (high - low) / max(pixels, 1) * (38 if self.orientation == "bottom" else 17 + 7 * (pixels > 70))
        )
        if self.logMode:
            decades = np.arange(np.floor(low), high, np.ceil(least))
            values = np.add.outer(decades, np.log10((1, 3) if least < 0.4 else (1,))).ravel()
        else:
            step = min(step for step in 10 ** np.floor(np.log10(least)) * np.r_[1, 2, 5, 10] if step >= least)
            values = np.arange(np.ceil(low / step), high / step) * step + 0.0
        return [(least, values[(values >= low) & (values <= high)])]

    def tickStrings(self, values: Any, *_: float) -> list[str]:
        return [f"{10**value if self.logMode else value:.7g}" for value in values]


def positions(values: Any, log: bool) -> np.ndarray:
    """NaN for values that have no place on a logarithmic axis."""
    values = np.asarray(values, float)
    return np.log10(np.where(values > 0, values, np.nan)) if log else values


def extent(values: Any, log: bool) -> tuple[float, float]:
    """The positions between which an axis holds the values."""
    at = positions(values, log)
    at = at[np.isfinite(at)]
    low, high = (at.min(), at.max()) if len(at) else (0.0, 1.0)
    least = 1.0 if log else 0.0 if high > low else abs(low) or 1.0  # a decade is sure to hold a tick
    margin = max(least - (high - low), 0) / 2 + 0.03 * (high - low)
    return low - margin, high + margin


def items_of(series: Series, log_x: bool, log_y: bool, ink: QColor) -> list[Any]:
    colour = QColor(series.colour or ink)
    colour.setAlphaF(series.opacity)
    x, y, items = positions(series.x, log_x), positions(series.y, log_y), []
    if series.low is not None and series.high is not None:
        ends = np.array([positions(series.low, log_y), positions(series.high, log_y)])
        ends[:, ~np.isfinite(ends.sum(0))] = np.nan
        if series.style == "points":
            bars = np.vstack([ends, np.full(len(x), np.nan)]).T.ravel()
            items.append(_line(x.repeat(3), bars, pen=colour))
        else:
            edges = (_line(x, end) for end in ends)
            items.append(pg.FillBetweenItem(*edges, brush=(*colour.getRgb()[:3], int(80 * series.opacity))))
    if series.style == "points":
        known = np.isfinite(x + y)
        return [*items, pg.ScatterPlotItem(x[known], y[known], size=series.size, pen=None, brush=colour)]
    style = Qt.PenStyle.DashLine if series.style == "dashed" else Qt.PenStyle.SolidLine
    pen = pg.mkPen(colour, width=1.6 if len(x) < SMOOTH_BELOW / 10 else 1, style=style)
    return [*items, _line(x, y, pen=pen, antialias=len(x) < SMOOTH_BELOW)]


def _line(x: np.ndarray, y: np.ndarray, **style: Any) -> Any:
    """Broken at NaN. With connect="finite", pyqtgraph would loop over the pieces in Python."""
    known = np.isfinite(x + y)
    joined = "all" if known.all() else np.append(known[1:], False)[known]
    return pg.PlotCurveItem(x[known], y[known], connect=joined, skipFiniteCheck=True, **style)
