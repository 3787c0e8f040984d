"""How long molecules stay in each state, and how fast they switch: the fitted model's answers, and the visits seen."""

from dataclasses import dataclass
from warnings import catch_warnings

import numpy as np
import pandas as pd
from scipy.linalg import expm

from napari_uandme.data.model import Fit
from napari_uandme.data.results import Result
from napari_uandme.inference.parts import fit_of, fit_shown


@dataclass(frozen=True, eq=False)
class Kinetics:
    """Tables in the result's time unit, with 90% intervals (low, high)."""

    dwells: pd.DataFrame  # a row for each visit to a state
    survival: pd.DataFrame  # state, time, survival, low, high, at_risk
    rates: pd.DataFrame  # from_state, to_state, rate, low, high, probability_per_frame, switches_seen
    occupancy: pd.DataFrame  # state, occupancy, low, high


def kinetics(result: Result, shown: np.ndarray | None = None) -> Kinetics:
    """Of the tracks that spend most of their time in `shown` segments, since kinetics need whole tracks."""
    segments, count = result.segments, len(result.summary)
    shown = ~np.asarray(segments.get("excluded", np.zeros(len(segments))), bool) if shown is None else shown
    frames, track = (segments["end_frame"] - segments["start_frame"]).to_numpy(), segments["track"].to_numpy()
    kept = (np.bincount(track, np.where(shown, frames, -frames)) > 0)[track]
    steps = result.steps()
    fit = fit_shown(result, fit_of(result), steps, np.flatnonzero(kept), intervals=True)
    visits = _visits(result, steps.point[kept[result.segment_rows[steps.point]]])
    seen, goes_on = np.zeros((count, count), int), np.flatnonzero(~visits["end_censored"])
    np.add.at(seen, (visits["state"].to_numpy()[goes_on], visits["state"].to_numpy()[goes_on + 1]), 1)
    share = fit.share if fit else np.full((count, 3), np.nan)
    return Kinetics(
        visits,
        _survival(visits),
        rate_table(fit, count, result.frame_time).assign(switches_seen=seen[~np.eye(count, dtype=bool)]),
        pd.DataFrame(
            {"state": range(count), **dict(zip(("occupancy", "low", "high"), share.T, strict=True))}
        ),
    )


def rate_table(fit: Fit | None, states: int, frame_time: float) -> pd.DataFrame:
    """A row for each ordered pair of states; blank if there is no fit."""
    pairs = np.nonzero(~np.eye(states, dtype=bool))
    rates = fit.rates if fit else np.full((states, states, 3), np.nan)
    per_frame = expm(rates[..., 0] - np.diag(rates[..., 0].sum(axis=1))) if fit else rates[..., 0]
    columns = dict(zip(("rate", "low", "high"), rates[pairs].T / frame_time, strict=True))
    return pd.DataFrame(
        {"from_state": pairs[0], "to_state": pairs[1], **columns, "probability_per_frame": per_frame[pairs]}
    )


def _visits(result: Result, points: np.ndarray) -> pd.DataFrame:
    """Runs of steps in their likeliest state. A track's first and last visits are censored."""
    table = result.points
    track, state, frame = (table[name].to_numpy() for name in ("track", "state", "frame"))
    first = np.diff(track[points], prepend=-1) != 0
    starts = first | (np.diff(state[points], prepend=-1) != 0)
    ends = np.roll(starts, -1)
    start, end = points[starts], points[ends] + 1
    clock = table["time" if "time" in table else "frame"].to_numpy()
    return (
        table[["source", "track_id", "state"]]
        .take(start)
        .assign(
            start_frame=frame[start],
            end_frame=frame[end],
            start_censored=first[starts],
            end_censored=np.roll(first, -1)[ends],
            dwell_time=(clock[end] - clock[start]) * result.frame_time,
        )
        .reset_index(drop=True)
    )


def _survival(visits: pd.DataFrame) -> pd.DataFrame:
    """Kaplan-Meier curves of the visits whose start was seen, with Greenwood's intervals."""
    from scipy.stats import CensoredData, ecdf

    curves = []
    for state, rows in visits[~visits["start_censored"]].groupby("state"):
        time = rows["dwell_time"].to_numpy()
        curve = ecdf(CensoredData.right_censored(time, rows["end_censored"])).sf
        with catch_warnings(
            action="ignore", category=RuntimeWarning
        ):  # it has no interval where it reaches 0
            bounds = curve.confidence_interval(0.9)
        survival, low, high = (
            np.r_[1, np.nan_to_num(each.probabilities)] for each in (curve, bounds.low, bounds.high)
        )
        times = np.r_[0, curve.quantiles]
        at_risk = len(time) - np.searchsorted(np.sort(time), times)
        curves.append(
            pd.DataFrame(
                {
                    "state": state,
                    "time": times,
                    "survival": survival,
                    "low": low,
                    "high": high,
                    "at_risk": at_risk,
                }
            )
        )
    empty = pd.DataFrame(columns=["state", "time", "survival", "low", "high", "at_risk"])
    return pd.concat(curves, ignore_index=True) if curves else empty
