"""`uandme analyse`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_uandme.cli import options
from napari_uandme.data.settings import Calibration, Options

if TYPE_CHECKING:
    from napari_uandme.data.results import Result


@options.taking(Options, Calibration)
def analyse(
    files: options.Files,
    out: Annotated[Path, typer.Option(help="The results folder to make.")],
    column: options.Columns = None,
    overwrite: options.Overwrite = False,
    **settings: Any,
) -> None:
    """Cut tracks at their change points and write a results folder."""
    from napari_uandme import api
    from napari_uandme.io.overlap import check_apart
    from napari_uandme.io.result_folder import check_result_target, save_result
    from napari_uandme.review.edits import history, unplaced

    check_apart(out, files, settings.get("model"))
    check_result_target(out, overwrite)
    with options.progress_bar() as progress:
        result = api.analyse(files, columns=options.parse_columns(column), progress=progress, **settings)
    save_result(result := api.result_to_save(result, out, overwrite), out, overwrite)
    if result.review:
        waiting = f"; {len(unplaced(result))} more are kept for tracks that are now missing" * bool(
            unplaced(result)
        )
        typer.echo(f"Carried over the saved regions and hand edits ({len(history(result))}{waiting}).")
    typer.echo("\n".join([*_summary(result), f"Saved in {out}"]))


def _summary(result: "Result") -> list[str]:
    from napari_uandme.reports.statements import fit_sentences, state_sentences

    record, precision = result.record, result.record.settings["precision"]
    return [
        f"{result.segments['track'].nunique():,} tracks were cut into {len(result.segments):,} segments.",
        *state_sentences(result.summary),
        *(f"Warning: {warning}" for warning in record.warnings),
        *fit_sentences(result),
        f"Localisation error: {precision.value:.3g} {result.length_unit} ({precision.origin}).",
        *(f"Left out, {why}: {count:,} points." for why, count in record.left_out.items()),
        *record.notes,
    ]
