"""The first screen: which tracks, what was read, their calibration, and Analyse."""

from qtpy.QtWidgets import QLabel, QMenu, QPushButton, QWidget

from napari_uandme.data.fields import settings_of
from napari_uandme.data.settings import CALIBRATION, Calibration, Options
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.layers.placement import needs_pixel_size, top_image
from napari_uandme.reports.plots import shown_unit
from napari_uandme.widgets.analyses import Analyses
from napari_uandme.widgets.form import Form
from napari_uandme.widgets.inputs import Inputs
from napari_uandme.widgets.models import ModelChoice
from napari_uandme.widgets.opening import Opener
from napari_uandme.widgets.parts import Choice, Fold, bullets, button, column, row, text_label
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.wording import ORIGINS, counted

ALL_LAYERS = "all"
IF_BLANK = {
    "pixel_size": "results in pixels",
    "frame_interval": "results in frames",
    "exposure": "guessed if blank",
    "precision": "from the data",
}


class DataPage(QWidget):
    def __init__(self, state: PanelState, inputs: Inputs, opener: Opener, analyses: Analyses) -> None:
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
        folded = settings_of(Calibration) | settings_of(Options)
        del folded["model"]
        main, more, processes = self.forms = [
            Form({name: folded.pop(name) for name in ("pixel_size", "frame_interval", "exposure")}),
            Form({name: setting for name, setting in folded.items() if name != "processes"}),
            Form({"processes": folded["processes"]}),
        ]
        self.fields = main.fields | more.fields | processes.fields
        self.origins = main.notes | more.notes
        for form in self.forms:
            form.edited.connect(self._read_fields)
        self.model = ModelChoice(state)
        self.more = Fold("More settings", lambda: more)
        self.analyse = button(
            "Analyse", "Find where each track's motion changes, and measure every segment.", self._go
        )
        self.analyse.setStyleSheet("QPushButton { font-weight: bold; padding: 8px; }")
        self.linking = Fold("No tracks yet? Find and link spots", self._make_linking)
        self._chosen = QWidget()
        column(self._chosen, self.report, main, self.more, processes, self.model, self.analyse).setSpacing(8)
        self._chooser = row(QLabel("Tracks"), self.layer, stretch=self.layer)
        layout = column(
            self, row(self.open, self.reopen, self.samples), self._chooser, self._chosen, self.linking
        )
        layout.setSpacing(8)
        layout.addStretch()
        inputs.layers_changed.connect(self._list_layers)
        state.tracks_changed.connect(self._refresh)
        state.options_changed.connect(self._show_options)
        state.runner.busy_changed.connect(lambda busy: self.analyse.setDisabled(busy))
        state.listen(state.viewer.layers.events.inserted, self._describe)
        self._list_layers()
        self._refresh()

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
        for form in self.forms:
            form.show_units(shown_unit(calibration.length_unit), calibration.time_unit)
            form.show_values(calibration)
        for name in CALIBRATION:
            self.origins[name].setText(_origin(name, calibration))
        self._show_options()
        self._describe()

    def _show_options(self) -> None:
        for form in self.forms:
            form.show_values(self._state.options)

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
            values = {name: value for form in self.forms for name, value in form.values().items()}
            typed, read = {name: values.pop(name) for name in CALIBRATION}, state.origin.tracks.calibration
            state.change_options(**values)
            state.calibrate(
                {name: value for name, value in typed.items() if _differs(value, getattr(read, name))}
            )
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
    return (
        "file is in µm already"
        if name == "pixel_size" and calibration.unit == "um"
        else IF_BLANK.get(name, "")
    )


def _differs(typed: float | None, read: float | None) -> bool:
    """Whether the user gave a value other than the file's, as the field shows that."""
    return typed is not None and (read is None or f"{typed:.6g}" != f"{read:.6g}")


def _report(tracks: Tracks, unaligned: bool) -> str:
    """What was read and done."""
    fields = f" in {len(tracks.sources)} fields of view" if len(tracks.sources) > 1 else ""
    sizes = f"{counted(len(tracks.bounds) - 1, 'track')} and {counted(len(tracks.table), 'point')}{fields}"
    unit = "µm" if tracks.calibration.unit == "um" else "pixels"
    head, *notes = f"{sizes}, {len(tracks.axes)}D, in {unit}.", *tracks.notes
    if len(notes) > 1 and not fields:  # the report of a reader or the linker, which begins with the counts
        head, *notes = notes
    advice = ["Enter the pixel size to lay these tracks over the image."] * unaligned
    return f"{head}\n{bullets(advice + notes)}".strip()
