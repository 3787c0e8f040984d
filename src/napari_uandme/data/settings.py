"""What the user can set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from napari_uandme.errors import UandmeError


@dataclass(frozen=True)
class Calibration:
    """What the numbers in a tracks table mean. None is unknown.

    `unit` is that of the table's coordinates and errors, on every axis. `exposure` and `precision` are in
    the results' units. `origins` says where each known value came from: "user" or "file".
    """

    unit: Literal["px", "um"] = "px"
    pixel_size: float | None = None  # micrometres per pixel
    frame_interval: float | None = None  # seconds
    exposure: float | None = None
    precision: float | None = None
    origins: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("pixel_size", "frame_interval", "exposure", "precision"):
            value, may_be_zero = getattr(self, name), name in ("exposure", "precision")
            if value is not None and not (np.isfinite(value) and (value > 0 or (may_be_zero and value == 0))):
                least = "zero or more" if may_be_zero else "above zero"
                raise UandmeError(f"The {name.replace('_', ' ')} must be a number {least}, not {value:g}.")
        if self.exposure is not None and self.exposure > self.time_scale * 1.001:
            hint = "" if self.frame_interval else "; give the frame interval too, or the exposure in frames"
            raise UandmeError(
                f"The exposure ({self.exposure:g}) is longer than a frame "
                f"({self.time_scale:g} {self.time_unit}){hint}."
            )

    @property
    def length_unit(self) -> str:
        """The results' unit of length."""
        return "um" if self.unit == "um" or self.pixel_size else "px"

    @property
    def time_unit(self) -> str:
        """The results' unit of time."""
        return "s" if self.frame_interval else "frame"

    @property
    def length_scale(self) -> float:
        """Multiplies the table's coordinates into `length_unit`."""
        return self.pixel_size if self.unit == "px" and self.pixel_size else 1.0

    @property
    def time_scale(self) -> float:
        """Multiplies frames into `time_unit`."""
        return self.frame_interval or 1.0

    @property
    def exposure_share(self) -> float | None:
        """The exposure as a share of the frame."""
        return None if self.exposure is None else min(self.exposure / self.time_scale, 1.0)

    def updated(self, origin: str, **values: float | None) -> Self:
        """A copy with those of the values that are not None, each noted as coming from `origin`."""
        given: dict = {name: float(value) for name, value in values.items() if value is not None}
        return replace(self, **given, origins={**self.origins, **dict.fromkeys(given, origin)})


@dataclass(frozen=True)
class Options:
    """Choices that are not calibration. `focal_depth` is in the results' unit of length."""

    model: Path | None = None
    drift: str = "auto"
    device: str = "auto"
    focal_depth: float | None = None
    processes: bool = False

    def __post_init__(self) -> None:
        if self.drift not in ("auto", "keep", "remove"):
            raise UandmeError(f"Drift must be auto, keep or remove, not '{self.drift}'.")
        if self.focal_depth is not None and not 0 < self.focal_depth < np.inf:
            raise UandmeError(f"The focal depth must be a number above zero, not {self.focal_depth:g}.")
