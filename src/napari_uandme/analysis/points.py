"""The points table: the input with the network's predictions. All later stages work from it alone."""

import numpy as np
import pandas as pd

from napari_uandme.data.diffusion import DIRECTED, IMMOBILE, MOTOR
from napari_uandme.data.steps import StepArrays, owners
from napari_uandme.data.tracks import AXES
from napari_uandme.inference.segments import Segments
from napari_uandme.network.prediction import Prediction

FOREIGN = 0.4  # a step this likely to be stray, or of another state, is left out of the estimates
ERROR_GROUPS = (("x_err", "y_err"), ("z_err",))
ERROR_RANGE = (0.02, 50.0)  # of a point's error variance over the median: fitters report wild values too
KIND_COLUMNS = ("p_immobile", "p_confined", "p_free", "p_directed", "p_steady_velocity")


def error_scales(table: pd.DataFrame) -> list[list[float] | None]:
    """Lateral and axial: the median and the clipped mean of the file's error variances, if it has any."""
    scales: list[list[float] | None] = []
    for variance in _variances(table):
        if variance is None:
            scales.append(None)
        else:
            median = float(np.nanmedian(variance))
            scales.append([median, float(np.nanmean((variance / median).clip(*ERROR_RANGE))) * median])
    return scales


def steps_of(table: pd.DataFrame, bounds: np.ndarray, scales: list[list[float] | None]) -> StepArrays:
    """Of a tracks or points table in the results' units, less any drift that it holds."""
    position = np.column_stack(
        [table[axis] - table.get(f"drift_{axis}", 0.0) for axis in AXES if axis in table]
    )
    noise = np.ones((len(table), 2), np.float32)
    for column, (variance, scale) in enumerate(zip(_variances(table), scales, strict=True)):
        if variance is not None and scale:
            median, mean = scale
            noise[:, column] = np.nan_to_num((variance / median).clip(*ERROR_RANGE) * median / mean, nan=1.0)
    return StepArrays(
        position, table["frame"].to_numpy(), table["source"].cat.codes.to_numpy(), noise, bounds
    )


def _variances(table: pd.DataFrame) -> list[np.ndarray | None]:
    groups = [[name for name in names if name in table] for names in ERROR_GROUPS]
    return [(table[names] ** 2).mean(axis=1).to_numpy() if names else None for names in groups]


def points_table(
    table: pd.DataFrame, steps: StepArrays, prediction: Prediction, frame_time: float
) -> pd.DataFrame:
    """Each point takes the predictions for the step that leaves it; a track's last, those of the one before."""
    step = step_of_points(steps)
    lone = np.flatnonzero(step < 0)

    def spread(values: np.ndarray, blank: float = np.nan) -> np.ndarray:
        per_point = values[step]
        per_point[lone] = blank
        return per_point

    change = np.zeros(len(table), np.float32)
    change[steps.point] = prediction.change
    kind, moves = list(prediction.kind.T), prediction.kind[:, IMMOBILE] < 0.5
    kind[DIRECTED] = kind[DIRECTED] + kind[MOTOR]
    points = table.assign(
        change_probability=change,
        step_alpha=spread(prediction.alpha * moves),
        step_K=spread((prediction.K / frame_time**prediction.alpha * moves).astype(np.float32)),
        **{name: spread(values) for name, values in zip(KIND_COLUMNS, kind, strict=True)},
        step_used=spread(prediction.foreign < FOREIGN, False),
        partner_track=spread(prediction.partner, -1),
    )
    points.insert(2, "track", owners(steps.point_bounds).astype(np.int32))
    return points


def step_of_points(steps: StepArrays) -> np.ndarray:
    """The step that leaves each point, or else the one that reaches it, or else -1."""
    step = np.full(len(steps.frame), -1)
    step[steps.point + 1] = step[steps.point] = np.arange(len(steps))
    return step


def segments_of(points: pd.DataFrame, steps: StepArrays, cuts: np.ndarray) -> Segments:
    """`cuts` says of each step whether a segment starts with it."""
    kind = np.column_stack([points[name].to_numpy()[steps.point] for name in KIND_COLUMNS])
    kind[:, DIRECTED] = np.maximum(kind[:, DIRECTED] - kind[:, MOTOR], 0)
    return Segments.cut(steps, cuts, points["step_used"].to_numpy()[steps.point], kind)
