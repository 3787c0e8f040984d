"""Each tracker's table, written here from known tracks in that tracker's layout."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_uandme.data import tracks as gate
from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import UnknownColumns, UnlinkedDetections, read_detections, read_tracks

# id, frame, x, y. Track 3 has a gap, and track 12 one point.
POINTS = [
    (3, 1, 10.5, 20.25),
    (3, 2, 11.125, 19.5),
    (3, 4, 1234.5, -1.75),
    (7, 2, 5.0, 6.5),
    (7, 3, 5.25, 6.125),
    (12, 9, 0.375, 8.0),
]
TRUTH = pd.DataFrame(POINTS, columns=["track_id", "frame", "x", "y"])


def text(header, row):
    """The points in another order than they should come out in."""
    rows = [
        row.format(n=n, id=i, f=f, x=x, y=y, s=f * 0.02, ms=f * 20, xnm=x * 1000, ynm=y * 1000)
        for n, (i, f, x, y) in enumerate(sorted(POINTS, key=lambda point: point[3]))
    ]
    return "\n".join([header, *rows]) + "\n"


PLAIN = text("track_id,frame,x,y", "{id},{f},{x},{y}")
TRACKMATE = "LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME"
SHORT_NAMES = "Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame"
SPOT = "ID{n},{n},{id},9.5,{x},{y},0.0,{s},{f}"


def four_headers(length="micron", time="sec"):
    return (
        f"{TRACKMATE}\n{SHORT_NAMES}\n{SHORT_NAMES}\n,,,(quality),({length}),({length}),({length}),({time}),"
    )


@pytest.fixture
def read(tmp_path):
    def read(content, name="cell.csv", encoding="utf-8", **columns):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return read_tracks(tmp_path / name, columns=columns)

    return read


def assert_true_tracks(tracks):
    assert tracks.axes == ["x", "y"]
    pd.testing.assert_frame_equal(tracks.table[list(TRUTH)], TRUTH, rtol=1e-12)


TRACKERS = {  # header, row, unit, frame interval
    "TrackMate 7": (four_headers(), SPOT, "um", 0.02),
    "TrackMate in pixels": (four_headers("pixel", "frame"), SPOT.replace("{s}", "{f}"), "px", None),
    "TrackMate, seconds that count frames": (four_headers(), SPOT.replace("{s}", "{f}"), "um", None),
    "TrackMate, one header": (TRACKMATE, SPOT, "px", None),
    "TrackMate, edited": (SHORT_NAMES, SPOT, "px", None),
    "trackpy": ("frame,y,x,mass,ecc,frame,particle", "{f},{y},{x},200,0.1,{f},{id}", "px", None),
    "Mosaic": (" ,Trajectory,Frame,x,y,z,m0,NPscore", "{n},{id},{f},{x},{y},0,2.3,0.1", "px", None),
    "saSPT": ("trajectory,frame,y,x", "{id},{f},{y},{x}", "px", None),
    "Spot-On": (",frame,t,trajectory,x,y", "{n},{f},{s},{id},{x},{y}", "um", 0.02),
    "ExTrack": (",X,Y,frame,track_ID,pred_0", "{n},{x},{y},{f},{id},0.5", "px", None),
    "swift": (
        '"id","frame","x [nm]","y [nm]","dt","id","seg.id","track.id"',
        "{n},{f},{xnm},{ynm},1,{n},{n},{id}",
        "um",
        None,
    ),
    "Imaris": (
        "\nPosition\n ==== \nPosition X,Position Y,Position Z,Unit,Category,Collection,Time,TrackID,ID,",
        "{x},{y},0.5,um,Spot,Position,{f},{id},{n},",
        "um",
        None,
    ),
    "PALMTracer": (
        "Width\tHeight\tnb_Planes\tPixel_Size(um)\tFrame_Duration(s)\tSpectral\n"
        "256\t256\t10\t0.16\t0.02\tFalse\n"
        "Track\tPlane\tCentroidX(px)\tCentroidY(px)\tCentroidZ(um)\tIntegrated_Intensity\tid",
        " {id}\t {f}\t {x}\t {y}\t 0\t 900.5\t {n}",
        "px",
        0.02,
    ),
    "napari": ("track_id\tt\ty\tx", "{id}\t{f}.0\t{y}\t{x}", "px", None),
    "btrack": ("ID t x y z parent", "{id}  {f} {x} {y} 0 {id}", "px", None),
    "AnDi 2024": ("traj_idx,frame,x,y", "{id}.0,{f}.0,{x},{y}", "px", None),
    "R": ("track,frame,x,y", "{n},{id},{f},{x},{y}", "px", None),
    "times only": ("Track,Time (ms),X (µm),Y (µm)", "{id},{ms},{x},{y}", "um", 0.02),
}


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_trackers_table_opens_with_its_calibration(read, tracker):
    header, row, unit, interval = TRACKERS[tracker]
    tracks = read(text(header, row))
    assert_true_tracks(tracks)
    assert (tracks.calibration.unit, tracks.calibration.frame_interval) == (unit, interval)
    assert tracks.calibration.pixel_size == (0.16 if tracker == "PALMTracer" else None)
    assert set(tracks.calibration.origins.values()) <= {"file"}
    assert tracks.notes[0].startswith("Read 6 points in 3 tracks (2D)")


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    tracker=st.sampled_from(["TrackMate 7", "Mosaic", "Imaris", "times only", "AnDi 2024"]),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str, str.lower, lambda content: content.upper().replace("Μ", "µ")]),
    above=st.sampled_from(["", "Zelle 3, 25 °C\n\n", "Exported,2024\nOperator,A\n"]),
    below=st.sampled_from(["", "\n\n", ",,,\n"]),
)
def test_however_it_was_saved_the_tracks_are_the_same(
    tmp_path_factory, tracker, marks, encoding, line_end, case, above, below
):
    header, row, unit, interval = TRACKERS[tracker]
    content = case(above + text(header, row) + below).translate(str.maketrans(",.", marks))
    file = tmp_path_factory.getbasetemp() / "saved again.csv"
    file.write_bytes(content.replace("\n", line_end).encode(encoding))
    tracks = read_tracks(file)
    assert_true_tracks(tracks)
    assert (tracks.calibration.unit, tracks.calibration.frame_interval) == (unit, interval)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("1234.5", '"1,234.5"').replace("-1.75", "−1.75"),
        PLAIN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        text("track_id,frame,x,y", '"{id}","{f}","{x}","{y}"'),
        text("track_id, frame, x, y", "{id:.18e}, {f:.18e}, {x:.18e}, {y:.18e}"),
        text("row,track_id,frame,x,y", "{n},{id},{f},{x},{y}") + "Total,35,21,1266.75,58.625\n",
    ],
)
def test_numbers_as_spreadsheets_write_them(read, content):
    assert_true_tracks(read(content))


@pytest.mark.parametrize("unit", ["µm", "μm", "microns", "?m", "\ufffdm", "Âµm", "ï¿½m"])
def test_a_garbled_micro_sign_is_not_metres(read, unit):
    tracks = read(text(four_headers(unit), SPOT))
    assert_true_tracks(tracks)
    assert tracks.calibration.unit == "um"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "5 µM – “a” €", "±½°"])
def test_a_letter_far_down_the_file_is_read_as_written(read, encoding, name):
    rows = "".join(f"a,{frame},1.5\n" for frame in range(30_000))
    tracks = read(f"track,frame,x\n{rows}{name},0,1\n", encoding=encoding)
    assert set(tracks.table["track_id"]) == {"a", name}


def test_workbooks_parquet_and_dataframes(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"note": ["about this file"]}).to_excel(book, sheet_name="notes")
        TRUTH.to_excel(book, sheet_name="tracks", startrow=2, startcol=1)
    TRUTH.to_parquet(tmp_path / "cell.parquet")
    as_trackpy_leaves_it = TRUTH.rename(columns={"track_id": "particle"}).set_index("frame", drop=False)
    for data in (tmp_path / "book.xlsx", tmp_path / "cell.parquet", as_trackpy_leaves_it):
        assert_true_tracks(read_tracks(data))


def test_errors_take_the_unit_of_the_positions_and_failed_fits_are_unknown(read):
    rows = "track,frame,x [um],y [um],uncertainty [nm]\n1,0,1,1,20\n1,1,2,1,-3\n1,2,2,2,-1.#IND\n"
    np.testing.assert_array_equal(read(rows).table[["x_err", "y_err"]].T, [[0.02, np.nan, np.nan]] * 2)


def test_an_axis_that_is_not_used_is_no_dimension(read):
    assert read(text("track,frame,x,y,z", "{id},{f},{x},{y},{n}")).axes == ["x", "y", "z"]
    assert read(text("track,frame,x,y,z", "{id},{f},{x},0,0")).axes == ["x"]


@pytest.mark.parametrize("none", ["", "None", "NaN", "-1"])
def test_spots_with_no_track_are_counted(read, none):
    tracks = read(PLAIN + f"{none},1,4,4\n{none},1,5,5\n7,4,,\n")
    assert_true_tracks(tracks)
    assert tracks.left_out == {"spots with no track": 2, "points without a position": 1}


def test_ids_stay_the_users(read):
    tracks = read("track,frame,x\n007,0,1\n7,0,2\n=1+1,0,3\n")
    assert tracks.table["track_id"].tolist() == ["007", "7", "=1+1"]
    assert read("track,frame,x\n9007199254740993,0,1\n").table["track_id"].tolist() == [2**53 + 1]


def test_a_split_in_a_table_is_cut_and_each_branch_followed(read):
    points = [(0, 0), (1, 0), (2, -5), (2, 5), (3, 6), (3, -6)]
    tracks = read("TRACK_ID,FRAME,POSITION_X,POSITION_Y\n" + "".join(f"4,{f},{x},1\n" for f, x in points))
    assert sorted(tracks.table.groupby("track_id")["x"].agg(tuple)) == [(-5, -6), (0, 0), (5, 6)]


def test_unknown_columns_come_with_a_preview_and_can_be_named(read):
    content = text("Molekül,Bild,x,hoch", "{id},{f},{xnm},{ynm}")
    with pytest.raises(UnknownColumns, match="--column track_id=NAME") as refusal:
        read(content)
    assert refusal.value.preview.shape == (6, 4) and refusal.value.guess == {"x": "x"}
    assert_true_tracks(read(content, track_id="molekül", frame="Bild", y="hoch", length_unit="nm"))
    with pytest.raises(UandmeError, match="no column 'Spur'"):
        read(content, track_id="Spur")


@pytest.mark.parametrize(
    ("header", "row", "unit"),
    [
        ('"id","frame","x [nm]","y [nm]","sigma [nm]"', "{n},{f},{xnm},{ynm},130", "um"),
        ("frame\ty\tx\tmass", "{f}.0\t{y}\t{x}\t200", "px"),
        ("index,axis-0,axis-1,axis-2", "{n},{f},{y},{x}", "px"),
    ],
)
def test_detections_are_offered_for_linking(read, tmp_path, header, row, unit):
    with pytest.raises(UnlinkedDetections, match="uandme link"):
        read(text(header, row))
    found = read_detections(tmp_path / "cell.csv")
    np.testing.assert_allclose(found.table.sort_values("x"), TRUTH.sort_values("x")[["frame", "x", "y"]])
    assert found.calibration.unit == unit


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("track_id,frame,x,y\n", "no rows"),
        (text("track_id,x,y", "{id},{x},{y}"), "no column known as frame"),
        (text("track_id,frame,y", "{id},{f},{y}"), "no column known as x"),
        (text("track_id,frame,x,y", "{id},{f},{x},"), "no point with a position in x and y"),
        (PLAIN.replace("5.25", "lost"), "x should be a number but holds 'lost' in data row 2"),
        (PLAIN + "7,3,1,1\n", "track 7 has two points in frame 3"),
        (PLAIN + "7,3.5,1,1\n", "frames should be whole numbers"),
        (PLAIN + "7,4,1", "cut short"),
        ("track;frame;x\n1;0;980\n1;1;995\n1;2;1.010\n", "'1.010' could be for thousands or for decimals"),
        (PLAIN.replace(".", ","), "commas both separate cells and mark decimals"),
        (text(TRACKMATE, SPOT.replace("{id}", "1E+09")), "spreadsheet has rounded the track ids"),
        (text("track,frame,x,frame_interval_s", "{id},{f},{x},fast"), "frame_interval should be a number"),
        ("\0\1\2\3" * 100, "not a table"),
    ],
)
def test_bad_input_gets_one_sentence_that_names_the_cause(read, content, cause):
    with pytest.raises(UandmeError, match=cause) as refusal:
        read(content)
    assert "\n" not in str(refusal.value)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 450), st.text(',;\t\n"-.e0 a', max_size=3)), max_size=6))
def test_a_damaged_table_is_read_or_refused_but_never_crashes(tmp_path_factory, damage):
    content = text(four_headers(), SPOT)
    for at, junk in damage:
        content = content[:at] + junk + content[at + 2 :]
    file = tmp_path_factory.getbasetemp() / "damaged.csv"
    file.write_text(content)
    try:
        assert 1 <= len(read_tracks(file).table) <= content.count("\n")
    except UandmeError as error:
        assert "damaged.csv" in str(error)


def test_too_many_rows_are_refused_before_any_is_parsed(read, monkeypatch):
    monkeypatch.setattr(gate, "MAX_POINTS", 1000)
    with pytest.raises(UandmeError, match="more than 1,000 points"):
        read(PLAIN + "1,2,3,4\n" * 2000 + "1,2")


def test_fields_of_view_get_as_much_of_their_path_as_tells_them_apart(tmp_path):
    files = [tmp_path / "a" / "cell.csv", tmp_path / "b" / "cell.csv", tmp_path / "b" / "other.csv"]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_text(PLAIN)
    tracks = read_tracks(files)
    assert tracks.sources == ["a/cell.csv", "b/cell.csv", "other.csv"] and len(tracks.bounds) - 1 == 9
    with pytest.raises(UandmeError, match="given twice"):
        read_tracks([files[0], files[0]])
    with pytest.raises(UandmeError, match="Could not open"):
        read_tracks(tmp_path / "absent.csv")


def test_a_task_file_of_the_2020_challenge_opens(read):
    tracks = read("2;" + ";".join(map(str, range(20))) + "\n", "task1.txt")
    assert tracks.table["y"].tolist() == list(range(10, 20))
