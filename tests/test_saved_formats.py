"""What earlier releases saved must always open. Add a folder for each new format version, and change none."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import napari_uandme as uandme
from napari_uandme.data.results import FORMAT_VERSION
from napari_uandme.network import model_file
from napari_uandme.review import edits, regions

VERSIONS = sorted(Path(__file__).with_name("saved").glob("version_*"))
ESTIMATES = ["start_frame", "end_frame", "alpha", "alpha_low", "alpha_high", "K", "K_low", "K_high", "D"]


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def saved(request):
    return request.param


def test_every_version_has_its_folder():
    newest = max(FORMAT_VERSION, model_file.FORMAT_VERSION)
    assert {folder.name for folder in VERSIONS} == {f"version_{n}" for n in range(1, newest + 1)}


def test_a_result_opens_with_its_tables_edits_and_regions(saved):
    result, written = uandme.load_result(saved / "results"), pd.read_csv(saved / "results/segments.csv")
    assert result.segments[ESTIMATES].to_numpy() == pytest.approx(written[ESTIMATES].to_numpy(), rel=1e-4)
    assert result.segments["process"].tolist() == written["process"].tolist()
    assert set(result.segments["region"]) == {"left", "outside"}
    assert [each["names"] for each in regions.regions_of(result).values()] == [["left"]]
    assert 20 in edits.change_points(result, 0) and edits.is_excluded(result, 1)
    assert 20 not in edits.change_points(edits.undo(edits.undo(result)), 0)


def test_an_edit_gives_estimates_that_agree_with_the_saved_ones(saved):
    result = uandme.load_result(saved / "results")
    again = edits.add_change_point(edits.delete_change_point(result, 0, 20), 0, 20)
    assert np.isclose(again.segments["D"], result.segments["D"], rtol=0.25).mean() > 0.9
    assert again.segments[["end_frame", "process", "region"]].equals(
        result.segments[["end_frame", "process", "region"]]
    )
    assert again.summary["D"].to_numpy() == pytest.approx(result.summary["D"].to_numpy(), rel=0.3)
    assert again.rates["rate"].notna().all()


def test_it_can_be_saved_again_and_reported(saved, tmp_path):
    result = uandme.load_result(saved / "results")
    uandme.save_result(result, tmp_path / "again")
    again = uandme.load_result(tmp_path / "again")
    assert again.run == result.run and again.summary.equals(result.summary)
    assert "State 1" in uandme.report(again, tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_model_still_reads_the_tracks_as_it_did(saved):
    points = uandme.load_result(saved / "results").points
    table, model = points[["track_id", "frame", "x", "y"]], saved / "model.safetensors"
    now = uandme.analyse(table, model=model, pixel_size=1, frame_interval=0.02, exposure=0.02).points
    for column in ("step_alpha", "p_free"):
        assert (now[column] - points[column]).abs().max() < 0.1  # bfloat16 rounds coarsely
