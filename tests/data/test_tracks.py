import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError

GOOD = {"track_id": [1, 1, 2], "frame": [0, 1, 5], "x": [0.0, 1.0, 2.0], "y": [0.0, 0.5, 1.0]}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(-(10**14), 10**14)), min_size=1, unique=True))
def test_rows_are_sorted_and_none_is_lost(keys):
    table = pd.DataFrame(keys, columns=["track_id", "frame"]).assign(x=np.arange(len(keys)))
    tracks = Tracks.from_table(table)
    assert [keys[int(row)] for row in tracks.table["x"]] == sorted(keys)
    assert len(tracks.bounds) - 1 == len({track for track, _ in keys})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [0, "far", 2]}, "x should be a number but holds 'far' in data row 2"),
        ({"y": [0, np.inf, 2]}, "y should be a number"),
        ({"frame": [0, 0, 5]}, "track 1 has two points in frame 0"),
        ({"frame": [0, 0.5, 5]}, "whole numbers"),
        ({"track_id": [1, None, 2]}, "track_id is empty in data row 2"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(change, message):
    with pytest.raises(UandmeError, match=message):
        Tracks.from_table(pd.DataFrame(GOOD | change))


def test_pixel_size_is_never_applied_on_top_of_micrometres():
    table = pd.DataFrame(GOOD)
    for unit, scale in (("px", 0.1), ("um", 1)):
        tracks = Tracks.from_table(table, Calibration(unit)).calibrated(pixel_size=0.1).in_result_units()
        assert tracks.table["x"].tolist() == pytest.approx(table["x"] * scale)


def test_fields_with_different_frame_intervals_are_not_one_experiment():
    fields = [
        Tracks.from_table(pd.DataFrame(GOOD), Calibration(frame_interval=interval), source=str(interval))
        for interval in (0.01, 0.02)
    ]
    with pytest.raises(UandmeError, match="differ in frame interval"):
        Tracks.join(fields)


def test_exposure_cannot_outlast_the_frame():
    with pytest.raises(UandmeError, match="longer than a frame"):
        Calibration(frame_interval=0.01, exposure=10)
