"""The command under Windows' terminals, which expand no wildcards and redirect in a code page."""

import io
import sys

import pandas as pd
import pytest
from made_tracks import switching

from napari_uandme.cli import main


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["uandme", *map(str, arguments)])
    with pytest.raises(SystemExit) as end:
        main()
    assert not end.value.code


def test_wildcards_are_expanded_in_order(tmp_path, monkeypatch):
    (folder := tmp_path / "day [1]").mkdir()
    for name in ("cell_2.csv", "cell_1.csv", "other.csv"):
        switching(count=2).to_csv(folder / name, index=False)
    run(monkeypatch, "convert", folder / "cell_*.csv", "--out", tmp_path / "all.csv")
    assert pd.read_csv(tmp_path / "all.csv")["source"].unique().tolist() == ["cell_1.csv", "cell_2.csv"]


@pytest.mark.parametrize(
    ("encoding", "printed"), [("cp1252", "alpha µm"), ("cp936", "α um"), ("utf-8", "α µm")]
)
def test_letters_that_a_code_page_lacks_are_spelt_out(encoding, printed, tmp_path, monkeypatch):
    switching(count=2).to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), encoding))
    run(monkeypatch, "convert", tmp_path / "a.csv", "--out", tmp_path / "α µm.csv")
    assert f"{printed}.csv" in out.buffer.getvalue().decode(encoding)
