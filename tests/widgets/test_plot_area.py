import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QColor, QWheelEvent

from napari_uandme.reports.plots import Plot, Series
from napari_uandme.widgets.plot_area import PlotArea
from napari_uandme.widgets.plot_items import Axis, extent, positions


def red_pixels(qtbot, series, **axes):
    """The positions (x, y) at which it is painted red."""
    area = PlotArea(200)
    qtbot.addWidget(area)
    area.resize(300, 200)
    area.show_plot(Plot("test", "", "x", "y", [series], **axes))
    area.show()
    image = area.grab().toImage().scaled(300, 200)
    colours = {(x, y): QColor(image.pixel(x, y)) for x in range(300) for y in range(200)}
    red = [area.box.mapSceneToView(QPointF(*at)) for at, c in colours.items() if c.red() - c.green() > 100]
    return np.array([(point.x(), point.y()) for point in red]).reshape(-1, 2)


def test_one_spike_and_a_break_survive_in_a_long_line(qtbot):
    y = np.zeros(100_000)
    y[31_234], y[60_000:80_000] = 1, np.nan
    x, y = red_pixels(qtbot, Series("", np.arange(len(y)), y, colour="#ff0000")).T
    assert x[y > 0.5] == pytest.approx(31_234, abs=1000) and y.max() > 0.97
    assert not ((x > 61_000) & (x < 79_000)).any() and (x > 90_000).any()


def test_zero_has_no_place_on_a_log_axis(qtbot):
    series = Series("", np.array([1.0, 2, 3]), np.array([0.01, 0, 100]), "points", "#ff0000")
    x, y = red_pixels(qtbot, series, log_y=True).T
    assert set(zip(x.round(), y.round(), strict=True)) == {(1, -2), (3, 2)}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-9, 1e9), min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_its_values_and_has_few_distinct_ticks(qapp, values, log):
    (low, high), axis = extent(values, log), Axis("bottom")
    assert all(low <= at <= high for at in positions(values, log))
    axis.logMode = log
    ((_, ticks),) = axis.tickValues(low, high, 300)
    assert 1 <= len(ticks) <= 12


def test_the_wheel_zooms_about_the_mouse_and_back_out_to_the_whole(qtbot):
    qtbot.addWidget(area := PlotArea(200))
    area.show_plot(Plot("test", "", "x", "y", [Series("", np.arange(100.0), np.arange(100.0))]))
    area.show()
    area.grab()
    whole, at = list(area.x_range), QPointF(area.point_at(80))

    def turn(angle):
        keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.ControlModifier, Qt.ScrollPhase.NoScrollPhase
        area.wheelEvent(QWheelEvent(at, at, QPoint(), QPoint(0, angle), *keys, False))

    turn(600)
    assert np.ptp(area.x_range) < 50 and area.point_at(80).x() == pytest.approx(at.x(), abs=3)
    turn(-900)
    assert area.x_range == whole
