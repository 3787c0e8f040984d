from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from napari import layers

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Grid, Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import read_tracks
from napari_uandme.io.writing import write_tracks
from napari_uandme.layers.conversion import layer_data, make_layer, origin_of
from napari_uandme.layers.placement import needs_pixel_size


def tracks(ids=(3, 7), first_frame=0, calibration=None):
    table = {"track_id": np.repeat(ids, 2), "frame": first_frame + np.array([0, 1, 1, 3])}
    return Tracks.from_table(pd.DataFrame(table | {"x": [1.0, 2, 3, 4], "y": [5.0, 6, 7, 9]}), calibration)


def world(layer):
    return np.array([layer.data_to_world(row) for row in layer.data[:, 1:]])


@pytest.mark.parametrize("ids", [(3, 7), (-1, 0), (1_000_000_000, 1_000_000_001), ("=1+1", "b")])
@pytest.mark.parametrize("first_frame", [0, -5, 1000])
def test_any_ids_and_frames_lie_where_the_file_says(ids, first_frame):
    given = tracks(ids, first_frame)
    layer = make_layer(*layer_data(given))
    assert np.allclose(world(layer), given.table[["frame", "y", "x"]])
    assert list(layer.features["id in the file"]) == list(np.repeat(ids, 2))
    assert layer.data[:, 0].max() < 10
    assert origin_of(layer).tracks is given


@pytest.mark.parametrize(
    ("placement", "pixel_size"),
    [
        ({}, 0.5),
        ({"scale": (1, 500, 500), "units": ("pixel", "nm", "nm"), "translate": (0, 40, 9)}, None),
        ({"scale": (2, 0.5, 0.5), "rotate": 30}, None),
    ],
)
def test_micrometres_fall_on_the_images_pixels(placement, pixel_size):
    image = layers.Image(np.zeros((4, 30, 30)), **placement)
    given = tracks(calibration=Calibration("um", pixel_size))
    on_image = [image.world_to_data(point) for point in world(make_layer(*layer_data(given, image)))]
    assert np.allclose(on_image, given.table[["frame", "y", "x"]] * [1, 2, 2])
    assert not needs_pixel_size(image, given)


PROGRAMS = {  # a header, and a row for a spot in frame f, row r and column c of the array
    "ThunderSTORM": ("track,frame,x [nm],y [nm],sigma [nm],bkgstd", "1,{f1},{cnm},{rnm},130,3"),
    "swift": ("track.id,frame,x [nm],y [nm],seg.id", "1,{f1},{cnm},{rnm},1"),
    "Imaris": ("TrackID,Time,Position X,Position Y,Unit,Collection", "1,{f1},{cnm},{rnm},nm,Position"),
    "Mosaic": ("Trajectory,Frame,x,y,NPscore", "1,{f},{c}.5,{r}.5,0.1"),
    "PALMTracer": ("Track,Plane,CentroidX(px),CentroidY(px)", "1,{f1},{c},{r}"),
    "Spot-On": ("trajectory,frame,t,x,y", "1,{f1},0.0{f1},0.{c},0.{r}"),
    "TrackMate": ("TRACK_ID,FRAME,POSITION_X (micron),POSITION_Y (micron)", "1,{f},0.{c},0.{r}"),
    "trackpy": ("particle,frame,x,y,mass,ecc", "1,{f},{c},{r},9,0"),
    "Manual Tracking": ("Track n°,Slice n°,X,Y", "1,{f1},{c},{r}"),
    "DoM": ("Track_ID,Frame_Number,X_(px),Y_(px),X_loc_error(px),False_positive", "1,{f1},{c},{r},0.1,0"),
    "any, ending past the movie": ("track,frame,x,y", "1,{f1},{c},{r}"),
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_programs_tracks_lie_on_their_spots_and_keep_their_numbers(tmp_path, program):
    header, row = PROGRAMS[program]
    spots = [(1, 2, 3), (2, 4, 5), (3, 7, 6)]
    rows = [row.format(f=f, r=r, c=c, f1=f + 1, rnm=100 * r + 50, cnm=100 * c + 50) for f, r, c in spots]
    (tmp_path / "cell.csv").write_text("\n".join([header, *rows]), "utf-8")
    read = read_tracks(tmp_path / "cell.csv").calibrated(pixel_size=0.1)
    write_tracks(read, tmp_path / "ours.csv")
    image = layers.Image(np.zeros((4, 9, 9)), scale=(2, 3, 3), translate=(1, 5, 7), rotate=30)
    for given in (read, read_tracks(tmp_path / "ours.csv")):
        on_image = [image.world_to_data(point) for point in world(make_layer(*layer_data(given, image)))]
        assert np.allclose(on_image, spots)
        assert given.table["frame"].tolist() == [int(line.split(",")[1]) for line in rows]


def test_pixels_that_are_not_square():
    image = layers.Image(np.zeros((4, 30, 30)), scale=(1, 0.2, 0.1))
    in_micrometres = tracks(calibration=Calibration("um"))
    assert np.allclose(
        world(make_layer(*layer_data(in_micrometres, image))), in_micrometres.table[["frame", "y", "x"]]
    )
    found_in_it = replace(tracks(), grid=Grid(0, 0, 2))
    on_image = [image.world_to_data(point) for point in world(make_layer(*layer_data(found_in_it, image)))]
    assert np.allclose(on_image, found_in_it.table[["frame", "y", "x"]] / [1, 2, 1])


def test_micrometres_over_bare_pixels_need_the_pixel_size():
    assert needs_pixel_size(layers.Image(np.zeros((4, 30, 30))), tracks(calibration=Calibration("um")))


def test_a_users_layer_gives_its_calibration_and_the_spacing_of_its_planes():
    data = [[1, 0, 2, 10, 20], [1, 1, 3, 11, 22]]
    layer = layers.Tracks(data, scale=(50, 300, 100, 100), units=("ms", "nm", "nm", "nm"))
    read = origin_of(layer).tracks
    assert read.calibration.frame_interval == pytest.approx(0.05)
    assert np.allclose(read.in_result_units().table[["z", "y", "x"]], [[0.6, 1, 2], [0.9, 1.1, 2.2]])


def test_changed_data_are_read_again():
    layer = make_layer(*layer_data(tracks()))
    with pytest.warns(UserWarning, match="color_by"):
        layer.data = layer.data[:2]
    assert list(origin_of(layer).tracks.table["x"]) == [1, 2]


def test_seconds_in_the_time_column_are_refused():
    with pytest.raises(UandmeError, match="not seconds"):
        origin_of(layers.Tracks([[1, 0, 1, 1], [1, 0.02, 2, 2]]))
