"""A model is one safetensors file, with its shape and history as JSON in the metadata. Needs no torch."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import replacing

FORMAT_VERSION = 1
KEY = "napari-uandme"
GENERALIST = Path(__file__).with_name("generalist.safetensors")


def write_model(
    path: Path, weights: dict[str, np.ndarray], header: dict[str, Any], *, overwrite: bool = False
) -> None:
    """`header` holds the model's "task", its "shape" and the "record" of its training."""
    header = json.loads(json.dumps({"format_version": FORMAT_VERSION, **header}))  # as it will be read
    metadata = {KEY: json.dumps(header | {"sha256": _checksum(weights, header)})}
    with replacing(path, overwrite=overwrite) as temporary:
        temporary.write_bytes(save(weights, metadata))


def read_model(path: Path, task: str = "segments") -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The weights and the header."""
    name = Path(path).name
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})[KEY])
            newer = header["format_version"] > FORMAT_VERSION
            if not newer and not (header["task"] == task and {**header["shape"], **header["record"]}):
                raise KeyError(task)
            weights = {} if newer else {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise UandmeError(f"The model {name} cannot be read: {error}.") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UandmeError(f"{name} is damaged, or is not a U-AnD-ME model for this job.") from error
    if newer:
        raise UandmeError(f"{name} was saved by a newer napari-uandme: update to use it.")
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise UandmeError(f"{name} is damaged: some of its weights are not numbers.")
    if "sha256" in header and header["sha256"] != _checksum(weights, header):
        raise UandmeError(f"{name} is damaged: it is not as it was saved. Copy it again, or tune anew.")
    if "sha256" not in header and any(map(_has_hole, weights.values())):
        raise UandmeError(f"{name} is damaged: part of it is blank. Copy it again, or tune anew.")
    return weights, header


def read_record(path: Path) -> dict[str, Any]:
    """What a model was trained or tuned on."""
    return read_model(path)[1]["record"]


def _checksum(weights: dict[str, np.ndarray], header: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header | {"sha256": ""}, sort_keys=True).encode())
    for name in sorted(weights):
        digest.update(name.encode() + weights[name].tobytes())
    return digest.hexdigest()


def _has_hole(weight: np.ndarray) -> bool:
    """Whether it has a run of zeros, as a broken copy leaves. Only biases start at zero, and a few may stay."""
    run = np.diff(np.flatnonzero(np.r_[1, weight.ravel(), 1])).max() - 1
    return run >= (2 if weight.ndim > 1 else 64)
