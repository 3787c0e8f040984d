from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_results import PIXEL_SIZE, made_result
from roifile import ROI_TYPE, ImagejRoi, roiwrite
from skimage.measure import points_in_poly

from napari_uandme.analysis.cells import region_summary
from napari_uandme.errors import UandmeError
from napari_uandme.io.result_folder import load_result, save_result
from napari_uandme.reports.maps import quantity_map
from napari_uandme.review import region_shapes
from napari_uandme.review.edits import carry_over
from napari_uandme.review.filters import Filter
from napari_uandme.review.regions import read_regions, with_regions

SAME = np.eye(4)[:3]


@pytest.fixture
def result():
    """A slow track in the nucleus, a faster one in the cell around it, and one outside."""
    return made_result([[0] * 30, [1] * 12, [1] * 12], (0.001, 0.1), starts=[(12, 5), (4, 5), (4, 15)])


@pytest.fixture
def rois(tmp_path):
    cell = ImagejRoi.frompoints([[10, 10], [190, 10], [190, 90], [10, 90]], name="cell")
    nucleus = ImagejRoi(roitype=ROI_TYPE.OVAL, left=100, right=140, top=30, bottom=70, name="nucleus")
    line = ImagejRoi(roitype=ROI_TYPE.LINE, x1=0, y1=0, x2=200, y2=200, name="scale bar")
    roiwrite(tmp_path / "rois.zip", [nucleus, cell, line])
    return tmp_path / "rois.zip"


def test_the_smaller_roi_wins_and_all_of_it_reopens(result, rois, tmp_path):
    save_result(with_regions(result, read_regions(rois, result)), tmp_path / "saved")
    split = load_result(tmp_path / "saved")
    assert split.segments["region"].tolist() == ["nucleus", "cell", "outside"]
    assert Filter(regions=("cell",)).mask(split).tolist() == [False, True, False]
    table = region_summary(split, Filter().mask(split), ["occupancy_0"]).set_index("region")
    assert table["occupancy_0"].to_dict() == pytest.approx({"cell": 0, "nucleus": 1, "outside": 0}, abs=0.1)
    assert "region" not in with_regions(split, None).segments


def test_a_label_image_and_its_borders(result, tmp_path):
    labels = np.zeros((100, 200), np.uint16)
    labels[:, :80], labels[20:90, 80:] = 3, 500
    tifffile.imwrite(tmp_path / "cells.tif", labels)
    regions = read_regions(tmp_path / "cells.tif", result)
    assert with_regions(result, regions).segments["region"].tolist() == ["label 500", "label 3", "outside"]
    ring = dict(region_shapes.borders(regions))["label 500"] / PIXEL_SIZE
    assert [*ring.min(axis=0), *ring.max(axis=0)] == pytest.approx([19.5, 79.5, 89.5, 199.5])


def test_labels_painted_on_some_frames_serve_the_nearest_others():
    labels = np.zeros((20, 4, 4), int)
    labels[2, 1, 2], labels[12, 1, 2] = 1, 2
    positions = np.array([[0, 1, 2], [6, 1.4, 1.6], [8, 1, 2], [99, 1, 2], [2, 2, 1], [2, 1, 6]])
    assert region_shapes.locate(region_shapes.from_labels(labels, SAME), positions).tolist() == [
        0,
        0,
        1,
        1,
        -1,
        -1,
    ]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_outlines_agree_with_scikit_image(seed):
    rng = np.random.default_rng(seed)
    ring, positions = rng.random((rng.integers(3, 12), 2)), rng.random((300, 3))
    found = region_shapes.locate(region_shapes.from_outlines([("a", [ring])], SAME), positions)
    assert ((found == 0) == points_in_poly(positions[:, 1:], ring)).all()


def test_a_crossing_track_is_divided_only_at_its_change_point():
    result = made_result([[0] * 10 + [1] * 10])
    result = replace(result, points=result.points.assign(x=np.arange(21.0), y=0.0))
    left = region_shapes.from_outlines([("left", [[[-1, -1], [1, -1], [1, 7.5], [-1, 7.5]]])], SAME)
    segments = with_regions(result, left).segments
    assert segments["region"].tolist() == ["left", "outside"]
    assert segments["region_share"].tolist() == [0.8, 1]


def test_regions_follow_a_new_pixel_size(result, rois):
    old = with_regions(result, read_regions(rois, result))
    new = replace(result, points=result.points.assign(x=result.points["x"] * 3, y=result.points["y"] * 3))
    assert carry_over(old, new).segments["region"].tolist() == ["nucleus", "cell", "outside"]


def test_bad_regions_get_one_sentence(result, rois, tmp_path):
    (tmp_path / "broken.zip").write_bytes(rois.read_bytes()[:60])
    with pytest.raises(UandmeError, match="broken.zip"):
        read_regions(tmp_path / "broken.zip", result)
    with pytest.raises(UandmeError, match="No point"):
        with_regions(result, read_regions(rois, result, pixel_size=50))
    with pytest.raises(UandmeError, match="pixel size"):
        read_regions(rois, replace(result, record=replace(result.record, settings={})))


def test_a_map_puts_each_value_in_its_place(result):
    picture = quantity_map(result, "D", "cell.csv", np.array([True, True, False]), square=2.0)
    table = picture.table()
    assert (table["y"] < 8).all()
    assert table.iloc[:, -1].tolist() == pytest.approx(np.where(table["x"] > 8, *result.segments["D"][:2]))
    assert table.iloc[:, -1].round(4).nunique() == 2
