"""Our five mechanisms have the statistics of the 2024 challenge's own generator."""

import numpy as np
import pytest
import stochastic
from andi_datasets.models_phenom import models_phenom

from napari_uandme.simulation.experiment import Component, DiffusiveState, Experiment, ball_volume
from napari_uandme.simulation.mechanisms import move

COUNT, FRAMES, BOX = 150, 150, 200.0
FAST, SLOW = DiffusiveState((Component(1.2, 0.0),)), DiffusiveState((Component(0.5, np.log(0.05)),))
TWO = {"Ds": np.array([[1, 0], [0.05, 0]]), "alphas": np.array([[1.2, 0], [0.5, 0]])}
ONE = {"Ds": [1, 0], "alphas": [1.2, 0]}
MATRIX = np.array([[0.97, 0.03], [0.06, 0.94]])


def cover(sites, radius):
    return sites * ball_volume(radius, 2) / BOX**2


CASES = {
    "single_state": ("single_state", ONE, (FAST,), {}),
    "multi_state": ("multi_state", TWO | {"M": MATRIX}, (FAST, SLOW), {"transitions": MATRIX}),
    "dimerisation": (
        "dimerization",
        TWO | {"r": 1, "Pb": 1, "Pu": 0.05},
        (FAST, SLOW),
        {"reach": 2.0, "release": 0.05},
    ),
    "confinement": (
        "confinement",
        TWO | {"r": 3, "Nc": 40, "trans": 0.1},
        (FAST, SLOW),
        {"reach": 3.0, "coverage": cover(40, 3), "release": 0.1},
    ),
    "traps": (
        "immobile_traps",
        ONE | {"r": 1, "Nt": 300, "Pb": 0.7, "Pu": 0.05},
        (FAST, DiffusiveState()),
        {"reach": 1.0, "coverage": cover(300, 1), "binding": 0.7, "release": 0.05},
    ),
}


def statistics(position, K):
    """Of (particles, frames, ...): the free steps' size and memory, then the caught share and the switching."""
    step, free = np.diff(position, axis=1), K > 0.5
    settled = free[:, :-2] & free[:, 1:-1] & free[:, 2:]
    energy, product = (step[:, 1:] ** 2).sum(axis=2), (step[:, 1:] * step[:, :-1]).sum(axis=2)
    return energy[settled].mean(), product[settled].mean(), 1 - free.mean(), (np.diff(free) != 0).mean()


@pytest.mark.parametrize("mechanism", CASES)
def test_statistics_agree(mechanism):
    name, theirs, states, ours = CASES[mechanism]
    np.random.seed(0)
    stochastic.random.seed(0)
    position, labels = getattr(models_phenom(), name)(N=COUNT, T=FRAMES, L=BOX, **theirs)[:2]
    expected = statistics(position.swapaxes(0, 1), labels[..., 1].T)
    experiment = Experiment(
        mechanism, states, frames=FRAMES, particles=4 * COUNT, spacing=BOX / COUNT**0.5, **ours
    )
    motion = move(experiment, np.random.default_rng(0))
    found = statistics(motion.position, motion.parameters[..., 1])
    assert found[0] == pytest.approx(expected[0], rel=0.06)
    assert found[1] == pytest.approx(expected[1], abs=0.15)
    assert found[2:] == pytest.approx(expected[2:], rel=0.3)
