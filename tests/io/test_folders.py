"""Overwriting replaces only our own files, and a results folder opens only if its files belong together."""

import json
import shutil
from base64 import b64encode
from pathlib import Path

import pandas as pd
import pytest
from made_tracks import switching

import napari_uandme as uandme
from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import replacing
from napari_uandme.io.contents import CONTENTS, VERSION_1_TABLES
from napari_uandme.io.result_folder import TABLES

VERSION_1 = Path(__file__).parents[1] / "saved/version_1/results"
REOPENED = ["run.json", "points.parquet", "saved/review.json", *(f"saved/{name}.parquet" for name in TABLES)]


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, inner=None):
    with replacing(folder, overwrite=True, folder=True) as draft:
        put(draft, files)
        for name, its_files in (inner or {}).items():
            write(draft / name, its_files)


def held(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and file.name != CONTENTS]
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def test_the_users_files_stay_at_any_depth_and_our_stale_ones_go(tmp_path):
    out, old = tmp_path / "out", {"run.json": "old"}
    write(
        out,
        {"figures/a.svg": "old", "figures/b.svg": "old", "old.csv": "old"},
        {"r/1": old, "r/2": old, "r/3": old},
    )
    write(out / "r/2", {"run.json": "saved again"})
    write(out / "my report", {"report.html": "mine"})
    mine = {"figures/mine.png": "mine", "r/1/saved/notes.txt": "mine", "r/3/notes.txt": "mine"}
    put(out, mine)
    (out / "figures/empty").mkdir()
    write(out, {"figures/a.svg": "new"}, {"r/1": {"run.json": "new"}})
    assert held(out) == mine | {
        "figures/a.svg": "new",
        "r/1/run.json": "new",
        "my report/report.html": "mine",
    }
    assert (out / "figures/empty").is_dir() and not (out / "r/2").exists()
    assert list(tmp_path.iterdir()) == [out]


def test_a_file_that_the_user_changed_or_that_is_in_the_way_is_kept_beside_the_new(tmp_path):
    write(tmp_path, {"a.csv": "old", "b.csv": "old"})
    put(tmp_path, {"a.csv": "edited", "b.csv": "edited too", "c.csv": "mine"})
    write(tmp_path, {"a.csv": "new", "c.csv": "new"})
    put(tmp_path, {"a.csv": "edited again"})
    write(tmp_path, {"a.csv": "newer"})
    assert held(tmp_path) == {
        "a.csv": "newer",
        "a.kept.csv": "edited",
        "a.kept-2.csv": "edited again",
        "b.csv": "edited too",
        "c.kept.csv": "mine",
    }


def test_results_of_version_1_are_replaced_but_for_the_users_files(tmp_path):
    out = shutil.copytree(VERSION_1, tmp_path / "out")
    put(out, {"saved/mine.parquet": "mine", "rates.csv": "mine"})
    write(out, {"run.json": "new", "rates.csv": "new"})
    assert held(out) == {
        "run.json": "new",
        "rates.csv": "new",
        "rates.kept.csv": "mine",
        "saved/mine.parquet": "mine",
    }


@pytest.mark.parametrize("is_comparison", [False, True])
def test_a_report_of_version_1_is_replaced_but_for_the_users_files(tmp_path, is_comparison):
    table, out = "files.csv" if is_comparison else "rates.csv", tmp_path / "out"
    data = b64encode(b'file,results\n"/data/cell 1.csv",results/row2_cell_1\n').decode()
    links = [f'<a download="{name}" href="data:text/csv;base64,{data}">' for name in (table, "drift.png.csv")]
    put(out, {"report.html": "".join(links), table: "", "figures/drift.png": "", "figures/drift.png.csv": ""})
    mine = {"figures/drift.svg": "mine", "cells 2.csv": "mine"}
    if is_comparison:
        shutil.copytree(VERSION_1, out / "results/row2_cell_1")
        mine |= {"results/row2_cell_1/notes.txt": "mine", "results/row2_cell_1_copy/run.json": "mine"}
    else:
        put(out, {"segments.csv": "", "dwell_times.csv": ""})
    put(out, mine)
    write(out, {"report.html": "new"})
    assert held(out) == mine | {"report.html": "new"}


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("run") for _ in range(2)]
    uandme.save_result(uandme.load_result(VERSION_1), folders[0])
    uandme.save_result(uandme.analyse(switching(count=10), pixel_size=0.1), folders[1])
    return folders


@pytest.mark.parametrize("name", REOPENED)
def test_a_file_from_another_run_is_named(two_runs, tmp_path, name):
    out = shutil.copytree(two_runs[1], tmp_path / "out")
    shutil.copy(two_runs[0] / name, out / name)
    with pytest.raises(UandmeError, match=f"{name} was changed, or is from another analysis"):
        uandme.load_result(out)


def test_results_open_after_git_changed_their_line_ends(two_runs, tmp_path):
    out = shutil.copytree(two_runs[1], tmp_path / "out")
    (out / "run.json").write_text((out / "run.json").read_text(), newline="\r\n")
    assert len(uandme.load_result(out).points) == 1200


def keys_of(data):
    for key, value in data.items():
        yield (key,)
        if isinstance(value, dict) and key not in ("mechanisms", "inputs", "precision"):
            yield from ((key, *rest) for rest in keys_of(value))


def test_version_1_with_any_key_missing_says_which(tmp_path):
    out, text = shutil.copytree(VERSION_1, tmp_path / "out"), (VERSION_1 / "run.json").read_text()
    for *path, last in keys_of(json.loads(text)):
        inner = run = json.loads(text)
        for key in path:
            inner = inner[key]
        del inner[last]
        (out / "run.json").write_text(json.dumps(run))
        with pytest.raises(UandmeError, match=f"damaged.*{last}"):
            uandme.load_result(out)


OTHER_RUN = {
    "points": lambda table: table[table["track"] < 7],
    "segments": lambda table: table.assign(start_frame=table["start_frame"] + (table["segment"] == 1)),
    "states": lambda table: table.assign(weight=[0.5, 0.5]),
    "distributions": lambda table: table.assign(probability=table["probability"].shift(-20).fillna(0)),
    "drift": lambda table: table[:100],
}


@pytest.mark.parametrize("name", ["points", *VERSION_1_TABLES])
@pytest.mark.parametrize("fault", ["same analysis", "lacks"])
def test_version_1_with_a_table_that_does_not_belong_says_which(tmp_path, name, fault):
    (file,) = shutil.copytree(VERSION_1, tmp_path / "out").rglob(f"{name}.parquet")
    table = pd.read_parquet(file)
    (table.iloc[:, 1:] if fault == "lacks" else OTHER_RUN[name](table)).to_parquet(file)
    with pytest.raises(UandmeError, match=f"{name}.parquet.*{fault}"):
        uandme.load_result(tmp_path / "out")


def test_version_1_with_the_edits_of_another_run_says_so(tmp_path):
    (shutil.copytree(VERSION_1, tmp_path / "out") / "saved/review.json").write_text("{}")
    with pytest.raises(UandmeError, match="review.json"):
        uandme.load_result(tmp_path / "out")
