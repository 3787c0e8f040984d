"""Posteriors as the tables that users read."""

import numpy as np
import pandas as pd
import torch

from napari_uandme.data.diffusion import (
    CONFINED,
    DIFFUSION_TYPES,
    DIRECTED,
    FREE,
    IMMOBILE,
    MOTOR,
    UNDETERMINED,
)
from napari_uandme.data.steps import bounds_of, owners
from napari_uandme.inference.change_points import cut_probabilities
from napari_uandme.inference.intervals import intervals
from napari_uandme.inference.population import Population
from napari_uandme.inference.posterior import Posterior, Totals, in_user_time
from napari_uandme.inference.segments import Segments

FEW_STEPS = 3  # a track this short is "undetermined" unless its type is
CONFIDENT = 0.7  # at least this probable


def segment_table(
    points: pd.DataFrame,
    segments: Segments,
    posterior: Posterior,
    population: Population,
    frame_time: float,
    grid_time: float,
    noise: float,
) -> pd.DataFrame:
    """`points` are those of `segments.steps`. `noise` is the squared error, summed over the axes."""
    steps, count = segments.steps, len(segments)
    first, last = steps.point[segments.starts], steps.point[segments.ends - 1] + 1
    number = np.arange(count) - np.searchsorted(segments.track, segments.track)
    types = _type_probabilities(segments, posterior)
    kind, sureness = types.argmax(axis=1), types.max(axis=1)
    moves = kind != IMMOBILE
    alpha = posterior.alpha[:, 1] * moves
    K = np.exp(posterior.log_K[:, 1]) / grid_time**alpha * moves
    step_alpha, step_K = (points[name].to_numpy()[steps.point] for name in ("step_alpha", "step_K"))
    (alpha_low, alpha_high), (K_low, K_high) = (
        each.T for each in intervals(posterior, segments, step_alpha, step_K, grid_time)
    )
    states = posterior.component @ population.membership
    unsure = (np.diff(steps.bounds)[segments.track] <= FEW_STEPS) & (sureness < CONFIDENT)
    change = np.full(count, np.nan)
    track, cuts = segments.track[number > 0], segments.starts[number > 0]
    per_step = points["change_probability"].to_numpy()[steps.point]
    change[number > 0] = cut_probabilities(per_step, cuts, steps.bounds[track], steps.bounds[track + 1])
    travelled = np.linalg.norm(steps.position[last] - steps.position[first], axis=1)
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
        "K_high": np.where(moves, np.maximum(K_high, K), np.exp(posterior.log_limit) / grid_time),
        "D": K * frame_time ** (alpha - 1),
        "diffusion_type": pd.array([*DIFFUSION_TYPES, UNDETERMINED], str).take(np.where(unsure, -1, kind)),
        "type_probability": sureness,
        "state": states.argmax(axis=1),
        "state_probability": states.max(axis=1),
        "change_probability": change,
        "speed": np.where((kind == DIRECTED) & ~unsure, travelled / (segments.frames * frame_time), np.nan),
        "confinement_radius": np.where((kind == CONFINED) & ~unsure, _radii(segments, noise), np.nan),
        "partner_track": _partners(segments, points["partner_track"].to_numpy()[steps.point]),
        **{f"p_state_{state}": column for state, column in enumerate(states.T)},
    }
    names = points[["source", "track_id", "track"]].take(first).reset_index(drop=True)
    return pd.concat([names, pd.DataFrame(columns, copy=False)], axis=1)


def _type_probabilities(segments: Segments, posterior: Posterior) -> np.ndarray:
    """The likelihood says whether it moves and whether alpha is ballistic; the network, if it is held or driven."""
    kind = segments.kind + 1e-9
    moving = (1 - posterior.component[:, :1]) * kind / kind[:, 1:].sum(axis=1, keepdims=True)
    open_space = moving[:, FREE] + moving[:, DIRECTED]
    ballistic = open_space * posterior.ballistic
    return np.column_stack(
        [posterior.component[:, 0], moving[:, CONFINED], open_space - ballistic, ballistic + moving[:, MOTOR]]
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


def state_table(
    population: Population,
    component_time: np.ndarray,
    segments: pd.DataFrame,
    frame_time: float,
    grid_time: float,
) -> pd.DataFrame:
    """A row for each component; the immobile one only if it holds anything."""
    mean, spread = population.mixture.moments()
    alpha, alpha_sd = np.r_[0, mean[:, 0]], np.r_[0, spread[:, 0]]
    K = np.r_[0, np.exp(mean[:, 1])] / grid_time**alpha
    typed = segments[segments["diffusion_type"] != UNDETERMINED]
    time = (
        (typed["end_frame"] - typed["start_frame"]).groupby([typed["state"], typed["diffusion_type"]]).sum()
    )
    commonest = dict(time.sort_values().index.tolist())
    table = pd.DataFrame(
        {
            "state": population.state,
            "component": np.arange(len(alpha)),
            "weight": component_time.clip(0) / component_time.clip(0).sum(),
            "alpha": alpha,
            "alpha_sd": alpha_sd,
            "K": K,
            "log10_K_sd": np.hypot(np.r_[0, spread[:, 1]], alpha_sd * np.log(grid_time)) / np.log(10),
            "D": K * frame_time ** (alpha - 1),
            "log10_D_sd": np.r_[0, spread[:, 1]] / np.log(10),
            "diffusion_type": ["immobile", *(commonest.get(state, "free") for state in population.state[1:])],
        }
    )
    alone = population.state[0] not in population.state[1:]
    table = table if alone or table["weight"][0] > 5e-4 else table[1:]
    return table.sort_values(["state", "D"], ignore_index=True)


def distribution_table(population: Population, totals: Totals, grid_time: float) -> pd.DataFrame:
    """The time spent at each alpha and K. The first value of each, zero, holds the immobile time."""
    grid, cells = population.mixture.grid, totals.cells.clip(0)
    mass, log_K = in_user_time(torch.from_numpy(cells), grid, grid_time)
    parts = []
    for quantity, values, moving in (("alpha", grid.alpha, cells.sum(axis=1)), ("K", np.exp(log_K), mass)):
        time = np.r_[max(totals.components[0], 0), moving]
        parts.append(pd.DataFrame({"quantity": quantity, "value": np.r_[0, values], "time": time}))
    return pd.concat(parts, ignore_index=True)
