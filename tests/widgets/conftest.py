"""Real napari windows. They need a display: on a server, run the tests under `xvfb-run`."""

import os
import sys

import pytest

HEADLESS = sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
if HEADLESS:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")  # enough for single sections
os.environ["NAPARI_CONFIG"] = ""  # leave the developer's napari settings alone
pytest.importorskip("napari")
pytest.importorskip("pytestqt")


@pytest.fixture(autouse=True)
def models_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_uandme.widgets.models.models_folder", lambda: tmp_path / "models")
    return tmp_path / "models"


@pytest.fixture
def display():
    if HEADLESS:
        pytest.skip("a real window needs a display: use xvfb-run")


@pytest.fixture
def viewer(qtbot, display):
    """A shown napari window the size of a small laptop's screen."""
    import napari

    viewer = napari.Viewer(show=False)
    viewer.window.resize(1366, 730)
    viewer.show()
    yield viewer
    viewer.close()


@pytest.fixture
def state(qtbot):
    """A PanelState on a viewer with no window: quick, and enough to test one section."""
    from napari.components import ViewerModel

    from napari_uandme.widgets.parts import qt_runner
    from napari_uandme.widgets.state import PanelState

    state = PanelState(ViewerModel(), qt_runner())
    yield state
    state.runner.close()
    qtbot.waitUntil(lambda: state.runner.idle, timeout=60_000)


@pytest.fixture
def settle(qtbot):
    """settle(state) waits until all of its background work has ended."""
    return lambda state: qtbot.waitUntil(lambda: state.runner.idle, timeout=180_000)


@pytest.fixture
def panel(viewer, settle, qtbot):
    """The whole panel, docked in a real window. Its state is `panel.state`."""
    from napari_uandme.widgets.panel import Panel

    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel, name="U&Me")
    qtbot.waitUntil(panel.isVisible, timeout=60_000)
    yield panel
    panel.state.runner.close()
    settle(panel.state)


@pytest.fixture
def user(panel):
    from window_user import User

    return User(panel)


@pytest.fixture
def tracks_file(tmp_path):
    from window_user import switching_table

    switching_table().to_csv(tmp_path / "cell.csv", index=False)
    return tmp_path / "cell.csv"
