"""A device is trusted once it predicts as the CPU does: torch may see a GPU that it cannot run on."""

import numpy as np
import torch

from napari_uandme.data.steps import StepArrays
from napari_uandme.errors import UandmeError
from napari_uandme.network.devices import copy_to, infer
from napari_uandme.network.features import Encoder
from napari_uandme.network.neighbours import nearest_steps
from napari_uandme.network.unet import UNet

TRACKS, POINTS = 6, 80
TOLERANCE = 0.05  # of the outputs' mean size; bfloat16 alone differs by under a fifth of this


def try_device(network: UNet, device: torch.device) -> None:
    """Raise a UandmeError with the reason, unless the device gives what the network gives on the CPU."""
    frame = np.tile(np.arange(POINTS), TRACKS)
    moves = (
        np.random.default_rng(0).normal(size=(len(frame), 2)) * np.where(frame < POINTS / 2, 1, 0.2)[:, None]
    )
    bounds = np.arange(TRACKS + 1) * POINTS
    steps = StepArrays(moves.cumsum(axis=0), frame, np.zeros_like(frame), np.ones_like(moves), bounds)
    features = Encoder.of(steps, nearest_steps(steps), None, None).features(
        steps.bounds[:-1], steps.bounds[1:]
    )
    expected = infer(network, features, full_precision=True)[0]
    try:
        found = infer(copy_to(network, device), features, fall_back=False)[0]
    except Exception as error:  # drivers fail in many ways
        raise UandmeError(
            str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        ) from error
    if not (found - expected).abs().mean() < TOLERANCE * expected.abs().mean():
        raise UandmeError("its results differ from the CPU's")
