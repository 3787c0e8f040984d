import numpy as np
import pytest
from typer.testing import CliRunner

from napari_uandme.cli.app import app
from napari_uandme.errors import UandmeError
from napari_uandme.processes.challenge import axes_are_uneven
from napari_uandme.processes.simulation import FBM, LEVY_WALK, SBM, challenge_motion, observe, splice

DIMENSIONS = [2, 1, 3] * 6


def answer(folder, positions, task, *more):
    source, out = folder / "task.txt", folder / "answer.txt"
    lines = [f"{p.shape[1]}; " + "; ".join(map(str, p.T.ravel())) + ";\r\n" for p in positions]
    source.write_bytes("".join(lines).encode())
    arguments = ["andi2020", str(source), "--task", str(task), "--out", str(out), *more]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    rows = np.loadtxt(out, delimiter=";", ndmin=2)
    assert rows[:, 0].tolist() == [position.shape[1] for position in positions]
    return rows[:, 1:]


def simulated(motion_of, uneven=False):
    rng = np.random.default_rng(0)
    positions = [observe(motion_of(i, n, rng).step, 0.1, rng) for i, n in enumerate(DIMENSIONS)]
    return [position * np.array([1, 30, 0.2])[: position.shape[1]] ** uneven for position in positions]


@pytest.mark.parametrize("uneven", [False, True])
def test_task_1_answers_in_the_file_s_order_whatever_the_axes_scales(tmp_path, uneven):
    alphas = np.linspace(0.2, 1.7, len(DIMENSIONS))
    positions = simulated(lambda i, n, rng: challenge_motion(FBM, alphas[i], n, rng), uneven)
    assert axes_are_uneven(positions) == uneven
    assert np.abs(answer(tmp_path, positions, 1)[:, 0] - alphas).mean() < 0.08


def test_task_2_gives_five_scores_that_add_up_to_one(tmp_path):
    positions = simulated(lambda i, n, rng: challenge_motion(2 + i // 6, 1.5, n, rng))
    scores = answer(tmp_path, [*positions, np.zeros((1, 2))], 2, "--alone")
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-6)
    assert scores[:-1].argmax(axis=1).tolist() == [FBM] * 6 + [LEVY_WALK] * 6 + [SBM] * 6


def test_task_3_finds_the_change_and_both_sides(tmp_path):
    def spliced(i, n, rng):
        return splice(challenge_motion(FBM, 0.4, n, rng), challenge_motion(LEVY_WALK, 1.6, n, rng), 80, 199)

    found = np.median(answer(tmp_path, simulated(spliced), 3), axis=0)
    assert (np.abs(found - [80, FBM, 0.4, LEVY_WALK, 1.6]) <= [1, 0, 0.15, 0, 0.25]).all()


def test_task_3_names_a_line_that_is_too_short(tmp_path):
    with pytest.raises(UandmeError, match="line 2 has 2"):
        answer(tmp_path, [np.ones((200, 1)), np.ones((2, 1))], 3)
    assert not (tmp_path / "answer.txt").exists()


def test_neither_an_earlier_answer_nor_the_task_file_is_replaced(tmp_path):
    (tmp_path / "answer.txt").write_text("earlier")
    with pytest.raises(UandmeError, match="exists"):
        answer(tmp_path, [np.ones((20, 1))], 1)
    with pytest.raises(UandmeError, match="task.txt is an input"):
        answer(tmp_path, [np.ones((20, 1))], 1, "--overwrite", "--out", str(tmp_path / "task.txt"))
    assert (tmp_path / "answer.txt").read_text() == "earlier"
