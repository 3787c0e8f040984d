"""The fitted states as a Gaussian mixture over alpha and log K: the prior of each segment."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from napari_uandme.data import model as p
from napari_uandme.data.model import Fit
from napari_uandme.data.record import SegmentBasis
from napari_uandme.inference.likelihood import Grid, Optics
from napari_uandme.inference.segments import Segments
from napari_uandme.inference.uncertainty import Z


@dataclass(frozen=True, eq=False)
class Mixture:
    """With no `fit`, there is one state, in which anything is as likely."""

    fit: Fit | None
    optics: Optics
    basis: SegmentBasis

    @classmethod
    def for_segments(cls, segments: Segments, fit: Fit | None, optics: Optics) -> Self:
        lengths = segments.lengths
        fine = lengths[lengths >= 25].sum() > 0.25 * lengths.sum() or len(lengths) < 2000
        # Blur hides much of a small alpha's motion, so the grid reaches well beyond the fastest segment.
        grid = Grid.spanning(optics.precision**2 / 400, 6 * float(segments.energies().max()) + 1e-300, fine)
        mixture = cls(fit, optics, SegmentBasis(grid.lowest, grid.cells, grid.fine, 0.5))
        return replace(mixture, basis=replace(mixture.basis, constancy=mixture._constancy(segments)))

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.basis.lowest, self.basis.cells, self.basis.fine)

    @cached_property
    def immobile(self) -> np.ndarray:
        return self.fit.model.immobile if self.fit else np.array([False])

    @cached_property
    def time_weights(self) -> np.ndarray:
        """What a tracked frame in each state counts, given that fast molecules are lost sooner."""
        fit = self.fit
        return fit.share[:, 0] * fit.steps.sum() / fit.steps.clip(1e-9) if fit else np.ones(1)

    @cached_property
    def densities(self) -> Tensor:
        """(states + 1, cells), each as wide as its particles and its own uncertainty. The last is flat."""
        grid, fit = self.grid, self.fit
        alpha, log_K = (
            np.zeros((len(self.immobile) + 1, len(grid.alpha))),
            np.zeros((len(self.immobile) + 1, grid.cells)),
        )
        for state in np.flatnonzero(~self.immobile) if fit else ():
            assert fit
            own, plain = fit.model.values.states[state], fit.model.plain[state]
            doubt = np.ptp(fit.alpha[state]) / (2 * Z), np.ptp(np.log(fit.K[state])) / (2 * Z)
            sd = np.hypot(
                np.hypot(doubt, np.exp(own[[p.ALPHA_SPREAD, p.K_SPREAD]]) * [not fit.model.held, 1]),
                [0.02, grid.spacing / 2],
            )
            alpha[state] = -(((grid.alpha - (1 if plain else own[p.ALPHA])) / sd[0]) ** 2) / 2
            # The inverse of the skew that `data.model` gives, with its Jacobian.
            skew = own[p.K_SKEW] or 1e-9
            stretch = np.log((1 - skew * (grid.log_K - np.log(fit.K[state, 0])) / sd[1]).clip(1e-3))
            log_K[state] = -((stretch / skew) ** 2) / 2 - stretch
        masses = [np.exp((each - each.max(axis=1, keepdims=True)).clip(-17)) for each in (alpha, log_K)]
        masses[0] *= np.diff(grid.alpha_edges)
        along_alpha, along_K = (
            torch.from_numpy(mass / mass.sum(axis=1, keepdims=True)).float() for mass in masses
        )
        return (along_alpha[:, :, None] * along_K[:, None]).flatten(1)

    def _constancy(self, segments: Segments) -> float:
        """By maximum likelihood, over pairs of visits that one track makes to one mobile state."""
        state = segments.state.argmax(axis=1)
        first = np.flatnonzero((segments.track[2:] == segments.track[:-2]) & (state[2:] == state[:-2]))
        first = first[~self.immobile[state[first]]]
        if len(first) < 20:
            return self.basis.constancy
        first = first[:: len(first) // 500 + 1]
        a, b = (
            segments.take(rows).likelihoods(self.grid, self.optics).mobile.double()
            for rows in (first, first + 2)
        )
        prior = self.densities[state[first]]
        ratio = ((prior * a * b).sum(dim=1) / (prior * a).sum(dim=1) / (prior * b).sum(dim=1)).numpy()
        chances = np.linspace(0, 0.98, 50)
        return float(chances[np.log1p(chances[:, None] * (ratio - 1)).sum(axis=1).argmax()])
