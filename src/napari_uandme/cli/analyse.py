"""`uandme analyse`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_uandme.cli import options

if TYPE_CHECKING:
    from napari_uandme.data.results import Result

Files = Annotated[list[Path], typer.Argument(help="Track files: the fields of view of one experiment.")]


def analyse(
    files: Files,
    out: Annotated[Path, typer.Option(help="The results folder to make.")],
    model: Annotated[Path | None, typer.Option(help="A fine-tuned model. Default: the generalist.")] = None,
    pixel_size: options.PixelSize = None,
    frame_interval: options.FrameInterval = None,
    exposure: options.Exposure = None,
    precision: options.Precision = None,
    focal_depth: Annotated[
        float | None,
        typer.Option(
            help="Depth of the detection slice, in the results' length unit: corrects for fast particles that leave it."
        ),
    ] = None,
    processes: Annotated[
        bool, typer.Option("--processes", help="Also tell which anomalous process each track resembles.")
    ] = False,
    drift: options.Drift = options.DriftChoice.auto,
    device: options.Device = options.DeviceChoice.auto,
    column: options.Columns = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Cut tracks at their change points and write a results folder."""
    from napari_uandme.io.reading import read_tracks
    from napari_uandme.io.result_folder import check_result_target, save_result

    check_result_target(out, overwrite)
    tracks = read_tracks(files, columns=options.parse_columns(column)).calibrated(
        pixel_size=pixel_size, frame_interval=frame_interval, exposure=exposure, precision=precision
    )
    from napari_uandme.analysis import pipeline
    from napari_uandme.data.settings import Options

    chosen = Options(model, drift.value, device.value, focal_depth, processes)
    result = options.with_progress(pipeline.analyse(tracks, chosen))
    save_result(result, out, overwrite)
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
