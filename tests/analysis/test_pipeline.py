"""The whole analysis, on default settings, against tracks of known physics."""

import numpy as np
import pandas as pd
import pytest
from made_tracks import brownian, by_time, filmed, fractional, switching, uncut

import napari_uandme as uandme
from napari_uandme.analysis.revision import recut
from napari_uandme.simulation.samples import sample


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def two_states():
    return uandme.analyse(switching())


def test_two_states_are_found_where_they_are(two_states):
    segments = two_states.segments
    cuts = segments.loc[segments["segment"] > 0, "start_frame"].to_numpy()
    assert len(cuts) == pytest.approx(80, abs=2)
    assert (np.abs(np.abs(cuts - 59.5) - 20) <= 3).mean() > 0.93
    assert segments.groupby("state")["D"].median().tolist() == pytest.approx([0.03, 1], rel=0.25)
    assert two_states.states.groupby("state")["weight"].sum().tolist() == pytest.approx(
        [1 / 3, 2 / 3], abs=0.02
    )
    assert two_states.setting("precision") == pytest.approx(0.2, rel=0.12)


def test_tables_keep_the_conventions(two_states):
    segments = two_states.segments
    follows = segments["segment"].to_numpy()[1:] > 0
    assert (segments["end_frame"].to_numpy()[:-1] == segments["start_frame"].to_numpy()[1:])[follows].all()
    assert segments.eval("alpha_low <= alpha <= alpha_high and K_low <= K <= K_high").all()
    assert two_states.distributions.groupby("quantity")["probability"].sum().tolist() == pytest.approx([1, 1])


def test_the_same_input_gives_the_same_analysis_in_any_row_order(two_states):
    again = uandme.analyse(switching().sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(again.segments, two_states.segments)


def test_units_and_rotation_change_nothing(two_states):
    table = switching()
    turned = table.assign(x=600 * table.x - 800 * table.y, y=800 * table.x + 600 * table.y)
    other = uandme.analyse(turned, pixel_size=1e-4, frame_interval=0.01).segments
    both = other.merge(two_states.segments, on=["track_id", "start_frame", "end_frame"])
    assert len(both) >= 0.97 * len(other)
    assert (both["alpha_x"] - both["alpha_y"]).abs().mean() < 0.01
    assert (both["D_x"] / both["D_y"]).median() == pytest.approx(0.1**2 / 0.01, rel=0.03)


def test_gaps_and_stray_points_make_no_change_points(rng):
    paths = brownian(rng, np.ones((120, 80)))
    paths += (rng.random((120, 80, 1)) < 0.01) * rng.normal(0, 8, paths.shape)
    result = uandme.analyse(filmed(rng, paths, 0.3, missed=0.15))
    assert uncut(result) > 0.95
    assert by_time(result.segments, result.segments["alpha"]) == pytest.approx(1, abs=0.06)
    assert by_time(result.segments, result.segments["D"]) == pytest.approx(1, rel=0.1)
    assert result.run["counts"]["states"] == 1


@pytest.mark.parametrize(("dims", "K"), [(1, 1.0), (2, 1e6), (3, 1.0)])
def test_fractional_motion_in_any_dimension_and_at_any_speed(rng, dims, K):
    precision = np.array([0.2, 0.2, 0.6][:dims])
    result = uandme.analyse(
        filmed(rng, fractional(rng, 300 // dims, 100, 0.7, K, dims), precision, field=1e5), exposure=0
    )
    assert uncut(result) > 0.95
    assert result.segments["alpha"].mean() == pytest.approx(0.7, abs=0.06)
    assert result.segments["K"].median() == pytest.approx(K, rel=0.12)


def test_motion_far_under_the_error_is_measured_or_bounded(rng):
    paths = brownian(rng, np.repeat([[1e-3], [0]], 30, axis=0) * np.ones(400))
    segments = uandme.analyse(filmed(rng, paths, 0.1), exposure=1).segments
    slow, still = segments[segments["track_id"] < 30], segments[segments["track_id"] >= 30]
    assert slow["D"].median() == pytest.approx(1e-3, rel=0.4)
    assert (still["diffusion_type"] == "immobile").mean() > 0.9
    assert 0 < still["K_high"].median() < 1e-4


def test_intervals_cover_nine_in_ten(rng):
    alphas, Ks = rng.uniform(0.4, 1.6, 400), np.exp(rng.normal(0, 0.7, 400))
    paths = [fractional(rng, 1, rng.integers(5, 90), *each)[0] for each in zip(alphas, Ks, strict=True)]
    segments = uandme.analyse(filmed(rng, paths), exposure=0).segments
    segments = segments.assign(a=alphas[segments["track_id"]], k=Ks[segments["track_id"]])
    assert segments.eval("alpha_low <= a <= alpha_high").mean() == pytest.approx(0.91, abs=0.05)
    assert segments.eval("K_low <= k <= K_high").mean() == pytest.approx(0.91, abs=0.05)


def test_short_tracks_count_and_the_focal_depth_restores_the_fast_share(rng):
    D = np.where(rng.random(5000) < 0.3, 0.002, 4.0)
    paths = brownian(rng, D[:, None] * np.ones(2), dims=3, blur=False)
    in_focus = np.abs(rng.uniform(-3, 3, len(D)) + paths[:, 1, 2] - paths[:, 0, 2]) < 3
    table = filmed(rng, [*paths[in_focus, :, :2], np.zeros((1, 2))], 0.2, field=1e4)
    shares = []
    for depth in (None, 6.0):
        result = uandme.analyse(table, exposure=0, precision=0.2, focal_depth=depth)
        shares.append(result.states.loc[result.states["D"] < 0.5, "weight"].sum())
    assert len(result.segments) == in_focus.sum()
    assert result.run["left_out"] == {"in a track of one point": 1}
    assert shares == pytest.approx([(D[in_focus] < 1).mean(), 0.3], abs=0.04)


def test_motors_are_directed_with_their_speed(rng):
    angle = rng.uniform(0, 2 * np.pi, (60, 1, 1))
    travel = 0.6 * np.arange(80)[:, None] * np.concatenate([np.cos(angle), np.sin(angle)], axis=2)
    segments = uandme.analyse(filmed(rng, brownian(rng, np.full((60, 80), 0.08)) + travel)).segments
    assert by_time(segments, segments["diffusion_type"] == "directed") > 0.9
    assert segments["speed"].median() == pytest.approx(0.6, rel=0.08)


def test_a_corral_is_confined_with_its_radius(rng):
    here, path = np.zeros((80, 2)), []
    for _ in range(120 * 8):
        moved = here + rng.normal(0, np.sqrt(2 * 0.4 / 8), here.shape)
        here = np.where(np.linalg.norm(moved, axis=1, keepdims=True) < 3, moved, here)
        path.append(here)
    segments = uandme.analyse(
        filmed(rng, np.reshape(path, (120, 8, 80, 2)).mean(axis=1).swapaxes(0, 1))
    ).segments
    assert by_time(segments, segments["diffusion_type"] == "confined") > 0.9
    assert segments["confinement_radius"].median() == pytest.approx(3, rel=0.12)


def test_dimers_name_each_other():
    result = uandme.analyse(sample("dimers"))
    pairs = set(result.segments[["track_id", "partner_track_id"]].dropna().itertuples(index=False, name=None))
    assert result.run["mechanisms"]["dimerisation"] > 0.8
    assert len(pairs) > 20 and np.mean([(b, a) in pairs for a, b in pairs]) > 0.8


def test_the_files_own_errors_are_used(rng):
    table = filmed(rng, brownian(rng, np.full((60, 80), 0.05)), 0)
    error = rng.choice([0.1, 0.6], len(table))
    table = table.assign(
        **{axis: table[axis] + rng.normal(0, error) for axis in "xy"}, x_err=error, y_err=error
    )
    result = uandme.analyse(table, exposure=1)
    assert result.run["settings"]["precision"]["per_point"]
    assert result.segments["D"].median() == pytest.approx(0.05, rel=0.15)


def test_every_third_frame_gives_the_same_D(rng):
    table = filmed(rng, brownian(rng, np.ones((80, 240))))
    result = uandme.analyse(table[table["frame"] % 3 == 0])
    assert uncut(result) > 0.95
    assert result.segments["D"].median() == pytest.approx(1, rel=0.15)


def test_recutting_a_track_and_undoing_it_restores_the_result(two_states):
    old = two_states.segments.query("track == 3 and segment > 0")["start_frame"].tolist()
    joined = recut(two_states, {3: []})
    back = recut(joined, {3: old}, by_hand=False)
    assert (joined.segments["track"] == 3).sum() == 1
    np.testing.assert_allclose(back.segments[["alpha", "K"]], two_states.segments[["alpha", "K"]], rtol=1e-3)
    np.testing.assert_allclose(
        back.distributions["probability"], two_states.distributions["probability"], atol=1e-5
    )


@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_odd_experiments_get_finite_answers(seed):
    rng = np.random.default_rng(seed)
    lengths = [rng.integers(2, 30), *rng.integers(1, 30, rng.integers(0, 4))]
    paths = [brownian(rng, np.full((1, n), 10.0 ** rng.integers(-1, 4)), seed % 3 + 1)[0] for n in lengths]
    table = filmed(rng, paths + [np.zeros_like(paths[0])] * (seed % 2), precision=0).round(seed % 4)
    table["frame"] = table["frame"] ** (1 + seed // 8 * 3) - 7
    segments = uandme.analyse(table, **({"precision": 0} if seed % 5 == 0 else {})).segments
    assert np.isfinite(segments[["alpha", "alpha_low", "alpha_high", "K", "K_low", "K_high", "D"]]).all(
        axis=None
    )
    assert (segments["n_points"] - 1).sum() == len(table) - table["track_id"].nunique()


@pytest.mark.parametrize(
    ("ids", "message"), [([1, 2, 3], "only one point"), ([1, 1, 1], "ever changes position")]
)
def test_no_motion_is_refused(ids, message):
    with pytest.raises(uandme.UandmeError, match=message):
        uandme.analyse(pd.DataFrame({"track_id": ids, "frame": [0, 1, 2], "x": 1.0, "y": 2.0}))
