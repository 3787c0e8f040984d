"""Who is near whom, in the same frame or a later one, and the search range that follows from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_uandme.errors import UandmeError
from napari_uandme.io.spots import Detections

SAMPLE = 100_000  # spots are plenty to show the distribution of steps


@dataclass(frozen=True, eq=False)
class Cloud:
    """Spots sorted by `moments`: their frames, renumbered so that fields of view lie far apart."""

    moments: np.ndarray
    positions: np.ndarray  # (spots, dimensions), in the results' unit
    rows: np.ndarray  # in the detections' table

    @classmethod
    def of(cls, detections: Detections) -> "Cloud":
        table = detections.table
        moments = table["frame"].to_numpy() - table["frame"].min()
        if "source" in table:
            moments = moments + table["source"].cat.codes.to_numpy(np.int64) * (moments.max() + 10_000)
        positions = table[detections.axes].to_numpy(float) * detections.calibration.length_scale
        rows = np.lexsort((*positions.T, moments))
        return cls(moments[rows], positions[rows], rows)

    def nearest(
        self, spots: np.ndarray, among: np.ndarray, lag: int, count: int, reach: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances (inf if out of reach) and numbers of the nearest `among`, `lag` frames after `spots`.

        Both are (spots, count). One tree serves all frames: on an extra axis, they lie out of reach.
        """
        from scipy.spatial import KDTree

        reach = min(reach, self.extent)
        _, index = np.unique(np.r_[self.moments[among], self.moments[spots] + lag], return_inverse=True)
        lifted = np.column_stack([index * 2 * reach, self.positions[np.r_[among, spots]]])
        tree = KDTree(lifted[: len(among)], balanced_tree=False)
        distances, found = tree.query(lifted[len(among) :], range(1, count + 1), distance_upper_bound=reach)
        return distances, np.r_[among, -1][found]

    def within(self, first: int, last: int) -> np.ndarray:
        """The spots from one moment to another, both included."""
        return np.arange(*np.searchsorted(self.moments, [first, last + 1]))

    @cached_property
    def extent(self) -> float:
        """More than any distance between spots."""
        return 1.01 * float(np.linalg.norm(np.ptp(self.positions, axis=0))) or 1.0


@dataclass(frozen=True)
class Reappearance:
    """What the spots say of their steps before any are linked.

    A spot has nobody within r in the next frame only if it did not step there itself and no other spot is
    that near. The second chance can be read off the spot's own frame, which leaves the first.
    """

    radii: np.ndarray
    shares: np.ndarray  # of spots that reappear within each radius
    spacing: float  # the typical distance to the nearest spot in the same frame
    longest: float = 0.0  # the distance up to which a step is twice as likely as a stranger

    @classmethod
    def of(cls, cloud: Cloud) -> "Reappearance":
        count = len(cloud.moments)
        starts = np.linspace(0, count - SAMPLE // 10, 10).astype(int) if count > SAMPLE else [0]
        runs = [np.arange(start, start + min(count, SAMPLE) // len(starts)) for start in starts]
        spots = np.concatenate(runs)
        spots = spots[cloud.moments[spots] < cloud.moments[-1]]
        among = np.unique(
            np.concatenate([cloud.within(*cloud.moments[run[[0, -1]]] + [0, 1]) for run in runs])
        )
        beside = np.sort(cloud.nearest(spots, among, 0, 2, np.inf)[0][:, 1])
        after = np.sort(cloud.nearest(spots, among, 1, 1, np.inf)[0][:, 0])
        if not np.isfinite(after).any():
            return cls(np.empty(0), np.empty(0), np.inf)
        spacing = float(beside[len(beside) // 2])
        radii = after[: max(1, np.searchsorted(after, spacing))]
        # Each is minus the logarithm of the chance of nobody within the radius.
        seen = -np.log1p(-np.searchsorted(after, radii, "right") / (len(spots) + 1))
        chance = -np.log1p(-np.searchsorted(beside, radii) / (len(spots) + 1))
        # Detectors miss close pairs in one frame, but not across two: assume at least random scatter.
        scatter = np.log(2) * (radii / (spacing or np.inf)) ** cloud.positions.shape[1]
        chance = np.maximum(chance, scatter)
        sure = slice(np.argmax(seen - 2 * chance) + 1)  # further out, a neighbour is more likely a stranger
        longest = float(radii[np.argmax(seen - 3 * chance)])
        return cls(radii[sure], -np.expm1(chance - seen)[sure], spacing or np.inf, longest)

    def suggested_range(self) -> float:
        """Far enough for 999 in 1,000 Brownian steps, and for a fast minority, but short of the next spot."""
        if not len(self.radii):
            raise UandmeError("No two spots lie in consecutive frames, so there is nothing to link.")
        most = self.radii[np.argmax(self.shares >= 0.97 * self.shares[-1])]
        reach = max(1.4 * most, 1.1 * self.longest)
        return float(f"{min(reach, 0.75 * self.spacing) or min(self.spacing / 10, 1.0):.2g}")

    def share_beyond(self, reach: float) -> float:
        """Of the steps that can be told from chance."""
        if not len(self.radii) or self.shares[-1] <= 0:
            return 0.0
        return float(1 - np.interp(reach, self.radii, self.shares, left=0) / self.shares[-1])
