import sys

import numpy as np
import pandas as pd
import pytest
from made_movies import walkers

import napari_uandme
from napari_uandme.cli import main
from napari_uandme.cli.convert import convert


@pytest.fixture
def original(tmp_path):
    """In nanometres and milliseconds, unsorted, with gaps, errors and a one-point track."""
    points = walkers(frames=40, step=80, spacing=5000).query("frame != 7 and (particle > 0 or frame == 0)")
    points = points.assign(
        time=points["frame"] * 20, uncertainty=np.random.default_rng(0).uniform(15, 30, len(points))
    )
    units = {"x": "x [nm]", "y": "y [nm]", "uncertainty": "uncertainty [nm]", "time": "time [ms]"}
    points.rename(columns=units).sample(frac=1, random_state=0).to_csv(tmp_path / "cell.csv", index=False)
    return tmp_path / "cell.csv"


def test_the_table_is_sorted_and_the_report_says_what_was_done(original, tmp_path, capsys):
    convert([original], tmp_path / "tracks.csv")
    table = pd.read_csv(tmp_path / "tracks.csv")
    assert list(table)[:4] == ["track_id", "frame", "x", "y"] and len(table) == 8 * 39 + 1
    assert table.set_index(["track_id", "frame"]).index.is_monotonic_increasing
    report = capsys.readouterr().out
    assert "313 points in 9 tracks" in report and "0.02 s" in report and "from the file's nm" in report


def test_analysing_the_output_equals_analysing_the_original(original, tmp_path):
    convert([original], tmp_path / "tracks.csv", exposure=0.01)
    direct = napari_uandme.analyse(original, exposure=0.01)
    converted = napari_uandme.analyse(tmp_path / "tracks.csv")
    for name in ("points", "segments", "states", "distributions"):
        pd.testing.assert_frame_equal(getattr(converted, name), getattr(direct, name), check_exact=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv --out new.csv", "Could not open"),
        ("cell.csv --out cell.csv", "is an input"),
        ("cell.csv --out new.xlsx", "saved as .csv"),
        ("cell.csv --out new.csv --column x", "ROLE=NAME"),
        ("cell.csv --out new.csv --pixel-size 0", "above zero"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(original, monkeypatch, arguments, cause):
    before = original.read_bytes()
    monkeypatch.chdir(original.parent)
    monkeypatch.setattr(sys, "argv", ["uandme", "convert", *arguments.split()])
    with pytest.raises(SystemExit, match=f"^Error: .*{cause}.*$"):
        main()
    assert list(original.parent.iterdir()) == [original] and original.read_bytes() == before
