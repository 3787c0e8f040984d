"""What was measured, as the tables that users read. Here times leave frames for the results' unit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from napari_uandme.analysis.measuring import Measured
from napari_uandme.analysis.points import per_point
from napari_uandme.data.diffusion import (
    CONFINED,
    DIFFUSION_TYPES,
    DIRECTED,
    FREE,
    IMMOBILE,
    MOTOR,
    UNDETERMINED,
)
from napari_uandme.data.record import Record, Used
from napari_uandme.data.results import Result
from napari_uandme.data.steps import bounds_of, owners
from napari_uandme.inference.change_points import cut_probabilities
from napari_uandme.inference.intervals import intervals
from napari_uandme.inference.kinetics import rate_table
from napari_uandme.inference.posterior import Posterior, in_user_time
from napari_uandme.inference.segments import Segments

FEW_STEPS = 3  # a track this short is "undetermined" unless its type is
CONFIDENT = 0.7  # at least this probable
STEP_COLUMNS = ("segment", "state", "state_probability")
MOBILE_NAMES = {1: ["mobile"], 2: ["slow", "fast"], 3: ["slow", "intermediate", "fast"]}


def make_result(points: pd.DataFrame, measured: Measured, drift: pd.DataFrame, record: Record) -> Result:
    mixture, spent = measured.mixture, time_spent(measured, record.frame_time)
    total = float(spent["time"].sum()) / 2
    record = replace(record, basis=replace(mixture.basis, time=total), fit=mixture.fit, edited_fit=None)
    segments = segment_table(points, measured, points, measured.segments.steps.point_bounds, record)
    return Result(
        points=points.assign(**step_columns(measured)),
        segments=segments,
        distributions=spent.drop(columns="time").assign(probability=spent["time"] / total),
        drift=drift,
        record=record,
        **state_tables(record, segments),
    )


def step_columns(measured: Measured) -> dict[str, np.ndarray]:
    segments, state = measured.segments, measured.state
    number = np.arange(len(segments)) - np.searchsorted(segments.track, segments.track)
    values = (
        np.repeat(number.astype(np.int32), segments.lengths),
        state.argmax(axis=1).astype(np.int8),
        state.max(axis=1).clip(0, 1),
    )
    return per_point(segments.steps, dict(zip(STEP_COLUMNS, values, strict=True)))


def segment_table(
    points: pd.DataFrame, measured: Measured, all_points: pd.DataFrame, all_bounds: np.ndarray, record: Record
) -> pd.DataFrame:
    """`points` are those that were measured; partners are looked up among all of the experiment's."""
    segments, posterior, prediction = measured.segments, measured.posterior, measured.prediction
    steps, count, frame_time, optics = (
        segments.steps,
        len(segments),
        record.frame_time,
        measured.mixture.optics,
    )
    first, last = steps.point[segments.starts], steps.point[segments.ends - 1] + 1
    number = np.arange(count) - np.searchsorted(segments.track, segments.track)
    types = _type_probabilities(segments, posterior)
    kind, sureness = types.argmax(axis=1), types.max(axis=1)
    moves = kind != IMMOBILE
    alpha, per_frame = posterior.alpha[:, 1] * moves, np.exp(posterior.log_K[:, 1]) * moves
    K, D, limit = (
        per_frame / frame_time**alpha,
        per_frame / frame_time,
        np.exp(posterior.log_limit) / frame_time,
    )
    (alpha_low, alpha_high), (low, high), (K_low, K_high) = intervals(
        posterior, segments, prediction, frame_time
    )
    unsure = (np.diff(steps.bounds)[segments.track] <= FEW_STEPS) & (sureness < CONFIDENT)
    change = np.full(count, np.nan)
    track, cuts = segments.track[number > 0], segments.starts[number > 0]
    change[number > 0] = cut_probabilities(
        prediction.change, cuts, steps.bounds[track], steps.bounds[track + 1]
    )
    travelled = np.linalg.norm(steps.position[last] - steps.position[first], axis=1)
    noise = np.square([optics.precision, optics.precision, optics.axial_precision][: steps.dimensions]).sum()
    partner, states = _partners(segments, prediction.partner), segments.state
    partner_ids = all_points["track_id"].take(all_bounds[partner.clip(0)]).reset_index(drop=True)
    columns = {
        "segment": number,
        "start_frame": steps.frame[first],
        "end_frame": steps.frame[last],
        "n_points": segments.lengths + 1,
        "alpha": alpha,
        "alpha_low": alpha_low * moves,
        "alpha_high": alpha_high * moves,
        "K": K,
        "K_low": np.minimum(K_low, K),
        "K_high": np.where(moves, np.maximum(K_high, K), limit),
        "D": D,
        "D_low": low * moves / frame_time,
        "D_high": np.where(moves, high / frame_time, limit),
        "diffusion_type": pd.array([*DIFFUSION_TYPES, UNDETERMINED], str).take(np.where(unsure, -1, kind)),
        "type_probability": sureness,
        "state": states.argmax(axis=1),
        "state_probability": states.max(axis=1),
        "change_probability": change,
        "speed": np.where((kind == DIRECTED) & ~unsure, travelled / (segments.frames * frame_time), np.nan),
        "confinement_radius": np.where((kind == CONFINED) & ~unsure, _radii(segments, noise), np.nan),
        "partner_track": partner,
        **{f"p_state_{state}": column for state, column in enumerate(states.T)},
        "partner_track_id": partner_ids.convert_dtypes().where(partner >= 0),
        "edited": False,
        "length_unit": record.length_unit,
        "time_unit": record.time_unit,
    }
    names = points[["source", "track_id", "track"]].take(first).reset_index(drop=True)
    return pd.concat([names, pd.DataFrame(columns, copy=False)], axis=1)


def _type_probabilities(segments: Segments, posterior: Posterior) -> np.ndarray:
    """The likelihood says whether it moves and whether alpha is ballistic; the network, if it is held or driven."""
    kind = segments.kind + 1e-9
    moving = (1 - posterior.immobile[:, None]) * kind / kind[:, 1:].sum(axis=1, keepdims=True)
    open_space = moving[:, FREE] + moving[:, DIRECTED]
    ballistic = open_space * posterior.ballistic
    return np.column_stack(
        [posterior.immobile, moving[:, CONFINED], open_space - ballistic, ballistic + moving[:, MOTOR]]
    )


def _radii(segments: Segments, noise: float) -> np.ndarray:
    """Of the ball that, evenly filled, would spread as much as each segment's points do, less their error."""
    steps, used = segments.steps, segments.used
    position = steps.position[steps.point]
    position -= np.repeat(position[segments.starts], segments.lengths, axis=0)
    position *= used[:, None]
    count = np.add.reduceat(used, segments.starts, dtype=float)
    squares = np.add.reduceat(np.einsum("ij,ij->i", position, position), segments.starts)
    scatter = squares - (np.add.reduceat(position, segments.starts) ** 2).sum(axis=1) / count
    variance = np.maximum(scatter / np.maximum(count - 1, 1) - noise, 0)
    return np.sqrt(variance * (steps.dimensions + 2) / steps.dimensions)


def _partners(segments: Segments, partner: np.ndarray) -> np.ndarray:
    """The track that each segment is bound to for more than half of its steps, or -1."""
    paired, found = np.flatnonzero(partner >= 0), np.full(len(segments), -1)
    segment = owners(bounds_of(segments.lengths))[paired]
    pairs, count = np.unique(segment << 32 | partner[paired], return_counts=True)
    mostly = pairs[2 * count > segments.lengths[pairs >> 32]]
    found[mostly >> 32] = mostly & (2**32 - 1)
    return found


def state_tables(record: Record, segments: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The summary, the rates and the states, all from the one fit. Without a fit, its numbers are blank."""
    fit, frame_time = record.edited_fit or record.fit, record.frame_time
    immobile = fit.model.immobile if fit else np.array([False])
    count, mobile, blank = len(immobile), int(np.sum(~immobile)), np.full((1, 3), np.nan)
    share, D, alpha = (fit.share, fit.K / frame_time, fit.alpha) if fit else (blank, blank, blank)
    moving = segments[~segments["diffusion_type"].isin([UNDETERMINED, "immobile"])]
    time = (
        (moving["end_frame"] - moving["start_frame"])
        .groupby([moving["state"], moving["diffusion_type"]])
        .sum()
    )
    commonest = dict(time.sort_values().index.tolist())
    usual = iter(MOBILE_NAMES.get(mobile, [f"mobile {number + 1}" for number in range(mobile)]))
    names = record.settings.get("state_names", Used()).value
    rates = rate_table(fit, count, frame_time)
    leaving = np.bincount(rates["from_state"], rates["rate"], count)
    estimates = {
        name + end: column
        for name, values in (("share", share), ("D", D), ("alpha", alpha))
        for end, column in zip(("", "_low", "_high"), values.T, strict=True)
    }
    summary = pd.DataFrame(
        {
            "state": range(count),
            "name": names or ["immobile" if still else next(usual) for still in immobile],
            **estimates,
            "diffusion_type": [
                "immobile" if immobile[state] else commonest.get(state, "free") for state in range(count)
            ],
            "K": D[:, 0] * frame_time ** (1 - alpha[:, 0]),
            "dwell_time": 1 / np.where(leaving > 0, leaving, np.nan),
            "length_unit": record.length_unit,
            "time_unit": record.time_unit,
        }
    )
    alpha_sd, log_D_sd = (fit.spread if fit else blank[:, :2]).T
    states = summary[["state"]].assign(
        component=np.cumsum(~immobile) * ~immobile,
        weight=summary["share"],
        alpha=summary["alpha"],
        alpha_sd=alpha_sd,
        K=summary["K"],
        log10_K_sd=np.hypot(log_D_sd, alpha_sd * np.log(frame_time)) / np.log(10),
        D=summary["D"],
        log10_D_sd=log_D_sd / np.log(10),
        diffusion_type=summary["diffusion_type"],
    )
    return {"summary": summary, "rates": rates, "states": states}


def time_spent(measured: Measured, frame_time: float) -> pd.DataFrame:
    """At each alpha and K. The first value of each, zero, holds the immobile time."""
    grid, cells = measured.mixture.grid, measured.totals.cells.clip(0)
    mass, log_K = in_user_time(torch.from_numpy(cells), grid, frame_time)
    parts = []
    for quantity, values, moving in (("alpha", grid.alpha, cells.sum(axis=1)), ("K", np.exp(log_K), mass)):
        time = np.r_[measured.totals.immobile, moving]
        parts.append(pd.DataFrame({"quantity": quantity, "value": np.r_[0, values], "time": time}))
    return pd.concat(parts, ignore_index=True)
