"""A few numbers for each cell or region, weighted by time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.inference.kinetics import focus_weights, state_count, state_frames
from napari_uandme.reports.plots import label, shown_unit


def measures(result: Result) -> dict[str, str]:
    """The summary columns that can be compared, and their labels."""
    units, states = (result.length_unit, result.time_unit), range(state_count(result))
    mobile = result.states.loc[result.states["K"] > 0, "state"].unique() if len(states) > 1 else []
    return {
        # Bound molecules often fill two slow states, in proportions that depend on the localisation error.
        **{f"occupancy_0_to_{last}": f"Share of time in states 0 to {last}" for last in states[1:-1]},
        **{f"occupancy_{state}": f"Share of time in state {state}" for state in states if len(states) > 1},
        "mean_D": f"Mean {label('D', *units)}",
        "mean_alpha": f"Mean {label('alpha', *units)} while mobile",
        **{f"D_state_{state}": f"{label('D', *units)} in state {state}" for state in sorted(mobile)},
        "change_rate": f"Change points per {result.time_unit} of track",
    }


def pooled_states(results: Sequence[Result]) -> pd.DataFrame:
    """The components that these results share, weighted by all their time."""
    times = [
        state_frames(result).sum(axis=1) @ focus_weights(result) * result.frame_time for result in results
    ]
    parts = [
        result.states.assign(weight=result.states["weight"] * time / sum(times))
        for result, time in zip(results, times, strict=True)
    ]
    components = pd.concat(parts).sort_values("weight").groupby(["state", "component"], as_index=False)
    table = components.last().assign(weight=components["weight"].sum()["weight"])
    units = {"length_unit": results[0].length_unit, "time_unit": results[0].time_unit}
    return table.sort_values(["state", "D"], ignore_index=True).assign(**units)


def state_sentences(states: pd.DataFrame) -> list[str]:
    """What each state of `pooled_states` is."""
    sentences = []
    for state, parts in states.groupby("state"):
        main = parts.loc[parts["weight"].idxmax()]
        unit = f"{shown_unit(main['length_unit'])}²/{main['time_unit']}"
        diffusivity, alpha = np.average(parts[["D", "alpha"]], 0, parts["weight"] + 1e-12)
        motion = f", D {diffusivity:.2g} {unit}, α {alpha:.2f}" if diffusivity > 0 else ""
        sentences.append(f"State {state}: {main['diffusion_type']}{motion}.")
    return sentences


def time_sums(result: Result, shown: np.ndarray, by: list[str]) -> pd.DataFrame:
    """Totals for each group of segments. They add up across files, and `summary` turns them into means."""
    segments, tracked = result.segments, state_frames(result) * result.frame_time
    in_state = tracked * focus_weights(result)[:, None]
    time, diffusivity = in_state.sum(axis=1), segments["D"].to_numpy()
    columns = {
        "segments": 1,
        "tracked_time": tracked.sum(axis=1),
        "time": time,
        "mobile_time": time * (diffusivity > 0),
        "D": time * diffusivity,
        "alpha": time * segments["alpha"].to_numpy(),
        "changes": segments["segment"].to_numpy() > 0,
    }
    for state, state_time in enumerate(in_state.T):
        mine = time * (segments["state"].to_numpy() == state)
        columns |= {f"time_{state}": state_time, f"called_{state}": mine, f"D_{state}": mine * diffusivity}
    groups = segments[["track", *by]].assign(**columns)[shown].groupby(by, observed=True)
    return groups[list(columns)].sum().assign(tracks=groups["track"].nunique())


def summary(sums: pd.DataFrame, result: Result) -> pd.DataFrame:
    """tracks, segments, tracked_time and the `measures`, for each row of `time_sums`."""
    means = {
        "mean_D": sums["D"] / sums["time"],
        "mean_alpha": sums["alpha"] / sums["mobile_time"],
        "change_rate": sums["changes"] / sums["tracked_time"],
    }
    for state in range(state_count(result)):
        means[f"occupancy_{state}"] = sums[f"time_{state}"] / sums["time"]
        means[f"occupancy_0_to_{state}"] = sum(means[f"occupancy_{slower}"] for slower in range(state + 1))
        means[f"D_state_{state}"] = sums[f"D_{state}"] / sums[f"called_{state}"]
    table = sums[["tracks", "segments", "tracked_time"]]
    return table.assign(**{name: means[name] for name in measures(result)}).reset_index()


def region_summary(result: Result, shown: np.ndarray) -> pd.DataFrame:
    """A row for each field of view, or for each of its regions."""
    by = [name for name in ("source", "region") if name in result.segments]
    return summary(time_sums(result, shown, by), result)
