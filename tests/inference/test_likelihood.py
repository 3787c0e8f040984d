"""The fast likelihood against a dense Cholesky factorisation of the covariance, built by quadrature."""

import numpy as np
import pytest
from scipy.linalg import solve_triangular

from napari_uandme.data.steps import StepArrays
from napari_uandme.inference.likelihood import Grid, Optics, log_likelihoods


def step_covariance(frames, alpha, exposure):
    """For K = 1: average |t|^alpha over both exposures, whose difference has a triangular density."""
    offset = np.linspace(-1, 1, 4000)
    lags = np.arange(frames[-1] + 1)
    mean_power = np.average(np.abs(lags[:, None] + exposure * offset) ** alpha, 1, 1 - np.abs(offset))
    return -np.diff(np.diff(mean_power[np.abs(frames[:, None] - frames)], axis=0), axis=1)


def noise_covariance(variances):
    return np.diff(np.diff(np.diag(variances), axis=0), axis=1)


@pytest.mark.parametrize("exposure", [0.0, 0.6, 1.0])
@pytest.mark.parametrize(("alpha", "K"), [(0.25, 0.5), (0.7, 40.0), (1.0, 0.1), (1.5, 3.0), (1.97, 300.0)])
def test_matches_dense_cholesky_with_gaps_blur_uneven_errors_and_unused_steps(alpha, K, exposure):
    rng = np.random.default_rng(0)
    frames = np.cumsum(rng.choice([1, 2, 7], 100, p=[0.85, 0.12, 0.03]))
    noise, precision = rng.uniform(0.4, 1.8, (100, 2)), np.array([0.5, 0.5, 1.2])
    errors = [noise_covariance(noise[:, axis // 2] * precision[axis] ** 2) for axis in range(3)]
    motion = K * step_covariance(frames, alpha, exposure)
    delta = np.column_stack([np.linalg.cholesky(motion + error) @ rng.normal(size=99) for error in errors])
    used = rng.random(99) > 0.05
    position = np.vstack([np.zeros(3), delta.cumsum(axis=0)])
    steps = StepArrays(position, frames, np.zeros(100, int), noise, np.array([0, 100]))
    grid = Grid.spanning(1e-3, 1e4, fine=True)

    table = log_likelihoods(steps, used, np.array([0]), np.array([99]), grid, Optics(0.5, 1.2, exposure))

    plausible = np.argwhere(table.mobile[0].numpy() > -4)
    for i, j in plausible[:: len(plausible) // 6 + 1]:
        motion, exact = np.exp(grid.log_K[j]) * step_covariance(frames, grid.alpha[i], exposure), 0
        for axis, error in enumerate(errors):
            root = np.linalg.cholesky((motion + error)[used][:, used])
            white = solve_triangular(root, delta[used, axis], lower=True)
            exact -= np.log(np.diag(root)).sum() + white @ white / 2
        assert float(table.mobile[0, i, j]) + table.best[0] == pytest.approx(exact, abs=0.3)
