"""XML, HDF5 and GEFF files, written here from the formats' layouts."""

import h5py
import numpy as np
import pytest
import zarr

from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import UnknownColumns, read_detections, read_tracks

# Spot 1 divides into 2 and 3, which go on as 4 and 5. Spots 6 and 7 are another track; 8 has none.
FRAMES = [0, 1, 2, 2, 3, 3, 0, 2, 1]
EDGES = [(0, 1), (1, 2), (1, 3), (4, 2), (3, 5), (6, 7)]


def pieces(tracks):
    """Each track as the x of its points, which these files set to the spots' numbers."""
    return sorted(tracks.table.groupby("track_id")["x"].agg(tuple))


def session(kept=(0, 1)):
    spots = "".join(
        f'<Spot ID="{n}" FRAME="{f}" POSITION_T="{f * 2}" POSITION_X="{n}" POSITION_Y="1" POSITION_Z="0"/>'
        for n, f in enumerate(FRAMES)
    )
    edges = [f'<Edge SPOT_SOURCE_ID="{a}" SPOT_TARGET_ID="{b}"/>' for a, b in EDGES]
    listed = "".join(f'<TrackID TRACK_ID="{n}"/>' for n in kept)
    return f"""<?xml version="1.0" encoding="UTF-8"?>
        <TrackMate version="7.11"><Model spatialunits="µm" timeunits="min">
        <AllSpots nspots="9"><SpotsInFrame>{spots}</SpotsInFrame></AllSpots>
        <AllTracks><Track TRACK_ID="0">{"".join(edges[:5])}</Track><Track TRACK_ID="1">{edges[5]}</Track>
        </AllTracks><FilteredTracks>{listed}</FilteredTracks></Model>
        <Settings><ImageData pixelwidth="0.2"/></Settings></TrackMate>"""


def detections(*spots, extra=""):
    return "".join(f'<detection t="{t}" x="{x}" y="2.5" z="0" {extra}/>' for t, x in spots)


@pytest.fixture
def read_xml(tmp_path):
    def read(content):
        (tmp_path / "cell.xml").write_text(content, "utf-8")
        return read_tracks(tmp_path / "cell.xml")

    return read


def test_a_trackmate_session_is_cut_at_its_branches(read_xml):
    tracks = read_xml(session())
    assert pieces(tracks) == [(0, 1), (2, 4), (3, 5), (6, 7)]
    assert set(tracks.table["track_id"]) == {"0_1", "0_2", "0_3", "1"}
    assert tracks.left_out == {"spots with no track": 1}
    calibration = tracks.calibration
    assert (calibration.unit, calibration.pixel_size, calibration.frame_interval) == ("um", 0.2, 120)


def test_tracks_that_trackmate_filtered_out_stay_out(read_xml):
    tracks = read_xml(session(kept=[1]))
    assert pieces(tracks) == [(6, 7)] and tracks.table["frame"].tolist() == [0, 2]
    assert sum(tracks.left_out.values()) == 7


def test_a_session_in_inches_asks_and_knows_its_dpi(read_xml, tmp_path):
    with pytest.raises(UnknownColumns, match="--column dpi=72"):
        read_xml(session().replace("µm", "inch").replace('"0.2"', f'"{1 / 72}"'))
    tracks = read_tracks(tmp_path / "cell.xml", columns={"dpi": "72", "x": "POSITION_X"})
    assert tracks.table["x"].max() == 7 * 72 and tracks.calibration.length_unit == "px"
    assert any("choice of x does not apply" in note for note in tracks.notes)


PARTICLES = f"<particle>{detections((4, 1), (3, 0))}</particle><particle>{detections((3, 9))}</particle>"
ICY = (
    f'<root><trackgroup><track id="-1744">{detections((3, 0), (4, 1))}'
    + detections((5, 2), extra='type="2"')
    + f'</track><track id="2000000001">{detections((3, 9))}</track></trackgroup></root>'
)


@pytest.mark.parametrize(
    ("content", "unit", "interval"),
    [
        (
            f'<Tracks nTracks="7" spaceUnits="um" frameInterval="60" timeUnits="ms">{PARTICLES}</Tracks>',
            "um",
            0.06,
        ),
        (f'<Tracks spaceUnits="pixel" frameInterval="1.0" timeUnits="sec">{PARTICLES}</Tracks>', "px", None),
        (f"<root><TrackContestISBI2012>{PARTICLES}</TrackContestISBI2012></root>", "px", None),
        (ICY, "px", None),
        (
            f'<Tracks spaceUnits="µm" frameInterval="0.02" timeUnits="ms" ExTrack_results="">{PARTICLES}</Tracks>',
            "um",
            0.02,
        ),
    ],
    ids=["TrackMate", "TrackMate uncalibrated", "ISBI", "Icy", "ExTrack"],
)
def test_lists_of_tracks(read_xml, content, unit, interval):
    tracks = read_xml(content)
    assert pieces(tracks) == [(0, 1), (9,)] and tracks.axes == ["x", "y"]
    assert (tracks.calibration.unit, tracks.calibration.frame_interval) == (unit, interval)


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'<!DOCTYPE Tracks [<!ENTITY e0 "x">{ENTITIES}]><Tracks>&e9;</Tracks>', "entities"),
        ("<a>" * 1000, "nested too deeply"),
        (session()[:900], "cut short"),
        (session().replace('nspots="9"', 'nspots="60000000"'), "more than 50,000,000 points"),
        (session().replace('TARGET_ID="7"', 'TARGET_ID="70"'), "a spot that is not in the file"),
        ("<svg/>", "not XML from TrackMate"),
        ("<Tracks/>", "holds no"),
    ],
    ids=["expansion", "depth", "truncated", "size", "link", "foreign", "empty"],
)
def test_bad_xml_is_refused(read_xml, content, cause):
    with pytest.raises(UandmeError, match=cause):
        read_xml(content)


def test_picasso_takes_its_pixel_size_from_the_file_beside_it(tmp_path):
    fields = [("frame", "u4"), *((name, "f4") for name in ("x", "y", "z", "lpx", "lpy"))]
    with h5py.File(tmp_path / "locs.hdf5", "w") as file:
        file["locs"] = np.array([(2, 1.5, 2.5, 260, 0.25, 0.5), (3, 4, 5, -130, 0.25, 0.5)], fields)
    with pytest.raises(UandmeError, match="yaml"):
        read_detections(tmp_path / "locs.hdf5")
    (tmp_path / "locs.yaml").write_text("Frames: 10\n---\nPixelsize: 130\n")
    found = read_detections(tmp_path / "locs.hdf5")
    assert found.calibration.pixel_size == 0.13
    assert found.table.iloc[0].to_dict() == pytest.approx(
        {"frame": 2, "x": 1.5, "y": 2.5, "z": 2, "x_err": 0.25, "y_err": 0.5}
    )


def geff(path, version=2, time=None, space=None):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    axes = [{"name": "t", "type": "time", **(time or {})}]
    axes += [{"name": name, "type": "space", **(space or {})} for name in "yx"]
    group.attrs["geff"] = {"geff_version": "1.0", "directed": True, "axes": axes}
    arrays = {"nodes/ids": np.arange(9) + 100, "edges/ids": np.array(EDGES) + 100}
    for name, values in {"t": FRAMES, "y": np.ones(9), "x": np.arange(9.0)}.items():
        arrays[f"nodes/props/{name}/values"] = np.array(values)
    for name, values in arrays.items():
        group.create_array(name, data=values)
    return group


@pytest.mark.parametrize("version", [2, 3])
def test_geff_follows_the_edges(tmp_path, version):
    geff(tmp_path / "cell.geff", version)
    tracks = read_tracks(tmp_path / "cell.geff")
    assert pieces(tracks) == [(0, 1), (2, 4), (3, 5), (6, 7), (8,)]
    assert (tracks.calibration.unit, tracks.calibration.frame_interval) == ("px", None)


def test_geff_scales(tmp_path):
    time = {"unit": "frame", "scale": 50, "scaled_unit": "millisecond"}
    geff(
        tmp_path / "cell.geff",
        2,
        time,
        {"unit": "pixel", "scale": 100, "scaled_unit": "nanometer", "offset": 5000},
    )
    tracks = read_tracks(tmp_path / "cell.geff")
    assert (tracks.calibration.unit, tracks.calibration.frame_interval) == ("um", 0.05)
    assert tracks.table["x"].max() == pytest.approx(5.8)


def test_predicted_nodes_of_a_geff_are_gaps(tmp_path):
    geff(tmp_path / "cell.geff").create_array("nodes/props/dummy/values", data=np.arange(9) == 4)
    assert pieces(read_tracks(tmp_path / "cell.geff")) == [(0, 1), (2,), (3, 5), (6, 7), (8,)]


def test_a_geff_that_claims_too_many_nodes_is_refused_unread(tmp_path):
    geff(tmp_path / "cell.geff").create_array("nodes/ids", shape=(10**11,), dtype="i8", overwrite=True)
    with pytest.raises(UandmeError, match="which is the limit"):
        read_tracks(tmp_path / "cell.geff")


@pytest.mark.parametrize(
    "suffix",
    [".xlsx", ".parquet", ".mat", ".hdf5", ".xml", ".csv", ".geff", ".mdf", ".npy", ".json", ".trxyt"],
)
def test_noise_under_any_name_is_refused(tmp_path, suffix):
    (file := tmp_path / f"noise{suffix}").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(UandmeError, match=file.name):
        read_tracks(file)
