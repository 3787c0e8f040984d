"""What --overwrite may never cost: saved hand edits, and the inputs."""

import shutil
from pathlib import Path

import pytest
from made_tracks import switching

import napari_uandme as uandme
from napari_uandme.cli.app import app
from napari_uandme.review import edits


def run(line):
    app(line.split(), standalone_mode=False)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    switching(count=4).to_csv(folder / "a.csv", index=False)
    result = uandme.analyse(folder / "a.csv")
    uandme.save_result(edits.set_excluded(edits.add_change_point(result, 0, 7), 2), folder / "results")
    return folder, result


@pytest.fixture
def fresh(made, tmp_path, monkeypatch):
    """The unedited result of a.csv, in a working folder whose `results` hold two edits of it."""
    shutil.copytree(made[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return made[1]


def has_the_edits():
    saved = uandme.load_result("results")
    return 7 in edits.change_points(saved, 0) and edits.is_excluded(saved, 2)


def test_saved_edits_carry_over_to_a_new_analysis(fresh, capsys):
    run("analyse a.csv --out results --overwrite --pixel-size 0.1")
    assert has_the_edits() and uandme.load_result("results").length_unit == "um"
    assert "hand edits (2)" in capsys.readouterr().out
    uandme.save_result(fresh, "results", overwrite=True)
    assert has_the_edits()


def test_saved_edits_outlast_an_analysis_of_other_tracks(fresh):
    uandme.save_result(uandme.analyse(switching(1, 3)), "results", overwrite=True)
    assert not edits.history(uandme.load_result("results"))
    uandme.save_result(fresh, "results", overwrite=True)
    assert has_the_edits()


def test_other_edits_do_not_replace_the_saved_ones_but_further_ones_do(fresh):
    with pytest.raises(uandme.UandmeError, match="hand edits"):
        uandme.save_result(edits.set_excluded(fresh, 1), "results", overwrite=True)
    uandme.save_result(edits.set_excluded(uandme.load_result("results"), 1), "results", overwrite=True)
    assert has_the_edits() and edits.is_excluded(uandme.load_result("results"), 1)


@pytest.mark.parametrize(
    "line",
    [
        "convert a.csv --out ./results/../a.csv",
        "link a.csv --out a.csv",
        "analyse results/points.parquet --out results",
        "analyse a.csv --model results/run.json --out results",
        "finetune a.csv --out a.csv",
        "report results --regions a.html --out a.html",
        "report results --out .",
        "compare old/cells.csv --out old",
        "andi2020 a.csv --task 1 --out a.csv",
    ],
)
def test_no_output_replaces_its_input(line, fresh):
    Path("old").mkdir()
    Path("old/cells.csv").write_text("file,condition\n../a.csv,control\n")
    Path("a.html").write_text("mine")
    before = {file: file.read_bytes() for file in Path().rglob("*.*")}
    with pytest.raises(uandme.UandmeError, match="an input of this work"):
        run(f"{line} --overwrite")
    assert {file: file.read_bytes() for file in Path().rglob("*.*")} == before
