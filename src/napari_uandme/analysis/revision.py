"""Changing a finished result without running the network again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_uandme.analysis import tables
from napari_uandme.analysis.measuring import Measured, measure_segments
from napari_uandme.analysis.points import saved_cuts, saved_prediction
from napari_uandme.analysis.provenance import with_optics
from napari_uandme.data.model import Fit
from napari_uandme.data.points import steps_of
from napari_uandme.data.record import Used
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Options
from napari_uandme.data.steps import StepArrays, bounds_of, ranges
from napari_uandme.errors import UandmeError
from napari_uandme.inference import priors
from napari_uandme.inference.experiment import fit_experiment, fit_part, read_states, refit
from napari_uandme.inference.observations import CUT, OPEN, UNCUT, Observations, measure_tracker
from napari_uandme.inference.parts import fit_of, microscope_of, observations_of
from napari_uandme.jobs import Job, Progress, finish, part


def recut(result: Result, cuts: Mapping[int, Sequence[int]], by_hand: bool = True) -> Result:
    """Cut some tracks, given by number, at these frames instead, and estimate them again under the unedited fit."""
    result = upgraded(result)
    record, tracks = result.record, np.array(sorted(cuts))
    starts, ends = result.point_bounds[tracks], result.point_bounds[tracks + 1]
    rows = ranges(starts, ends)
    points = result.points.take(rows)
    steps = steps_of(points, bounds_of(ends - starts), record.error_scales)
    opens = np.zeros(len(steps), bool)
    for i, track in enumerate(tracks):
        frames = steps.frame[steps.point_bounds[i] : steps.point_bounds[i + 1]]
        if len(frames) < 2 or not np.isin(cuts[track], frames[1:-1]).all():
            raise UandmeError("A change point must be one of the track's own points, other than its ends.")
        opens[steps.bounds[i] + np.searchsorted(frames, cuts[track])] = True
    prediction, fit = saved_prediction(points, steps, result.frame_time), record.fit

    def measured(opens: np.ndarray, edited: np.ndarray | bool) -> Measured:
        marks = np.where(edited, np.where(opens, CUT, UNCUT), OPEN)
        seen = Observations.of(
            steps, prediction.partner >= 0, fit.tracker if fit else measure_tracker(steps), marks
        )
        states = read_states(fit, seen.for_reading(steps))
        arguments = fit, microscope_of(result), result.frame_time, record.basis
        return finish(measure_segments(steps, opens, prediction, states, *arguments))

    was_edited = result.segments["edited"].to_numpy(bool)[result.segment_rows[rows[steps.point]]]
    before, after = measured(saved_cuts(points, steps), was_edited), measured(opens, by_hand)
    touched = np.isin(result.segments["track"], tracks)
    renewed = tables.segment_table(points, after, result.points, result.point_bounds, record).assign(
        edited=by_hand
    )
    segments = pd.concat([result.segments[~touched], _with_other_columns(renewed, result.segments[touched])])
    columns = {name: result.points[name].to_numpy().copy() for name in tables.STEP_COLUMNS}
    for name, values in tables.step_columns(after).items():
        columns[name][rows] = values
    old, new = (tables.time_spent(each, result.frame_time)["time"] for each in (before, after))
    assert record.basis
    quantity = result.distributions["quantity"]
    time = result.distributions["probability"] * record.basis.time + new - old
    return replace(
        result,
        points=result.points.assign(**columns),
        segments=segments.sort_values("track", kind="stable", ignore_index=True),
        distributions=result.distributions.assign(
            probability=time.clip(0) / time.clip(0).groupby(quantity).transform("sum")
        ),
        record=replace(record, basis=replace(record.basis, time=float(time.sum()) / 2)),
    )


def with_edits_fitted(result: Result, kept: np.ndarray) -> Result:
    """The states, shares and rates fitted to the `kept` segments, with the change points that were set by hand."""
    untouched = kept.all() and not result.segments["edited"].any()
    if untouched and not result.record.edited_fit:
        return result
    result = upgraded(result)
    fit, edited = result.record.fit, None
    if fit and not untouched and kept.any():
        steps = result.steps()
        seen = observations_of(result, steps, steps.point, fit).for_fitting(
            steps, kept[result.segment_rows[steps.point]]
        )
        try:
            edited = refit(fit, seen)
        except FloatingPointError as error:
            raise UandmeError("The states could not be fitted with this edit, so it was not made.") from error
    record = replace(result.record, edited_fit=edited)
    return replace(result, record=record, **tables.state_tables(record, result.segments))


def upgraded(result: Result) -> Result:
    """A result of format 1 has no fit. It gets one with its own change points and number of states."""
    if result.record.basis:
        return result
    note = (
        "This result was saved before the states were fitted as one model, and its estimates were made again."
    )
    result = finish(_under(fit_of(result), result))
    return replace(result, record=replace(result.record, notes=[*result.record.notes, note]))


def share_states(results: Sequence[Result], options: Options) -> Job[tuple[list[Result], pd.DataFrame]]:
    """Give several results the same states, each with its own shares, D, alpha and rates. Also the pool's states."""
    if len({(result.length_unit, result.time_unit) for result in results}) > 1:
        raise UandmeError(
            "These results are in different units: give the pixel size and frame interval of each."
        )
    try:
        whole, frame_time = yield from part(_pooled_fit(results, options), 0, 0.3)
        shared = []
        for done, result in enumerate(results):
            yield Progress("Fitting each file", 0.3 + 0.7 * done / len(results))
            steps = result.steps()
            seen = observations_of(result, steps, steps.point).for_fitting(steps)
            fit = fit_part(whole, seen, microscope_of(result), result.frame_time / frame_time)
            settings = result.record.settings | {
                "state_names": results[0].record.settings.get("state_names", Used())
            }
            if len(settings["state_names"].value or ()) != len(fit.model):
                settings["state_names"] = Used()
            shared.append(
                finish(_under(fit, replace(result, record=replace(result.record, settings=settings))))
            )
    except FloatingPointError as error:
        raise UandmeError("One set of states could not be fitted to all the files.") from error
    like = next(result for result in shared if result.frame_time == frame_time)
    segments = pd.concat([result.segments for result in shared], ignore_index=True)
    pooled = tables.state_tables(replace(like.record, fit=whole), segments)
    return shared, pooled["summary"].join(
        pooled["states"].drop(columns=pooled["summary"].columns, errors="ignore")
    )


def _pooled_fit(results: Sequence[Result], options: Options) -> Job[tuple[Fit, float]]:
    """To the files with the commonest frame interval and exposure; and that interval."""
    timings = [(result.frame_time, microscope_of(result).exposure) for result in results]
    timing = Counter(timings).most_common(1)[0][0]
    alike = [result for result, own in zip(results, timings, strict=True) if own == timing]
    microscopes, parts = [microscope_of(result) for result in alike], [result.steps() for result in alike]
    precision = float(np.exp(np.mean([np.log(each.precision) for each in microscopes])))
    for own, microscope in zip(parts, microscopes, strict=True):
        own.noise[:] *= (microscope.precision / precision) ** 2 if microscope.precision_given else 1
    given = all(each.precision_given for each in microscopes)
    microscope, steps = (
        replace(microscopes[0], precision=precision, precision_given=given),
        StepArrays.join(parts),
    )
    paired = np.concatenate(
        [r.points["partner_track"].to_numpy()[own.point] >= 0 for r, own in zip(alike, parts, strict=True)]
    )
    seen = Observations.of(steps, paired, measure_tracker(steps)).for_fitting(steps)
    # A state that is faster in one condition must not become two states, which no file alone has.
    telling = np.median([len(own) for own in parts]) >= priors.TELLING_STEPS
    most = max(len(result.summary) for result in results) if telling else priors.MOST_STATES
    return (
        yield from fit_experiment(seen, microscope, options.state_count, options.plain_diffusion, most)
    ), timing[0]


def _under(fit: Fit, result: Result) -> Job[Result]:
    """The same points and change points, measured under another fit."""
    steps, old, record = result.steps(), result.segments, result.record
    states = read_states(fit, observations_of(result, steps, steps.point, fit).for_reading(steps))
    cuts, prediction = (
        saved_cuts(result.points, steps),
        saved_prediction(result.points, steps, result.frame_time),
    )
    measured = yield from measure_segments(
        steps, cuts, prediction, states, fit, fit.microscope, result.frame_time
    )
    settings = with_optics(record.settings, measured, result.frame_time, record.error_scales)
    new = tables.make_result(result.points, measured, result.drift, replace(record, settings=settings))
    others = old.filter(regex="^(?!p_state_)").drop(
        columns=new.segments.columns.drop("edited"), errors="ignore"
    )
    return replace(new, segments=new.segments.assign(**others.reset_index(drop=True)), review=result.review)


def _with_other_columns(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """Columns that estimation does not make describe whole tracks, and carry over."""
    others = old.drop_duplicates("track").set_index("track")[old.columns.difference(new.columns, sort=False)]
    return new.join(others, on="track")
