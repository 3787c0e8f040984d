"""Motion that all particles of a field of view share: the stage's, not theirs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from napari_uandme.data.steps import StepArrays, owners
from napari_uandme.data.tracks import AXES

FEWEST_TRACKS = 8
GROUPS = 64  # tracks are dealt into this many groups, which are the test's sample
MOST_CELLS = 4_000_000  # groups times frames
CLEAR = 6.0  # standard deviations
WIDTHS = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256)  # frames over which the velocity may be smoothed


class Drift(NamedTuple):
    frames: np.ndarray  # those that hold a point
    shift: np.ndarray  # (frames, dimensions) since the first
    verdict: str  # "clear", "unshared", "unclear" or "too few tracks"


class Correction(NamedTuple):
    shift: np.ndarray | None  # (points, dimensions) to subtract, unless there is none
    table: pd.DataFrame  # as `Result.drift`
    notes: list[str]


NOTES = {
    "removed": "Drift was found and removed",
    "forced": "The particles' mean motion was removed as asked, although it is not clearly drift",
    "clear": "Drift was found, and kept as asked",
    "unshared": "Many particles move together, but others do not follow, so it was not taken for drift",
    "unclear": "No clear drift was found",
    "too few tracks": "There are too few tracks to tell drift from motion, so none was removed",
}


def correct_drift(steps: StepArrays, sources: list[str], choice: str) -> Correction:
    """Measure each field of view's drift. `choice` is auto, keep or remove."""
    shift, tables = np.zeros_like(steps.position), []
    outcomes: dict[str, list[str]] = {}
    edges = np.searchsorted(steps.field[steps.point_bounds[:-1]], np.arange(len(sources) + 1))
    for source, first, end in zip(sources, edges, edges[1:], strict=False):
        field = steps if len(sources) == 1 else steps.take(np.arange(first, end))
        drift = measure_drift(field)
        removed = choice == "remove" or (choice == "auto" and drift.verdict == "clear")
        if removed:
            rows = slice(steps.point_bounds[first], steps.point_bounds[end])
            shift[rows] = drift.shift[np.searchsorted(drift.frames, field.frame)]
        outcome = drift.verdict if not removed else "removed" if drift.verdict == "clear" else "forced"
        outcomes.setdefault(outcome, []).append(source)
        columns = dict(zip(AXES, drift.shift.T, strict=False))
        tables.append(pd.DataFrame({"source": source, "frame": drift.frames, **columns, "removed": removed}))
    notes = [
        NOTES[outcome] + ("." if len(sources) == 1 else f" in {len(names)} of {len(sources)} fields of view.")
        for outcome, names in outcomes.items()
    ]
    return Correction(shift if shift.any() else None, pd.concat(tables, ignore_index=True), notes)


def measure_drift(steps: StepArrays) -> Drift:
    """Of one field of view."""
    frames, moment = np.unique(steps.frame, return_inverse=True)
    track = owners(steps.bounds)
    start, end = moment[steps.point], moment[steps.point + 1]
    direct = end - start == 1
    if not direct.any():
        return Drift(frames, np.zeros((len(frames), steps.dimensions)), "too few tracks")
    group = (np.cumsum(np.diff(steps.bounds) > 0) % GROUPS)[track]

    def weighted(shift: np.ndarray | None) -> list[np.ndarray]:
        """Each axis's weighted steps, and the weights."""
        residual = steps.delta if shift is None else steps.delta - (shift[end] - shift[start])
        weight = _weights(residual, track) * direct
        return [*(weight * column for column in steps.delta.T), weight]

    def smoothed(columns: list[np.ndarray]) -> np.ndarray:
        return _smooth_shift(_pooled(columns, group % 2, start, (2, len(frames))))

    columns, enough = weighted(None), np.count_nonzero(np.bincount(group[direct])) >= FEWEST_TRACKS
    span = -(-GROUPS * len(frames) // MOST_CELLS)  # frames that the test takes as one
    size = GROUPS, len(frames) // span + 1
    clear = enough and _is_shared(_pooled(columns[:-1], group, start // span, size))
    shift = smoothed(columns)
    if not clear:
        return Drift(frames, shift, "unclear" if enough else "too few tracks")
    for _ in range(2):
        shift = smoothed(weighted(shift))
    return Drift(frames, shift, "clear" if _all_follow(steps, shift[moment]) else "unshared")


def _pooled(
    columns: list[np.ndarray], group: np.ndarray, time: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """Sums, as (groups, times, columns)."""
    cell = group * size[1] + time
    return np.stack([np.bincount(cell, column, size[0] * size[1]) for column in columns], axis=1).reshape(
        *size, -1
    )


def _weights(residual: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Quiet tracks count most. Stray steps, and tracks that head off on their own, count little."""
    energy = np.einsum("ij,ij->i", residual, residual)
    typical = np.median(energy[:: len(energy) // 50_000 + 1]) or energy.mean() or 1.0
    count = np.bincount(track)
    variance = (np.bincount(track, energy) + 3 * typical) / (count + 3)
    travel = sum(np.bincount(track, column) ** 2 for column in residual.T) / np.maximum(count, 1)
    return typical / np.maximum(np.maximum(variance, travel / 4)[track], energy / 6)


def _is_shared(sums: np.ndarray) -> bool:
    """Whether groups move together, on any time scale, more than reversing tracks at random would allow."""
    while True:
        flat = sums.reshape(GROUPS, -1)
        gram = flat @ flat.T
        own = np.trace(gram)
        np.fill_diagonal(gram, 0)
        # Dimers move together too, but they can at most double the power of the mean.
        if gram.sum() > max(CLEAR * np.sqrt(2 * (gram**2).sum()), 1.5 * own):
            return True
        if sums.shape[1] == 1:
            return False
        sums = np.add.reduceat(sums, np.arange(0, sums.shape[1], 4), axis=1)


def _smooth_shift(halves: np.ndarray) -> np.ndarray:
    """The mean velocity, smoothed as much as lets one half of the tracks best predict the other, summed."""
    slight = 1e-6 * halves[..., -1].mean()

    def velocity(totals: np.ndarray, width: int) -> np.ndarray:
        for _ in range(3 if width else 0):  # nearly a Gaussian, at a cost that does not grow with its width
            totals = uniform_filter1d(totals, 2 * width + 1, axis=-2, mode="constant")
        return totals[..., :-1] / (totals[..., -1:] + slight)

    def error(width: int) -> float:
        predicted = velocity(halves, width)[::-1]
        return float((halves[..., -1:] * predicted**2 - 2 * predicted * halves[..., :-1]).sum())

    mean = velocity(halves.sum(axis=0), min(WIDTHS, key=error))
    return np.cumsum(mean, axis=0) - mean


def _all_follow(steps: StepArrays, shift: np.ndarray) -> bool:
    """Immobile particles are the best witnesses. Without any, nearly all tracks must follow the shift."""
    starts, count = steps.point_bounds[:-1], np.diff(steps.point_bounds)

    def spread(position: np.ndarray) -> np.ndarray:
        relative = position - np.repeat(position[starts], count, axis=0)
        mean = np.add.reduceat(relative, starts) / count[:, None]
        return np.add.reduceat((relative**2).sum(axis=1), starts) / count - (mean**2).sum(axis=1)

    def per_track(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners(steps.bounds), values.sum(axis=1), len(count))

    carried = np.diff(shift, axis=0)[steps.point]
    power, own_power = per_track(carried**2), per_track(steps.delta**2)
    product = per_track(carried * steps.delta)
    raw, corrected = spread(steps.position), spread(steps.position - shift)
    # Pure noise has a spread of half its mean squared step; diffusion soon has more.
    rests = (count >= 12) & (raw < 0.9 * own_power / count) & (corrected > 2 * raw)
    rides = (
        (count >= 12) & (corrected < 0.9 * (own_power - 2 * product + power) / count) & (raw > 2 * corrected)
    )
    if rests.sum() + rides.sum() > 0.01 * (count >= 12).sum():
        return bool(rides.sum() > rests.sum())
    tested = (count >= 8) & (power > 0)
    gain = product[tested] / power[tested]
    error = np.sqrt(
        (own_power[tested] / power[tested] - gain**2).clip(0) / (count[tested] * steps.dimensions)
    )
    return bool((np.abs(gain - 1) > 0.5 + 3 * error).sum() <= 0.15 * tested.sum())
