"""The network's per-step predictions for a whole experiment."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from napari_uandme.data.steps import StepArrays, batches, owners, pieces, ranges, spread_sample
from napari_uandme.errors import OutOfMemory
from napari_uandme.jobs import Job, Progress, in_parallel, together
from napari_uandme.network import unet
from napari_uandme.network.devices import CPU, infer
from napari_uandme.network.features import Encoder
from napari_uandme.network.neighbours import nearest_steps
from napari_uandme.network.strides import frame_strides
from napari_uandme.network.unet import UNet

BATCH = 6000  # steps; larger batches fall out of a processor's cache
GPU_BATCH = 200_000
# Longer tracks are read in overlapping stretches; the network sees less than a margin.
STRETCH, MARGIN = 2048, 192
SUMMARY_STEPS = 24_000


@dataclass(frozen=True, eq=False)
class Prediction:
    """One row for each step, but for the last two fields. K is per frame."""

    change: np.ndarray  # probability that a segment starts with this step
    alpha: np.ndarray
    K: np.ndarray
    kind: np.ndarray  # (steps, 5) probabilities of IMMOBILE, CONFINED, FREE, DIRECTED and MOTOR
    foreign: np.ndarray  # probability that the step does not belong with its segment
    partner: np.ndarray  # the track with which it forms a dimer, or -1
    mechanisms: np.ndarray = field(default_factory=lambda: np.full(5, 0.2))
    precision: float = 0.0  # a first estimate of the localisation error


def predict(
    network: UNet, steps: StepArrays, precision: float | None, exposure: float | None
) -> Job[Prediction]:
    """`exposure` is a share of the frame."""
    stride, strides = frame_strides(steps.gap, steps.bounds)
    nearest, regular, step_stride = nearest_steps(steps), steps, np.ones(1)
    if (strides > 1).any():
        regular = replace(steps, frame=steps.frame // strides[owners(steps.point_bounds)])
        step_stride = strides[owners(steps.bounds)]
    encoder = Encoder.of(regular, nearest, precision, exposure and exposure / stride)
    yield Progress("Finding change points", 0.05)
    # On one core, so that the rounding does not depend on how many there are.
    [(summaries, output)] = together(partial(summarise, network, encoder))
    mean = output.mean(dim=0)

    starts, ends, track = pieces(steps.bounds[:-1], steps.bounds[1:], STRETCH)
    low = np.maximum(starts - MARGIN, steps.bounds[track])
    high = np.minimum(ends + MARGIN, steps.bounds[track + 1])
    values = np.empty((unet.MECHANISM.start, len(steps)), np.float32)

    def read(batch: slice) -> None:
        output = _forward(network, encoder, low[batch], high[batch], summaries)[
            :, : len(values)
        ].T.contiguous()
        for row in (unet.CHANGE, unet.FOREIGN, unet.BOUND):
            output[row] = output[row].sigmoid()
        output[unet.KIND] = output[unet.KIND].softmax(dim=0)
        offset = np.cumsum(high[batch] - low[batch]) - high[batch]
        inner = ranges(starts[batch] + offset, ends[batch] + offset)
        values[:, starts[batch][0] : ends[batch][-1]] = output.numpy()[:, inner]

    work = batches(high - low, BATCH if network.device == CPU else GPU_BATCH)
    yield from in_parallel("Finding change points", read, work)

    unit, alpha = float(encoder.scale[0]), values[unet.ALPHA].clip(0, 2)
    paired = (values[unet.BOUND] > 0.5) & (nearest >= 0)
    return Prediction(
        change=values[unet.CHANGE],
        alpha=alpha,
        K=np.exp(2 * values[unet.LOG_K].astype(float)) * unit**2 / step_stride**alpha,
        kind=values[unet.KIND].T,
        foreign=values[unet.FOREIGN],
        partner=np.where(paired, owners(steps.bounds)[nearest], -1).astype(np.int32),
        mechanisms=mean[unet.MECHANISM].softmax(dim=0).numpy(),
        precision=float(mean[unet.LOG_NOISE].exp()) * unit,
    )


def summarise(network: UNet, encoder: Encoder) -> tuple[list[Tensor], Tensor]:
    """The experiment's summaries, and the output, from a sample of its tracks."""
    bounds = encoder.steps.bounds
    starts, ends, _ = pieces(bounds[:-1], bounds[1:], 512)
    chosen = spread_sample(ends - starts, SUMMARY_STEPS, SUMMARY_STEPS // 4)
    output, summaries = infer(network, encoder.features(starts[chosen], ends[chosen]))
    return summaries, output


def _forward(
    network: UNet, encoder: Encoder, starts: np.ndarray, ends: np.ndarray, known: list[Tensor]
) -> Tensor:
    try:
        return infer(network, encoder.features(starts, ends), known, fall_back=len(starts) == 1)[0]
    except OutOfMemory:
        if len(starts) == 1:
            raise
    halves = slice(len(starts) // 2), slice(len(starts) // 2, None)
    return torch.cat([_forward(network, encoder, starts[half], ends[half], known) for half in halves])
