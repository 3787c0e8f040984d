"""Changing a finished result without running the network again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_uandme.analysis.description import Description, Setup, describe
from napari_uandme.analysis.points import segments_of, steps_of
from napari_uandme.data.results import Result
from napari_uandme.data.steps import bounds_of, ranges
from napari_uandme.errors import UandmeError
from napari_uandme.inference.likelihood import Optics
from napari_uandme.inference.mixture import LOGIT, Mixture
from napari_uandme.inference.population import FIT_CELLS, Population, fit_population
from napari_uandme.inference.segments import Segments
from napari_uandme.jobs import Job, Progress, finish, part


def recut(result: Result, cuts: Mapping[int, Sequence[int]]) -> Result:
    """Cut some tracks, given by number, at these frames instead, and estimate them again."""
    if not cuts:
        return result
    setup, tracks = Setup.of(result), np.array(sorted(cuts))
    starts, ends = result.point_bounds[tracks], result.point_bounds[tracks + 1]
    rows = ranges(starts, ends)
    points = result.points.take(rows)
    old = _saved_segments(points, bounds_of(ends - starts), setup)
    steps, opens = old.steps, np.zeros(len(old.steps), bool)
    for i, track in enumerate(tracks):
        frames = steps.frame[steps.point_bounds[i] : steps.point_bounds[i + 1]]
        if len(frames) < 2 or not np.isin(cuts[track], frames[1:-1]).all():
            raise UandmeError("A change point must be one of the track's own points, other than its ends.")
        opens[steps.bounds[i] + np.searchsorted(frames, cuts[track])] = True
    before, after = (
        finish(describe(points, each, setup)) for each in (old, segments_of(points, steps, opens))
    )

    edited = np.isin(result.segments["track"], tracks)
    renewed = _with_other_columns(after.segments.assign(edited=True), result.segments[edited])
    segments = pd.concat([result.segments[~edited], renewed]).sort_values(
        "track", kind="stable", ignore_index=True
    )
    point_segment = result.points["segment"].to_numpy().copy()
    point_segment[rows] = after.point_segment
    component_time = np.array(result.run["population"]["component_time"])
    time = result.distributions["probability"] * component_time.sum()
    time += after.distribution_time["time"] - before.distribution_time["time"]
    component_time += after.component_time - before.component_time
    return Description(
        segments, point_segment, component_time, after.distribution_time.assign(time=time)
    ).into(result, setup)


def share_states(results: Sequence[Result]) -> Job[list[Result]]:
    """Fit one mixture to several results, each with its own optics, so that their states are the same."""
    if len({(result.length_unit, result.time_unit) for result in results}) > 1:
        raise UandmeError(
            "These results are in different units: give the pixel size and frame interval of each."
        )
    yield Progress("Finding the shared states", 0.0)
    reference = float(np.median([result.frame_time for result in results]))
    setups, experiments = [], []
    for result in results:
        setup = Setup.of(result)
        setups.append(replace(setup, optics=replace(setup.optics, frame=result.frame_time / reference)))
        experiments.append((_saved_segments(result.points, result.point_bounds, setup), setups[-1].optics))
    population = fit_population(experiments)
    shared = []
    for i, (result, (segments, _)) in enumerate(zip(results, experiments, strict=True)):
        setup = replace(setups[i], population=_with_own_weights(population, segments, setups[i].optics))
        found = yield from part(
            describe(result.points, segments, setup), i / len(results), (i + 1) / len(results)
        )
        kept = result.segments.filter(regex="^(?!p_state_)")
        shared.append(replace(found, segments=_with_other_columns(found.segments, kept)).into(result, setup))
    return shared


def _with_own_weights(population: Population, segments: Segments, optics: Optics) -> Population:
    """The same components, in the proportions of one experiment. Pooled ones would hide its differences."""
    mixture = population.mixture
    most = FIT_CELLS // mixture.grid.size
    evidence = segments.sample(300 * most, most, longest=1000).evidence(mixture.grid, optics)
    likelihoods, pooled = (
        mixture.likelihoods(evidence),
        mixture.weights(evidence.log_length)[:, :-1].mean(axis=0),
    )
    mixture = Mixture(mixture.grid, mixture.parameters.copy())
    for _ in range(60):  # expectation-maximisation, with the pooled weights counting as one segment
        weights = mixture.weights(evidence.log_length)
        joint = weights * likelihoods
        found = (joint / joint.sum(axis=1, keepdims=True))[:, :-1].sum(axis=0)
        mixture.parameters[:, LOGIT] += np.log((found + pooled) / (weights[:, :-1].sum(axis=0) + pooled))
    return replace(population, mixture=mixture)


def _saved_segments(points: pd.DataFrame, bounds: np.ndarray, setup: Setup) -> Segments:
    steps = steps_of(points, bounds, setup.error_scales)
    return segments_of(points, steps, np.diff(points["segment"].to_numpy()[steps.point], prepend=0) > 0)


def _with_other_columns(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """Columns that estimation does not make describe whole tracks, and carry over."""
    others = old.drop_duplicates("track").set_index("track")[old.columns.difference(new.columns, sort=False)]
    return new.join(others, on="track")
