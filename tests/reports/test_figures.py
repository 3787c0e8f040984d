import numpy as np
import pandas as pd
import pytest
from made_results import FRAME_TIME, made_result

from napari_uandme.errors import UandmeError
from napari_uandme.reports.figures import save_plot
from napari_uandme.reports.plots import Plot, Series
from napari_uandme.reports.population_plots import plane_plot
from napari_uandme.reports.track_plots import track_plots

X = np.array([1.0, 2.0])
PLOT = Plot(
    "plot",
    r"$\broken{$",
    "Time (s)",
    "D (µm²/s)",
    [Series("=1+1", X, X * 3, low=X, high=X * 4), Series("_$x$", X, X, "points")],
    x_ticks={1: r"$\worse{$"},
)


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_a_figure_has_its_data_beside_it(tmp_path, kind, start):
    data = pd.read_csv(save_plot(PLOT, tmp_path / f"figure.{kind}"))
    assert (tmp_path / f"figure.{kind}").read_bytes().startswith(start)
    assert data.columns.tolist() == ["series", "Time (s)", "D (µm²/s)", "low", "high"]
    assert data.iloc[1].tolist() == ["'=1+1", 2, 6, 2, 8]


def test_names_stay_text_and_nothing_is_replaced_unasked(tmp_path):
    save_plot(PLOT, tmp_path / "figure.svg")
    drawing = (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert all(f">{text}<" in drawing for text in ("_$x$", r"$\broken{$", "D (µm²/s)"))
    with pytest.raises(UandmeError, match="already exists"):
        save_plot(PLOT, tmp_path / "figure.svg")
    with pytest.raises(UandmeError, match="not as .jpg"):
        save_plot(PLOT, tmp_path / "figure.jpg")
    assert len(list(tmp_path.iterdir())) == 2


def test_an_ellipse_holds_the_share_of_its_component_that_two_deviations_should():
    from matplotlib.path import Path

    random, result = np.random.default_rng(0), made_result([[0] * 5], (0.3,))
    result.states[["alpha", "alpha_sd", "D", "log10_D_sd"]] = 0.8, 0.2, 0.3, 0.1
    alpha, diffusivity = random.normal(0.8, 0.2, 4000), 0.3 * 10 ** random.normal(0, 0.1, 4000)
    ring = plane_plot(result).series[-1]
    points = np.c_[alpha, np.log(diffusivity * FRAME_TIME ** (1 - alpha))]
    inside = Path(np.c_[ring.x, np.log(ring.y)]).contains_points(points)
    assert inside.mean() == pytest.approx(1 - np.exp(-2), abs=0.02)


def test_a_path_is_broken_where_its_state_is_another():
    result = made_result([[0] * 10 + [1] * 10 + [0] * 10], (0.01, 10))
    x, (slow, fast) = result.points["x"].to_numpy(), track_plots(result, 0)["path"].series
    np.testing.assert_array_equal(slow.x, [*x[:11], np.nan, *x[20:], np.nan])
    np.testing.assert_array_equal(fast.x, [*x[10:21], np.nan])
