import numpy as np
import pandas as pd
import pytest
import torch
from made_tracks import as_steps, brownian, filmed, switching

from napari_uandme.data.steps import bounds_of
from napari_uandme.jobs import finish
from napari_uandme.network import prediction, unet
from napari_uandme.network.model import Model, choose_device
from napari_uandme.network.neighbours import nearest_steps
from napari_uandme.network.strides import frame_strides


@pytest.fixture
def network(monkeypatch):
    monkeypatch.setattr(unet, "fast_precision", lambda device: torch.float32)
    return Model.load(device="cpu").network


def read(network, steps):
    return finish(prediction.predict(network, steps, None, None))


def test_batches_do_not_change_the_prediction(network, monkeypatch):
    steps = as_steps(switching(count=10))
    whole = read(network, steps)
    monkeypatch.setattr(prediction, "BATCH", 150)
    np.testing.assert_allclose(read(network, steps).change, whole.change, atol=1e-4)


def test_a_long_track_has_no_seams(network, monkeypatch):
    rng = np.random.default_rng(0)
    steps = as_steps(filmed(rng, brownian(rng, np.repeat(np.tile([1, 0.05], 40), 77)[None])))
    stretched = read(network, steps)
    monkeypatch.setattr(prediction, "STRETCH", 10**6)
    whole = read(network, steps)
    assert np.abs(stretched.change - whole.change).max() < 0.1
    assert np.abs(np.log(stretched.K / whole.K)).mean() < 0.03


def test_running_out_of_memory_shrinks_the_batch(network, monkeypatch):
    steps = as_steps(switching(count=10))
    whole, forward = read(network, steps), network.forward

    def small_memory(features, known=None, precision=torch.float32):
        if known and len(features.plain) > 300:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return forward(features, known, precision)

    monkeypatch.setattr(network, "forward", small_memory)
    np.testing.assert_allclose(read(network, steps).change, whole.change, atol=1e-4)


@pytest.mark.skipif(choose_device("auto")[0].type == "cpu", reason="needs a GPU")
def test_gpu_agrees_with_cpu(network):
    steps = as_steps(switching())
    np.testing.assert_allclose(
        read(Model.load().network, steps).change, read(network, steps).change, atol=0.02
    )


def test_nearest_steps_agree_with_brute_force():
    rng = np.random.default_rng(0)
    steps = as_steps(filmed(rng, brownian(rng, np.ones((30, 12))), missed=0.1, field=20))
    ends = np.hstack([steps.position[steps.point], steps.position[steps.point + 1]])
    frame = steps.frame[steps.point]
    rivals = (frame[:, None] == frame) & (steps.gap[:, None] == steps.gap) & ~np.eye(len(frame), dtype=bool)
    distance = np.where(rivals, ((ends[:, None] - ends) ** 2).sum(axis=2), np.inf)
    np.testing.assert_array_equal(
        nearest_steps(steps), np.where(rivals.any(axis=1), distance.argmin(axis=1), -1)
    )


@pytest.mark.parametrize("odd_points", [2, 6000])
def test_a_track_on_consecutive_frames_does_not_change_how_those_on_every_fifth_are_read(network, odd_points):
    rng, tracks = np.random.default_rng(0), switching()
    odd = filmed(rng, brownian(rng, np.full((1, odd_points), 0.1))).assign(track_id=999)
    steps = as_steps(pd.concat([tracks.assign(frame=5 * tracks["frame"]), odd]))
    found, alone = read(network, steps), read(network, as_steps(tracks))
    fifth = slice(len(alone.K))
    assert np.abs(found.change[fifth] - alone.change).sum() < 0.25 * alone.change.sum()
    assert np.median(found.K[fifth] * 5 ** found.alpha[fifth] / alone.K) == pytest.approx(1, abs=0.2)


def test_each_track_has_its_stride_and_a_short_one_follows_the_others():
    gaps = [[5, 10] * 4, [5] * 9, [10], [], [1], [3] * 8]
    usual, each = frame_strides(np.concatenate(gaps).astype(int), bounds_of(np.array([*map(len, gaps)])))
    assert (usual, each.tolist()) == (5, [5, 5, 5, 5, 1, 3])
