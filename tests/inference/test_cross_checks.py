from dataclasses import replace

import numpy as np
import pytest
from made_results import FRAME_TIME, PRECISION, made_result, markov_states

from napari_uandme.analysis.pipeline import analyse
from napari_uandme.inference.cross_checks import Steps
from napari_uandme.jobs import finish
from napari_uandme.reports.check_plots import CHECKS
from napari_uandme.simulation.samples import sample

D = np.array([0.01, 1.0])


@pytest.fixture(scope="module")
def result():
    return made_result(markov_states([[0, 0.03], [0.03, 0]], 1500, 60), D)


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_msd_and_its_model_follow_theory_across_gaps(result, ensemble, missing):
    points = result.points
    inner = points["segment"].diff().eq(0) & points["track"].diff().eq(0) & points["track"].diff(-1).eq(0)
    lost = inner & (np.random.default_rng(0).random(len(points)) < missing)
    table = Steps(replace(result, points=points[~lost])).msd(ensemble)
    independent = table["pairs"] / (1 if ensemble else table["lag"] / FRAME_TIME)
    table = table[independent > 700]
    theory = (4 * D[table["state"]] * table["lag"] + 4 * PRECISION**2).to_numpy()
    assert len(table) > 10
    assert table["value"].to_numpy() == pytest.approx(theory, rel=0.12)
    assert table["model"].to_numpy() == pytest.approx(theory, rel=0.06)


def test_stray_steps_are_left_out(result):
    points = result.points.copy()
    points.loc[50::100, "x"] += 30
    points.loc[49::100, "step_used"] = points.loc[50::100, "step_used"] = False
    slow = Steps(replace(result, points=points)).msd().query("state == 0")
    assert slow["value"].iloc[0] == pytest.approx(slow["model"].iloc[0], rel=0.05)


def test_noise_makes_the_known_dip_in_the_autocorrelation(result):
    slow = Steps(result).velocity_autocorrelation().query("state == 0")
    dip = -(PRECISION**2) / (2 * D[0] * FRAME_TIME + 2 * PRECISION**2)
    for column in ("value", "model"):
        assert slow[column].to_numpy() == pytest.approx([1, dip, *[0] * 9], abs=0.02)


def test_step_lengths_match_the_right_mixture_and_not_a_wrong_one(result):
    table = Steps(result).step_lengths()
    assert (table["value"] - table["model"]).abs().max() < 0.05
    wrong = Steps(replace(result, states=result.states.assign(D=2 * D))).step_lengths()
    assert (wrong["value"] - wrong["model"]).abs().max() > 0.2


def test_a_real_analysis_predicts_its_own_steps():
    steps = Steps(finish(analyse(sample("two_states", 5, fields=2))))
    lengths, msd = steps.step_lengths(), steps.msd().query("lag <= 0.2")
    assert (lengths["value"] - lengths["model"]).abs().max() < 0.1 * lengths["value"].max()
    assert msd["value"].to_numpy() == pytest.approx(msd["model"].to_numpy(), rel=0.15)


def test_free_particles_turn_any_way_and_noisy_ones_turn_back(result):
    angles = Steps(result).turning_angles().set_index(["state", "angle"])["value"]
    assert angles[1].to_numpy() == pytest.approx(1 / 12, abs=0.008)
    assert angles[0].iloc[-1] > 2 * angles[0].iloc[0]


@pytest.mark.parametrize(("quantity", "truth"), [("alpha", 1), ("K", 1)])
def test_the_papers_mixture_peaks_where_the_shown_steps_are(result, quantity, truth):
    values = np.linspace(0.1, 1.9, 91)
    density = Steps(result, result.segments["state"].to_numpy() == 1).paper_density(quantity, values)
    assert values[density.argmax()] == pytest.approx(truth, abs=0.2)
    assert not Steps(result, np.zeros(len(result.segments), bool)).paper_density(quantity, values).any()


@pytest.mark.parametrize("check", [name for name in CHECKS if "paper" not in name])
def test_only_shown_segments_count(result, check):
    fast = CHECKS[check](Steps(result, result.segments["state"].to_numpy() == 1)).table()
    values = fast.iloc[:, 2]
    assert values[fast["series"] == "State 1"].any()
    assert values[fast["series"] == "State 0"].sum() < 0.05 * values[fast["series"] == "State 1"].sum()
    nothing = CHECKS[check](Steps(result, np.zeros(len(result.segments), bool))).table()
    assert set(nothing["series"]) <= {"No memory"}
