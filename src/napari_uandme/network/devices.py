"""All work on a GPU is done by one thread, since MPS ends the process when two enter it.

Only weights stay on the device. Whatever comes back is on the CPU, so any thread may use it.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor

from napari_uandme.errors import OutOfMemory
from napari_uandme.network import unet
from napari_uandme.network.features import Features
from napari_uandme.network.unet import UNet

T = TypeVar("T")
CPU = torch.device("cpu")
# Only CUDA's own allocator has an exception for it. These are from it, MPS, cuBLAS, and the CPU's.
NO_MEMORY = (
    "out of memory",
    "Invalid buffer size",
    "ALLOC_FAILED",
    "can't allocate memory",
    "not enough memory",
)

_thread = threading.local()
_owner = ThreadPoolExecutor(1, "uandme-device", initializer=lambda: setattr(_thread, "is_owner", True))


def on_device(device: torch.device, work: Callable[[], T]) -> T:
    """Do the work in the device's owner, or right here if it is the CPU."""
    if device.type != "cpu" and not hasattr(_thread, "is_owner"):
        return _owner.submit(lambda: on_device(device, work)).result()
    try:
        return work()
    except MemoryError:
        pass
    except RuntimeError as error:
        if not any(sign in str(error) for sign in NO_MEMORY):
            raise
    # Out here, no traceback keeps the failed pass's tensors alive.
    raise OutOfMemory("There is too little memory: close other programs, or take fewer tracks.")


def weights_of(network: UNet) -> dict[str, Tensor]:
    return on_device(
        network.device, lambda: {name: each.cpu() for name, each in network.state_dict().items()}
    )


def copy_to(network: UNet, device: torch.device) -> UNet:
    """By way of the CPU, so that a full device can still be left."""
    copy = UNet(network.shape)
    copy.load_state_dict(weights_of(network))
    return on_device(device, lambda: copy.to(device))


def infer(
    network: UNet,
    features: Features,
    known: list[Tensor] | None = None,
    *,
    full_precision: bool = False,
    fall_back: bool = True,
) -> tuple[Tensor, list[Tensor]]:
    """One pass of the network. With `fall_back`, the CPU does a pass for which the device has no room."""

    @torch.no_grad()
    def forward() -> tuple[Tensor, list[Tensor]]:
        precision = torch.float32 if full_precision else unet.fast_precision(network.device)
        output, summaries = network(features, known, precision)
        return output.cpu(), [summary.cpu() for summary in summaries]

    try:
        return on_device(network.device, forward)
    except OutOfMemory:
        if network.device.type == "cpu" or not fall_back:
            raise
    return infer(copy_to(network, CPU), features, known, full_precision=full_precision)
