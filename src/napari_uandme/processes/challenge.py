"""The three tasks of the 2020 AnDi Challenge."""

from collections.abc import Sequence

import numpy as np

from napari_uandme.data.steps import StepArrays, bounds_of
from napari_uandme.errors import UandmeError
from napari_uandme.io.andi2020 import Trajectory
from napari_uandme.jobs import Job, part
from napari_uandme.network.model import Model
from napari_uandme.processes.classification import median_alpha, pooled
from napari_uandme.processes.features import (
    CHALLENGE,
    CHALLENGE_2020,
    SPLICED,
    SPLICED_2020,
    axis_units,
)
from napari_uandme.processes.model import changes, posteriors
from napari_uandme.processes.simulation import LONGEST, PRIOR

VIEWS = 2
UNEVEN = 1.5  # the median ratio of two axes' steps is 1.1 in today's files, and 2.5 in those of 2020


def solve(
    model: Model, trajectories: Sequence[Trajectory], task: int, *, pool: bool = True
) -> Job[np.ndarray]:
    """The rows of a submission. With `pool`, tasks 1 and 2 learn their prior from all of the trajectories."""
    dimensions = np.array([position.shape[1] for _, position in trajectories])
    change, posterior = np.zeros(len(dimensions)), np.zeros((len(dimensions), 1 + (task == 3), *PRIOR.shape))
    for line, position in trajectories:
        if task == 3 and not 2 <= len(position) - 1 <= LONGEST:
            raise UandmeError(
                f"Task 3 takes 3 to {LONGEST + 1:,} points, but line {line} has {len(position):,}."
            )
    positions, setting = [position for _, position in trajectories], SPLICED if task == 3 else CHALLENGE
    if axes_are_uneven(positions):
        positions = [
            position / axis_units(position) if len(position) > 1 else position for position in positions
        ]
        setting = SPLICED_2020 if task == 3 else CHALLENGE_2020
    for count in np.unique(dimensions):
        these = np.flatnonzero(dimensions == count)
        steps = as_steps([positions[i] for i in these])
        span = (dimensions < count).mean(), (dimensions <= count).mean()
        if task == 3:
            change[these], posterior[these] = yield from part(changes(model, steps, setting, VIEWS), *span)
        else:
            job = posteriors(model, steps, setting, VIEWS)
            posterior[these, 0] = yield from part(job, *span)
    if task == 3:
        sides = np.stack([posterior.sum(axis=-1).argmax(axis=-1), median_alpha(posterior)], axis=-1)
        return np.column_stack([dimensions, change.round(), sides.reshape(-1, 4)])
    whole = pooled(posterior[:, 0]) if pool else posterior[:, 0]
    return np.column_stack([dimensions, median_alpha(whole) if task == 1 else whole.sum(axis=-1)])


def axes_are_uneven(positions: Sequence[np.ndarray]) -> bool:
    """Whether each axis has a scale of its own, as the generator of 2020 gave it."""
    units = [axis_units(position[:, :2]) for position in positions if min(position.shape) > 1]
    return bool(units) and bool(np.median(np.max(units, axis=1) / np.min(units, axis=1)) > UNEVEN)


def as_steps(positions: Sequence[np.ndarray]) -> StepArrays:
    """Tracks without gaps, each (points, dimensions)."""
    frame = np.concatenate([np.arange(len(position)) for position in positions])
    bounds = bounds_of(np.array([len(position) for position in positions]))
    return StepArrays(np.vstack(positions), frame, np.zeros_like(frame), np.ones((len(frame), 2)), bounds)
