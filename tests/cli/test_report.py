import re
from math import inf

import numpy as np
import pandas as pd
import pytest
import tifffile
from made_results import FRAME_TIME, PIXEL_SIZE, made_table, markov_states

import napari_uandme as uandme
from napari_uandme.cli.report import parse_filter, report
from napari_uandme.errors import UandmeError
from napari_uandme.io.result_folder import save_result
from napari_uandme.review.edits import set_excluded
from napari_uandme.review.filters import Filter


@pytest.fixture(scope="module")
def analysed():
    one_point = np.zeros(0, int)
    table = made_table([*markov_states([[0, 0.03], [0.03, 0]], 60, 50), one_point])
    result = uandme.analyse(
        table.assign(source="<b>cell</b>.csv"), pixel_size=PIXEL_SIZE, frame_interval=FRAME_TIME, exposure=0
    )
    return set_excluded(result, 3)


@pytest.fixture
def results(analysed, tmp_path):
    save_result(analysed, tmp_path / "results")
    return tmp_path / "results"


def test_a_report_follows_the_filter_and_needs_no_other_file(results, tmp_path):
    tifffile.imwrite(
        tmp_path / "cells.tif", np.repeat([1, 2], 100)[None].repeat(200, axis=0).astype(np.uint8)
    )
    out = tmp_path / "report"
    report(results, out, only=["region=label 1", "track_points=10:"], regions=[str(tmp_path / "cells.tif")])
    segments = pd.read_csv(out / "segments.csv")
    assert set(segments["region"]) == {"label 1"}
    assert set(pd.read_csv(out / "regions.csv")["segments"]) == {len(segments)}
    page = (out / "report.html").read_text(encoding="utf-8")
    told = [
        "10 or more; region label 1",
        "track 103 of &lt;b&gt;cell",
        "in a track of one point (points: 1)",
        "0.02 s (given)",
        "Asghar",
    ]
    assert [text for text in told if text not in page] == []
    assert "<b>" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    figures = list(out.glob("figures/*.svg"))
    assert page.count("<img") == len(figures) == len(list(out.glob("figures/*.svg.csv"))) == 14


def test_python_writes_the_page_alone(results, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_uandme.reports.page.render", lambda plot, kind: b"")
    page = uandme.report(results, tmp_path / "page.html", only=uandme.Filter(states=(1,)))
    assert "Filter: state 1; 1 track excluded by hand." in page.read_text(encoding="utf-8")
    assert set(tmp_path.iterdir()) == {results, page}


def test_refusals_write_nothing(results, tmp_path):
    before = set(tmp_path.rglob("*"))
    for arguments, message in [
        ({"out": results, "overwrite": True}, "is an input"),
        ({"out": results / "saved", "overwrite": True}, "holds other things"),
        ({"only": ["K=50:"]}, "No segment passes"),
        ({"only": ["region=nucleus"]}, "no region 'nucleus'"),
        ({"only": ["speed=3"]}, "--only takes"),
        ({"only": ["alpha=low:high"]}, "--only takes"),
        ({"maps": ["K"]}, "no map of 'K'"),
        ({"figure_format": "jpg"}, "not as .jpg"),
    ]:
        with pytest.raises(UandmeError, match=message):
            report(results, **{"out": tmp_path / "report"} | arguments)
    assert set(tmp_path.rglob("*")) == before


def test_ranges_narrow_and_choices_add_up():
    options = ["alpha=0.5:", "alpha=:1.5", "K=2:", "change_points=0", "state=0", "state=2"]
    assert parse_filter(options) == Filter(alpha=(0.5, 1.5), K=(2, inf), change_points=(0, 0), states=(0, 2))
