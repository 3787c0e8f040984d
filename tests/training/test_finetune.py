import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from made_tracks import as_steps, brownian, filmed, switching

import napari_uandme as uandme
from napari_uandme.data.settings import Calibration, Options
from napari_uandme.data.tracks import Tracks
from napari_uandme.jobs import finish
from napari_uandme.network.features import Encoder
from napari_uandme.network.model import Model
from napari_uandme.network.model_file import GENERALIST, read_model, read_record
from napari_uandme.network.neighbours import nearest_steps
from napari_uandme.network.suitability import fingerprint
from napari_uandme.training import tuning_data
from napari_uandme.training.examples import Acquisition
from napari_uandme.training.finetune import judge
from napari_uandme.training.matching import Match, Moments
from napari_uandme.training.scores import JACCARD, LOSS
from napari_uandme.training.twin import Twin, first_guesses, likely_mechanisms
from napari_uandme.training.worker import Tuning


def test_mechanisms_are_kept_down_to_the_first_gap():
    assert likely_mechanisms({"a": 0.1, "b": 0.4, "c": 0.35, "d": 0.15}) == ["b", "c"]


def test_matching_recovers_the_rate_that_missed_visits_hide():
    rng = np.random.default_rng(0)
    fast = np.cumsum(rng.random((300, 120)) < 0.1, axis=1) % 2 == rng.integers(2, size=(300, 1))
    table = filmed(rng, brownian(rng, np.where(fast, 1, 0.15), blur=False), 0.1)
    result, steps = uandme.analyse(table, precision=0.1, exposure=0), as_steps(table)
    encoder = Encoder.of(steps, nearest_steps(steps), 0.1, 0)
    match = Match(Twin.of(first_guesses(result, encoder, "multi_state")[0]))
    moments = Moments(Model.load().network, encoder, Acquisition(0.1, 0, False))
    assert 1 - np.diag(match.twin.experiment().transitions).mean() < 0.075
    for _ in range(4):
        finish(match.improve(moments, rng))
    assert 1 - np.diag(match.twin.experiment().transitions).mean() == pytest.approx(0.1, rel=0.2)


def test_tuning_repeats_with_its_seed_and_invents_no_changes(tmp_path):
    rng = np.random.default_rng(0)
    table = filmed(rng, brownian(rng, np.ones((60, 80))), missed=0.05)
    paths = [tmp_path / f"{name}.safetensors" for name in "ab"]
    records = [uandme.finetune(table, path, steps=15, seed=3) for path in paths]
    first, second = (read_model(path)[0] for path in paths)
    assert records[0]["winner"] == "tuned" and records[0]["scores"] == records[1]["scores"]
    assert not np.array_equal(first["filters"], read_model(GENERALIST)[0]["filters"])
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert len(uandme.analyse(table, model=paths[0]).segments) <= len(uandme.analyse(table).segments)
    with pytest.raises(uandme.UandmeError, match="already exists"):
        uandme.finetune(table, paths[0], steps=1)


@pytest.mark.parametrize(
    ("misfit", "loss", "jaccard", "more_cuts", "expected"),
    [
        (1, 0.9, 0.8, 0, "better"),
        (7, 0.9, 0.8, 0, "unlike"),
        (1, 0.995, 0.8, 0, "no better"),
        (1, 0.9, 0.7, 0, "no better"),
        (1, 0.9, 0.8, 1, "invents"),
    ],
)
def test_the_tuned_model_must_earn_its_place(misfit, loss, jaccard, more_cuts, expected):
    assert judge(misfit, {LOSS: 1, JACCARD: 0.8}, {LOSS: loss, JACCARD: jaccard}, more_cuts) == expected


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: (table, 1), None),
        (lambda table: (table.drop(columns="y"), 1), "these are 1D"),
        (lambda table: (table, 0), "exposure"),
        (lambda table: (table.assign(x=table.x * 9, y=table.y * 9), 1), "steps differ"),
    ],
)
def test_the_generalist_stands_in_where_a_tuned_model_does_not_fit(change, reason, tmp_path):
    record = {"fingerprint": fingerprint(as_steps(switching(count=10)), Calibration(exposure=1))}
    replace(Model.load(), record=record).save(tmp_path / "tuned.safetensors")
    table, exposure = change(switching(1, count=10))
    result = uandme.analyse(table, exposure=exposure, precision=0.2, model=tmp_path / "tuned.safetensors")
    assert result.setting("model") == ("generalist" if reason else "tuned")
    assert not reason or reason in result.run["notes"][-1]


def test_a_large_experiment_is_sampled_in_whole_tracks(monkeypatch):
    monkeypatch.setattr(tuning_data, "MOST_POINTS", 1200)
    monkeypatch.setattr(tuning_data, "RUN", 240)
    assert np.diff(tuning_data.tuning_sample(Tracks.from_table(switching())).bounds).tolist() == [120] * 10


def events_until(tuning, wanted):
    for _ in range(3000):
        for event in tuning.poll():
            if event["event"] in (wanted, "error"):
                return event
        time.sleep(0.1)
    raise TimeoutError


def test_stopping_the_process_before_it_trains_writes_the_generalist(tmp_path):
    tuning = Tuning(Tracks.from_table(switching()), tmp_path / "model.safetensors", 60, Options())
    tuning.stop()
    record = events_until(tuning, "done")["record"]
    assert record == read_record(tmp_path / "model.safetensors") and record["winner"] == "generalist"
    np.testing.assert_equal(read_model(tmp_path / "model.safetensors")[0], read_model(GENERALIST)[0])


def test_the_process_ends_with_its_parent_and_leaves_nothing(tmp_path):
    tuning = Tuning(Tracks.from_table(switching()), tmp_path / "model.safetensors", 60, Options())
    assert events_until(tuning, "progress")["seconds_left"] > 3000
    tuning._input.close()  # as the system does when the parent dies
    assert "saved nothing" in events_until(tuning, "error")["message"]
    assert not tuning.running and not list(tmp_path.iterdir())


WATCHED_CHILD = """
import json, os, stat, sys
from napari_uandme.training import worker

def listen(**options):
    found = {"scipy": "scipy.linalg" in sys.modules, "pipe": stat.S_ISFIFO(os.fstat(0).st_mode)}
    print(json.dumps({"event": "done", **found}), file=sys.__stdout__, flush=True)
    os._exit(0)

worker.Thread = listen
worker._serve()
"""


def test_the_process_loads_no_library_while_a_thread_reads_stdin(tmp_path, monkeypatch):
    start = subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda _, **options: start([sys.executable, "-c", WATCHED_CHILD], **options)
    )
    tuning = Tuning(Tracks.from_table(switching()), tmp_path / "model.safetensors", 60, Options())
    assert events_until(tuning, "done") == {"event": "done", "scipy": True, "pipe": False}
