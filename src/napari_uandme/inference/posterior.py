"""Each segment's alpha and K, given its steps, its state, and its track's other visits."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from napari_uandme.data.diffusion import DIRECTED_ALPHA
from napari_uandme.data.steps import batches
from napari_uandme.inference import priors
from napari_uandme.inference.likelihood import Grid
from napari_uandme.inference.mixture import Mixture
from napari_uandme.inference.segments import Likelihoods, Segments
from napari_uandme.jobs import Job, in_parallel

LEVELS = (0.05, 0.5, 0.95)
BATCH_CELLS = 1_000_000
POOL = 32  # consecutive segments of a track that inform each other


class Posterior(NamedTuple):
    """A row for each segment. Quantiles assume that it moves."""

    alpha: np.ndarray  # (segments, LEVELS)
    log_K: np.ndarray  # (segments, LEVELS), per frame
    log_user_K: (
        np.ndarray
    )  # (segments, LEVELS), in the results' unit of time, where the doubt in alpha widens it
    log_limit: np.ndarray  # the 95% upper bound on K per frame for alpha = 1, should it be immobile
    ballistic: np.ndarray  # probability that alpha is at least DIRECTED_ALPHA
    immobile: np.ndarray  # probability


class Totals(NamedTuple):
    """The segments' posteriors, summed over the molecules' time."""

    cells: np.ndarray  # (alpha, log K)
    immobile: np.ndarray


def posteriors(segments: Segments, mixture: Mixture, frame_time: float) -> Job[tuple[Posterior, Totals]]:
    place = np.arange(len(segments)) - np.searchsorted(segments.track, segments.track)
    pool_starts = np.r_[np.flatnonzero(place % POOL == 0), len(segments)]
    cost = np.add.reduceat(mixture.grid.size + 10 * segments.lengths, pool_starts[:-1])
    work = [slice(pool_starts[batch.start], pool_starts[batch.stop]) for batch in batches(cost, BATCH_CELLS)]
    pool, _ = np.cumsum(place % POOL == 0), mixture.densities

    def estimate(rows: slice) -> tuple[Posterior, Totals]:
        part = segments.take(rows)
        likelihoods = part.likelihoods(mixture.grid, mixture.optics)
        immobile, cells = _cell_probabilities(part.state, likelihoods, mixture, pool[rows])
        time = part.frames * (part.state @ mixture.time_weights)
        return _summarise(likelihoods, immobile, cells, time, mixture.grid, frame_time)

    parts, totals = zip(*(yield from in_parallel("Measuring segments", estimate, work)), strict=True)
    total = Totals(*(np.sum(each, axis=0) for each in zip(*totals, strict=True)))
    return Posterior(*map(np.concatenate, zip(*parts, strict=True))), total


def _cell_probabilities(
    state: np.ndarray, likelihoods: Likelihoods, mixture: Mixture, pool: np.ndarray
) -> tuple[np.ndarray, Tensor]:
    """The probability of being immobile; and that of each cell, unnormalised, given that the segment moves.

    The fit gives each state's probability. Within a state, a particle is like the rest, or else odd: immobile, or
    anywhere on the grid.
    """
    densities, odd = mixture.densities, priors.ODD_PARTICLE
    marginal = (likelihoods.mobile @ densities.T).numpy().astype(float)
    own, still = (
        marginal[:, :-1] * ~mixture.immobile,
        likelihoods.immobile[:, None] * np.where(mixture.immobile, 1, odd),
    )
    scale = state / (own + still + odd * marginal[:, -1:])
    weights = np.column_stack([scale * ~mixture.immobile, odd * scale.sum(axis=1)])
    weights /= (weights * marginal).sum(axis=1, keepdims=True)
    cells = (torch.from_numpy(weights).float() @ densities).mul_(likelihoods.mobile)

    likeliest, constancy = state.argmax(axis=1), mixture.basis.constancy
    sure = (weights * marginal)[np.arange(len(state)), likeliest]
    visit = np.where(sure > 0.3, pool * state.shape[1] + likeliest, -1 - np.arange(len(pool)))
    _, group, size = np.unique(visit, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(size[group] > 1)
    if len(rows) and constancy:
        # Belief propagation. With c the constancy and L a visit's likelihood over its marginal, visit j sends its
        # particle the message m_j = 1 - c + c L_j. Visit i then has the prior (1 - c) p + c p prod(m_j, j != i) / Z.
        prior, likelihood = densities[likeliest[rows]], likelihoods.mobile[rows]
        alone = prior * likelihood
        trust, total = (
            torch.from_numpy(constancy * sure[rows]).float()[:, None],
            alone.sum(dim=1, keepdim=True),
        )
        message = (likelihood * (trust / total)).add_(1 - trust).log_()
        index = torch.from_numpy(np.unique(group[rows], return_inverse=True)[1])
        incoming = message.new_zeros(int(index.max()) + 1, message.shape[1]).index_add_(0, index, message)[
            index
        ]
        incoming = incoming.sub_(message).sub_(incoming.amax(dim=1, keepdim=True)).clamp_(min=-25).exp_()
        incoming /= (prior * incoming).sum(dim=1, keepdim=True)
        cells.index_add_(0, torch.from_numpy(rows), alone.mul_(trust / total).mul_(incoming.sub_(1)))
    return (scale * still).sum(axis=1), cells


def _summarise(
    likelihoods: Likelihoods,
    immobile: np.ndarray,
    cells: Tensor,
    time: np.ndarray,
    grid: Grid,
    frame_time: float,
) -> tuple[Posterior, Totals]:
    cells = cells.view(len(cells), -1, grid.cells)
    along_alpha = cells.sum(dim=2).numpy().astype(float)
    total = along_alpha.sum(axis=1)
    edges = grid.lowest + grid.spacing * (np.arange(grid.cells + 1) - 0.5)
    alpha, log_K = _quantiles(along_alpha, grid.alpha_edges), _quantiles(cells.sum(dim=1).numpy(), edges)
    log_user_K = log_K
    if frame_time != 1:
        mass, centres = in_user_time(cells, grid, frame_time)
        log_user_K = _quantiles(mass, np.r_[centres, centres[-1] + grid.spacing] - grid.spacing / 2)
    brownian = likelihoods.mobile.view_as(cells)[:, np.abs(grid.alpha - 1).argmin()].numpy()
    flat_in_K = np.where(brownian > 1e-12, brownian, 0) * np.exp(grid.log_K - grid.lowest) + 1e-300
    ballistic = along_alpha[:, grid.alpha > DIRECTED_ALPHA].sum(axis=1) / total
    posterior = Posterior(alpha, log_K, log_user_K, _quantiles(flat_in_K, edges)[:, 2], ballistic, immobile)
    summed = torch.from_numpy(time * (1 - immobile) / total).float() @ cells.flatten(1)
    return posterior, Totals(summed.view(-1, grid.cells).numpy().astype(float), time @ immobile)


def in_user_time(cells: Tensor, grid: Grid, frame_time: float) -> tuple[np.ndarray, np.ndarray]:
    """Sum (..., alpha, log K) over alpha once K is in the results' time unit, which shears the grid.

    Returns the sums and the log K of each.
    """
    shift = np.rint(-grid.alpha * np.log(frame_time) / grid.spacing).astype(int)
    least = shift.min()
    mass = cells.new_zeros(*cells.shape[:-2], grid.cells + np.ptp(shift))
    for row, start in enumerate(shift - least):
        mass[..., start : start + grid.cells] += cells[..., row, :]
    return mass.numpy(), grid.lowest + grid.spacing * (least + np.arange(mass.shape[-1]))


def _quantiles(mass: np.ndarray, edges: np.ndarray) -> np.ndarray:
    cumulative = np.cumsum(mass, axis=1, dtype=float)
    wanted = cumulative[:, -1:] * LEVELS
    cell = torch.searchsorted(torch.from_numpy(cumulative), torch.from_numpy(wanted)).numpy()
    beyond = (np.take_along_axis(cumulative, cell, axis=1) - wanted) / np.take_along_axis(mass, cell, axis=1)
    return edges[cell + 1] - beyond * np.diff(edges)[cell]
