from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from napari_uandme.api import load_result
from napari_uandme.data.tracks import Grid
from napari_uandme.io.rois import read_rois
from napari_uandme.review.region_shapes import locate
from napari_uandme.review.regions import read_regions

BOX = {"left": 10, "top": 20, "right": 50, "bottom": 40}


def outline(roi, folder):
    roi.tofile(folder / "one.roi")
    ((_, (ring,)),) = read_rois(folder / "one.roi")
    return ring


def test_a_spline_through_six_points_of_a_circle_is_that_circle(tmp_path):
    angles = np.arange(6) * np.pi / 3
    roi = ImagejRoi.frompoints(60 + 40 * np.column_stack([np.cos(angles), np.sin(angles)]))
    roi.roitype, roi.options = ROI_TYPE.POLYGON, roi.options | ROI_OPTIONS.SPLINE_FIT
    ring = outline(roi, tmp_path)
    assert len(ring) > 100
    np.testing.assert_allclose(np.hypot(*(ring - 59.5).T), 40, rtol=0.005)


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        ({"roitype": ROI_TYPE.RECT}, 800),
        ({"roitype": ROI_TYPE.OVAL}, np.pi * 200),
        ({"roitype": ROI_TYPE.RECT, "rounded_rect_arc_size": 20}, 400 + np.pi * 100),
    ],
)
def test_boxes_and_ovals(tmp_path, shape, area):
    y, x = outline(ImagejRoi(**BOX, **shape), tmp_path).T
    assert abs(y @ np.roll(x, 1) - x @ np.roll(y, 1)) / 2 == pytest.approx(area, rel=1e-3)
    assert (x.min(), y.min(), x.max(), y.max()) == pytest.approx((9.5, 19.5, 49.5, 39.5))


def test_regions_allow_for_the_trackers_first_pixel_and_frame(tmp_path):
    """ThunderSTORM's first pixel, of 100 nm, reaches from 0 to 100 nm, and its first frame is 1."""
    saved = load_result(Path(__file__).parents[1] / "saved/version_1/results")
    result = replace(
        saved, record=replace(saved.record, length_unit="um", grid=Grid(first_frame=1, first_pixel=0.5))
    )
    ImagejRoi(roitype=ROI_TYPE.RECT, right=1, bottom=1).tofile(tmp_path / "a.roi")
    labels = np.zeros((2, 5, 5), np.uint8)
    labels[:, 0, 0] = 1, 2
    tifffile.imwrite(tmp_path / "a.tif", labels)
    points = np.array([[1, 0.01, 0.01], [1, 0.09, 0.09], [1, 0.11, 0.05], [1, 0.05, -0.01]])
    for name in ("a.roi", "a.tif"):
        assert locate(read_regions(tmp_path / name, result, 0.1), points).tolist() == [0, 0, -1, -1]


def test_a_caption_is_no_region(tmp_path):
    ImagejRoi(**BOX, roitype=ROI_TYPE.RECT, subtype=ROI_SUBTYPE.TEXT, text="cell").tofile(tmp_path / "a.roi")
    assert read_rois(tmp_path / "a.roi") == []
