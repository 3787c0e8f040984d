"""A segment's intervals, widened for what its likelihood takes for granted: the change points and the optics."""

import numpy as np

from napari_uandme.data.diffusion import IMMOBILE
from napari_uandme.inference import priors
from napari_uandme.inference.posterior import Posterior
from napari_uandme.inference.segments import Segments
from napari_uandme.network.prediction import Prediction


def intervals(
    posterior: Posterior, segments: Segments, prediction: Prediction, frame_time: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(2, segments) of alpha, K per frame and K in the results' unit. They reach to where the network disagrees."""
    moves = prediction.kind[:, IMMOBILE] < 0.5
    count = np.add.reduceat(moves, segments.starts, dtype=float)
    per_step = prediction.alpha * moves, np.log(np.where(moves, prediction.K, 1))
    reading = np.array([np.add.reduceat(each, segments.starts) for each in per_step])
    disagreement = (
        reading - np.array([posterior.alpha[:, 1], posterior.log_K[:, 1]]) * count
    ) / segments.lengths
    is_cut = segments.lengths < np.diff(segments.steps.bounds)[segments.track]
    margin = priors.MARGINS[:, None] ** 2 + priors.CUT_MARGINS[:, None] ** 2 * is_cut / segments.lengths

    def widened(quantiles: np.ndarray, *mix: float) -> np.ndarray:
        """For the quantity mix[0] alpha + mix[1] log K."""
        middle, side = quantiles[:, 1], np.array([[-1], [1]])
        toward = np.maximum(side * (mix @ disagreement), 0)
        return middle + side * np.sqrt((quantiles.T[::2] - middle) ** 2 + np.square(mix) @ margin + toward**2)

    K, user_K = widened(posterior.log_K, 0, 1), widened(posterior.log_user_K, -np.log(frame_time), 1)
    return widened(posterior.alpha, 1, 0).clip(0, 2), np.exp(K), np.exp(user_K)
