"""Which segments are shown and exported."""

from dataclasses import dataclass
from math import inf
from typing import Annotated

import numpy as np

from napari_uandme.data.diffusion import DIFFUSION_TYPES, UNDETERMINED
from napari_uandme.data.fields import About, Range, settings_of
from napari_uandme.data.results import Result
from napari_uandme.errors import UandmeError

ANY: Range = (0, inf)
CHOICES = {"types": "diffusion_type", "states": "state", "regions": "region"}


@dataclass(frozen=True)
class Filter:
    """Segments pass if they meet every condition. Ranges include their ends; no choice means any."""

    track_points: Annotated[
        Range, About("Track length (points)", "Long tracks are mostly slow ones, so this biases shares.")
    ] = ANY
    segment_points: Annotated[Range, About("Segment length (points)", "Longer ones are surer.")] = ANY
    change_points: Annotated[Range, About("Change points in the track", "How many it has in all.")] = ANY
    alpha: Annotated[Range, About("α", "You can also drag across the P(α) plot.")] = ANY
    K: Annotated[Range, About("K", "You can also drag across the P(K) plot.")] = ANY
    types: tuple[str, ...] = ()
    states: tuple[int, ...] = ()
    regions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, words in RANGES.items():
            low, high = getattr(self, name)
            if not low <= high:
                raise UandmeError(f"The range of {words} must run upwards, not from {low:g} to {high:g}.")

    def mask(self, result: Result) -> np.ndarray:
        """For each row of `result.segments`, whether it passes. Excluded tracks never do."""
        segments = result.segments
        shown = ~excluded_segments(result)
        for name in RANGES:
            low, high = getattr(self, name)
            if (low, high) != ANY:
                values = _values(result, name)
                shown &= (values >= low) & (values <= high)
        for name, column in CHOICES.items():
            if chosen := getattr(self, name):
                shown &= segments[column].isin(chosen).to_numpy() if column in segments else False
        return shown

    def check(self, result: Result) -> None:
        """Refuse a type, state or region that the result cannot have, which is probably a misspelling."""
        for name, known in choices(result).items():
            for choice in set(getattr(self, name)).difference(known):
                listed = ", ".join(map(str, known)) or "none"
                raise UandmeError(f"There is no {name[:-1]} '{choice}' here; the {name} are: {listed}.")

    def describe(self, result: Result | None = None) -> str:
        """In words, with the tracks that were excluded by hand in a result."""
        parts = []
        for name, words in RANGES.items():
            low, high = getattr(self, name)
            if (low, high) != ANY:
                parts.append(f"{words} {low:g} or more" if high == inf else f"{words} {low:g} to {high:g}")
        parts += [
            f"{name[:-1]} {' or '.join(map(str, chosen))}"
            for name in CHOICES
            if (chosen := getattr(self, name))
        ]
        if result and (count := result.segments["track"][excluded_segments(result)].nunique()):
            parts.append(f"{count} {'track' if count == 1 else 'tracks'} excluded by hand")
        return "; ".join(parts) or "none"


# In words, for exports and messages. A symbol goes by its name.
RANGES = {
    name: setting.about.label.lower() if len(setting.about.label) > 1 else name
    for name, setting in settings_of(Filter).items()
}


def choices(result: Result) -> dict[str, list]:
    """The types, states and regions to choose from."""
    return {
        "types": [*DIFFUSION_TYPES, UNDETERMINED],
        "states": sorted(set(result.states["state"].tolist())),
        "regions": list(result.points["region"].cat.categories) if "region" in result.points else [],
    }


def excluded_segments(result: Result) -> np.ndarray:
    """For each segment, whether its track was excluded by hand."""
    segments = result.segments
    return segments["excluded"].to_numpy(bool) if "excluded" in segments else np.zeros(len(segments), bool)


def excluded_tracks(result: Result) -> dict[int, str]:
    """The number and name of each track that was excluded by hand."""
    rows = result.segments.loc[excluded_segments(result), ["track", "track_id", "source"]].drop_duplicates()
    return {track: f"track {name} of {source}" for track, name, source in rows.itertuples(index=False)}


def _values(result: Result, name: str) -> np.ndarray:
    track = result.segments["track"].to_numpy()
    if name == "track_points":
        return np.diff(result.point_bounds)[track]
    if name == "change_points":
        return np.diff(result.segment_bounds)[track] - 1
    return result.segments["n_points" if name == "segment_points" else name].to_numpy()
