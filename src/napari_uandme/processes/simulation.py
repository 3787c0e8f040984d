"""The five anomalous processes of the 2020 AnDi Challenge, and two ways of observing them."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

ATTM, CTRW, FBM, LEVY_WALK, SBM = range(5)  # the challenge's numbering
ALPHAS = np.arange(1, 41) / 20
POSSIBLE = np.array([ALPHAS <= 1, ALPHAS <= 1, ALPHAS < 2, ALPHAS > 1, ALPHAS > 0])  # (processes, ALPHAS)
PRIOR = POSSIBLE / POSSIBLE.sum(axis=1, keepdims=True) / len(POSSIBLE)
LONGEST = 999  # steps in a challenge track before it is cut
ALL_RANKS = (1e-9, 1.0)
CHALLENGE_NOISE = (0.1, 0.5, 1.0)  # localisation errors, in standard deviations of a step


class ProcessMotion(NamedTuple):
    """True steps. An episode is a wait, a flight or a stay in one patch; the Gaussian processes have one."""

    step: np.ndarray  # (steps, dimensions)
    episode: np.ndarray  # (steps,) rising numbers

    def cut(self, start: int, end: int) -> Self:
        return type(self)(self.step[start:end], self.episode[start:end])


def motion(
    process: int,
    alpha: float,
    count: int,
    dimensions: int,
    rng: np.random.Generator,
    radial: bool = False,
    ranks: tuple[float, float] = ALL_RANKS,
) -> ProcessMotion:
    """`count` steps from the start of a process, at an arbitrary scale.

    With `radial`, the steps of ATTM and CTRW have a normal length instead of normal components.
    `ranks` are the quantiles of D between which ATTM's patches lie.
    """
    if process == FBM:
        return ProcessMotion(_fractional_noise(alpha, count, dimensions, rng), np.zeros(count, int))
    if process == LEVY_WALK:
        tail = 3 - alpha if alpha < 2 else rng.uniform(0.001, 1)
        episode = _episodes(_pareto(tail, count + 1, rng), count + 1)[1:]
        return ProcessMotion(_directions(episode[-1] + 1, dimensions, rng)[episode], episode)
    if radial and process != SBM:
        kicks = _directions(count, dimensions, rng) * rng.standard_normal((count, 1))
    else:
        kicks = rng.standard_normal((count, dimensions))
    if process == SBM:
        return ProcessMotion(kicks * np.sqrt(sbm_variance(alpha, count))[:, None], np.zeros(count, int))
    if process == CTRW:
        times = np.cumsum(_pareto(alpha, count, rng))
        jumps = np.bincount(times[times < count + 1].astype(int) - 1, minlength=count)
        return ProcessMotion(kicks * jumps[:, None], np.cumsum(jumps))
    # ATTM: patches have P(D) ~ D^(sigma - 1) and last D^(-sigma / alpha), so the slow ones hold it longest.
    sigma = rng.uniform(0.03, min(3.3, alpha / max(1 - alpha, 1e-9)))
    rank = rng.uniform(*ranks, count)
    episode = _episodes(rank ** (-1 / alpha), count)
    return ProcessMotion(kicks * (rank[: episode[-1] + 1] ** (0.5 / sigma))[episode, None], episode)


def telling_motion(
    process: int, alpha: float, count: int, dimensions: int, rng: np.random.Generator, radial: bool = False
) -> ProcessMotion:
    """As `motion`, but ATTM leaves its first patch, within which it is normal diffusion."""
    while True:
        drawn = motion(process, alpha, count, dimensions, rng, radial)
        if process != ATTM or count < 2 or drawn.episode[-1] > 0:
            return drawn


def challenge_motion(
    process: int, alpha: float, dimensions: int, rng: np.random.Generator, of_2020: bool = False
) -> ProcessMotion:
    """As the challenge makes it: each axis is divided by its steps' standard deviation over 1,000 points.

    Its generator's ATTM has changed since 2020: it lacks the slowest and fastest patches, and in 3D the
    points scatter round where their patch began.
    """
    ranks = ALL_RANKS if of_2020 else (0.01, 0.9)
    step, episode = motion(process, alpha, LONGEST, dimensions, rng, dimensions == 3, ranks)
    if process == ATTM and dimensions == 3 and not of_2020:
        step[1:] -= step[:-1] * (np.diff(episode) == 0)[:, None]
    axes = np.ascontiguousarray(step.T)
    spread = np.maximum(axes.std(axis=1), 1e-12 * np.abs(step[0]))  # an unbroken flight has only rounding
    return ProcessMotion(step / np.where(spread > 0, spread, 1), episode)


def splice(first: ProcessMotion, second: ProcessMotion, change: int, count: int) -> ProcessMotion:
    """`change` steps of one motion and then the other, whose clock has been running from the start."""
    later = second.episode[change:count] + first.episode[change - 1] + 1
    return ProcessMotion(
        np.vstack([first.step[:change], second.step[change:count]]), np.r_[first.episode[:change], later]
    )


def observe(
    step: np.ndarray, noise: float | np.ndarray, rng: np.random.Generator, smear: float = 0.0
) -> np.ndarray:
    """Positions with localisation error. `smear` is the share of the last step that a position lags by.

    A smear of 0.21 correlates Brownian steps as an exposure of the whole frame does.
    """
    position = np.zeros((len(step) + 1, step.shape[1]))
    position[1:] = np.cumsum(step, axis=0) - smear * step
    return position + noise * rng.standard_normal(position.shape)


def sbm_variance(alpha: float | np.ndarray, count: int) -> np.ndarray:
    """Of each step, along the last axis. The clock starts one frame before the track."""
    return np.diff(np.arange(1.0, count + 2) ** alpha)


def fbm_covariance(alpha: float, count: int) -> np.ndarray:
    """Between steps of unit variance that are 0 to count - 1 frames apart."""
    return np.diff(np.abs(np.arange(-1.0, count + 1)) ** alpha, 2) / 2


def _fractional_noise(alpha: float, count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Exact, by circulant embedding."""
    amplitude = _amplitudes(alpha, 1 << count.bit_length())
    white = rng.standard_normal((dimensions, 2 * len(amplitude) - 2))
    return np.fft.irfft(np.fft.rfft(white) * amplitude)[:, :count].T


@lru_cache(maxsize=256)
def _amplitudes(alpha: float, half: int) -> np.ndarray:
    return np.sqrt(np.maximum(np.fft.hfft(fbm_covariance(alpha, half + 1))[: half + 1], 0))


def _pareto(tail: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """Durations of one frame or more, with P(longer than t) = t^-tail."""
    return np.exp(np.minimum(rng.standard_exponential(count) / tail, 30))


def _episodes(durations: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` steps, the number of its episode. Durations are rounded down."""
    ends = np.cumsum(np.minimum(durations, count).astype(int))
    return np.cumsum(np.bincount(ends[ends < count], minlength=count))


def _directions(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    vectors = rng.standard_normal((count, dimensions))
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
