"""Tracks as flat arrays of steps: what the network and the likelihood read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class StepArrays:
    """Points sorted by track and frame, and the steps between them. One-point tracks have no steps."""

    position: np.ndarray  # (points, dimensions)
    frame: np.ndarray  # (points,)
    field: np.ndarray  # (points,) number of the field of view
    noise: np.ndarray  # (points, 2) lateral and axial error variance, relative to the experiment's
    point_bounds: np.ndarray  # (tracks + 1,)
    time: np.ndarray | None = None  # (points,) in frames, where the time stamps are uneven

    @property
    def dimensions(self) -> int:
        return self.position.shape[1]

    @cached_property
    def point(self) -> np.ndarray:
        """The point that each step leaves."""
        return np.delete(np.arange(len(self.frame)), self.point_bounds[1:] - 1)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Track i is steps bounds[i]:bounds[i + 1]."""
        return self.point_bounds - np.arange(len(self.point_bounds))

    @cached_property
    def delta(self) -> np.ndarray:
        """(steps, dimensions)"""
        return np.diff(self.position, axis=0)[self.point]

    @cached_property
    def gap(self) -> np.ndarray:
        """The frames that each step spans: 1 unless some were missed."""
        return np.diff(self.frame)[self.point]

    @cached_property
    def duration(self) -> np.ndarray:
        """Of each step, in frames."""
        return self.gap if self.time is None else np.diff(self.time)[self.point]

    def __len__(self) -> int:
        return len(self.frame) - len(self.point_bounds) + 1

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Several experiments, whose fields of view are numbered on."""
        first_fields = bounds_of(np.array([int(part.field.max()) + 1 for part in parts]))
        times = [part.frame if part.time is None else part.time for part in parts]
        return cls(
            np.concatenate([part.position for part in parts]),
            np.concatenate([part.frame for part in parts]),
            np.concatenate([part.field + first for part, first in zip(parts, first_fields, strict=False)]),
            np.concatenate([part.noise for part in parts]),
            bounds_of(np.concatenate([np.diff(part.point_bounds) for part in parts])),
            np.concatenate(times) if any(part.time is not None for part in parts) else None,
        )

    def take(self, tracks: np.ndarray) -> Self:
        """Only the tracks with these numbers."""
        starts, ends = self.point_bounds[tracks], self.point_bounds[tracks + 1]
        rows = ranges(starts, ends)
        bounds = bounds_of(ends - starts)
        time = None if self.time is None else self.time[rows]
        return type(self)(
            self.position[rows], self.frame[rows], self.field[rows], self.noise[rows], bounds, time
        )


def bounds_of(lengths: np.ndarray) -> np.ndarray:
    """Where consecutive runs of these lengths start, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def owners(bounds: np.ndarray) -> np.ndarray:
    """For each element, the number of the run that holds it."""
    return np.repeat(np.arange(len(bounds) - 1), bounds[1:] - bounds[:-1])


def ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """All of the ranges starts[i]:ends[i], joined."""
    bounds = bounds_of(ends - starts)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], ends - starts)


def batches(lengths: np.ndarray, size: int) -> list[slice]:
    """Consecutive runs, grouped so that each group's lengths add up to about `size`."""
    edges = np.flatnonzero(np.diff(bounds_of(lengths)[:-1] // size)) + 1
    return [slice(a, b) for a, b in zip([0, *edges], [*edges, len(lengths)], strict=True) if b > a]


def spread_sample(lengths: np.ndarray, total: int, most: int) -> np.ndarray:
    """A repeatable sample of at most `most` non-empty runs whose lengths add up to about `total`."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(lengths))[:most]
    return np.sort(order[: np.searchsorted(np.cumsum(lengths[order]), total) + 1])


def pieces(starts: np.ndarray, ends: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ranges cut to at most `longest`: the pieces' starts and ends, and the range that each came from."""
    bounds = bounds_of(-((starts - ends) // longest))
    whole = owners(bounds)
    low = starts[whole] + (np.arange(len(whole)) - bounds[whole]) * longest
    return low, np.minimum(low + longest, ends[whole]), whole
