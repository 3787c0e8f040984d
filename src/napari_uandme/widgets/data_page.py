"""The first screen: which tracks, what was read, their calibration, and Analyse."""

from dataclasses import replace

from qtpy.QtWidgets import QCheckBox, QGridLayout, QLabel, QMenu, QPushButton, QWidget

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.layers.placement import needs_pixel_size, top_image
from napari_uandme.reports.plots import shown_unit
from napari_uandme.widgets.analyses import Analyses
from napari_uandme.widgets.inputs import Inputs
from napari_uandme.widgets.models import ModelChoice
from napari_uandme.widgets.opening import Opener
from napari_uandme.widgets.parts import (
    Choice,
    Fold,
    NumberField,
    bullets,
    button,
    column,
    row,
    text_label,
    tooltip,
)
from napari_uandme.widgets.processes import OPTION_TIP
from napari_uandme.widgets.state import State
from napari_uandme.widgets.wording import ORIGINS, counted, drift_choice

ALL_LAYERS = "all"
FIELDS = {  # name: tooltip, and what happens if it is left blank
    "pixel_size": ("The width of one pixel in the sample, after magnification.", "unknown"),
    "frame_interval": ("The time from the start of one frame to the start of the next.", "unknown"),
    "exposure": (
        "How long each frame is lit. Particles move meanwhile, and not knowing this can change D by half.",
        "unknown",
    ),
    "precision": (
        "How far a measured position is from the true one: the standard deviation on each axis.",
        "estimate",
    ),
    "focal_depth": (
        "The thickness of the slice in which molecules are seen. Fast ones leave it sooner, so they are "
        "undercounted; given the depth, the states' shares are corrected for that.",
        "no correction",
    ),
}
TITLES = {"precision": "Localisation error"}


class DataPage(QWidget):
    def __init__(self, state: State, inputs: Inputs, opener: Opener, analyses: Analyses) -> None:
        super().__init__()
        self._state, self._inputs, self._analyses = state, inputs, analyses
        self.layer = Choice("The Tracks layer to analyse. It is never changed.")
        self.layer.chosen.connect(
            lambda layer: inputs.join_all() if layer == ALL_LAYERS else inputs.choose(layer)
        )
        self.open = button(
            "Open files…",
            "Tracks from any tracker, unlinked spots or a movie. Several files are fields of view of one "
            "experiment. You can also drop them on this panel.",
            opener.ask_files,
        )
        self.reopen = button(
            "Open results…", "A folder that Save results wrote, or a GEFF folder.", opener.ask_folder
        )
        self.samples = QPushButton("Try a sample")
        menu = QMenu(self)
        menu.aboutToShow.connect(lambda: _list_samples(menu, opener))
        self.samples.setMenu(menu)
        self.report = text_label()
        self.fields = {
            name: NumberField(TITLES.get(name, name.replace("_", " ")).lower(), *texts)
            for name, texts in FIELDS.items()
        }
        self._units = {name: QLabel() for name in FIELDS}
        self.origins = {name: text_label() for name in FIELDS}
        for field in self.fields.values():
            field.setFixedWidth(95)
            field.editingFinished.connect(self._read_fields)
        self.drift = drift_choice(state)
        self.drift.chosen.connect(lambda drift: state.set_settings(replace(state.settings, drift=drift)))
        self.model = ModelChoice(state)
        self.processes = QCheckBox("Identify the process")
        self.processes.setToolTip(tooltip(OPTION_TIP))
        self.processes.toggled.connect(lambda on: state.set_settings(replace(state.settings, processes=on)))
        more = QWidget()
        column(
            more, self._form("precision", "focal_depth"), row(QLabel("Drift"), self.drift, stretch=self.drift)
        )
        self.more = Fold("More settings", lambda: more)
        self.analyse = button(
            "Analyse", "Find where each track's motion changes, and measure every segment.", self._go
        )
        self.analyse.setStyleSheet("QPushButton { font-weight: bold; padding: 8px; }")
        self.linking = Fold("No tracks yet? Find and link spots", self._make_linking)
        self._chosen = QWidget()
        form = self._form("pixel_size", "frame_interval", "exposure")
        choices = self.more, self.processes, self.model
        column(self._chosen, self.report, form, *choices, self.analyse).setSpacing(8)
        self._chooser = row(QLabel("Tracks"), self.layer, stretch=self.layer)
        layout = column(
            self, row(self.open, self.reopen, self.samples), self._chooser, self._chosen, self.linking
        )
        layout.setSpacing(8)
        layout.addStretch()
        inputs.layers_changed.connect(self._list_layers)
        state.tracks_changed.connect(self._refresh)
        state.settings_changed.connect(self._show_settings)
        state.runner.busy_changed.connect(self.analyse.setDisabled)
        state.listen(state.viewer.layers.events.inserted, self._describe)
        self._list_layers()
        self._refresh()

    def _form(self, *names: str) -> QWidget:
        form = QWidget()
        grid = QGridLayout(form)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnMinimumWidth(0, 110)
        grid.setColumnStretch(3, 1)
        for line, name in enumerate(names):
            title = QLabel(self.fields[name].name.capitalize())
            title.setToolTip(self.fields[name].toolTip())
            for at, widget in enumerate([title, self.fields[name], self._units[name], self.origins[name]]):
                grid.addWidget(widget, line, at)
        return form

    def _make_linking(self) -> QWidget:
        from napari_uandme.widgets.linking import LinkingSection

        return LinkingSection(self._state)

    def _list_layers(self) -> None:
        layers, chosen = self._inputs.layers, self._inputs.chosen
        options: list[tuple[str, object]] = [(layer.name, layer) for layer in layers]
        if chosen is not None and chosen not in layers:
            options.append((f"{chosen.name} (layer removed)", chosen))
        if len(layers) > 1:
            options.append((f"Join all {len(layers)} as fields of view", ALL_LAYERS))
        self.layer.offer(options, chosen)
        self._chooser.setVisible(bool(options))

    def _refresh(self) -> None:
        tracks = self._state.tracks
        self._chosen.setVisible(tracks is not None)
        if tracks is None:
            return
        calibration = tracks.calibration
        length = shown_unit(calibration.length_unit)
        for name, unit in zip(FIELDS, ["µm", "s", calibration.time_unit, length, length], strict=True):
            self._units[name].setText(unit)
            if name != "focal_depth":
                self.fields[name].set_value(getattr(calibration, name))
                self.origins[name].setText(_origin(name, calibration))
        self._show_settings()
        self._describe()

    def _show_settings(self) -> None:
        self.processes.setChecked(self._state.settings.processes)
        self.fields["focal_depth"].set_value(self._state.settings.focal_depth)

    def _describe(self) -> None:
        if tracks := self._state.tracks:
            unaligned = needs_pixel_size(top_image(self._state.viewer.layers), tracks)
            self.report.setText(_report(tracks, unaligned))

    def _read_fields(self) -> bool:
        """Take in what was typed. False, with a complaint, if it will not do."""
        state = self._state
        if state.origin is None:
            return False
        try:
            values = {name: field.value() for name, field in self.fields.items()}
            depth = values.pop("focal_depth")
            if depth is not None and not 0 < depth < float("inf"):
                raise UandmeError("The focal depth must be a number above zero.")
            read = state.origin.tracks.calibration
            given = {
                name: value
                for name, value in values.items()
                if value is not None
                and not (getattr(read, name) is not None and f"{getattr(read, name):.6g}" == f"{value:.6g}")
            }
            state.set_settings(replace(state.settings, focal_depth=depth))
            self._inputs.calibrate(given)
        except UandmeError as error:
            state.complain(str(error))
            return False
        self._refresh()
        state.say("Press Analyse when these values are right.")
        return True

    def _go(self) -> None:
        if self._read_fields():
            self._analyses.analyse()


def _list_samples(menu: QMenu, opener: Opener) -> None:
    from napari_uandme.simulation.samples import SAMPLES

    menu.clear()
    for key, title in SAMPLES.items():
        menu.addAction(title, lambda key=key: opener.open_sample(key))


def _origin(name: str, calibration: Calibration) -> str:
    if getattr(calibration, name) is not None:
        return ORIGINS.get(calibration.origins.get(name, ""), "")
    return {
        "pixel_size": "results in pixels" if calibration.unit == "px" else "file is in µm already",
        "frame_interval": "results in frames",
        "exposure": "guessed if blank",
        "precision": "from the data",
    }[name]


def _report(tracks: Tracks, unaligned: bool) -> str:
    """What was read and done."""
    fields = f" in {len(tracks.sources)} fields of view" if len(tracks.sources) > 1 else ""
    sizes = f"{counted(len(tracks.bounds) - 1, 'track')} and {counted(len(tracks.table), 'point')}{fields}"
    notes = list(tracks.notes)
    unit = "µm" if tracks.calibration.unit == "um" else "pixels"
    head = (
        notes.pop(0)
        if notes and notes[0].startswith("Read ")
        else f"{sizes}, {len(tracks.axes)}D, in {unit}."
    )
    if unaligned:
        notes.insert(0, "Enter the pixel size to lay these tracks over the image.")
    return f"{head}\n{bullets(notes)}".strip()
