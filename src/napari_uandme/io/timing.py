"""Frames from time stamps, the time between frames, and whether it is steady."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_uandme.errors import UandmeError

JITTER = 0.05  # of a frame: a step that strays less from the camera's beat counts as on it
STRAYS = 0.02  # the share of steps that may stray further in a steady recording


class Clock(NamedTuple):
    """`interval` is in the times' unit. `uneven` has each point's time in intervals, unless all keep the beat."""

    frames: np.ndarray
    interval: float | None
    uneven: np.ndarray | None = None


def from_times(times: np.ndarray, track: np.ndarray) -> Clock:
    """For points with no frame numbers. `track` numbers each point's track."""
    stamps, stamp = np.unique(times, return_inverse=True)
    pauses = np.diff(stamps)
    if not len(pauses) or ((stamps % 1 == 0).all() and _counts_frames(times, track)):
        return Clock(times, 1.0)
    (steps,) = _steps(track, times)
    steps = steps[steps > 0] if (steps > 0).any() else pauses
    shortest = np.quantile(steps, 0.1, method="lower")
    interval = steps[steps < 1.6 * shortest].mean()
    counts = np.rint(steps / interval)
    near = counts < 10  # after a long pause the beat is lost in the rounding of the interval
    if not counts.all() or _strays(steps[near], counts[near], interval).mean() > STRAYS:
        interval = _tidy(np.median(steps[steps < 1.6 * shortest]), 4)
        times = times - (stamps[0] if abs(stamps[0]) > 1e7 * interval else 0)  # a calendar's seconds
        return Clock(_rising(times / interval, track), interval, times / interval)
    interval = steps[near].sum() / counts[near].sum()
    beats = np.rint(pauses / interval)
    first = np.rint(stamps[0] / interval)
    frames = (np.r_[0, beats.cumsum()] + (first if abs(first) < 1e7 else 0))[stamp]
    if _strays(pauses[beats < 10], beats[beats < 10], interval).sum() > STRAYS * len(pauses):
        frames = _own_beats(times / interval, track)
    return Clock(frames, _tidy(interval))


def from_frames(times: np.ndarray, frames: np.ndarray, track: np.ndarray, source: str) -> Clock:
    """For points with both. There is no interval if the times do not advance."""
    counts, steps = _steps(track, frames, times)
    usable = (counts > 0) & np.isfinite(steps)
    counts, steps = counts[usable], steps[usable]
    if steps.sum() <= 0:
        return Clock(frames, None)
    typical = np.median(steps / counts) or steps.sum() / counts.sum()
    strays = _strays(steps, counts, typical)
    if strays.mean() > STRAYS or _strays(steps, counts, typical, 0.5).any():
        if (steps > 0).all() and np.isfinite(times).all():
            return Clock(frames, _tidy(typical, 4), times / _tidy(typical, 4))
        if _strays(steps, counts, typical, 0.25).mean() > 0.1:
            raise UandmeError(f"{source} has uneven times, of which some are missing or do not rise.")
    return Clock(frames, _tidy(steps[~strays].sum() / counts[~strays].sum() if not strays.all() else typical))


def _counts_frames(times: np.ndarray, track: np.ndarray) -> bool:
    """Whole numbers are frames if tracks step by one, and not if they are a fine clock's ticks."""
    (steps,) = _steps(track, times)
    steps = steps[steps > 0]
    return bool(np.diff(np.unique(times)).min() == 1 and (not len(steps) or np.quantile(steps, 0.1) < 5))


def _strays(steps: np.ndarray, counts: np.ndarray, interval: float, jitter: float = JITTER) -> np.ndarray:
    """The steps that miss their whole number of frames by more than the rounding of the stamps explains."""
    grids = (10.0**-digits for digits in range(7) if np.allclose(steps, steps.round(digits), 0, 1e-9))
    allowed = max(jitter * interval, 1.01 * next(grids, 0.0))
    return np.abs(steps - counts * interval) > allowed * np.maximum(counts, 1)


def _rising(times: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The nearest whole numbers, moved on where two times of a track would share one."""
    order = np.lexsort((times, track))
    rank = np.r_[0, np.cumsum(np.diff(times[order]) != 0)]
    frames = np.empty(len(times))
    frames[order] = pd.Series(np.rint(times[order]) - rank).groupby(track[order]).cummax() + rank
    return frames


def _own_beats(times: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Frames for tracks that each keep the beat, but not together, as when they are from several movies."""
    order = np.lexsort((times, track))
    starts = np.r_[True, np.diff(track[order]) != 0]
    advance = np.rint(np.where(starts, times[order], np.diff(times[order], prepend=0)))
    frames = np.empty(len(times))
    frames[order] = pd.Series(advance).groupby(track[order]).cumsum()
    return frames


def _steps(track: np.ndarray, *clocks: np.ndarray) -> list[np.ndarray]:
    """What each clock advances by along the tracks, in the order of the first."""
    order = np.lexsort((clocks[0], track))
    within = np.diff(track[order]) == 0
    if not within.any():
        order, within = np.argsort(clocks[0]), np.ones_like(within)
    return [np.diff(clock[order])[within] for clock in clocks]


def _tidy(interval: float, digits: int = 9) -> float:
    return float(f"{interval:.{digits}g}")
