"""What defines a simulated experiment. Times are in frames; lengths are in any one unit."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

ALPHA_RANGE = (0.02, 1.999)


class Component(NamedTuple):
    """A Gaussian in alpha (truncated to its range) and in the natural logarithm of K."""

    alpha: float
    log_K: float
    alpha_sd: float = 0.0
    log_K_sd: float = 0.0
    weight: float = 1.0


@dataclass(frozen=True)
class DiffusiveState:
    """A way of moving. With no components it is immobile."""

    components: tuple[Component, ...] = ()
    speed: float = 0.0  # of a motor, in a direction drawn at each visit
    radius: float = 0.0  # of a corral that surrounds the particle during each visit

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, 4): alpha, K, speed and radius."""
        drawn = np.zeros((count, 4))
        if self.components:
            table = np.array(self.components, float)
            weights = table[:, 4] / table[:, 4].sum()
            alpha, log_K, alpha_sd, log_K_sd, _ = table[rng.choice(len(table), count, p=weights)].T
            alpha_sd = np.maximum(alpha_sd, 1e-9)
            low, high = (ndtr((edge - alpha) / alpha_sd) for edge in ALPHA_RANGE)
            drawn[:, 0] = np.clip(alpha + alpha_sd * ndtri(rng.uniform(low, high)), *ALPHA_RANGE)
            drawn[:, 1] = np.exp(rng.normal(log_K, log_K_sd))
        drawn[:, 2:] = self.speed, self.radius
        return drawn


@dataclass(frozen=True)
class Camera:
    """How the true motion is spoiled."""

    precision: float = 0.0
    axial_ratio: float = 1.0  # of the error in z to that in x and y
    exposure: float = 0.0  # share of the frame
    point_spread: float = 0.0  # standard deviation of log error: from point to point,
    track_spread: float = 0.0  # from track to track,
    slow_spread: float = 0.0  # and as brightness wanders within a track
    missed: float = 0.0  # chance that a point is missed,
    blink: float = 1.0  # and the mean number of frames that go with it
    strays: float = 0.0  # chance that a point belongs to something else,
    stray_size: float = 0.0  # this far away
    roughness: float = 0.0  # standard deviation of log step length beyond the Gaussian's: heavy tails
    smoothing: float = 0.0  # typical share of the last frame that lingers in an image, as in compressed video
    spell: float = 0.0  # frames for which the last two stay high or low, as focus and neighbours change
    loss: tuple[float, ...] = (0.0,)  # chance that a track ends at a frame: one value, or one for each state
    visible: float = 1.0  # share of particles that carry a label
    shortest: int = 2  # points


@dataclass(frozen=True)
class Experiment:
    """One of `diffusion.MECHANISMS`. In the last three, state 0 is free and state 1 is caught."""

    mechanism: str
    states: tuple[DiffusiveState, ...]
    camera: Camera = field(default_factory=Camera)
    dimensions: int = 2
    frames: int = 200
    particles: int = 40
    spacing: float = 20.0  # the box has one cube of this side for each particle
    bounded: bool = False  # whether tracks end at the box's edge; dimerisation always does
    transitions: np.ndarray | None = None  # multi_state: chance per frame, row to column
    reach: float = 1.0  # radius of a trap or compartment, or the distance at which two particles bind
    coverage: float = 0.05  # share of space within traps or compartments
    binding: float = 1.0  # chance per frame within reach
    release: float = 0.05  # chance per frame; for a compartment, per meeting with its wall
    settling: int = 0  # frames before filming starts
    redraw: bool = False  # whether each visit to a state draws alpha and K anew

    @property
    def box(self) -> float:
        return self.spacing * self.particles ** (1 / self.dimensions)


def ball_volume(radius: float, dimensions: int) -> float:
    return (2, np.pi, 4 * np.pi / 3)[dimensions - 1] * radius**dimensions
