"""Train a shipped network from nothing: seeded, and resumed from its checkpoint if there is one."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch.utils.data import DataLoader, Dataset

from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import replacing
from napari_uandme.network.model import Model, choose_device
from napari_uandme.network.recipe import Batch, Recipe
from napari_uandme.network.unet import Shape, UNet
from napari_uandme.training.examples import generalist_batch, losses
from napari_uandme.training.loop import Trainer, learning_rate

CHECKPOINT_EVERY = 250  # steps


GENERALIST = Recipe("segments", Shape(), generalist_batch, losses, steps=40_000, rate=2e-3)


@dataclass
class Batches(Dataset):
    """Each step's batch follows from the seed and the step alone."""

    recipe: Recipe
    seed: int

    def __getitem__(self, step: int) -> Batch:
        return self.recipe.batch(np.random.default_rng([self.seed, step]))


def pretrain(
    recipe: Recipe, out: Path, seed: int = 0, device: str = "auto", workers: int = 0
) -> Iterator[dict[str, float]]:
    """Write the model and its checkpoint every so often, yielding the step and the mean losses since the last."""
    chosen, notes = choose_device(device)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    torch.manual_seed(seed)
    trainer = Trainer(UNet(recipe.shape), chosen, averaging=0.003, muon=hasattr(torch.optim, "Muon"))
    checkpoint, first = out.with_suffix(".checkpoint"), 0
    if checkpoint.exists():
        saved = load_file(checkpoint)
        first = int(saved.pop("step"))
        try:
            trainer.restore(saved)
        except (RuntimeError, IndexError) as error:
            raise UandmeError(
                f"{checkpoint} is from another version or task: choose another name."
            ) from error
    elif out.exists():
        raise UandmeError(f"{out} exists and has no checkpoint to resume from: choose another name.")
    steps = range(first, recipe.steps)
    loader = DataLoader(
        Batches(recipe, seed), None, sampler=steps, num_workers=workers, collate_fn=_unchanged
    )
    history = []
    for step, batch in enumerate(loader, first + 1):
        gradients, parts = trainer.gradients(batch, recipe.losses)
        trainer.step(gradients, learning_rate(recipe.rate, step / recipe.steps, warm_up=0.005))
        history.append(torch.stack(list(parts.values())))
        if step % CHECKPOINT_EVERY == 0 or step == recipe.steps:
            with replacing(checkpoint, overwrite=True) as temporary:
                temporary.write_bytes(save({**trainer.state(), "step": torch.tensor(step)}))
            Model(trainer.average, {"steps": step, "seed": seed}, recipe.task).save(out, overwrite=True)
            yield {"step": step, **dict(zip(parts, torch.stack(history).mean(dim=0).tolist(), strict=True))}
            history.clear()


def _unchanged(batch: Any) -> Batch:
    return batch
