"""What every reader of movies hands over: planes by their place, and what the file says of space and time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_uandme.io.cells import number_in
from napari_uandme.io.columns import unit_of

Place = Mapping[str, int]  # along each axis of `Stack.sizes`


class Timing(NamedTuple):
    """In seconds. `stamps` are when the frames were taken; `interval` may be only what was asked for."""

    interval: float | None = None
    stamps: np.ndarray | None = None
    exposure: float | None = None


@dataclass(frozen=True, eq=False)
class Stack:
    """Grey planes of `shape`, stacked along `sizes`: T, Z, C for channels, P for positions, or unnamed axes.

    `voxel` is x, y and z in micrometres. `timing` is that of the channel and position in a place.
    """

    sizes: dict[str, int]
    shape: tuple[int, int]
    read: Callable[[Place], np.ndarray]
    voxel: tuple[float | None, ...] = (None, None, None)
    timing: Callable[[Place], Timing] = lambda _: Timing()


def scaled(value: object, unit: object, factors: Mapping[str, float]) -> float | None:
    number, factor = number_in(value), factors.get(unit_of(unit) or "")
    return number * factor if number and factor else None
