"""Results of format 1. They have no checksums, so their files are checked against each other; and no fit."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

SETTINGS = "pixel_size frame_interval exposure precision focal_depth device model drift"
KEYS = {
    "": "version length_unit time_unit left_out notes mechanisms",
    "hashes": "inputs model",
    "counts": "points tracks steps segments states",
    "population": "parameters state constancy error_scales component_time",
    "population.grid": "lowest cells fine",
    "population.optics": "precision axial_precision exposure frame estimated",
    **{f"settings.{name}": "value origin" for name in SETTINGS.split()},
}
COLUMNS = {
    "points": "source track_id track frame x segment change_probability step_alpha step_K step_used "
    "p_immobile p_confined p_free p_directed p_steady_velocity partner_track",
    "segments": "source track_id track segment start_frame end_frame n_points alpha alpha_low alpha_high "
    "K K_low K_high D diffusion_type type_probability state state_probability change_probability speed "
    "confinement_radius partner_track partner_track_id edited length_unit time_unit",
    "states": "state component weight alpha alpha_sd K log10_K_sd D log10_D_sd diffusion_type",
    "distributions": "quantity value probability",
    "drift": "source frame x removed",
}


def with_missing_tables(run: dict[str, Any], tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """With a summary of its mixture, and each step's state from its segment. Intervals and rates are blank."""
    run["error_scales"] = run["population"]["error_scales"]
    states, segments, points = tables["states"], tables["segments"], tables["points"]
    rows = []
    for state, parts in states.groupby("state"):
        means = np.average(parts[["D", "alpha", "K"]], 0, parts["weight"] + 1e-12)
        rows.append(
            (
                state,
                f"state {state}",
                parts["weight"].sum(),
                *means,
                parts["diffusion_type"][parts["weight"].idxmax()],
            )
        )
    summary = pd.DataFrame(rows, columns=["state", "name", "share", "D", "alpha", "K", "diffusion_type"])
    blank = [f"{name}_{end}" for name in ("share", "D", "alpha") for end in ("low", "high")]
    units = {unit: run[unit] for unit in ("length_unit", "time_unit")}
    pairs = pd.DataFrame(permutations(summary["state"], 2), columns=["from_state", "to_state"], dtype=int)
    per_step = points[["track", "segment"]].merge(segments, "left", ["track", "segment"])
    return {
        **tables,
        "summary": summary.assign(**dict.fromkeys([*blank, "dwell_time"], np.nan), **units),
        "rates": pairs.assign(**dict.fromkeys(["rate", "low", "high", "probability_per_frame"], np.nan)),
        "segments": segments.assign(D_low=np.nan, D_high=np.nan),
        "points": points.assign(
            state=per_step["state"].fillna(-1).astype(np.int8),
            state_probability=per_step["state_probability"],
        ),
    }


def check_version_1(run: dict[str, Any], review: dict[str, Any], tables: Mapping[str, pd.DataFrame]) -> None:
    """Raise a ValueError that says what is missing, or which files do not belong together."""
    for path, keys in KEYS.items():
        inner = run
        for step in filter(None, path.split(".")):
            inner = inner.get(step) or {}
        _require(keys, inner, "run.json", f"{path}." if path else "")
    for name, columns in COLUMNS.items():
        _require(columns, tables[name], f"{name}.parquet")
    points, segments = tables["points"], tables["segments"]
    for files, belong_together in {
        "run.json and points.parquet": lambda: _same_points(run, points),
        "segments.parquet and points.parquet": lambda: _same_cuts(points, segments),
        "segments.parquet and run.json": lambda: _same_estimates(run, segments),
        "states.parquet and run.json": lambda: _same_states(run, tables["states"]),
        "distributions.parquet and states.parquet": lambda: _same_mixture(tables),
        "drift.parquet and points.parquet": lambda: _same_drift(points, tables["drift"]),
        "review.json and segments.parquet": lambda: _same_review(review, segments),
    }.items():
        if not belong_together():
            raise ValueError(f"{files} are not from the same analysis")


def _require(names: str, holder: Any, file: str, prefix: str = "") -> None:
    if missing := [name for name in names.split() if name not in holder]:
        raise ValueError(f"{file} lacks {prefix}{missing[0]}")


def _same_points(run: dict[str, Any], points: pd.DataFrame) -> bool:
    return run["counts"]["points"] == len(points) and {*run["hashes"]["inputs"]} == {
        *points["source"].unique()
    }


def _same_cuts(points: pd.DataFrame, segments: pd.DataFrame) -> bool:
    starts = points[points["segment"] >= 0].drop_duplicates(["track", "segment"])
    names = ["source", "track_id", "track", "segment"]
    return np.array_equal(starts[[*names, "frame"]].to_numpy(), segments[[*names, "start_frame"]].to_numpy())


def _same_estimates(run: dict[str, Any], segments: pd.DataFrame) -> bool:
    frame_time = run["settings"]["frame_interval"]["value"] or 1.0
    return (
        run["counts"]["segments"] == len(segments)
        and all((segments[unit] == run[unit]).all() for unit in ("length_unit", "time_unit"))
        and segments["state"].isin(run["population"]["state"]).all()
        and np.allclose(segments["D"], segments["K"] * frame_time ** (segments["alpha"] - 1), 1e-4, 0, True)
    )


def _same_states(run: dict[str, Any], states: pd.DataFrame) -> bool:
    time, component = np.clip(run["population"]["component_time"], 0, None), states["component"].to_numpy()
    return (
        component.max() < len(time)
        and np.array_equal(np.take(run["population"]["state"], component), states["state"])
        and np.allclose(time[component] / time.sum(), states["weight"])
    )


def _same_mixture(tables: Mapping[str, pd.DataFrame]) -> bool:
    """Both give the immobile share; states.parquet leaves out one of under 0.0005."""
    immobile = tables["states"].query("component == 0")["weight"].sum()
    return abs(tables["distributions"]["probability"].iloc[0] - immobile) < 0.01


def _same_drift(points: pd.DataFrame, drift: pd.DataFrame) -> bool:
    moments = points.drop_duplicates(["source", "frame"]).filter(["source", "frame", "drift_x"])
    both = moments.merge(drift, "outer", ["source", "frame"], indicator=True)
    return (both["_merge"] == "both").all() and np.allclose(
        both.get("drift_x", 0), both["x"] * both["removed"]
    )


def _same_review(review: dict[str, Any], segments: pd.DataFrame) -> bool:
    """The latest edit of each track shows in its segments, and regions in a column."""
    edits, later = review.get("edits", []), segments[segments["segment"] > 0]
    cuts = {edit["track"]: edit["cuts"] for edit in edits if "cuts" in edit}
    out = {edit["track"]: edit["excluded"] for edit in edits if "excluded" in edit}
    excluded = segments["track"][segments["excluded"]] if "excluded" in segments else []
    return (
        all(later["start_frame"][later["track"] == track].tolist() == at for track, at in cuts.items())
        and {*excluded} == {track for track in out if out[track]} & {*segments["track"]}
        and ("region" in segments) >= bool(review.get("regions"))
    )
