import numpy as np
import pandas as pd
from made_results import made_result
from napari.components import ViewerModel

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Tracks
from napari_uandme.layers.colours import scale_for
from napari_uandme.layers.conversion import layer_data, make_layer, origin_of
from napari_uandme.layers.drawing import TAIL, Drawing

STATES = [[0] * 50 + [1] * 50, [1] * 20, [1] * 10 + [0] * 10]


def drawn(visible=(True,) * 5):
    result, viewer = made_result(STATES, starts=[(0, 0), (50, 0), (0, 50)]), ViewerModel()
    layer = make_layer(*layer_data(Tracks.from_table(result.points, Calibration("um"))))
    drawing = Drawing(layer, origin_of(layer))
    drawing.add_to(viewer)
    drawing.paint(result, scale_for(result, "state").colours(result.segments), np.array(visible))
    viewer.scene.camera.zoom = 10
    return result, viewer, drawing


def test_a_value_has_the_same_colour_in_every_experiment():
    narrow, wide = (made_result(STATES, speeds) for speeds in ((0.5, 1.0), (0.01, 1.0)))
    values = {"alpha": [0.5, 1.2], "K": [0.01, 1.0], "D": [0.01, 1.0], "state": [0, 1]}
    segments = pd.DataFrame(values | {"diffusion_type": ["confined", "free"]})
    for quantity in ("alpha", "K", "D", "diffusion_type", "state"):
        first, second = (scale_for(result, quantity).colours(segments) for result in (narrow, wide))
        assert np.array_equal(first, second)
        assert not np.array_equal(first[0], first[1])


def test_immobile_and_missing_values_hide_nothing():
    result = made_result(STATES)
    colours = scale_for(result, "K").colours(result.segments.assign(K=[0, np.nan, 1, 1e9, 1]))
    assert np.isfinite(colours).all() and (colours[:, 3] == 1).all()


def test_markers_lie_on_change_points_and_never_between_tracks():
    result, viewer, drawing = drawn()
    drawing.mark(viewer, drawing.change_points())
    cuts = result.points.set_index(["track", "frame"]).loc[[(0, 50), (2, 10)], ["y", "x"]]
    assert np.allclose(drawing.markers.data, cuts)


def test_filtered_segments_are_neither_seen_nor_picked():
    result, viewer, drawing = drawn([True, True, False, True, True])
    hidden = (result.points["track"] == 1).to_numpy()
    assert np.array_equal(drawing.segments.track_colors[:, 3] == 0, hidden)
    assert drawing.pick(viewer, np.array([0, 0, 50.0])) is None
    assert result.points["track"][drawing.pick(viewer, np.array([0, 50.0, 0]))] == 2


def test_following_the_slider_leaves_only_the_recent_past():
    _, viewer, drawing = drawn()
    drawing.follow_time(True)
    drawing.go_to_frame(viewer, 25 + TAIL)
    drawing.mark(viewer, drawing.change_points())
    assert len(drawing.markers.data) == 1
    assert drawing.pick(viewer, np.array([0, 50.0, 0])) is None
