"""The optimisers, and a running average of the weights."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from napari_uandme.network.features import Features
from napari_uandme.network.unet import UNet, fast_precision


class Trainer:
    """AdamW; or with `muon`, Muon for the matrices. That needs torch 2.9, and fine-tunes no better."""

    def __init__(self, network: UNet, averaging: float, muon: bool = False) -> None:
        def blend(average: Tensor, weight: Tensor, count: Tensor | int) -> Tensor:
            return average.lerp(weight, max(averaging, 5 / (int(count) + 5)))

        self.network, self.averaged = network, AveragedModel(network, avg_fn=blend)
        self.weights = list(network.parameters())
        matrices = {weight for weight in self.weights if muon and weight.ndim == 2 and min(weight.shape) > 16}
        others = [weight for weight in self.weights if weight not in matrices]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(others, betas=(0.93, 0.99), weight_decay=0)
        ]
        if matrices:
            ordered = [weight for weight in self.weights if weight in matrices]
            self.optimisers.append(
                torch.optim.Muon(ordered, weight_decay=0.05, momentum=0.93, adjust_lr_fn="match_rms_adamw")
            )

    @property
    def average(self) -> UNet:
        return cast(UNet, self.averaged.module)

    def forward(self, features: Features) -> Tensor:
        return self.network(features, precision=fast_precision(self.network.filters.device))[0]

    def gradients(self, loss: Tensor) -> list[Tensor]:
        return list(torch.autograd.grad(loss, self.weights))

    def step(self, gradients: list[Tensor], rate: float) -> None:
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient
        if nn.utils.clip_grad_norm_(self.weights, 1).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            self.averaged.update_parameters(self.network)

    def state(self) -> dict[str, Tensor]:
        """All of it is tensors, so that a checkpoint is a safetensors file."""
        state = nn.ModuleList([self.network, self.averaged]).state_dict()
        for number, optimiser in enumerate(self.optimisers):
            for i, moments in optimiser.state_dict()["state"].items():
                state |= {f"optimiser {number} {i} {name}": value for name, value in moments.items()}
        return state

    def restore(self, saved: dict[str, Tensor]) -> None:
        nn.ModuleList([self.network, self.averaged]).load_state_dict(
            {k: v for k, v in saved.items() if " " not in k}
        )
        states = [optimiser.state_dict() for optimiser in self.optimisers]
        for _, number, i, name in (key.split() for key in saved if " " in key):
            states[int(number)]["state"].setdefault(int(i), {})[name] = saved[
                f"optimiser {number} {i} {name}"
            ]
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(state)


def learning_rate(peak: float, done: float, warm_up: float) -> float:
    """A short rise, a plateau, and a straight fall over the last 70% of training."""
    return peak * min((done + 1e-4) / warm_up, 1.0, max(1 - done, 0.01) / 0.7)
