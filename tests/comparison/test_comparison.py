import errno
import re

import numpy as np
import pandas as pd
import pytest
import tifffile
from made_results import FRAME_TIME, PIXEL_SIZE, PRECISION, made_result, made_table
from made_tracks import brownian, filmed
from typer.testing import CliRunner

import napari_uandme as uandme
from napari_uandme.analysis import pipeline
from napari_uandme.analysis.cells import region_summary
from napari_uandme.cli.app import app
from napari_uandme.comparison.conditions import compare
from napari_uandme.errors import UandmeError
from napari_uandme.io.result_folder import load_result, save_result
from napari_uandme.jobs import finish
from napari_uandme.reports import page
from napari_uandme.reports.methods import cautions
from napari_uandme.reports.statements import measures
from napari_uandme.review import edits

CALIBRATION = {"pixel_size": PIXEL_SIZE, "frame_interval": FRAME_TIME, "exposure": 0}


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(page, "render", lambda plot, kind: b"")


@pytest.fixture
def analysed(monkeypatch):
    """The sources that have been analysed, in order."""
    sources, analyse = [], pipeline.analyse

    def counting(tracks, options):
        result = yield from analyse(tracks, options)
        sources.extend(tracks.sources)
        return result

    monkeypatch.setattr(pipeline, "analyse", counting)
    return sources


def write_cell(path, slow, pixel_size=PIXEL_SIZE):
    """40 tracks, of which the `slow` ones lie left of x = 15 um and the others right of it."""
    states = [[int(track >= slow)] * 25 for track in range(40)]
    starts = [(5 + 20 * state[0], 5 + 2 * track) for track, state in enumerate(states)]
    points = made_table(states, starts=starts, seed=slow)
    points[["x", "y"]] *= PIXEL_SIZE / pixel_size
    points[["track_id", "frame", "x", "y"]].to_csv(path, index=False)
    return path


def test_a_batch_survives_bad_files_resumes_and_shares_its_states(tmp_path, analysed):
    slow, sizes = [10, 12, 30, 32], [None, 0.05, None, None]
    files = [
        write_cell(tmp_path / f"c{n}.csv", n, size or PIXEL_SIZE) for n, size in zip(slow, sizes, strict=True)
    ]
    (tmp_path / "bad.csv").write_text("track_id,frame,x,y\n1,0,oops,0\n")
    sheet = pd.DataFrame(
        {
            "file": [tmp_path / "bad.csv", *files[::-1], tmp_path / "gone.csv"],
            "condition": ["wild type", "<drug>", "<drug>", "wild type", "wild type", "<drug>"],
            "pixel_size": [None, *sizes[::-1], None],
        }
    )
    job = compare(sheet, out := tmp_path / "out", calibration=CALIBRATION)
    next(progress for progress in job if "c12" in progress.stage)
    job.close()
    assert not out.exists()
    found = finish(compare(sheet, out, calibration=CALIBRATION))
    assert analysed == ["c32.csv", "c30.csv", "c12.csv", "c10.csv"]
    assert ["oops" in found.problems[0], "gone.csv" in found.problems[1]] == [True, True]
    cells = pd.read_csv(out / "cells.csv").set_index("cell").sort_index()
    assert cells["occupancy_0"].to_numpy() == pytest.approx(np.array(slow) / 40, abs=0.02)
    assert cells["D_state_1"].to_numpy() == pytest.approx(1, rel=0.2)
    effect = found.effects.iloc[0]
    assert (effect["reference"], effect["sample"]) == ("wild type", "2 cells against 2 cells")
    assert 0 < effect["low"] < 0.5 < effect["high"]
    text = (out / "report.html").read_text(encoding="utf-8")
    assert re.search(r"&lt;drug&gt; 0\.\d+, wild type 0\.\d+: a difference of \+0\.[45]", text)
    assert found.states.groupby("state")["weight"].sum()[0] == pytest.approx(sum(slow) / 160, abs=0.02)
    assert "<drug>" not in text

    # An edit saved into the comparison outlives the next run, which analyses nothing again.
    folder = out / found.files["results"].iloc[1]
    save_result(edits.set_excluded(load_result(folder), 0), folder, overwrite=True)
    with pytest.raises(UandmeError, match="already exists"):
        finish(compare(sheet, out))
    mended = finish(compare(sheet[1:-1], out, calibration=CALIBRATION, overwrite=True))
    assert len(analysed) == 4
    assert mended.cells["tracks"].tolist() == [39, 40, 40, 40]
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["out"]


def test_a_full_disk_or_a_cancel_while_saving_keeps_the_earlier_comparison(tmp_path, monkeypatch):
    def contents():
        return {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}

    def full_disk(*_):
        raise OSError(errno.ENOSPC, "full")

    files = [write_cell(tmp_path / f"c{n}.csv", n) for n in (10, 30)]
    sheet, out = pd.DataFrame({"file": files, "condition": ["a", "b"]}), tmp_path / "out"
    finish(compare(sheet, out, calibration=CALIBRATION))
    earlier = contents()
    job = compare(sheet[::-1], out, calibration=CALIBRATION, overwrite=True)
    next(progress for progress in job if progress.fraction > 0.92)
    job.close()
    monkeypatch.setattr(page, "render", full_disk)
    with pytest.raises(UandmeError, match="Could not write .*out: No space left"):
        finish(compare(sheet[::-1], out, calibration=CALIBRATION, overwrite=True))
    assert contents() == earlier and not list(tmp_path.glob(".*"))


def test_regions_as_conditions_and_a_file_in_other_units(tmp_path):
    tifffile.imwrite(
        mask := tmp_path / "mask.tif", np.tile(np.repeat(np.uint8([1, 2]), [150, 250]), (1000, 1))
    )
    cell, bare = write_cell(tmp_path / "cell.csv", 20), write_cell(tmp_path / "bare.csv", 15)
    rows = [
        (cell, "left", mask, "label 1", PIXEL_SIZE),
        (cell, "right", mask, "label 2", PIXEL_SIZE),
        (cell, "right", mask, "label 3", PIXEL_SIZE),
        (bare, "right", None, None, None),
    ]
    sheet = pd.DataFrame(rows, columns=["file", "condition", "regions", "region", "pixel_size"])
    found = finish(compare(sheet, tmp_path / "out", calibration=CALIBRATION | {"pixel_size": None}))
    assert found.cells["occupancy_0"].to_numpy() == pytest.approx([1, 0], abs=0.02)
    assert "no region 'label 3'" in found.problems[0]
    assert "in px and s" in found.problems[1]


def test_the_command_says_what_it_found(tmp_path):
    for slow in (10, 30):
        write_cell(tmp_path / f"{slow}.csv", slow)
    (sheet := tmp_path / "sheet.csv").write_text("file,condition,exposure\n10.csv,before,0\n30.csv,after,0\n")
    options = f"--pixel-size {PIXEL_SIZE} --frame-interval {FRAME_TIME} --only track_points=5:".split()
    said = CliRunner().invoke(app, ["compare", str(sheet), "--out", str(tmp_path / "out"), *options]).output
    assert re.search(
        r"Share of molecules in state 0\n  after 0\.7\d*, before 0\.2\d*: .*too few to test", said
    )
    assert "assumed" not in said
    assert pd.read_csv(tmp_path / "out" / "cells.csv")["filter"][0] == "track length (points) 5 or more"


def test_shared_states_do_not_pull_cells_of_short_tracks_together(tmp_path):
    for slow in (300, 1050):
        states = [[int(track >= slow)] * 3 for track in range(1500)]
        points = made_table(states, (0.2, 1.5), seed=slow)
        points.assign(frame=range(len(points)))[["track_id", "frame", "x", "y"]].to_csv(
            tmp_path / f"{slow}.csv", index=False
        )
    sheet = pd.DataFrame({"file": [tmp_path / "300.csv", tmp_path / "1050.csv"], "condition": ["a", "b"]})
    settings = CALIBRATION | {"precision": PRECISION}
    found = uandme.compare(sheet, tmp_path / "out", only=uandme.Filter(track_points=(2, 9)), **settings)
    assert found.effects["difference"][0] == pytest.approx(0.5, abs=0.05)
    assert found.cells["filter"][0].endswith("2 to 9")


def test_a_difference_in_D_has_its_true_size_in_tracks_of_five_points(tmp_path):
    rows = [(tmp_path / f"{D}_{seed}.csv", f"D {D}", D, seed) for D in (0.5, 0.35) for seed in range(3)]
    for file, _, D, seed in rows:
        rng = np.random.default_rng([seed, int(100 * D)])
        filmed(rng, brownian(rng, np.full((600, 5), D)), 0.2, field=1e4).to_csv(file, index=False)
    sheet = pd.DataFrame([row[:2] for row in rows], columns=["file", "condition"])
    found = uandme.compare(sheet, tmp_path / "out", exposure=1)
    effect = found.effects.set_index("measure").loc["mean_D"]
    assert effect["difference"] == pytest.approx(-0.15, rel=0.2) and effect["low"] < -0.15 < effect["high"]
    alone = load_result(tmp_path / "out" / found.files["results"].iloc[0])
    assert found.cells["mean_D"][0] == pytest.approx(alone.summary["D"][0], rel=0.03)


def test_one_wrong_link_does_not_move_a_cells_mean_D(tmp_path):
    rng = np.random.default_rng(0)
    clean = filmed(rng, brownian(rng, np.ones((100, 10))), 0.2, field=1e4)
    wrong = pd.DataFrame({"track_id": 999, "frame": [0, 1], "x": [10.0, 60.0], "y": 10.0})
    clean.to_csv(tmp_path / "a.csv", index=False)
    pd.concat([clean, wrong]).to_csv(tmp_path / "b.csv", index=False)
    sheet = pd.DataFrame({"file": [tmp_path / "a.csv", tmp_path / "b.csv"], "condition": ["a", "b"]})
    without, with_it = uandme.compare(sheet, tmp_path / "out", exposure=1).cells["mean_D"]
    assert with_it == pytest.approx(without, rel=0.03)


def test_the_slow_states_are_also_summed_and_too_few_steps_give_a_blank():
    result = made_result(
        [[0] * 40, [1] * 60, [2] * 100, [2] * 5], (0, 0.3, 30), starts=np.diag([0, 50, 100, 150])[:, :2]
    )
    row = region_summary(result, np.arange(4) < 3, list(measures(result))).iloc[0]
    assert row.filter(like="occupancy").to_dict() == pytest.approx(
        {"occupancy_0_to_1": 0.5, "occupancy_0": 0.2, "occupancy_1": 0.3, "occupancy_2": 0.5}, abs=0.02
    )
    assert region_summary(result, np.arange(4) == 3, ["mean_D"])["mean_D"].isna().all()


def test_unlike_settings_are_pointed_out():
    table = made_result([[0] * 50]).points[["track_id", "frame", "x", "y"]]
    first, second = (
        uandme.analyse(table, pixel_size=1, frame_interval=interval, precision=error)
        for interval, error in ((0.02, 0.02), (0.05, 0.04))
    )
    assert cautions([first, first]) == []
    error, interval = cautions([first, second])
    assert "from 0.02 to 0.04 µm" in error
    assert "from 0.02 to 0.05 s" in interval


def test_refusals_come_before_any_work(tmp_path, analysed):
    sheet = pd.DataFrame({"file": [write_cell(tmp_path / "cell.csv", 5)], "condition": "a"})
    with pytest.raises(UandmeError, match="holds other things"):
        finish(compare(sheet, tmp_path, overwrite=True))
    with pytest.raises(UandmeError, match="No file could be analysed.*gone.csv"):
        finish(compare(sheet.assign(file=tmp_path / "gone.csv"), tmp_path / "out"))
    assert analysed == []
    assert [path.name for path in tmp_path.iterdir()] == ["cell.csv"]
