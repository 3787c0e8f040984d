"""From the likeliest parameters to the numbers that users quote, with intervals that treat tracks as the sample.

A quantity f that is estimated at the top of the likelihood has the variance f' H^-1 J H^-1 f' (the sandwich), where
H is the curvature there and J the scatter of the tracks' scores. It is never taken to be under f' H^-1 f'.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.special import expit, logit, ndtri

from napari_uandme.data import model as p
from napari_uandme.data.model import Doubts, ExperimentModel, Fit, Values
from napari_uandme.inference import priors
from napari_uandme.inference.fitting import Likelihood, Point
from napari_uandme.inference.tabulation import WEIGHT, particles, rate_matrix

Z = float(ndtri(0.95))
CURVATURE_STEPS = 6000  # in the sample on which the curvature is measured
NUDGE = 0.02


def estimate(likelihood: Likelihood, point: Point, doubts: Doubts, rough: bool = False) -> Fit:
    """A `rough` estimate saves time where its intervals will not be read."""
    model, tracker, count = point.model, likelihood.seen.tracker, len(point.model)
    unmeasured = np.linalg.inv(point.information), np.zeros((len(point.free), count))
    inverse, share_slopes = unmeasured if rough else _curvature(likelihood, point)

    def errors(slopes: np.ndarray, own: np.ndarray | float = 0.0) -> np.ndarray:
        """`slopes` is (free, quantities); `own` is what each group adds to them other than by the parameters."""
        pull = inverse @ slopes
        sandwich = ((point.scores @ pull + own) ** 2).sum(axis=0) + (
            (pull / point.prior_sd[:, None]) ** 2
        ).sum(axis=0)
        return np.sqrt(np.maximum(sandwich, (slopes * pull).sum(axis=0)))

    def around(value: np.ndarray, sd: np.ndarray, doubt: np.ndarray | float = 0.0) -> np.ndarray:
        return value[..., None] + Z * np.hypot(sd, doubt)[..., None] * [0, -1, 1]

    each = np.zeros(len(model.vector))
    each[point.free] = errors(np.eye(len(point.free)))
    value, sd = model.values, Values.of(each, count)
    moves = ~model.immobile[:, None]

    vectors = np.tile(model.vector, (1 + len(point.free), 1))
    vectors[1 + np.arange(len(point.free)), point.free] += 1e-5
    alphas, Ks = particles(model, Values.of(vectors, count))
    mean = alphas @ WEIGHT
    alpha = around(
        mean[0], errors((mean[1:] - mean[0]) / 1e-5), model_doubt(model, likelihood, "alpha")
    ).clip(0, 2)
    alpha[model.plain] = np.column_stack([np.ones(count), doubts.alpha])[model.plain]
    log_K = around(
        value.states[:, p.LOG_K],
        sd.states[:, p.LOG_K],
        np.sqrt(model_doubt(model, likelihood, "log_K") ** 2 + doubts.log_K),
    )
    K = np.exp(log_K) * moves
    K[model.immobile, 2] = _fastest_unseen(likelihood, point) if model.immobile.any() and not rough else 0
    nodes = np.stack([alphas[0], np.log(Ks[0] + 1e-300)], axis=1)
    spread = np.sqrt((nodes - (nodes @ WEIGHT)[..., None]) ** 2 @ WEIGHT) * moves

    share, spots = point.shares, point.steps / point.stepping
    own = (spots - share * spots.sum(axis=1, keepdims=True)) / spots.sum()
    # Resampling cannot know of the molecules that a few tracks happen to lack.
    counting = share * (1 - share) / (1 + np.count_nonzero(likelihood.seen.lengths))
    share_sd = np.sqrt(np.maximum(errors(share_slopes, own) ** 2, counting)) / (share * (1 - share) + 1e-12)
    shares = expit(around(logit(share), share_sd, priors.DOUBT["logit_share"]))

    rates = np.exp(around(value.rates, sd.rates, priors.DOUBT["log_rate"]))
    if not model.switching:
        rates = doubts.rates[..., None] * [0, 0, 1]
    common = np.zeros((len(model.vector), 1))  # the error of the mean field
    Values.of(common[:, 0], count).shared[p.ERROR], common[-len(value.fields) :] = 1, 1 / len(value.fields)
    precision = np.exp(around(model.vector @ common, errors(common[point.free])))[0] * tracker.unit
    exposure = likelihood.microscope.exposure
    return Fit(
        model,
        likelihood.microscope,
        tracker,
        doubts,
        share=shares,
        K=K * tracker.unit**2,
        alpha=alpha * moves,
        rates=rates * (1 - np.eye(count))[..., None],
        mean_K=Ks[0] @ WEIGHT * tracker.unit**2,
        spread=spread,
        steps=point.steps.sum(axis=0).clip(1e-9),
        precision=precision,
        axial_ratio=float(np.exp(value.shared[p.AXIAL_RATIO])),
        exposure=expit(around(value.shared, sd.shared)[p.EXPOSURE])
        if exposure is None
        else np.full(3, exposure),
        focal_depth=float(tracker.unit / np.exp(value.shared[p.FOCUS])) if model.defocus else None,
        search_radius=_search_radius(likelihood, point, Ks[0]),
        wrong_links=max(point.wrong, 0) / len(likelihood.seen),
    )


def model_doubt(model: ExperimentModel, likelihood: Likelihood, quantity: str) -> np.ndarray:
    """The standard deviation in each state's alpha or log K that no amount of data removes."""
    exposure = likelihood.microscope.exposure
    blur = expit(model.values.shared[p.EXPOSURE]) if exposure is None else exposure
    return np.hypot(
        priors.DOUBT[quantity], priors.SWITCH_DOUBT * blur * np.diag(rate_matrix(model, model.values))
    )


def _curvature(likelihood: Likelihood, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """H^-1, and the slopes of the shares, by finite differences on a sample."""
    sampled = replace(likelihood, seen=likelihood.seen.sample(CURVATURE_STEPS))
    here, ratio = sampled.at(point.model), len(likelihood.seen) / len(sampled.seen)
    from_prior = np.diag(point.prior_sd**-2)
    curvature, slopes = point.information.copy(), np.zeros((len(point.free), len(point.model)))
    # The fields' own errors are many and hardly matter, and what the data do not tell needs no measuring.
    told = (point.free < len(point.model.vector) - likelihood.seen.fields) & ~point.pinned
    told &= (np.diag(point.information) > 2 * point.prior_sd**-2) | (len(point.scores) < 2 * len(point.free))
    for column in np.flatnonzero(told):
        there = sampled.at(sampled.moved(here, NUDGE * (np.arange(len(told)) == column)))
        if moved := (there.model.vector - here.model.vector)[point.free[column]]:
            change = (here.gradient - there.gradient) / moved - from_prior[column]
            curvature[told, column] = (ratio * change + from_prior[column])[told]
            slopes[column] = (there.shares - here.shares) / moved
    # A sample can be flat, or worse, where all the data are not.
    values, vectors = eigh((curvature + curvature.T) / 2, point.information)
    return vectors / values.clip(0.25) @ vectors.T, slopes


def _fastest_unseen(likelihood: Likelihood, point: Point) -> float:
    """The K at which plain diffusion would fit the immobile state worse, by the margin of a 95% upper bound."""
    sampled, model = replace(likelihood, seen=likelihood.seen.sample(CURVATURE_STEPS)), point.model
    still = sampled.at(model).value
    for log_K in 2 * model.values.shared[p.ERROR] + np.arange(-9.0, 4):
        moving: ExperimentModel = replace(
            model,
            vector=model.vector.copy(),
            immobile=model.immobile & False,
            plain=model.plain | model.immobile,
        )
        moving.values.states[model.immobile, : p.K_SKEW] = log_K, 1, -2, -3
        if sampled.at(moving).value + (log_K / priors.STATE[p.LOG_K][1]) ** 2 / 2 < still - Z**2 / 2:
            break
    return float(np.exp(log_K))


def _search_radius(likelihood: Likelihood, point: Point, K: np.ndarray) -> float | None:
    """The longest step, if the steps stop there although the model expects several beyond it."""
    seen, tracker = likelihood.seen, likelihood.seen.tracker
    longest = float(
        np.sqrt((seen.data[seen.gaps[seen.codes[:, 0], 1] == 0, :, :2] ** 2).sum(axis=(1, 2)).max())
    )
    has_edge = tracker.radius[0] < 1.12 * longest
    beyond = point.steps.sum(axis=0) @ np.exp(-(longest**2) / (4 * K * tracker.tick + 1e-300)) @ WEIGHT
    return longest * tracker.unit if has_edge and beyond + point.wrong > priors.EDGE_STEPS / 2 else None
