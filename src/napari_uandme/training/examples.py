"""Simulated experiments as the network's inputs and targets, and the loss between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from napari_uandme.data.diffusion import IMMOBILE, MECHANISMS, MOTOR
from napari_uandme.data.steps import StepArrays, ranges
from napari_uandme.network import unet
from napari_uandme.network.features import FULL_CONTEXT, Encoder
from napari_uandme.network.neighbours import nearest_steps
from napari_uandme.network.recipe import Batch
from napari_uandme.simulation.camera import simulate
from napari_uandme.simulation.experiment import Experiment
from napari_uandme.training.curriculum import random_experiment

LOSS_WEIGHTS = {
    "change": 8.0,
    "alpha": 1.0,
    "K": 0.4,
    "kind": 0.6,
    "mechanism": 0.15,
    "foreign": 1.5,
    "bound": 0.3,
    "noise": 0.15,
}


@dataclass(frozen=True)
class Acquisition:
    """What is known of how the tracks were recorded, on which the network is conditioned."""

    precision: float | None
    exposure: float | None
    point_errors: bool
    neighbours: bool = True


def as_reported(steps: StepArrays, known: Acquisition, rng: np.random.Generator) -> StepArrays:
    """Hide from the network the errors that a user would not know."""
    reported = steps.noise * np.exp(rng.normal(0, 0.2, (len(steps.noise), 1)))
    return replace(steps, noise=reported if known.point_errors else np.ones_like(reported))


def example(experiment: Experiment, known: Acquisition, rows: int, rng: np.random.Generator) -> Batch | None:
    """About `rows` steps of one field of view, or None if it came out empty."""
    simulation = simulate(experiment, rng)
    if len(simulation.steps) < 20:
        return None
    steps = as_reported(simulation.steps, known, rng)
    nearest = nearest_steps(steps) if known.neighbours else np.full(len(steps), -1)
    encoder, bounds = Encoder.of(steps, nearest, known.precision, known.exposure), steps.bounds
    order = rng.permutation(len(bounds) - 1)
    chosen = order[: np.searchsorted(np.cumsum(np.diff(bounds)[order]), rows) + 1]
    index = ranges(bounds[chosen], bounds[chosen + 1])
    features = encoder.with_context(len(index)).features(bounds[chosen], bounds[chosen + 1])
    kind, unit = simulation.kind[index], encoder.scale[0] ** 2
    fractional = (kind != MOTOR) & ~simulation.corral[index]
    log_K = np.log(np.maximum(simulation.K[index] / unit, encoder.floor / 10))
    targets = [
        simulation.change[index],
        np.where(fractional, simulation.alpha[index], np.nan),
        np.where(fractional & (kind != IMMOBILE), log_K, np.nan),
        kind,
        np.full(len(index), MECHANISMS.index(experiment.mechanism)),
        simulation.foreign[index],
        simulation.bound[index],
        np.full(len(index), np.log(max(experiment.camera.precision**2 / unit, encoder.floor / 10)) / 2),
    ]
    return Batch(features, np.column_stack(targets).astype(np.float32))


def fill_batch(draw: Callable[[], Batch | None], rows: int) -> Batch:
    parts: list[Batch] = []
    while sum(len(part.targets) for part in parts) < rows:
        if part := draw():
            parts.append(part)
    return Batch.join(parts)


def generalist_batch(rng: np.random.Generator, rows: int = 8000) -> Batch:
    def draw() -> Batch | None:
        experiment = random_experiment(rng)
        camera = experiment.camera
        known = Acquisition(
            precision=np.exp(rng.normal(0, 0.15) * (camera.point_spread > 0)) if rng.random() < 0.5 else None,
            exposure=camera.exposure if rng.random() < 0.6 else None,
            point_errors=camera.point_spread > 0 and rng.random() < 0.3,
            neighbours=rng.random() < 0.9,
        )
        size = rng.integers(20, 500) if rng.random() < 0.15 else FULL_CONTEXT * rng.uniform(0.55, 1) ** 3
        return example(experiment, known, int(size), rng)

    return fill_batch(draw, rows)


def losses(output: Tensor, targets: np.ndarray) -> dict[str, Tensor]:
    """Each part of the loss, weighted."""
    change, alpha, log_K, kind, mechanism, foreign, bound, noise = torch.from_numpy(targets).T
    column = output.T.contiguous()

    def distance(found: Tensor, true: Tensor) -> Tensor:
        return ((found - true.nan_to_num()).abs() * true.isfinite()).mean()

    parts = {
        "change": binary_cross_entropy_with_logits(column[unet.CHANGE], change),
        "alpha": distance(column[unet.ALPHA], alpha),
        "K": distance(2 * column[unet.LOG_K], log_K),
        "kind": cross_entropy(column[None, unet.KIND], kind.long()[None]),
        "mechanism": cross_entropy(column[None, unet.MECHANISM], mechanism.long()[None]),
        "foreign": binary_cross_entropy_with_logits(column[unet.FOREIGN], foreign),
        "bound": binary_cross_entropy_with_logits(column[unet.BOUND], bound),
        "noise": distance(column[unet.LOG_NOISE], noise),
    }
    return {name: LOSS_WEIGHTS[name] * value for name, value in parts.items()}
