"""The model of an experiment: its molecules, microscope and tracker. Times are in frames.

The parameters measure lengths in `Tracker.unit`, and all else in the results' unit.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

# Columns of a state. Between its particles, alpha is Gaussian and log K = LOG_K + sd (1 - exp(-K_SKEW z)) / K_SKEW,
# with z standard normal; a spread is the logarithm of an sd. ENTRY and RETURN are the logits of starting a track in
# the state, and of being found again after a missed frame.
LOG_K, ALPHA, K_SPREAD, ALPHA_SPREAD, K_SKEW, ENTRY, RETURN = range(COLUMNS := 7)
# Shared by all states, as logarithms or logits.
(
    ERROR,  # of localisation, in x and y
    AXIAL_RATIO,  # of the error in z to that
    ERROR_SPREAD,  # between particles
    ERROR_TAIL,  # share of steps whose error is twice as large
    MOTION_TAIL,  # share of steps whose motion is twice as large
    EXPOSURE,  # share of the frame
    SURVIVAL,  # of a spot that stays in focus, from one frame to the next
    FOCUS,  # one over the focal depth
    CAPTURE,  # that the track of a lost molecule goes on with another, in the next frame
    LATE_CAPTURE,  # and after a gap
    SWAP,  # that two molecules which pass each other swap tracks
    SWAP_REACH,  # of that, over the root of their steps' variances
    STRAY,  # that a point belongs to something else
    STRAY_SIZE,
    FIELD_ERROR,  # held at zero: the gradient by it is that by each field's own error
) = range(SHARED := 15)


class Values(NamedTuple):
    """Views of a vector of parameters, or of a stack of them."""

    states: np.ndarray  # (..., states, COLUMNS)
    rates: np.ndarray  # (..., states, states) logarithms, row to column
    shared: np.ndarray  # (..., SHARED)
    fields: np.ndarray  # (..., fields) each one's error over ERROR

    @classmethod
    def of(cls, vector: np.ndarray, states: int) -> Self:
        stack, a, b = vector.shape[:-1], COLUMNS * states, (COLUMNS + states) * states
        return cls(
            vector[..., :a].reshape(*stack, states, COLUMNS),
            vector[..., a:b].reshape(*stack, states, states),
            vector[..., b : b + SHARED],
            vector[..., b + SHARED :],
        )

    def vector(self) -> np.ndarray:
        return np.concatenate([part.ravel() for part in self])


@dataclass(frozen=True, eq=False)
class ExperimentModel:
    """A hypothesis, with values for its parameters."""

    vector: np.ndarray
    immobile: np.ndarray  # (states,)
    plain: np.ndarray  # (states,) whether the mean of alpha is exactly 1
    held: bool  # whether the user holds every particle's alpha at 1
    switching: bool
    defocus: bool  # whether fast molecules are lost sooner

    def __len__(self) -> int:
        return len(self.immobile)

    @cached_property
    def values(self) -> Values:
        return Values.of(self.vector, len(self))

    def take(self, states: np.ndarray | list[int]) -> Self:
        """With these states, which may be repeated."""
        old = self.values
        new = old._replace(states=old.states[states], rates=old.rates[states][:, states])
        return replace(self, vector=new.vector(), immobile=self.immobile[states], plain=self.plain[states])

    def slowest_first(self) -> Self:
        return self.take(np.argsort(np.where(self.immobile, -np.inf, self.values.states[:, LOG_K])))


@dataclass(frozen=True)
class Microscope:
    """What is known before the fit. An exposure is a share of the frame."""

    exposure: float | None
    precision: float  # the user's, or else the network's estimate
    precision_given: bool
    focal_depth: float | None = None


@dataclass(frozen=True, eq=False)
class Tracker:
    """What the tracks show of how they were made."""

    unit: float  # a typical step along one axis
    tick: float  # the usual time between two points
    reach: float  # the length that one step in ten exceeds, in `unit`
    radius: np.ndarray  # that no step exceeds, in `unit`: to the next frame, and across a gap
    fewest_points: int  # in a track


@dataclass(frozen=True, eq=False)
class Doubts:
    """What the hypotheses that were turned down leave open."""

    alpha: np.ndarray  # (states, 2) the interval of a plain state's alpha, had it been free
    log_K: np.ndarray  # (states,) the variance that this adds
    rates: np.ndarray  # (states, states) upper bounds, had there been switching
    switching: float  # its probability
    evidence: dict[int, float]  # its logarithm, for each number of states that was tried
    misfit: bool  # whether another state, though not distinct, would explain much


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, slowest state first. The last axis of an estimate is its value and its 90% interval."""

    model: ExperimentModel
    microscope: Microscope
    tracker: Tracker
    doubts: Doubts
    share: np.ndarray  # (states, 3) of the molecules
    K: np.ndarray  # (states, 3) the median over a state's particles, per frame
    alpha: np.ndarray  # (states, 3) their mean
    rates: np.ndarray  # (states, states, 3) per frame, row to column
    mean_K: np.ndarray  # (states,)
    spread: np.ndarray  # (states, 2) the standard deviations of alpha and log K between particles
    steps: np.ndarray  # (states,) that were fitted
    precision: np.ndarray  # (3,) in x and y
    axial_ratio: float
    exposure: np.ndarray  # (3,)
    focal_depth: float | None  # as the loss of fast molecules shows it
    search_radius: float | None
    wrong_links: float  # share of the steps

    @property
    def field_precisions(self) -> np.ndarray:
        return self.tracker.unit * np.exp(self.model.values.shared[ERROR] + self.model.values.fields)
