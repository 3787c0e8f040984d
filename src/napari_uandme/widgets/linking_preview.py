"""The settings for finding spots, with rings round the spots that they find in the current frame."""

from typing import Any

import numpy as np
from napari.layers import Image, Points
from qtpy.QtCore import QEvent, QTimer, Signal
from qtpy.QtWidgets import QCheckBox, QWidget

from napari_uandme.data.fields import settings_of
from napari_uandme.data.settings import Detection
from napari_uandme.errors import UandmeError
from napari_uandme.io.movies import Movie
from napari_uandme.layers.drawing import DRAWN
from napari_uandme.layers.placement import placement_of
from napari_uandme.tracking.detection import find_spots, with_polarity
from napari_uandme.widgets.form import Form
from napari_uandme.widgets.parts import column, row, text_label, tooltip
from napari_uandme.widgets.state import PanelState


class SpotFinder(QWidget):
    changed = Signal()

    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self.state = state
        self.rings: Points | None = None
        self._shown: tuple[Image, Movie] | None = None
        self._settled: dict[Detection, Detection] = {}
        self._working = False

        self.form = Form(settings_of(Detection))
        self.form.edited.connect(self._settings_changed)
        self.preview = QCheckBox("Preview")
        self.preview.setChecked(True)
        self.preview.setToolTip(tooltip("Draw a ring round each spot found in the current frame."))
        self.count = text_label()
        column(self, self.form, row(self.preview, self.count, stretch=self.count))

        self.timer = QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.setInterval(60)
        self.timer.timeout.connect(self._update)
        self.preview.toggled.connect(self._outdate)
        state.listen(state.viewer.dims.events.point, self._outdate)
        state.listen(state.viewer.layers.events.removed, self._layer_removed)

    def settings(self) -> Detection:
        values = self.form.values()
        return Detection(**values | {"diameter": values["diameter"] | 1})

    def show_movie(self, shown: tuple[Image, Movie] | None) -> None:
        self._shown, self._settled = shown, {}
        self.setVisible(shown is not None)
        self._outdate()

    def showEvent(self, event: QEvent | None) -> None:
        self._outdate()

    def hideEvent(self, event: QEvent | None) -> None:
        self._outdate()

    def _settings_changed(self) -> None:
        self.preview.setChecked(True)
        self._outdate()
        self.changed.emit()

    def _outdate(self, _: object = None) -> None:
        if not self.timer.isActive():
            self.timer.start()

    def _layer_removed(self, event: Any) -> None:
        if event.value is self.rings:
            self.rings = None
            self.preview.setChecked(False)

    def _wanted(self) -> tuple[Image, Movie] | None:
        return self._shown if self.isVisible() and self.preview.isChecked() else None

    def _update(self) -> None:
        if self._working:  # one frame at a time, however fast the slider moves
            self.timer.start()
            return
        if (shown := self._wanted()) is None:
            self._clear()
            return
        (image, movie), settings, settled = shown, self.settings(), self._settled
        frame = int(
            np.clip(round(image.world_to_data(self.state.viewer.dims.point)[0]), 0, movie.shape[0] - 1)
        )

        def find() -> tuple[np.ndarray, Detection]:
            try:
                if settings not in settled:
                    settled[settings] = with_polarity(movie, settings)
                return find_spots(movie, frame, settled[settings]), settled[settings]
            finally:
                self._working = False

        def draw(found: tuple[np.ndarray, Detection]) -> None:
            if self._wanted() is shown:
                self._draw(image, frame, *found)

        self._working = True
        self.state.run(find, draw, title="The preview", failed=self._fail, quiet=True)

    def _fail(self, error: UandmeError) -> None:
        self._clear()
        self.count.setText(str(error))

    def _draw(self, image: Image, frame: int, spots: np.ndarray, settings: Detection) -> None:
        self.count.setText(f"{len(spots):,} {'dark' if settings.dark else 'bright'} spots in frame {frame}")
        data = np.zeros((len(spots), image.ndim))
        data[:, 0], data[:, -spots.shape[1] :] = frame, spots
        layers = self.state.viewer.layers
        if self.rings is not None and self.rings.metadata["uandme_preview"] != image.unique_id:
            self._remove_rings()
        if self.rings is None:
            self.rings = Points(
                data,
                ndim=image.ndim,
                name="Spots found (preview)",
                face_color="transparent",
                border_color="#ffb000",
                metadata={DRAWN: True, "uandme_preview": image.unique_id},
                **placement_of(image),
            )
            self.rings.editable = False
            selected = set(layers.selection)
            layers.append(self.rings)
            layers.selection = selected
        self.rings.data, self.rings.size = data, settings.diameter
        self.rings.selected_data = set()

    def _clear(self) -> None:
        self.count.clear()
        self._remove_rings()

    def _remove_rings(self) -> None:
        rings, self.rings = self.rings, None
        if rings is not None:
            self.state.viewer.layers.remove(rings)
