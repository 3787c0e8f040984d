"""What the process network's outputs mean, for training and prediction alike."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from napari_uandme.processes.simulation import ALPHAS, POSSIBLE

# Columns. HERE describes the motion at a row; SIDES, that before and that after a change in the row.
HERE, SIDES = slice(0, 20), slice(20, 60)
CHANGE = slice(60, 64)  # for each step, that it is the last before the change
# These only help the training along.
RENEWAL, HIDDEN, OUTPUTS = slice(64, 68), slice(68, 71), 71

_CENTRES = (POSSIBLE @ ALPHAS / POSSIBLE.sum(axis=1))[:, None]


def log_posterior(description: Tensor) -> Tensor:
    """(n, processes, ALPHAS), from each one's log odds and the centre, sharpness and skew of its alpha."""
    odds, centre, sharpness, skew = description.reshape(-1, 4, len(POSSIBLE), 1).unbind(dim=1)
    distance = description.new_tensor(ALPHAS - _CENTRES) - centre / 2
    z = distance * (sharpness.clamp(max=3) + 2).exp()
    shape = (
        z * (1 + 0.8 * skew.tanh()) - 2 * softplus(z) + description.new_tensor(np.where(POSSIBLE, 0, -1e4))
    )
    return (2 * odds).log_softmax(dim=1) + shape.log_softmax(dim=2)


def track_sum(values: Tensor, track: Tensor) -> Tensor:
    return values.new_zeros(int(track[-1]) + 1, *values.shape[1:]).index_add_(0, track, values)


def whole_posterior(output: Tensor, track: Tensor) -> Tensor:
    """The log posterior of each track that has no change."""
    return log_posterior(track_sum(output[:, HERE], track) / torch.bincount(track)[:, None])


def change_posterior(output: Tensor, track: Tensor, real: Tensor) -> Tensor:
    """(rows, BLOCK) probabilities that add up to one in each track."""
    odds = (30 * (output[:, CHANGE] / 15).tanh()).exp() * real
    return odds / track_sum(odds.sum(dim=1), track)[track, None]
