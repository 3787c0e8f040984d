"""Each segment's alpha, K and state, given its steps, the population, and its track's other visits."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import erf
from torch import Tensor

from napari_uandme.data.diffusion import DIRECTED_ALPHA
from napari_uandme.data.steps import batches
from napari_uandme.inference.likelihood import Grid, Optics
from napari_uandme.inference.mixture import Evidence
from napari_uandme.inference.population import Population
from napari_uandme.inference.segments import Segments
from napari_uandme.jobs import Job, in_parallel

LEVELS = (0.05, 0.5, 0.95)
BATCH_CELLS = 1_000_000
POOL = 32  # consecutive segments of a track that inform each other


class Posterior(NamedTuple):
    """A row for each segment, in the grid's unit of time unless said. Quantiles assume that it moves."""

    alpha: np.ndarray  # (segments, LEVELS)
    log_K: np.ndarray  # (segments, LEVELS)
    log_user_K: np.ndarray  # (segments, LEVELS), in the results' unit of time
    log_limit: np.ndarray  # the 95% upper bound on K for alpha = 1, should it be immobile
    ballistic: np.ndarray  # probability that alpha is at least DIRECTED_ALPHA
    component: np.ndarray  # (segments, components) probabilities, the immobile one first
    weight: np.ndarray  # its time, corrected for any loss from the focal depth


class Totals(NamedTuple):
    """Weighted sums of the segments' posteriors."""

    cells: np.ndarray  # (alpha, log K)
    components: np.ndarray


def posteriors(
    segments: Segments, population: Population, optics: Optics, grid_time: float, focal_depth: float | None
) -> Job[tuple[Posterior, Totals]]:
    """`grid_time` is the grid's unit of time, in the results' unit."""
    place = np.arange(len(segments)) - np.searchsorted(segments.track, segments.track)
    pool_starts = np.r_[np.flatnonzero(place % POOL == 0), len(segments)]
    cost = np.add.reduceat(population.mixture.grid.size + 10 * segments.lengths, pool_starts[:-1])
    work = [slice(pool_starts[batch.start], pool_starts[batch.stop]) for batch in batches(cost, BATCH_CELLS)]
    pool, densities = np.cumsum(place % POOL == 0), population.mixture.densities()

    def estimate(rows: slice) -> tuple[Posterior, Totals]:
        part = segments.take(rows)
        evidence = part.evidence(population.mixture.grid, optics)
        component, cells = _cell_probabilities(evidence, population, densities, pool[rows])
        return _summarise(
            part, evidence, component, cells, population.mixture.grid, optics, grid_time, focal_depth
        )

    parts, totals = zip(*(yield from in_parallel("Measuring segments", estimate, work)), strict=True)
    total = Totals(*(np.sum(each, axis=0) for each in zip(*totals, strict=True)))
    return Posterior(*map(np.concatenate, zip(*parts, strict=True))), total


def _cell_probabilities(
    evidence: Evidence, population: Population, densities: Tensor, pool: np.ndarray
) -> tuple[np.ndarray, Tensor]:
    """Each component's probability, and each cell's, unnormalised, given that the segment moves."""
    mixture = population.mixture
    weights, joint = mixture.weights(evidence.log_length), mixture.joint(evidence, densities)
    joint_known = joint[:, :-1].copy()  # the background's share goes to the likeliest Gaussians
    joint_known[:, 1:] *= (joint[:, 1:].sum(axis=1) / joint[:, 1:-1].sum(axis=1).clip(1e-300))[:, None]
    component = joint_known / joint_known.sum(axis=1, keepdims=True)
    cells = (torch.from_numpy(weights[:, 1:]).float() @ densities).mul_(evidence.mobile)

    by_state = joint[:, 1:-1] @ population.membership[1:] / joint.sum(axis=1, keepdims=True)
    state, sure = by_state.argmax(axis=1), by_state.max(axis=1)
    visit = np.where(sure > 0.3, pool * by_state.shape[1] + state, -1 - np.arange(len(pool)))
    _, group, size = np.unique(visit, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(size[group] > 1)
    if len(rows) and population.constancy:
        # Each visit tells the others in its state where alpha and K lie, as far as it can be trusted to.
        own = weights[rows, 1:-1] * (population.state[1:] == state[rows, None])
        prior = torch.from_numpy(own).float() @ densities[:-1]
        likelihood = evidence.mobile[rows]
        trust = torch.from_numpy(population.constancy * sure[rows]).float()[:, None]
        total, alone = prior.sum(dim=1, keepdim=True), prior * likelihood
        message = (likelihood * (trust * total / alone.sum(dim=1, keepdim=True))).add_(1 - trust).log_()
        index = torch.from_numpy(np.unique(group[rows], return_inverse=True)[1])
        heard = message.new_zeros(int(index.max()) + 1, message.shape[1]).index_add_(0, index, message)[index]
        heard = heard.sub_(message).sub_(heard.amax(dim=1, keepdim=True)).clamp_(min=-25).exp_()
        heard *= population.constancy * total / (prior * heard).sum(dim=1, keepdim=True)
        cells.index_add_(0, torch.from_numpy(rows), alone.mul_(heard.sub_(population.constancy)))
    return component, cells


def _summarise(
    segments: Segments,
    evidence: Evidence,
    component: np.ndarray,
    cells: Tensor,
    grid: Grid,
    optics: Optics,
    grid_time: float,
    focal_depth: float | None,
) -> tuple[Posterior, Totals]:
    cells = cells.view(len(cells), -1, grid.cells)
    along_alpha = cells.sum(dim=2).numpy().astype(float)
    total = along_alpha.sum(axis=1)
    edges = grid.lowest + grid.spacing * (np.arange(grid.cells + 1) - 0.5)
    alpha, log_K = _quantiles(along_alpha, grid.alpha_edges), _quantiles(cells.sum(dim=1).numpy(), edges)
    log_user_K = log_K
    if grid_time != 1:
        mass, centres = in_user_time(cells, grid, grid_time)
        log_user_K = _quantiles(mass, np.r_[centres, centres[-1] + grid.spacing] - grid.spacing / 2)
    brownian = evidence.mobile.view_as(cells)[:, np.abs(grid.alpha - 1).argmin()].numpy()
    flat_in_K = np.where(brownian > 1e-12, brownian, 0) * np.exp(grid.log_K - grid.lowest) + 1e-300
    weight = segments.frames.astype(float)
    if focal_depth:
        K = np.exp(log_K[:, 1]) * optics.frame ** alpha[:, 1]
        weight /= np.where(component[:, 0] > 0.5, 1, stays_in_focus(K, focal_depth))
    ballistic = along_alpha[:, grid.alpha > DIRECTED_ALPHA].sum(axis=1) / total
    posterior = Posterior(
        alpha, log_K, log_user_K, _quantiles(flat_in_K, edges)[:, 2], ballistic, component, weight
    )
    summed = torch.from_numpy(weight * (1 - component[:, 0]) / total).float() @ cells.flatten(1)
    return posterior, Totals(
        summed.view(-1, grid.cells).numpy().astype(float), (weight[:, None] * component).sum(axis=0)
    )


def in_user_time(cells: Tensor, grid: Grid, grid_time: float) -> tuple[np.ndarray, np.ndarray]:
    """Sum (..., alpha, log K) over alpha once K is in the results' time unit, which shears the grid.

    Returns the sums and the log K of each.
    """
    shift = np.rint(-grid.alpha * np.log(grid_time) / grid.spacing).astype(int)
    least = shift.min()
    mass = cells.new_zeros(*cells.shape[:-2], grid.cells + np.ptp(shift))
    for row, start in enumerate(shift - least):
        mass[..., start : start + grid.cells] += cells[..., row, :]
    return mass.numpy(), grid.lowest + grid.spacing * (least + np.arange(mass.shape[-1]))


def stays_in_focus(K: np.ndarray, depth: float) -> np.ndarray:
    """The chance that a particle, anywhere in a slab, is still in it one frame later. K is per frame."""
    u = depth / np.sqrt(4 * K)
    return np.maximum(erf(u) + np.expm1(-(u**2)) / (u * np.sqrt(np.pi)), 0.02)


def _quantiles(mass: np.ndarray, edges: np.ndarray) -> np.ndarray:
    cumulative = np.cumsum(mass, axis=1, dtype=float)
    wanted = cumulative[:, -1:] * LEVELS
    cell = torch.searchsorted(torch.from_numpy(cumulative), torch.from_numpy(wanted)).numpy()
    beyond = (np.take_along_axis(cumulative, cell, axis=1) - wanted) / np.take_along_axis(mass, cell, axis=1)
    return edges[cell + 1] - beyond * np.diff(edges)[cell]
