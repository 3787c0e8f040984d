"""Tracks as the likelihood of the whole experiment reads them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from napari_uandme.data.model import Tracker
from napari_uandme.data.steps import StepArrays, bounds_of, pieces, ranges
from napari_uandme.inference import priors
from napari_uandme.inference.covariance import SHORT_HORIZON
from napari_uandme.inference.forward_backward import FIRST, LATER
from napari_uandme.network.neighbours import nearest_spots

# Steps. The fit takes the pieces of a track as independent, since a state's nodes are too few to describe longer
# ones; the intervals make up for that. To tell each step's state, long pieces serve.
FITTED_PIECE, READ_PIECE = SHORT_HORIZON, 1024
GROUPS = 192  # tracks are dealt into about so many, whose scores are the sample
OPEN, UNCUT, CUT = range(
    3
)  # what a step is: untouched, within a segment drawn by hand, or at a cut made by hand
DISTANCES = 9  # classes of the distance to the nearest spot, half an octave apart


@dataclass(frozen=True, eq=False)
class Observations:
    """`data`, `codes` and `pieces` are as `forward_backward` describes them."""

    data: np.ndarray
    codes: np.ndarray
    pieces: np.ndarray
    lot: np.ndarray  # (pieces,) in [0, 1), drawn by the piece's own positions, whatever its track's number
    gaps: np.ndarray  # (gaps, 3): duration in ticks, whether frames were missed, frequency among the like
    kinds: np.ndarray  # (kinds, 3): row of `gaps`, distance to the nearest spot, and OPEN, UNCUT or CUT
    dimensions: int
    fields: int
    tracker: Tracker

    @classmethod
    def of(
        cls, steps: StepArrays, paired: np.ndarray, tracker: Tracker, marks: np.ndarray | int = OPEN
    ) -> Self:
        """With no pieces yet. A step that is `paired` is in a dimer, whose partner is no cause of wrong links."""
        dims, point = steps.dimensions, steps.point
        data = np.zeros((len(steps), 1 + (dims == 3), 4), np.float32)
        for axes in range(data.shape[1]):
            delta = steps.delta[:, 2 * axes : 2 * axes + 2]
            data[:, axes, : delta.shape[1]] = delta / tracker.unit
            data[:, axes, 2], data[:, axes, 3] = steps.noise[point, axes], steps.noise[point + 1, axes]

        ticks = np.maximum(steps.duration / tracker.tick, 0.5, dtype=np.float32)
        octave = np.log2(ticks)
        gap, counts = _classes(np.rint(np.minimum(8 + 8 * octave, 16 + 3 * octave)).astype(np.int32))
        duration = np.bincount(gap, ticks) / counts
        missed = (duration > 1.5).astype(int)
        gaps = np.column_stack([duration, missed, counts / np.bincount(missed, counts)[missed]])

        farthest = 2 * tracker.reach
        nearness = farthest * tracker.unit / (nearest_spots(steps)[point] + 1e-9 * tracker.unit)
        closeness = (
            np.ceil(2 * np.log2(nearness.clip(1), dtype=np.float32)).clip(0, DISTANCES - 1).astype(np.int32)
        )
        closeness[(missed[gap] > 0) | (np.convolve(paired, np.ones(5, bool))[2:-2])] = 0
        code = (gap * DISTANCES + closeness) * 3 + marks
        row, close, mark = np.unravel_index(np.flatnonzero(np.bincount(code)), (len(gaps), DISTANCES, 3))
        kinds = np.column_stack([row, np.where(close, farthest * 2 ** (0.25 - close / 2), np.inf), mark])
        codes = np.column_stack([gap, _classes(code)[0]]).astype(np.uint16)
        nothing = np.zeros((0, 6), np.int64), np.zeros(0)
        return cls(data, codes, *nothing, gaps, kinds, dims, int(steps.field.max()) + 1, tracker)

    def __len__(self) -> int:
        return int(self.lengths.sum())

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.pieces[:, 1] - self.pieces[:, 0]

    @cached_property
    def group_field(self) -> np.ndarray:
        found = np.zeros(self.pieces[-1, 2] + 1, np.int64)
        found[self.pieces[:, 2]] = self.pieces[:, 5]
        return found

    def for_fitting(self, steps: StepArrays, kept: np.ndarray | None = None) -> Self:
        """The `kept` steps in short pieces. A group lies in one field; of many tracks, it has whole ones."""
        table, track = _pieces(steps, kept, FITTED_PIECE)
        point = steps.point[table[:, 0]]
        # A ratio of lengths, rounded, so that another unit or a rotation draws the same lots.
        size, step = (
            np.linalg.norm(each, axis=1) for each in (steps.position[point], steps.delta[table[:, 0]])
        )
        lot = (
            np.log((size + self.tracker.unit * 1e-30) / (step + size * 1e-9 + 1e-300)).round(4)
            * 6180.33988
            % 1
        )
        whole = lot[np.searchsorted(track, track)] if np.count_nonzero(np.diff(track)) > GROUPS // 8 else lot
        each = max(GROUPS // self.fields, 2)
        table[:, 2] = _classes(table[:, 5] * each + (whole * 1009 % 1 * each).astype(np.int64))[0]
        lot[self.kinds[self.codes[table[:, 0], 1], 2] != OPEN] = 0  # any sample has the hand edits
        order = np.argsort(table[:, 2].astype(np.min_scalar_type(table[:, 2].max())), kind="stable")
        return replace(self, pieces=table[order], lot=lot[order])

    def for_reading(self, steps: StepArrays, kept: np.ndarray | None = None) -> Self:
        """The `kept` steps in long pieces, in their own order."""
        table = _pieces(steps, kept, READ_PIECE)[0]
        table[:, 2] = _classes(table[:, 0] * 16 // len(steps))[0]
        return replace(self, pieces=table)

    def sample(self, steps: int) -> Self:
        """About so many steps. Other tracks that are added or taken away change it little."""
        if len(self) <= steps:
            return self
        order = np.argsort(self.lot)
        rows = np.sort(order[: np.searchsorted(np.cumsum(self.lengths[order]), steps) + 1])
        table = self.pieces[rows]
        index, bounds = ranges(table[:, 0], table[:, 1]), bounds_of(self.lengths[rows])
        table[:, 0], table[:, 1], table[:, 2] = bounds[:-1], bounds[1:], _classes(table[:, 2])[0]
        return replace(self, data=self.data[index], codes=self.codes[index], pieces=table, lot=self.lot[rows])


def measure_tracker(steps: StepArrays) -> Tracker:
    squares = np.einsum("ij,ij->i", steps.delta, steps.delta)
    tick = float(np.quantile(steps.duration, 0.25, method="lower"))
    missed = steps.duration > 1.5 * tick
    middle, reach = np.sqrt(np.quantile(squares[squares > 0], [0.5, 0.9]))
    unit = float(middle / steps.dimensions**0.5)
    near = _radius(squares[~missed] if squares[~missed].any() else squares)
    far = max(_radius(squares[missed]), near) if missed.any() else near
    points = np.diff(steps.point_bounds)
    fewest = min(int(points[points > 1].min()), priors.LONGEST_FILTER)
    return Tracker(unit, tick, float(reach / unit), np.array([near, far]) / unit, fewest)


def _radius(squares: np.ndarray) -> float:
    """Steps crowd against a search radius, and thin out in a tail: so look beyond the longest by their spacing."""
    count = min(len(squares), priors.EDGE_STEPS)
    longest = np.sqrt(np.sort(np.partition(squares, -count)[-count:]))
    spacing = longest[-1] - longest[0] if count == priors.EDGE_STEPS else longest[-1]
    return float(longest[-1] + 2 * spacing)


def _pieces(steps: StepArrays, kept: np.ndarray | None, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """All in one group; and the track of each."""
    edges = steps.bounds if kept is None else np.union1d(steps.bounds, np.flatnonzero(np.diff(kept)) + 1)
    first, end, _ = pieces(edges[:-1], edges[1:], longest)
    if kept is not None:
        first, end = first[kept[first]], end[kept[first]]
    track = np.searchsorted(steps.bounds, first, "right") - 1
    start = np.where(first == steps.bounds[track], FIRST, LATER)
    ended = (end == steps.bounds[track + 1]) & ~_outlasts(steps)[track]
    return np.column_stack([first, end, 0 * first, start, ended, steps.field[steps.point[first]]]), track


def _outlasts(steps: StepArrays) -> np.ndarray:
    """Whether each track was still going when its movie ended, or is as long as tracks were let be."""
    first, last = (steps.frame[rows] for rows in (steps.point_bounds[:-1], steps.point_bounds[1:] - 1))
    field = steps.field[steps.point_bounds[:-1]]
    final = np.full(int(field.max()) + 1, last.min())
    np.maximum.at(final, field, last)
    return (last == final[field]) | (last - first == (last - first).max())


def _classes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small codes numbered from 0 in order, and how many there are of each."""
    counts = np.bincount(codes)
    return (np.cumsum(counts > 0, dtype=np.int32) - 1)[codes], counts[counts > 0]
