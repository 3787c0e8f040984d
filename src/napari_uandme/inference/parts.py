"""Fits to a finished result's steps: with its hand edits, or to a part of them."""

from dataclasses import replace

import numpy as np

from napari_uandme.data.model import Fit, Microscope
from napari_uandme.data.results import Result
from napari_uandme.data.steps import StepArrays
from napari_uandme.errors import UandmeError
from napari_uandme.inference.experiment import fit_experiment, fit_part
from napari_uandme.inference.observations import CUT, UNCUT, Observations, measure_tracker
from napari_uandme.jobs import finish


def microscope_of(result: Result) -> Microscope:
    if result.record.fit:
        return result.record.fit.microscope
    exposure, precision = (result.record.settings[name] for name in ("exposure", "precision"))
    share = min(exposure.value / result.frame_time, 1) if exposure.is_given else None
    given = precision.is_given and precision.value > 0
    return Microscope(
        share, precision.value or 1e-3 * result.motion().std(), given, result.setting("focal_depth")
    )


def observations_of(
    result: Result, steps: StepArrays, points: np.ndarray, fit: Fit | None = None
) -> Observations:
    """Of some of a result's `steps`, which leave these `points`. Tracks that were cut by hand switch only there."""
    rows = result.segment_rows[points]
    edited = result.segments["edited"].to_numpy(bool)[rows]
    opens = (np.diff(rows, prepend=-1) != 0) & (result.points["segment"].to_numpy()[points] > 0)
    paired = result.points["partner_track"].to_numpy()[points] >= 0
    marks = np.where(opens, CUT, UNCUT) * edited
    return Observations.of(steps, paired, fit.tracker if fit else measure_tracker(steps), marks)


def fit_of(result: Result) -> Fit:
    """The result's own; or, if it has none, a new one with as many states."""
    if result.fit:
        return result.fit
    steps = result.steps()
    seen = observations_of(result, steps, steps.point).for_fitting(steps)
    try:
        return finish(fit_experiment(seen, microscope_of(result), len(result.summary)))
    except FloatingPointError as error:
        raise UandmeError("The states could not be fitted to these tracks.") from error


def fit_shown(
    result: Result, whole: Fit, steps: StepArrays, rows: np.ndarray, intervals: bool = False
) -> Fit | None:
    """To the segments in these `rows` alone, or None if that fails. `steps` are all of the result's."""
    excluded = result.segments.get("excluded", np.zeros(len(result.segments), bool))
    if np.array_equal(rows, np.flatnonzero(~np.asarray(excluded, bool))):
        return whole
    if not len(rows):
        return None
    # Their fields whole, since the other spots are what makes links go wrong.
    track, field = result.segments["track"].to_numpy()[rows], steps.field[steps.point_bounds[:-1]]
    first, end = np.searchsorted(field, [field[track[0]], field[track[-1]] + 1])
    part = steps.take(np.arange(first, end))
    part = replace(part, field=part.field - part.field[0])
    points = part.point + steps.point_bounds[first]
    seen = observations_of(result, part, points, whole)
    try:
        return fit_part(
            whole, seen.for_fitting(part, np.isin(result.segment_rows[points], rows)), intervals=intervals
        )
    except FloatingPointError:
        return None
