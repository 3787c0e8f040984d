"""How long particles stay in each state, and how fast they switch. docs/comparing.md gives the reasoning."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaincinv

from napari_uandme.data.results import Result

EDGE = 3  # frames at each end of a track in which a switch cannot be seen
LEVELS = (0.05, 0.95)
RESAMPLES = 500
GROUPS = 400  # tracks are resampled in this many groups at most, so the cost does not grow with them
FEWEST_TRACKS = 5  # to resample


@dataclass(frozen=True, eq=False)
class Kinetics:
    """Tables in the result's time unit, with 90% intervals (low, high)."""

    dwells: pd.DataFrame  # a row for each visit to a state
    survival: pd.DataFrame  # state, time, survival, low, high, at_risk
    rates: pd.DataFrame  # from_state, to_state, rate, low, high, probability_per_frame, switches_seen
    occupancy: pd.DataFrame  # state, occupancy, low, high


def kinetics(result: Result, shown: np.ndarray | None = None) -> Kinetics:
    """Occupancies are of the `shown` segments; the rest needs whole tracks, and takes those mostly shown."""
    segments = result.segments
    shown = np.ones(len(segments), bool) if shown is None else shown
    frames = (segments["end_frame"] - segments["start_frame"]).to_numpy()
    track = segments["track"].to_numpy()
    mostly_shown = np.bincount(track, np.where(shown, frames, -frames)) > 0
    visits = _visits(segments[mostly_shown[track]])
    return Kinetics(
        visits.drop(columns=["track", "frames"]).assign(dwell_time=visits["frames"] * result.frame_time),
        _survival(visits, result.frame_time),
        _rates(
            _visits(_with_hidden_switches(result, mostly_shown[track])),
            state_count(result),
            result.frame_time,
        ),
        _occupancy((state_frames(result) * focus_weights(result)[:, None])[shown], track[shown]),
    )


def state_count(result: Result) -> int:
    return int(result.states["state"].max()) + 1


def state_frames(result: Result) -> np.ndarray:
    """Each segment's frames, shared among the states by their probabilities: (segments, states)."""
    segments = result.segments
    shares = segments[[f"p_state_{state}" for state in range(state_count(result))]].to_numpy(float)
    return shares * (segments["end_frame"] - segments["start_frame"]).to_numpy()[:, None]


def focus_weights(result: Result) -> np.ndarray:
    """How much each segment's time counts, given that fast particles leave the focal depth: 1 without one."""
    diffusivity = result.segments["D"].to_numpy()
    weights = np.ones(len(diffusivity))
    if depth := result.setting("focal_depth"):
        from napari_uandme.inference.posterior import stays_in_focus

        weights[diffusivity > 0] /= stays_in_focus(diffusivity[diffusivity > 0] * result.frame_time, depth)
    return weights


def _with_hidden_switches(result: Result, kept: np.ndarray) -> pd.DataFrame:
    """The `kept` segments, cut further wherever the network reads the steps as those of another state.

    Between similar states a switch can be certain, but too vague in time to be a change point.
    """
    points, segments = result.points, result.segments
    track, row = points["track"].to_numpy(), result.segment_rows
    expected = np.bincount(track, points["change_probability"].fillna(0))
    hides = expected - np.bincount(segments["track"], segments["segment"] > 0, len(expected)) > 0.5
    step = np.flatnonzero((np.diff(track) == 0) & kept[row[:-1]])
    row = row[step]
    doubtful = hides[track[step]] & ~segments["edited"].to_numpy()[row]
    if not doubtful.any():
        return segments[kept]
    state, alpha = segments["state"].to_numpy()[row], points["step_alpha"].to_numpy()[step]
    per_frame = points["step_K"].to_numpy()[step] * result.frame_time**alpha
    log_D = np.log(per_frame + result.setting("precision") ** 2 / 10 + 1e-300)
    readings = pd.DataFrame({"alpha": alpha, "D": log_D, "still": points["p_immobile"].to_numpy()[step]})
    centres = readings.groupby(state).median()
    spread = (readings - centres.loc[state].to_numpy()).abs().mean() + 0.05
    distances = [
        ((readings[doubtful] - centre) / spread).pow(2).sum(axis=1) for _, centre in centres.iterrows()
    ]
    state[doubtful] = centres.index[np.argmin(distances, axis=0)]
    starts = (np.diff(state, prepend=-1) != 0) | (np.diff(track[step], prepend=-1) != 0)
    frame = points["frame"].to_numpy()
    return segments.take(row[starts]).assign(
        state=state[starts], start_frame=frame[step[starts]], end_frame=frame[step[np.roll(starts, -1)] + 1]
    )


def _visits(segments: pd.DataFrame) -> pd.DataFrame:
    """Neighbouring segments of one state are one visit. A track's first and last visits are censored."""
    track, state = segments["track"].to_numpy(), segments["state"].to_numpy()
    first = np.diff(track, prepend=-1) != 0
    starts = first | (np.diff(state, prepend=-1) != 0)
    ends = np.roll(starts, -1)
    visits = segments.loc[starts, ["source", "track_id", "track", "state", "start_frame"]].assign(
        end_frame=segments["end_frame"].to_numpy()[ends],
        start_censored=first[starts],
        end_censored=np.roll(first, -1)[ends],
    )
    return visits.assign(frames=visits["end_frame"] - visits["start_frame"]).reset_index(drop=True)


def _survival(visits: pd.DataFrame, frame_time: float) -> pd.DataFrame:
    """Kaplan-Meier curves of the visits whose start was seen, with Greenwood's log-log intervals."""
    curves = []
    for state, rows in visits[~visits["start_censored"]].groupby("state"):
        ended = ~rows["end_censored"].to_numpy()
        watched = np.where(ended, rows["frames"], np.maximum(rows["frames"] - EDGE, 0))
        times, place = np.unique(np.r_[0, watched], return_inverse=True)
        leaving = np.bincount(place, np.r_[0, ended])
        at_risk = len(watched) - np.searchsorted(np.sort(watched), times)
        survival = np.cumprod(1 - leaving / at_risk)
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = np.sqrt(np.cumsum(leaving / at_risk / (at_risk - leaving))) / -np.log(survival)
        power = np.exp(1.645 * np.nan_to_num(spread))
        curve = {"time": times * frame_time, "survival": survival, "low": survival**power}
        curves.append(
            pd.DataFrame({"state": state, **curve, "high": survival ** (1 / power), "at_risk": at_risk})
        )
    empty = pd.DataFrame(columns=["state", "time", "survival", "low", "high", "at_risk"])
    return pd.concat(curves, ignore_index=True) if curves else empty


def _rates(visits: pd.DataFrame, states: int, frame_time: float) -> pd.DataFrame:
    """Rates from how fast a particle forgets the state that it had a little earlier.

    Counting switches fails, since each missed short visit hides two. But a missed visit hardly changes
    which state a particle has at a given time, and a Markov chain obeys C(lag + 1) = C(lag) P, where C
    counts pairs of states a lag apart. So we solve for P at a lag beyond the visits that get missed.
    """
    complete = visits.loc[~(visits["start_censored"] | visits["end_censored"]), "frames"]
    lag = int(np.quantile(complete, 0.1)) + EDGE if len(complete) >= 20 else 2 * EDGE
    counts = _lagged_counts(visits, states, lag)
    pairs, _, seen = total = counts.sum(axis=0)
    per_frame = _transitions(total)
    rate = _generator(per_frame)
    # Resampling knows nothing of switches that were not seen; the count's own interval does.
    frames = np.where(pairs.sum(axis=0) > 0, pairs.sum(axis=0), np.nan)[:, None]
    rate, per_frame = (np.where(np.isnan(frames), np.nan, values) for values in (rate, per_frame))
    each = np.fmax(rate / np.maximum(seen, 1), 1 / frames)
    low = np.minimum(rate, each * np.nan_to_num(gammaincinv(seen, LEVELS[0])))
    high = np.maximum(rate, each * gammaincinv(seen + 1, LEVELS[1]))
    if len(counts) >= FEWEST_TRACKS:
        bounds = np.quantile(_generator(_transitions(_resampled(counts))), LEVELS, axis=0)
        low, high = np.minimum(low, bounds[0]), np.maximum(high, bounds[1])
    switch = np.nonzero(~np.eye(states, dtype=bool))
    return pd.DataFrame(
        {
            "from_state": switch[0],
            "to_state": switch[1],
            "rate": rate[switch] / frame_time,
            "low": low[switch] / frame_time,
            "high": high[switch] / frame_time,
            "probability_per_frame": per_frame[switch],
            "switches_seen": seen[switch].astype(int),
        }
    )


def _lagged_counts(visits: pd.DataFrame, states: int, lag: int) -> np.ndarray:
    """For each group of tracks, C(lag), C(lag + 1) - C(lag) and the switches: (groups, 3, states, states)."""
    state, frames = visits["state"].to_numpy(), visits["frames"].to_numpy()
    track = np.cumsum(visits["start_censored"].to_numpy()) - 1
    group, groups = _groups(track)
    counts = np.zeros((groups, 3, states, states))
    # All tracks lie end to end on one clock, on which nothing changes between two marks.
    ends = np.cumsum(frames)
    opens = (ends - frames)[visits["start_censored"]] + EDGE + lag
    closes = ends[visits["end_censored"]] - EDGE
    marks = np.unique(np.r_[ends - 1, ends, ends + lag, opens, closes])
    lengths, marks = np.diff(marks), marks[:-1]
    visit = np.minimum(np.searchsorted(ends, marks, "right"), len(ends) - 1)
    usable = (marks >= opens[track[visit]]) & (marks < closes[track[visit]])
    marks, lengths, visit = marks[usable], lengths[usable], visit[usable]
    earlier, now, following = (state[np.searchsorted(ends, marks + shift, "right")] for shift in (-lag, 0, 1))
    np.add.at(counts, (group[visit], 0, earlier, now), lengths)
    np.add.at(counts, (group[visit], 1, earlier, following), lengths)
    np.add.at(counts, (group[visit], 1, earlier, now), -lengths)
    np.add.at(counts, (group[visit], 2, now, following), now != following)
    return counts


def _transitions(counts: np.ndarray) -> np.ndarray:
    """The probabilities of switching within a frame, with zeros on the diagonal."""
    change = np.linalg.pinv(counts[..., 0, :, :]) @ counts[..., 1, :, :]
    return np.clip(change, 0, 0.45) * ~np.eye(change.shape[-1], dtype=bool)


def _generator(switching: np.ndarray) -> np.ndarray:
    """Rates per frame in continuous time: the series of the transition matrix's logarithm."""
    change = switching - np.eye(switching.shape[-1]) * switching.sum(axis=-1, keepdims=True)
    return np.maximum(sum(-np.linalg.matrix_power(-change, n) / n for n in range(1, 13)), 0)


def _occupancy(frames: np.ndarray, track: np.ndarray) -> pd.DataFrame:
    group, groups = _groups(track)
    sums = np.column_stack([np.bincount(group, column, groups) for column in frames.T])
    low = high = np.full(frames.shape[1], np.nan)
    if groups >= FEWEST_TRACKS:
        drawn = _resampled(sums)
        low, high = np.quantile(drawn / drawn.sum(axis=1, keepdims=True), LEVELS, axis=0)
    share = sums.sum(axis=0) / (sums.sum() or np.nan)
    return pd.DataFrame({"state": range(len(share)), "occupancy": share, "low": low, "high": high})


def _groups(track: np.ndarray) -> tuple[np.ndarray, int]:
    numbers, tracks = pd.factorize(track)
    return numbers % GROUPS, min(len(tracks), GROUPS)


def _resampled(sums: np.ndarray) -> np.ndarray:
    """Totals over groups drawn with replacement: (RESAMPLES, ...)."""
    draws = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES)
    return np.tensordot(draws, sums, 1)
