import codecs
import csv
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_results import made_result

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Grid, Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import read_tracks
from napari_uandme.io.result_folder import TABLES, load_result, save_result
from napari_uandme.io.writing import write_table, write_tracks

IDS = [0, -1, 2**60], ["=1+1", "-5", "007", "a,b", 'say "µ"', "None", "1.50"]


@st.composite
def some_tracks(draw):
    ids = draw(st.lists(st.sampled_from(draw(st.sampled_from(IDS))), min_size=2, max_size=3, unique=True))
    table = pd.DataFrame([(name, frame) for name in ids for frame in (-2, 5)], columns=["track_id", "frame"])
    lengths = st.lists(st.floats(1e-9, 1e9), min_size=len(table), max_size=len(table), unique=True)
    for name in draw(st.sampled_from([["x"], ["x", "y", "x_err", "y_err"], ["x", "y", "z", "z_err"]])):
        table[name] = draw(lengths)
    values = {name: st.none() | st.floats(0.01, 10) for name in ("pixel_size", "frame_interval", "precision")}
    known = draw(st.fixed_dictionaries(values | {"exposure": st.sampled_from([None, 0, 1e-3 / 3])}))
    calibration = Calibration(draw(st.sampled_from(["px", "um"]))).updated("file", **known)
    grid = draw(st.sampled_from([Grid(), Grid(-2, 0.5), Grid(None, 1, 2.5)]))
    return Tracks.from_table(table, calibration, source="+cell 1.xml", grid=grid)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(some_tracks(), st.sampled_from([".csv", ".tsv", ".parquet"]))
def test_written_tracks_read_back_to_the_last_bit(tmp_path_factory, tracks, suffix):
    file = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_tracks(tracks, file, overwrite=True)
    again = read_tracks(file)
    pd.testing.assert_frame_equal(again.table, tracks.table, check_exact=True)
    assert (again.calibration, again.grid) == (tracks.calibration, tracks.grid)


def test_no_cell_is_a_formula(tmp_path):
    table = pd.DataFrame({"track_id": ["=1+1", "@A1", "+cmd", "'=2"], "frame": 0, "x": -1.5})
    write_tracks(Tracks.from_table(table, source="=cell.csv"), tmp_path / "tracks.csv")
    rows = list(csv.DictReader((tmp_path / "tracks.csv").read_text().splitlines()))
    assert {row["track_id"] for row in rows} == {"'=1+1", "'@A1", "'+cmd", "''=2"}
    assert set(read_tracks(tmp_path / "tracks.csv").table["track_id"]) == set(table["track_id"])
    assert (rows[0]["source"], rows[0]["x"]) == ("'=cell.csv", "-1.5")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"D (µm²/s)": [1.5], "α": 1}),
        pd.DataFrame({"unit": ["µm"], "x": 1}),
        pd.DataFrame({"unit": pd.Categorical(["µm"]), "x": 1}),
        pd.DataFrame({"unit": ["um"], "x": 1}),
    ],
)
def test_excel_is_told_of_utf_8_and_pandas_does_not_mind(tmp_path, table):
    write_table(table, file := tmp_path / "table.csv")
    assert file.read_bytes().startswith(codecs.BOM_UTF8) != file.read_bytes().isascii()
    assert pd.read_csv(file).to_dict() == table.to_dict()


@pytest.mark.parametrize("empty", range(3))
def test_a_table_joined_from_parts_is_written_exactly_though_one_is_empty(tmp_path, empty):
    parts = [pd.DataFrame({"name": pd.array([name], "string[pyarrow]"), "x": 1}) for name in "ab"]
    parts.insert(empty, parts[0][:0])
    write_table(pd.concat(parts), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_bytes() == b'name,x\n"a",1\n"b",1\n'


@pytest.fixture
def result():
    result = made_result([[0] * 5 + [1] * 5, [1] * 3], source="=cell.csv")
    result.review["excluded"] = [1]
    return result


def test_a_results_folder_reopens_whole_even_after_a_spreadsheet_saved_its_table(tmp_path, result):
    save_result(result, tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "segments.csv")["source"].tolist() == ["'=cell.csv"] * 3
    (tmp_path / "out" / "segments.csv").write_text("source;K\n")
    again = load_result(tmp_path / "out" / "run.json")
    for name in ("points", *TABLES):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(result, name))
    assert again.review == result.review and again.run.items() >= result.run.items()


def test_results_are_replaced_only_when_asked_and_the_users_files_stay(tmp_path, result):
    save_result(result, tmp_path / "out")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    with pytest.raises(UandmeError, match="already exists"):
        save_result(result, tmp_path / "out")
    save_result(made_result([[0] * 4]), tmp_path / "out", overwrite=True)
    assert len(load_result(tmp_path / "out").points) == 5
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]
    with pytest.raises(UandmeError, match="not a results folder"):
        save_result(result, tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("run.json", json.dumps({"format_version": 99}), "newer napari-uandme"),
        ("run.json", "{", "damaged"),
        ("points.parquet", "PAR1", "damaged"),
    ],
)
def test_a_folder_that_cannot_be_reopened_says_why(tmp_path, result, name, content, cause):
    save_result(result, tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(UandmeError, match=cause):
        load_result(tmp_path)
