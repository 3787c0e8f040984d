"""`uandme compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from napari_uandme.cli import options as shared
from napari_uandme.cli.report import FigureFormat, Only, parse_filter
from napari_uandme.data.settings import Calibration, Options


@shared.taking(Options, Calibration)
def compare(
    sheet: Annotated[
        Path,
        typer.Argument(
            help="CSV or xlsx with the columns file, condition, replicate and cell, and perhaps pixel_size, "
            "frame_interval, exposure, precision, regions and region. The first condition is the reference."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the comparison.")],
    column: shared.Columns = None,
    only: Only = None,
    figure_format: FigureFormat = "svg",
    overwrite: shared.Overwrite = False,
    **settings: Any,
) -> None:
    """Compare conditions, with cells or replicates as the sample. Run it again to resume."""
    from napari_uandme import api
    from napari_uandme.reports.superplots import verdict

    settings |= {"columns": shared.parse_columns(column), "only": parse_filter(only)}
    with shared.progress_bar() as progress:
        comparison = api.compare(
            sheet, out, figure_format=figure_format, overwrite=overwrite, progress=progress, **settings
        )
    typer.echo("\n".join(comparison.notes))
    for measure, rows in comparison.effects.groupby("measure", sort=False):
        typer.echo("\n  ".join([comparison.measures[measure], *(verdict(row) for _, row in rows.iterrows())]))
    for problem in comparison.problems:
        typer.echo(problem, err=True)
    typer.echo(f"Wrote {out / 'report.html'}")
