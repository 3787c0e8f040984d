"""`uandme finetune`, and `uandme train`, which reproduces the shipped weights."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from napari_uandme.cli import options
from napari_uandme.cli.analyse import Files

Out = Annotated[Path, typer.Option(help="The model to write: a .safetensors file.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the simulations.")]


class Task(StrEnum):
    segments = "segments"
    processes = "processes"


def finetune(
    files: Files,
    out: Out,
    minutes: Annotated[float, typer.Option(help="The time to spend, all told.")] = 2.0,
    steps: Annotated[
        int | None, typer.Option(help="Train this many steps instead; repeatable with --seed.")
    ] = None,
    seed: Seed = 0,
    pixel_size: options.PixelSize = None,
    frame_interval: options.FrameInterval = None,
    exposure: options.Exposure = None,
    precision: options.Precision = None,
    drift: options.Drift = options.DriftChoice.auto,
    device: options.Device = options.DeviceChoice.auto,
    column: options.Columns = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Tune the network to one experiment, by training on simulations of it."""
    from napari_uandme.training.budget import Budget

    budget = Budget(minutes, steps, seed)  # first, so that the slow imports count against it
    from napari_uandme.data.settings import Options
    from napari_uandme.io.reading import read_tracks
    from napari_uandme.training.finetune import finetune as tune

    tracks = read_tracks(files, columns=options.parse_columns(column)).calibrated(
        pixel_size=pixel_size, frame_interval=frame_interval, exposure=exposure, precision=precision
    )
    record = options.with_progress(
        tune(tracks, Options(None, drift.value, device.value), out, budget, overwrite)
    )
    typer.echo(f"{record['summary']}\nSaved as {out}")


def train(
    out: Out,
    task: Annotated[Task, typer.Option(help="Which shipped network to train.")] = Task.segments,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: as many as the shipped one had.")] = None,
    seed: Seed = 0,
    workers: Annotated[int, typer.Option(min=0, help="Processes that simulate beside the training.")] = 0,
    device: options.Device = options.DeviceChoice.auto,
) -> None:
    """Train a shipped network from nothing (hours). Run it again to resume."""
    from napari_uandme.processes.recipe import PROCESSES
    from napari_uandme.training.pretrain import GENERALIST, pretrain

    recipe = GENERALIST if task == Task.segments else PROCESSES
    for report in pretrain(replace(recipe, steps=steps or recipe.steps), out, seed, device.value, workers):
        typer.echo("  ".join(f"{name} {value:.5g}" for name, value in report.items()))
