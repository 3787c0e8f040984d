"""The simulator against closed forms."""

from dataclasses import replace

import numpy as np
import pytest

from napari_uandme.simulation.camera import simulate
from napari_uandme.simulation.experiment import Camera, Component, DiffusiveState, Experiment
from napari_uandme.simulation.mechanisms import move
from napari_uandme.simulation.samples import SAMPLES, sample

BROWNIAN = DiffusiveState((Component(1.0, 0.0),))


def msd(experiment, lag):
    position = simulate(experiment, np.random.default_rng(0)).steps.position
    position = position.reshape(experiment.particles, experiment.frames, -1)
    return ((position[:, lag:] - position[:, :-lag]) ** 2).sum(axis=2).mean()


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("alpha", [0.3, 1.0, 1.5])
def test_msd_is_a_power_law(alpha, dims):
    experiment = Experiment(
        "single_state", (DiffusiveState((Component(alpha, np.log(2)),)),), dimensions=dims, particles=500
    )
    for lag in (1, 10):
        assert msd(experiment, lag) == pytest.approx(2 * dims * 2 * lag**alpha, rel=0.06)


def test_blur_and_error_shift_the_msd_as_berglund_found():
    experiment = Experiment("single_state", (BROWNIAN,), Camera(precision=0.5, exposure=1.0), particles=400)
    for lag in (1, 3):
        assert msd(experiment, lag) == pytest.approx(4 * (lag - 1 / 3) + 4 * 0.25, rel=0.02)


def test_a_corral_holds_the_msd_at_its_radius_squared():
    experiment = Experiment("single_state", (replace(BROWNIAN, radius=5.0),), particles=200)
    assert msd(experiment, 100) == pytest.approx(25, rel=0.06)


def test_switching_follows_the_matrix():
    matrix = np.array([[0.95, 0.05], [0.1, 0.9]])
    experiment = Experiment("multi_state", (BROWNIAN, DiffusiveState()), particles=300, transitions=matrix)
    state = move(experiment, np.random.default_rng(0)).state
    leaves = np.diff(state) != 0
    assert [leaves[state[:, :-1] == each].mean() for each in (0, 1)] == pytest.approx([0.05, 0.1], rel=0.07)


def test_partners_move_as_one():
    experiment = Experiment("dimerisation", (BROWNIAN, BROWNIAN), spacing=8.0, reach=2.0)
    motion = move(experiment, np.random.default_rng(0))
    particle, frame = np.nonzero(motion.partner[:, :-1] >= 0)
    step = np.diff(motion.position, axis=1)
    assert len(frame) > 500
    np.testing.assert_allclose(step[particle, frame], step[motion.partner[particle, frame], frame], atol=1e-9)


def test_missed_points_leave_gaps():
    experiment = Experiment("single_state", (BROWNIAN,), Camera(missed=0.1), particles=100)
    assert (simulate(experiment, np.random.default_rng(0)).steps.gap > 1).mean() == pytest.approx(
        0.1, abs=0.01
    )


@pytest.mark.parametrize("key", SAMPLES)
def test_samples_repeat_with_their_seed(key):
    assert sample(key).table.equals(sample(key).table)
    assert not sample(key).table.equals(sample(key, seed=1).table)
