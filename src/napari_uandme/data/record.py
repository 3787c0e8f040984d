"""The typed record of a run, which `run.json` holds. docs/results.md describes it."""

from dataclasses import dataclass, field, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from napari_uandme.data.model import Fit
from napari_uandme.data.tracks import Grid

Origin = Literal["user", "file", "estimated", "assumed", "unknown"]
ErrorScales = list[
    list[float] | None
]  # lateral and axial: the median and the clipped mean of a file's variances


@dataclass(frozen=True)
class Used:
    """The value that a setting had, in the results' units."""

    value: Any = None
    origin: Origin = "unknown"
    per_point: bool = False  # whether the file's own errors weighed the points

    @property
    def is_given(self) -> bool:
        return self.origin in ("user", "file")


@dataclass(frozen=True)
class Hashes:
    inputs: dict[str, str]
    model: str


@dataclass(frozen=True)
class SegmentBasis:
    """What estimating a segment again needs, beside the fit."""

    lowest: float  # log K of the grid's first cell
    cells: int
    fine: bool
    constancy: float  # chance that a particle returns to a state with the alpha and K that it had there
    time: float = 0.0  # the frames of molecules that P(alpha) and P(K) describe


@dataclass(frozen=True, eq=False)
class Record:
    version: str
    length_unit: str
    time_unit: str
    settings: dict[str, Used]
    hashes: Hashes
    left_out: dict[str, int]  # points, by the reason
    notes: list[str]
    mechanisms: dict[str, float]
    mechanism: str = "unclear"
    warnings: list[str] = field(default_factory=list)  # what to know before quoting a number
    grid: Grid = Grid()
    error_scales: ErrorScales = field(default_factory=lambda: [None, None])
    basis: SegmentBasis | None = None  # None in a result of format 1
    fit: Fit | None = None  # None there too, and where it failed
    edited_fit: Fit | None = None  # the same with the hand edits, if there are any

    @property
    def frame_time(self) -> float:
        """One frame, in `time_unit`."""
        return self.settings["frame_interval"].value or 1.0


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: to_json(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, dict):
        return {str(key): to_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def from_json(kind: Any, data: Any) -> Any:
    """The inverse of `to_json`, for a value of this type. Keys that it does not have are passed over."""
    inner = get_args(kind)
    if isinstance(kind, UnionType):
        return None if data is None else from_json(inner[0], data)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(
            **{
                name: from_json(hint, data[name])
                for name, hint in get_type_hints(kind).items()
                if name in data
            }
        )
    if get_origin(kind) is dict:
        return {inner[0](key): from_json(inner[1], each) for key, each in data.items()}
    return np.array(data) if kind is np.ndarray else data
