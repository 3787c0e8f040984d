"""The cross-checks and the kinetics."""

from collections.abc import Callable

import pandas as pd
from qtpy.QtWidgets import QCheckBox

from napari_uandme.data.results import Result
from napari_uandme.inference.cross_checks import Steps
from napari_uandme.inference.kinetics import Kinetics, kinetics
from napari_uandme.reports import check_plots
from napari_uandme.reports.plots import Plot, colour_of
from napari_uandme.widgets.explore.computed import Computed
from napari_uandme.widgets.parts import Choice, column, row, text_label, tooltip
from napari_uandme.widgets.plot_view import PlotView
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.table_view import TableView

TIPS = {
    "Rate": "How often a particle in the first state switches to the second, allowing for missed visits.",
    "Seen": "The switches behind this rate. Trust few of them little.",
    "90% interval": "With the tracks of this experiment as the sample. It does not hold for other cells.",
}


class ChecksSection(Computed):
    def __init__(self, state: PanelState) -> None:
        super().__init__(state)
        self.check = Choice(
            "Classical statistics, beside the fitted model.", [(t, t) for t in check_plots.CHECKS]
        )
        self.check.chosen.connect(self.outdate)
        self.one_track = QCheckBox("Selected track")
        self.one_track.setToolTip(
            tooltip("Only the selected track, in place of every segment that is shown.")
        )
        self.one_track.toggled.connect(self.outdate)
        state.selection_changed.connect(self._follow_selection)
        self.plot, self.caption = PlotView(), text_label()
        column(self.body, row(self.check, self.one_track, stretch=self.check), self.plot, self.caption)

    def work(self, result: Result) -> Callable[[], Plot]:
        draw, shown = check_plots.CHECKS[self.check.currentText()], self.state.shown
        if self.one_track.isChecked():
            shown = result.segments["track"].to_numpy() == self.state.selected
        return lambda: draw(Steps(result, shown))

    def display(self, outcome: Plot) -> None:
        self.plot.show_plot(outcome)
        drawn = any(len(series.x) for series in outcome.series)
        self.caption.setText(
            outcome.caption if drawn else "Too few steps are shown or selected for this plot."
        )

    def _follow_selection(self) -> None:
        if self.one_track.isChecked():
            self.outdate()


class KineticsSection(Computed):
    def __init__(self, state: PanelState) -> None:
        super().__init__(state)
        self.survival, self.occupancy = PlotView(), PlotView(120)
        self.caption, self.rates = text_label(), TableView()
        column(self.body, self.survival, self.caption, self.rates, self.occupancy)

    def work(self, result: Result) -> Callable[[], tuple[Kinetics, str]]:
        shown = self.state.shown
        return lambda: (kinetics(result, shown), result.time_unit)

    def display(self, outcome: tuple[Kinetics, str]) -> None:
        found, unit = outcome
        plot, rates = check_plots.survival_plot(found, unit), found.rates
        self.survival.show_plot(plot)
        self.survival.setVisible(bool(plot.series))
        self.caption.setText(plot.caption)
        self.occupancy.show_plot(check_plots.occupancy_plot(found))
        table = pd.DataFrame(
            {
                "States": [f"{rate.from_state} → {rate.to_state}" for rate in rates.itertuples()],
                f"Rate (1/{unit})": rates["rate"],
                "90% interval": [f"{rate.low:.3g} to {rate.high:.3g}" for rate in rates.itertuples()],
                "Seen": rates["switches_seen"],
            }
        )[rates["rate"].notna()]
        colours = [colour_of(state) for state in rates["from_state"][table.index]]
        self.rates.show_table(table, TIPS | {f"Rate (1/{unit})": TIPS["Rate"]}, colours)
        self.rates.setVisible(len(table) > 0)
