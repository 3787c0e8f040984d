"""Fixed, colour-blind-safe scales, and how a Tracks layer is made to show our colours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from napari.utils.colormaps import AVAILABLE_COLORMAPS, Colormap
from napari.utils.colormaps.standardize_color import transform_color

from napari_uandme.data.diffusion import DIFFUSION_TYPES, UNDETERMINED
from napari_uandme.data.results import Result
from napari_uandme.data.tracks import Tracks
from napari_uandme.layers.napari_internals import Paint
from napari_uandme.reports.plots import GREY, PALETTE, colour_of, label
from napari_uandme.reports.process_plot import COLOURS as PROCESS_COLOURS

QUANTITIES = {
    "state": "State",
    "diffusion_type": "Type",
    "alpha": "α",
    "K": "K",
    "D": "D",
    "process": "Process",
}
TYPE_COLOURS = dict(
    zip((*DIFFUSION_TYPES, UNDETERMINED), (*(PALETTE[i] for i in (0, 3, 2, 1)), GREY), strict=True)
)
# Neither ramp reaches black or white, so that both show on either theme.
ALPHA_RAMP = Colormap(["#1f66d0", "#56b4e9", "#a8a8a8", "#f0b030", "#d54000"]).map(np.linspace(0, 1, 256))
SPEED_RAMP = AVAILABLE_COLORMAPS["viridis"].map(np.linspace(0.12, 0.97, 256))
SPEED_LIMITS = (1e-3, 10.0)
PAINT = "U&Me colours"


@dataclass(frozen=True, eq=False)
class Ramp:
    """Numbers as colours. Values beyond the limits take the colour of the end."""

    column: str
    title: str
    limits: tuple[float, float]
    ramp: np.ndarray  # (colours, 4)
    log: bool = False

    def position(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 1 along the ramp."""
        values, limits = np.clip(values, *self.limits), np.array(self.limits)
        if self.log:
            values, limits = np.log(values), np.log(limits)
        return (values - limits[0]) / (limits[1] - limits[0])

    def colours(self, segments: pd.DataFrame) -> np.ndarray:
        position = np.nan_to_num(self.position(segments[self.column].to_numpy(float)))
        return self.ramp[np.rint(position * (len(self.ramp) - 1)).astype(int)].astype(np.float32)


@dataclass(frozen=True, eq=False)
class Categories:
    """Names or numbers as colours. Any other value is grey."""

    column: str
    entries: dict[Any, tuple[str, str]]  # value: (title, colour)

    def colours(self, segments: pd.DataFrame) -> np.ndarray:
        palette = transform_color([colour for _, colour in self.entries.values()] + [GREY])
        codes, values = pd.factorize(segments[self.column])
        return palette[np.append(pd.Index(list(self.entries)).get_indexer(values), -1)[codes]]


Scale = Ramp | Categories


def quantities_of(result: Result) -> dict[str, str]:
    """Those of the QUANTITIES that the result has."""
    return {name: title for name, title in QUANTITIES.items() if name in result.segments}


def scale_for(result: Result, quantity: str, limits: tuple[float, float] | None = None) -> Scale:
    """The scale of one of the QUANTITIES. `limits` replace the usual ones of K and D."""
    if quantity == "state":
        states = sorted(set(result.states["state"]))
        return Categories(quantity, {state: (f"State {state}", colour_of(state)) for state in states})
    if colours := {"diffusion_type": TYPE_COLOURS, "process": PROCESS_COLOURS}.get(quantity):
        return Categories(quantity, {name: (name, colour) for name, colour in colours.items()})
    title = label(quantity, result.length_unit, result.time_unit)
    if quantity == "alpha":
        return Ramp(quantity, title, (0, 2), ALPHA_RAMP)
    return Ramp(quantity, title, limits or _speed_limits(result.states), SPEED_RAMP, log=True)


def _speed_limits(states: pd.DataFrame) -> tuple[float, float]:
    """The same for every experiment, unless its fastest main state is off the scale: then by decades."""
    low, high = SPEED_LIMITS
    fastest = states.loc[states["weight"] >= 0.05, "D"].max()
    if not fastest > 0 or 10 * low <= fastest <= high:
        return low, high
    top = 10 ** np.ceil(np.log10(fastest))
    return top * low / high, top


def track_colours(tracks: Tracks, source: str) -> np.ndarray:
    """(points, 4): a colour for each track of one field of view; the other fields are transparent."""
    lengths = np.diff(tracks.bounds)
    colours = transform_color(list(PALETTE))[np.arange(len(lengths)) % len(PALETTE)]
    colours[:, 3] = (tracks.table["source"].iloc[tracks.bounds[:-1]] == source).to_numpy()
    return np.repeat(colours, lengths, axis=0)


def painted(colours: np.ndarray, features: dict[str, np.ndarray] | None = None) -> dict[str, Any]:
    """Keyword arguments for a Tracks layer that has these colours, one for each point."""
    return {
        "features": {PAINT: np.zeros(len(colours), np.int8), **(features or {})},
        "colormaps_dict": {PAINT: Paint(["black", "white"]).hold(colours)},
        "color_by": PAINT,
        "blending": "translucent_no_depth",  # additive would change the hue where tracks cross
    }


def repaint(layer: Any, colours: np.ndarray) -> None:
    """Give other colours to a layer that was made with `painted`."""
    layer.colormaps_dict[PAINT].hold(colours)
    if layer.color_by != PAINT and PAINT in layer.features:
        layer.color_by = PAINT
    layer.track_colors = colours
    layer.refresh(data_displayed=False, highlight=False, extent=False)  # the thumbnail
