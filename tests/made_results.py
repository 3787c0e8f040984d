"""Results made from known truth, with no network and none of the package's simulator."""

import numpy as np
import pandas as pd
from scipy.linalg import expm

from napari_uandme.data.results import Result

FRAME_TIME, PIXEL_SIZE, PRECISION = 0.02, 0.1, 0.02


def markov_states(rates, tracks, mean_steps, seed=0):
    """Each track's state at each step. `rates` are per frame, row to column; tracks bleach at random."""
    rng = np.random.default_rng(seed)
    rates = np.array(rates, float)
    cumulative = expm(rates - np.diag(rates.sum(axis=1))).cumsum(axis=1)
    lengths = rng.geometric(1 / mean_steps, tracks)
    states = [np.zeros(tracks, int)]
    for _ in range(lengths.max() + 500):
        states.append((rng.random((tracks, 1)) > cumulative[states[-1], :-1]).sum(axis=1))
    return [row[:length] for row, length in zip(np.array(states[500:]).T, lengths, strict=True)]


def without_short_visits(states, shortest):
    """As an analysis sees them: a visit of fewer steps joins the one before it."""
    seen = states.copy()
    starts = np.r_[0, np.flatnonzero(np.diff(states)) + 1, len(states)]
    for start, end in zip(starts[1:-1], starts[2:], strict=True):
        if end - start < shortest:
            seen[start:end] = seen[start - 1]
    return seen


def made_result(states, diffusivities=(0.01, 1.0), starts=None, source="cell.csv", seed=0):
    """Brownian tracks in um and s, seen with noise and no blur, cut exactly where `states` change."""
    rng = np.random.default_rng(seed)
    diffusivities = np.array(diffusivities, float)
    points, segments = [], []
    for track, state in enumerate(map(np.asarray, states)):
        steps = rng.normal(size=(len(state), 2)) * np.sqrt(2 * diffusivities[state] * FRAME_TIME)[:, None]
        origin = rng.uniform(0, 20, 2) if starts is None else starts[track]
        xy = origin + np.r_[[[0, 0]], steps.cumsum(axis=0)] + rng.normal(0, PRECISION, (len(state) + 1, 2))
        segment = np.r_[0, np.cumsum(np.diff(state) != 0)]
        points.append(
            np.column_stack([np.full(len(xy), track), range(len(xy)), xy, np.r_[segment, segment[-1]]])
        )
        cuts = np.r_[0, np.flatnonzero(np.diff(state)) + 1, len(state)]
        segments += [(track, n, cuts[n], cuts[n + 1], state[cuts[n]]) for n in range(len(cuts) - 1)]
    points = pd.DataFrame(np.concatenate(points), columns=["track", "frame", "x", "y", "segment"])
    points = points.astype({"track": int, "frame": int, "segment": int})
    points = points.assign(step_used=True, change_probability=0.0)
    segments = pd.DataFrame(segments, columns=["track", "segment", "start_frame", "end_frame", "state"])
    K = diffusivities[segments["state"]]
    segments = segments.assign(
        n_points=segments["end_frame"] - segments["start_frame"] + 1,
        **{
            "alpha": 1.0,
            "alpha_low": 0.9,
            "alpha_high": 1.1,
            "K": K,
            "K_low": K / 2,
            "K_high": K * 2,
            "D": K,
        },
        **{f"p_state_{n}": (segments["state"] == n) * 1.0 for n in range(len(diffusivities))},
        diffusion_type="free",
        edited=False,
    )
    for table in (points, segments):
        table.insert(0, "track_id", table["track"] + 100)
        table.insert(0, "source", pd.Categorical([source] * len(table)))
    numbers = range(len(diffusivities))
    weights = np.bincount(np.concatenate(states), minlength=len(numbers)) / sum(map(len, states))
    mixture = pd.DataFrame({"state": numbers, "component": numbers, "weight": weights, "K": diffusivities})
    mixture = mixture.assign(alpha=1.0, alpha_sd=0.0, log10_D_sd=0.0, D=diffusivities, diffusion_type="free")
    distributions = pd.DataFrame(
        [
            ("alpha", 0.9, 0.5),
            ("alpha", 1.1, 0.5),
            *(("K", *pair) for pair in zip(diffusivities, weights, strict=True)),
        ],
        columns=["quantity", "value", "probability"],
    )
    values = {"pixel_size": PIXEL_SIZE, "frame_interval": FRAME_TIME, "exposure": 0.0, "precision": PRECISION}
    run = {
        "settings": {name: {"value": value, "origin": "user"} for name, value in values.items()},
        "length_unit": "um",
        "time_unit": "s",
        "mechanisms": {"multi_state": 1.0},
        "left_out": {"in one-point tracks": 7},
        "notes": [],
    }
    drift = pd.DataFrame(columns=["source", "frame", "x", "y", "removed"])
    return Result(points, segments, mixture, distributions, drift, run)
