"""The covariance of blurred fractional Brownian steps, as a few decaying exponentials.

In that form a track's Cholesky factorisation takes constant time per step, whatever its gaps and errors.
"""

from functools import lru_cache

import numpy as np

from napari_uandme.compiled import kernel
from napari_uandme.simulation.fbm import blurred_msd

HORIZON = 256  # frames; the exponentials hold this far, and a longer segment is taken in independent parts
TERMS = 4
FAST_TIMES = (1.0, 4.5, 22.0)  # frames; the slowest term's time is chosen for each alpha
SLOW_TIMES = np.geomspace(80, 1e6, 14)
SHORT_HORIZON, MATCHED_LAG, SHORT_TIME = 32, 6, 2.0  # frames, for `short_terms`


def motion_msd(alpha: float, lags: np.ndarray, exposure: float) -> np.ndarray:
    """MSD along one axis for K = 1, at lags in frames, blurred over `exposure` frames and free of noise."""
    return np.array([2 * blurred_msd(float(alpha), float(lag), float(exposure)) for lag in lags])


def step_terms(alpha: float, exposure: float, gaps: np.ndarray) -> np.ndarray:
    """For K = 1, a row for each length of step in `gaps`.

    Columns: the step's variance; its extra covariance with an adjacent step; then for each exponential its
    decay across the step, its sum over the step, and that sum times its amplitude.
    """
    variance, adjacent, amplitude, time = _exponentials(alpha, exposure)
    gap = gaps[:, None].astype(float)
    total = np.expm1(-gap / time) / np.expm1(-1 / time)
    within = (2 * amplitude * (total - gap) / np.expm1(-1 / time)).sum(axis=1)
    msd = gaps * variance + 2 * (gaps - 1) * adjacent + within
    msd[gaps > HORIZON] = motion_msd(alpha, gaps[gaps > HORIZON], exposure)
    return np.column_stack([msd, np.full(len(gaps), adjacent), np.exp(-gap / time), total, total * amplitude])


@lru_cache(maxsize=256)
def _exponentials(alpha: float, exposure: float) -> tuple[float, float, np.ndarray, np.ndarray]:
    """Least squares on the relative error of the expected periodogram, which is what a likelihood feels."""
    lag = np.arange(HORIZON)
    covariance = np.diff(motion_msd(alpha, np.abs(np.arange(-1, HORIZON + 1)), exposure), 2) / 2
    times = np.r_[FAST_TIMES, SLOW_TIMES]
    shapes = np.vstack([lag == 0, lag == 1, (lag > 0) * np.exp(-(lag - 1) / times[:, None]), covariance])
    spectra = 2 * np.fft.rfft(shapes * (1 - lag / HORIZON)).real - shapes[:, :1]
    # Low frequencies count extra: they alone matter when noise drowns the rest.
    emphasis = 1 + 4 / np.sqrt(1 + np.arange(spectra.shape[1]))
    relative = spectra[:-1] / spectra[-1] * emphasis
    fits = []
    for slow in range(len(SLOW_TIMES)):
        design = relative[[*range(TERMS + 1), TERMS + 1 + slow]].T
        solution = np.linalg.lstsq(design, emphasis, rcond=None)[0]
        fits.append((np.abs(design @ solution - emphasis).sum(), slow, solution))
    _, slow, solution = min(fits, key=lambda fit: fit[0])
    return solution[0], solution[1], solution[2:], np.r_[FAST_TIMES, SLOW_TIMES[slow]]


@kernel(error_model="numpy")
def short_terms(alpha: np.ndarray, exposure: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """For K = 1, with two exponentials that match the MSD at lags 1, 2, MATCHED_LAG and SHORT_HORIZON.

    `alpha` is (models, count) and `exposure` (models,). Returns (models, gaps, 6, count): the step's variance,
    its extra covariance with an adjacent step, each exponential's sum over the step times its amplitude, and the
    slow one's decay and sum. Unlike `step_terms`, it is smooth in alpha and exposure, and quick.
    """
    out = np.empty((len(alpha), len(gaps), 6, alpha.shape[1]))
    for m in range(len(alpha)):
        for n in range(alpha.shape[1]):
            a = alpha[m, n]
            if n and a == alpha[m, n - 1]:
                for g in range(len(gaps)):
                    for row in range(6):
                        out[m, g, row, n] = out[m, g, row, n - 1]
                continue
            time, e = 12 / (2 - a), exposure[m]
            variance = 2 * blurred_msd(a, 1.0, e)
            first = blurred_msd(a, 2.0, e) - variance
            near, far = float(MATCHED_LAG), float(SHORT_HORIZON)
            y0 = 2 * blurred_msd(a, near, e) - near * variance - 2 * (near - 1) * first
            y1 = 2 * blurred_msd(a, far, e) - far * variance - 2 * (far - 1) * first
            f0, f1 = _beyond(near, SHORT_TIME), _beyond(far, SHORT_TIME)
            s0, s1 = _beyond(near, time), _beyond(far, time)
            fast, slow = (y0 * s1 - y1 * s0) / (f0 * s1 - f1 * s0), (y1 * f0 - y0 * f1) / (f0 * s1 - f1 * s0)
            for g, gap in enumerate(gaps):
                msd = gap * variance + 2 * (gap - 1) * first
                msd += fast * _beyond(gap, SHORT_TIME) + slow * _beyond(gap, time)
                out[m, g, 0, n] = msd if gap <= SHORT_HORIZON else 2 * blurred_msd(a, gap, e)
                out[m, g, 1, n] = first - fast - slow
                out[m, g, 2, n] = fast * np.expm1(-gap / SHORT_TIME) / np.expm1(-1 / SHORT_TIME)
                out[m, g, 4, n], out[m, g, 5, n] = (
                    np.exp(-gap / time),
                    np.expm1(-gap / time) / np.expm1(-1 / time),
                )
                out[m, g, 3, n] = slow * out[m, g, 5, n]
    return out


@kernel(error_model="numpy")
def _beyond(lag: float, time: float) -> float:
    """What steps with covariance exp(-(k - 1) / time) at lags k of 2 or more add to the MSD."""
    fall = np.expm1(-1 / time)
    return 2 * (np.expm1(-lag / time) / fall - lag) / fall - 2 * (lag - 1)
