"""Files, samples and linked tracks become layers, off the GUI thread."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Image, Layer
from psygnal import Signal
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_uandme.data.results import Result, tracks_of
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.kinds import is_movie
from napari_uandme.io.reading import MOVIE_SUFFIXES, SUFFIXES, UnknownColumns, UnlinkedDetections
from napari_uandme.layers.contributions import drawable, is_napari_own, read_layer_data, sample_layer_data
from napari_uandme.layers.conversion import layer_data, make_layer
from napari_uandme.layers.placement import show_whole, top_image
from napari_uandme.widgets.column_mapping import ask_columns
from napari_uandme.widgets.state import PanelState

PATTERNS = " ".join(f"*{suffix}" for suffix in (*SUFFIXES, *MOVIE_SUFFIXES))
KINDS = f"Tracks, detections, movies and saved results ({PATTERNS} run.json);;All files (*)"


class Opener:
    linking_needed = Signal()

    def __init__(self, state: PanelState, parent: QWidget) -> None:
        self._state, self._parent = state, parent
        state.tracks_offered.connect(self._offer_tracks)
        state.result_offered.connect(self._offer_result)

    def ask_files(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self._parent, "Open", str(self._state.folder), KINDS)
        self.open([Path(name) for name in names])

    def ask_folder(self) -> None:
        title = "Open a folder of results, tracks or frames"
        if name := QFileDialog.getExistingDirectory(self._parent, title, str(self._state.folder)):
            self.open([Path(name)])

    def open(self, paths: Sequence[Path]) -> None:
        """Movies become Image layers; the other files are the fields of view of one experiment."""
        movies = [path for path in paths if is_movie(path)]
        own = [path for path in paths if is_napari_own(path) and path not in movies]
        others = [path for path in paths if path not in movies + own]
        if paths:
            self._state.set_folder((others or paths)[0].absolute().parent, others)
        for path in own:
            self._open_with_napari(path)
        for path in movies:
            self._state.run(
                partial(_movie_layers, path),
                partial(self._show_movie, alone=not others),
                title="Opening",
                failed=partial(self._open_with_napari, path),  # perhaps a still image
            )
        if others:
            self._read(others)

    def open_sample(self, key: str) -> None:
        self._add(lambda _: [sample_layer_data(key)], "Simulating")

    def _show_movie(self, channels: list[Image], *, alone: bool) -> None:
        self._state.viewer.layers.extend(channels)
        self._lower(channels)
        show_whole(self._state.viewer, channels[-1])
        if alone:
            self.linking_needed.emit()
            self._state.say("To find tracks in this movie, check the rings, then press Make tracks.")

    def _lower(self, opened: list[Layer]) -> None:
        """Images would cover the tracks."""
        layers = self._state.viewer.layers
        for image in (layer for layer in opened if isinstance(layer, Image)):
            above = [at for at, layer in enumerate(layers) if not isinstance(layer, Image)]
            if above:
                layers.move(layers.index(image), above[0])

    def _open_with_napari(self, path: Path, error: UandmeError | None = None) -> None:
        try:
            self._lower(self._state.viewer.open(path, plugin="napari"))
        except Exception:  # napari passes on whatever its image libraries raise
            self._state.complain(str(error or f"napari could not open {path.name}."))

    def _read(self, paths: Sequence[Path], columns: Mapping[str, str] | None = None) -> None:
        self._add(
            lambda image: read_layer_data(paths, image, columns), "Reading", partial(self._refused, paths)
        )

    def _refused(self, paths: Sequence[Path], error: UandmeError) -> None:
        if isinstance(error, UnknownColumns) and (columns := ask_columns(self._parent, error)):
            self._read(paths, columns)
        elif isinstance(error, UnlinkedDetections) and len(paths) == 1:
            self._state.set_detections(error.detections)
            self._state.say(f"{paths[0].name} holds spots that are not yet tracks: link them below.")
            self.linking_needed.emit()
        else:
            self._state.complain(str(error))

    def _offer_tracks(self, tracks: Tracks) -> None:
        self._add(lambda image: [layer_data(drawable(tracks), image)], "Drawing the tracks")

    def _offer_result(self, result: Result) -> None:
        self._add(
            lambda image: [layer_data(drawable(tracks_of(result)), image, result)], "Drawing the tracks"
        )

    def _add(self, describe: Callable[[Any], list[Any]], title: str, failed: Callable | None = None) -> None:
        """`describe` gets the top image once its turn comes, after any movies opened with it."""
        layers = self._state.viewer.layers
        self._state.run(
            lambda: [make_layer(*data) for data in describe(top_image(list(layers)))],
            layers.extend,
            title=title,
            failed=failed,
        )


def _movie_layers(path: Path) -> list[Image]:
    from napari_uandme.widgets.linking_sources import lazy_layers

    return lazy_layers(path)
