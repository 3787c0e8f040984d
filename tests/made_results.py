"""Results of the product's own analysis of simple tracks, cut where their states truly change."""

import numpy as np
import pandas as pd
from scipy.linalg import expm

import napari_uandme as uandme
from napari_uandme.analysis.revision import recut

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


def made_table(states, diffusivities=(0.01, 1.0), starts=None, seed=0):
    """Brownian tracks in pixels, seen with noise and no blur. `states` has each track's at each step."""
    rng, parts = np.random.default_rng(seed), []
    for track, state in enumerate(states):
        size = np.sqrt(2 * np.take(diffusivities, state) * FRAME_TIME)[:, None]
        steps, origin = (
            rng.normal(size=(len(state), 2)) * size,
            rng.uniform(0, 20, 2) if starts is None else starts[track],
        )
        xy = origin + np.r_[[[0, 0]], steps.cumsum(axis=0)] + rng.normal(0, PRECISION, (len(state) + 1, 2))
        parts.append(np.column_stack([np.full(len(xy), track + 100), range(len(xy)), xy / PIXEL_SIZE]))
    return pd.DataFrame(np.concatenate(parts), columns=["track_id", "frame", "x", "y"])


def made_result(states, diffusivities=(0.01, 1.0), starts=None, source="cell.csv", seed=0):
    """Of `made_table`, in um and s."""
    table = made_table(states, diffusivities, starts, seed).assign(source=source)
    optics = {"pixel_size": PIXEL_SIZE, "frame_interval": FRAME_TIME, "exposure": 0, "precision": PRECISION}
    result = uandme.analyse(table, **optics, states=len(diffusivities), drift="keep")
    return recut(
        result, {track: np.flatnonzero(np.diff(own)) + 1 for track, own in enumerate(states)}, by_hand=False
    )
