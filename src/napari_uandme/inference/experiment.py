"""Fit the experiment itself: one likelihood for its molecules, microscope and tracker."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from napari_uandme.data import model as p
from napari_uandme.data.diffusion import MECHANISMS
from napari_uandme.data.model import Fit, Microscope, Values
from napari_uandme.inference import priors
from napari_uandme.inference.fitting import Likelihood
from napari_uandme.inference.observations import Observations
from napari_uandme.inference.selection import Search
from napari_uandme.inference.uncertainty import estimate
from napari_uandme.jobs import Job, Progress, one_blas_thread, part, thread_count

# Steps on which hypotheses are first compared, and the most that are fitted: beyond those, `priors.DOUBT` rules.
SEARCHED, FITTED = 12_000, 100_000


def fit_experiment(
    seen: Observations,
    microscope: Microscope,
    states: int | None = None,
    plain: bool = False,
    most: int = priors.MOST_STATES,
) -> Job[Fit]:
    """The user may give the number of `states`, and hold every alpha at 1. Raises FloatingPointError if it fails."""
    with _likelihood(seen.sample(FITTED), microscope) as likelihood:
        search = Search(replace(likelihood, seen=likelihood.seen.sample(SEARCHED)), states, plain, most)
        point = yield from part(search.run(), 0, 0.6)
        yield Progress("Fitting the states", 0.6)
        if len(likelihood.seen) > SEARCHED:
            point = search.with_more_data(likelihood, point)
        yield Progress("Fitting the states", 0.75)
        point, doubts = search.settle(point)
        yield Progress("Finding the intervals", 0.9)
        return _checked(estimate(likelihood, point, doubts))


def refit(fit: Fit, seen: Observations) -> Fit:
    """The same hypothesis, fitted to the steps as hand edits leave them. Its states keep their numbers."""
    with _likelihood(seen.sample(FITTED), fit.microscope) as likelihood:
        return _checked(estimate(likelihood, likelihood.climb(fit.model), fit.doubts))


def fit_part(
    whole: Fit,
    seen: Observations,
    microscope: Microscope | None = None,
    time: float = 1.0,
    intervals: bool = True,
) -> Fit:
    """One cell's or region's own estimates of the whole's states. Its frames last `time` of the whole's.

    Its shares, K, alpha and rates follow its own steps. What so few cannot tell, such as the spread between
    particles or the tracker's habits, stays near the whole's.
    """
    old, count, microscope = whole.model, len(whole.model), microscope or whole.microscope
    values, shift = old.values, np.log(whole.tracker.unit / seen.tracker.unit)
    same_fields = len(values.fields) == seen.fields
    vector = values._replace(fields=values.fields if same_fields else np.zeros(seen.fields)).vector()
    model = replace(old, vector=vector, plain=old.plain & old.held)
    start = model.values
    start.states[:, p.LOG_K] += 2 * shift + whole.alpha[:, 0] * np.log(time)
    start.states[old.plain, p.ALPHA] = 1
    start.rates[:] += np.log(time)
    start.shared[[p.ERROR, p.STRAY_SIZE, p.FOCUS]] += shift, shift, -shift
    usual = priors.prior(model, seen, microscope)
    centred = usual._replace(mean=np.where(usual.sd > 0, vector, usual.mean))
    sd = Values.of(centred.sd, count)
    sd.states[:] *= priors.PART_STATE
    sd.shared[~np.isin(np.arange(p.SHARED), [p.ERROR, p.EXPOSURE])] *= priors.PART_SHARED
    sd.shared[p.EXPOSURE] *= priors.PART_SHARED**2 if whole.microscope.exposure is None else 1
    with _likelihood(seen.sample(FITTED), microscope) as likelihood:
        likelihood = replace(likelihood, prior=centred)
        doubts = replace(whole.doubts, rates=whole.doubts.rates * time)
        return _checked(estimate(likelihood, likelihood.climb(model), doubts, rough=not intervals))


def read_states(fit: Fit | None, seen: Observations) -> np.ndarray:
    """(steps, states + 3): each step's posterior, in the columns that `tabulation` names."""
    if fit is None:
        return np.tile(np.array([1, 0, 0, 0], np.float32), (len(seen.data), 1))
    with _likelihood(seen, fit.microscope) as likelihood:
        return likelihood.posterior(fit.model)


def name_mechanism(fit: Fit | None, network: np.ndarray, bounds: np.ndarray) -> tuple[str, dict[str, float]]:
    """One of MECHANISMS or "unclear", and each one's probability.

    The fit says whether molecules switch. Why they do is the network's to say, if the tracks are long enough.
    """
    if fit is None:
        return "unclear", dict(zip(MECHANISMS, network.tolist(), strict=True))
    lengths, chance = np.diff(bounds), fit.doubts.switching
    why = network[1:] / network[1:].sum()
    watched = lengths[lengths >= priors.WATCHED].sum() > lengths.sum() / 2
    why = why if watched else np.eye(len(why))[0]
    probabilities = dict(zip(MECHANISMS, [1 - chance, *(chance * why).tolist()], strict=True))
    switches = fit.steps @ fit.rates.sum(axis=1) / fit.steps.sum() * fit.tracker.tick  # a step
    disputed = watched and network[0] < 1 - priors.SURE
    if chance < 1 - priors.SURE and switches[2] < priors.STILLNESS and not disputed:
        return "single_state", probabilities
    if chance > priors.SURE and why.max() > priors.SURE and why.argmax():
        return MECHANISMS[1 + why.argmax()], probabilities
    if chance > priors.SURE and switches[1] > fit.wrong_links:
        return "multi_state", probabilities
    return "unclear", probabilities


@contextmanager
def _likelihood(seen: Observations, microscope: Microscope) -> Iterator[Likelihood]:
    with ThreadPoolExecutor(thread_count()) as pool, one_blas_thread():
        try:
            yield Likelihood(seen, microscope, pool)
        except (
            np.linalg.LinAlgError,
            ValueError,
        ) as error:  # scipy's complaint of numbers that are not finite
            raise FloatingPointError(error) from error


def _checked(fit: Fit) -> Fit:
    if not all(np.isfinite(each).all() for each in (fit.share, fit.K, fit.alpha, fit.rates, fit.precision)):
        raise FloatingPointError("the estimates are not numbers")
    return fit
