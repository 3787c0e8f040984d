import pytest
from more_options import MoreOptions

from napari_uandme.data.fields import settings_of
from napari_uandme.data.settings import Detection
from napari_uandme.errors import UandmeError
from napari_uandme.widgets.form import Form


def test_a_new_field_is_a_row_of_the_form(qtbot):
    qtbot.addWidget(form := Form(settings_of(MoreOptions)))
    assert MoreOptions(**form.values()) == MoreOptions()
    chosen = MoreOptions(device="cpu", focal_depth=0.7, states=2, normal=True, state_names=("bound", "free"))
    with qtbot.assertNotEmitted(form.edited):
        form.show_values(chosen)
    assert MoreOptions(**form.values()) == chosen
    assert form.fields["state_names"].text() == "bound, free"
    form.fields["states"].setText("2,5")
    with pytest.raises(UandmeError, match="number of states must be a whole number"):
        form.values()


def test_the_chosen_device_is_used_and_shown(panel, user, tracks_file):
    user.press(panel.data.open, tracks_file)
    user.press(panel.data.more.header)
    user.choose(panel.data.fields["device"], "CPU")
    user.analyse()
    assert panel.state.options.device == "cpu" and "Device: CPU." in panel.overview.camera.text()


def test_the_shade_of_spots_has_three_choices(qtbot):
    qtbot.addWidget(form := Form(settings_of(Detection)))
    shade = form.fields["dark"]
    assert [shade.itemText(at) for at in range(shade.count())] == ["Automatic", "Bright", "Dark"]
    for at, dark in ((2, True), (1, False), (0, None)):
        shade.setCurrentIndex(at)
        assert Detection(**form.values()) == Detection(dark=dark)


@pytest.mark.filterwarnings("error::UserWarning")  # napari would pop them up
def test_the_panel_opens_with_no_warning(panel):
    assert not panel.status.is_error
