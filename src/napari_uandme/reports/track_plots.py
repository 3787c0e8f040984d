"""Plots of one track. Time is in frames, as on napari's slider."""

from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.reports.plots import Plot, Series, colour_of, label, pieces, shown_unit


def track_plots(result: Result, track: int) -> dict[str, Plot]:
    """The plots "path", "steps", "change", "alpha" and "K" of the track with this number."""
    rows = slice(*result.point_bounds[track : track + 2])
    points, motion = result.points.iloc[rows], result.motion(rows)
    segments = result.segments.iloc[slice(*result.segment_bounds[track : track + 2])]
    frames = points["frame"].to_numpy(float)
    states = segments["state"].to_numpy()[points["segment"].to_numpy()[:-1]]
    length = shown_unit(result.length_unit)
    time = f"Time (frames of {result.frame_time:g} s)" if result.time_unit == "s" else "Time (frames)"
    span = (frames[0], max(frames[-1], frames[0] + 1))

    def over_time(name: str, title: str, y_label: str, series: list[Series], **axes: Any) -> Plot:
        return Plot(f"track_{name}", title, time, y_label, series, x_range=span, **axes)

    steps = np.linalg.norm(np.diff(motion, axis=0), axis=1)
    steps[np.diff(frames) > 1] = np.nan  # a step across a gap is not comparable
    step_series = Series("Step", np.repeat(frames, 2)[1:-1], np.repeat(steps, 2))
    change = Series("Change probability", frames, points["change_probability"].to_numpy(float))
    units = result.length_unit, result.time_unit
    if motion.shape[1] > 1:
        lines = _by_state(motion[:, 0], motion[:, 1], states)
        path = Plot("track_path", "Path", f"x ({length})", f"y ({length})", lines, is_map=True)
    else:
        path = over_time("path", "Path", f"x ({length})", _by_state(frames, motion[:, 0], states))
    return {
        "path": path,
        "steps": over_time("steps", "Step size", f"Step ({length})", [step_series]),
        "change": over_time("change", "Change probability", "Probability", [change], y_range=(0, 1)),
        "alpha": over_time("alpha", "α", label("alpha", *units), _levels(segments, "alpha"), y_range=(0, 2)),
        "K": over_time("K", "K", label("K", *units), _levels(segments, "K"), log_y=True),
    }


def _by_state(x: np.ndarray, y: np.ndarray, states: np.ndarray) -> list[Series]:
    """A line whose steps take their state's colour."""
    series = []
    for state in np.unique(states):
        steps = np.flatnonzero(states == state)
        last = np.flatnonzero(np.diff(steps, append=-1) != 1) + 1
        rows = np.insert(steps, np.repeat(last, 2), np.column_stack([steps[last - 1] + 1, -last]).ravel())
        line = [np.where(rows < 0, np.nan, values[np.maximum(rows, 0)]) for values in (x, y)]
        series.append(Series(f"State {state}", line[0], line[1], colour=colour_of(state)))
    return series


def _levels(segments: pd.DataFrame, quantity: str) -> list[Series]:
    """Each segment's estimate and 90% interval. An immobile segment's K is its upper bound, dashed."""
    start, end, states = (segments[name].to_numpy() for name in ("start_frame", "end_frame", "state"))
    value, low, high = (segments[quantity + suffix].to_numpy(float) for suffix in ("", "_low", "_high"))
    bound = (value <= 0) & (quantity == "K")
    if quantity == "K":
        low = np.where(low > 0, low, value)
    series = []
    for state in np.unique(states):
        name, colour = f"State {state}", colour_of(state)
        if (rows := (states == state) & ~bound).any():
            y, y_low, y_high = (pieces(column[rows], column[rows]) for column in (value, low, high))
            series.append(Series(name, pieces(start[rows], end[rows]), y, "line", colour, y_low, y_high))
        if (rows := (states == state) & bound).any():
            x, y = pieces(start[rows], end[rows]), pieces(high[rows], high[rows])
            series.append(Series(f"{name}, upper bound", x, y, "dashed", colour))
    return series
