"""From a table of points to the arrays that the analysis reads."""

import numpy as np
import pandas as pd

from napari_uandme.data.record import ErrorScales
from napari_uandme.data.steps import StepArrays
from napari_uandme.data.tracks import AXES

ERROR_GROUPS = (("x_err", "y_err"), ("z_err",))
ERROR_RANGE = (0.02, 50.0)  # of a point's error variance over the median: fitters report wild values too


def error_scales(table: pd.DataFrame) -> ErrorScales:
    """Lateral and axial: the median and the clipped mean of the file's error variances, if it has any."""
    scales: ErrorScales = []
    for variance in _variances(table):
        if variance is None:
            scales.append(None)
        else:
            median = float(np.nanmedian(variance))
            scales.append([median, float(np.nanmean((variance / median).clip(*ERROR_RANGE))) * median])
    return scales


def steps_of(table: pd.DataFrame, bounds: np.ndarray, scales: ErrorScales) -> StepArrays:
    """Of a tracks or points table in the results' units, less any drift that it holds."""
    position = np.column_stack(
        [table[axis] - table.get(f"drift_{axis}", 0.0) for axis in AXES if axis in table]
    )
    noise = np.ones((len(table), 2), np.float32)
    for column, (variance, scale) in enumerate(zip(_variances(table), scales, strict=True)):
        if variance is not None and scale:
            median, mean = scale
            noise[:, column] = np.nan_to_num((variance / median).clip(*ERROR_RANGE) * median / mean, nan=1.0)
    time = table["time"].to_numpy() if "time" in table else None
    return StepArrays(
        position, table["frame"].to_numpy(), table["source"].cat.codes.to_numpy(), noise, bounds, time
    )


def _variances(table: pd.DataFrame) -> list[np.ndarray | None]:
    groups = [[name for name in names if name in table] for names in ERROR_GROUPS]
    return [(table[names] ** 2).mean(axis=1).to_numpy() if names else None for names in groups]


def step_of_points(steps: StepArrays) -> np.ndarray:
    """The step that leaves each point, or else the one that reaches it, or else -1."""
    step = np.full(len(steps.frame), -1)
    step[steps.point + 1] = step[steps.point] = np.arange(len(steps))
    return step
