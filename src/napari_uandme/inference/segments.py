"""An experiment's steps, cut into segments, with what the network and the fit say of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from napari_uandme.data.steps import StepArrays
from napari_uandme.inference import priors
from napari_uandme.inference.likelihood import LEAST, Grid, Optics, log_likelihoods
from napari_uandme.network.prediction import Prediction

SHARPEST = (
    2.5  # the largest fall in log likelihood from a segment's best cell to its fifth best that cells resolve
)


class Likelihoods(NamedTuple):
    """Each segment's, scaled to a largest value of about one."""

    mobile: Tensor  # (segments, cells)
    immobile: np.ndarray


@dataclass(frozen=True, eq=False)
class Segments:
    """Segment i is steps starts[i]:ends[i]."""

    steps: StepArrays
    used: np.ndarray  # (steps,)
    starts: np.ndarray
    ends: np.ndarray
    track: np.ndarray
    kind: np.ndarray  # (segments, 5) the network's probabilities, averaged
    state: np.ndarray  # (segments, states) the fit's probabilities, averaged

    @classmethod
    def cut(
        cls,
        steps: StepArrays,
        cuts: np.ndarray,
        prediction: Prediction,
        state: np.ndarray,
        immobile: np.ndarray,
    ) -> Self:
        """`cuts` and `state` have a row for each step. A segment with no usable step uses them all."""
        opens = np.r_[cuts, True]
        opens[steps.bounds] = True
        edges = np.flatnonzero(opens)
        starts, lengths = edges[:-1], np.diff(edges)

        def mean(values: np.ndarray) -> np.ndarray:
            sums = np.add.reduceat(values, starts).astype(float) + 1e-12
            return sums / sums.sum(axis=1, keepdims=True)

        states = mean(state)
        # A bound particle's brief escapes are no part of its segment's motion.
        escapes = np.repeat(immobile[states.argmax(axis=1)], lengths) & (state[:, immobile].sum(axis=1) < 0.5)
        used = (prediction.foreign < priors.FOREIGN) & ~escapes
        used |= np.repeat(~np.logical_or.reduceat(used, starts), lengths)
        track = np.searchsorted(steps.bounds, starts, "right") - 1
        return cls(steps, used, starts, edges[1:], track, mean(prediction.kind * used[:, None]), states)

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
        arrays = {name: getattr(self, name)[rows] for name in ("starts", "ends", "track", "kind", "state")}
        return replace(self, **arrays)

    def likelihoods(self, grid: Grid, optics: Optics) -> Likelihoods:
        """One that is narrower than a cell is widened, so that its centre is not pulled to the cell's."""
        table = log_likelihoods(self.steps, self.used, self.starts, self.ends, grid, optics)
        table.mobile.nan_to_num_(LEAST)  # uneven times can defeat the factorisation: the state then decides
        table.immobile.nan_to_num_(LEAST)
        if len(long := np.flatnonzero(self.lengths > (100 if grid.fine else 25))):
            fall = -table.mobile[long].flatten(1).topk(5).values[:, -1]
            table.mobile[long] *= SHARPEST / fall.clamp(min=SHARPEST)[:, None, None]
        immobile = np.exp(table.immobile.numpy().clip(LEAST, -LEAST), dtype=float)
        return Likelihoods(table.mobile.flatten(1).clamp_(min=LEAST).exp_(), immobile)

    def energies(self) -> np.ndarray:
        """Each segment's mean squared step along one axis, per frame. The segments must cover all steps."""
        energy = np.einsum("ij,ij->i", self.steps.delta, self.steps.delta) / self.steps.duration * self.used
        count = np.add.reduceat(self.used, self.starts, dtype=np.int64)
        return np.add.reduceat(energy, self.starts) / (count * self.steps.dimensions)
