"""Likelihoods of the two Gaussian processes, FBM and SBM, for each start and each end of a track.

They are nearly sufficient statistics that a network would take long to discover. Every hypothesis (a process,
a noise level and an alpha) predicts each step from the earlier ones; the unknown scale is fitted afterwards.
"""

from functools import cache

import numpy as np

from napari_uandme.compiled import kernel
from napari_uandme.processes.simulation import LONGEST, fbm_covariance, sbm_variance

GRID = np.arange(1, 21, dtype=np.float32) / 10  # alphas
NOISE = np.array([0.1, 0.25, 0.5, 1.0])
MEMORY = 48  # steps from which FBM predicts the next
UNROLLED = 8  # of them are weighed in one pass
FITS = 2 * len(NOISE)  # fits of alpha: one for each process and noise level
COLUMNS = 2 * FITS + 2  # each fit's alpha and its shortfall from the best; the best's misfit and scale
MISFIT = COLUMNS - 2


def evidence(step: np.ndarray, starts: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(rows, 2, COLUMNS): of the track up to the end of each row, and from its start on.

    Row i is steps starts[i]:ends[i], and each track has `lengths` rows and at most LONGEST steps.
    """
    weights, carry, precision, log_total = _predictors()
    first, last = (
        np.repeat(x, lengths) for x in (starts[lengths.cumsum() - lengths], ends[lengths.cumsum() - 1])
    )
    # Each side's first step and its end, counted from the start of the track.
    spans = np.column_stack([first, ends, starts, last]).reshape(-1, 2) - first.repeat(2)[:, None]
    sums = np.empty((len(starts), 2, FITS * len(GRID)), np.float32)
    _surprises(sums, step.astype(np.float32), starts, ends, lengths, weights, carry, precision)
    found = _fit(np.log(sums, out=sums).reshape(len(spans), -1), spans, log_total, step.shape[1])
    return found.reshape(len(starts), 2, COLUMNS)


@cache
def _predictors() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """By step and hypothesis: FBM's weights, SBM's carry, the precision and the summed log variance."""
    alpha, noise = np.tile(GRID.astype(float), len(NOISE)), np.repeat(NOISE, len(GRID)) ** 2
    variance = np.empty((LONGEST, 2, len(alpha)))

    capped = np.minimum(alpha, 1.96)
    covariance = np.column_stack([fbm_covariance(a, MEMORY + 1) for a in capped])
    covariance[:2] += np.outer([2, -1], noise * (1 - LONGEST ** (capped - 2)))
    weights = np.zeros((MEMORY + 1, MEMORY, len(alpha)))
    variance[0, 0] = covariance[0]
    for t in range(1, MEMORY + 1):  # Durbin-Levinson
        last = weights[t - 1, : t - 1]
        reflection = (covariance[t] - (last * covariance[t - 1 : 0 : -1]).sum(axis=0)) / variance[t - 1, 0]
        weights[t, :t] = np.vstack([last - reflection * last[::-1], reflection])
        variance[t:, 0] = variance[t - 1, 0] * (1 - reflection**2)

    kick = sbm_variance(alpha[:, None], LONGEST).T
    variance[:, 1] = kick / kick.mean(axis=0) + 2 * noise
    for t in range(1, LONGEST):  # Kalman
        variance[t, 1] -= noise**2 / variance[t - 1, 1]
    flat = variance.reshape(LONGEST, -1)
    log_total = np.vstack([np.zeros(flat.shape[1]), np.cumsum(np.log(flat), axis=0)])
    return (
        weights.astype("f4"),
        (noise / variance[:, 1]).astype("f4"),
        (1 / flat).astype("f4"),
        log_total.astype("f4"),
    )


@kernel(fastmath=True, error_model="numpy")
def _surprises(
    sums: np.ndarray,
    step: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
    carry: np.ndarray,
    precision: np.ndarray,
) -> None:
    """Fill `sums` with the mean squared, standardised error of each hypothesis on both sides of each row."""
    dims, half, base = step.shape[1], weights.shape[2], 0
    error, carried = np.empty(half, np.float32), np.empty((dims, half), np.float32)
    own = np.empty((lengths.max(), 2, half), np.float32)  # of each row alone, for FBM and SBM
    past = np.zeros((dims, LONGEST + MEMORY), np.float32)  # newest first, and zeros before the track
    for rows in lengths:
        first, last = starts[base], ends[base + rows - 1]
        carried[:], own[:rows] = 0, 0
        for r in range(rows):
            for t in range(starts[base + r] - first, ends[base + r] - first):
                order = min(t, MEMORY)
                for k in range(dims):
                    now = past[k, LONGEST - 1 - t] = step[first + t, k]
                    x, w = past[k, LONGEST - t :], weights[order]
                    for h in range(half):
                        error[h] = now
                    for start in range(0, order, UNROLLED):
                        for h in range(half):
                            expected = np.float32(0)
                            for lag in range(UNROLLED):
                                expected += w[np.uint64(start + lag), h] * x[np.uint64(start + lag)]
                            error[h] -= expected
                    for h in range(half):
                        own[r, 0, h] += error[h] * error[h] * precision[t, h]
                    for h in range(half):
                        miss = now + carried[k, h]
                        own[r, 1, h] += miss * miss * precision[t, half + h]
                        carried[k, h] = miss * carry[t, h]
        flat = own.reshape(len(own), -1)
        for side in range(2):
            total = np.zeros(2 * half, np.float32)
            for i in range(rows):
                r = rows - 1 - i if side else i
                share = np.float32(1 / dims / (last - starts[base + r] if side else ends[base + r] - first))
                for h in range(2 * half):
                    total[h] += flat[r, h]
                    sums[base + r, side, h] = total[h] * share + np.float32(1e-5)
        base += rows


@kernel(fastmath=True, error_model="numpy")
def _fit(log_scale: np.ndarray, spans: np.ndarray, log_total: np.ndarray, dims: int) -> np.ndarray:
    found, size = np.empty((len(spans), COLUMNS), np.float32), len(GRID)
    misfit = np.empty(log_scale.shape[1], np.float32)  # -2 log likelihood per number
    least = np.empty(FITS, np.float32)
    for i in range(len(spans)):
        low, high = spans[i, 0], spans[i, 1]
        share, count, best = np.float32(1 / (high - low)), (high - low) * dims, 0
        for h in range(len(misfit)):
            misfit[h] = log_scale[i, h] + (log_total[high, h] - log_total[low, h]) * share
        sharpness = np.float32(min(count, 200) / 16)  # any sharper, and the mean alpha would snap to the grid
        for fit in range(FITS):
            lowest = misfit[fit * size]
            for j in range(size):
                lowest = min(lowest, misfit[fit * size + j])
            weight, mean = np.float32(0), np.float32(0)
            for j in range(size):
                # (1 - x / 8)^8 is near enough to exp(-x), and far quicker.
                odds = max(np.float32(1) - (misfit[fit * size + j] - lowest) * sharpness, np.float32(0)) ** 8
                weight, mean = weight + odds, mean + odds * GRID[j]
            found[i, fit], least[fit] = 2 * (mean / weight - 1), lowest
            if lowest < least[best]:
                best = fit
        for fit in range(FITS):
            found[i, FITS + fit] = np.log(np.float32(1 + (least[fit] - least[best]) * count / 2)) / 2 - 1
        h = best * size
        for j in range(best * size, (best + 1) * size):
            if misfit[j] < misfit[h]:
                h = j
        found[i, MISFIT], found[i, MISFIT + 1] = least[best], log_scale[i, h] / 2
    return found
