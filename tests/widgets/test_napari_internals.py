"""If one of these fails, napari has changed something private: mend layers/napari_internals.py."""

import numpy as np
import pytest
from napari.layers import Tracks
from napari.utils._proxies import PublicOnlyProxy

from napari_uandme.layers.colours import painted
from napari_uandme.layers.napari_internals import QuickTracks, unwrapped

DATA = np.array([[0, 0, 1, 2], [0, 1, 3, 5], [0, 2, 4, 9]], float)


@pytest.mark.parametrize("name", [name for name in vars(QuickTracks) if name[0] == "_" and name[1] != "_"])
def test_what_we_override_is_still_naparis(name):
    ours = name in ("_measured", "_abc_impl")
    assert ours or hasattr(Tracks, name), f"napari's Tracks layer no longer has {name}"
    assert hasattr(Tracks(DATA), "_thumbnail_shape"), "napari's layers no longer have _thumbnail_shape"


def test_our_layer_is_a_tracks_layer_in_our_colours():
    colours = np.random.default_rng(0).random((3, 4))
    layer = QuickTracks.build(DATA, **painted(colours))
    assert layer.as_layer_data_tuple()[2] == "tracks", (
        "napari no longer takes a layer's kind from _type_string"
    )
    assert np.array_equal(layer.extent.data, Tracks(DATA).extent.data), "_extent_data means something else"
    assert np.array_equal(layer.track_colors, colours), "napari no longer colours tracks with Colormap.map"


def test_the_proxy_and_the_dock_are_as_we_take_them(panel, viewer):
    assert unwrapped(PublicOnlyProxy(viewer)) is viewer, "napari's proxy no longer has __wrapped__"
    assert "destroyOnClose" in vars(panel.parent()), "a dock's × no longer calls destroyOnClose"
