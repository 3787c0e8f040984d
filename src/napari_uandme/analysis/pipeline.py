"""Tracks in, result out: drift, the network, the experiment's model, change points, segments."""

from dataclasses import replace

import numpy as np
import pandas as pd

from napari_uandme.analysis import provenance
from napari_uandme.analysis.measuring import measure_segments
from napari_uandme.analysis.points import points_table
from napari_uandme.analysis.tables import make_result
from napari_uandme.data.model import Microscope
from napari_uandme.data.points import error_scales, steps_of
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Calibration, Options
from napari_uandme.data.steps import StepArrays
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.inference.change_points import find_change_points
from napari_uandme.inference.experiment import fit_experiment, read_states
from napari_uandme.inference.observations import Observations, measure_tracker
from napari_uandme.inference.weighing import weigh_changes
from napari_uandme.jobs import Job, Progress, part
from napari_uandme.network.model import Model
from napari_uandme.network.prediction import predict
from napari_uandme.network.suitability import fingerprint, mismatch
from napari_uandme.tracking.drift import correct_drift


def analyse(tracks: Tracks, options: Options | None = None) -> Job[Result]:
    """Analyse the fields of view of one experiment. Until the tables are made, times are in frames."""
    options, calibration = options or Options(), tracks.calibration
    table = tracks.in_result_units().table
    scales = error_scales(table)
    steps = steps_of(table, tracks.bounds, scales)
    _check(steps, options)

    yield Progress("Looking for drift", 0.0)
    drift = correct_drift(steps, tracks.sources, options.drift)
    if drift.shift is not None:
        steps = replace(steps, position=steps.position - drift.shift)

    # The network reads each step.
    yield Progress("Reading the tracks", 0.05)
    model, passed_over = _suitable_model(options, steps, calibration)
    exposure = calibration.exposure_share
    prediction = yield from part(predict(model.network, steps, calibration.precision, exposure), 0.05, 0.4)

    # One model is fitted to the whole experiment.
    tracker = measure_tracker(steps)
    precision = prediction.precision if calibration.precision is None else calibration.precision
    precision = max(precision, 0.01 * min(prediction.precision, tracker.unit))  # never zero
    microscope = Microscope(exposure, precision, calibration.precision is not None, options.focal_depth)
    seen = Observations.of(steps, prediction.partner >= 0, tracker)
    try:
        job = fit_experiment(
            seen.for_fitting(steps), microscope, options.state_count, options.plain_diffusion
        )
        fit = yield from part(job, 0.4, 0.7)
    except FloatingPointError:
        fit = None
    states = read_states(fit, seen.for_reading(steps))
    del seen

    # The two together place the change points, unless the network was tuned and knows the states itself.
    if fit and "fingerprint" not in model.record:
        change = yield from part(weigh_changes(prediction, fit, states, steps.bounds), 0.7, 0.75)
        prediction = replace(prediction, change=change)
    cuts = find_change_points(prediction.change, steps.bounds)

    # Each segment is measured, with its state as the prior.
    measuring = measure_segments(steps, cuts, prediction, states, fit, microscope, calibration.time_scale)
    measured = yield from part(measuring, 0.75, 0.9 if options.processes else 1.0)

    record = provenance.make_record(
        tracks, options, steps, scales, prediction, measured, model, passed_over, drift
    )
    points = points_table(table, drift.shift, steps, prediction, calibration.time_scale)
    result = make_result(points, measured, drift.table, record)
    if options.processes:
        from napari_uandme.processes.classification import classify

        found = yield from part(classify(steps, options.device), 0.9, 1.0)
        per_segment = found.take(result.segments["track"]).reset_index(drop=True)
        result = replace(result, segments=pd.concat([result.segments, per_segment], axis=1))
    return result


def _check(steps: StepArrays, options: Options) -> None:
    if not len(steps):
        raise UandmeError(
            "Every track has only one point, so there is no motion to analyse: link them first."
        )
    if not np.any(steps.delta):
        raise UandmeError("No track ever changes position, so there is no motion to analyse.")
    if options.focal_depth and steps.dimensions == 3:
        raise UandmeError("The focal depth corrects 2D tracks only, and these are 3D: leave it out.")


def _suitable_model(
    options: Options, steps: StepArrays, calibration: Calibration
) -> tuple[Model, str | None]:
    """The chosen model; or else the generalist, and why the chosen one was passed over."""
    model = Model.load(options.model, options.device)
    tuned = model.record.get("fingerprint")
    if options.model and tuned and (reason := mismatch(tuned, fingerprint(steps, calibration))):
        return Model.load(None, options.device), reason
    return model, None
