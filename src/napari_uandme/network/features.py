"""What the network reads. Nothing here depends on units, on rotation about z, or on where a track lies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from napari_uandme.compiled import kernel
from napari_uandme.data.steps import StepArrays

WINDOW = 9  # steps seen by each learned filter
SPANS = (2, 4, 8, 16)  # steps averaged on each side of a point
ENERGIES, PLAIN = 15, 14  # channels
CHI2_DECILE = (0.0158, 0.2107)  # the tenth percentile of chi-squared with one and two degrees of freedom
FULL_CONTEXT = 3000  # steps; training shows no more of one experiment at a time


class Features(NamedTuple):
    """Rows are steps, in stretches of consecutive ones. Stretches are grouped by experiment."""

    windows: np.ndarray  # (rows, axes, WINDOW)
    energies: np.ndarray  # (rows, ENERGIES) squared lengths, of which the network takes logarithms
    plain: np.ndarray  # (rows, PLAIN)
    floor: np.ndarray  # (rows, 1) added to squared lengths before the logarithm
    lengths: np.ndarray  # (stretches,)
    group_sizes: np.ndarray  # (experiments,) stretches in each
    conditions: np.ndarray  # (experiments, conditions)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        axes = max(part.windows.shape[1] for part in parts)
        padded = []
        for part in parts:
            zeros = np.zeros((len(part.windows), axes - part.windows.shape[1], WINDOW), np.float32)
            padded.append(part._replace(windows=np.concatenate([part.windows, zeros], axis=1)))
        return cls(*map(np.concatenate, zip(*padded, strict=True)))


class Conditions(NamedTuple):
    """What the network is told of a whole experiment, in the order in which it reads them."""

    is_1d: bool
    is_3d: bool
    exposure_known: bool
    exposure: float
    precision_known: bool
    log_precision: float
    log_floor: float
    log_axial_scale: float
    point_errors: bool
    log_context: float
    constant: float = 1


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns stretches of one experiment's steps into features."""

    steps: StepArrays
    nearest: np.ndarray  # see `nearest_steps`
    scale: np.ndarray  # (dimensions,) a typical step along each axis: the network's unit of length
    floor: float
    conditions: Conditions

    @classmethod
    def of(
        cls, steps: StepArrays, nearest: np.ndarray, precision: float | None, exposure: float | None
    ) -> Self:
        """`exposure` is a share of the frame. The network is told which of the two are unknown."""
        dims, stride = steps.dimensions, len(steps) // 200_000 + 1
        squares = steps.delta[::stride] ** 2 / steps.gap[::stride, None]
        typical, slow = _typical(squares[:, :2])
        axial = _typical(squares[:, 2:])[0] if dims == 3 else typical
        floor = max(0.02 * slow / typical, 1e-10)
        relative_precision = 0 if precision is None else np.log(max(precision**2 / typical, floor / 10)) / 4
        conditions = Conditions(
            dims == 1,
            dims == 3,
            exposure is not None,
            exposure or 0,
            precision is not None,
            min(relative_precision, 0.5),
            np.log(floor) / 4 + 1,
            np.clip(np.log(axial / typical) / 2, -2, 2),
            bool((steps.noise[::stride] != 1).any()),
            _log_context(len(steps)),
        )
        scale = np.sqrt([typical, typical, axial][:dims])
        return cls(steps, nearest, scale, floor, conditions)

    def with_context(self, steps: int) -> Self:
        """For a summary of only so many of its steps."""
        return replace(self, conditions=self.conditions._replace(log_context=_log_context(steps)))

    def features(self, starts: np.ndarray, ends: np.ndarray) -> Features:
        """Of the stretches of steps starts[i]:ends[i], each within one track."""
        steps, rows = self.steps, int((ends - starts).sum())
        windows = np.zeros((rows, steps.dimensions, WINDOW), np.float32)
        energies, plain = np.ones((rows, ENERGIES), np.float32), np.zeros((rows, PLAIN), np.float32)
        arrays = steps.position, steps.point, steps.gap, steps.noise, self.nearest
        dims, longest = steps.dimensions, (ends - starts).max()
        # One stretch's steps, and their running totals of energy, product with the last step, and each axis.
        scratch = np.empty((longest, dims)), np.zeros((longest + 1, 2 + dims))
        _fill(windows, energies, plain, starts, ends, *arrays, self.scale * dims**0.5, self.floor, *scratch)
        floor, conditions = np.full((rows, 1), self.floor, np.float32), np.array([self.conditions], "f4")
        return Features(windows, energies, plain, floor, ends - starts, np.array([len(starts)]), conditions)


def _log_context(steps: int) -> float:
    return np.log(min(steps, FULL_CONTEXT) / FULL_CONTEXT) / 2


def _typical(squares: np.ndarray) -> tuple[float, float]:
    """Variance per axis of a typical step, and of the slowest tenth."""
    energy = squares.sum(axis=1)
    energy = energy[energy > 0]
    if not len(energy):
        return 1.0, 1.0
    slow = np.quantile(energy, 0.1) / CHI2_DECILE[squares.shape[1] - 1]
    return float(np.exp(np.log(energy + slow).mean()) / (squares.shape[1] + 1)), float(slow)


@kernel(error_model="numpy")
def _fill(
    windows: np.ndarray,
    energies: np.ndarray,
    plain: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    position: np.ndarray,
    point: np.ndarray,
    gap: np.ndarray,
    noise: np.ndarray,
    nearest: np.ndarray,
    scale: np.ndarray,
    floor: float,
    step: np.ndarray,
    sums: np.ndarray,
) -> None:
    dims, base = len(scale), 0
    for stretch in range(len(starts)):
        start, n = starts[stretch], ends[stretch] - starts[stretch]
        for i in range(n):
            row, p, energy, product = base + i, point[start + i], 0.0, 0.0
            for k in range(dims):
                step[i, k] = (position[p + 1, k] - position[p, k]) / (scale[k] * np.sqrt(gap[start + i]))
                energy += step[i, k] ** 2
                product += step[i, k] * step[i - 1, k] if i else 0.0
                sums[i + 1, 2 + k] = sums[i, 2 + k] + step[i, k]
            sums[i + 1, 0], sums[i + 1, 1] = sums[i, 0] + energy, sums[i, 1] + product
            energies[row, 0] = energy
            if dims == 3:
                energies[row, 1] = 3 * step[i, 2] ** 2
        for i in range(n):
            row, p, energy = base + i, point[start + i], energies[base + i, 0]
            for offset in range(max(-i, -(WINDOW // 2)), min(n - i, WINDOW // 2 + 1)):
                for k in range(dims):
                    windows[row, k, offset + WINDOW // 2] = step[i + offset, k]
            for side in range(2):
                for s, span in enumerate(SPANS):
                    low, high = (i, min(i + span, n)) if side else (max(i - span, 0), max(i, 1))
                    total = sums[high, 0] - sums[low, 0]
                    energies[row, 2 + 4 * side + s] = total / (high - low)
                    if s % 2:
                        plain[row, 2 * side + s // 2] = (
                            2 * (sums[high, 1] - sums[low + 1, 1]) / (total + floor)
                        )
                travelled = 0.0
                for k in range(dims):
                    travelled += (sums[high, 2 + k] - sums[low, 2 + k]) ** 2
                energies[row, 10 + side] = travelled / (high - low)
            for lag in range(1, min(i, 3) + 1):
                product = 0.0
                for k in range(dims):
                    product += step[i, k] * step[i - lag, k]
                plain[row, 3 + lag] = 2 * product / (energy + energies[row - lag, 0] + floor)
            plain[row, 7], plain[row, 8] = 2 / (1 + i), 2 / (n - i)
            if gap[start + i] > 1:
                plain[row, 9] = 2 * np.log(min(gap[start + i], 50))
            if noise[p, 0] != 1:
                plain[row, 10] = min(max(np.log(noise[p, 0]), -3.0), 3.0)
                plain[row, 11] = min(max(np.log(noise[p + 1, 0]), -3.0), 3.0)
            if nearest[start + i] >= 0:
                q, before, after, apart, other = point[nearest[start + i]], 0.0, 0.0, 0.0, 0.0
                for k in range(dims):
                    a = (position[q, k] - position[p, k]) / scale[k]
                    b = (position[q + 1, k] - position[p + 1, k]) / scale[k]
                    before, after, apart = before + a * a, after + b * b, apart + (b - a) ** 2
                    other += ((position[q + 1, k] - position[q, k]) / scale[k]) ** 2
                apart, other = apart / gap[start + i], other / gap[start + i]
                # A particle a hundred typical steps away is no neighbour: sparse fields all look alike.
                if before < 1e4:
                    energies[row, 12], energies[row, 13], energies[row, 14] = before, after, apart
                    plain[row, 12], plain[row, 13] = 1, 1 - apart / (energy + other + floor)
        base += n
