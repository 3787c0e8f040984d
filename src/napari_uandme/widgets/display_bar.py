"""What the canvas shows: the colours and their legend, the field of view, the result and the filter."""

from qtpy.QtWidgets import QCheckBox, QLabel, QWidget

from napari_uandme.layers.colours import quantities_of
from napari_uandme.layers.drawing import TAIL
from napari_uandme.review.filters import Filter
from napari_uandme.widgets.analyses import Analyses
from napari_uandme.widgets.canvas import Canvas
from napari_uandme.widgets.legend import Legend
from napari_uandme.widgets.parts import Choice, button, column, row, text_label, tooltip
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.wording import named

COLOUR_TIP = (
    "What colours the segments. State: which population. α: 1 is ordinary diffusion, below 1 "
    "hindered, above 1 driven. K and D: how fast; D can be compared whatever the α."
)


class DisplayBar(QWidget):
    def __init__(self, state: PanelState, canvas: Canvas, analyses: Analyses) -> None:
        super().__init__()
        self._state, self._canvas, self._analyses = state, canvas, analyses
        self.colour = Choice(COLOUR_TIP)
        self.colour.chosen.connect(canvas.colour_by)
        self.colour.setFixedWidth(100)
        self.legend = Legend()
        self.legend.limits_chosen.connect(lambda low, high: canvas.colour_by(canvas.quantity, (low, high)))
        self.legend.refused.connect(state.complain)
        self.field = Choice("The field of view on the canvas. Tables and plots cover them all.")
        self.field.chosen.connect(state.set_field)
        self.model = Choice("Switch between the results of the models. Your edits go with you.")
        self.model.chosen.connect(analyses.switch)
        self.filter_text = text_label()
        self.show_all = button("Show all", "Clear the filter.", lambda: state.set_filter(Filter()))
        self.earlier = text_label(bold=True)
        self._rows = [
            self.earlier,
            row(QLabel("Colour"), self.colour, self.legend, stretch=self.legend),
            row(QLabel("Field of view"), self.field, stretch=self.field),
            row(QLabel("Result"), self.model, stretch=self.model),
            row(self.filter_text, self.show_all, stretch=self.filter_text),
        ]
        column(self, *self._rows).setSpacing(2)
        canvas.painted.connect(self._refresh)
        state.tracks_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        state, results = self._state, self._analyses.results
        self.legend.show_scale(self._canvas.scale)
        quantities = quantities_of(state.result) if state.result else {}
        self.colour.offer([(title, name) for name, title in quantities.items()], self._canvas.quantity)
        earlier = bool(state.drawing and state.origin and state.drawing.origin is not state.origin)
        if earlier and state.drawing:
            name = named(state.drawing.origin.tracks.sources)
            self.earlier.setText(f"The other tabs and Export still hold the earlier result, of {name}.")
        candidates = [state.tracks, state.drawing.origin.tracks if state.drawing else None]
        sources = next((t.sources for t in candidates if t and state.field in t.sources), [])
        self.field.offer([(source, source) for source in sources], state.field)
        self.model.offer([(name, name) for name in results], self._analyses.current)
        filtered = state.result is not None and state.filter != Filter()
        if filtered and state.result:
            counts = f"{state.shown.sum():,} of {len(state.shown):,} segments"
            self.filter_text.setText(f"Showing {counts}: {state.filter.describe(state.result)}.")
        needed = earlier, state.result is not None, len(sources) > 1, len(results) > 1, filtered
        for widget, shown in zip(self._rows, needed, strict=True):
            widget.setVisible(shown)


def time_switch(canvas: Canvas) -> QCheckBox:
    box = QCheckBox("Follow the time slider")
    box.setToolTip(
        tooltip(f"Draw only the last {TAIL} frames before the time slider, to watch with the movie.")
    )
    box.toggled.connect(canvas.follow_time)
    return box
