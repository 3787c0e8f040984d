"""Fractional Brownian motion as a camera sees it, one step at a time."""

import numpy as np

from napari_uandme.compiled import kernel

MEMORY = 256  # steps; exact up to here, then an autoregression of this order


@kernel()
def blurred_msd(alpha: float, lag: float, exposure: float) -> float:
    """lag^alpha, for positions that are averaged over `exposure` frames."""
    if lag == 0:
        return 0.0
    if exposure == 0:
        return lag**alpha
    power, x = alpha + 2, exposure / lag
    if x < 0.1:  # the closed form cancels badly here
        factor = 1 + alpha * (alpha - 1) * x**2 / 12 * (1 + (alpha - 2) * (alpha - 3) * x**2 / 30)
    else:
        factor = ((1 + x) ** power + abs(1 - x) ** power - 2) / (x**2 * (alpha + 1) * power)
    return lag**alpha * factor - 2 * exposure**alpha / ((alpha + 1) * power)


@kernel(fastmath=True)
def next_step(
    age: int, alpha: float, exposure: float, memory: np.ndarray, normal: np.ndarray, step: np.ndarray
) -> None:
    """Hosking's recursion: write step number `age` of a motion with unit MSD(1) before blur.

    `memory` is (4 + dimensions, MEMORY + 1) scratch that lasts from one step to the next; age 0 resets it.
    Its histories are stored newest first, ending at the last column, so that every sum runs forwards.
    """
    scalars, covariance, weights, mirrored = memory[0], memory[1], memory[2], memory[3]
    order = min(age, MEMORY)
    top = MEMORY + 1 - order
    if age == 0:
        scalars[0] = scalars[2] = blurred_msd(alpha, 1.0, exposure)  # innovation variance; MSD(age + 1)
        scalars[1] = 0.0  # MSD(age)
    elif age <= MEMORY:
        msd = blurred_msd(alpha, age + 1.0, exposure)
        covariance[top] = (msd - 2 * scalars[2] + scalars[1]) / 2
        scalars[1], scalars[2] = scalars[2], msd
        reflection = (covariance[top] - _dot(weights[: order - 1], covariance[top + 1 :])) / scalars[0]
        tail = mirrored[top + 1 :]
        for k in range(order - 1):
            weights[k], tail[k] = weights[k] - reflection * tail[k], tail[k] - reflection * weights[k]
        weights[order - 1] = mirrored[top] = reflection
        scalars[0] *= 1 - reflection**2
    for axis in range(len(step)):
        past = memory[4 + axis]
        step[axis] = _dot(weights[:order], past[top:]) + np.sqrt(max(scalars[0], 0.0)) * normal[axis]
        past[top - 1] = step[axis]
        if age >= MEMORY:
            for k in range(MEMORY, 0, -1):
                past[k] = past[k - 1]


@kernel(fastmath=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
