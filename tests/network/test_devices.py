"""GPUs, as far as they can be tested without one."""

import re
import threading

import numpy as np
import pandas as pd
import pytest
import torch
from made_tracks import as_steps, switching
from torch._subclasses.fake_tensor import FakeTensorMode

import napari_uandme as uandme
from napari_uandme.errors import UandmeError
from napari_uandme.jobs import finish
from napari_uandme.network import devices, model, unet
from napari_uandme.network.model import Model
from napari_uandme.network.prediction import predict
from napari_uandme.network.unet import UNet
from napari_uandme.processes.classification import classify
from napari_uandme.processes.recipe import PROCESSES, process_batch
from napari_uandme.training.examples import generalist_batch, losses
from napari_uandme.training.loop import Trainer
from napari_uandme.training.pretrain import GENERALIST

MPS, NO_ROOM = torch.device("mps"), RuntimeError("MPS backend out of memory (MPS allocated: 6.1 GB)")


class PretendGpu:
    """Networks that are sent to MPS say that they are there, and note the threads that use them."""

    def __init__(self, patch):
        self.threads, self.passes, self.fault = set(), 0, lambda output: output
        patch.setattr(torch.cuda, "is_available", lambda: False)
        patch.setattr(torch.backends.mps, "is_available", lambda: True)
        patch.setattr(UNet, "device", property(lambda network: getattr(network, "place", devices.CPU)))
        patch.setattr(UNet, "to", lambda network, device: setattr(network, "place", device) or network)
        patch.setattr(UNet, "forward", self.spoiled(UNet.forward))
        for name in ("to", "forward", "state_dict", "parameters"):
            patch.setattr(UNet, name, self.watched(getattr(UNet, name)))

    def watched(self, method):
        def call(network, *arguments, **options):
            value = method(network, *arguments, **options)
            if network.device == MPS:
                self.threads.add(threading.current_thread())
            return value

        return call

    def spoiled(self, forward):
        def call(network, *arguments, **options):
            output, summaries = forward(network, *arguments, **options)
            self.passes += network.device == MPS
            return self.fault(output) if network.device == MPS else output, summaries

        return call


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(unet, "fast_precision", lambda device: torch.float32)
    model._proven.cache_clear()
    yield PretendGpu(monkeypatch)
    model._proven.cache_clear()


def failing(error):
    def fault(*arguments):
        raise error

    return fault


def read(network):
    return finish(predict(network, as_steps(switching(count=10)), None, None))


def test_one_thread_does_all_the_work_on_a_gpu(gpu, tmp_path):
    uandme.analyse(switching(count=10), processes=True)
    passes = gpu.passes
    uandme.finetune(switching(count=10), tmp_path / "tuned.safetensors", steps=2)
    assert 3 < passes < gpu.passes
    assert len(gpu.threads) == 1


def test_on_the_cpu_passes_run_side_by_side():
    both = threading.Barrier(2, timeout=60)
    other = threading.Thread(target=devices.on_device, args=(devices.CPU, both.wait))
    other.start()
    assert devices.on_device(devices.CPU, both.wait) in (0, 1)
    other.join()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (
            failing(RuntimeError("CUDA error: no kernel image is available\nFor debugging...")),
            "is available\\)",
        ),
        (failing(NO_ROOM), "too little memory"),
        (lambda output: output * torch.nan, "differ from the CPU's"),
        (lambda output: output.roll(1, 0), "differ from the CPU's"),
    ],
)
def test_a_gpu_that_fails_its_trial_is_passed_over_with_a_note(gpu, fault, reason):
    gpu.fault = fault
    loaded = Model.load()
    (note,) = loaded.notes
    assert loaded.network.device == devices.CPU and re.search(f"The CPU was used.*mps.*{reason}", note)
    with pytest.raises(UandmeError, match=f"{reason}.*choose auto or cpu"):
        Model.load(device="mps")


def test_a_gpu_that_only_rounds_coarsely_is_trusted(gpu, monkeypatch):
    monkeypatch.setattr(unet, "fast_precision", lambda device: torch.bfloat16)
    loaded = Model.load()
    assert loaded.network.device == MPS and loaded.notes == ()


def test_a_gpu_that_fills_up_changes_no_prediction(gpu):
    network, steps = Model.load().network, as_steps(switching(count=10))
    whole, processes = read(network), finish(classify(steps))
    gpu.fault = failing(NO_ROOM)
    np.testing.assert_allclose(read(network).change, whole.change, atol=1e-4)
    pd.testing.assert_frame_equal(finish(classify(steps)), processes, atol=1e-4)
    assert len(gpu.threads) == 1


@pytest.mark.parametrize("where", ["pass", "optimiser"])
def test_training_goes_on_with_the_cpu_when_the_gpu_fills_up(gpu, where):
    network, batch = Model.load().network, generalist_batch(np.random.default_rng(0), 300)
    trainers = [Trainer(network, device, averaging=0.1) for device in (MPS, devices.CPU)]
    if where == "pass":
        gpu.fault = failing(NO_ROOM)
    else:
        trainers[0].optimisers[0].step = failing(NO_ROOM)
    for trainer in trainers:
        trainer.step(trainer.gradients(batch, losses)[0], 1e-3)
    first, second, before = (each.filters for each in (trainers[0].average, trainers[1].average, network))
    assert trainers[0].network.device == devices.CPU
    assert (first - second).abs().mean() < 0.05 * (first - before).abs().mean()
    assert len(gpu.threads) == 1


def test_a_cpu_without_room_gets_a_sentence(monkeypatch):
    network = Model.load(device="cpu").network
    monkeypatch.setattr(network, "forward", lambda *arguments: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(UandmeError, match="too little memory"):
        read(network)


def faked(network, device):
    for module in network.modules():
        for name, weight in list(module.named_parameters(recurse=False)):
            setattr(module, name, torch.nn.Parameter(torch.empty(weight.shape, device=device)))
    assert network.device == device
    return network


BATCHES = {
    "segments": lambda rng: generalist_batch(rng, 300),
    "processes": lambda rng: process_batch(rng, (2, 2, 2)),
}
FAKE_CUDA = pytest.param(
    "cuda:0", marks=pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="a CPU build")
)


# Fake tensors hold no numbers, but refuse to mix devices.
@pytest.mark.skipif(torch.__version__ < "2.13", reason="older fake tensors need a driver")
@pytest.mark.parametrize("name", ["meta", FAKE_CUDA])
@pytest.mark.parametrize("recipe", [GENERALIST, PROCESSES], ids=lambda recipe: recipe.task)
def test_no_pass_mixes_a_gpus_tensors_with_the_cpus(recipe, name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 6))
    device, batch = torch.device(name), BATCHES[recipe.task](np.random.default_rng(0))
    trainer = Trainer(UNet(recipe.shape), devices.CPU, averaging=0.1)
    expected, known = devices.infer(trainer.network, batch.features)
    shapes = [expected.shape] * 2 + [weight.shape for weight in trainer.weights]

    def passes():
        with FakeTensorMode(allow_non_fake_inputs=True):
            trainer.weights = list(faked(trainer.network, device).parameters())
            found = [devices.infer(trainer.network, batch.features, each)[0] for each in (None, known)]
            if name == "meta":  # going backwards on CUDA takes a real driver
                found += trainer.gradients(batch, lambda output, targets: {"sum": output.sum()})[0]
            return found

    found = devices.on_device(device, passes)
    assert [each.shape for each in found] == shapes[: None if name == "meta" else 2]
    assert {(each.device, each.dtype) for each in found} == {(devices.CPU, torch.float32)}
