"""The user's fine-tuned models: where they are kept, and the list to choose from."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from qtpy.QtCore import QStandardPaths
from qtpy.QtWidgets import QFileDialog, QLabel, QWidget

from napari_uandme.errors import UandmeError
from napari_uandme.widgets.parts import Choice, column, row, text_label
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.wording import counted, named

OTHER_FILE = "other"
GENERALIST = "Trained on simulations of many kinds of experiment."


def models_folder() -> Path:
    data = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(data) / "napari-uandme" / "models"


def new_model_path(source: str) -> Path:
    name = re.sub(r"[^\w-]+", "_", Path(source).stem)[:40]
    return models_folder() / f"{name} {datetime.now():%Y-%m-%d %H.%M.%S}.safetensors"


def describe(record: dict[str, Any]) -> str:
    """What a model was tuned on."""
    on = record.get("tuned_on")
    if not on:
        return GENERALIST
    kept = " It was no better, so it holds the generalist." if record["winner"] == "generalist" else ""
    tracks = counted(on["tracks"], "track")
    return f"Tuned on {tracks} ({on['dimensions']}D) of {named(on['sources'])}, {on['date'][:10]}.{kept}"


def _described(paths: Iterable[Path]) -> dict[Path, str]:
    from napari_uandme.network.model_file import read_record

    return {path: describe(read_record(path)) for path in paths}


def _saved_models() -> dict[Path, str]:
    """Newest first. A damaged file is listed with what is wrong with it."""
    models: dict[Path, str] = {}
    for path in sorted(models_folder().glob("[!.]*.safetensors"), key=lambda path: -path.stat().st_mtime):
        try:
            models |= _described([path])
        except UandmeError as error:
            models[path] = str(error)
    return models


class ModelChoice(QWidget):
    """The model of the next analysis."""

    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self._state = state
        self.models: dict[Path, str] = {}
        self.choice = Choice(
            f"The network that reads the tracks. Fine-tuned ones are kept in {models_folder()}."
        )
        self.choice.chosen.connect(self._choose)
        self.about = text_label()
        column(self, row(QLabel("Model"), self.choice, stretch=self.choice), self.about)
        state.options_changed.connect(self._refresh)
        state.models_changed.connect(self._list)
        self._refresh()
        self._list()

    def _list(self) -> None:
        self._state.run(_saved_models, self._take, quiet=True)

    def _take(self, models: dict[Path, str]) -> None:
        self.models = models | self.models
        self._refresh()

    def _refresh(self) -> None:
        model = self._state.options.model
        saved = [(path.stem, path) for path in self.models]
        self.choice.offer([("Generalist", None), *saved, ("A model file…", OTHER_FILE)], model)
        self.about.setText(self.models.get(model, "") if model else "")
        self.about.setVisible(model is not None)

    def _choose(self, model: Any) -> None:
        if model != OTHER_FILE:
            self._state.change_options(model=model)
            return
        self._refresh()
        name, _ = QFileDialog.getOpenFileName(
            self, "Open a model", str(models_folder()), "Models (*.safetensors)"
        )
        if name:
            self._state.run(lambda: _described([Path(name)]), self._use, title="Reading the model")

    def _use(self, models: dict[Path, str]) -> None:
        self._take(models)
        self._choose(*models)
