from dataclasses import replace

import numpy as np

from napari_uandme.network.model import Model
from napari_uandme.processes.recipe import PROCESSES, process_batch
from napari_uandme.training.pretrain import pretrain


def test_training_lowers_the_loss_and_saves_a_model(tmp_path):
    batch = process_batch(np.random.default_rng(0), (3, 3, 3))

    def loss(steps):
        out = tmp_path / f"{steps}.safetensors"
        list(pretrain(replace(PROCESSES, batch=lambda rng: batch, steps=steps), out, device="cpu"))
        output = Model.load(out, "cpu", "processes").network(batch.features)[0].detach()
        return sum(PROCESSES.losses(output, batch.targets).values())

    assert loss(20) < 0.8 * loss(1)
