"""How the process network is trained."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from napari_uandme.data.steps import bounds_of
from napari_uandme.network.recipe import Batch, Recipe
from napari_uandme.network.unet import Shape
from napari_uandme.processes import outputs
from napari_uandme.processes.examples import Example, random_examples
from napari_uandme.processes.features import (
    BLOCK,
    CHANNELS,
    CONDITIONS,
    Blocks,
    process_features,
    track_units,
)
from napari_uandme.processes.simulation import ALPHAS

# Columns of the targets. TIME is that of `Blocks`.
FIRST_ROW, CHANGE, LABELS, TIME, RENEWAL, HIDDEN = 0, 1, slice(2, 4), slice(4, 8), slice(8, 12), slice(12, 15)


def encode(examples: Sequence[Example], phase: int) -> Batch:
    """Of tracks with the same number of dimensions."""
    step = np.vstack([np.diff(example.position, axis=0) for example in examples])
    gap = np.concatenate([np.diff(example.frame) for example in examples])
    counts, setting, age, change, noise = map(
        np.array,
        zip(*((len(e.frame) - 1, e.setting, e.age, e.change, e.noise) for e in examples), strict=True),
    )
    blocks, unit = Blocks(counts, phase), track_units(step / np.sqrt(gap)[:, None], counts)
    renewal = np.diff(np.concatenate([example.truth.episode for example in examples]), prepend=0) != 0
    renewal[bounds_of(counts)[:-1]] = True
    episode = np.cumsum(renewal)
    true_energy = np.square(np.vstack([example.truth.step for example in examples])).sum(axis=1) / gap
    relative = true_energy[blocks.step].mean(axis=1) / unit[blocks.track] ** 2
    targets = [
        blocks.slots[:, :1] <= blocks.first,
        change[blocks.track],
        np.array([example.labels for example in examples])[blocks.track],
        blocks.time,
        renewal[blocks.step],
        np.log(np.bincount(episode)[episode])[blocks.step].mean(axis=1) / 2 - 2,
        np.log(relative.clip(1e-3, 1e6)) / 2,
        np.log(noise / unit).clip(-4)[blocks.track] + 1,
    ]
    features = process_features(step, gap, counts, setting, age, phase)
    return Batch(features, np.column_stack(targets).astype(np.float32))


def process_batch(rng: np.random.Generator, counts: Sequence[int] = (22, 24, 12)) -> Batch:
    """`counts` are those of `random_examples` in 1D, 2D and 3D."""
    return Batch.join(
        [
            encode(random_examples(count, dimensions, rng), int(rng.integers(BLOCK)))
            for dimensions, count in enumerate(counts, 1)
        ]
    )


def losses(output: Tensor, targets: np.ndarray) -> dict[str, Tensor]:
    """Each part of the loss, weighted, with every track counting alike."""
    target = torch.from_numpy(targets)
    first_row, labels = target[:, FIRST_ROW] > 0, target[:, LABELS].long()
    track, change, time = first_row.cumsum(dim=0) - 1, target[:, CHANGE], target[:, TIME]
    share, spliced = 1 / torch.bincount(track)[track], change > 0

    whole = _surprise(outputs.whole_posterior(output, track), labels[first_row, 0]) * ~spliced[first_row]
    place = outputs.change_posterior(output, track, time > 0)
    is_change = (time == change[:, None]) & spliced[:, None]
    miss = outputs.track_sum((place * time).sum(dim=1), track) - change[first_row]
    # The rows next to a change see nearly the same two sides, so they learn them too.
    beyond = time.amax(dim=1) - BLOCK / 2 + 0.5 - change
    near = (spliced & (beyond.abs() < 1.5 * BLOCK)).nonzero()[:, 0]
    sides = output[near, outputs.SIDES]
    some = spliced.nonzero()[::5, 0]
    here = outputs.log_posterior(output[some, outputs.HERE])
    renewal = binary_cross_entropy_with_logits(
        output[:, outputs.RENEWAL], target[:, RENEWAL], reduction="none"
    )
    parts = {
        "whole": whole.sum(),
        "sides": 0.15 * _surprise(outputs.log_posterior(sides), labels[near].flatten()).sum(),
        "here": 2.0 * (_surprise(here, labels[some, (beyond[some] > 0).long()]) * share[some]).sum(),
        "change": -0.6 * place[is_change].log().sum(),
        "miss": 0.6 * (miss / 40)[spliced[first_row]].square().sum(),
        "renewal": 1.5 * renewal.mean(dim=1) @ share,
        "hidden": 0.25 * (output[:, outputs.HIDDEN] - target[:, HIDDEN]).abs().sum(dim=1) @ share,
    }
    return {name: value / first_row.sum() for name, value in parts.items()}


def _surprise(log_posterior: Tensor, label: Tensor) -> Tensor:
    """The cross-entropy of process and alpha together."""
    return -log_posterior[torch.arange(len(label)), label // len(ALPHAS), label % len(ALPHAS)]


SHAPE = Shape(
    (64, 64, 80, 80, 80),
    decoder=48,
    filters=16,
    summary=96,
    channels=CHANNELS,
    conditions=CONDITIONS,
    outputs=outputs.OUTPUTS,
)
PROCESSES = Recipe("processes", SHAPE, process_batch, losses, steps=17_000, rate=3e-3)
