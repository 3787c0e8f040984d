import json

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from napari_uandme.errors import UandmeError
from napari_uandme.network import model_file
from napari_uandme.network.model import Model


def rewritten(path, weights=None, **header):
    shipped, old = model_file.read_model(model_file.GENERALIST)
    model_file.write_model(path, shipped | (weights or {}), old | header)


SPOILERS = {
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(model_file.GENERALIST.read_bytes()[:100_000]),
    "pickle": lambda path: torch.save({"weights": torch.zeros(2)}, path),
    "foreign": lambda path: save_file({"weights": np.zeros(2)}, path),
    "other task": lambda path: rewritten(path, task="processes"),
    "huge shape": lambda path: rewritten(path, shape={"decoder": 10**6}),
    "wrong weights": lambda path: rewritten(path, {"filters": np.zeros(2, np.float32)}),
    "not numbers": lambda path: rewritten(path, {"head.bias": np.full(16, np.nan, np.float32)}),
    "missing": lambda path: None,
}


@pytest.mark.parametrize("fault", SPOILERS)
def test_a_bad_model_gets_a_sentence_with_its_name(fault, tmp_path):
    SPOILERS[fault](tmp_path / "mine.safetensors")
    with pytest.raises(UandmeError, match="mine.safetensors"):
        Model.load(tmp_path / "mine.safetensors")


def test_a_newer_format_asks_for_an_update(tmp_path):
    rewritten(tmp_path / "new.safetensors", format_version=model_file.FORMAT_VERSION + 1)
    with pytest.raises(UandmeError, match="update"):
        Model.load(tmp_path / "new.safetensors")


@pytest.mark.parametrize("lost", [slice(-8, None), slice(-200_000, None), slice(2**19, 2**19 + 512)])
@pytest.mark.parametrize("has_checksum", [False, True])
def test_a_model_with_a_zeroed_part_is_refused(tmp_path, has_checksum, lost):
    path = tmp_path / "mine.safetensors"
    weights, header = model_file.read_model(model_file.GENERALIST)
    header.pop("sha256", None)
    rewritten(path) if has_checksum else save_file(weights, path, {model_file.KEY: json.dumps(header)})
    Model.load(path)
    data = bytearray(path.read_bytes())
    data[lost] = bytes(len(data[lost]))
    path.write_bytes(data)
    with pytest.raises(UandmeError, match="mine.safetensors is damaged"):
        Model.load(path)


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-4] + b"1234", lambda data: data.replace(b"4242", b"4243", 1)]
)
def test_a_checksum_covers_the_weights_and_the_record(tmp_path, spoil):
    rewritten(path := tmp_path / "mine.safetensors", record={"steps": 4242})
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(UandmeError, match="not as it was saved"):
        Model.load(path)
