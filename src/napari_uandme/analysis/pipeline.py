"""Tracks in, result out: drift, network, change points, localisation error, mixture, segments."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_uandme.analysis import provenance
from napari_uandme.analysis.description import Setup, describe
from napari_uandme.analysis.points import error_scales, points_table, segments_of, steps_of
from napari_uandme.analysis.revision import recut, share_states
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Calibration, Options
from napari_uandme.data.steps import StepArrays
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.inference.change_points import cuts_of, mechanism_probabilities
from napari_uandme.inference.optics import estimate_optics
from napari_uandme.inference.population import fit_population
from napari_uandme.jobs import Job, Progress, part
from napari_uandme.network.model import Model
from napari_uandme.network.prediction import predict
from napari_uandme.network.suitability import fingerprint, mismatch
from napari_uandme.tracking.drift import correct_drift

__all__ = ["analyse", "recut", "share_states"]


def analyse(tracks: Tracks, options: Options | None = None) -> Job[Result]:
    """Analyse the fields of view of one experiment."""
    options, calibration = options or Options(), tracks.calibration
    yield Progress("Looking for drift", 0.0)
    table = tracks.in_result_units().table
    scales = error_scales(table)
    steps = steps_of(table, tracks.bounds, scales)
    _check(steps, options)
    correction = correct_drift(steps, tracks.sources, options.drift)
    if correction.shift is not None:
        table = table.assign(
            **{f"drift_{axis}": correction.shift[:, i] for i, axis in enumerate(tracks.axes)}
        )
        steps = steps_of(table, tracks.bounds, scales)

    yield Progress("Finding change points", 0.05)
    model, model_note = _suitable_model(options, steps, calibration)
    prediction = yield from part(
        predict(model.network, steps, calibration.precision, calibration.exposure_share), 0.05, 0.55
    )
    points = points_table(table, steps, prediction, calibration.time_scale)
    segments = segments_of(points, steps, cuts_of(prediction, steps.bounds))
    mechanisms, first_precisions = prediction.mechanisms, prediction.precisions
    del prediction

    yield Progress("Estimating the localisation error", 0.55)
    optics = estimate_optics(segments, calibration, first_precisions, scales)
    yield Progress("Finding the states", 0.65)
    population = fit_population([(segments, optics)])
    setup = Setup(population, optics, scales, calibration.time_scale, options.focal_depth)
    described = yield from part(describe(points, segments, setup), 0.75, 0.9 if options.processes else 1.0)

    run = provenance.run_record(tracks, steps, setup, model, options.model is not None and not model_note)
    run["settings"]["drift"] = provenance.setting(
        options.drift, "assumed" if options.drift == "auto" else "user"
    )
    run["mechanisms"] = mechanism_probabilities(
        mechanisms, int(np.sum(np.diff(segments.track) == 0)), steps.bounds
    )
    run["notes"] += correction.notes + model_note
    empty = pd.DataFrame()
    result = described.into(Result(points, empty, empty, empty, correction.table, run), setup)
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
    if not steps.delta.any():
        raise UandmeError("No track ever changes position, so there is no motion to analyse.")
    if options.focal_depth and steps.dimensions == 3:
        raise UandmeError("The focal depth corrects 2D tracks only, and these are 3D: leave it out.")


def _suitable_model(options: Options, steps: StepArrays, calibration: Calibration) -> tuple[Model, list[str]]:
    """The chosen model, or else the generalist and a note on why."""
    model = Model.load(options.model, options.device)
    if options.model and (tuned := model.record.get("fingerprint")):
        reason = mismatch(tuned, fingerprint(steps, calibration))
        if reason:
            note = f"The generalist was used in place of {Path(options.model).name}, because {reason}."
            return Model.load(None, options.device), [note]
    return model, []
