"""A network with its record, loaded onto a device."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from napari_uandme.errors import OutOfMemory, UandmeError
from napari_uandme.network.device_trial import try_device
from napari_uandme.network.devices import CPU, copy_to, on_device, weights_of
from napari_uandme.network.model_file import GENERALIST, read_model, write_model
from napari_uandme.network.unet import Shape, UNet

WIDEST = 1024  # channels; a file that claims more is not ours, and could exhaust the memory


@dataclass(frozen=True, eq=False)
class Model:
    network: UNet
    record: dict[str, Any]
    task: str = "segments"
    name: str = ""
    sha256: str = ""
    notes: tuple[str, ...] = ()  # for the user, on why a GPU is not used

    @classmethod
    def load(cls, path: Path | None = None, device: str = "auto", task: str = "segments") -> Self:
        """The generalist, unless a path is given."""
        path = Path(path or GENERALIST)
        weights, header = read_model(path, task)
        try:
            shape = Shape(**header["shape"])
            if len(shape.widths) > 8 or np.hstack(astuple(shape)).max() > WIDEST:
                raise ValueError(shape)
            network = UNet(shape)
            network.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise UandmeError(f"{path.name} is damaged: its weights do not fit its network.") from error
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        chosen, notes = choose_device(device)
        if chosen != CPU:
            try:
                network = copy_to(network, chosen)
            except OutOfMemory:
                notes += (f"The CPU was used, because the {chosen.type} device's memory is full.",)
        return cls(network, header["record"], task, path.stem, digest, notes)

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        weights = {name: weight.numpy() for name, weight in weights_of(self.network).items()}
        header = {"task": self.task, "shape": asdict(self.network.shape), "record": self.record}
        write_model(path, weights, header, overwrite=overwrite)


def choose_device(name: str) -> tuple[torch.device, tuple[str, ...]]:
    """A device that works, and a note on each GPU that `auto` had to pass over."""
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
    }
    if name not in ("auto", "cpu", *present):
        raise UandmeError(f"The device must be auto, cpu, cuda or mps, not '{name}'.")
    notes = []
    for gpu in present:
        if name in ("auto", gpu) and on_device(torch.device(gpu), present[gpu]):
            try:
                return _proven(gpu), ()
            except UandmeError as error:
                if name == gpu:
                    raise UandmeError(
                        f"The {gpu} device failed a trial ({error}): choose auto or cpu."
                    ) from error
                notes.append(f"The CPU was used, because the {gpu} device failed a trial ({error}).")
    if name in present:
        raise UandmeError(f"This computer has no {name} device that torch can use: choose auto or cpu.")
    return CPU, tuple(notes)


@cache
def _proven(name: str) -> torch.device:
    """Only a success is remembered, since a failure may pass."""
    try_device(Model.load(device="cpu").network, device := torch.device(name))
    return device
