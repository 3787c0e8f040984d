"""What programs mean without saying so: rows that are no measurements, units, channels, and lone tracks."""

import numpy as np
import pytest

from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import UnknownColumns, UnlinkedDetections, read_detections, read_tracks


@pytest.fixture
def file(tmp_path):
    def write(*lines, name="cell.csv", encoding="utf-8"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding)
        return tmp_path / name

    return write


def points(tracks):
    return tracks.table[["track_id", "frame", *tracks.axes]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("column", "real", "unreal"),
    [
        ("dummy", "0.0", "1.0"),
        ("dummy", "False", "True"),
        ("interpolated", "", "1"),
        ("TRACK_VISIBLE", "1", "0"),
        ("False_positive", "0.3", "1"),
        ("vld", "TRUE", "FALSE"),
    ],
)
def test_rows_that_are_no_measurements_are_gaps(file, column, real, unreal):
    tracks = read_tracks(file(f"track,frame,x,{column}", f"1,0,5,{real}", f"1,1,6,{unreal}", f"1,2,7,{real}"))
    assert points(tracks) == [[1, 0, 5], [1, 2, 7]] and sum(tracks.left_out.values()) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_trackmates_untracked_and_hidden_spots_are_counted_apart(file, encoding):
    rows = "TRACK_ID,TRACK_VISIBLE,POSITION_X,FRAME", "0,1,5,0", "0,1,6,1", "1,0,7,0", "ø,0,8,0", "ø,0,9,1"
    tracks = read_tracks(file(*rows, encoding=encoding))
    assert points(tracks) == [[0, 0, 5], [0, 1, 6]]
    assert tracks.left_out == {"spots that TrackMate's filters hide": 1, "spots with no track": 2}


def test_infinity_is_a_missing_point(file):
    tracks = read_tracks(file("track,frame,x,y,z", "1,0,1,2,0", "1,1,inf,-inf,inf", "1,2,3,4,0"))
    assert points(tracks) == [[1, 0, 1, 2], [1, 2, 3, 4]]


def trackmate(unit, size):
    rows = (f"0,{size * x},{size * 40},{x}" for x in (100, 101))
    return "TRACK_ID,POSITION_X,POSITION_Y,FRAME", f",({unit}),({unit}),", *rows


@pytest.mark.parametrize(("unit", "per_inch"), [("inch", 1), ("mm", 25.4), ("cm", 2.54)])
def test_a_printers_unit_is_questioned_and_can_be_undone_or_confirmed(file, unit, per_inch):
    path = file(*trackmate(unit, per_inch / 96))
    with pytest.raises(UnknownColumns, match="dpi tag.*true pixel size") as question:
        read_tracks(path)
    assert set(question.value.asks) == {"dpi", "length_unit"}
    undone = read_tracks(path, columns={"dpi": "96"}).calibrated(pixel_size=0.1).in_result_units()
    np.testing.assert_allclose(undone.table[["x", "y"]], [[10, 4], [10.1, 4]])
    confirmed = read_tracks(path, columns={"length_unit": unit})
    assert confirmed.table["x"][0] == pytest.approx(100 * 25_400 / 96)


def test_a_microscopes_field_in_centimetres_is_believed(file):
    assert read_tracks(file(*trackmate("cm", 1e-5))).table["x"][0] == pytest.approx(10)


def test_an_option_that_is_not_used_is_said_and_a_unit_can_be_overruled(file):
    path = file(*trackmate("micron", 1))
    kept = read_tracks(path, columns={"time_unit": "ms"}).calibrated(pixel_size=0.1)
    assert "pixel size does not scale" in kept.notes[-1] and "time_unit was not used" in " ".join(kept.notes)
    overruled = read_tracks(path, columns={"length_unit": "px"}).calibrated(pixel_size=0.1).in_result_units()
    np.testing.assert_allclose(overruled.table[["x", "y"]], [[10, 4], [10.1, 4]])


def test_mtrackj_numbers_tracks_within_each_cluster(file):
    rows = [f"{n},{n // 2 + 1},1,{n % 2 + 1},{n},{n % 2 * 0.02}" for n in range(4)]
    tracks = read_tracks(file("Nr,CID,TID,PID,x [micron],t [sec]", *rows))
    assert points(tracks) == [["1_1", 0, 0], ["1_1", 1, 1], ["2_1", 0, 2], ["2_1", 1, 3]]


@pytest.mark.parametrize("n", ["n°", "nº", "nÂ°", "n\ufffd"])
def test_manual_tracking(file, n):
    header = f" \tTrack {n}\tSlice {n}\tX\tY\tDistance\tVelocity\tPixel Value"
    tracks = read_tracks(file(header, "1\t1\t1\t10\t20\t-1\t-1\t99", "2\t1\t2\t13\t24\t5\t2.5\t90"))
    assert points(tracks) == [[1, 1, 10, 20], [1, 2, 13, 24]] and tracks.grid.first_frame == 1


def test_of_pixels_and_nanometres_the_latter_are_taken_with_their_errors(file):
    header = (
        " ,X_(px),Y_(px),Frame_Number,X_(nm),X_loc_error(nm),Y_(nm),Y_loc_error(nm),False_positive,Track_ID"
    )
    rows = "1,10,20,1,640,9,1280,8,0,1", "2,30,25,2,1920,9,1600,8,0,1", "3,5,5,2,320,9,320,8,0,0"
    tracks = read_tracks(file(header, *rows))
    assert points(tracks) == [[1, 1, 0.64, 1.28], [1, 2, 1.92, 1.6]]
    assert tracks.table.loc[0, ["x_err", "y_err"]].tolist() == [0.009, 0.008]
    assert tracks.calibration.pixel_size == 0.064


def test_pylakes_kymograph_tracks(file):
    header = "# track index;time (pixels);coordinate (pixels);time (seconds);position (um);counts (summed)"
    tracks = read_tracks(
        file("# Exported with pylake v1.2.0", header, "0;4;20;0.2;2.0;9", "0;6;25;0.3;2.5;9")
    )
    assert points(tracks) == [[0, 4, 2], [0, 6, 2.5]]
    assert (tracks.calibration.pixel_size, tracks.calibration.frame_interval) == (0.1, 0.05)


def test_zeiss_with_its_footer(file):
    header = "Index\tFirst Frame\tNumber Frames\tPosition X [nm]\tPosition Y [nm]\tPrecision [nm]\tChannel"
    rows = "1\t1\t1\t500\t600\t9\t1", "2\t2\t1\t510\t640\t12\t1", "\0", "VoxelSizeX : 0.1 µm", "SizeX : 3200"
    with pytest.raises(UnlinkedDetections) as spots:
        read_tracks(file(header, *rows, encoding="cp1252"))
    assert spots.value.detections.table.iloc[1].tolist() == [2, 0.51, 0.64, 0.012, 0.012]


def test_channels_are_never_mixed(file):
    from napari_uandme.jobs import finish
    from napari_uandme.tracking.linking import Linking, link

    rows = [f"{channel},{frame},{500 + channel},500,100,1" for frame, channel in enumerate([0, 0, 1, 1])]
    path = file("Channel,Frame,X (nm),Y (nm),Photons,Background", *rows)
    linked = finish(link(path, Linking(0.1)))
    assert linked.sources == ["cell.csv channel 0", "cell.csv channel 1"] and len(linked.bounds) == 3
    assert finish(link(path, Linking(0.1), channel=1)).table["frame"].tolist() == [2, 3]
    with pytest.raises(UandmeError, match="no channel 2: it has 0, 1"):
        read_detections(path, columns={"only_channel": "2"})
    assert len(read_tracks(file("track,frame,x,channel", "1,0,1,red", "1,0,2,green")).sources) == 2


def test_one_point_a_frame_is_one_track(file):
    rows = (
        "1.0e+00 0.5 1.0e+01 nan 1.3e+00 nan",
        "1.5e+00 0.7 nan nan nan nan",
        "2.0e+00 0.9 2.0e+01 nan 2.6 nan",
    )
    tracks = read_tracks(file("# # t_sec\tF_pN\tx_px\tFz_pN\tx_um\tFy_pN", *rows, "2.5 1 30 nan 3.9 nan"))
    assert points(tracks) == [[1, 2, 1.3], [1, 4, 2.6], [1, 5, 3.9]] and tracks.calibration.pixel_size == 0.13


def test_tracks_that_follow_one_another_under_an_unknown_name_are_not_one(file):
    with pytest.raises(UnknownColumns, match="track_id"):
        read_tracks(file("Molekül,frame,x", *(f"{n // 3},{n},{n}" for n in range(9))))


def test_columns_with_no_names_are_chosen_by_number(file):
    path = file(
        "  1.0e+00   3.0e+00   3.7e+01   3.6e+01", "  1.0e+00   4.0e+00   3.8e+01   3.5e+01", name="a.trc"
    )
    with pytest.raises(UnknownColumns, match="4 columns, with no names"):
        read_tracks(path)
    tracks = read_tracks(path, columns={"track_id": "1", "frame": "column 2", "x": "3", "y": "4"})
    assert points(tracks) == [[1, 3, 37, 36], [1, 4, 38, 35]]
