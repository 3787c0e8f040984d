import numpy as np
import pytest
from made_results import FRAME_TIME, made_result, markov_states

from napari_uandme.inference.kinetics import kinetics


@pytest.fixture(scope="module")
def switching():
    return made_result(markov_states([[0, 0.02], [0.04, 0]], 700, 30))


def test_rates_and_occupancies_are_the_fits_own(switching):
    found = kinetics(switching)
    assert found.rates["rate"].to_numpy() * FRAME_TIME == pytest.approx([0.02, 0.04], rel=0.15)
    assert found.rates.drop(columns="switches_seen").equals(switching.rates)
    assert found.occupancy["occupancy"].tolist() == switching.summary["share"].tolist()
    assert found.occupancy["low"][0] < 2 / 3 < found.occupancy["high"][0]


def test_bleaching_does_not_shorten_the_survival_curve(switching):
    curve = kinetics(switching).survival.query("state == 1")
    assert np.interp(17 * FRAME_TIME, curve["time"], curve["survival"]) == pytest.approx(
        np.exp(-0.68), abs=0.08
    )
    assert curve.eval("low <= survival <= high").all()


def test_three_states_in_a_row_have_no_short_cut():
    rates = np.array([[0, 0.03, 0], [0.02, 0, 0.02], [0, 0.04, 0]])
    states, counts = markov_states(rates, 300, 80), np.zeros((3, 3))
    for own in states:
        np.add.at(counts, (own[:-1], own[1:]), 1)
    rates, found = counts / counts.sum(axis=1, keepdims=True), made_result(states, (0.005, 0.1, 1.5)).rates
    assert found["rate"].to_numpy() * FRAME_TIME == pytest.approx(
        rates[found["from_state"], found["to_state"]], abs=0.005
    )


def test_the_tracks_that_are_shown_get_their_own_rates():
    slow, fast = (markov_states([[0, rate], [rate, 0]], 100, 50) for rate in (0.01, 0.05))
    result = made_result(slow + fast)
    shown = result.segments["track"].to_numpy() < 100
    assert kinetics(result, shown).rates["rate"].to_numpy() * FRAME_TIME == pytest.approx(0.01, rel=0.4)
    assert kinetics(result, ~shown).rates["rate"].to_numpy() * FRAME_TIME == pytest.approx(0.05, rel=0.25)
    nothing = kinetics(result, shown & False)
    assert nothing.rates["rate"].isna().all() and nothing.survival.empty


def test_first_and_last_visits_are_censored():
    dwells = kinetics(made_result([[0] * 15 + [1] * 17 + [0] * 19, [1] * 14], (0.001, 30))).dwells
    assert dwells["dwell_time"].tolist() == pytest.approx(np.array([15, 17, 19, 14]) * FRAME_TIME)
    assert dwells["start_censored"].tolist() == [True, False, False, True]
    assert dwells["end_censored"].tolist() == [False, False, True, True]


def test_without_switches_a_rate_has_only_an_upper_bound():
    rates = kinetics(made_result([[0] * 100, [1] * 100] * 10)).rates
    assert (rates[["rate", "low"]] == 0).all(axis=None)
    assert (rates["high"] * FRAME_TIME).between(3 / 1000, 15 / 1000).all()  # counting would give the first
