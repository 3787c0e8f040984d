"""The selected track: its path, its course over time, and its segments."""

from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QWidget

from napari_uandme.data.results import Result
from napari_uandme.processes.classification import describe as describe_process
from napari_uandme.reports.plots import colour_of
from napari_uandme.reports.track_plots import track_plots
from napari_uandme.review.edits import is_excluded
from napari_uandme.widgets.canvas import Canvas
from napari_uandme.widgets.edit_buttons import EditButtons
from napari_uandme.widgets.parts import View, button, column, row, text_label
from napari_uandme.widgets.plot_area import PlotArea
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.table_view import TableView
from napari_uandme.widgets.timeline import Timeline
from napari_uandme.widgets.track_list import TrackList
from napari_uandme.widgets.wording import column_tips, units_of

TOP_HEIGHT = 125
COLUMNS = {
    "state": "State",
    "start_frame": "From",
    "end_frame": "To",
    "diffusion_type": "Type",
    "alpha": "α",
    "D": "D",
    "K": "K",
    "speed": "Speed",
    "confinement_radius": "Radius",
    "partner_track_id": "Partner",
}


class Inspector(View):
    def __init__(self, state: PanelState, canvas: Canvas) -> None:
        super().__init__(state.selection_changed, state.result_changed)
        self._state = state
        self._shown: int | None = None
        self._segments = pd.DataFrame()
        self._frames, self._motion = np.zeros(0), np.zeros((0, 2))
        self.list = TrackList(state)
        self.list.setFixedHeight(TOP_HEIGHT)
        self.title = text_label(bold=True)
        self.back = button("◀", "The track before, in the table's order (key B).", lambda: self.list.step(-1))
        self.next = button("▶", "The next track (key N).", lambda: self.list.step(1))
        self.zoom = button("Zoom", "Zoom the canvas in on this track.", canvas.zoom_to_selected)
        hint = "The path, coloured by state, without any drift that was removed."
        self.path = PlotArea(TOP_HEIGHT, labels=False, hint=hint)
        self.path.setFixedSize(145, TOP_HEIGHT)
        self.path.told.connect(state.say)
        self.timeline = Timeline(state)
        self.segments = TableView(most_rows=12)
        self.segments.row_chosen.connect(self._go_to_segment)
        self.detail = text_label(tip="The segment at the time cursor, with 90% intervals.")
        self.partner = button(
            "Show partner", "Select the track that this one moves with.", self._select_partner
        )
        self._body = QWidget()
        column(self._body, self.timeline, row(self.detail, self.partner, stretch=self.detail), self.segments)
        self.edits = EditButtons(state)
        head = row(self.back, self.next, self.title, self.zoom, self.edits, stretch=self.title)
        column(self, head, row(self.list, self.path, stretch=self.list), self._body).addStretch()
        state.frame_changed.connect(self._follow_cursor)
        state.result_replaced.connect(self._forget)

    def refresh(self) -> None:
        result, track = self._state.result, self._state.selected
        same, self._shown = track == self._shown, track
        for widget in (self._body, self.path, self.zoom):
            widget.setVisible(track is not None)
        if result is None or track is None:
            self.title.setText("Click a track, or a row")
            return
        rows = slice(*result.point_bounds[track : track + 2])
        self._segments = segments = result.segments.iloc[slice(*result.segment_bounds[track : track + 2])]
        self._frames, self._motion = result.points["frame"].to_numpy()[rows], result.motion(rows)
        cuts = segments["start_frame"].to_numpy()[1:]
        marks = ", edited" * bool(segments["edited"].any()) + ", excluded" * is_excluded(result, track)
        self.title.setText(f"Track {result.points['track_id'].iloc[rows.start]}{marks}")
        plots = track_plots(result, track)
        self.path.heading.setText(units_of(result)["length"])
        self.path.show_plot(plots["path"])
        self.timeline.show_track(plots, cuts, (self._frames[0], self._frames[-1]), same=same)
        columns = {title: segments[name].array for name, title in COLUMNS.items()}
        table = pd.DataFrame({title: values for title, values in columns.items() if not values.isna().all()})
        units = units_of(result)
        tips = column_tips(result) | {
            "Speed": f"The steady velocity, in {units['speed']}.",
            "Radius": f"The radius of the corral, in {units['length']}.",
            "Partner": "The id of the track that this one moves with.",
        }
        self.segments.show_table(table, tips, [colour_of(state) for state in segments["state"]])
        self._follow_cursor()

    def _forget(self) -> None:
        self._shown = None

    def _current(self) -> int:
        """The segment at the time cursor, or the nearest."""
        return max(int(np.searchsorted(self._segments["start_frame"], self._state.frame, "right")) - 1, 0)

    def _follow_cursor(self) -> None:
        state = self._state
        if self._shown is None or state.result is None or self._segments.empty:
            return
        at = np.flatnonzero(self._frames == state.frame)
        spot = self._motion[at] if self._motion.shape[1] > 1 else np.c_[self._frames[at], self._motion[at]]
        self.path.overlay.dot = (spot[0, 0], spot[0, 1]) if len(spot) else None
        self.path.show_overlay()
        current = self._current()
        segment = self._segments.iloc[current]
        self.segments.go_to(current)
        self.detail.setText(_describe(segment, state.result))
        self.partner.setVisible(pd.notna(segment["partner_track_id"]))

    def _go_to_segment(self, position: int) -> None:
        self._state.set_frame(int(self._segments["start_frame"].iloc[position]))

    def _select_partner(self) -> None:
        if result := self._state.result:
            segment, segments = self._segments.iloc[self._current()], result.segments
            same = (segments["source"] == segment["source"]) & (
                segments["track_id"] == segment["partner_track_id"]
            )
            if same.any():
                self._state.select(int(segments["track"][same].iloc[0]))


def _describe(segment: Any, result: Result) -> str:
    units = units_of(result)
    parts = [f"Frames {segment.start_frame} to {segment.end_frame}: {segment.diffusion_type}"]
    if pd.notna(segment.type_probability):
        parts[0] += f" ({segment.type_probability:.0%} likely)"
    if segment.K > 0:
        parts.append(f"α {segment.alpha:.2f} ({segment.alpha_low:.2f} to {segment.alpha_high:.2f})")
        parts.append(f"K\u00a0{segment.K:.3g} ({segment.K_low:.3g} to {segment.K_high:.3g}) {units['K']}")
    else:
        parts.append(f"K below {segment.K_high:.2g} {units['K']}")
    if pd.notna(segment.speed):
        parts.append(f"speed {segment.speed:.3g} {units['speed']}")
    if pd.notna(segment.confinement_radius):
        parts.append(f"within a radius of {segment.confinement_radius:.3g} {units['length']}")
    if pd.notna(segment.partner_track_id):
        parts.append(f"paired with track {segment.partner_track_id}")
    return f"{'; '.join(parts)}.\n{describe_process(segment)}".strip()
