"""What the user can set. A field with an `About` is an option of the panel, the commands and the API."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, Self

from napari_uandme.data.fields import About, Settings, Words, settings_of
from napari_uandme.errors import UandmeError


@dataclass(frozen=True)
class Calibration(Settings):
    """What the numbers in a tracks table mean. None is unknown.

    `unit` is that of the table's coordinates and errors, on every axis. `exposure` and `precision` are in
    the results' units. `origins` says where each known value came from: "user" or "file".
    """

    unit: Literal["px", "um"] = "px"
    pixel_size: Annotated[
        float | None,
        About(
            "Pixel size", "Micrometres per pixel in the sample, for files in pixels or with no unit.", "µm"
        ),
    ] = None
    frame_interval: Annotated[
        float | None, About("Frame interval", "Seconds from the start of one frame to that of the next.", "s")
    ] = None
    exposure: Annotated[
        float | None,
        About(
            "Exposure",
            "How long each frame is lit: in seconds, or in frames without an interval. Particles move "
            "meanwhile, and not knowing this can change D by half.",
            "{time}",
            least=0,
        ),
    ] = None
    precision: Annotated[
        float | None,
        About(
            "Localisation error",
            "How far a measured position is from the true one: the standard deviation on each axis, in the "
            "results' unit of length.",
            "{length}",
            blank="estimate",
            least=0,
        ),
    ] = None
    origins: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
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


CALIBRATION = tuple(settings_of(Calibration))


@dataclass(frozen=True)
class Options(Settings):
    """The choices of an analysis that are not calibration."""

    model: Annotated[Path | None, About("Model", "A fine-tuned model.", blank="the generalist")] = None
    focal_depth: Annotated[
        float | None,
        About(
            "Focal depth",
            "The thickness of the slice in which molecules are seen, in the results' unit of length. Fast ones "
            "leave it sooner, and the states' shares are corrected for that.",
            "{length}",
            blank="estimate",
        ),
    ] = None
    drift: Annotated[
        Literal["auto", "keep", "remove"],
        About(
            "Drift",
            "A slow shift of the whole sample. Left in, it makes particles look driven.",
            titles={"auto": "Remove it if it is clear", "keep": "Keep it", "remove": "Always remove it"},
        ),
    ] = "auto"
    device: Annotated[
        Literal["auto", "cpu", "cuda", "mps"],
        About(
            "Device",
            "Where the network runs.",
            titles={"auto": "Automatic", "cpu": "CPU", "cuda": "NVIDIA GPU", "mps": "Apple GPU"},
        ),
    ] = "auto"
    states: Annotated[
        int | None,
        About(
            "Number of states", "How many ways of moving to fit.", blank="by the evidence", least=1, most=6
        ),
    ] = None
    plain_diffusion: Annotated[
        bool,
        About("Hold α at 1", "Fit every mobile state as ordinary diffusion, with no anomalous exponent."),
    ] = False
    state_names: Annotated[
        Words,
        About(
            "State names",
            "Your names for the states, slowest first, with commas between. They set the number of states.",
            blank="automatic",
        ),
    ] = ()
    processes: Annotated[
        bool,
        About(
            "Identify the process",
            "Also tell which of five kinds of anomalous diffusion each whole track looks like: patchy, trapped, "
            "crowded, transported or ageing. It takes 10 points or more, and is surer with hundreds.",
        ),
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        names = len(self.state_names)
        if names and (names != (self.states or names) or names > 6 or len(set(self.state_names)) < names):
            raise UandmeError(
                "Give each state a name of its own, and six at most; there are as many states as names."
            )

    @property
    def state_count(self) -> int | None:
        return self.states or len(self.state_names) or None


@dataclass(frozen=True)
class Detection(Settings):
    """How to find spots."""

    diameter: Annotated[
        int,
        About(
            "Diameter",
            "A spot's full width in pixels; odd. A little too large beats too small.",
            "px",
            least=3,
            most=99,
            step=2,
        ),
    ] = 7
    threshold: Annotated[
        float,
        About(
            "Threshold",
            "A spot's least height, in multiples of the noise. Raise it if background is found; lower it if "
            "spots are missed.",
            "× noise",
            step=0.5,
        ),
    ] = 4.5
    dark: Annotated[
        bool | None,
        About(
            "Spots are",
            "Whether the spots are brighter or darker than the background.",
            blank="as the movie shows",
            titles={None: "Automatic", False: "Bright", True: "Dark"},
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.diameter % 2 == 0:
            raise UandmeError(f"The diameter must be an odd number, not {self.diameter}.")


@dataclass(frozen=True)
class Linking(Settings):
    """How to link spots into tracks."""

    search_range: Annotated[
        float | None,
        About(
            "Search range",
            "The longest step between two frames: in micrometres if the pixel size or the file's unit says "
            "what those are, else in pixels.",
            "{length}",
            blank="automatic",
        ),
    ] = None
    memory: Annotated[
        int, About("Memory", "For how many frames a spot may vanish.", "frames", least=0, most=100)
    ] = 1


@dataclass(frozen=True)
class FineTuning(Settings):
    """How long to fine-tune."""

    minutes: Annotated[float, About("Minutes", "The time to spend, all told.", most=24 * 60, step=0.25)] = 2.0
    steps: Annotated[
        int | None, About("Steps", "Train this many steps instead; repeatable with a seed.", least=1)
    ] = None
    seed: Annotated[int, About("Seed", "Seed of the simulations.", least=0)] = 0
