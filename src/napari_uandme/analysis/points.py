"""The points table: the input with what was read of each step. A saved result is revised from it alone."""

import numpy as np
import pandas as pd

from napari_uandme.data.diffusion import DIRECTED, IMMOBILE, MOTOR
from napari_uandme.data.points import step_of_points
from napari_uandme.data.steps import StepArrays, owners
from napari_uandme.data.tracks import AXES
from napari_uandme.inference import priors
from napari_uandme.network.prediction import Prediction

KIND_COLUMNS = ("p_immobile", "p_confined", "p_free", "p_directed", "p_steady_velocity")


def points_table(
    table: pd.DataFrame,
    drift: np.ndarray | None,
    steps: StepArrays,
    prediction: Prediction,
    frame_time: float,
) -> pd.DataFrame:
    change = np.zeros(len(table), np.float32)
    change[steps.point] = prediction.change
    kind, moves = list(prediction.kind.T), prediction.kind[:, IMMOBILE] < 0.5
    kind[DIRECTED] = kind[DIRECTED] + kind[MOTOR]
    readings = {
        "step_alpha": prediction.alpha * moves,
        "step_K": (prediction.K / frame_time**prediction.alpha * moves).astype(np.float32),
        **dict(zip(KIND_COLUMNS, kind, strict=True)),
        "step_used": prediction.foreign < priors.FOREIGN,
        "partner_track": prediction.partner,
    }
    shifts = (
        {} if drift is None else {f"drift_{axis}": shift for axis, shift in zip(AXES, drift.T, strict=False)}
    )
    points = table.assign(**shifts, change_probability=change, **per_point(steps, readings))
    points.insert(2, "track", owners(steps.point_bounds).astype(np.int32))
    return points


def per_point(steps: StepArrays, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each point takes the values of the step that leaves it; a track's last, those of the one before."""
    step = step_of_points(steps)
    lone, spread = np.flatnonzero(step < 0), {name: values[step] for name, values in columns.items()}
    for values in spread.values():
        values[lone] = {"f": np.nan, "b": False}.get(values.dtype.kind, -1)
    return spread


def saved_prediction(points: pd.DataFrame, steps: StepArrays, frame_time: float) -> Prediction:
    """The inverse of `points_table`, as far as segments need it."""

    def read(name: str) -> np.ndarray:
        return points[name].to_numpy()[steps.point]

    kind, alpha = np.column_stack([read(name) for name in KIND_COLUMNS]), read("step_alpha")
    kind[:, DIRECTED] = np.maximum(kind[:, DIRECTED] - kind[:, MOTOR], 0)
    K = read("step_K") * frame_time ** alpha.astype(float)
    return Prediction(read("change_probability"), alpha, K, kind, ~read("step_used"), read("partner_track"))


def saved_cuts(points: pd.DataFrame, steps: StepArrays) -> np.ndarray:
    return np.diff(points["segment"].to_numpy()[steps.point], prepend=0) > 0
