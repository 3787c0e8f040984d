"""Linking spots into tracks.

The cost is Crocker and Grier's, as in trackpy: the sum of squared steps, where a spot left unlinked costs
the squared search range. We minimise it as a sparse assignment, which stays fast in dense fields.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.settings import Detection, Linking
from napari_uandme.data.tracks import UNSCALED, Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.branches import chains
from napari_uandme.io.columns import listed, option_number
from napari_uandme.io.kinds import is_movie
from napari_uandme.io.movies import Movie, array_movie, open_movie
from napari_uandme.io.reading import Detections, read_detections
from napari_uandme.jobs import Job, Progress, part
from napari_uandme.tracking.detection import detect
from napari_uandme.tracking.neighbours import Cloud, Reappearance

CANDIDATES = 8  # for each spot
BATCH = 20_000  # spots between reports of progress
GROUP = 500  # rivals solved at once: the solver's time grows faster than their number


def link(
    data: Path | str | pd.DataFrame | Detections | Movie | Any,
    linking: Linking | None = None,
    detection: Detection | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    channel: int | None = None,
    **calibration: float | None,
) -> Job[Tracks]:
    """Tracks from a movie's file or folder, an array of (time, [z,] y, x), or a file or table of detections.

    `calibration` is the user's pixel_size, frame_interval, exposure or precision.
    """
    yield Progress("Reading", 0.0)
    if isinstance(data, Path | str) and is_movie(Path(data)):
        series = option_number(columns or {}, "series")
        data = open_movie(data, channel, None if series is None else int(series))
    elif isinstance(data, Path | str | pd.DataFrame):
        only = {} if channel is None else {"only_channel": str(channel)}
        data = read_detections(data, columns={**(columns or {}), **only})
    elif not isinstance(data, Movie | Detections):
        data = array_movie(data)
    calibrated = data.calibration.updated("user", **calibration)
    if calibration.get("pixel_size") and calibrated.unit == "um" and isinstance(data, Detections):
        data = replace(data, notes=(*data.notes, UNSCALED))
    done = 0.0
    if isinstance(data, Movie):
        done = 0.9
        data = yield from part(detect(data, detection or Detection()), 0, done)
        if unused := [role for role in columns or {} if role != "series"]:
            data = replace(
                data, notes=(*data.notes, f"A movie has no use for the choice of {listed(unused)}.")
            )
    job = link_detections(replace(data, calibration=calibrated), linking or Linking())
    return (yield from part(job, done, 1))


def suggest_range(detections: Detections) -> float:
    """The search range that `link` takes by default, in the results' length unit."""
    return Reappearance.of(Cloud.of(detections)).suggested_range()


def link_detections(detections: Detections, settings: Linking) -> Job[Tracks]:
    """Every spot ends up in a track, if only of one point."""
    yield Progress("Measuring distances", 0.0)
    cloud, unit = Cloud.of(detections), detections.calibration.length_unit.replace("um", "µm")
    steps = Reappearance.of(cloud)
    reach = settings.search_range or steps.suggested_range()
    if reach > 5 * steps.spacing:
        raise UandmeError(
            f"The spots are too dense for a search range of {reach:g} {unit}: they lie about "
            f"{steps.spacing:.2g} {unit} apart, so links would be guesses (try {steps.suggested_range():g})."
        )
    successor = np.full(len(cloud.moments), -1)
    for lag in range(1, settings.memory + 2):
        job = _link_across(cloud, successor, lag, reach * lag**0.5)
        yield from part(job, 1 - 1 / lag, 1 - 1 / (lag + 1))

    linked = np.flatnonzero(successor >= 0)
    ids = chains(cloud.moments, np.column_stack([linked, successor[linked]]))
    notes = [
        *detections.notes,
        f"Linked into {ids.max() + 1:,} tracks, {np.sum(np.bincount(ids) > 1):,} of them with two points or "
        f"more (search range {reach:g} {unit}{'' if settings.search_range else ', as suggested'}; "
        f"memory {settings.memory}).",
        *_doubts(cloud, successor, steps, reach, unit),
    ]
    table = detections.table.iloc[cloud.rows].assign(track_id=ids)
    return Tracks.from_table(
        table,
        detections.calibration,
        source=detections.name,
        notes=notes,
        left_out=detections.left_out,
        grid=detections.grid,
    )


def _link_across(cloud: Cloud, successor: np.ndarray, lag: int, reach: float) -> Job[None]:
    """Join the ends of tracks to the starts that come `lag` frames later, in `successor`."""
    taken = np.zeros(len(successor), bool)
    taken[successor[successor >= 0]] = True
    firsts = np.unique(cloud.moments[::BATCH])
    for first, last in zip(firsts, np.r_[firsts[1:] - 1, cloud.moments[-1]], strict=True):
        ends, starts = cloud.within(first, last), cloud.within(first + lag, last + lag)
        yield Progress("Linking" if lag == 1 else "Closing gaps", ends[0] / len(successor))
        ends, starts = ends[successor[ends] < 0], starts[~taken[starts]]
        if len(ends) and len(starts):
            distances, candidates = cloud.nearest(ends, starts, lag, CANDIDATES, reach)
            successor[ends] = _assign((distances / reach) ** 2, candidates)


def _assign(costs: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """For each row, a candidate that no other row gets, or -1, which costs 1. The nearest come first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    near, chosen = np.isfinite(costs), candidates[:, 0].copy()
    if not near.any():
        return chosen
    rows, nodes = near.nonzero()[0], len(costs) + candidates[near] - candidates[near].min()
    graph = coo_array((np.ones(len(rows), bool), (rows, nodes)), (nodes.max() + 1,) * 2)
    cluster = connected_components(graph, directed=False)[1][: len(costs)]
    rivals = np.flatnonzero(np.bincount(cluster)[cluster] > 1)
    rivals = rivals[np.argsort(cluster[rivals], kind="stable")]
    starts = np.unique(np.searchsorted(cluster[rivals], cluster[rivals][::GROUP]))
    for group in np.split(rivals, starts)[1:]:
        chosen[group] = _cheapest(costs[group], candidates[group])
    return chosen


def _cheapest(costs: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    count, near = len(costs), np.isfinite(costs)
    targets, columns = np.unique(candidates[near], return_inverse=True)
    rows = np.r_[near.nonzero()[0], np.arange(count)]
    columns = np.r_[columns, len(targets) + np.arange(count)]
    # Whole numbers keep the solver from circling on rounding errors; zeros would count as no edge.
    weights = 1 + np.rint(1e6 * np.r_[costs[near], np.ones(count)])
    _, matched = min_weight_full_bipartite_matching(csr_matrix((weights, (rows, columns))))
    return np.r_[targets, np.full(count, -1)][matched]


def _doubts(cloud: Cloud, successor: np.ndarray, steps: Reappearance, reach: float, unit: str) -> list[str]:
    spots = np.flatnonzero((successor >= 0) & (cloud.moments[successor] == cloud.moments + 1))
    lengths = np.linalg.norm(cloud.positions[successor[spots]] - cloud.positions[spots], axis=1)
    near_limit = np.mean(lengths > 0.8 * reach) if len(lengths) else 0.0
    doubts = []
    if near_limit > 0.04 or steps.share_beyond(reach) > 0.1:
        wider = steps.suggested_range()
        advice = f"try {wider:g} {unit}" if wider > 1.1 * reach else "widen it, or film faster"
        doubts.append(
            f"The search range clips the step distribution, so fast particles seem slower: {advice}."
        )
    if reach > 0.7 * steps.spacing:
        doubts.append(
            f"The spots are dense (about {steps.spacing:.2g} {unit} apart), so some links will be wrong: "
            "label more sparsely, or film faster."
        )
    return doubts
