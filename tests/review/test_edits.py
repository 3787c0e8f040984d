from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_results import FRAME_TIME, made_result, markov_states

from napari_uandme.analysis.pipeline import analyse
from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.result_folder import load_result, save_result
from napari_uandme.jobs import finish
from napari_uandme.review import edits
from napari_uandme.review.export import segment_table


@pytest.fixture(scope="module")
def tracks():
    """Track 1 (id 101) is slow until frame 40, then fast. It lacks frames 19 to 21."""
    states = [[1] * 9, [0] * 40 + [1] * 40, *markov_states([[0, 0.02], [0.02, 0]], 40, 60)]
    table = made_result(states).points.query("not (track == 1 and 19 <= frame <= 21)")
    return Tracks.from_table(table, Calibration("um", frame_interval=FRAME_TIME, exposure=0.0))


@pytest.fixture(scope="module")
def result(tracks):
    return finish(analyse(tracks))


def test_a_new_cut_gives_each_side_its_own_estimate(result):
    uncut = result
    for frame in edits.change_points(result, 1):
        uncut = edits.delete_change_point(uncut, 1, frame)
    assert edits.change_points(uncut, 1) == []
    table = segment_table(edits.add_change_point(uncut, 1, 40))
    assert set(table.loc[table["edited"], "track_id"]) == {101}
    slow, fast = table.query("track_id == 101")["D"]
    assert slow < 0.04
    assert fast == pytest.approx(1, rel=0.4)


def test_cuts_land_on_a_localisation_inside_the_track(result):
    cut = edits.add_change_point(result, 1, 21)
    assert 22 in edits.change_points(cut, 1)
    for frame, message in [(22, "already has"), (0, "must lie between"), (500, "must lie between")]:
        with pytest.raises(UandmeError, match=message):
            edits.add_change_point(cut, 1, frame)
    with pytest.raises(UandmeError, match="no change point"):
        edits.delete_change_point(cut, 1, 23)


def test_undo_restores_every_number_even_after_reopening(result, tmp_path):
    edited = edits.move_change_point(edits.add_change_point(result, 1, 10), 1, 10, 60)
    edited = edits.add_change_point(edits.set_excluded(edited, 0), 0, 4)
    edited = edits.delete_change_point(edited, 1, edits.change_points(result, 1)[0])
    assert 100 not in set(segment_table(edited)["track_id"])
    save_result(edited, tmp_path / "saved")
    undone = load_result(tmp_path / "saved")
    for _ in range(5):
        undone = edits.undo(undone)
    pd.testing.assert_frame_equal(segment_table(undone), segment_table(result), check_exact=True)
    np.testing.assert_array_equal(undone.points["segment"], result.points["segment"])
    with pytest.raises(UandmeError, match="no edit"):
        edits.undo(undone)


def test_undo_restores_a_track_with_several_change_points(result):
    track = int(result.segments["track"].mode()[0])
    first, *others = edits.change_points(result, track)
    assert others
    undone = edits.undo(edits.delete_change_point(result, track, first))
    pd.testing.assert_frame_equal(segment_table(undone), segment_table(result), check_exact=True)


def test_edits_outlive_re_analysis_even_one_that_lacks_their_track(result, tracks):
    edited = edits.set_excluded(edits.add_change_point(result, 1, 10), 0)
    fewer = replace(tracks, table=tracks.table.query("track_id != 100").reset_index(drop=True))
    again = edits.carry_over(edited, finish(analyse(fewer)))
    assert edits.change_points(again, 0) == edits.change_points(edited, 1)
    assert not again.segments["excluded"].any()
    back = edits.carry_over(again, result)
    assert edits.is_excluded(back, 0)
    assert edits.change_points(back, 1) == edits.change_points(edited, 1)
    assert not edits.unplaced(back)


def test_an_undone_edit_does_not_come_back(result):
    edited = edits.add_change_point(result, 1, 10)
    assert not edits.carry_over(edits.undo(edited), edited).segments["edited"].any()
