"""What a network is trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from napari_uandme.network.features import Features
from napari_uandme.network.unet import Shape

Losses = Callable[[Tensor, np.ndarray], dict[str, Tensor]]  # of the output and the targets


class Batch(NamedTuple):
    features: Features
    targets: np.ndarray  # a row for each step; NaN where nothing is to be learned

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Features.join([part.features for part in parts]), np.vstack([part.targets for part in parts])
        )


@dataclass(frozen=True)
class Recipe:
    """What to learn. The total loss is the sum of its named parts."""

    task: str
    shape: Shape
    batch: Callable[[np.random.Generator], Batch]
    losses: Losses
    steps: int
    rate: float
