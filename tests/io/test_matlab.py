"""MATLAB files of each layout, saved as version 7 by scipy and as version 7.3 here."""

import itertools

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from damaged_files import refusals_of_damaged
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_uandme.data.tracks import Grid
from napari_uandme.errors import UandmeError
from napari_uandme.io import matlab
from napari_uandme.io.reading import UnknownColumns, read_tracks

NAN = np.nan


def save_7(path, variables, packed=True):
    """A list of dicts is a struct array, and any other list a cell array."""

    def saved(value):
        if isinstance(value, dict):
            return {name: saved(inner) for name, inner in value.items()}
        if not isinstance(value, list):
            return value
        is_struct = value and isinstance(value[0], dict)
        array = np.empty(len(value), [(name, object) for name in value[0]] if is_struct else object)
        for at, member in enumerate(value):
            array[at] = tuple(saved(member).values()) if is_struct else saved(member)
        return array

    scipy.io.savemat(path, saved(variables), do_compression=packed)


def save_7_3(path, variables):
    names = (f"#refs#/{number}" for number in itertools.count())

    def references(group, name, values):
        refs = [[store(group.file, next(names), value).ref] for value in values]
        return group.create_dataset(name, data=refs, dtype=h5py.ref_dtype)

    def store(group, name, value):
        members = value if isinstance(value, list) else [value]
        if isinstance(members[0], dict):
            node, kind = group.create_group(name), "struct"
            for field, first in members[0].items():
                if len(members) == 1:
                    store(node, field, first)
                else:
                    references(node, field, [member[field] for member in members])
        elif isinstance(value, list):
            node, kind = references(group, name, value), "cell"
        elif isinstance(value, str):
            node, kind = (
                group.create_dataset(name, data=[[ord(letter)] for letter in value], dtype="u2"),
                "char",
            )
        elif scipy.sparse.issparse(value):
            node, kind = group.create_group(name), "double"
            node["data"], node["ir"], node["jc"] = value.data, value.indices, value.indptr
            node.attrs["MATLAB_sparse"] = value.shape[0]
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            store(file, name, value)


@pytest.fixture(params=[save_7, save_7_3])
def read(request, tmp_path):
    def read(variables, **columns):
        request.param(tmp_path / "cell.mat", variables)
        return read_tracks(tmp_path / "cell.mat", columns=columns)

    return read


def pieces(tracks, column="x"):
    return sorted(tracks.table.groupby(["source", "track_id"], observed=True)[column].agg(tuple))


def rows(*values):
    return np.array(values, float)


def test_spot_on(read, tmp_path):
    given = [(rows([0, 5], [1, 6]), rows([255], [256])), (rows([9, 5]), rows([3]))]
    structs = [{"xy": xy, "Frame": frames, "TimeStamp": frames * 0.0075} for xy, frames in given]
    tracks = read({"trackedPar": structs, "settings": {"px2micron": 0.16}})
    assert pieces(tracks) == [(0, 1), (9,)] and tracks.table["frame"].tolist() == [255, 256, 3]
    calibration = tracks.calibration
    assert (calibration.unit, calibration.pixel_size, calibration.frame_interval) == ("um", 0.16, 0.0075)
    (file := tmp_path / "cell.mat").write_bytes(file.read_bytes()[:-30])
    with pytest.raises(UandmeError, match="cut short"):
        read_tracks(file)


def compound(xs, events, sparse=False):
    xs = rows(*xs)
    values = np.dstack([xs, xs * 0 + 4, xs * 0, xs * 0 + 99, xs * 0 + 0.1, xs * 0 + 0.2, xs * 0, xs * 0])
    values = values.reshape(len(xs), -1)
    return {
        "tracksFeatIndxCG": np.isfinite(xs) * 1.0,
        "tracksCoordAmpCG": scipy.sparse.csc_matrix(np.nan_to_num(values)) if sparse else values,
        "seqOfEvents": rows(*events),
    }


@pytest.mark.parametrize("sparse", [False, True])
def test_u_track_keeps_gaps_and_is_cut_at_splits_and_merges(read, sparse):
    gapped = compound([[1, NAN, 3]], [[5, 1, 1, NAN], [7, 2, 1, NAN]], sparse)
    branching = compound(
        [[10, 11, 12, 13, 14, 15], [NAN, NAN, 22, 23, NAN, NAN]],
        [[2, 1, 1, NAN], [4, 1, 2, 1], [6, 2, 2, 1], [7, 2, 1, NAN]],
        sparse,
    )
    tracks = read({"tracksFinal": [gapped, branching], "kalmanInfoLink": np.ones((4, 4))})
    assert pieces(tracks) == [(1, 3), (10, 11), (12, 13), (14, 15), (22, 23)]
    assert pieces(tracks, "frame") == [(2, 3), (4, 5), (4, 5), (5, 7), (6, 7)]
    assert tracks.table.loc[0, ["y", "x_err", "y_err"]].tolist() == [4, 0.1, 0.2]
    assert tracks.grid == Grid(1, 1) and tracks.axes == ["x", "y"]


def test_trackit_asks_when_its_movies_have_several_cycle_times(read):
    def movie(name, cycle):
        tracks = [rows([1, 5, 6, 900], [3, 7, 8, 900]), rows([2, 9, 9, 900])]
        return {"movieInfo": {"fileName": name, "frameCycleTime": cycle}, "results": {"tracks": tracks}}

    batch = {"batch": [movie("a.tif", 20), movie("b.tif", 500), movie("c.tif", 20)]}
    with pytest.raises(UnknownColumns, match="batch at 20 ms, batch at 500 ms"):
        read(batch)
    tracks = read(batch, variable="batch at 20 ms")
    assert tracks.sources == ["1 a.tif", "3 c.tif"] and tracks.calibration.frame_interval == 0.02
    assert pieces(tracks) == [(5, 7), (5, 7), (9,), (9,)] and tracks.grid == Grid(1, 1)


def test_slimfast(read):
    data = {"tr": [rows([5, 6, 1, 1, 80], [7, 8, 2, 1, 80]), rows([9, 9, 2, 2, 80])]}
    tracks = read({"data": data, "settings": {"px2micron": 0.16, "Delay": 0.01}})
    assert pieces(tracks) == [(5, 7), (9,)] and pieces(tracks, "frame") == [(1, 2), (2,)]
    assert (tracks.calibration.pixel_size, tracks.calibration.frame_interval) == (0.16, 0.01)


LAYOUTS = {  # from a matrix of (frame, x, y) for each track; and the columns to name
    "matrix": (
        lambda tracks: {
            "tr": np.vstack([np.c_[t[:, 1:], t[:, 0], t[:, 0] * 0 + n] for n, t in enumerate(tracks)])
        },
        {"x": "1", "y": "2", "frame": "3", "track_id": "4"},
    ),
    "msdanalyzer": (
        lambda tracks: {"tracks": [t * [0.05, 1, 1] for t in tracks], "units": "µm"},
        {"time": "1", "x": "2", "y": "3", "time_unit": "s"},
    ),
    "vbSPT": (
        lambda tracks: {"finalTraj": [t[:, 1:] for t in tracks]},
        {"frame": "point", "x": "1", "y": "2"},
    ),
    "structs": (
        lambda tracks: {"s": [{"frame": t[:, 0], "x": t[:, 1], "y": t[:, 2], "D": 2} for t in tracks]},
        {},
    ),
    "structs of matrices, within a struct": (
        lambda tracks: {"all": {"name": "a", "s": [{"f": t[:, :1], "pos": t[:, 1:]} for t in tracks]}},
        {"frame": "f", "x": "pos 1", "y": "pos 2"},
    ),
    "vectors": (
        lambda tracks: (
            dict(zip(("frame", "x", "y"), np.vstack(tracks).T, strict=True))
            | {"particle": np.repeat(np.arange(len(tracks)), [len(t) for t in tracks])}
        ),
        {},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.sampled_from([save_7, save_7_3]))
def test_unnamed_layouts_open_once_their_columns_are_named(tmp_path_factory, layout, lengths, save):
    rng, (variables, columns) = np.random.default_rng(0), LAYOUTS[layout]
    tracks = [np.c_[np.arange(n) + 1, rng.uniform(1, 99, (n, 2))] for n in (*lengths, 4)]
    save(file := tmp_path_factory.getbasetemp() / "unnamed.mat", variables(tracks))
    if columns:
        with pytest.raises(UnknownColumns):
            read_tracks(file)
    found = read_tracks(file, columns=columns)
    np.testing.assert_array_equal(found.table[["frame", "x", "y"]], np.vstack(tracks))
    assert np.diff(found.bounds).tolist() == [*lengths, 4]


def test_a_file_without_points_says_what_it_has(read):
    with pytest.raises(
        UandmeError, match=r"no matrix, cell array or struct array of points \(it has D, note\)"
    ):
        read({"D": 0.5, "note": "fit"})


def test_limits_on_nesting_and_size(read, monkeypatch):
    nested = np.ones((2, 2))
    for _ in range(40):
        nested = [nested]
    with pytest.raises(UandmeError, match="nested more than 30 deep"):
        read({"deep": nested})
    monkeypatch.setattr(matlab, "MOST_BYTES", 100_000)
    with pytest.raises(UandmeError, match="unpacks to more than"):
        read({"zeros": np.zeros((1000, 100))})


def test_a_cell_that_holds_itself_is_refused(tmp_path):
    with h5py.File(tmp_path / "loop.mat", "w") as file:
        cell = file.create_dataset("loop", (1, 1), h5py.ref_dtype)
        cell[0, 0] = cell.ref
    with pytest.raises(UandmeError, match="nested"):
        read_tracks(tmp_path / "loop.mat")


def test_a_sparse_matrix_with_damaged_indices_is_refused(tmp_path):
    save_7(file := tmp_path / "cell.mat", {"a": scipy.sparse.csc_matrix(np.eye(3))}, packed=False)
    starts, damaged = (np.array(each, "i4").tobytes() for each in ([0, 1, 2, 3], [0, 2**30, 2, 0]))
    file.write_bytes(file.read_bytes().replace(starts, damaged))
    with pytest.raises(UandmeError, match="damaged"):
        read_tracks(file)


def test_damage_never_crashes(tmp_path):
    tracks = [compound([[1, 2, 3]], [[5, 1, 1, NAN], [7, 2, 1, NAN]], sparse) for sparse in (False, True)]
    save_7(tmp_path / "cell.mat", {"tracksFinal": tracks, "notes": ["a", {"b": 1}]}, packed=False)
    assert 0 < refusals_of_damaged(tmp_path / "cell.mat", read_tracks, 150) < 150
