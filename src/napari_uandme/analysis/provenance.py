"""What run.json says: every setting with its origin, what was left out, and notes for the user."""

import hashlib
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.analysis.description import Setup
from napari_uandme.data.results import FORMAT_VERSION
from napari_uandme.data.steps import StepArrays
from napari_uandme.data.tracks import Tracks
from napari_uandme.network.model import Model


def setting(value: object, origin: str) -> dict[str, Any]:
    return {"value": value, "origin": "unknown" if value is None else origin}


def run_record(tracks: Tracks, steps: StepArrays, setup: Setup, model: Model, chosen: bool) -> dict[str, Any]:
    """`chosen` says whether the model is the user's."""
    calibration, optics, notes = tracks.calibration, setup.optics, list(tracks.notes)
    settings = {
        name: setting(getattr(calibration, name), calibration.origins.get(name, "user"))
        for name in ("pixel_size", "frame_interval", "exposure", "precision")
    }
    if calibration.exposure is None:
        origin = "assumed" if optics.exposure else "estimated"
        settings["exposure"] = setting(optics.exposure * calibration.time_scale, origin)
        notes.append(
            "The exposure was assumed to last the whole frame. If it was a brief flash, D is up to 1.5 times "
            "too high: give the exposure to settle it."
            if optics.exposure
            else "The steps show no motion blur, so the exposure was taken to be a brief flash."
        )
    lateral = setup.error_scales[0]
    if calibration.precision is None:
        settings["precision"] = setting(optics.precision, "estimated") | {"per_point": bool(lateral)}
    if lateral:
        notes.append(
            f"Each point's own error from the file was used, times {optics.precision / lateral[1] ** 0.5:.2g} "
            f"to match the {'steps' if calibration.precision is None else 'localisation error given'}."
        )
    if steps.dimensions == 3:
        settings["precision_z"] = setting(optics.axial_precision, "estimated")
    settings["focal_depth"] = setting(setup.focal_depth, "user")
    if setup.focal_depth:
        notes.append(
            "The states' weights, P(α) and P(K) are corrected for particles that leave the focal depth."
        )
    settings["device"] = setting(model.network.filters.device.type, "estimated")
    settings["model"] = setting(model.name, "user" if chosen else "assumed")
    lone = int((np.diff(steps.point_bounds) == 1).sum())
    return {
        "format_version": FORMAT_VERSION,
        "version": version("napari-uandme"),
        "length_unit": calibration.length_unit,
        "time_unit": calibration.time_unit,
        "settings": settings,
        "hashes": {"inputs": _table_hashes(tracks), "model": model.sha256},
        "counts": {
            "points": len(steps.frame),
            "tracks": len(steps.point_bounds) - 1 - lone,
            "steps": len(steps),
        },
        "left_out": dict(tracks.left_out) | ({"in a track of one point": lone} if lone else {}),
        "notes": notes,
    }


def _table_hashes(tracks: Tracks) -> dict[str, str]:
    """SHA-256 of each field's sorted table, so that a layer has one too, and saving a file anew keeps it."""
    rows = pd.util.hash_pandas_object(tracks.table.drop(columns="source"), index=False).to_numpy()
    edges = np.flatnonzero(np.diff(tracks.table["source"].cat.codes)) + 1
    parts = zip(tracks.sources, np.split(rows, edges), strict=True)
    return {source: hashlib.sha256(part.tobytes()).hexdigest() for source, part in parts}
