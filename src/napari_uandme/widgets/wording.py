"""Words that several pages share."""

from collections.abc import Sequence

from napari_uandme.data.results import Result
from napari_uandme.reports.plots import shown_unit

ORIGINS = {
    "user": "given by you",
    "file": "from the file",
    "estimated": "estimated from the data",
    "assumed": "assumed",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def named(sources: Sequence[str]) -> str:
    """An experiment, by its fields of view."""
    return f"{sources[0]} and {len(sources) - 1} more" if len(sources) > 1 else sources[0]


def units_of(result: Result) -> dict[str, str]:
    length, time = shown_unit(result.length_unit), result.time_unit
    return {
        "length": length,
        "speed": f"{length}/{time}",
        "D": f"{length}²/{time}",
        "K": f"{length}²/{time}^α",
    }


def column_tips(result: Result) -> dict[str, str]:
    """Tooltips for the columns that the tables have in common."""
    units = units_of(result)
    return {
        "State": "A population of segments that move alike. State 0 is the slowest.",
        "Type": "Immobile, confined (in a corral), free, or directed (carried).",
        "α": "The anomalous exponent: 1 is ordinary diffusion, below 1 hindered, above 1 driven.",
        "K": f"The generalised diffusion coefficient, in {units['K']}. Compare it only at like α.",
        "D": f"The diffusion coefficient over one frame, in {units['D']}, free of blur and noise.",
    }
