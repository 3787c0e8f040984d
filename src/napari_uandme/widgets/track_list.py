"""The sortable table of the tracks that pass the filter."""

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.widgets.parts import View, column
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.table_view import TableView
from napari_uandme.widgets.wording import column_tips

TIPS = {
    "Id": "The track's id in your file. Click a heading to sort by it.",
    "Points": "The number of localisations.",
    "Cuts": "The number of change points.",
}


class TrackList(View):
    def __init__(self, state: PanelState) -> None:
        super().__init__(state.result_changed, state.shown_changed)
        self._state = state
        self.tracks = np.zeros(0, int)  # the track number of each row, before sorting
        self.table = TableView(most_rows=None)
        self.table.row_chosen.connect(lambda row: state.select(int(self.tracks[row])))
        self.table.header.sortIndicatorChanged.connect(self._follow)
        state.selection_changed.connect(self._follow)
        column(self, self.table)

    def refresh(self) -> None:
        if result := self._state.result:
            self.tracks, table = track_table(result, self._state.shown)
            means = {name: f"The track's mean over time. {column_tips(result)[name]}" for name in ("α", "D")}
            self.table.show_table(table, TIPS | means)
            self._follow()

    def step(self, rows: int) -> None:
        """Select the track so many rows further down the table as it is sorted, round and round."""
        order = self.tracks[self.table.contents.order]
        if len(order):
            now = np.flatnonzero(order == self._state.selected)
            self._state.select(int(order[(now[0] + rows) % len(order) if len(now) else min(rows, 0)]))

    def _follow(self) -> None:
        rows = np.flatnonzero(self.tracks == (-1 if self._state.selected is None else self._state.selected))
        self.table.go_to(rows[0] if len(rows) else None)


def track_table(result: Result, shown: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """The numbers of the tracks that have a shown segment, and a row for each."""
    segments = result.segments
    track = segments["track"].to_numpy()
    tracks = np.flatnonzero(np.bincount(track[shown]))
    time = (segments["end_frame"] - segments["start_frame"]).to_numpy(float)
    first = result.segment_bounds[tracks]
    table = {
        "Id": segments["track_id"].array[first],
        "Points": np.diff(result.point_bounds)[tracks],
        "Cuts": np.diff(result.segment_bounds)[tracks] - 1,
    }
    for title, name in (("α", "alpha"), ("D", "D")):
        table[title] = (
            np.bincount(track, time * segments[name].to_numpy())[tracks] / np.bincount(track, time)[tracks]
        )
    if len(result.points["source"].cat.categories) > 1:
        table["Field"] = segments["source"].array[first]
    return tracks, pd.DataFrame(table, copy=False)
