"""The part of an experiment that fine-tuning looks at. Needs no torch."""

from dataclasses import replace

import numpy as np

from napari_uandme.data.steps import owners, ranges
from napari_uandme.data.tracks import Tracks
from napari_uandme.network.strides import frame_strides

MOST_POINTS = 300_000
RUN = 20_000  # points of tracks that lie together in space and time; also the most from one track


def tuning_sample(tracks: Tracks) -> Tracks:
    """At most about `MOST_POINTS`, from all over the experiment, with each track among its neighbours."""
    table, starts = tracks.table, tracks.bounds[:-1]
    if len(table) <= MOST_POINTS:
        return tracks
    lengths, first = np.minimum(np.diff(tracks.bounds), RUN), table.take(starts)
    order = np.lexsort((first["x"], first["frame"] // 500, first["source"].cat.codes))
    run = (np.cumsum(lengths[order]) - lengths[order]) // RUN
    wanted = np.linspace(0, run[-1], MOST_POINTS // RUN).round()
    chosen = np.sort(order[np.isin(run, wanted)])
    rows = ranges(starts[chosen], starts[chosen] + lengths[chosen])
    return Tracks.from_table(table.take(rows), tracks.calibration)


def in_frames(tracks: Tracks) -> Tracks:
    """With time counted in frames, or in every nth frame if only those were kept."""
    calibration, gaps = tracks.calibration, np.delete(np.diff(tracks.table["frame"]), tracks.bounds[1:-1] - 1)
    stride, strides = frame_strides(gaps, tracks.bounds - np.arange(len(tracks.bounds)))
    exposure = calibration.exposure_share and calibration.exposure_share / stride
    return replace(
        tracks,
        table=tracks.table.assign(frame=tracks.table["frame"] // strides[owners(tracks.bounds)]),
        calibration=replace(calibration, frame_interval=None, exposure=exposure),
    )
