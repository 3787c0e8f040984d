"""States, shares and rates against molecules of known physics: found where they are, and not where they are not."""

import numpy as np
import pandas as pd
import pytest
from made_molecules import molecules
from made_results import made_table
from made_tracks import brownian, filmed

import napari_uandme as uandme
from napari_uandme.analysis import pipeline
from napari_uandme.review import edits

NUCLEUS = {"count": 9000, "exposure": 0.0025, "depth": 0.7, "life": 12}


def analysed(spots, **settings):
    table = spots.drop(columns=["molecule", "state"], errors="ignore")
    return uandme.analyse(table, pixel_size=1, **{"frame_interval": 0.01} | settings)


def holds(table, name, truth):
    return bool(((table[f"{name}low"] <= truth) & (np.array(truth) <= table[f"{name}high"])).all())


@pytest.fixture(scope="module")
def binding():
    return molecules([0, 3], rates=[[0, 8], [5, 0]], **NUCLEUS)


@pytest.fixture(scope="module")
def bound(binding):
    return analysed(binding, exposure=0.0025)


def test_binding_in_a_nucleus_with_no_focal_depth_given(binding, bound):
    summary = bound.summary
    assert summary["name"].tolist() == ["immobile", "mobile"]
    assert summary["share"][0] == pytest.approx(5 / 13, abs=0.035)
    assert summary["D"].tolist() == pytest.approx([0, 3], rel=0.06) and summary["alpha"].tolist() == [0, 1]
    assert bound.rates["rate"].tolist() == pytest.approx([8, 5], rel=0.2)
    assert summary["dwell_time"].to_numpy() == pytest.approx(1 / bound.rates["rate"])
    assert bound.run["mechanism"] == "multi_state" and bound.run["warnings"] == []
    assert bound.run["evidence"]["1"] < -100 and bound.run["evidence"]["3"] < 0
    steps = binding["track_id"].diff(-1) == 0
    assert (bound.points["state"] == binding["state"])[steps].mean() > 0.95


def test_a_state_has_one_D_and_one_alpha_everywhere(bound):
    assert bound.states[["D", "alpha", "K"]].equals(bound.summary[["D", "alpha", "K"]])
    assert bound.states["weight"].equals(bound.summary["share"].rename("weight"))
    assert bound.distributions["probability"][0] == pytest.approx(bound.summary["share"][0], abs=0.04)
    assert bound.segments.eval("D_low <= D <= D_high").all()


def test_renumbering_tracks_or_adding_a_few_moves_nothing(binding, bound):
    renumbered = binding.assign(track_id=binding["track_id"] * 7919 % 100_003)
    more = molecules([0, 3], rates=[[0, 8], [5, 0]], **NUCLEUS | {"count": 30}, seed=1).eval(
        "track_id = -track_id"
    )
    for table in (renumbered, pd.concat([binding, more])):
        other = analysed(table, exposure=0.0025)
        for name in ("share", "D"):
            width = bound.summary.eval(f"{name}_high - {name}_low")
            assert ((other.summary[name] - bound.summary[name]).abs() <= 0.15 * width).all()
        assert (
            (other.rates["rate"] - bound.rates["rate"]).abs() < 0.15 * bound.rates.eval("high - low")
        ).all()


def test_wrong_links_and_a_short_radius_make_no_switches_and_are_reported():
    spots = molecules([0, 4], [0.3, 0.7], **NUCLEUS, radius=0.7, density=0.04)
    result = analysed(spots, exposure=0.0025, focal_depth=0.7)
    wrong = (spots["molecule"].diff() != 0)[spots["track_id"].diff() == 0].mean()
    assert result.summary["D"].tolist() == pytest.approx([0, 4], rel=0.1)
    assert result.summary["share"][0] == pytest.approx(0.3, abs=0.04)
    assert (result.rates["rate"] == 0).all() and (result.rates["high"] < 3).all()
    assert result.run["mechanism"] in ("single_state", "unclear")
    assert result.run["tracker"] == pytest.approx({"search_radius": 0.7, "wrong_links": wrong}, rel=0.5)
    assert result.run["tracker"]["search_radius"] == pytest.approx(0.7, rel=0.01)


def test_a_broad_state_is_one_state_and_has_no_search_radius():
    result = analysed(molecules([1], [1], spread=0.6, life=15, count=700), exposure=0.01)
    assert len(result.summary) == 1 and result.rates.empty
    assert result.states["log10_D_sd"][0] * np.log(10) == pytest.approx(0.6, abs=0.1)
    assert result.run["tracker"]["search_radius"] is None and result.run["mechanism"] == "single_state"


def test_a_rare_sort_is_not_absorbed():
    result = analysed(molecules([0.05, 2], [0.02, 0.98], count=1500), exposure=0.01)
    assert result.summary["share"].tolist() == pytest.approx([0.02, 0.98], abs=0.012)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fast", [3, 10, 20])
def test_a_much_faster_sort_is_not_taken_for_stray_points(fast, seed):
    table = made_table([[int(track < fast)] * 25 for track in range(40)], seed=seed)
    summary = uandme.analyse(table, pixel_size=0.1, frame_interval=0.02, exposure=0).summary
    assert summary["share"].tolist() == pytest.approx([1 - fast / 40, fast / 40], abs=0.02)


def test_intervals_hold_the_truth_with_the_exposure_unknown():
    held = []
    for seed in range(6):
        summary = analysed(molecules([0, 8], [0.25, 0.75], **NUCLEUS | {"count": 1500}, seed=seed)).summary
        held += [
            holds(summary[1:], "D_", 8),
            holds(summary[1:], "share_", 0.75),
            holds(summary[1:], "alpha_", 1),
        ]
        assert len(summary) == 2 and summary["D_high"][1] < 1.6 * summary["D_low"][1]
    assert np.mean(held) >= 0.8


def test_a_filter_on_track_length_is_undone():
    spots = molecules([0, 4], [0.3, 0.7], **NUCLEUS | {"count": 15_000})
    long = spots[spots.groupby("track_id")["frame"].transform("size") >= 5]
    assert (long["state"] == 0).mean() > 0.4
    assert analysed(long, exposure=0.0025).summary["share"][0] == pytest.approx(0.3, abs=0.05)


def test_each_field_has_its_own_error():
    fields = [
        molecules([0], [1], error=error, count=200).assign(source=f"{error}") for error in (0.015, 0.045)
    ]
    result = analysed(pd.concat(fields))
    assert result.summary["diffusion_type"].tolist() == ["immobile"]
    assert result.run["precisions"] == pytest.approx({"0.015": 0.015, "0.045": 0.045}, rel=0.06)


def test_uneven_times_give_the_true_D_and_alpha():
    rng = np.random.default_rng(0)
    intervals = 2e-4 * rng.geometric(0.55, (60, 200)) * rng.uniform(1, 1.1, (60, 200))
    xy = np.cumsum(rng.normal(size=(60, 200, 2)) * np.sqrt(2 * 0.5 * intervals)[..., None], axis=1)
    xy += rng.normal(0, 0.006, xy.shape) + rng.uniform(0, 20, (60, 1, 2))
    columns = {"track_id": np.arange(60).repeat(200), "time (s)": intervals.cumsum(axis=1).ravel()}
    result = uandme.analyse(
        pd.DataFrame(columns | {"x (um)": xy[..., 0].ravel(), "y (um)": xy[..., 1].ravel()})
    )
    assert result.summary["D"].tolist() == pytest.approx([0.5], rel=0.1)
    assert result.summary["alpha"][0] == pytest.approx(1, abs=0.1)
    assert result.segments["D"].median() == pytest.approx(0.5, rel=0.1)


def test_spots_at_rest_with_jittered_times_are_immobile():
    rng = np.random.default_rng(0)
    times, xy = rng.lognormal(-7, 0.35, (150, 25)).cumsum(axis=1), rng.normal(0, 0.005, (150, 25, 2))
    xy += rng.uniform(0, 20, (150, 1, 2))
    columns = {"track_id": np.arange(150).repeat(25), "time (s)": times.ravel()}
    result = uandme.analyse(
        pd.DataFrame(columns | {"x (um)": xy[..., 0].ravel(), "y (um)": xy[..., 1].ravel()})
    )
    assert result.summary["diffusion_type"].tolist() == ["immobile"]
    assert result.segments["K_high"].notna().all()


def test_the_user_can_fix_and_name_the_states_and_hold_alpha():
    spots = molecules([0.05, 2], [0.5, 0.5], count=400)
    named = analysed(spots, state_names="bound,free", plain_diffusion=True)
    assert named.summary["name"].tolist() == ["bound", "free"]
    assert named.summary.query("D > 0").filter(like="alpha").eq(1).all(axis=None)
    forced = analysed(spots, states=1)
    assert len(forced.summary) == 1 and "favour 2 states" in forced.run["warnings"][0]
    with pytest.raises(uandme.UandmeError, match="as many states as names"):
        analysed(spots, states=3, state_names="bound,free")


def test_hand_edits_count_in_the_fit_and_undo_takes_them_out():
    rng = np.random.default_rng(0)
    D = np.where(np.arange(60) < 30, *rng.permuted(np.tile([[0.02], [1.0]], 12), axis=0)[..., None])
    result = uandme.analyse(
        filmed(rng, [*brownian(rng, D), *brownian(rng, np.full((2, 200), 0.02))]), exposure=1
    )
    without = edits.set_excluded(edits.set_excluded(result, 12), 13)
    assert [each.summary["share"][0] for each in (result, without)] == pytest.approx([0.68, 0.5], abs=0.03)
    joined = result
    for track in range(6):
        joined = edits.delete_change_point(joined, track, *edits.change_points(result, track))
    assert joined.rates["rate"].sum() < 0.8 * result.rates["rate"].sum()
    assert edits.unedited(joined).summary.equals(result.summary)


def test_a_fit_that_fails_says_so_and_the_segments_still_come_out(monkeypatch, tmp_path):
    def failing(*_):
        raise FloatingPointError

    monkeypatch.setattr(pipeline, "fit_experiment", failing)
    result = analysed(molecules([1], [1], count=60, life=60), exposure=0.01)
    assert "could not be fitted" in result.run["warnings"][0] and result.run["mechanism"] == "unclear"
    assert result.summary[["share", "D", "alpha"]].isna().all(axis=None)
    assert result.segments.query("n_points > 30")["D"].median() == pytest.approx(1, rel=0.2)
    longest = result.segments.loc[result.segments["n_points"].idxmax()]
    uandme.save_result(
        edits.add_change_point(result, longest["track"], longest["start_frame"] + 5), tmp_path / "saved"
    )
    assert uandme.report(tmp_path / "saved", tmp_path / "report.html").exists()
