"""One track over time: four stacked plots with a time cursor, and change points that can be edited."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from qtpy.QtWidgets import QMenu, QWidget

from napari_uandme.reports.plots import Plot
from napari_uandme.review import edits
from napari_uandme.widgets.parts import column
from napari_uandme.widgets.plot_area import Overlay, PlotArea
from napari_uandme.widgets.state import PanelState

NAMES = ("steps", "change", "alpha", "K")
GRIP = 6  # pixels either side of a change point that take hold of it
HINT = "Click to go to a frame. Drag a change point (dashed) to move it; double-click to add or delete one."


class Timeline(QWidget):
    def __init__(self, state: PanelState) -> None:
        super().__init__()
        self._state = state
        self._ends = (0, 0)
        self.overlay = Overlay()
        self.areas = {
            name: PlotArea(70 if name == "K" else 56, labels=False, x_numbers=name == "K", hint=HINT)
            for name in NAMES
        }
        for area in self.areas.values():
            area.overlay = self.overlay
            area.clicked.connect(self._go_to)
            area.dragged.connect(self._drag)
            area.double_clicked.connect(self._toggle_cut)
            area.menu_opening.connect(self._add_actions)
            area.zoomed.connect(partial(self._zoom_like, area))
            area.told.connect(state.say)
        column(self, *self.areas.values()).setSpacing(0)
        state.frame_changed.connect(self._redraw)

    def show_track(
        self, plots: Mapping[str, Plot], cuts: np.ndarray, ends: tuple[int, int], *, same: bool
    ) -> None:
        """For the `same` track, as after an edit, the zoom stays."""
        self.overlay.marks, self._ends = cuts, ends
        for name, area in self.areas.items():
            heading = plots[name].title if name in ("change", "alpha") else plots[name].y_label
            area.heading.setText(heading + " by frame" * (name == "K"))
            area.show_plot(plots[name], keep_zoom=same)
        self._redraw()

    def _zoom_like(self, leader: PlotArea) -> None:
        for area in self.areas.values():
            area.box.setXRange(*leader.x_range, padding=0)
        self._redraw()

    def _redraw(self) -> None:
        self.overlay.cursor = self._state.frame
        for area in self.areas.values():
            area.show_overlay()

    def _frame_at(self, x: float) -> int:
        return int(np.clip(round(x), *self._ends))

    def _cut_at(self, x: float) -> int | None:
        distances = np.abs(self.overlay.marks - x) / self.areas["K"].box.viewPixelSize()[0]
        return int(self.overlay.marks[distances.argmin()]) if distances.min(initial=np.inf) <= GRIP else None

    def _go_to(self, x: float) -> None:
        self._state.set_frame(self._frame_at(x))

    def _drag(self, start: float, x: float, released: bool) -> None:
        cut, frame = self._cut_at(start), self._frame_at(x)
        if cut is None:
            self._go_to(x)
            return
        self.overlay.span = None if released else (cut, frame)
        self._redraw()
        if released and frame != cut:
            self._edit("Moved the change point.", edits.move_change_point, cut, frame)

    def _toggle_cut(self, x: float) -> None:
        if (cut := self._cut_at(x)) is None:
            self._edit("Added a change point.", edits.add_change_point, self._frame_at(x))
        else:
            self._edit("Deleted the change point.", edits.delete_change_point, cut)

    def _edit(self, message: str, change: Callable, *frames: int) -> None:
        track = self._state.selected
        self._state.edit(lambda result: change(result, track, *frames), message)

    def _add_actions(self, menu: QMenu, x: float) -> None:
        cut = self._cut_at(x)
        text = (
            f"Add a change point at frame {self._frame_at(x)}" if cut is None else "Delete this change point"
        )
        menu.addAction(text, partial(self._toggle_cut, x))
        menu.addSeparator()
