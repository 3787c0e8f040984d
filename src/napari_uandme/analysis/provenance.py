"""The record of a run: every setting with its origin, what was left out, and what the user should know."""

import hashlib
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from napari_uandme.analysis.measuring import Measured
from napari_uandme.data.model import Fit
from napari_uandme.data.record import ErrorScales, Hashes, Origin, Record, Used
from napari_uandme.data.settings import CALIBRATION, Calibration, Options
from napari_uandme.data.steps import StepArrays
from napari_uandme.data.tracks import Tracks
from napari_uandme.inference import priors
from napari_uandme.inference.experiment import name_mechanism
from napari_uandme.network.model import Model
from napari_uandme.network.prediction import Prediction
from napari_uandme.tracking.drift import Correction

FAILED = (
    "The states could not be fitted, so there are no shares or rates, and each segment was measured alone."
)


def make_record(
    tracks: Tracks,
    options: Options,
    steps: StepArrays,
    scales: ErrorScales,
    prediction: Prediction,
    measured: Measured,
    model: Model,
    passed_over: str | None,
    drift: Correction,
) -> Record:
    """`passed_over` is why the user's model was not used, if it was not."""
    calibration, fit = tracks.calibration, measured.mixture.fit
    settings = {
        name: _given(getattr(calibration, name), calibration.origins.get(name)) for name in CALIBRATION
    }
    settings |= {
        name: _given(getattr(options, name) or None) for name in ("focal_depth", "states", "plain_diffusion")
    }
    settings |= {
        "state_names": _given(list(options.state_names) or None),
        "device": Used(model.network.device.type, "estimated"),
        "model": Used(model.name, "user" if options.model and not passed_over else "assumed"),
        "drift": Used(options.drift, "assumed" if options.drift == "auto" else "user"),
    }
    settings = with_optics(settings, measured, calibration.time_scale, scales)
    notes = [*tracks.notes, *_notes(fit, calibration, scales), *drift.notes, *model.notes]
    if options.model and passed_over:
        notes.append(
            f"The generalist was used in place of {Path(options.model).name}, because {passed_over}."
        )
    mechanism, mechanisms = name_mechanism(fit, prediction.mechanisms, steps.bounds)
    lone = int((np.diff(steps.point_bounds) == 1).sum())
    return Record(
        version("napari-uandme"),
        calibration.length_unit,
        calibration.time_unit,
        settings,
        Hashes(_table_hashes(tracks), model.sha256),
        dict(tracks.left_out) | ({"in a track of one point": lone} if lone else {}),
        notes,
        mechanisms,
        mechanism,
        _warnings(fit, options, mechanism) if fit else [FAILED],
        tracks.grid,
        scales,
    )


def with_optics(
    settings: dict[str, Used], measured: Measured, frame_time: float, scales: ErrorScales
) -> dict[str, Used]:
    """The settings with the error and the exposure as they were estimated, wherever they were not given."""
    optics, fit = measured.mixture.optics, measured.mixture.fit
    precision = float(fit.precision[0]) if fit else optics.precision
    found = {
        "exposure": Used(optics.exposure * frame_time, "estimated" if fit else "assumed"),
        "precision": Used(precision, "estimated", per_point=bool(scales[0])),
    }
    if measured.segments.steps.dimensions == 3:
        found["precision_z"] = Used(precision * optics.axial_precision / optics.precision, "estimated")
    return settings | {name: used for name, used in found.items() if not settings.get(name, Used()).is_given}


def _given(value: object, origin: Origin | str | None = None) -> Used:
    return Used() if value is None else Used(value, "file" if origin == "file" else "user")


def _notes(fit: Fit | None, calibration: Calibration, scales: ErrorScales) -> list[str]:
    if fit is None:
        return []
    notes = []
    if calibration.exposure is None:
        notes.append(
            f"The exposure was not given. The steps put it between {fit.exposure[1]:.0%} and {fit.exposure[2]:.0%} of "
            "a frame, and the intervals include that doubt: give it to narrow them."
        )
    if lateral := scales[0]:
        notes.append(
            f"Each point's own error from the file was used, times {fit.precision[0] / lateral[1] ** 0.5:.2g} "
            f"to match the {'steps' if calibration.precision is None else 'localisation error given'}."
        )
    if fit.focal_depth and len(fit.model) > 1:
        notes.append(
            "Fast molecules are lost sooner than slow ones, and the shares, P(α) and P(K) are corrected for that."
        )
    return notes


def _warnings(fit: Fit, options: Options, mechanism: str) -> list[str]:
    count, evidence, warnings = len(fit.model), fit.doubts.evidence, []
    better = max(evidence, key=evidence.__getitem__)
    if options.state_count and evidence[better] > priors.STATE_COST:
        warnings.append(
            f"The data favour {better} {'state' if better == 1 else 'states'} over the {count} that you asked for."
        )
    elif fit.doubts.misfit:
        warnings.append(
            "The steps vary more than these states explain, but too briefly or gradually to make another state. "
            "Take D and α as averages, and check the tracking."
        )
    if fit.doubts.switching > priors.SURE and mechanism == "unclear":
        warnings.append(
            "Wrong links may be as common as switches, so the rates could be too high: track more sparsely."
        )
    return warnings


def _table_hashes(tracks: Tracks) -> dict[str, str]:
    """SHA-256 of each field's sorted table, so that a layer has one too, and saving a file anew keeps it."""
    rows = pd.util.hash_pandas_object(tracks.table.drop(columns="source"), index=False).to_numpy()
    edges = np.flatnonzero(np.diff(tracks.table["source"].cat.codes)) + 1
    parts = zip(tracks.sources, np.split(rows, edges), strict=True)
    return {source: hashlib.sha256(part.tobytes()).hexdigest() for source, part in parts}
