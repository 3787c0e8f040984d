"""From each step's probability of a change to change points."""

import numpy as np

from napari_uandme.compiled import kernel
from napari_uandme.inference import priors

SHORTEST = 3  # steps in a segment
REACH = 5  # steps on either side over which one change point's probability may be spread


def find_change_points(
    change: np.ndarray, bounds: np.ndarray, threshold: float = priors.CHANGE
) -> np.ndarray:
    """Whether a segment, other than its track's first, starts at each step.

    From the highest peak down, each peak claims the nearest probability, up to a total of one.
    It is a change point if it claims more than the threshold.
    """
    height = change[1:-1] + 0.5 * (change[:-2] + change[2:])
    peaks = np.flatnonzero(height > threshold / (REACH + 1))
    peaks = 1 + peaks[np.argsort(-height[peaks], kind="stable")]
    track = np.searchsorted(bounds, peaks, "right") - 1
    cut = np.zeros(len(change), bool)
    _cut(cut, change, change.astype(float), peaks, bounds[track], bounds[track + 1], threshold)
    return cut


def cut_probabilities(change: np.ndarray, cuts: np.ndarray, first: np.ndarray, end: np.ndarray) -> np.ndarray:
    """That there is a change within `REACH` steps of each cut, whose track is steps first[i]:end[i]."""
    masses = np.empty(len(cuts))
    _weigh(masses, change.astype(float), cuts, first, end)
    return masses


@kernel()
def _cut(
    cut: np.ndarray,
    change: np.ndarray,
    left: np.ndarray,
    peaks: np.ndarray,
    first: np.ndarray,
    end: np.ndarray,
    threshold: float,
) -> None:
    for i in range(len(peaks)):
        peak, low, high = peaks[i], first[i] + SHORTEST, end[i] - SHORTEST
        if peak < low or peak > high or _crowded(cut, peak):
            continue
        mass, moment = _claim(left, peak, first[i], end[i], 0.0)
        if mass > threshold:
            _claim(left, peak, first[i], end[i], 1.0)
            centre = min(max(peak + round(moment / mass), low), high)
            cut[peak if change[peak] > 0.7 * mass or _crowded(cut, centre) else centre] = True


@kernel()
def _crowded(cut: np.ndarray, step: int) -> bool:
    near = False
    for other in range(step - SHORTEST + 1, step + SHORTEST):
        near |= cut[other]
    return near


@kernel()
def _claim(left: np.ndarray, peak: int, first: int, end: int, take: float) -> tuple[float, float]:
    """The probability around a peak, short of any next peak, and its moment about the peak."""
    mass = moment = 0.0
    previous = opposite = left[peak]  # the last values on this side and the other; negative once closed
    for turn in range(2 * REACH + 1):
        distance = (turn + 1) // 2
        at = peak + distance * (2 * (turn % 2) - 1)
        if previous < 0 or at < first or at >= end or (distance >= SHORTEST and left[at] > previous + 0.05):
            previous = -1.0
        else:
            previous, share = left[at], min(left[at], 1 - mass)
            mass, moment = mass + share, moment + share * (at - peak)
            left[at] -= take * share
        previous, opposite = opposite, previous
    return mass, moment


@kernel()
def _weigh(
    masses: np.ndarray, left: np.ndarray, cuts: np.ndarray, first: np.ndarray, end: np.ndarray
) -> None:
    for i in range(len(cuts)):
        masses[i] = _claim(left, cuts[i], first[i], end[i], 0.0)[0]
