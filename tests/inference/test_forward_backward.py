"""The kernel against a dense Gaussian likelihood, and its gradient against differences."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from napari_uandme.data import model as p
from napari_uandme.data.model import ExperimentModel, Microscope
from napari_uandme.data.steps import StepArrays, bounds_of
from napari_uandme.inference.fitting import Likelihood
from napari_uandme.inference.observations import Observations, measure_tracker
from napari_uandme.inference.priors import prior


def filmed(rng, dims, lengths):
    """Any tracks will do: with gaps, uneven errors, two fields, and steps of two sizes."""
    count = sum(lengths)
    position = np.cumsum(
        rng.normal(size=(count, dims)) * rng.choice([0.4, 1.2], count // 5 + 1).repeat(5)[:count, None], 0
    )
    frame = np.concatenate([np.cumsum(rng.choice([1, 1, 1, 1, 2], n)) for n in lengths])
    field = np.repeat(np.arange(len(lengths)) * 2 // len(lengths), lengths)
    return StepArrays(position, frame, field, rng.uniform(0.5, 1.5, (count, 2)), bounds_of(np.array(lengths)))


def likelihood_of(steps, states, exposure):
    tracker = replace(measure_tracker(steps), unit=1.0, radius=np.array([1e3, 1e3]))
    seen = Observations.of(steps, np.zeros(len(steps), bool), tracker).for_fitting(steps)
    likelihood = Likelihood(seen, Microscope(exposure, 0.3, False), ThreadPoolExecutor(1))
    size, no = (p.COLUMNS + states) * states + p.SHARED + seen.fields, np.zeros(states, bool)
    model = ExperimentModel(np.zeros(size), no, no, False, True, True)
    return likelihood, replace(model, vector=prior(model, seen, likelihood.microscope).mean)


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("alpha", [0.4, 1.0, 1.7])
def test_one_state_has_the_likelihood_of_fractional_motion_with_error(dims, alpha):
    rng = np.random.default_rng(dims)
    frame = np.cumsum(rng.choice([1, 1, 1, 2], 20))
    noise, lags = rng.uniform(0.5, 1.5, 20), np.abs(frame[:, None] - frame)
    positions = frame[:, None] ** alpha + frame**alpha - lags**alpha + np.diag(0.3**2 * noise)  # K = 1
    covariance = np.diff(np.diff(positions, axis=0), axis=1)
    values = []
    for _ in range(2):  # the likelihoods of two tracks, whose constants cancel
        delta = rng.multivariate_normal(np.zeros(19), covariance, dims)
        position = np.vstack([np.zeros(dims), delta.T.cumsum(axis=0)])
        steps = StepArrays(
            position, frame, np.zeros(20, int), np.column_stack([noise, noise]), np.array([0, 20])
        )
        likelihood, model = likelihood_of(steps, 1, 0.0)
        model = replace(model, defocus=False)
        model.values.states[0, : p.K_SKEW] = 0, alpha, -12, -12
        model.values.shared[p.AXIAL_RATIO] = 0
        model.values.shared[
            [p.ERROR_SPREAD, p.ERROR_TAIL, p.MOTION_TAIL, p.CAPTURE, p.LATE_CAPTURE, p.STRAY]
        ] = -20
        fixed = prior(model, likelihood.seen, likelihood.microscope)._replace(mean=model.vector)
        fixed = fixed._replace(low=np.full(len(model.vector), -99))
        ours = replace(likelihood, prior=fixed).at(model).value
        values.append(ours - multivariate_normal(cov=covariance).logpdf(delta).sum())
    assert values[0] == pytest.approx(values[1], abs=0.003 if alpha == 1 else 0.35)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_the_gradient_is_that_of_the_likelihood(dims):
    rng = np.random.default_rng(dims)
    likelihood, model = likelihood_of(filmed(rng, dims, rng.integers(4, 50, 12)), 2, None)
    model.values.states[:, : p.K_SKEW] = [[-2.5, 0.7, -1, -2], [-0.3, 1.3, -1, -2]]
    point = likelihood.at(model)
    nudges = 0.01 * np.eye(len(point.free))
    ups, downs = (
        [likelihood.at(likelihood.moved(point, sign * each)).value for each in nudges] for sign in (1, -1)
    )
    assert point.gradient == pytest.approx((np.array(ups) - downs) / 0.02, rel=0.01, abs=0.05)
    assert point.steps.sum() == pytest.approx(len(likelihood.seen), rel=1e-3)
    assert likelihood.posterior(model)[:, :2].sum(axis=1) == pytest.approx(1, abs=1e-3)
