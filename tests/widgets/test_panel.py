"""The main job in a real window."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from window_user import LEFT, SWITCH, switching_table, wait

import napari_uandme
from napari_uandme.review.edits import change_points


def selected_id(state):
    return state.result.points["track_id"].iloc[state.result.point_bounds[state.selected]]


def position(table, track_id, frame, axes="yx"):
    return table.set_index(["track_id", "frame"]).loc[(track_id, frame), list(axes)].to_numpy()


def test_open_analyse_click_export_and_reopen(panel, user, tracks_file, tmp_path):
    state, viewer, table = panel.state, user.viewer, switching_table()
    user.press(panel.data.open, tracks_file)
    user.type(panel.data.fields["pixel_size"], "0,1")
    user.type(panel.data.fields["frame_interval"], "0.02")
    user.analyse()
    assert panel.overview.isVisible()
    assert "Localisation error" in panel.overview.camera.text()
    assert "estimated from the data" in panel.overview.camera.text()
    assert "Device: " in panel.overview.camera.text()
    assert panel.window().width() <= 1366 and panel.window().height() <= 730

    user.click_canvas(position(table, 107, 70))
    assert selected_id(state) == 107
    assert panel.inspector.isVisible() and panel.inspector.title.text() == "Track 107"
    rows = panel.inspector.list.table
    assert rows.viewport().rect().contains(rows.visualRect(rows.currentIndex()).center())
    bold = state.drawing.selected
    assert bold.visible
    assert np.allclose(bold.data[bold.data[:, 0] == 0, 2:], table.loc[table["track_id"] == 107, ["y", "x"]])
    (cut,) = panel.inspector.timeline.overlay.marks
    assert cut == pytest.approx(SWITCH, abs=3)
    assert np.linalg.norm(state.drawing.markers.data - position(table, 107, cut), axis=1).min() < 1e-6

    QTest.keyClick(user.canvas, Qt.Key.Key_N)
    assert selected_id(state) == 108
    start = user.pixel_of(position(table, 100, 70))
    user.drag(user.canvas, start, start + QPoint(30, 0))
    assert selected_id(state) == 108, "panning is not a click"
    user.click_canvas((100, 100))
    assert state.selected is None and not bold.visible

    user.press(panel.saving.export, tmp_path / "out.csv")
    exported = pd.read_csv(tmp_path / "out.csv")
    expected = napari_uandme.analyse(tracks_file, pixel_size=0.1, frame_interval=0.02).segments
    numbers = ["track_id", "start_frame", "end_frame", "alpha", "K", "D"]
    assert np.allclose(exported[numbers], expected[numbers], rtol=1e-4)
    assert set(exported["length_unit"]) == {"um"}

    user.press(panel.saving.save, tmp_path / "results")
    saved = state.result
    viewer.layers.clear()
    viewer.open(tmp_path / "results" / "run.json", plugin="napari-uandme")
    reopened = viewer.window.dock_widgets["Analyse tracks (napari-uandme)"].state
    wait(reopened)
    pd.testing.assert_frame_equal(reopened.result.segments, saved.segments)
    assert reopened.drawing.segments in viewer.layers


def test_the_inspector_colours_and_time(panel, user, tracks_file):
    state, viewer, inspector = panel.state, user.viewer, panel.inspector
    user.analyse(tracks_file)
    panel.show_page(inspector)
    user.wait()
    table = inspector.list.table
    for _ in range(2):  # up, then down
        QTest.mouseClick(table.header.viewport(), LEFT, pos=QPoint(8, 8))
    QTest.mouseClick(table.viewport(), LEFT, pos=QPoint(8, 8))
    assert selected_id(state) == 108
    user.press(inspector.next)
    assert selected_id(state) == 107

    plot = inspector.timeline.areas["steps"]
    viewer.dims.set_point(0, 20)
    user.wait()  # the sentence under the plots changes, and with it perhaps their size
    assert inspector.timeline.overlay.cursor == 20
    assert inspector.detail.text().startswith("Frames 5 to")
    QTest.mouseClick(plot, LEFT, pos=plot.point_at(70))
    user.wait()
    assert viewer.dims.point[0] == 70

    (cut,) = change_points(state.result, state.selected)
    user.drag(plot, plot.point_at(cut), plot.point_at(60))
    assert change_points(state.result, state.selected) == [60]
    user.analyse()
    assert change_points(state.result, state.selected) == [60], "re-analysis keeps edits"
    with patch("napari_uandme.widgets.panel.confirm", return_value=False) as asked:
        panel.window().close(quit_app=False)  # as the File menu does
    assert asked.called and panel.isVisible()
    panel.show_page(inspector)
    user.press(inspector.edits.undo)
    assert change_points(state.result, state.selected) == [cut]

    for title in ("State", "D", "K"):
        user.choose(panel.display.colour, title)
        colours = state.drawing.segments.track_colors.reshape(9, -1, 4)
        assert (np.abs(colours[:, 10] - colours[:, -10]).max(axis=1) > 0.2).all(), title
    assert panel.display.legend.scale.title == "K (px²/frame^α)"
    assert panel.display.colour.findText("Process") < 0


def test_a_users_layer_over_a_scaled_image_is_left_untouched(panel, user):
    viewer, table = user.viewer, switching_table()
    place = {"scale": (1, 0.2, 0.2), "translate": (0, 30, -7), "units": ("pixel", "um", "um")}
    in_nanometres = {"scale": (1, 200, 200), "translate": (0, 30e3, -7e3), "units": ("pixel", "nm", "nm")}
    viewer.add_image(np.zeros((90, 300, 300), np.uint8), **in_nanometres)
    layer = viewer.add_tracks(table[["track_id", "frame", "y", "x"]].sample(frac=1, random_state=0), **place)
    before = layer.data.copy(), layer.features.copy(), layer.track_colors.copy()
    user.wait()
    assert panel.data.fields["pixel_size"].text() == "0.2"
    user.analyse()
    user.click_canvas(position(table, 102, 75) * 200 + (30e3, -7e3))
    assert selected_id(panel.state) == 102
    assert panel.state.result.length_unit == "um"
    assert np.allclose(panel.state.drawing.segments.extent.world, layer.extent.world)
    assert layer.visible
    assert all(map(np.array_equal, before, (layer.data, layer.features, layer.track_colors)))

    layer.translate = (0, 0, 0)
    assert np.allclose(panel.state.drawing.segments.extent.world, layer.extent.world)


def test_other_dimensions_and_fields_of_view(panel, user, tracks_file, tmp_path):
    state, viewer = panel.state, user.viewer
    other = switching_table(2, seed=1).assign(track_id=lambda table: "=" + table["track_id"].astype(str))
    other.to_csv(tmp_path / "other.csv", index=False)
    user.analyse(tracks_file, tmp_path / "other.csv")
    user.choose(panel.display.field, "other.csv")
    assert (state.drawing.segments.track_colors[:, 3] > 0).sum() == len(other)
    user.click_canvas(position(other, "=101", 70))
    assert panel.inspector.title.text() == "Track =101"

    deep = switching_table(4, "xyz")
    deep.to_csv(tmp_path / "deep.csv", index=False)
    panel.open([tmp_path / "deep.csv"])
    user.wait()
    assert "earlier result, of cell.csv and 1 more" in panel.display.earlier.text()
    assert [layer.name for layer in viewer.layers if layer.visible] == ["deep.csv"]
    user.analyse()
    assert not panel.display.earlier.isVisible()
    viewer.dims.ndisplay = 3
    viewer.scene.camera.angles = (20, 30, 10)
    user.click_canvas(position(deep, 103, 70, "zyx"))
    assert selected_id(state) == 103

    viewer.dims.ndisplay = 2
    line = switching_table(3, "x")
    line.to_csv(tmp_path / "line.csv", index=False)
    user.analyse(tmp_path / "line.csv")
    user.click_canvas((70, *position(line, 101, 70, "x")))
    assert selected_id(state) == 101


def test_a_movie_opened_later_goes_under_tracks_in_micrometres(panel, user, tmp_path):
    table = switching_table()
    table.assign(x=table["x"] / 4, y=table["y"] / 4, length_unit="um").to_csv(
        tmp_path / "um.csv", index=False
    )
    tifffile.imwrite(tmp_path / "movie.tif", np.zeros((90, 300, 300), np.uint8))
    user.analyse(tmp_path / "um.csv")
    panel.show_page(panel.data)
    user.press(panel.data.open, tmp_path / "movie.tif")
    assert user.viewer.layers[0].name == "movie"
    assert "Enter the pixel size" in panel.data.report.text()
    user.type(panel.data.fields["pixel_size"], "0.25")
    user.click_canvas(position(table, 105, 70))
    assert selected_id(panel.state) == 105

    user.viewer.layers.clear()
    stated = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um", "axes": "TYX"}}
    tifffile.imwrite(tmp_path / "calibrated.tif", np.zeros((90, 300, 300), np.uint8), **stated)
    tifffile.imwrite(tmp_path / "still.tif", np.zeros((300, 300), np.uint8))
    panel.open([tmp_path / "um.csv", tmp_path / "still.tif", tmp_path / "calibrated.tif"])
    user.wait()
    assert [layer.ndim for layer in user.viewer.layers] == [2, 3, 3]
    assert panel.state.layer.extent.world[1, -1] == pytest.approx(table["x"].max())


def test_drift_and_focal_depth(panel, user, tracks_file, tmp_path):
    state, table = panel.state, switching_table(60)
    table.assign(x=table["x"] + 0.5 * table["frame"]).to_csv(tmp_path / "drifting.csv", index=False)
    user.press(panel.data.open, tmp_path / "drifting.csv")
    user.press(panel.data.more.header)
    user.type(panel.data.fields["focal_depth"], "7")
    user.analyse()
    assert "Focal depth: 7 px, given by you" in panel.overview.camera.text()
    drift = panel.overview.drift.view.plot.series[0]
    assert np.polyfit(drift.x, drift.y, 1)[0] == pytest.approx(0.5, abs=0.05)
    assert "drift_x" in state.result.points
    user.choose(panel.overview.drift.form.fields["drift"], "Keep it")
    assert "drift_x" not in state.result.points

    user.analyse(tracks_file)
    assert (state.result.setting("drift"), state.result.setting("focal_depth")) == ("auto", None)


def test_a_layer_removed_mid_run_and_cancel_lose_nothing(panel, user, tracks_file):
    state, viewer = panel.state, user.viewer
    user.press(panel.data.open, tracks_file)
    user.press(panel.data.analyse, wait=False)
    viewer.layers.remove(state.layer)
    user.wait()
    assert "cell.csv was removed" in user.status and not panel.status.is_error
    result = state.result
    assert result.segments["track_id"].nunique() == 9

    panel.show_page(panel.data)
    user.press(panel.data.analyse, wait=False)
    user.press(panel.status.cancel)
    assert user.status == "Cancelled." and state.result is result
    assert panel.data.analyse.isEnabled()

    viewer.layers.clear()
    panel.show_page(panel.inspector)
    user.press(panel.inspector.next)
    assert state.drawing.segments in viewer.layers


def test_bad_input_gets_one_sentence(panel, user, tracks_file, tmp_path):
    user.analyse(tracks_file)
    result, head = panel.state.result, "track_id,frame,x,y\n"
    panel.show_page(panel.data)
    for text, cause in {
        "": "empty",
        head + "1,0,1,1\n1,1,oops,2\n1,2,3,3\n": "oops",
        head + "1,0,1,1\n1,0,2,2\n1,1,3,3\n": "two points in frame 0",
    }.items():
        (tmp_path / "bad.csv").write_text(text)
        user.press(panel.data.open, tmp_path / "bad.csv")
        assert panel.status.is_error and cause in user.status
    for text, cause in {"wide": "should be a number", "-1": "above zero"}.items():
        user.type(panel.data.fields["pixel_size"], text)
        user.press(panel.data.analyse)
        assert panel.status.is_error and cause in user.status
    (tmp_path / "taken").write_text("mine")
    user.press(panel.saving.save, tmp_path / "taken")
    assert panel.status.is_error and (tmp_path / "taken").read_text() == "mine"
    assert panel.state.result is result and panel.state.layer.name == "cell.csv"


def test_a_task_file_is_coloured_by_process(panel, user, tmp_path):
    random = np.random.default_rng(0)
    lines = [
        [n, *random.normal(size=(n, size)).cumsum(1).ravel()] for n in (1, 2, 3) for size in (200, 90, 6)
    ]
    (tmp_path / "task2.txt").write_text("".join(";".join(map(str, line)) + "\n" for line in lines))
    user.press(panel.data.open, tmp_path / "task2.txt")
    assert {layer.name for layer in user.viewer.layers} == {f"task2.txt ({n}D)" for n in (1, 2, 3)}
    user.press(panel.data.fields["processes"])
    user.analyse()
    assert panel.overview.processes.plot.isVisible()
    user.choose(panel.display.colour, "Process")
    assert "Lévy walk" in panel.display.legend.scale.entries
    panel.show_page(panel.inspector)
    user.press(panel.inspector.back)
    assert selected_id(panel.state) == 6
    assert "Process: too short to tell" in panel.inspector.detail.text()

    panel.show_page(panel.data)
    user.press(panel.data.fields["processes"])
    user.analyse()
    assert panel.display.colour.currentText() == "State"


def test_a_closed_panel_lets_go_of_the_viewer(panel, user, tracks_file):
    viewer = user.viewer
    user.analyse(tracks_file)
    viewer.window.remove_dock_widget(panel)
    user.click_canvas(position(switching_table(), 104, 70))
    QTest.keyClick(user.canvas, Qt.Key.Key_N)
    assert panel.state.selected is None
    assert [layer.name for layer in viewer.layers] == ["cell.csv"]


def test_key_b_goes_back_whatever_layer_is_active(panel, user, tracks_file):
    user.analyse(tracks_file)
    panel.state.select(5)
    user.viewer.add_shapes()
    QTest.keyClick(user.canvas, Qt.Key.Key_B)
    labels = user.viewer.add_labels(np.zeros((9, 9), int))
    QTest.keyClick(user.canvas, Qt.Key.Key_B)
    assert panel.state.selected == 3 and not labels.preserve_labels
    user.viewer.window.remove_dock_widget(panel)
    assert not labels.keymap


@pytest.mark.parametrize("frame", [10**9, -(10**10)])
def test_a_frame_beyond_the_slider_gets_a_sentence(frame, panel, user, tmp_path):
    table = switching_table()
    table.loc[79, "frame"] = frame
    table.to_csv(tmp_path / "late.csv", index=False)
    user.press(panel.data.open, tmp_path / "late.csv")
    assert f"frame number of {abs(frame):,}" in user.status and not user.viewer.layers


def test_a_results_folder_dropped_on_the_canvas_opens(panel, user, tracks_file, tmp_path):
    napari_uandme.save_result(napari_uandme.analyse(tracks_file), tmp_path / "results")
    user.drop(user.canvas, tmp_path / "results")
    assert panel.state.result.segments["track_id"].nunique() == 9
