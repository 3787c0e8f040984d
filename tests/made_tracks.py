"""Tracks of known physics, made without the project's simulator. Lengths are in pixels and times in frames."""

import numpy as np
import pandas as pd

from napari_uandme.data.points import steps_of
from napari_uandme.data.tracks import Tracks


def brownian(rng, D, dims=2, blur=True):
    """(tracks, frames, dims), for D of (tracks, frames): the coefficient while each frame lasts."""
    fine = np.repeat(np.sqrt(2 * np.asarray(D, float) / 8), 8, axis=1)[..., None]
    path = (fine * rng.normal(size=(*fine.shape[:2], dims))).cumsum(axis=1).reshape(len(fine), -1, 8, dims)
    return path.mean(axis=2) if blur else path[:, :, 0]


def fractional(rng, count, length, alpha, K, dims=2):
    time = np.arange(1, length + 1.0)
    covariance = K * (time[:, None] ** alpha + time**alpha - np.abs(time[:, None] - time) ** alpha)
    return np.linalg.cholesky(covariance) @ rng.normal(size=(count, length, dims))


def filmed(rng, paths, precision=0.2, missed=0.0, field=500.0):
    """A tracks table. `paths` may differ in length."""
    tables = []
    for number, path in enumerate(paths):
        dims = path.shape[1]
        seen = path + rng.normal(size=path.shape) * precision + rng.uniform(0, field, dims)
        rows = np.column_stack([np.full(len(path), number), np.arange(len(path)), seen])
        tables.append(rows[rng.random(len(path)) >= missed])
    table = pd.DataFrame(np.vstack(tables), columns=["track_id", "frame", *"xyz"[:dims]])
    return table.astype({"track_id": int, "frame": int})


def switching(seed=0, count=40):
    """Fast (D = 1), slow (0.03) and fast again, for 40 frames each."""
    rng = np.random.default_rng(seed)
    return filmed(rng, brownian(rng, np.tile(np.repeat([1, 0.03, 1], 40), (count, 1))))


def as_steps(table):
    tracks = Tracks.from_table(table)
    return steps_of(tracks.table, tracks.bounds, [None, None])


def by_time(segments, values):
    return np.average(values, weights=segments["end_frame"] - segments["start_frame"])


def uncut(result):
    return (result.segments.groupby("track").size() == 1).mean()
