"""Folders, movies and other plugins' layers, from the panel to the tracks' place on the image."""

import numpy as np
import pytest
import tifffile
from window_user import switching_table

from napari_uandme import api
from napari_uandme.data.results import tracks_of
from napari_uandme.data.tracks import Grid
from napari_uandme.widgets.linking_sources import input_of


def test_a_folder_of_tracks_opens_over_a_folder_of_frames(panel, user, tmp_path):
    (frames := tmp_path / "frames").mkdir()
    (tracks := tmp_path / "tracks").mkdir()
    stated = {"imagej": True, "resolution": (10, 5), "metadata": {"unit": "um"}}
    for number in range(3):
        tifffile.imwrite(frames / f"t{number}.tif", np.zeros((30, 30), np.uint8), **stated)
        (tracks / f"{number}.csv").write_text("frame,x (um),y (um)\n1,1,2\n2,1.5,3\n3,2,4\n")
    panel.open([frames, tracks])
    user.wait()
    image, layer = user.viewer.layers[0], panel.state.layer
    assert len(panel.state.tracks.sources) == 3 and input_of(image).aspect == 2
    assert image.world_to_data(layer.data_to_world(layer.data[0, 1:])) == pytest.approx([0, 10, 10])


def test_another_plugins_layer_gives_its_scale(state):
    movie = input_of(state.viewer.add_image(np.zeros((4, 1, 20, 20)), scale=(1, 1, 0.2, 0.1)))
    assert (movie.shape, movie.calibration.pixel_size, movie.aspect) == ((4, 20, 20), 0.1, 2)


def test_a_saved_result_keeps_the_trackers_grid(tmp_path):
    api.save_result(api.analyse(switching_table(3), columns={"first_pixel": "0.5"}), tmp_path / "out")
    assert tracks_of(api.load_result(tmp_path / "out")).grid == Grid(None, 0.5)
