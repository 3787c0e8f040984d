"""Fit a twin's dials θ to the user's tracks by the method of simulated moments.

Both pass through the same network, so the visits that it misses, and its other biases, cancel out.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from torch import Tensor

from napari_uandme.data.diffusion import IMMOBILE
from napari_uandme.data.steps import batches, bounds_of, owners, pieces
from napari_uandme.jobs import Job, in_parallel
from napari_uandme.network import unet
from napari_uandme.network.devices import infer
from napari_uandme.network.features import Encoder, Features
from napari_uandme.network.neighbours import nearest_steps
from napari_uandme.network.prediction import BATCH, summarise
from napari_uandme.network.unet import UNet
from napari_uandme.simulation.camera import simulate
from napari_uandme.simulation.experiment import Experiment
from napari_uandme.training.examples import Acquisition, as_reported
from napari_uandme.training.twin import ROWS, Twin

STAGE = "Matching the simulation to your tracks"
LEVELS = 7  # of K, at each of which the statistics are taken
LAGS = (1, 2, 4, 8, 16, 32)
PULL = 0.04  # of the first guess on each dial
LARGEST_TURN = 2.5


class Moments:
    """The data's mean statistics m, and the sampling covariance Σ of one simulation's, m(θ)."""

    def __init__(self, network: UNet, encoder: Encoder, known: Acquisition) -> None:
        self.network, self.encoder, self.known = network, encoder, known
        self.summaries, output = summarise(network, encoder)
        log_K = output[:, unet.LOG_K].numpy()
        moving = output[:, unet.KIND].argmax(dim=1).numpy() != IMMOBILE
        low, high = np.quantile(log_K[moving] if moving.any() else log_K, [0.02, 0.98])
        self.levels = np.linspace(low - 0.1, high + 0.1, LEVELS, dtype=np.float32)
        sums, lengths = self._sums(encoder)
        self.observed = sums.sum(axis=0) / lengths.sum()
        residuals = sums - lengths[:, None] * self.observed
        covariance = residuals.T @ residuals / (lengths.sum() * ROWS)
        # No simulator is exact, so no direction may count as almost free of noise.
        trust = 0.03 + 5 / len(lengths)
        values, vectors = np.linalg.eigh(covariance + np.diag(trust * np.diag(covariance) + 3e-4**2))
        self.whiten = vectors / np.sqrt(values)

    def residual(self, experiment: Experiment, rng: np.random.Generator) -> np.ndarray | None:
        """r = Σ^(-1/2) (m − m(θ)) for one simulation, or None if that came out empty."""
        steps = as_reported(simulate(experiment, rng).steps, self.known, rng)
        if len(steps) < 20:
            return None
        sums, lengths = self._sums(replace(self.encoder, steps=steps, nearest=nearest_steps(steps)))
        return (self.observed - sums.sum(axis=0) / lengths.sum()) @ self.whiten

    def _sums(self, encoder: Encoder) -> tuple[np.ndarray, np.ndarray]:
        """Of the statistics over each stretch of track, and the stretches' lengths."""
        starts, ends, _ = pieces(encoder.steps.bounds[:-1], encoder.steps.bounds[1:], 400)
        sums = []
        for batch in batches(ends - starts, BATCH):
            features = encoder.features(starts[batch], ends[batch])
            values = self._per_step(features, infer(self.network, features, self.summaries)[0])
            sums.append(np.add.reduceat(values, bounds_of(features.lengths)[:-1], axis=1).T)
        return np.vstack(sums).astype(float), ends - starts

    def _per_step(self, features: Features, output: Tensor) -> np.ndarray:
        """(statistics, steps)"""
        output = output.T.contiguous()
        kind, mechanism = (output[rows].softmax(dim=0).numpy() for rows in (unet.KIND, unet.MECHANISM))
        change, foreign, bound = output[[unet.CHANGE, unet.FOREIGN, unet.BOUND]].sigmoid().numpy()
        alpha, log_K = output[unet.ALPHA].numpy() - 1, output[unet.LOG_K].numpy().clip(*self.levels[[0, -1]])
        hats = np.maximum(1 - np.abs(log_K - self.levels[:, None]) / (self.levels[1] - self.levels[0]), 0)
        level = np.vstack([hats * (1 - kind[IMMOBILE]), kind[IMMOBILE]])
        size, nearest = np.log(features.energies[:, [0, 12]] + features.floor).T / 2
        surplus = size - log_K
        values = np.stack([np.ones_like(alpha), alpha, alpha**2, change, foreign, surplus, surplus**2])
        stretch = owners(bounds_of(features.lengths))
        lagged = [
            (series - np.roll(series, lag)) ** 2 * (stretch == np.roll(stretch, lag))
            for series in (size, log_K)
            for lag in LAGS
        ]
        others = [bound, nearest, nearest**2, *features.plain[:, [4, 5, 7, 13]].T, *kind[1:], *mechanism]
        return np.vstack([(level[:, None] * values).reshape(-1, len(alpha)), lagged, others])


@dataclass(eq=False)
class Match:
    """Gauss-Newton on |r|² + PULL |θ|², with slopes regressed from simulations at randomly turned dials."""

    twin: Twin
    misfit: float = np.inf  # mean squared residual
    history: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def improve(self, moments: Moments, rng: np.random.Generator) -> Job[None]:
        count = len(self.twin.dials)
        turns = (
            np.linalg.qr(rng.normal(size=(count, count)))[0]
            * np.sqrt(count)
            * max(0.9 ** len(self.history), 0.7)
        )
        turns = np.vstack([turns, -turns.sum(axis=0) / np.sqrt(count), np.zeros((3, count))])
        trials = list(zip(map(self.twin.experiment, turns), rng.spawn(len(turns)), strict=True))
        found = yield from in_parallel(STAGE, lambda trial: moments.residual(*trial), trials)
        if any(each is None for each in found):
            self.misfit = np.inf
            return
        residuals = np.array(found)
        self.history.append((turns - turns.mean(axis=0), residuals - residuals.mean(axis=0)))
        memory = 0.75 ** np.arange(len(self.history))[::-1]
        x, y = (
            np.vstack([m * past[i] for m, past in zip(memory, self.history, strict=True)]) for i in (0, 1)
        )
        slopes = -np.linalg.lstsq(x, y, rcond=None)[0]
        residual = residuals[-3:].mean(axis=0)
        turn = np.linalg.solve(
            slopes @ slopes.T + PULL * np.eye(count), slopes @ residual - PULL * self.twin.dials
        )
        turn *= min(1, LARGEST_TURN / np.abs(turn).max(), 6 / len(self.history))
        misfit = float(np.mean((residual - turn @ slopes) ** 2))
        self.misfit = min(self.misfit * 0.5 + misfit * 0.5, 1.3 * misfit)  # one round's figure is noisy
        self.twin = replace(self.twin, dials=self.twin.dials + turn)
