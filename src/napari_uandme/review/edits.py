"""Hand edits. Each function returns a new result, whose `review["edits"]` logs what undo needs.

An entry names its track by source, track_id and frames (first, last, count), so it outlives track numbers.
It holds either `excluded`, or `cuts` (all the track's change points) and `before` (its segments till then).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.errors import UandmeError
from napari_uandme.review import regions
from napari_uandme.review.filters import excluded_segments

Edit = dict[str, Any]


def change_points(result: Result, track: int) -> list[int]:
    """The frames at which a track is cut."""
    return _segments_of(result, track)["start_frame"].iloc[1:].tolist()


def add_change_point(result: Result, track: int, frame: int) -> Result:
    """Cut a track at its localisation nearest to `frame`."""
    cuts = change_points(result, track)
    return _fitted(_cut(result, {track: [*cuts, _free_frame(result, track, frame, cuts)]}))


def move_change_point(result: Result, track: int, old_frame: int, frame: int) -> Result:
    cuts = _without(result, track, old_frame)
    frame = _free_frame(result, track, frame, cuts)
    return result if frame == old_frame else _fitted(_cut(result, {track: [*cuts, frame]}))


def delete_change_point(result: Result, track: int, frame: int) -> Result:
    return _fitted(_cut(result, {track: _without(result, track, frame)}))


def is_excluded(result: Result, track: int) -> bool:
    return bool(excluded_segments(result)[slice(*result.segment_bounds[track : track + 2])].any())


def set_excluded(result: Result, track: int, excluded: bool = True) -> Result:
    """Leave a track out of the fit and of every plot, summary and export, or take it back."""
    if is_excluded(result, track) == excluded or _segments_of(result, track).empty:
        return result
    return _fitted(_logged(result, [*history(result), _identity(result, track) | {"excluded": excluded}]))


def history(result: Result) -> list[Edit]:
    return result.review.get("edits", [])


def unplaced(result: Result) -> list[Edit]:
    """Edits of tracks that a re-analysis lacked. They wait for one that has them."""
    return result.review.get("unplaced_edits", [])


def undo(result: Result) -> Result:
    """Take back the latest edit, restoring the very estimates that it replaced."""
    if not history(result):
        raise UandmeError("There is no edit to undo.")
    return _fitted(_undone(result))


def _undone(result: Result) -> Result:
    *earlier, last = history(result)
    if "cuts" in last:
        from napari_uandme.analysis.revision import recut

        track, before = last["track"], last["before"]
        result = recut(result, {track: before["start_frame"][1:]}, by_hand=before["edited"][0])
        segments, rows = result.segments, _segments_of(result, track)
        restored = pd.DataFrame(before, rows.index, dtype=object).astype(segments.dtypes[list(before)])
        start, end = result.segment_bounds[track : track + 2]
        parts = [segments.iloc[:start], rows.assign(**restored), segments.iloc[end:]]
        result = replace(result, segments=pd.concat(parts))
    return _logged(result, earlier)


def unedited(result: Result) -> Result:
    """The result as the analysis gave it, with an empty review."""
    while history(result):
        result = _undone(result)
    return replace(_fitted(result), review={})


def carry_over(old: Result, new: Result) -> Result:
    """Give a re-analysis the edits and regions of the result before it."""
    if not old.review:
        return new
    new = regions.carry_over(old, unedited(new))
    edits = [*unplaced(old), *history(old)]
    cuts, excluded, waiting = {}, {}, []
    for edit, track in zip(edits, _find(new, edits), strict=True):
        if track is None:
            waiting.append(edit)
        elif "cuts" in edit:
            cuts[track] = edit["cuts"]
        else:
            excluded[track] = edit["excluded"]
    if waiting:
        new = replace(new, review=new.review | {"unplaced_edits": waiting})
    if cuts:
        new = _cut(new, cuts)
    exclusions = [_identity(new, track) | {"excluded": True} for track, out in excluded.items() if out]
    return _fitted(_logged(new, [*history(new), *exclusions]))


def _fitted(result: Result) -> Result:
    from napari_uandme.analysis.revision import with_edits_fitted

    return with_edits_fitted(result, ~excluded_segments(result))


def _cut(result: Result, cuts: Mapping[int, Sequence[int]]) -> Result:
    from napari_uandme.analysis.revision import recut

    cuts = {track: sorted(frames) for track, frames in cuts.items()}
    entries = [
        _identity(result, track) | {"cuts": frames, "before": _estimates(result, track)}
        for track, frames in cuts.items()
    ]
    return _logged(recut(result, cuts), [*history(result), *entries])


def _logged(result: Result, edits: list[Edit]) -> Result:
    """The result with this log, and with the columns that follow from its review."""
    latest = {edit["track"]: edit["excluded"] for edit in edits if "excluded" in edit}
    excluded = result.segments["track"].isin([track for track, out in latest.items() if out])
    segments = result.segments.assign(excluded=excluded)
    return regions.assign_segments(
        replace(result, segments=segments, review=result.review | {"edits": edits})
    )


def _segments_of(result: Result, track: int) -> pd.DataFrame:
    return result.segments.iloc[slice(*result.segment_bounds[track : track + 2])]


def _frames_of(result: Result, track: int) -> np.ndarray:
    return result.points["frame"].to_numpy()[slice(*result.point_bounds[track : track + 2])]


def _estimates(result: Result, track: int) -> dict[str, list]:
    derived = ["source", "track_id", "track", "excluded", "region", "region_share"]
    rows = _segments_of(result, track).drop(columns=derived, errors="ignore").astype(object)
    return rows.where(rows.notna(), None).to_dict("list")


def _identity(result: Result, track: int) -> Edit:
    first, frames = result.points.iloc[[result.point_bounds[track]]], _frames_of(result, track)
    return {
        "source": str(first["source"].iloc[0]),
        "track_id": str(first["track_id"].iloc[0]),
        "frames": [int(frames[0]), int(frames[-1]), len(frames)],
        "track": int(track),
    }


def _find(result: Result, edits: Sequence[Edit]) -> list[int | None]:
    """The number of each edit's track in another result."""
    starts = result.points[["source", "track_id"]].iloc[result.point_bounds[:-1]].astype(str)
    names = [(edit["source"], edit["track_id"]) for edit in edits]
    numbers = pd.MultiIndex.from_frame(starts).get_indexer(names) if edits else []
    return [
        int(track)
        if track >= 0
        and _identity(result, track)["frames"] == edit["frames"]
        and np.isin(edit.get("cuts", []), _frames_of(result, track)).all()
        else None
        for track, edit in zip(numbers, edits, strict=True)
    ]


def _without(result: Result, track: int, frame: int) -> list[int]:
    cuts = change_points(result, track)
    if frame not in cuts:
        raise UandmeError(f"This track has no change point at frame {frame}.")
    return [cut for cut in cuts if cut != frame]


def _free_frame(result: Result, track: int, frame: int, cuts: Sequence[int]) -> int:
    frames = _frames_of(result, track)
    nearest = int(frames[np.abs(frames - frame).argmin()])
    if nearest in (frames[0], frames[-1]):
        raise UandmeError("A change point must lie between the first and last points of its track.")
    if nearest in cuts:
        raise UandmeError(f"This track already has a change point at frame {nearest}.")
    return nearest
