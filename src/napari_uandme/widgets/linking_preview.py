"""The settings for finding spots, with rings round the spots that they find in the current frame."""

from typing import Any

import numpy as np
from napari.layers import Image, Points
from qtpy.QtCore import QEvent, QTimer, Signal
from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QSpinBox, QWidget

from napari_uandme.errors import UandmeError
from napari_uandme.io.movies import Movie
from napari_uandme.layers.drawing import DRAWN
from napari_uandme.layers.placement import placement_of
from napari_uandme.tracking.detection import Detection, find_spots, with_polarity
from napari_uandme.widgets.parts import Choice, row, text_label, tooltip
from napari_uandme.widgets.state import State

SHADES = [("Automatic", None), ("Bright", False), ("Dark", True)]


class SpotFinder(QWidget):
    changed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.rings: Points | None = None
        self._shown: tuple[Image, Movie] | None = None
        self._settled: dict[Detection, Detection] = {}
        self._working = False

        self.shade = Choice("Whether the spots are brighter or darker than the background.", SHADES)
        self.diameter = QSpinBox()
        self.diameter.setRange(3, 99)
        self.diameter.setSingleStep(2)
        self.diameter.setSuffix(" px")
        self.diameter.setValue(Detection.diameter)
        self.diameter.setToolTip(tooltip("The full width of a spot. A little too large beats too small."))
        self.threshold = QDoubleSpinBox()
        self.threshold.setRange(0.5, 1000)
        self.threshold.setDecimals(1)
        self.threshold.setSingleStep(0.5)
        self.threshold.setSuffix(" × noise")
        self.threshold.setValue(Detection.threshold)
        self.threshold.setToolTip(tooltip("Raise it if background gets rings; lower it if spots have none."))
        self.preview = QCheckBox("Preview")
        self.preview.setChecked(True)
        self.preview.setToolTip(tooltip("Draw a ring round each spot found in the current frame."))
        self.count = text_label()
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setSpacing(4)
        form.addRow("Spots are", self.shade)
        form.addRow("Diameter", self.diameter)
        form.addRow("Threshold", self.threshold)
        form.addRow(row(self.preview, self.count, stretch=self.count))

        self.timer = QTimer(self)
        self.timer.setSingleShot(True)
        self.timer.setInterval(60)
        self.timer.timeout.connect(self._update)
        for signal in (
            self.shade.currentIndexChanged,
            self.diameter.valueChanged,
            self.threshold.valueChanged,
        ):
            signal.connect(self._settings_changed)
        self.preview.toggled.connect(self._outdate)
        state.listen(state.viewer.dims.events.point, self._outdate)
        state.listen(state.viewer.layers.events.removed, self._layer_removed)

    def settings(self) -> Detection:
        return Detection(
            self.diameter.value() | 1, self.threshold.value(), SHADES[self.shade.currentIndex()][1]
        )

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
