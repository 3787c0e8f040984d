import numpy as np
import pytest
from scipy.linalg import toeplitz

from napari_uandme.processes import evidence
from napari_uandme.processes.features import MICROSCOPE, Blocks, process_features


def features(step, counts):
    setting, age = np.full(len(counts), MICROSCOPE), np.zeros(len(counts))
    return process_features(step, np.ones(len(step), int), np.array(counts), setting, age, phase=1)


def covariances(count):
    """Of the steps under every hypothesis, written out in full."""
    lag, time = np.arange(count), np.arange(1, 1001)
    error = toeplitz(np.r_[2, -1, np.zeros(count - 2)])
    for noise in evidence.NOISE:
        for alpha in evidence.GRID.astype(float):
            a = min(alpha, 1.96)
            memory = toeplitz((lag + 1) ** a + np.abs(lag - 1) ** a - 2 * lag**a) / 2
            yield memory + error * noise**2 * (1 - 999 ** (a - 2))
            kicks = np.diff(time**alpha)
            yield np.diag(kicks[:count] / kicks.mean()) + error * noise**2


@pytest.mark.parametrize("seed", range(4))
def test_the_best_misfit_is_that_of_the_exact_gaussian_likelihood(seed):
    rng, count = np.random.default_rng(seed), 41
    hypotheses = list(covariances(count))
    step = np.linalg.cholesky(hypotheses[rng.integers(len(hypotheses))]) @ rng.normal(size=(count, 2))
    step /= step.std()
    exact = min(
        np.log(np.mean(step * np.linalg.solve(c, step))) + np.linalg.slogdet(c)[1] / count for c in hypotheses
    )
    blocks = Blocks(np.array([count]), phase=2)
    found = evidence.evidence(step, blocks.step[:, 0], blocks.step[:, -1] + 1, blocks.lengths)
    assert found[[0, -1], [1, 0], evidence.MISFIT] == pytest.approx(exact, abs=2e-3)


def test_a_track_s_features_depend_on_no_other_track():
    step = np.random.default_rng(0).normal(size=(150, 3)) * np.repeat([100, 1, 0.01], [80, 33, 37])[:, None]
    together, alone = features(step, [80, 33, 37]), features(step[80:113], [33])
    rows = slice(together.lengths[0], together.lengths[:2].sum())
    for mine, expected in zip(together[:4], alone[:4], strict=True):
        np.testing.assert_allclose(mine[rows], expected, atol=1e-4)
    np.testing.assert_allclose(together.conditions[1], alone.conditions[0], atol=1e-4)
