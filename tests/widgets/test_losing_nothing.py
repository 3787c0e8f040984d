"""Closing, saving and exporting cost the user nothing unasked."""

from unittest.mock import patch

import pandas as pd
from qtpy.QtWidgets import QPushButton

import napari_uandme as uandme
from napari_uandme.review import edits


def answer(module, agree):
    return patch(f"napari_uandme.widgets.{module}.confirm", return_value=agree)


def exclude(user, track):
    user.state.select(track)
    user.panel.show_page(user.panel.inspector)
    user.press(user.panel.inspector.edits.exclude)


def test_the_docks_cross_asks_and_takes_our_layers_away(panel, user, tracks_file):
    user.analyse(tracks_file)
    cross = panel.parent().titleBarWidget().findChild(QPushButton, "QTitleBarCloseButton")
    with answer("panel", False) as asked:
        user.press(cross)
        exclude(user, 1)
        user.press(cross)
    assert [call.args[2] for call in asked.mock_calls] == ["Discard it", "Discard my edits"]
    assert panel.isVisible() and panel.state.drawing.segments in user.viewer.layers
    with answer("panel", True):
        user.press(cross)
    assert [(layer.name, layer.visible) for layer in user.viewer.layers] == [("cell.csv", True)]


def test_saved_work_closes_unasked(panel, user, tracks_file, tmp_path):
    user.analyse(tracks_file)
    user.press(panel.saving.save, tmp_path / "results")
    with answer("panel", False):
        user.press(panel.parent().titleBarWidget().findChild(QPushButton, "QTitleBarCloseButton"))
    assert not panel.isVisible()


def test_saving_over_edits_keeps_them_or_asks(panel, user, tracks_file, tmp_path):
    folder = tmp_path / "results"
    uandme.save_result(edits.set_excluded(uandme.analyse(tracks_file), 2), folder)
    user.analyse(tracks_file)
    with answer("parts", True):
        user.press(panel.saving.save, folder)
    assert edits.is_excluded(uandme.load_result(folder), 2) and edits.is_excluded(panel.state.result, 2)
    assert not panel.state.unsaved_edits

    panel.show_page(panel.inspector)
    user.press(panel.inspector.edits.undo)
    for discard in (False, True):
        with answer("parts", True), answer("saving", discard) as asked:
            user.press(panel.saving.save, folder)
        assert "holds 1 hand edit that" in asked.call_args.args[1]
        assert edits.is_excluded(uandme.load_result(folder), 2) != discard


def test_an_export_does_not_replace_the_tracks(panel, user, tracks_file):
    before = tracks_file.read_bytes()
    user.analyse(tracks_file)
    user.press(panel.saving.export, tracks_file)
    assert "is an input" in user.status and tracks_file.read_bytes() == before


def test_the_data_tab_slips_nothing_into_a_comparison(panel, user, tracks_file, tmp_path):
    user.press(panel.data.open, tracks_file)
    user.press(panel.data.more.header)
    user.type(panel.data.fields["focal_depth"], "7")
    user.choose(panel.data.fields["drift"], "Keep it")
    panel.show_page(panel.explore)
    (fold := panel.sections["Compare conditions"]).unfold()
    (tmp_path / "other.csv").write_bytes(tracks_file.read_bytes())
    files = [str(tracks_file), str(tmp_path / "other.csv")]
    fold.contents.table.append(pd.DataFrame({"file": files, "condition": ["a", "b"]}))
    user.wait()
    user.press(fold.contents.run_button, tmp_path / "comparison")
    used = uandme.load_result(next((tmp_path / "comparison/results").iterdir()))
    assert (used.setting("focal_depth"), used.setting("drift")) == (None, "auto")
