"""The Fine-tune page in a real window, with the real child process."""

import pytest

from napari_uandme.io.writing import write_tracks
from napari_uandme.network.model_file import read_record
from napari_uandme.simulation.samples import sample

PATIENCE = 400_000  # milliseconds


@pytest.fixture
def page(panel, user, tmp_path):
    write_tracks(sample("two_states"), tmp_path / "cell.csv")
    user.analyse(tmp_path / "cell.csv")
    panel.show_page(panel.finetune)
    yield panel.finetune
    panel.finetune.abandon()


def test_start_stop_and_apply(page, panel, user, qtbot, models_folder):
    state, first = panel.state, panel.state.result
    page.form.widgets["minutes"].value = 60  # so that Stop ends it, however slow the machine
    user.press(page.start)
    qtbot.waitUntil(lambda: "left" in page.status.text() or page.tuning is None, timeout=PATIENCE)
    assert "left" in page.status.text()
    user.click_canvas(state.layer.data[70, 2:])
    assert (track := state.selected) is not None, "the user goes on working"
    panel.show_page(page)
    user.press(page.stop)
    qtbot.waitUntil(lambda: page.tuning is None, timeout=PATIENCE)
    user.wait()

    (model,) = models_folder.iterdir()
    record = read_record(model)
    assert page.report.isVisible() and page.status.text() == record["summary"]
    assert page.apply.isVisible() == (record["winner"] == "tuned")
    if page.apply.isVisible():
        user.press(page.apply)
    else:  # stopped so soon it need not win, but its file is there to be used
        user.choose(page.models.choice, model.stem)
        user.press(page.use)
    assert "tracks (2D) of two_states" in page.models.about.text()
    assert state.result.run["settings"]["model"]["origin"] == "user"
    assert state.selected == track
    user.choose(panel.display.model, "Generalist")
    assert state.result is first


def test_failures_are_one_sentence_and_leave_no_process_or_file(page, panel, user, qtbot, models_folder):
    user.press(page.start)
    page.tuning.kill()
    qtbot.waitUntil(page.start.isEnabled, timeout=PATIENCE)
    assert panel.status.is_error and "ended unexpectedly" in user.status

    foreign = models_folder.parent / "foreign.safetensors"
    foreign.write_bytes(b"not a model")
    user.choose(page.models.choice, "A model file…", foreign)
    assert "foreign.safetensors is damaged" in user.status and panel.state.options.model is None

    user.press(page.start)
    tuning = page.tuning
    user.viewer.window.remove_dock_widget(panel)
    assert not tuning.running and not list(models_folder.iterdir())
