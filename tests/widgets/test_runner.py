import threading

import pytest

from napari_uandme.errors import UandmeError
from napari_uandme.jobs import Progress


def test_work_runs_in_order_off_the_gui_thread(state, settle):
    seen = []
    for number in range(3):
        state.run(lambda number=number: (number, threading.current_thread()), seen.append)
    settle(state)
    assert [number for number, _ in seen] == [0, 1, 2]
    assert threading.main_thread() not in [thread for _, thread in seen]


def test_cancel_closes_the_job_and_spares_a_save(state, settle, qtbot):
    seen = []

    def endless():
        try:
            while True:
                yield Progress("Going", 0.5)
                threading.Event().wait(0.01)
        finally:
            seen.append("closed")

    stages = []
    state.runner.progressed.connect(lambda stage, _: stages.append(stage))
    state.run(endless, seen.append)
    qtbot.waitUntil(lambda: "Going" in stages)
    state.run(lambda: seen.append("waiting work"))
    state.run(lambda: "saved", seen.append, firm=True)
    state.runner.cancel()
    settle(state)
    assert seen == ["closed", "saved"]


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (UandmeError("No tracks."), "No tracks."),
        (MemoryError(), "ran out of memory"),
        (RuntimeError("odd"), "failed unexpectedly (RuntimeError: odd)"),
    ],
)
def test_a_failure_is_one_message_and_later_work_goes_on(state, settle, error, words):
    def fail():
        raise error

    seen = []
    state.message.connect(lambda *message: seen.append(message))
    state.run(fail)
    state.run(lambda: "next", seen.append)
    settle(state)
    (text, is_error), after = seen
    assert words in text and is_error and after == "next"


def test_a_failure_in_showing_the_outcome_is_told_too(state, settle):
    seen = []
    state.message.connect(lambda text, _: seen.append(text))
    state.run(lambda: 0, lambda value: 1 / value, title="Drawing")
    settle(state)
    assert seen == ["Drawing failed unexpectedly (ZeroDivisionError: division by zero)."]
