"""An experiment's steps, cut into segments, with what the network says of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from napari_uandme.data.diffusion import IMMOBILE
from napari_uandme.data.steps import StepArrays, pieces, spread_sample
from napari_uandme.inference.likelihood import Grid, Optics, Table, log_likelihoods
from napari_uandme.inference.mixture import Evidence

ESCAPE = 2.0  # the most log likelihood that can speak against the network's call of immobility
PARSIMONY = 1.5  # log likelihood by which a long segment must show motion; else it gets an upper bound
NETWORK_SAY = 0.8  # power of the network's odds of immobility, which reads the same steps as the likelihood
SHARPEST = 2.5  # largest fall in log likelihood from a segment's best cell to its fifth best
# Motion with alpha near 0 looks just like localisation error. Where the error is not known, it gets the
# benefit of the doubt: up to this log likelihood a step.
NOISE_LIKE_ALPHA, NOISE_DOUBT = 0.35, 0.025


@dataclass(frozen=True, eq=False)
class Segments:
    """Segment i is steps starts[i]:ends[i]."""

    steps: StepArrays
    used: np.ndarray  # (steps,)
    starts: np.ndarray
    ends: np.ndarray
    track: np.ndarray
    kind: np.ndarray  # (segments, 5) the network's probabilities, averaged

    @classmethod
    def cut(cls, steps: StepArrays, cuts: np.ndarray, used: np.ndarray, kind: np.ndarray) -> Self:
        """`cuts`, `used` and `kind` have a row for each step. A segment with no usable step uses them all."""
        opens = np.r_[cuts, True]
        opens[steps.bounds] = True
        edges = np.flatnonzero(opens)
        starts, lengths = edges[:-1], np.diff(edges)
        used = used | np.repeat(~np.logical_or.reduceat(used, starts), lengths)
        mean = np.add.reduceat(kind * used[:, None], starts)
        track = np.searchsorted(steps.bounds, starts, "right") - 1
        return cls(steps, used, starts, edges[1:], track, mean / mean.sum(axis=1, keepdims=True))

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    @cached_property
    def frames(self) -> np.ndarray:
        """How long each lasts."""
        point = self.steps.point
        return self.steps.frame[point[self.ends - 1] + 1] - self.steps.frame[point[self.starts]]

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self, starts=self.starts[rows], ends=self.ends[rows], track=self.track[rows], kind=self.kind[rows]
        )

    def sample(self, steps: int, most: int, longest: int) -> Self:
        """A repeatable sample of pieces of at most `longest` steps."""
        starts, ends, whole = pieces(self.starts, self.ends, longest)
        cut = replace(self.take(whole), starts=starts, ends=ends)
        return cut.take(spread_sample(ends - starts, steps, most))

    def table(self, grid: Grid, optics: Optics) -> Table:
        return log_likelihoods(self.steps, self.used, self.starts, self.ends, grid, optics)

    def evidence(self, grid: Grid, optics: Optics, soften: bool = True) -> Evidence:
        """Softening widens a likelihood that is narrower than a cell, so that its centre stays unbiased."""
        table = self.table(grid, optics)
        long = np.flatnonzero(self.lengths > (100 if grid.fine else 25))
        if soften and len(long):
            fall = -table.mobile[long].flatten(1).topk(5).values[:, -1]
            table.mobile[long] *= SHARPEST / fall.clamp(min=SHARPEST)[:, None, None]
        if optics.estimated:
            doubt = NOISE_DOUBT * np.maximum(1 - grid.alpha / NOISE_LIKE_ALPHA, 0)
            low = np.count_nonzero(doubt)
            table.mobile[:, :low] -= torch.from_numpy(np.outer(np.minimum(self.lengths, 64), doubt[:low]))[
                ..., None
            ]
        still = self.kind[:, IMMOBILE].clip(1e-4, 1 - 1e-4)
        say = NETWORK_SAY * (self.lengths - 1) / (self.lengths + 5)
        # One brief escape, too small to be left out, makes a bound particle look slow to the likelihood alone.
        sure = torch.from_numpy((still > 0.5) & (self.lengths > 2))
        table.immobile[sure] = table.immobile[sure].clamp(min=-ESCAPE)
        parsimony = PARSIMONY * self.lengths / (self.lengths + 100)
        return Evidence.of(table, self.lengths, say * np.log(still / (1 - still)) + parsimony)

    def energies(self) -> np.ndarray:
        """Each segment's mean squared step along one axis, per frame. The segments must cover all steps."""
        energy = np.einsum("ij,ij->i", self.steps.delta, self.steps.delta) / self.steps.gap * self.used
        count = np.add.reduceat(self.used, self.starts, dtype=np.int64)
        return np.add.reduceat(energy, self.starts) / (count * self.steps.dimensions)
