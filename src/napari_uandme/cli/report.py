"""`uandme report`, and the filter options that it shares with `uandme compare`."""

from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_uandme.cli.options import Overwrite, progress_bar
from napari_uandme.errors import UandmeError

if TYPE_CHECKING:
    from napari_uandme.review.filters import Filter

Only = Annotated[
    list[str] | None,
    typer.Option(
        "--only",
        metavar="NAME=VALUE",
        help="Keep only some segments; may be repeated. Ranges, as in alpha=0.5:1.5 or track_points=20: "
        "are track_points, segment_points, change_points, alpha and K. Choices are type, state and region.",
    ),
]
FigureFormat = Annotated[str, typer.Option("--format", help="Of the figure files: svg, pdf or png.")]


def report(
    results: Annotated[Path, typer.Argument(help="A folder written by uandme analyse or by the panel.")],
    out: Annotated[
        Path, typer.Option(help="A folder for the report, its figures and tables; or FILE.html for it alone.")
    ],
    only: Only = None,
    regions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[SOURCE=]FILE",
            help="ImageJ ROIs (.roi, .zip) or a label image (.tif); one for each field of view.",
        ),
    ] = None,
    pixel_size: Annotated[
        float | None, typer.Option(help="Micrometres per pixel of the regions. Default: the analysis's.")
    ] = None,
    maps: Annotated[
        list[str] | None,
        typer.Option("--map", help="Map D (the default), alpha or p_state_0, p_state_1...; may be repeated."),
    ] = None,
    figure_format: FigureFormat = "svg",
    overwrite: Overwrite = False,
) -> None:
    """Write cross-checks, kinetics, maps and a methods paragraph as one HTML report."""
    from napari_uandme import api

    files: dict[str, str] = {}
    for given in regions or ():
        source, _, file = ("", "", given) if Path(given).exists() else given.rpartition("=")
        if source in files:
            raise UandmeError("Each field of view takes one file of regions: give them as SOURCE=FILE.")
        files[source] = file
    with progress_bar() as progress:
        page = api.report(
            results,
            out,
            only=parse_filter(only),
            regions=files,
            pixel_size=pixel_size,
            maps=maps or ["D"],
            figure_format=figure_format,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(f"Wrote {page}")


def parse_filter(pairs: list[str] | None) -> "Filter":
    """The values of --only as a filter."""
    from napari_uandme.review.filters import CHOICES, RANGES, Filter

    fields: dict = {}
    for pair in pairs or ():
        name, _, value = pair.partition("=")
        try:
            if name in RANGES:
                low, high = value.split(":") if ":" in value else (float(value), float(value))
                before = fields.get(name, (0, inf))
                fields[name] = (
                    max(float(low or 0), before[0]),
                    min(inf if high == "" else float(high), before[1]),
                )
            elif f"{name}s" in CHOICES:
                fields[f"{name}s"] = (*fields.get(f"{name}s", ()), int(value) if name == "state" else value)
            else:
                raise ValueError(name)
        except ValueError:
            names = ", ".join([*RANGES, *(name[:-1] for name in CHOICES)])
            raise UandmeError(
                f"--only takes NAME=LOW:HIGH or NAME=VALUE for {names}; not '{pair}'."
            ) from None
    return Filter(**fields)
