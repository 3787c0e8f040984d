from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from made_results import FRAME_TIME, made_result, markov_states, without_short_visits

from napari_uandme.analysis.pipeline import analyse
from napari_uandme.comparison.cells import region_summary
from napari_uandme.inference.kinetics import kinetics
from napari_uandme.jobs import finish


@pytest.mark.parametrize(("slow", "tolerance", "bias"), [(0.05, 0.15, 0.04), (0.2, 0.2, 0.07)])
def test_rates_through_the_whole_analysis(slow, tolerance, bias):
    two_states = run_path(str(Path(__file__).parents[2] / "benchmarks" / "kinetics.py"))["two_states"]
    tracks = two_states((slow, 1.0), (1.5, 2.0), 70, 80_000, np.random.default_rng(7))
    found = kinetics(finish(analyse(tracks)))
    assert found.rates["rate"].to_numpy() == pytest.approx([1.5, 2.0], rel=tolerance)
    assert found.occupancy["occupancy"][0] == pytest.approx(2 / 3.5, abs=bias)


def test_the_focal_depth_restores_the_share_of_particles_that_leave_it():
    random, depth, diffusivity = np.random.default_rng(0), 0.7, 5.0
    z = random.uniform(0, depth, 2000) + random.normal(0, np.sqrt(2 * diffusivity * FRAME_TIME), 2000)
    stayed = int(((z > 0) & (z < depth)).sum())
    result = made_result([[0]] * 2000 + [[1]] * stayed, (0, diffusivity))
    assert kinetics(result).occupancy["occupancy"][0] > 0.6
    result.run["settings"]["focal_depth"] = {"value": depth, "origin": "user"}
    summary = region_summary(result, np.ones(len(result.segments), bool)).iloc[0]
    assert summary["occupancy_0"] == pytest.approx(0.5, abs=0.02)
    assert summary["occupancy_0"] == pytest.approx(kinetics(result).occupancy["occupancy"][0])
    assert summary["tracked_time"] == pytest.approx((2000 + stayed) * FRAME_TIME)


@pytest.mark.parametrize(("on", "off", "shortest"), [(0.02, 0.05, 1), (0.04, 0.08, 4), (0.01, 0.01, 8)])
def test_rates_survive_bleaching_and_missed_visits(on, off, shortest):
    states = markov_states([[0, on], [off, 0]], tracks=3000, mean_steps=60)
    found = kinetics(made_result([without_short_visits(track, shortest) for track in states]))
    assert found.rates["rate"].to_numpy() * FRAME_TIME == pytest.approx([on, off], rel=0.13)
    assert found.occupancy["occupancy"][0] == pytest.approx(off / (on + off), abs=0.03)


def test_three_states_in_a_row_have_no_short_cut():
    rates = np.array([[0, 0.03, 0], [0.02, 0, 0.02], [0, 0.04, 0]])
    found = kinetics(made_result(markov_states(rates, 2000, 80), diffusivities=(0.01, 0.1, 1))).rates
    truth = rates[found["from_state"], found["to_state"]]
    assert found["rate"].to_numpy() * FRAME_TIME == pytest.approx(truth, abs=0.004)


def test_intervals_cover_the_truth():
    covered = []
    for seed in range(30):
        found = kinetics(made_result(markov_states([[0, 0.03], [0.06, 0]], 100, 60, seed)))
        for table, truth in ((found.rates, 0.03 / FRAME_TIME), (found.occupancy, 2 / 3)):
            covered.append(table["low"][0] < truth < table["high"][0])
            assert table["high"][0] < 3 * table["low"][0]
    assert np.mean(covered) > 0.8


def test_bleaching_does_not_shorten_the_survival_curve():
    found = kinetics(made_result(markov_states([[0, 0.02], [0.02, 0]], 6000, 30)))
    curve = found.survival.query("state == 0")
    assert np.interp(35 * FRAME_TIME, curve["time"], curve["survival"]) == pytest.approx(
        np.exp(-0.7), abs=0.06
    )


def test_first_and_last_visits_are_censored():
    dwells = kinetics(made_result([[0] * 5 + [1] * 7 + [0] * 9, [1] * 4])).dwells
    assert dwells["dwell_time"].tolist() == pytest.approx(np.array([5, 7, 9, 4]) * FRAME_TIME)
    assert dwells["start_censored"].tolist() == [True, False, False, True]
    assert dwells["end_censored"].tolist() == [False, False, True, True]


def test_without_switches_a_rate_has_only_an_upper_bound():
    rates = kinetics(made_result([[0] * 100] * 10)).rates
    assert rates["rate"][0] == rates["low"][0] == 0
    assert rates["high"][0] * FRAME_TIME == pytest.approx(3 / 1000, rel=0.2)
    assert np.isnan(rates["rate"][1])


@pytest.mark.parametrize("shown", [None, np.zeros(20, bool)])
def test_two_point_tracks_or_none_give_no_rates(shown):
    found = kinetics(made_result([[0], [1]] * 10), shown)
    assert found.rates["rate"].isna().all()
    assert found.survival.empty
