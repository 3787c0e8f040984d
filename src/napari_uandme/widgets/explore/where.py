"""Split the result by regions, and map it."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from qtpy.QtWidgets import QFileDialog

from napari_uandme.data.results import Result
from napari_uandme.errors import UandmeError
from napari_uandme.reports.maps import map_plot, map_quantities, quantity_map
from napari_uandme.reports.statements import measures
from napari_uandme.review import regions
from napari_uandme.review.region_shapes import Regions
from napari_uandme.widgets.explore.computed import Computed
from napari_uandme.widgets.explore.region_layers import add_map, reader_of, region_layers
from napari_uandme.widgets.parts import Choice, NumberField, ask_save_path, button, column, row, text_label
from napari_uandme.widgets.plot_area import export_plot
from napari_uandme.widgets.saving import export_table
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.table_view import TableView


class WhereSection(Computed):
    def __init__(self, state: PanelState) -> None:
        super().__init__(state)
        self._summary = pd.DataFrame()
        self.layer = Choice("A Labels or Shapes layer that marks cells, nuclei or other regions.")
        self.split_button = button(
            "Split", "Split the field on the canvas by this layer.", self._split_by_layer
        )
        self.file_button = button(
            "From a file…", "ImageJ ROIs (.roi, .zip) or a label image (.tif).", self._split_by_file
        )
        self.clear_button = button("Remove", "Remove the regions of the field on the canvas.", self._clear)
        self.table_button = button("Export table…", "Save the table of regions as CSV.", self._export_table)
        self.table = TableView()
        self.quantity = Choice("What the map shows, for the segments that pass the filter.")
        self.square = NumberField(
            "size of the map's squares", "Their width, in the results' unit of length.", "square size"
        )
        self.square.setMaximumWidth(90)
        self.map_button = button("Add map", "Add the map to the canvas as an image layer.", self._add_map)
        self.export_button = button(
            "Export map…", "Save the map as a figure, with its data.", self._export_map
        )
        column(
            self.body,
            row(self.layer, self.split_button, stretch=self.layer),
            row(self.file_button, self.clear_button, self.table_button),
            text_label(regions.RULE),
            self.table,
            row(self.quantity, self.square, stretch=self.quantity),
            row(self.map_button, self.export_button),
        )
        for event in (state.viewer.layers.events.inserted, state.viewer.layers.events.removed):
            state.listen(event, self._list_layers)
        self._list_layers()

    def work(self, result: Result) -> Callable[[], pd.DataFrame]:
        self._quantities = {label: name for name, label in map_quantities(result).items()}
        self.quantity.offer([(label, label) for label in self._quantities], self.quantity.currentText())
        self._tips, shown, selection = measures(result), self.state.shown, self.state.filter

        def summarise() -> pd.DataFrame:
            from napari_uandme.analysis.cells import region_summary  # slow to import, so in the worker

            table = region_summary(result, shown, list(measures(result)))
            return table.assign(
                length_unit=result.length_unit, time_unit=result.time_unit, filter=selection.describe(result)
            )

        return summarise

    def display(self, outcome: pd.DataFrame) -> None:
        self._summary = outcome
        by_region = "region" in outcome
        headings = {} if by_region and outcome["source"].nunique() == 1 else {"source": "Field"}
        headings |= {"region": "Region"} if by_region else {}
        headings |= {"tracks": "Tracks"} | {name: _heading(name) for name in self._tips}
        tips = {headings[name]: tip for name, tip in self._tips.items()}
        self.table.show_table(outcome[list(headings)].rename(columns=headings), tips)

    def _list_layers(self) -> None:
        self._layers = region_layers(self.state)
        options = [(layer.name, place) for place, layer in enumerate(self._layers)]
        self.layer.offer(options or [("No Labels or Shapes layer", 0)])
        self.split_button.setEnabled(bool(options))

    def _split_by_layer(self) -> None:
        if self.state.result is not None:
            try:
                read = reader_of(self._layers[self.layer.currentIndex()], self.state, self.state.result)
            except UandmeError as error:
                self.state.complain(str(error))
            else:
                _split(self.state, lambda _: read())

    def _split_by_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self, "Open regions", str(self.state.folder), "Regions (*.roi *.zip *.tif *.tiff)"
        )
        if path:
            split_by_file(self.state, Path(path))

    def _clear(self) -> None:
        _split(self.state, lambda _: None, "Removed the regions.")

    def _export_table(self) -> None:
        table = self._summary
        if path := ask_save_path(
            self, "Export the regions", self.state.folder / "regions.csv", "CSV (*.csv)"
        ):
            self.state.run(
                lambda: export_table(self.state, table, path), lambda _: self.state.say(f"Saved {path.name}.")
            )

    def _map_arguments(self) -> tuple | None:
        state = self.state
        try:
            return (
                state.result,
                self._quantities[self.quantity.currentText()],
                state.field,
                state.shown,
                self.square.value(),
            )
        except UandmeError as error:
            state.complain(str(error))
            return None

    def _add_map(self) -> None:
        if arguments := self._map_arguments():
            self.state.run(
                lambda: quantity_map(*arguments),
                lambda picture: add_map(picture, self.state, arguments[0]),
                title="Mapping",
            )

    def _export_map(self) -> None:
        state = self.state
        if arguments := self._map_arguments():
            export_plot(self, state.folder / "map.svg", lambda: map_plot(*arguments), state.runner, state.say)


def split_by_file(state: PanelState, path: Path) -> None:
    """Split the field on the canvas by ImageJ ROIs or a label image."""
    if state.result is None:
        state.complain(f"Analyse the tracks first, then open {path.name} to split them by region.")
    else:
        _split(state, lambda result: regions.read_regions(path, result))


def _split(
    state: PanelState,
    read: Callable[[Result], Regions | None],
    message: str = "Split the segments by region.",
) -> None:
    state.change_filter(regions=())
    field = state.field
    state.edit(lambda result: regions.with_regions(result, read(result), field), message)


def _heading(measure: str) -> str:
    """Short enough for the panel's table: occupancy_0 is "In state 0"."""
    words = measure.replace("occupancy", "in state").replace("alpha", "α").replace("_", " ")
    return words[0].upper() + words[1:]
