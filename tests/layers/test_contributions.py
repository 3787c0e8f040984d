"""The plugin as napari finds it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from napari.components import ViewerModel
from napari.layers import Points
from npe2 import PluginManager, PluginManifest

from napari_uandme import read_tracks
from napari_uandme.simulation.samples import SAMPLES

PLUGIN = "napari-uandme"


@pytest.fixture
def model():
    PluginManager.instance().discover()
    return ViewerModel()


def test_the_manifest_is_valid_and_offers_every_sample():
    manifest = PluginManifest.from_distribution(PLUGIN)
    manifest.validate_imports()
    assert [sample.key for sample in manifest.contributions.sample_data] == list(SAMPLES)


def test_finding_the_plugin_imports_nothing_heavy():
    code = f"import npe2, sys; npe2.PluginManifest.from_distribution('{PLUGIN}'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "pandas", "numba", "scipy", "pyqtgraph"} & set(modules.split())


def test_a_sample_is_saved_and_opened_with_its_calibration(model, tmp_path):
    (layer,) = model.open_sample(PLUGIN, "binding")
    layer.save(str(tmp_path / "tracks.csv"), plugin=PLUGIN)
    assert set(read_tracks(tmp_path / "tracks.csv")["pixel_size_um"]) == {0.1}
    (again,) = model.open(tmp_path / "tracks.csv", plugin=PLUGIN)
    assert np.allclose(again.data, layer.data)


def test_any_tracks_layer_can_be_saved(model, tmp_path):
    model.add_tracks([[4, 0, 1, 2], [4, 1, 3, 5]]).save(str(tmp_path / "tracks.csv"), plugin=PLUGIN)
    table = pd.read_csv(tmp_path / "tracks.csv")
    assert table[["track_id", "frame", "y", "x"]].to_numpy().tolist() == [[4, 0, 1, 2], [4, 1, 3, 5]]


def test_naparis_own_points_still_open_if_we_are_the_default_reader(model, tmp_path):
    Points([[1, 2], [3, 4]]).save(str(tmp_path / "points.csv"))
    (layer,) = model.open(tmp_path / "points.csv", plugin=PLUGIN)
    assert isinstance(layer, Points) and layer.data.tolist() == [[1, 2], [3, 4]]


def test_napari_does_not_offer_us_for_folders_of_images(model, tmp_path):
    (tmp_path / "frames").mkdir()
    tifffile.imwrite(tmp_path / "frames/0.tif", np.zeros((8, 8), np.uint8))
    zarr.create_array(tmp_path / "movie.zarr", data=np.zeros((2, 8, 8), np.uint8))
    for name in ("frames", "movie.zarr"):
        (layer,) = model.open(tmp_path / name, plugin=None)  # with two readers, napari would have to ask
        assert layer.data.shape[-2:] == (8, 8)
