import ast
import subprocess
import sys
from pathlib import Path

from napari_uandme import widgets

WITHOUT_QT = """
import sys
from queue import SimpleQueue
sys.modules.update(dict.fromkeys(["qtpy", "PyQt6", "PySide6", "superqt"]))
from napari.components import ViewerModel
from napari_uandme.widgets.runner import Runner
from napari_uandme.widgets.state import PanelState

calls = SimpleQueue()
state = PanelState(ViewerModel(), Runner(calls.put))
state.message.connect(lambda text, _: print(text))
state.run(lambda: "Done.", state.say)
calls.get()()
"""


def test_the_state_works_without_qt():
    assert subprocess.check_output([sys.executable, "-c", WITHOUT_QT]).strip() == b"Done."


def test_no_view_assigns_to_the_state():
    assigned = [
        f"{file.name}:{node.lineno}"
        for file in Path(widgets.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value).endswith("state")
    ]
    assert assigned == []
