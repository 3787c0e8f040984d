"""Where in the field of view the motion is fast or slow."""

import numpy as np

from napari_uandme.data.results import Result
from napari_uandme.errors import UandmeError
from napari_uandme.reports.plots import Picture, Plot, Series, label, shown_unit
from napari_uandme.review.region_shapes import borders
from napari_uandme.review.regions import check_has_plane, regions_of

FEWEST_STEPS = 3  # in a square that is drawn
MOST_SQUARES = 2048  # along a side


def map_quantities(result: Result) -> dict[str, str]:
    """The segment columns that can be mapped, and their labels."""
    labels = {name: label(name, result.length_unit, result.time_unit) for name in ("D", "alpha")}
    return labels | {f"p_state_{n}": f"Share of time in state {n}" for n in range(len(result.summary))}


def quantity_map(
    result: Result, quantity: str, source: str, shown: np.ndarray | None = None, square: float | None = None
) -> Picture:
    """The mean of a quantity over the steps that start in each square, seen along z. NaN where few do."""
    check_has_plane(result)
    points, rows = result.points, result.segment_rows
    shown = np.ones(len(result.segments), bool) if shown is None else shown
    steps = np.r_[shown, False][rows] & (points["source"] == source).to_numpy()
    steps[result.point_bounds[1:] - 1] = False
    if not steps.any():
        raise UandmeError(f"No segment of {source} passes the filter, so there is nothing to map.")
    positions = points.loc[steps, ["y", "x"]].to_numpy()
    corner, extent = positions.min(axis=0), float(np.ptp(positions, axis=0).max())
    square = square or float(f"{extent / np.clip(np.sqrt(len(positions) / 10), 8, 256):.2g}") or 1.0
    if not extent / MOST_SQUARES <= square < np.inf:
        least = f"{extent / MOST_SQUARES:.2g} {shown_unit(result.length_unit)}"
        raise UandmeError(f"The map's squares must be more than {least} wide.")
    index = ((positions - corner) / square).astype(np.int64)
    shape = tuple(index.max(axis=0) + 1)
    flat = np.ravel_multi_index(tuple(index.T), shape)
    counts = np.bincount(flat, minlength=np.prod(shape))
    sums = np.bincount(flat, result.segments[quantity].to_numpy(float)[rows[steps]], len(counts))
    means = (sums / np.where(counts >= FEWEST_STEPS, counts, np.nan)).reshape(shape)
    highest = {"alpha": 2.0, "D": float(np.quantile(np.r_[means[means > 0], 0], 0.99))}.get(quantity, 1.0)
    centre = (corner[0] + square / 2, corner[1] + square / 2)
    return Picture(means, centre, square, map_quantities(result)[quantity], (0.0, highest or 1.0))


def map_plot(
    result: Result, quantity: str, source: str, shown: np.ndarray | None = None, square: float | None = None
) -> Plot:
    """A map with the borders of the regions."""
    picture, unit = quantity_map(result, quantity, source, shown, square), shown_unit(result.length_unit)
    regions = regions_of(result).get(source)
    outlines = borders(regions) if regions else []
    return Plot(
        f"map_{quantity.removeprefix('p_')}",
        source,
        f"x ({unit})",
        f"y ({unit})",
        [Series(name, ring[:, 1], ring[:, 0], in_legend=False) for name, ring in outlines],
        f"{picture.label}: the mean in {picture.square:g} {unit} squares with {FEWEST_STEPS} steps or more.",
        is_map=True,
        picture=picture,
    )
