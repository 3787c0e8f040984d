"""How well a network does on simulations, and how much those resemble the data."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_uandme.data.diffusion import IMMOBILE
from napari_uandme.data.steps import StepArrays, owners
from napari_uandme.inference.change_points import find_change_points
from napari_uandme.network.prediction import Prediction
from napari_uandme.simulation.camera import Simulation

GATE = 10  # steps; a change point found this far from a true one is a miss, as in the AnDi Challenge
JACCARD, LOSS = "Change points right (Jaccard)", "Loss (lower is better)"


def count_matches(found: np.ndarray, true: np.ndarray, bounds: np.ndarray) -> tuple[int, int]:
    """Hits, and misses plus false alarms. A track rightly left whole is one hit, as in the AnDi Challenge."""
    hits = wrong = 0
    for first, end in zip(bounds, bounds[1:], strict=False):
        a, b = np.flatnonzero(found[first:end]), np.flatnonzero(true[first:end])
        distance = np.minimum(np.abs(a[:, None] - b), GATE)
        near = int((distance[linear_sum_assignment(distance)] < GATE).sum())
        hits += near + (len(a) == len(b) == 0)
        wrong += len(a) + len(b) - 2 * near
    return hits, wrong


def score(simulations: list[Simulation], predictions: list[Prediction]) -> dict[str, float]:
    """Of the network alone."""
    matches, alpha, log_K, right = [], [], [], []
    for truth, found in zip(simulations, predictions, strict=True):
        bounds, moves = truth.steps.bounds, truth.kind != IMMOBILE
        matches.append(count_matches(find_change_points(found.change, bounds), truth.change, bounds))
        alpha.append((found.alpha - truth.alpha)[moves])
        log_K.append(np.log10(found.K[moves] / truth.K[moves]))
        right.append(found.kind.argmax(axis=1) == truth.kind)
    hits, wrong = np.sum(matches, axis=0)
    return {
        JACCARD: float(hits / (hits + wrong)),
        "Mean error of α": _mean(np.abs(np.concatenate(alpha))),
        "Mean error of log10 K": _mean(np.abs(np.concatenate(log_K))),
        "Steps of the right type": _mean(np.concatenate(right)),
    }


def resemblance(data: StepArrays, simulated: list[StepArrays]) -> dict[str, Any]:
    """The step lengths and the MSD of both, as points to plot. Lags are in frames."""
    lengths = [
        np.linalg.norm(np.vstack([each.delta for each in group]), axis=1) for group in ([data], simulated)
    ]
    edges = np.linspace(0, np.quantile(lengths[0], 0.995), 31)
    shares = [(np.histogram(each, edges)[0] / len(each)).tolist() for each in lengths]
    lags = [lag for lag in (1, 2, 3, 5, 8, 12, 20, 30) if len(_squares(data, lag)) >= 10]
    msd = [
        [_mean(np.concatenate([_squares(each, lag) for each in group])) for lag in lags]
        for group in ([data], simulated)
    ]
    return {
        "steps": {"x": ((edges[1:] + edges[:-1]) / 2).tolist(), "data": shares[0], "simulated": shares[1]},
        "msd": {"x": lags, "data": msd[0], "simulated": msd[1]},
    }


def _squares(steps: StepArrays, lag: int) -> np.ndarray:
    track = owners(steps.point_bounds)
    whole = (track[lag:] == track[:-lag]) & (steps.frame[lag:] - steps.frame[:-lag] == lag)
    return ((steps.position[lag:] - steps.position[:-lag])[whole] ** 2).sum(axis=1)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
