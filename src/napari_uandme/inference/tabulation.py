"""From a model's parameters to the tables of `forward_backward`, for a stack of parameter vectors at once."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm
from scipy.special import erf, expit, exprel, ndtr, ndtri, softmax

from napari_uandme.data import model as p
from napari_uandme.data.model import ExperimentModel, Values
from napari_uandme.inference.covariance import SHORT_TIME, short_terms
from napari_uandme.inference.forward_backward import NODES, Tables
from napari_uandme.inference.observations import CUT, OPEN, Observations

ALPHA_RANGE = (0.03, 1.998)
# Multiplies a switch's weight in a step that is open, uncut or cut by hand. A cut lies at its step's start.
BY_HAND = np.array([[1, 1, 1], [0, 0, 0], [1e4, 0, 0]])
# A switch falls anywhere in a step: Gauss-Legendre nodes for the share of it that is spent in the earlier state.
BEFORE, BEFORE_WEIGHT = np.array([0.1127, 0.5, 0.8873]), np.array([5, 8, 5]) / 18
# Columns of a step's posterior, after the states: a switch nearer its start, one nearer its end, and a wrong link.
EARLY, LATE, WRONG = -3, -2, -1


def _nodes() -> tuple[np.ndarray, np.ndarray]:
    """Weights, and three uncorrelated standard normal scores on a lattice: for log K, alpha and the error."""
    number = np.arange(NODES) - (NODES - 1) / 2
    first = number * 3.1 / number[-1]
    weight = softmax(-(first**2) / 2)
    scores = np.array([first, *(ndtri((0.5 + number * turn) % 1) for turn in (0.7639320225, 1.1547005384))])
    return weight, np.linalg.solve(np.linalg.cholesky(scores * weight @ scores.T), scores)


WEIGHT, SCORES = _nodes()


class Tabulated(NamedTuple):
    """The first axis of each is the stack's."""

    tables: Tables
    stepping: np.ndarray  # (states,) the chance that a spot starts a step of a track in the file
    swapped: np.ndarray  # (kinds, routes of switches) the share of each one's weight that is a swap of tracks


class Routes(NamedTuple):
    """Switches, captures by another molecule, returns to the same state, and stray points and their returns."""

    ends: np.ndarray
    meaning: np.ndarray
    pairs: tuple[np.ndarray, np.ndarray]


@cache
def routes_of(states: int) -> Routes:
    own, state = np.eye(states), range(states)
    pairs = np.nonzero(1 - own)
    rows = [
        (i, j, *(own[i] * earlier + own[j] * (1 - earlier)), 1 - earlier, earlier, 0)
        for i, j in zip(*pairs, strict=True)
        for earlier in (0, 0.5, 1)
    ]
    rows += [(i, j, *own[i], 0, 0, 1) for i in state for j in state]
    rows += [(i, i, *own[i], 0, 0, 0) for i in state]
    rows += [(i, states + i, *own[i], 0, 0, 1) for i in state] + [
        (states + i, i, *own[i], 0, 0, 1) for i in state
    ]
    table = np.array(rows)
    return Routes(
        table[:, :2].astype(np.uint8), table[:, 2:].T.astype(np.float32, order="C"), (pairs[0], pairs[1])
    )


def particles(model: ExperimentModel, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """Each node's alpha and K: (..., states, NODES). Alpha is a Gaussian cut to its range."""
    centre = np.where(model.plain[:, None], 1, values.states[..., [p.ALPHA]])
    spread = np.exp(values.states[..., [p.ALPHA_SPREAD]])
    low, high = (ndtr(np.clip((edge - centre) / spread, -30, 30)) for edge in ALPHA_RANGE)
    level = np.clip(low + (high - low) * ndtr(SCORES[1]), 1e-300, 1 - 1e-16)
    alpha = np.where(
        model.immobile[:, None] | model.held, 1, np.clip(centre + spread * ndtri(level), *ALPHA_RANGE)
    )
    skewed = SCORES[0] * exprel(-values.states[..., [p.K_SKEW]] * SCORES[0])
    log_K = values.states[..., [p.LOG_K]] + np.exp(values.states[..., [p.K_SPREAD]]) * skewed
    return alpha, np.exp(log_K.clip(-25, 25)) * ~model.immobile[:, None]


def rate_matrix(model: ExperimentModel, values: Values) -> np.ndarray:
    """The generator Q, per frame."""
    rates = np.exp(values.rates) * (1 - np.eye(len(model))) * model.switching
    return rates - np.eye(len(model)) * rates.sum(axis=-1, keepdims=True)


def stays_in_focus(variance: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
    """The chance that a molecule, anywhere in a slab, is still in it after a Gaussian step in z."""
    u = depth / np.sqrt(2 * variance + 1e-30)
    return erf(u) + np.expm1(-(u**2)) / (u * np.sqrt(np.pi))


def tabulate(
    model: ExperimentModel, vectors: np.ndarray, seen: Observations, exposure: float | None
) -> Tabulated:
    """Arrays are (stack, gaps, states, NODES), or have some of those axes."""
    values, count, stack = Values.of(vectors, len(model)), len(model), len(vectors)
    shared, tracker, dims = values.shared.T[..., None, None], seen.tracker, seen.dimensions
    duration, missed, frequency = seen.gaps.T
    missed, radius = missed[:, None, None] > 0, tracker.radius[missed.astype(int), None, None]
    (i, j), own = routes_of(count).pairs, np.eye(count)

    # Molecules, blurred by the exposure.
    alpha, K = particles(model, values)
    K = K * tracker.tick**alpha
    K /= (1 + (K / tracker.radius[0] ** 2) ** 4) ** 0.25  # far beyond the radius, all are alike
    lit = expit(values.shared[:, p.EXPOSURE]) if exposure is None else np.full(stack, exposure)
    terms = short_terms(alpha.reshape(stack, -1), lit / max(tracker.tick, 1), duration.copy())
    terms = terms.reshape(stack, -1, 6, count, NODES).swapaxes(2, 3)
    terms[..., :4, :] *= K[:, None, :, None]
    motion = terms[..., 0, :]
    mean_motion = motion @ WEIGHT

    # The localisation error. A state that does not move spends its best nodes on the error's spread.
    error = np.exp(2 * shared[p.ERROR])
    brightness = np.exp(
        2 * np.exp(shared[p.ERROR_SPREAD]) * np.where(model.immobile[:, None], SCORES[0], SCORES[2])
    )
    noise = error * brightness / (brightness @ WEIGHT)[..., None]
    noisy = 1 / (1 + motion / (2 * noise[:, None]))
    room = 1 / (1 + (20 * motion / radius**2) ** 4)  # a tail beyond the search radius could pass for any loss
    tail = (
        expit(shared[p.ERROR_TAIL, :, None]) * noisy**2
        + expit(shared[p.MOTION_TAIL, :, None]) * (1 - noisy) ** 2 * room
    )
    widening = 1 + 3 * tail
    height = widening ** (dims / 2)

    # Where a spot is next linked: in the next frame, after a gap, or never.
    onward = expit(shared[p.SURVIVAL]) * np.ones_like(K)
    if model.defocus:
        onward = onward * stays_in_focus(
            motion[:, np.argmax(frequency * ~missed[:, 0, 0])], np.exp(-shared[p.FOCUS])
        )
    returns = (1 - onward) * expit(values.states[..., [p.RETURN]]) * missed.any()
    linked = np.where(missed, returns[:, None], onward[:, None])
    mean_linked = linked @ WEIGHT
    Q = rate_matrix(model, values)[:, None] * (tracker.tick * duration[:, None, None])
    _, example, alike = np.unique(values.rates.reshape(stack, -1), True, True, axis=0)
    P = expm(Q[example])[alike.ravel()] if model.switching else own + Q
    leaving = -np.einsum("...ii->...i", Q)
    stays = np.exp(-leaving)

    def between(each: np.ndarray) -> np.ndarray:
        return each[..., i, None] * BEFORE + each[..., j, None] * (1 - BEFORE)

    def inside(variance: np.ndarray) -> np.ndarray:
        return _within(radius**2 / (2 * (variance + 2 * error[:, None])), dims)

    switch_variance, switch_linked = between(mean_motion), between(mean_linked) * BEFORE_WEIGHT
    switch = P[..., i, j, None] * switch_linked
    visited = (Q * (1 - own) @ mean_motion[..., None])[..., 0] / (leaving + 1e-30)
    back_variance = (2 * mean_motion + visited) / 3
    back = (np.einsum("...ii->...i", P) - stays).clip(0) * mean_linked
    staying = linked * stays[..., None]

    T = np.zeros((stack, count, count))  # from one spot's state to the next's
    T[:, i, j] = np.einsum("mgrf,g->mr", switch * inside(switch_variance), frequency)
    T += own * np.einsum("mgsx,g->ms", back[..., None] * inside(back_variance[..., None]), frequency)[:, None]
    surprise = (
        motion * (1 - np.maximum(2 ** (alpha - 1) - 1, 0) ** 2)[:, None]
    )  # a persistent step repeats the last
    goes_on = np.einsum("mgsn,g->msn", staying * inside(surprise), frequency)
    lost = (1 - goes_on - T.sum(axis=-1, keepdims=True)).clip(1e-7, 0.98)
    mean_lost, entry = lost @ WEIGHT, softmax(values.states[..., p.ENTRY], axis=-1)
    capture = expit(shared[[p.CAPTURE, p.LATE_CAPTURE], :, 0, 0].T) / 2 * [1, missed.any()]
    captured = mean_lost[..., None] * entry[:, None]
    T += own * (goes_on @ WEIGHT)[:, None] + captured * capture.sum(axis=-1)[:, None, None]
    end = lost * (1 - capture.sum(axis=-1))[:, None, None]
    # Tracks start where others end, so that the nodes that are soon lost start more of them.
    first = (1 - goes_on).clip(1e-7) * (1 - end) * WEIGHT
    first *= (entry / first.sum(axis=-1))[..., None]
    stepping, spots = _selection(entry, T, tracker.fewest_points)

    # The tracker's mistakes. A Gaussian far wider than the search radius is uniform within it.
    wide = np.broadcast_to(16 * radius**2, (stack, len(duration), 1, 1))
    captures = captured[:, None] * capture[:, missed[:, 0, 0].astype(int), None, None] / inside(wide)
    stray, stray_variance = expit(shared[p.STRAY]), mean_motion + np.exp(2 * shared[p.STRAY_SIZE])
    # Some links go astray for good although no molecule was lost.
    captures = captures + (stray / 2 * mean_linked)[..., None] * entry[:, None, None] / inside(wide)
    strays = stray * mean_linked
    gap, distance, mark = seen.kinds[:, 0].astype(int), seen.kinds[:, 1, None], seen.kinds[:, 2, None]
    apart = np.sqrt(mean_motion[..., i] + mean_motion[..., j] + 4 * error)[:, gap] * np.exp(
        shared[p.SWAP_REACH]
    )
    swap = expit(shared[p.SWAP]) * spots[:, None, j] * 1.8 * ndtr(-distance / apart)
    keep = (1 - swap @ own[i]) * (1 - 1.5 * stray)
    switch = switch[:, gap] * keep[..., i, None]
    swap = (swap * mean_linked[:, gap][..., i])[..., None] * BEFORE_WEIGHT
    switch = (switch + swap) * BY_HAND[mark.astype(int)] + 1e-3 * (mark == CUT)[..., None] * [1, 0, 0]

    def side_by_side(*parts: np.ndarray) -> np.ndarray:
        return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=-1)

    others = captures[:, gap], back[:, gap] * keep, strays[:, gap], mean_linked[:, gap]
    variances = side_by_side(
        switch_variance,
        wide * np.ones_like(captures),
        back_variance,
        stray_variance,
        2 * mean_motion,
        mean_motion,
    )
    lateral = np.exp(2 * shared[p.FIELD_ERROR])
    axial = lateral * np.exp(2 * shared[p.AXIAL_RATIO])
    emission = [widening, staying * (1 - tail) * height, staying * tail * height / 2**dims]
    nodes = [noise * lateral, noise * axial, end, first, spots[..., None] * WEIGHT]
    tables = Tables(
        np.concatenate([terms, np.stack(emission, axis=3)], axis=3).reshape(stack, -1, count, 9 * NODES),
        np.concatenate(nodes, axis=-1),
        np.stack([side_by_side(switch, *others, keep), variances[:, gap]], axis=2),
        np.column_stack([(error * lateral)[:, 0], (error * axial)[:, 0], end @ WEIGHT]),
    )
    return Tabulated(tables, stepping, side_by_side(swap * (mark == OPEN)[..., None] / (switch + 1e-300)))


def fast_terms(seen: Observations) -> np.ndarray:
    """The fast exponential's decay across each gap, and its sum over it."""
    scaled = -seen.gaps[:, 0] / SHORT_TIME
    return np.column_stack([np.exp(scaled), np.expm1(scaled) / np.expm1(-1 / SHORT_TIME)]).astype(np.float32)


def _within(x: np.ndarray, dimensions: int) -> np.ndarray:
    """The chance that a Gaussian step is shorter than R, for x = R^2 / 2v."""
    x = np.minimum(x, 50)
    if dimensions == 2:
        return -np.expm1(-x)
    return erf(np.sqrt(x)) - (dimensions == 3) * np.sqrt(4 * x / np.pi) * np.exp(-x)


def _selection(entry: np.ndarray, T: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """What leaving out tracks of under `fewest` points does; and the share of all spots that each state has.

    With e the entry, a track has e (I - T)^-1 spots in each state, and its kth is in e T^k.
    """
    visits = np.linalg.inv(np.eye(T.shape[-1]) - T * (1 - 1e-9))
    lasting = [np.ones_like(entry)[..., None]]
    for _ in range(fewest - 1):
        lasting.append(T @ lasting[-1])
    at = [(entry / lasting[-1][..., 0])[:, None]]
    for _ in range(fewest - 1):
        at.append(at[-1] @ T)
    starts = (at[-1] @ visits)[:, 0] * lasting[1][..., 0]
    starts += sum(at[k][:, 0] * lasting[fewest - 1 - k][..., 0] for k in range(fewest - 1))
    spots = (at[0] @ visits)[:, 0]
    return starts / spots, spots / spots.sum(axis=-1, keepdims=True)
