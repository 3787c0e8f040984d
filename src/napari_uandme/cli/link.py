"""uandme link"""

from pathlib import Path
from typing import Annotated, Any

import typer

from napari_uandme.cli import options
from napari_uandme.cli.convert import TracksOut, check_out, save_and_report
from napari_uandme.data.settings import Calibration, Detection, Linking


@options.taking(Linking, Detection, Calibration)
def link(
    file: Annotated[Path, typer.Argument(help="A TIFF movie, or a file of detections.")],
    out: TracksOut,
    channel: Annotated[
        int | None,
        typer.Option(help="Which channel, counting from 1.", rich_help_panel=options.HEADINGS["Detection"]),
    ] = None,
    column: options.Columns = None,
    overwrite: options.Overwrite = False,
    **settings: Any,
) -> None:
    """Find the spots of a movie, or take a file of detections, and link them into tracks."""
    from napari_uandme.api import linking_job
    from napari_uandme.jobs import finish

    check_out(out, [file], overwrite)
    with options.progress_bar() as progress:
        tracks = finish(linking_job(file, options.parse_columns(column), channel, settings), progress)
    save_and_report(tracks, out, overwrite)
