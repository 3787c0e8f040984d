"""What an analysis found. docs/results.md describes every column."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import AXES, Tracks

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Result:
    """An analysed experiment. Every length and time is in the results' units.

    Tracks are numbered from 0 in the `track` column of `points` and `segments`, which are sorted by it.

    points
        source, track_id, track, frame, x[, y[, z]] (as given: drift not removed), any *_err columns,
        drift_x... (only if drift was removed), segment (of the step that leaves the point; the last point
        takes the last; -1 in one-point tracks), and for that step: change_probability (that a segment
        starts at this very point), step_alpha, step_K, p_immobile, p_confined, p_free, p_directed,
        step_used (False where the step is stray, and so left out of the estimates).
    segments
        source, track_id, track, segment, start_frame, end_frame, n_points, alpha, alpha_low, alpha_high,
        K, K_low, K_high, D, diffusion_type, type_probability, state, state_probability,
        change_probability (of the cut at its start; NaN for a first segment), speed, confinement_radius,
        partner_track_id (each empty where it does not apply), edited, length_unit, time_unit.
    states
        One row for each mixture component; several can share a state. States count from 0, slowest first.
        state, component, weight (share of time), alpha, alpha_sd, K, log10_K_sd, D, diffusion_type.
        An immobile component has alpha = K = D = 0.
    distributions
        quantity ("alpha" or "K"), value, probability.
    drift
        source, frame, x[, y[, z]] (the measured shift since the first frame), removed. May be empty.
    run
        JSON data. "settings" maps pixel_size, frame_interval, exposure, precision, precision_z (3D only),
        drift, focal_depth, device and model to {"value": ..., "origin": "user" | "file" | "estimated" |
        "assumed" | "unknown"}. Also "format_version", "length_unit", "time_unit", "mechanisms" (name to
        probability), "counts", "left_out" (reason to points), "notes" (sentences for the user), "hashes"
        and "population" (the fitted mixture, which re-cutting needs).
    review
        JSON data that the user added afterwards: hand edits, excluded tracks, regions.
    """

    points: pd.DataFrame
    segments: pd.DataFrame
    states: pd.DataFrame
    distributions: pd.DataFrame
    drift: pd.DataFrame
    run: dict[str, Any]
    review: dict[str, Any] = field(default_factory=dict)

    @property
    def axes(self) -> list[str]:
        return [axis for axis in AXES if axis in self.points]

    @property
    def length_unit(self) -> str:
        return self.run["length_unit"]

    @property
    def time_unit(self) -> str:
        return self.run["time_unit"]

    @property
    def frame_time(self) -> float:
        """One frame, in `time_unit`."""
        return self.setting("frame_interval") or 1.0

    def setting(self, name: str) -> Any:
        """The value that the analysis used, or None."""
        return self.run["settings"].get(name, {}).get("value")

    @cached_property
    def point_bounds(self) -> np.ndarray:
        """Track i is rows point_bounds[i]:point_bounds[i + 1] of `points`."""
        track = self.points["track"].to_numpy()
        return np.searchsorted(track, np.arange(track[-1] + 2))

    @cached_property
    def segment_bounds(self) -> np.ndarray:
        """Track i is rows segment_bounds[i]:segment_bounds[i + 1] of `segments`: none if it has one point."""
        return np.searchsorted(self.segments["track"].to_numpy(), np.arange(len(self.point_bounds)))

    @cached_property
    def segment_rows(self) -> np.ndarray:
        """For each point, the row of its segment in `segments`, or -1."""
        segment = self.points["segment"].to_numpy()
        return np.where(segment < 0, -1, self.segment_bounds[self.points["track"].to_numpy()] + segment)

    def motion(self, rows: slice = slice(None)) -> np.ndarray:
        """The positions that were analysed, without any drift that was removed: (points, dimensions)."""
        points = self.points.iloc[rows]
        return np.column_stack([points[axis] - points.get(f"drift_{axis}", 0.0) for axis in self.axes])


def tracks_of(result: Result) -> Tracks:
    """The tracks that gave this result, with the calibration that came with them."""
    settings = result.run["settings"]
    given = {
        name: settings[name]
        for name in ("pixel_size", "frame_interval", "exposure", "precision")
        if settings[name]["origin"] in ("user", "file") and not settings[name].get("per_point")
    }
    calibration = Calibration(
        "um" if result.length_unit == "um" else "px",
        **{name: setting["value"] for name, setting in given.items()},
        origins={name: setting["origin"] for name, setting in given.items()},
    )
    return Tracks.from_table(result.points, calibration)
