import numpy as np
import pandas as pd
import pytest
from made_results import made_result
from napari.layers import Labels, Shapes
from qtpy.QtCore import Qt
from window_user import answering

from napari_uandme.widgets import explore
from napari_uandme.widgets.edit_buttons import EditButtons, set_excluded
from napari_uandme.widgets.explore.region_layers import Borders


@pytest.fixture
def unfold(state, qtbot, settle):
    """Shows a section over two tracks in um, at (x, y) = (2, 8) and (9, 3), on 0.1 um pixels."""
    factories = dict(explore.sections(state))
    state.set_placement({"scale": (1, 10, 10), "translate": (0, 5, -20)})
    state.set_result(made_result([[0] * 30, [1] * 30], (0.001, 0.01), starts=[(2, 8), (9, 3)]))

    def unfold(title):
        qtbot.addWidget(section := factories[title]())
        section.show()
        settle(state)
        return section

    return unfold


def test_typed_and_ticked_filters_combine(state, unfold, qtbot):
    section, said = unfold("Filter"), []
    state.message.connect(lambda text, _: said.append(text))
    state.change_filter(K=(0.00512, 0.5))
    assert state.shown.tolist() == [False, True]
    assert section.ranges.widgets["K"][0].native.text() == "0.00512"
    qtbot.keyClicks(section.ranges.widgets["alpha"][1].native, "fast")
    qtbot.keyClick(section.ranges.widgets["alpha"][1].native, Qt.Key.Key_Return)
    assert "should be a number" in said[-1]
    menu = section.menus["states"].menu()
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()
    assert state.filter.describe() == "K 0.00512 to 0.5; state 0"
    assert not state.shown.any()


def test_exclude_and_undo(state, unfold, settle, qtbot):
    qtbot.addWidget(buttons := EditButtons(state))
    buttons.show()
    state.select(1)
    buttons.exclude.click()
    settle(state)
    assert (state.shown.tolist(), buttons.exclude.text()) == ([True, False], "Include")
    buttons.undo.click()
    settle(state)
    assert state.shown.all()
    assert not buttons.undo.isEnabled()


def test_an_excluded_track_can_be_found_and_taken_back(state, unfold, settle, qtbot):
    section = unfold("Filter")
    assert not section.excluded.isVisible()
    for track in (0, 1):
        set_excluded(state, track, True)
    settle(state)
    assert section.excluded.itemText(1) == "Include track 100 of cell.csv"
    qtbot.keyClick(section.excluded, Qt.Key.Key_Down)
    settle(state)
    assert state.shown.tolist() == [True, False]


def binned_labels():
    """Painted on one frame of a movie, with pixels twice as large and an origin of their own."""
    data = np.zeros((5, 60, 60), int)
    data[3, 10:25, 45:60] = 4
    return Labels(data, scale=(1, 2, 2), translate=(0, 0, -34))


@pytest.mark.parametrize(
    ("layer", "name"),
    [(binned_labels, "label 4"), (lambda: Shapes([[[35, 70], [12, 14]]], shape_type="ellipse"), "Shapes")],
)
def test_regions_and_maps_lie_where_the_tracks_are_drawn(state, unfold, settle, layer, name, tmp_path):
    section, _borders = unfold("Regions and maps"), Borders(state)
    state.viewer.layers.append(layer())
    section.split_button.click()
    settle(state)
    assert state.result.segments["region"].tolist() == ["outside", name]
    assert state.viewer.layers["Region borders"].extent.world.mean(axis=0) == pytest.approx([35, 70], abs=1.5)
    section.square.setText("1")
    section.map_button.click()
    settle(state)
    image = state.viewer.layers[-1]
    slow, fast = state.result.segments["D"]
    assert fast > 3 * slow
    assert image.get_value((35, 70), world=True) == pytest.approx(fast)
    assert image.get_value((85, 0), world=True) == pytest.approx(slow)
    with answering([tmp_path / "map.svg"]):
        section.export_button.click()
    settle(state)
    assert (tmp_path / "map.svg").stat().st_size and len(pd.read_csv(tmp_path / "map.svg.csv"))
    section.clear_button.click()
    settle(state)
    assert "Region borders" not in state.viewer.layers
    assert image.visible
    state.set_result(made_result([[0] * 30]))
    assert not image.visible


def test_a_cross_check_can_follow_the_selected_track(state, unfold, settle):
    section = unfold("Cross-checks")
    section.one_track.setChecked(True)
    for track in (0, 1):
        state.select(track)
        settle(state)
        assert section.plot.plot.series[0].name == f"State {track}"
        assert len(section.plot.plot.series) == 2


def test_typing_fills_the_selected_rows_of_the_sheet(unfold):
    table = unfold("Compare conditions").table
    table.append(pd.DataFrame({"file": ["data/a.csv", "data/b.csv", "data/c.csv"], "condition": "x"}))
    for line in (0, 2):
        table.item(line, 1).setSelected(True)
    table.item(2, 1).setText("drug")
    assert table.sheet()["condition"].tolist() == ["drug", "x", "drug"]
    table.remove_selected()
    assert table.sheet()["file"].tolist() == ["data/b.csv"]
