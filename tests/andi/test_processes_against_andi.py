"""Our five processes have the distributions of the challenge's own generator."""

import numpy as np
import pytest
import stochastic
from andi_datasets.models_theory import models_theory
from andi_datasets.utils_trajectories import normalize
from scipy.stats import ks_2samp

from napari_uandme.processes import simulation

TRACKS = 150
NAMES = ("attm", "ctrw", "fbm", "lw", "sbm")
CASES = [("attm", 0.3), ("attm", 0.9), ("ctrw", 0.4), ("ctrw", 0.9), ("fbm", 0.3), ("fbm", 1.6)]
CASES += [("lw", 1.2), ("lw", 1.8), ("sbm", 0.3), ("sbm", 1.7)]


def statistics(step):
    """Of (tracks, steps, dimensions): tails, ageing, rests, memory and reach."""
    energy = np.square(step).sum(axis=2)
    values = [
        energy.max(axis=1),
        np.median(energy, axis=1),
        energy[:, :20].mean(axis=1),
        energy[:, -200:].mean(axis=1),
        (energy < 1e-12).mean(axis=1),
        (step[:, 1:] * step[:, :-1]).mean(axis=(1, 2)),
        np.square(step[:, :100].sum(axis=1)).sum(axis=1),
    ]
    return np.round(values, 6)


def theirs(name, alpha, dimensions):
    np.random.seed(dimensions)
    stochastic.random.seed(dimensions)
    model = getattr(models_theory(), name)
    axes = normalize(np.reshape([model(1000, alpha, dimensions) for _ in range(TRACKS)], (-1, 1000)))
    return statistics(np.diff(axes).reshape(TRACKS, dimensions, -1).transpose(0, 2, 1))


def ours(name, alpha, dimensions):
    rng = np.random.default_rng(dimensions)
    motions = [simulation.challenge_motion(NAMES.index(name), alpha, dimensions, rng) for _ in range(1000)]
    return statistics(np.array([motion.step for motion in motions]))


def least_p_value(first, second):
    return min(ks_2samp(a, b, method="asymp").pvalue for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize(("name", "alpha"), CASES)
def test_same_distributions(name, alpha, dimensions):
    assert least_p_value(theirs(name, alpha, dimensions), ours(name, alpha, dimensions)) > 1e-4


@pytest.mark.parametrize(("name", "alpha"), CASES[::2])
def test_the_comparison_notices_another_alpha(name, alpha):
    assert least_p_value(theirs(name, alpha, 2), ours(name, alpha + 0.3, 2)) < 1e-4
