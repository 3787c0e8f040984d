"""Running the process network."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from napari_uandme.data.steps import StepArrays, batches, bounds_of, owners, ranges
from napari_uandme.jobs import Job, in_parallel
from napari_uandme.network.devices import infer
from napari_uandme.network.model import Model
from napari_uandme.processes import outputs
from napari_uandme.processes.features import BLOCK, Blocks, process_features
from napari_uandme.processes.simulation import LONGEST, POSSIBLE, PRIOR

WEIGHTS = Path(__file__).with_name("processes.safetensors")
STAGE = "Identifying the process"
BATCH, TRACK_COST = 30_000, 150  # steps; each track counts as so many more


def load(device: str = "auto") -> Model:
    return Model.load(WEIGHTS, device, "processes")


def posteriors(model: Model, steps: StepArrays, setting: int, views: int = 1) -> Job[np.ndarray]:
    """(tracks, processes, ALPHAS), averaged over up to BLOCK `views`. Under two steps, it is the prior."""
    counts = np.diff(steps.bounds)
    pieces = np.where(counts < 2, 0, -(-counts // LONGEST))
    track = owners(bounds_of(pieces))
    age = np.arange(len(track)) - bounds_of(pieces)[track]
    starts, ends = (steps.bounds[track] + counts[track] * at // pieces[track] for at in (age, age + 1))
    log_prior = np.log(np.where(POSSIBLE, PRIOR, 1))

    def evidence(batch: slice) -> np.ndarray:
        runs = _views(model, steps, starts[batch], ends[batch], setting, age[batch], views)
        found = [outputs.whole_posterior(output, torch.from_numpy(blocks.track)) for output, blocks in runs]
        return np.mean(found, axis=0) - log_prior

    support, work = np.zeros((len(counts), *PRIOR.shape)), batches(ends - starts + TRACK_COST, BATCH)
    for batch, found in zip(work, (yield from in_parallel(STAGE, evidence, work)), strict=True):
        np.add.at(support, track[batch], found)
    # Pieces share any bias of the network, so their evidence is not added in full.
    support /= np.sqrt(np.maximum(pieces, 1))[:, None, None]
    odds = np.exp(support - support.max(axis=(1, 2), keepdims=True)) * PRIOR
    return odds / odds.sum(axis=(1, 2), keepdims=True)


def changes(
    model: Model, steps: StepArrays, setting: int, views: int = 1
) -> Job[tuple[np.ndarray, np.ndarray]]:
    """For tracks with one change: the expected steps before it, and (tracks, 2 sides, processes, ALPHAS)."""
    starts, ends = steps.bounds[:-1], steps.bounds[1:]
    expected, sides = np.zeros(len(starts)), np.zeros((len(starts), 2, *PRIOR.shape))

    def locate(batch: slice) -> None:
        age = np.zeros(batch.stop - batch.start)
        for output, blocks in _views(model, steps, starts[batch], ends[batch], setting, age, views):
            track = torch.from_numpy(blocks.track)
            place = outputs.change_posterior(output, track, torch.from_numpy(blocks.real))
            expected[batch] += blocks.totals((place.numpy() * blocks.time).sum(axis=1)) / views
            given = outputs.log_posterior(output[:, outputs.SIDES]).exp().view(-1, 2, *PRIOR.shape)
            weighted = given * place.sum(dim=1).view(-1, 1, 1, 1)
            sides[batch] += outputs.track_sum(weighted, track).numpy() / views

    yield from in_parallel(STAGE, locate, batches(ends - starts + TRACK_COST, BATCH))
    return expected, sides


def _views(
    model: Model,
    steps: StepArrays,
    starts: np.ndarray,
    ends: np.ndarray,
    setting: int,
    age: np.ndarray,
    views: int,
) -> Iterator[tuple[Tensor, Blocks]]:
    """The network's output for these ranges of steps, each time with other borders between the blocks."""
    index, counts = ranges(starts, ends), ends - starts
    step, gap, settings = steps.delta[index], steps.gap[index], np.full(len(counts), setting)
    for phase in (view * BLOCK // views for view in range(views)):
        features = process_features(step, gap, counts, settings, age, phase)
        yield infer(model.network, features, full_precision=True)[0], Blocks(counts, phase)
