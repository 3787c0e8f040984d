"""Each segment's likelihood on a grid of alpha and log K, with blur, gaps and per-point errors.

The factorisation runs on a coarse lattice of nodes. Its log determinant and the logarithm of its quadratic
form are smooth, even where the likelihood is sharp, so splines carry them to the grid's cells.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from napari_uandme.data.steps import StepArrays, bounds_of, ranges
from napari_uandme.inference.covariance import step_terms
from napari_uandme.inference.factorisation import COLUMNS, LANES, factorise

ALPHA_NODES = np.array([0.04, 0.13, 0.33, 0.62, 0.93, 1.25, 1.53, 1.76, 1.9, 1.972, 1.996])
NODE_SPACING = 1.2  # in log K
SHORTEST_GAP = (
    0.8  # frames; the covariance's exponentials do not hold for shorter steps, which count as so long
)
LEAST = -40.0  # log likelihood below a segment's best; lower would only make denormal numbers
BRIGHTNESS_SPREAD = 0.2  # of log error, from one immobile particle to another


@dataclass(frozen=True)
class Optics:
    """How one experiment was filmed."""

    precision: float
    axial_precision: float
    exposure: float  # share of the frame


@dataclass(frozen=True)
class Grid:
    """Cells of alpha and of the natural logarithm of K."""

    lowest: float
    cells: int  # along log K
    fine: bool

    @classmethod
    def spanning(cls, slowest: float, fastest: float, fine: bool) -> Self:
        span = max(np.log(fastest / slowest), 8)
        return cls(float(np.log(slowest)), int(span / cls(0, 0, fine).spacing) + 1, bool(fine))

    @property
    def spacing(self) -> float:
        return 0.125 if self.fine else 0.25

    @cached_property
    def alpha_edges(self) -> np.ndarray:
        """Alpha = 1 is a cell's centre and 1.9 is an edge; cells narrow towards 2, as the likelihood does."""
        if self.fine:
            return np.r_[np.linspace(0.025, 1.825, 37), 1.865, 2 - 0.1 * 0.73 ** np.arange(9), 2]
        return np.r_[np.linspace(0.05, 1.75, 18), 1.84, 2 - 0.1 * 0.6 ** np.arange(6), 2]

    @cached_property
    def alpha(self) -> np.ndarray:
        return (self.alpha_edges[1:] + self.alpha_edges[:-1]) / 2

    @cached_property
    def log_K(self) -> np.ndarray:
        return self.lowest + self.spacing * np.arange(self.cells)

    @property
    def size(self) -> int:
        return len(self.alpha) * self.cells

    @cached_property
    def nodes(self) -> np.ndarray:
        span = self.log_K[-1] - self.lowest
        return np.linspace(self.lowest, self.log_K[-1], int(span / NODE_SPACING) + 2)

    @cached_property
    def splines(self) -> tuple[Tensor, Tensor]:
        """Matrices from nodes to cells, along alpha and along log K."""

        def straightened(alpha: np.ndarray) -> np.ndarray:
            return 1.5 * alpha + 0.6 * np.log(alpha) - np.log(2 - alpha)

        return _spline(straightened(ALPHA_NODES), straightened(self.alpha)), _spline(self.nodes, self.log_K)


class Table(NamedTuple):
    """Log likelihoods of some segments, relative to each one's best cell."""

    mobile: Tensor  # (segments, alpha, log K)
    immobile: Tensor  # (segments,)
    best: np.ndarray  # (segments,) the log likelihood of that cell, but for a constant


def log_likelihoods(
    steps: StepArrays, used: np.ndarray, starts: np.ndarray, ends: np.ndarray, grid: Grid, optics: Optics
) -> Table:
    """Of the segments made of steps starts[i]:ends[i], passing over those that are not `used`."""
    index, bounds = ranges(starts, ends), bounds_of(ends - starts)
    point, used, gap = steps.point[index], used[index], steps.duration[index].astype(float)
    if steps.time is not None:  # a few dozen distinct durations serve for any number
        gap = 2 ** (np.rint(16 * np.log2(gap.clip(SHORTEST_GAP))) / 16)
    gaps, gap_row = np.unique(gap, return_inverse=True)
    count = np.add.reduceat(used, bounds[:-1], dtype=np.int64)[:, None]
    delta = (steps.position[point + 1] - steps.position[point]) / optics.precision
    terms, models = _model_terms(grid, optics, tuple(gaps)), len(ALPHA_NODES) * len(grid.nodes)

    log_determinant, quadratic = np.zeros((2, len(starts), models + 1))
    for axial, axes in enumerate((delta[:, :2], delta[:, 2:])):
        if axes.shape[1]:
            data = np.zeros((len(index), 4), np.float32)
            data[:, : axes.shape[1]] = axes
            data[:, 2], data[:, 3] = steps.noise[point, axial], steps.noise[point + 1, axial]
            data[:, 2:] *= (optics.axial_precision / optics.precision) ** (2 * axial)
            found = factorise(terms, gap_row, gap, data, used, bounds)[:, :, : models + 1]
            log_determinant += axes.shape[1] * found[0]
            quadratic += found[1]

    values = count * steps.dimensions
    rough = (log_determinant + quadratic)[:, :models].argmin(axis=1)[:, None]
    reference = np.take_along_axis(log_determinant, rough, axis=1)  # keeps single precision exact enough
    along_alpha, along_K = grid.splines
    nodes = torch.from_numpy(np.stack([log_determinant - reference, quadratic + 1e-9])[:, :, :models]).float()
    nodes[1].log_()
    cells = along_alpha @ (nodes.view(2, len(starts), len(ALPHA_NODES), -1) @ along_K.T)
    mobile = cells[1].exp_().add_(cells[0]).mul_(-0.5)
    best = mobile.flatten(1).amax(dim=1)
    mobile.sub_(best[:, None, None])

    spread = np.linspace(-3, 3, 49)
    scale = 2 * BRIGHTNESS_SPREAD * spread
    still = -0.5 * (log_determinant[:, -1:] - reference + values * scale + quadratic[:, -1:] / np.exp(scale))
    immobile = torch.from_numpy(still - spread**2 / 2).logsumexp(dim=1) - np.log(
        np.exp(-(spread**2) / 2).sum()
    )
    immobile = immobile.maximum(torch.from_numpy(still[:, len(spread) // 2]))
    constant = -(reference / 2 + values * np.log(optics.precision))[:, 0]
    return Table(mobile, immobile.float() - best, best.numpy() + constant)


@lru_cache(maxsize=8)
def _model_terms(grid: Grid, optics: Optics, gaps: tuple[float, ...]) -> np.ndarray:
    """`step_terms` for every node, then for K = 0, laid out for `factorise`. The unit is the precision."""
    per_alpha = np.stack([step_terms(alpha, optics.exposure, np.array(gaps)) for alpha in ALPHA_NODES])
    K = np.tile(np.exp(grid.nodes) / optics.precision**2, len(ALPHA_NODES))
    terms = np.zeros(((len(K) // LANES + 1) * LANES, len(gaps), COLUMNS), np.float32)
    terms[: len(K)] = per_alpha.repeat(len(grid.nodes), axis=0)
    terms[: len(K), :, [0, 1, *range(10, COLUMNS)]] *= K[:, None, None]
    terms[np.abs(terms) < 1e-12] = 0
    lanes_last = terms.reshape(-1, LANES, len(gaps), COLUMNS).transpose(0, 2, 3, 1)
    return np.ascontiguousarray(lanes_last).reshape(-1, len(gaps), COLUMNS * LANES)


def _spline(nodes: np.ndarray, points: np.ndarray) -> Tensor:
    from scipy.interpolate import CubicSpline

    weights = CubicSpline(nodes, np.eye(len(nodes)))(points)
    return torch.from_numpy(np.where(np.abs(weights) < 1e-9, 0, weights)).float()
