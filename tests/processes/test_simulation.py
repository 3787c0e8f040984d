import numpy as np
import pytest

from napari_uandme.processes.simulation import CTRW, FBM, LEVY_WALK, SBM, motion, observe, splice


def ensemble(process, alpha, steps, tracks=1500):
    rng = np.random.default_rng(0)
    return np.array([motion(process, alpha, steps, 2, rng).step for _ in range(tracks)])


@pytest.mark.parametrize(("process", "alpha"), [(FBM, 0.4), (FBM, 1.6), (SBM, 0.8), (SBM, 1.5), (CTRW, 0.5)])
def test_the_ensemble_spreads_with_exponent_alpha(process, alpha):
    msd = np.square(ensemble(process, alpha, 500).cumsum(axis=1)).mean(axis=(0, 2))
    assert np.log10(msd[499] / msd[49]) == pytest.approx(alpha, abs=0.08)


def test_a_levy_walk_keeps_its_speed_and_turns_only_between_flights():
    step, episode = motion(LEVY_WALK, 1.5, 500, 3, np.random.default_rng(0))
    assert np.allclose(np.linalg.norm(step, axis=1), 1)
    assert np.array_equal(np.diff(step, axis=0).any(axis=1), np.diff(episode) > 0)


def test_a_splice_changes_after_the_given_number_of_steps():
    rng = np.random.default_rng(0)
    first, second = motion(FBM, 0.5, 30, 1, rng), motion(SBM, 1.5, 30, 1, rng)
    joined = splice(first, second, 7, 20)
    assert np.array_equal(joined.step, [*first.step[:7], *second.step[7:20]])
    assert np.flatnonzero(np.diff(joined.episode)).tolist() == [6]


def test_full_smear_correlates_brownian_steps_as_an_open_shutter_does():
    rng = np.random.default_rng(0)
    seen = np.diff(observe(rng.normal(size=(100_000, 1)), 0, rng, smear=0.21)[:, 0])
    assert seen.var() == pytest.approx(2 / 3, abs=0.015)
    assert np.mean(seen[1:] * seen[:-1]) == pytest.approx(1 / 6, abs=0.015)
