"""A few numbers for each cell or region, each from a fit to its own steps."""

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.inference import priors
from napari_uandme.inference.parts import fit_of, fit_shown


def time_sums(result: Result, shown: np.ndarray, by: list[str]) -> pd.DataFrame:
    """Estimates times tracked time, for each group of segments. They add up across files; `means` divides again."""
    whole, steps, segments = (
        fit_of(result),
        result.steps(),
        result.segments.assign(row=np.arange(len(shown)))[shown],
    )
    sums = []
    for names, group in segments.groupby(by, observed=True) if by else [((), segments)]:
        time = (group["end_frame"] - group["start_frame"]).sum() * result.frame_time
        row = dict(zip(by, names, strict=True)) | {"tracks": group["track"].nunique(), "segments": len(group)}
        row |= {"tracked_time": time, "changes": (group["segment"] > 0).sum()}
        if fit := fit_shown(result, whole, steps, group["row"].to_numpy()):
            in_state = time * fit.share[:, 0]
            told = in_state * (fit.steps >= priors.FEWEST_STEPS)
            mobile, D = told * ~fit.model.immobile, fit.K[:, 0] / result.frame_time
            row |= {"time": time, "D": in_state @ fit.mean_K / result.frame_time}
            row |= {"mobile_time": mobile.sum(), "alpha": mobile @ fit.alpha[:, 0]}
            for state, values in enumerate(zip(in_state, told, told * D, strict=True)):
                row |= dict(zip((f"time_{state}", f"told_{state}", f"D_{state}"), values, strict=True))
        sums.append(row if fit and fit.steps.sum() >= priors.FEWEST_STEPS else row | {"time": 0, "D": 0})
    per_state = [f"{name}_{state}" for name in ("time", "told", "D") for state in range(len(result.summary))]
    numbers = [
        "tracks",
        "segments",
        "tracked_time",
        "changes",
        "time",
        "D",
        "mobile_time",
        "alpha",
        *per_state,
    ]
    return pd.DataFrame(sums, columns=[*by, *numbers]).fillna(dict.fromkeys(numbers, 0))


def means(sums: pd.DataFrame, states: int) -> pd.DataFrame:
    """The measures for each row of `time_sums`. One that has too few steps is blank."""

    def ratio(top: pd.Series, bottom: str) -> pd.Series:
        return top / sums[bottom].where(sums[bottom] > 0)

    found = {
        "mean_D": ratio(sums["D"], "time"),
        "mean_alpha": ratio(sums["alpha"], "mobile_time"),
        "change_rate": ratio(sums["changes"], "tracked_time"),
    }
    for state in range(states):
        found[f"occupancy_{state}"] = ratio(sums[f"time_{state}"], "time")
        found[f"occupancy_0_to_{state}"] = sum(found[f"occupancy_{slower}"] for slower in range(state + 1))
        found[f"D_state_{state}"] = ratio(sums[f"D_{state}"], f"told_{state}")
    return sums[["tracks", "segments", "tracked_time"]].assign(**found)


def region_summary(result: Result, shown: np.ndarray, measures: list[str]) -> pd.DataFrame:
    """A row for each field of view, or for each of its regions."""
    by = [name for name in ("source", "region") if name in result.segments]
    table = means(time_sums(result, shown, by).set_index(by), len(result.summary))
    return table[["tracks", "segments", "tracked_time", *measures]].reset_index()
