"""Whether a tuned model suits some tracks. It knows one experiment, and may do harm on another."""

from typing import Any

import numpy as np

from napari_uandme.data.settings import Calibration
from napari_uandme.data.steps import StepArrays

SPEED_FACTOR = 1.5  # between typical step lengths


def fingerprint(steps: StepArrays, calibration: Calibration) -> dict[str, Any]:
    stride = len(steps) // 200_000 + 1
    length = np.linalg.norm(steps.delta[::stride], axis=1) / np.sqrt(steps.gap[::stride])
    typical = np.quantile(length[length > 0], [0.15, 0.5, 0.85]) if length.any() else np.ones(3)
    return {
        "dimensions": steps.dimensions,
        "exposure": calibration.exposure_share,
        "length_unit": calibration.length_unit,
        "steps": typical.tolist(),
    }


def mismatch(tuned: dict[str, Any], data: dict[str, Any]) -> str | None:
    """How the data differ from those that the model was tuned on, if they do."""
    if tuned["dimensions"] != data["dimensions"]:
        return f"it was tuned on {tuned['dimensions']}D tracks and these are {data['dimensions']}D"
    if None not in (tuned["exposure"], data["exposure"]) and abs(tuned["exposure"] - data["exposure"]) > 0.3:
        return (
            f"it was tuned for an exposure of {tuned['exposure']:.0%} of a frame, not {data['exposure']:.0%}"
        )
    ratio = np.log(data["steps"]) - np.log(tuned["steps"])
    if tuned["length_unit"] != data["length_unit"]:
        ratio -= ratio.mean()
    if np.abs(ratio).max() > np.log(SPEED_FACTOR):
        return f"these tracks' steps differ {np.exp(np.abs(ratio).max()):.1f}-fold from those it was tuned on"
    return None
