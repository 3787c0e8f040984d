"""uandme convert"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_uandme.cli import options
from napari_uandme.data.settings import Calibration

if TYPE_CHECKING:
    from napari_uandme.data.tracks import Tracks

TracksOut = Annotated[Path, typer.Option("--out", help="The table to write: .csv, .tsv, .txt or .parquet.")]


@options.taking(Calibration)
def convert(
    files: Annotated[list[Path], typer.Argument(help="A tracker's file, or several fields of view.")],
    out: TracksOut,
    column: options.Columns = None,
    overwrite: options.Overwrite = False,
    **settings: Any,
) -> None:
    """Write any tracker's file as a sorted table of track_id, frame and position, with its calibration."""
    from napari_uandme.io.reading import read_tracks

    check_out(out, files, overwrite)
    tracks = read_tracks(files, columns=options.parse_columns(column)).calibrated(**settings)
    save_and_report(tracks, out, overwrite)


def check_out(out: Path, inputs: list[Path], overwrite: bool) -> None:
    from napari_uandme.io.atomic import check_writable
    from napari_uandme.io.overlap import check_apart
    from napari_uandme.io.writing import check_tracks_suffix

    check_apart(out, inputs)
    check_tracks_suffix(out)
    check_writable(out, overwrite)


def save_and_report(tracks: "Tracks", out: Path, overwrite: bool) -> None:
    from napari_uandme.io.writing import write_tracks

    write_tracks(tracks, out, overwrite)
    typer.echo("\n".join([*tracks.notes, f"Wrote {out}."]))
