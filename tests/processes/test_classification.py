"""The shipped process network, on motions that are written out here rather than taken from its simulator."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import toeplitz
from scipy.spatial.transform import Rotation

from napari_uandme.analysis.pipeline import analyse
from napari_uandme.analysis.revision import recut
from napari_uandme.data.settings import Options
from napari_uandme.data.steps import StepArrays, bounds_of
from napari_uandme.data.tracks import Tracks
from napari_uandme.jobs import finish
from napari_uandme.processes.classification import (
    MEANINGS,
    NORMAL,
    PROBABILITIES,
    TOO_SHORT,
    classify,
    describe,
    pooled,
)
from napari_uandme.processes.simulation import ALPHAS, FBM, PRIOR
from napari_uandme.reports.process_plot import process_plot


def episodes(tail, count, rng):
    durations = np.minimum(rng.random(count) ** (-1 / tail), count).astype(int)
    return np.repeat(np.arange(count), durations)[:count], durations


def true_steps(name, count, dimensions, rng):
    kicks, time = rng.normal(size=(count, dimensions)), np.arange(count)
    if name == "FBM":
        return np.linalg.cholesky(toeplitz((time + 1) ** 0.5 + abs(time - 1) ** 0.5 - 2 * time**0.5)) @ kicks
    if name == "SBM":
        return kicks * (time[:, None] + 1) ** 0.3
    if name == "Lévy walk":
        return (kicks / np.linalg.norm(kicks, axis=1, keepdims=True))[episodes(1.5, count, rng)[0]]
    episode, durations = episodes(0.7, count, rng)
    if name == "ATTM":
        return kicks / durations[episode, None] ** 0.3
    return kicks * (np.diff(episode, prepend=-1) > 0)[:, None] if name == "CTRW" else kicks


def walks(name, points, dimensions=2, tracks=30):
    rng = np.random.default_rng(0)
    steps = [true_steps(name, points, dimensions, rng) for _ in range(tracks)]
    return [rng.normal(step.cumsum(axis=0), 0.2 * step.std()) for step in steps]


def classified(positions, missed=0.0):
    rng = np.random.default_rng(1)
    frames = [np.flatnonzero(rng.random(len(position)) >= missed) for position in positions]
    seen = np.vstack([position[frame] for position, frame in zip(positions, frames, strict=True)])
    frame, bounds = np.concatenate(frames), bounds_of(np.array(list(map(len, frames))))
    return finish(classify(StepArrays(seen, frame, 0 * frame, np.ones((len(frame), 2)), bounds), "cpu"))


@pytest.mark.parametrize(("dimensions", "missed"), [(1, 0), (2, 0.15), (3, 0)])
@pytest.mark.parametrize(("name", "alpha"), [*zip(MEANINGS, (0.7, 0.7, 0.5, 1.5, 1.6), strict=True)])
def test_each_process_is_recognised_with_its_alpha(name, alpha, dimensions, missed):
    found = classified(walks(name, 400, dimensions), missed)
    assert (found["process"] == name).mean() >= 0.7
    assert found["process_alpha"].median() == pytest.approx(alpha, abs=0.15)
    np.testing.assert_allclose(found[PROBABILITIES].sum(axis=1), 1)


@pytest.mark.parametrize(("points", "missed"), [(200, 0), (200, 0.2), (5000, 0.05)])
def test_brownian_motion_is_called_normal(points, missed):
    found = classified(walks("Brownian", points), missed)
    assert (found["process"] == NORMAL).mean() >= 0.7
    assert found["process"].isin(list(MEANINGS)).mean() <= 0.15
    assert (found["process_alpha"] - 1).abs().mean() < 0.15


@pytest.mark.parametrize("name", ["CTRW", "Lévy walk"])
def test_tracks_far_longer_than_the_challenge_s_are_recognised(name):
    assert (classified(walks(name, 10_000, tracks=8))["process"] == name).mean() >= 0.85


def test_units_rotation_and_other_tracks_change_nothing():
    positions = [walks(name, 60 + 7 * i, 3, tracks=1)[0] for i, name in enumerate(MEANINGS)]
    turned = [1e4 * Rotation.from_rotvec([1, 2, 0.5]).apply(position) + 50 for position in positions[:0:-1]]
    expected = classified(positions)[PROBABILITIES][:0:-1]
    np.testing.assert_allclose(classified(turned)[PROBABILITIES], expected, atol=1e-3)


def test_short_tracks_say_so():
    found = classified([walks("Brownian", points, tracks=1)[0] for points in (1, 2, 9)])
    assert (found["process"] == TOO_SHORT).all()
    assert found[[*PROBABILITIES, "process_alpha"]].isna().all(axis=None)
    assert TOO_SHORT in describe(found.iloc[2])
    assert (classified(walks("Brownian", 10))["process"] == TOO_SHORT).mean() > 0.6


def test_a_track_that_never_moves_or_moves_once_gets_numbers():
    still = np.zeros((50, 2))
    found = classified([still, still + 1e9 * (np.arange(50) > 20)[:, None]])
    assert np.isfinite(found[PROBABILITIES]).all(axis=None)
    assert found["process"][1] == "CTRW"


def test_pooling_moves_vague_posteriors_towards_what_is_common():
    measured = np.random.default_rng(0).normal(0.6, 0.3, (2000, 1, 1))
    posterior = PRIOR * np.exp(-(((ALPHAS - measured) / 0.3) ** 2) / 2) * (np.arange(5) == FBM)[:, None]
    posterior /= posterior.sum(axis=(1, 2), keepdims=True)
    before, after = (np.abs(p.sum(axis=1) @ ALPHAS - 0.6).mean() for p in (posterior, pooled(posterior)))
    assert after < 0.7 * before


def test_the_analysis_adds_each_track_s_process_and_edits_keep_it():
    positions = [np.zeros((1, 2)), *walks("Lévy walk", 200, tracks=2), *walks("FBM", 5, tracks=1)]
    table = pd.concat(
        pd.DataFrame(position, columns=["x", "y"]).assign(track_id=i, frame=range(len(position)))
        for i, position in enumerate(positions)
    )
    result = recut(finish(analyse(Tracks.from_table(table), Options(processes=True))), {1: [50, 90]})
    named = result.segments[["track", "process"]].drop_duplicates().to_numpy().tolist()
    assert named == [[1, "Lévy walk"], [2, "Lévy walk"], [3, TOO_SHORT]]
    assert MEANINGS["Lévy walk"] in describe(result.segments.iloc[0])
    shares = {series.name: round(series.y.max()) for series in process_plot(result).series if series.y.any()}
    assert shares == {"Lévy walk": 67, TOO_SHORT: 33}
