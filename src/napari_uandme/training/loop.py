"""The optimisers, and a running average of the weights."""

from collections.abc import Callable
from typing import TypeVar, cast

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import AveragedModel

from napari_uandme.errors import OutOfMemory
from napari_uandme.network.devices import CPU, copy_to, on_device
from napari_uandme.network.recipe import Batch, Losses
from napari_uandme.network.unet import UNet, fast_precision

T = TypeVar("T")


class Trainer:
    """Trains a copy of a network with AdamW, and goes on with the CPU if the device runs out of memory.

    With `muon`, the matrices get Muon instead. That needs torch 2.9, and fine-tunes no better.
    """

    def __init__(self, network: UNet, device: torch.device, averaging: float, muon: bool = False) -> None:
        self.averaging, self.muon = averaging, muon
        try:
            on_device(device, lambda: self._start(network, device))
        except OutOfMemory:
            self._start(network, CPU)

    @property
    def average(self) -> UNet:
        return cast(UNet, self.averaged.module)

    def gradients(self, batch: Batch, losses: Losses) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Of the total loss, and that loss's parts. Several threads may ask at once."""

        def work() -> tuple[list[Tensor], dict[str, Tensor]]:
            output = self.network(batch.features, precision=fast_precision(self.network.device))[0]
            parts = losses(output.cpu(), batch.targets)
            found = torch.autograd.grad(torch.stack(list(parts.values())).sum(), self.weights)
            return [each.cpu() for each in found], {name: part.detach() for name, part in parts.items()}

        return self._do(work)

    def step(self, gradients: list[Tensor], rate: float) -> None:
        norm = torch.stack([gradient.norm() for gradient in gradients]).norm()

        def work() -> None:
            for weight, gradient in zip(self.weights, gradients, strict=True):
                weight.grad = (gradient / norm.clamp(min=1)).to(weight.device)
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            self.averaged.update_parameters(self.network)

        if norm.isfinite():
            self._do(work)

    def state(self) -> dict[str, Tensor]:
        """All of it is tensors, so that a checkpoint is a safetensors file."""

        def work() -> dict[str, Tensor]:
            state = nn.ModuleList([self.network, self.averaged]).state_dict()
            for number, optimiser in enumerate(self.optimisers):
                for i, moments in optimiser.state_dict()["state"].items():
                    state |= {f"optimiser {number} {i} {name}": value for name, value in moments.items()}
            return {name: value.cpu() for name, value in state.items()}

        return self._do(work)

    def restore(self, saved: dict[str, Tensor]) -> None:
        def work() -> None:
            weights = {name: value for name, value in saved.items() if not name.startswith("optimiser")}
            nn.ModuleList([self.network, self.averaged]).load_state_dict(weights)
            states = [optimiser.state_dict() for optimiser in self.optimisers]
            for key in saved.keys() - weights.keys():
                _, number, i, name = key.split()
                states[int(number)]["state"].setdefault(int(i), {})[name] = saved[key]
            for optimiser, state in zip(self.optimisers, states, strict=True):
                optimiser.load_state_dict(state)

        self._do(work)

    def _start(self, network: UNet, device: torch.device) -> None:
        def blend(average: Tensor, weight: Tensor, count: Tensor | int) -> Tensor:
            return average.lerp(weight, max(self.averaging, 5 / (int(count) + 5)))

        network = copy_to(network, device)
        self.averaged, self.weights = AveragedModel(network, avg_fn=blend), list(network.parameters())
        matrices = [each for each in self.weights if self.muon and each.ndim == 2 and min(each.shape) > 16]
        others = [each for each in self.weights if not any(each is matrix for matrix in matrices)]
        self.optimisers: list[Optimizer] = [torch.optim.AdamW(others, betas=(0.93, 0.99), weight_decay=0)]
        if matrices:
            self.optimisers.append(
                torch.optim.Muon(matrices, weight_decay=0.05, momentum=0.93, adjust_lr_fn="match_rms_adamw")
            )
        self.network = network  # last, since other threads choose where to work by it

    def _do(self, work: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                return on_device(self.network.device, work)
            except OutOfMemory:
                if self.network.device == CPU:
                    raise
            self._start(self.network, CPU)  # the momenta and the average soon build up again
            return on_device(CPU, work)

        return on_device(self.network.device, attempt)


def learning_rate(peak: float, done: float, warm_up: float) -> float:
    """A short rise, a plateau, and a straight fall over the last 70% of training."""
    return peak * min((done + 1e-4) / warm_up, 1.0, max(1 - done, 0.01) / 0.7)
