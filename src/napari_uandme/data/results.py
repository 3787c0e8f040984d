"""What an analysis found. docs/results.md describes every column."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.model import Fit
from napari_uandme.data.points import steps_of
from napari_uandme.data.record import Record, Used, to_json
from napari_uandme.data.settings import CALIBRATION, Calibration
from napari_uandme.data.steps import StepArrays
from napari_uandme.data.tracks import AXES, Tracks

FORMAT_VERSION = 2


@dataclass(frozen=True, eq=False)
class Result:
    """An analysed experiment. Every length and time in its tables is in the results' units.

    Tracks are numbered from 0 in the `track` column of `points` and `segments`, which are sorted by it. A point's
    `segment`, `state` and so on are those of the step that leaves it; a track's last point takes the last step's,
    and a track of one point has -1. States count from 0, slowest first.
    """

    points: pd.DataFrame
    segments: pd.DataFrame
    summary: pd.DataFrame
    rates: pd.DataFrame
    states: pd.DataFrame
    distributions: pd.DataFrame
    drift: pd.DataFrame
    record: Record
    review: dict[str, Any] = field(
        default_factory=dict
    )  # what the user added: hand edits, exclusions, regions

    @property
    def run(self) -> dict[str, Any]:
        """The content of run.json, for users."""
        tracks, fit = int(np.count_nonzero(np.diff(self.segment_bounds))), self.fit
        counts = {
            "points": len(self.points),
            "tracks": tracks,
            "steps": len(self.points) - len(self.point_bounds) + 1,
        }
        counts |= {"segments": len(self.segments), "states": len(self.summary)}
        found = {}
        if fit:
            found = {
                "evidence": fit.doubts.evidence,
                "tracker": {"search_radius": fit.search_radius, "wrong_links": fit.wrong_links},
                "precisions": dict(zip(self.sources, fit.field_precisions, strict=True)),
            }
        return {"format_version": FORMAT_VERSION, "counts": counts} | to_json(found) | to_json(self.record)

    @property
    def fit(self) -> Fit | None:
        """The one model from which the states, shares and rates come."""
        return self.record.edited_fit or self.record.fit

    @property
    def sources(self) -> list[str]:
        return list(self.points["source"].cat.categories)

    @property
    def axes(self) -> list[str]:
        return [axis for axis in AXES if axis in self.points]

    @property
    def length_unit(self) -> str:
        return self.record.length_unit

    @property
    def time_unit(self) -> str:
        return self.record.time_unit

    @property
    def frame_time(self) -> float:
        return self.record.frame_time

    def setting(self, name: str) -> Any:
        """The value that the analysis used, or None."""
        return self.record.settings.get(name, Used()).value

    def steps(self) -> StepArrays:
        return steps_of(self.points, self.point_bounds, self.record.error_scales)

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
    given = {
        name: used
        for name in CALIBRATION
        if (used := result.record.settings[name]).is_given and not used.per_point
    }
    calibration = Calibration(
        "um" if result.length_unit == "um" else "px",
        **{name: used.value for name, used in given.items()},
        origins={name: used.origin for name, used in given.items()},
    )
    return Tracks.from_table(result.points, calibration, grid=result.record.grid)
