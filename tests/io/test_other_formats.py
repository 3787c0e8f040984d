"""MTrackJ, MINFLUX, NumPy and .trxyt files, folders of files, and files that we cannot read."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
from damaged_files import refusals_of_damaged
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_uandme.data import tracks as gate
from napari_uandme.errors import UandmeError
from napari_uandme.io import reading
from napari_uandme.io.reading import read_tracks


def mdf(clusters):
    """From the lengths of each cluster's tracks. x counts the points."""
    lines, x = ["MTrackJ 1.5.1 Data File", "Displaying true true 1 2", "Assembly 1 FF0000"], 0
    for cluster, lengths in enumerate(clusters, 1):
        lines.append(f"Cluster {cluster} FF0000")
        for track, length in enumerate(lengths, 1):
            lines.append(f"Track {track} 00FF00 true")
            lines += [f"Point {n + 1} {(x := x + 1)}.0 7.5 1.0 {2 * n + 1}.0 1.0" for n in range(length)]
    return "\r\n".join([*lines, "End of MTrackJ Data File", ""])


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=3), min_size=1, max_size=3))
def test_mtrackj_keeps_every_track_of_every_cluster(tmp_path_factory, clusters):
    (file := tmp_path_factory.getbasetemp() / "cell.mdf").write_bytes(mdf(clusters).encode())
    tracks, lengths = read_tracks(file), sum(clusters, [])
    assert np.diff(tracks.bounds).tolist() == lengths and tracks.axes == ["x", "y"]
    assert tracks.table["x"].tolist() == list(range(1, sum(lengths) + 1))
    assert tracks.table["frame"].tolist() == [2 * n + 1 for length in lengths for n in range(length)]


@pytest.mark.parametrize(
    ("content", "cause"), [(mdf([[3]])[:-30], "cut short"), (mdf([[3]]).replace("2.0 7.5", "2.0"), "line 7")]
)
def test_a_broken_mdf_says_where(tmp_path, content, cause):
    (tmp_path / "cell.mdf").write_bytes(content.encode())
    with pytest.raises(UandmeError, match=cause):
        read_tracks(tmp_path / "cell.mdf")


def minflux(seed):
    """Localisations in nm, of which the last is invalid."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(0, 500, (61, 3)), columns=[*"xyz"])
    return table.assign(tid=np.arange(61) // 5 + 100, tim=(2e-4 + rng.exponential(3e-4, 61)).cumsum())


def save_minflux(truth, path, rows_are_iterations):
    loc = truth[[*"xyz"]].to_numpy()[:, None] * 1e-9 + [[5e-8], [0]]  # the first iteration is off
    common = [("tid", "i4"), ("tim", "f8"), ("vld", "?")]
    array = np.zeros((61, 2), [*common, ("itr", "i4"), ("loc", "f8", 3)])
    array["tid"], array["tim"], array["vld"][:-1] = truth[["tid"]], truth[["tim"]], True
    array["itr"], array["loc"] = [0, 1], loc
    if rows_are_iterations:
        array = array.ravel()
    else:
        flat, array = array, np.zeros(61, [*common, ("itr", [("itr", "i4"), ("loc", "f8", 3)], 2)])
        array["itr"]["loc"] = loc
        for name, _ in common:
            array[name] = flat[name][:, 0]

    def plain(value):
        if value.dtype.names and not value.ndim:
            return {name: plain(value[name]) for name in value.dtype.names}
        return list(map(plain, value)) if value.dtype.names else value.tolist()

    if path.suffix == ".npy":
        np.save(path, array)
    elif path.suffix == ".json":
        path.write_text(json.dumps(plain(array)))
    else:
        fields = {name: array[name] for name in array.dtype.names}
        scipy.io.savemat(path, fields if rows_are_iterations else fields | {"itr": {"loc": loc}})


def assert_minflux(tracks, truth):
    np.testing.assert_allclose(tracks.table[[*"xyz"]], truth[[*"xyz"]][:60] / 1000)
    np.testing.assert_allclose(tracks.table["time"] * tracks.calibration.frame_interval, truth["tim"][:60])
    assert tracks.calibration.unit == "um" and tracks.table["track_id"].tolist() == truth["tid"][:60].tolist()


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 99), st.sampled_from([".npy", ".json", ".mat"]), st.booleans())
def test_abberiors_exports_give_the_last_valid_iteration(tmp_path_factory, seed, suffix, is_new):
    save_minflux(minflux(seed), file := tmp_path_factory.getbasetemp() / f"minflux{suffix}", is_new)
    assert_minflux(read_tracks(file), minflux(seed))


def test_minflux_tables_are_in_nanometres_and_seconds():
    truth = minflux(0)[["tid", "tim", *"xyz"]]
    assert_minflux(read_tracks(truth[:60].assign(efo=5e4, fluo=1)), truth)
    assert_minflux(read_tracks(truth[:60].rename(columns={"tim": "t"})), truth)
    filmed = truth.rename(columns={"tim": "t"}).assign(t=np.arange(61) % 5 * 0.02)
    assert read_tracks(filmed).calibration.unit == "px"


def test_a_numpy_matrix_opens_but_a_pickle_does_not(tmp_path):
    np.save(tmp_path / "a.npy", [[7, 0, 1.5], [7, 1, 2.5]])
    tracks = read_tracks(tmp_path / "a.npy", columns={"track_id": "1", "frame": "2", "x": "3"})
    assert tracks.table["x"].tolist() == [1.5, 2.5]
    np.save(tmp_path / "b.npy", np.array([{"x": 1}], object))
    with pytest.raises(UandmeError, match="pickled"):
        read_tracks(tmp_path / "b.npy")


@pytest.mark.parametrize(("step", "unit", "interval"), [(0.02, "um", 0.02), (1, "px", None)])
def test_trxyt(tmp_path, step, unit, interval):
    (tmp_path / "a.trxyt").write_text("".join(f"4\t1.{n}\t2.5\t{n * step:.3f}\n" for n in (1, 2, 4)))
    tracks = read_tracks(tmp_path / "a.trxyt")
    assert tracks.table.iloc[-1, 1:].tolist() == [4, 4, 1.4, 2.5]
    assert (tracks.calibration.unit, tracks.calibration.frame_interval) == (unit, interval)


@pytest.fixture(params=["cell.mdf", "minflux.npy", "minflux.json"])
def sample(request, tmp_path):
    if (file := tmp_path / request.param).suffix == ".mdf":
        file.write_text(mdf([[30, 2], [30]]))
    else:
        save_minflux(minflux(0), file, True)
    return file


def test_damage_never_crashes(sample):
    assert 0 < refusals_of_damaged(sample, read_tracks, 40) <= 40


def test_too_many_points_are_refused(sample, monkeypatch):
    monkeypatch.setattr(gate, "MAX_POINTS", 50)
    with pytest.raises(UandmeError, match="more than 50 points"):
        read_tracks(sample)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.nd2", b"\0" * 99, "is a movie"),
        ("a.avi", b"RIFF", "another napari plugin"),
        ("a.pkl", b"\x80", "not safe"),
        ("a.zip", b"PK", "unpack it"),
        ("a.xls", b"\0" * 99, "old Excel workbook"),
        ("a.mat", b"1 2 3\n4 5 6\n", "not a MATLAB file"),
        ("a.json", b"{}", "no MINFLUX export"),
        ("a.json", b"[" * 100_000, "damaged"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_we_cannot_read_gets_advice_that_fits(tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UandmeError, match=advice):
        read_tracks(tmp_path / name)


@pytest.fixture
def folder(tmp_path):
    """Of one track a file."""
    for n in range(25):
        rows = "".join(f"{t},{t * 0.5},{n + t},{t % 2},{t}\n" for t in range(4))
        (tmp_path / f"bead{n:02}.csv").write_text(
            f"Bead {n}\nframe,t (s),x (µm),y (µm),z (µm)\n{rows}", "utf-8"
        )
    (tmp_path / "notes.txt").write_text("Monday")
    (tmp_path / "._bead00.csv").write_bytes(b"\0" * 99)
    return tmp_path


def test_a_folder_is_one_experiment_whether_read_together_or_apart(folder, monkeypatch):
    together = read_tracks(folder)
    assert together.notes[0].startswith("Read 100 points in 25 tracks (3D) from 25 files")
    assert together.notes[-1].endswith("only the .csv files were read, and not notes.txt.")
    monkeypatch.setattr(reading, "MANY_FILES", 100)
    apart = read_tracks(folder)
    pd.testing.assert_frame_equal(together.table, apart.table)
    assert together.calibration == apart.calibration and len(apart.notes) < 10


def test_many_files_keep_their_own_fields_of_view(tmp_path, monkeypatch):
    for n in range(20):
        (tmp_path / f"{n}.csv").write_text(
            f"track,frame,x,fov\n1,0,{n + 1},cell {max(n, 1)}\n1,0,5,other {n}\n"
        )
    together = read_tracks(tmp_path)
    assert "from 20 files" in together.notes[0] and {"0.csv/other 0", "cell 2"} < set(together.sources)
    monkeypatch.setattr(reading, "MANY_FILES", 100)
    pd.testing.assert_frame_equal(together.table, read_tracks(tmp_path).table)


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        (
            "frame,t (s),x (µm),y (µm),z (µm)",
            "0,0,1,1,0\n1,0.5,2,2,0",
            "odd.csv differ in number of dimensions",
        ),
        ("frame,t (s),x (µm),y (µm),z (µm)", "0,0,1,1,0\n1,1,2,2,1", "odd.csv differ in frame interval"),
        (
            "frame,t (s),x (µm),y (µm),z (µm)",
            "0,0,1,1,0\n1,0.5,?,2,1",
            r"odd.csv: x \(µm\) should be a number",
        ),
        ("frame,t (s),x (µm),y (µm),z (µm)", "", "odd.csv holds no rows"),
        ("frame,t (s),x (px),y (px),z (px)", "0,0,1,1,0\n1,0.5,2,2,1", "odd.csv differ in unit"),
    ],
)
def test_one_odd_file_among_many_is_named(folder, header, rows, cause):
    (folder / "odd.csv").write_text(f"Odd\n{header}\n{rows}\n", "utf-8")
    with pytest.raises(UandmeError, match=cause):
        read_tracks(folder)
