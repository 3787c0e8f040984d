"""The section that shows which processes the tracks follow, and what each suggests."""

from napari_uandme.processes.classification import VERDICTS
from napari_uandme.reports.process_plot import process_plot
from napari_uandme.widgets.parts import View, column, text_label
from napari_uandme.widgets.plot_view import PlotView
from napari_uandme.widgets.state import PanelState


class ProcessSection(View):
    def __init__(self, state: PanelState) -> None:
        super().__init__(state.result_changed, state.shown_changed)
        self.state, self.plot = state, PlotView()
        meanings = [text_label(f"{name}: {meaning}") for name, meaning in VERDICTS.items()]
        column(self, self.plot, *meanings)

    def refresh(self) -> None:
        if (result := self.state.result) is not None and "process" in result.segments:
            self.plot.show_plot(process_plot(result, self.state.shown))
