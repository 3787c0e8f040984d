"""`uandme finetune`, and `uandme train`, which reproduces the shipped weights."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_uandme.cli import options
from napari_uandme.data.settings import Calibration, FineTuning, Options

Out = Annotated[Path, typer.Option(help="The model to write: a .safetensors file.")]


class Task(StrEnum):
    segments = "segments"
    processes = "processes"
    weighing = "weighing"


@options.taking(FineTuning, Options, Calibration, without=("model", "focal_depth", "processes"))
def finetune(
    files: options.Files,
    out: Out,
    column: options.Columns = None,
    overwrite: options.Overwrite = False,
    **settings: Any,
) -> None:
    """Tune the network to one experiment, by training on simulations of it."""
    from napari_uandme import api

    columns = options.parse_columns(column)
    with options.progress_bar() as progress:
        record = api.finetune(files, out, overwrite=overwrite, columns=columns, progress=progress, **settings)
    typer.echo("\n".join([record["summary"], *record["notes"], f"Saved as {out}"]))


@options.taking(Options, only=("device",))
def train(
    out: Out,
    task: Annotated[Task, typer.Option(help="Which shipped network to train.")] = Task.segments,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: as many as the shipped one had.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the simulations.")] = 0,
    workers: Annotated[int, typer.Option(min=0, help="Processes that simulate beside the training.")] = 0,
    **settings: Any,
) -> None:
    """Train a shipped network from nothing (hours). Run it again to resume."""
    from napari_uandme.processes.recipe import PROCESSES
    from napari_uandme.training.pretrain import GENERALIST, pretrain
    from napari_uandme.training.weighing import EXPERIMENTS, train_weighing

    recipe, device = GENERALIST if task == Task.segments else PROCESSES, Options(**settings).device
    reports = pretrain(replace(recipe, steps=steps or recipe.steps), out, seed, device, workers)
    if task == Task.weighing:
        reports = train_weighing(out, steps or EXPERIMENTS, seed, device)
    for report in reports:
        typer.echo("  ".join(f"{name} {value:.5g}" for name, value in report.items()))
