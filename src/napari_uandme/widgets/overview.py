"""The whole experiment: its states, mechanism, camera, distributions and drift."""

import numpy as np
import pandas as pd

from napari_uandme.data.fields import settings_of
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Options
from napari_uandme.reports.plots import colour_of
from napari_uandme.reports.population_plots import distribution_plot, drift_plot, plane_plot
from napari_uandme.reports.statements import fit_sentences, state_words
from napari_uandme.review.filters import ANY
from napari_uandme.widgets.analyses import Analyses
from napari_uandme.widgets.form import Form
from napari_uandme.widgets.parts import View, bullets, column, row, text_label
from napari_uandme.widgets.plot_view import PlotView
from napari_uandme.widgets.processes import ProcessSection
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.table_view import TableView
from napari_uandme.widgets.wording import ORIGINS, column_tips, counted, named, units_of


class Overview(View):
    def __init__(self, state: PanelState, analyses: Analyses) -> None:
        super().__init__(state.result_changed)
        self._state = state
        self.summary = text_label(bold=True)
        self.states = TableView(most_rows=12)
        self.mechanism = text_label(
            tip="From the same fit as the states. Evidence below zero speaks against a number of states."
        )
        self.warnings = text_label(bold=True)
        self.camera = text_label(tip="Both are allowed for in α, K and D. You can give them on the Data tab.")
        self.notes = text_label()
        self.plots = {name: _RangePlot(state, name) for name in ("alpha", "K", "plane")}
        self.drift = _Drift(state, analyses)
        distributions = row(self.plots["alpha"], self.plots["K"])
        texts = self.warnings, self.mechanism, self.camera, self.notes
        self.processes = ProcessSection(state)
        plots = self.processes, distributions, self.plots["plane"], self.drift
        layout = column(self, self.summary, self.states, *texts, *plots)
        layout.setSpacing(6)
        layout.addStretch()

    def refresh(self) -> None:
        if (result := self._state.result) is None:
            return
        self.summary.setText(_summary(result))
        tips = column_tips(result) | {"Share": "Of the molecules at any moment."}
        self.states.show_table(
            _state_table(result), tips, [colour_of(state) for state in result.summary["state"].repeat(2)]
        )
        self.warnings.setText(bullets(result.record.warnings))
        self.warnings.setVisible(bool(result.record.warnings))
        self.mechanism.setText("\n".join(fit_sentences(result)))
        self.camera.setText(_camera(result))
        drawing = self._state.drawing
        told = set(drawing.origin.tracks.notes if drawing else ())  # on the Data tab
        notes = [note for note in result.record.notes if note not in told]
        notes += [f"{counted(n, 'point')} left out: {why}." for why, n in result.record.left_out.items() if n]
        self.notes.setText(bullets(notes))
        self.notes.setVisible(bool(notes))
        self.processes.setVisible("process" in result.segments)


class _RangePlot(View):
    """A population plot on which dragging picks a range of its x axis."""

    def __init__(self, state: PanelState, name: str) -> None:
        super().__init__(state.result_changed, state.shown_changed)
        self._state, self._name = state, name
        self._quantity = "K" if name == "K" else "alpha"
        self.view = PlotView(190 if name == "plane" else 155, "Drag across it to show only that range.")
        self.view.area.dragged.connect(self._drag)
        column(self, self.view)

    def refresh(self) -> None:
        state = self._state
        if state.result is None:
            return
        if self._name == "plane":
            self.view.show_plot(plane_plot(state.result, state.shown))
        else:
            self.view.show_plot(distribution_plot(state.result, self._name))
        chosen = getattr(state.filter, self._quantity)
        self.view.area.overlay.span = None if chosen == ANY else chosen
        self.view.area.show_overlay()

    def _drag(self, start: float, end: float, released: bool) -> None:
        self.view.area.overlay.span = start, end
        self.view.area.show_overlay()
        if released:
            ends = sorted(float(f"{max(each, 0):.3g}") for each in (start, end))
            self._state.change_filter(**{self._quantity: tuple(ends)})


class _Drift(View):
    def __init__(self, state: PanelState, analyses: Analyses) -> None:
        super().__init__(state.result_replaced, state.field_changed)
        self._state = state
        self.view, self.caption = PlotView(130), text_label()
        self.form = Form({"drift": settings_of(Options)["drift"]}, label_width=0)
        self.form.edited.connect(lambda: analyses.reanalyse(**self.form.values()))
        state.options_changed.connect(lambda: self.form.show_values(state.options))
        state.runner.busy_changed.connect(lambda busy: self.form.setDisabled(busy))
        column(self, self.view, self.caption, self.form)

    def refresh(self) -> None:
        if result := self._state.result:
            plot = drift_plot(result, self._state.field)
            self.view.show_plot(plot)
            self.view.setVisible(bool(plot.series))
            self.caption.setText(plot.caption)


def _summary(result: Result) -> str:
    tracks = int(np.count_nonzero(np.diff(result.segment_bounds)))
    changes = counted(len(result.segments) - tracks, "change point")
    name = named(result.points["source"].cat.categories)
    return f"{name}: {counted(tracks, 'track')}, {changes}, {counted(len(result.summary), 'state')}"


def _state_table(result: Result) -> pd.DataFrame:
    """Two rows for each state, its values and their intervals, since one row would not fit the panel."""
    rows = []
    for state, words in zip(result.summary.itertuples(), state_words(result.summary).to_numpy(), strict=True):
        values, _, intervals = zip(*(text.rstrip(")").partition(" (") for text in words), strict=True)
        rows += [(f"{state.state} {state.name}", *values), ("90% interval", *intervals)]
    return pd.DataFrame(rows, columns=["State", "Share", f"D ({units_of(result)['D']})", "α"])


def _camera(result: Result) -> str:
    length = units_of(result)["length"]
    settings = [
        ("precision", "Localisation error", length),
        ("precision_z", "Localisation error in z", length),
        ("exposure", "Exposure", result.time_unit),
        ("focal_depth", "Focal depth", length),
    ]
    origins = {name: ORIGINS.get(used.origin) for name, used in result.record.settings.items()}
    lines = [
        f"{title}: {value:.3g} {unit}, {origins[name] or 'of unknown origin'}."
        for name, title, unit in settings
        if (value := result.setting(name)) is not None
    ]
    if device := result.setting("device"):
        lines.append(f"Device: {settings_of(Options)['device'].about.titles.get(device, device)}.")
    return "\n".join(lines)
