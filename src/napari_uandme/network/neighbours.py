"""For each step or spot, the nearest other particle."""

import numpy as np

from napari_uandme.compiled import kernel
from napari_uandme.data.steps import StepArrays


def nearest_steps(steps: StepArrays) -> np.ndarray:
    """The nearest step between the same two frames of the same field, or -1."""
    return _nearest(steps, steps.point, steps.point + 1, steps.gap)


def nearest_spots(steps: StepArrays) -> np.ndarray:
    """Each point's distance from the nearest other in its frame and field; infinite if there is none."""
    points = np.arange(len(steps.frame))
    other = _nearest(steps, points, points, np.zeros_like(points))
    apart = steps.position[other] - steps.position
    return np.where(other < 0, np.inf, np.sqrt(np.einsum("ij,ij->i", apart, apart)))


def _nearest(steps: StepArrays, start: np.ndarray, end: np.ndarray, gap: np.ndarray) -> np.ndarray:
    position, frame = steps.position, steps.frame[start]
    axis = int(np.argmax([np.ptp(column) for column in position[:, :2].T]))
    moment = np.unique(frame, return_inverse=True)[1] if np.ptp(frame) > 2**24 else frame - frame.min()
    moment = steps.field[start].astype(np.int64) * (moment.max() + 1) + moment
    along = position[start, axis] - position[:, axis].min()
    order = np.argsort(moment + along / (2 * along.max() or 1))
    first, second = (position.take(points[order], axis=0) for points in (start, end))
    found, nearest = np.full(len(order), -1), np.empty(len(order), np.int64)
    _sweep(found, first, second, gap[order], moment[order], axis)
    nearest[order] = np.where(found < 0, -1, order[found])
    return nearest


@kernel()
def _sweep(
    found: np.ndarray, starts: np.ndarray, ends: np.ndarray, gaps: np.ndarray, moment: np.ndarray, axis: int
) -> None:
    """The steps are sorted by moment, and then along the axis."""
    for i in range(len(found)):
        best = np.inf
        for direction in range(-1, 2, 2):
            j = i + direction
            while (
                0 <= j < len(found)
                and moment[j] == moment[i]
                and (starts[j, axis] - starts[i, axis]) ** 2 < best
            ):
                distance = 0.0
                for k in range(starts.shape[1]):
                    distance += (starts[j, k] - starts[i, k]) ** 2 + (ends[j, k] - ends[i, k]) ** 2
                if distance < best and gaps[j] == gaps[i]:
                    best, found[i] = distance, j
                j += direction
