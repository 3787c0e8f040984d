"""Time stamps: steady ones become frames, and uneven ones are kept."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import read_tracks
from napari_uandme.io.writing import write_tracks


def stamped(times, per_track=20, **more):
    """x is the time in seconds, to check against."""
    return pd.DataFrame({"track": np.arange(len(times)) // per_track, "time (s)": times, "x": times} | more)


def assert_real_steps(tracks):
    by_track = tracks.table.groupby(["source", "track_id"], observed=True)
    seconds = by_track["time"].diff() * tracks.calibration.frame_interval
    np.testing.assert_allclose(seconds, by_track["x"].diff(), rtol=1e-6)
    assert by_track["frame"].diff().min() >= 1


@pytest.mark.parametrize("interval", [0.0117, 0.00748, 0.025, 1 / 3])
@pytest.mark.parametrize("with_frames", [False, True])
def test_rounded_times_are_steady(interval, with_frames):
    frames = np.sort(np.random.default_rng(0).choice(3000, 2500, replace=False))
    table = stamped((frames * interval).round(3), **({"frame": frames} if with_frames else {}))
    tracks = read_tracks(table)
    assert tracks.table["frame"].tolist() == frames.tolist() and "time" not in tracks.table
    assert tracks.calibration.frame_interval == pytest.approx(interval, rel=2e-3)


def test_tracks_that_each_keep_the_beat_are_steady():
    starts = np.random.default_rng(0).uniform(0, 0.2, 30)
    tracks = read_tracks(stamped((starts[:, None] + np.arange(20) * 0.02).ravel()))
    assert set(tracks.table.groupby("track_id")["frame"].diff().dropna()) == {1}
    assert "time" not in tracks.table and tracks.calibration.frame_interval == 0.02


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 99), scale=st.sampled_from([1e-4, 0.01, 3]), overlapping=st.booleans())
def test_minflux_times_are_kept(seed, scale, overlapping):
    waits = scale * (0.3 + np.random.default_rng(seed).exponential(size=(10, 20)))
    tracks = read_tracks(stamped(waits.cumsum(axis=1 if overlapping else None).ravel()))
    assert_real_steps(tracks)
    assert 0.3 * scale < tracks.calibration.frame_interval < scale
    assert np.abs(tracks.table["frame"] - tracks.table["time"]).max() < 3


def test_a_jittering_or_pausing_camera_keeps_its_frames_and_its_times():
    frames = np.arange(400)
    jitter = np.random.default_rng(0).uniform(-0.1, 0.1, 400)
    for times in (0.5 * frames + jitter, 0.5 * frames + 7 * (frames > 210)):
        tracks = read_tracks(stamped(times, frame=frames))
        assert_real_steps(tracks)
        assert tracks.table["frame"].tolist() == frames.tolist()
        assert tracks.calibration.frame_interval == pytest.approx(0.5, rel=0.03)


def test_uneven_fields_share_one_clock_and_are_written_whole(tmp_path):
    rng = np.random.default_rng(0)
    fields = [stamped(rng.gamma(4, scale, 100).cumsum()) for scale in (0.004, 0.005)]
    tracks = read_tracks([*fields, stamped(np.arange(40) * 0.01)])
    assert_real_steps(tracks)
    write_tracks(tracks, tmp_path / "tracks.csv")
    pd.testing.assert_frame_equal(read_tracks(tmp_path / "tracks.csv").table, tracks.table, check_exact=True)
    in_pixels = tracks.calibrated(pixel_size=0.1).in_result_units()
    assert in_pixels.table["time"].equals(tracks.table["time"])


def test_uneven_times_that_go_back_are_refused():
    times = np.random.default_rng(0).normal(1, 1, 100).cumsum()
    with pytest.raises(UandmeError, match="do not rise"):
        read_tracks(stamped(times, frame=np.arange(100)))
