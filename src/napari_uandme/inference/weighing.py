"""Each step's probability of a change, from the network's reading and the fitted model's together.

The network knows partners, places and cameras, and the fit knows this experiment's states and rates. A small
perceptron, trained on simulations (`training.weighing`), looks at both around a step and weighs them.
"""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from napari_uandme.data.model import ERROR_TAIL, MOTION_TAIL, Fit
from napari_uandme.data.steps import owners
from napari_uandme.inference.tabulation import EARLY, LATE, WRONG
from napari_uandme.jobs import Job, in_parallel
from napari_uandme.network.prediction import Prediction

WEIGHTS = Path(__file__).with_name("weighing.safetensors")
WIDE, NARROW = (
    np.arange(-7, 8),
    np.arange(-4, 4),
)  # steps seen of the probabilities of a change, and of the rest
NEGLIGIBLE = 0.004  # where both give less, there is nothing to weigh
BATCH = 20_000


class Opinions:
    """What the perceptron reads."""

    def __init__(self, prediction: Prediction, fit: Fit, posterior: np.ndarray, bounds: np.ndarray) -> None:
        states, switch = posterior[:, :EARLY], posterior[:, EARLY].copy()
        switch[1:] += posterior[:-1, LATE]
        switch[bounds[bounds < len(switch)]] = 0
        self.bounds, self.track = bounds, owners(bounds)
        self.steps = np.flatnonzero(np.maximum(switch, prediction.change) > NEGLIGIBLE)
        size = np.log(fit.K[:, 0] + fit.precision[0] ** 2).astype(np.float32)
        self.changes = np.sqrt(np.column_stack([prediction.change, switch]).clip(0))
        self.others = np.column_stack(
            [
                states @ ((size - size.min()) / (np.ptp(size) + np.float32(0.3))),
                np.einsum("ij,ij->i", states, states),
                posterior[:, WRONG],
                prediction.foreign,
                prediction.partner >= 0,
            ]
        )
        switches = fit.steps @ fit.rates[..., 0].sum(axis=1) / fit.steps.sum() * fit.tracker.tick
        tails = fit.model.values.shared[[ERROR_TAIL, MOTION_TAIL]] / 4 + 1
        changes = switch.sum() + 1, prediction.change.sum() + 1
        self.whole = np.r_[
            prediction.mechanisms,
            tails,
            np.sqrt([switches, fit.wrong_links, prediction.foreign.mean()]) * 4,
            np.ptp(size) / 4,
            np.log(fit.steps.sum()).clip(max=9) / 4 - 2,
            fit.exposure[0],
            changes[0] / sum(changes),
        ]

    def around(self, steps: np.ndarray) -> np.ndarray:
        """(steps, features)"""
        first, end = (self.bounds[self.track[steps] + side][:, None] for side in (0, 1))
        wide, narrow = steps[:, None] + WIDE, steps[:, None] + NARROW
        changes = self.changes[wide.clip(first, end - 1)] * ((wide >= first) & (wide < end))[..., None]
        parts = [
            changes.reshape(len(steps), -1),
            self.others[narrow.clip(first, end - 1)].reshape(len(steps), -1),
            np.log(self.changes[steps] ** 2 + 1e-4) / 4,
            3 / (1 + np.hstack([steps[:, None] - first, end - steps[:, None]])),
            np.tile(self.whole, (len(steps), 1)),
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)


def weigh_changes(
    prediction: Prediction, fit: Fit, posterior: np.ndarray, bounds: np.ndarray
) -> Job[np.ndarray]:
    """The probability that a segment starts with each step."""
    opinions, change = Opinions(prediction, fit, posterior, bounds), prediction.change.copy()
    *hidden, last = _layers()

    def weigh(steps: np.ndarray) -> None:
        x = opinions.around(steps)
        for weight, bias in hidden:
            x = np.maximum(x @ weight + bias, 0)
        change[steps] = (1 + np.tanh((x @ last[0] + last[1])[:, 0] / 2)) / 2

    work = [opinions.steps[start : start + BATCH] for start in range(0, len(opinions.steps), BATCH)]
    yield from in_parallel("Placing change points", weigh, work)
    return change


@cache
def _layers() -> list[tuple[np.ndarray, np.ndarray]]:
    saved = load_file(WEIGHTS)
    return [(saved[f"weight_{n}"], saved[f"bias_{n}"]) for n in range(len(saved) // 2)]
