"""Segments and a fitted population, as a result's tables."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from napari_uandme.analysis.points import step_of_points
from napari_uandme.analysis.tables import distribution_table, segment_table, state_table
from napari_uandme.data.results import Result
from napari_uandme.inference.likelihood import Optics
from napari_uandme.inference.population import Population
from napari_uandme.inference.posterior import posteriors
from napari_uandme.inference.segments import Segments
from napari_uandme.jobs import Job


@dataclass(frozen=True, eq=False)
class Setup:
    """All that estimating a segment needs beyond its points. A result keeps it, so that tracks can be re-cut."""

    population: Population
    optics: Optics
    error_scales: list[list[float] | None]
    frame_time: float
    focal_depth: float | None

    @property
    def grid_time(self) -> float:
        """The mixture's unit of time, in the results' unit."""
        return self.frame_time / self.optics.frame

    @classmethod
    def of(cls, result: Result) -> Self:
        saved = result.run["population"]
        population, optics = Population.from_json(saved), Optics(**saved["optics"])
        return cls(
            population, optics, saved["error_scales"], result.frame_time, result.setting("focal_depth")
        )

    def to_json(self) -> dict[str, Any]:
        return self.population.to_json() | {"optics": asdict(self.optics), "error_scales": self.error_scales}


@dataclass(frozen=True, eq=False)
class Description:
    segments: pd.DataFrame
    point_segment: np.ndarray
    component_time: np.ndarray
    distribution_time: pd.DataFrame  # quantity, value, time

    def into(self, result: Result, setup: Setup) -> Result:
        """The result with these segments, and the states and distributions that follow."""
        partner = self.segments["partner_track"].to_numpy()
        ids = result.points["track_id"].take(result.point_bounds[partner.clip(0)]).reset_index(drop=True)
        segments = self.segments.assign(
            partner_track_id=ids.convert_dtypes().where(partner >= 0),
            edited=self.segments.get("edited", False),
            length_unit=result.length_unit,
            time_unit=result.time_unit,
        )
        time = self.distribution_time["time"].clip(lower=0)
        probability = time / time.groupby(self.distribution_time["quantity"]).transform("sum")
        states = state_table(
            setup.population, self.component_time, segments, setup.frame_time, setup.grid_time
        )
        run = result.run | {
            "counts": result.run["counts"] | {"segments": len(segments), "states": states["state"].nunique()},
            "population": setup.to_json() | {"component_time": self.component_time.tolist()},
        }
        return replace(
            result,
            points=result.points.assign(segment=self.point_segment),
            segments=segments,
            states=states,
            distributions=self.distribution_time.drop(columns="time").assign(probability=probability),
            run=run,
        )


def describe(points: pd.DataFrame, segments: Segments, setup: Setup) -> Job[Description]:
    """`points` are those of `segments.steps`."""
    population, optics, steps = setup.population, setup.optics, segments.steps
    posterior, totals = yield from posteriors(
        segments, population, optics, setup.grid_time, setup.focal_depth
    )
    noise = np.sum(
        np.square([optics.precision, optics.precision, optics.axial_precision][: steps.dimensions])
    )
    table = segment_table(points, segments, posterior, population, setup.frame_time, setup.grid_time, noise)
    per_step = np.append(np.repeat(table["segment"].to_numpy(), segments.lengths), -1).astype(np.int32)
    distributions = distribution_table(population, totals, setup.grid_time)
    return Description(table, per_step[step_of_points(steps)], totals.components, distributions)
