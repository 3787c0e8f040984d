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
    run, length, time = result.run, result.length_unit, result.time_unit
    precision = run["settings"]["precision"]
    mechanism, chance = max(run["mechanisms"].items(), key=lambda item: item[1])
    lines = [
        f"{run['counts']['tracks']:,} tracks were cut into {run['counts']['segments']:,} segments.",
        f"Localisation error: {precision['value']:.3g} {length} ({precision['origin']}).",
        f"Likeliest mechanism: {mechanism.replace('_', ' ')} ({chance:.0%}).",
    ]
    for state, parts in result.states.groupby("state"):
        main = parts.loc[parts["weight"].idxmax()]
        lines.append(
            f"State {state}: {parts['weight'].sum():.0%} of the time, {main.diffusion_type}, "
            f"alpha {main.alpha:.2f}, D {main.D:.3g} {length}^2/{time}."
        )
    return (
        lines
        + [f"Left out, {why}: {count:,} points." for why, count in run["left_out"].items()]
        + run["notes"]
    )
