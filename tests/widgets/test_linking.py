import numpy as np
import pytest
import tifffile
from made_movies import film, links, walkers
from qtpy.QtCore import Qt
from scipy.spatial import KDTree

from napari_uandme.widgets.linking import LinkingSection

TRUTH = walkers()


@pytest.fixture
def section(qtbot, state):
    """The section alone. `offered` collects the tracks that it makes, and `said` its messages."""
    qtbot.addWidget(section := LinkingSection(state))
    section.offered, section.said = [], []
    state.tracks_offered.connect(section.offered.append)
    state.message.connect(lambda text, _: section.said.append(text))
    section.show()
    yield section
    section.finder.preview.setChecked(False)


def click(qtbot, button):
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def test_the_preview_follows_the_slider_and_the_settings(qtbot, state, section):
    image = state.viewer.add_image(film(TRUTH, height=-120), scale=(1, 0.1, 0.1), translate=(0, 5, 7))
    state.viewer.dims.set_point(0, 17)
    qtbot.waitUntil(lambda: section.finder.count.text() == "9 dark spots in frame 17", timeout=60_000)
    rings = section.finder.rings
    true = [image.data_to_world(point) for point in TRUTH.query("frame == 17")[["frame", "y", "x"]].values]
    assert KDTree(true).query([rings.data_to_world(ring) for ring in rings.data])[0].max() < 0.1
    section.finder.form.fields["threshold"].setValue(500)
    qtbot.waitUntil(lambda: len(rings.data) == 0, timeout=60_000)
    section.finder.preview.setChecked(False)
    qtbot.waitUntil(lambda: list(state.viewer.layers) == [image])


def test_a_points_layer_is_linked_in_its_own_units(qtbot, state, section, settle):
    points = TRUTH[["frame", "y", "x"]].to_numpy()
    state.viewer.add_points(points, scale=(0.05, 0.1, 0.1), units=("s", "um", "um"))
    settle(state)
    assert section.form.units["search_range"].text() == "µm"
    assert "about 0." in section.form.notes["search_range"].text()
    section.search_range.setText("0,3")
    click(qtbot, section.link_button)
    settle(state)
    (tracks,) = section.offered
    assert links(tracks.table) == links(TRUTH, "particle")
    assert (tracks.calibration.pixel_size, tracks.calibration.frame_interval) == (0.1, 0.05)


def test_a_file_of_detections_with_a_range_that_clips(qtbot, state, section, settle, tmp_path):
    TRUTH.drop(columns="particle").to_csv(tmp_path / "spots.csv", index=False)
    section.open(tmp_path / "spots.csv")
    settle(state)
    for typed in ("wide", "0.6"):
        section.search_range.setText(typed)
        click(qtbot, section.link_button)
        settle(state)
    assert section.said == ["The search range should be a number, not 'wide'."]
    assert len(section.offered) == 1 and "clips the step distribution" in section.report.text()


def test_cancel_stops_a_movie_far_larger_than_memory(qtbot, state, section, settle):
    endless = np.broadcast_to(film(TRUTH)[0], (10**7, 80, 90))
    state.viewer.add_image(endless, contrast_limits=(0, 400))
    shares = []
    state.runner.progressed.connect(lambda _, share: shares.append(share))
    click(qtbot, section.link_button)
    qtbot.waitUntil(lambda: shares[-1] > 0, timeout=60_000)
    state.runner.cancel()
    settle(state)
    assert section.offered == [] and section.said == []


def test_removing_the_layer_midway_loses_nothing(qtbot, state, section, settle):
    state.viewer.add_image(film(TRUTH))
    click(qtbot, section.link_button)
    state.viewer.layers.clear()
    settle(state)
    assert len(section.offered[0].table) >= len(TRUTH) and not section.link_button.isEnabled()


def test_from_a_tiff_to_segments_in_a_real_window(qtbot, panel, settle, tmp_path):
    metadata = {"axes": "TYX", "unit": "um", "finterval": 0.05}
    tifffile.imwrite(tmp_path / "cell.tif", film(TRUTH), imagej=True, resolution=(10, 10), metadata=metadata)
    panel.open([tmp_path / "cell.tif"])
    settle(panel.state)
    click(qtbot, panel.data.linking.contents.link_button)
    settle(panel.state)
    click(qtbot, panel.data.analyse)
    settle(panel.state)
    segments = panel.state.result.segments
    assert set(segments["source"]) == {"cell.tif"} and panel.state.drawing is not None
    # Steps of 0.05 µm on each axis in 0.05 s. The movie has no blur, which may raise D by half.
    assert 0.015 < segments["D"].median() < 0.05
