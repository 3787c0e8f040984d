"""The section that goes from a movie, or from detections, to tracks."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from napari.layers import Image, Layer
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_uandme.data.fields import settings_of
from napari_uandme.data.settings import Detection, Linking
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.movies import Movie
from napari_uandme.io.reading import MOVIE_SUFFIXES, SUFFIXES, Detections, UnknownColumns, read_detections
from napari_uandme.jobs import Job, part
from napari_uandme.reports.plots import shown_unit
from napari_uandme.tracking.detection import detect
from napari_uandme.tracking.linking import link_detections, suggest_range
from napari_uandme.widgets.column_mapping import ask_columns
from napari_uandme.widgets.form import Form
from napari_uandme.widgets.linking_preview import SpotFinder
from napari_uandme.widgets.linking_sources import can_link, input_of, lazy_layers
from napari_uandme.widgets.parts import Choice, button, column, row, text_label
from napari_uandme.widgets.runner import Task
from napari_uandme.widgets.state import PanelState

GLIMPSE = 15  # frames, from which a movie's search range is suggested before all of its spots are found
Source: TypeAlias = Layer | Detections


class LinkingSection(QWidget):
    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self.state = state
        self.source: Source | None = None
        self._suggesting: Task | None = None

        self.sources = Choice("A movie (Image layer), or spots already found (Points layer or file).")
        self.sources.chosen.connect(self.choose)
        self.finder = SpotFinder(state)
        self.finder.changed.connect(self._suggest)
        self.form = Form(settings_of(Linking))
        self.search_range, self._suggested = self.form.fields["search_range"], self.form.notes["search_range"]
        self.link_button = button(
            "Make tracks", "Link the spots of all frames into a Tracks layer.", self.link
        )
        self.report = text_label()

        opener = button("Open…", "A TIFF movie of any size, or a file of detections.", self._ask_file)
        top = row(self.sources, opener, stretch=self.sources)
        column(self, top, self.finder, self.form, self.link_button, self.report)

        layers = state.viewer.layers.events
        for event in (layers.inserted, layers.removed, layers.renamed):
            state.listen(event, self._layers_changed)
        state.detections_opened.connect(self._detections_opened)
        self._take(state.detections or next(reversed(self._layers()), None))

    def open(self, path: Path, columns: dict[str, str] | None = None) -> None:
        """Take a movie, without loading it whole, or a file of detections."""

        def add(layers: list[Image]) -> None:
            self.state.viewer.layers.extend(layers)
            self.state.viewer.reset_view()

        def ask(error: UandmeError) -> None:
            if not isinstance(error, UnknownColumns):
                self.state.complain(str(error))
            elif chosen := ask_columns(self, error):
                self.open(path, chosen)

        if path.suffix.lower() in MOVIE_SUFFIXES:
            self.state.run(lambda: lazy_layers(path), add, title="Opening")
        else:
            self.state.run(
                lambda: read_detections(path, columns=columns),
                self.state.set_detections,
                title="Reading",
                failed=ask,
            )

    def choose(self, source: Source | None) -> None:
        if source is not self.source:
            self._take(source)

    def link(self) -> None:
        source, detection = self.source, self.finder.settings()
        try:
            linking = Linking(**self.form.values())
        except UandmeError as error:
            self.state.complain(str(error))
            return

        def work() -> Job[tuple[Tracks, float | None, int]]:
            spots, done = input_of(source), 0.0
            if isinstance(spots, Movie):
                done = 0.9
                spots = yield from part(detect(spots, detection), 0, done)
            tracks = yield from part(link_detections(spots, linking), done, 1)
            return tracks, None if linking.search_range else suggest_range(spots), len(spots.notes)

        def offer(outcome: tuple[Tracks, float | None, int]) -> None:
            tracks, suggested, earlier_notes = outcome
            if source is self.source:
                self._stop_suggesting()
                self._show_suggestion(suggested)
                self.report.setText("\n".join(tracks.notes[earlier_notes:]))
                self.finder.preview.setChecked(False)
            self.state.tracks_offered.emit(tracks)

        self.state.run(work, offer, title="Making tracks")

    def _layers(self) -> list[Layer]:
        return [layer for layer in self.state.viewer.layers if can_link(layer)]

    def _layers_changed(self, event: Any) -> None:
        layers = self._layers()
        if event.type == "inserted" and event.value in layers:
            self.choose(event.value)
        elif isinstance(self.source, Layer) and self.source not in layers:
            self.choose(next(reversed(layers), self.state.detections))
        else:
            self._list()

    def _detections_opened(self) -> None:
        self.choose(self.state.detections)

    def _list(self) -> None:
        sources = [*self._layers(), *filter(None, [self.state.detections])]
        self.sources.offer([(source.name, source) for source in sources] or [("No movie or spots", None)])
        self.sources.show_value(self.source)

    def _take(self, source: Source | None) -> None:
        self.source = source
        self._list()
        self.finder.show_movie(None)
        self.finder.preview.setChecked(True)
        self.link_button.setEnabled(source is not None)
        for widget in (self.search_range, self._suggested, self.report):
            widget.clear()
        self._stop_suggesting()

        def show(data: Movie | Detections) -> None:
            if source is self.source:
                self.form.show_units(shown_unit(data.calibration.length_unit))
                self.finder.show_movie((source, data) if isinstance(data, Movie) else None)
                self._suggest()

        if source is not None:
            self.state.run(lambda: input_of(source), show, failed=self._explain, quiet=True)

    def _explain(self, error: UandmeError) -> None:
        self.report.setText(str(error))

    def _suggest(self) -> None:
        source, detection = self.source, self.finder.settings()
        self._stop_suggesting()
        self._suggesting = self.state.run(
            lambda: _suggestion(input_of(source), detection),
            self._show_suggestion,
            failed=lambda _: self._suggested.clear(),
            quiet=True,
        )

    def _stop_suggesting(self) -> None:
        if self._suggesting:
            self._suggesting.cancel()

    def _show_suggestion(self, suggested: float | None) -> None:
        if suggested:
            self._suggested.setText(f"about {suggested:g}")

    def _ask_file(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in (*MOVIE_SUFFIXES, *SUFFIXES))
        path, _ = QFileDialog.getOpenFileName(
            self, "Open a movie or detections", "", f"Movies, spots ({patterns})"
        )
        if path:
            self.open(Path(path))


def _suggestion(data: Movie | Detections, detection: Detection) -> Job[float]:
    if isinstance(data, Movie):
        data = yield from detect(
            replace(data, shape=(min(GLIMPSE, data.shape[0]), *data.shape[1:])), detection
        )
    return suggest_range(data)
