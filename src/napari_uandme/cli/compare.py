"""`uandme compare`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_uandme.cli import options as shared
from napari_uandme.cli.report import FigureFormat, Only, parse_filter


def compare(
    sheet: Annotated[
        Path,
        typer.Argument(
            help="CSV or xlsx with the columns file, condition, replicate and cell, and perhaps pixel_size, "
            "frame_interval, exposure, precision, regions and region. The first condition is the reference."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the comparison.")],
    model: Annotated[Path | None, typer.Option(help="A fine-tuned model. Default: the generalist.")] = None,
    pixel_size: shared.PixelSize = None,
    frame_interval: shared.FrameInterval = None,
    exposure: shared.Exposure = None,
    precision: shared.Precision = None,
    focal_depth: Annotated[
        float | None, typer.Option(help="Allow for fast molecules leaving a focal plane of this depth.")
    ] = None,
    drift: shared.Drift = shared.DriftChoice.auto,
    device: shared.Device = shared.DeviceChoice.auto,
    column: shared.Columns = None,
    only: Only = None,
    figure_format: FigureFormat = "svg",
    overwrite: shared.Overwrite = False,
) -> None:
    """Compare conditions, with cells or replicates as the sample. Run it again to resume."""
    from napari_uandme.comparison import conditions as engine
    from napari_uandme.data.settings import Options
    from napari_uandme.reports.superplots import verdict

    job = engine.compare(
        sheet,
        out,
        Options(model=model, drift=drift.value, device=device.value, focal_depth=focal_depth),
        calibration={
            "pixel_size": pixel_size,
            "frame_interval": frame_interval,
            "exposure": exposure,
            "precision": precision,
        },
        columns=shared.parse_columns(column),
        selection=parse_filter(only),
        figure_format=figure_format,
        overwrite=overwrite,
    )
    comparison = shared.with_progress(job)
    typer.echo("\n".join(comparison.notes))
    for measure, rows in comparison.effects.groupby("measure", sort=False):
        typer.echo("\n  ".join([comparison.measures[measure], *(verdict(row) for _, row in rows.iterrows())]))
    for problem in comparison.problems:
        typer.echo(problem, err=True)
    typer.echo(f"Wrote {out / 'report.html'}")
