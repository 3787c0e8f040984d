"""uandme andi2020"""

from pathlib import Path
from typing import Annotated, Any

import typer

from napari_uandme.cli import options
from napari_uandme.data.settings import Options


@options.taking(Options, only=("device",))
def andi2020(
    taskfile: Annotated[Path, typer.Argument(help="A task file of the 2020 AnDi Challenge.")],
    task: Annotated[
        int, typer.Option("--task", min=1, max=3, help="1: alpha. 2: the process. 3: a change of either.")
    ],
    out: Annotated[Path, typer.Option("--out", help="The submission file to write.")],
    alone: Annotated[
        bool,
        typer.Option(
            "--alone",
            help="Judge each trajectory alone. By default, tasks 1 and 2 also weigh how common each "
            "process and alpha is in the file.",
        ),
    ] = False,
    overwrite: options.Overwrite = False,
    **settings: Any,
) -> None:
    """Answer a task of the 2020 AnDi Challenge, in its submission format."""
    from napari_uandme.io.andi2020 import read_task_file, write_submission
    from napari_uandme.io.atomic import check_writable
    from napari_uandme.io.overlap import check_apart
    from napari_uandme.jobs import finish

    check_apart(out, taskfile)
    check_writable(out, overwrite)
    trajectories = read_task_file(taskfile)

    from napari_uandme.processes.challenge import solve
    from napari_uandme.processes.model import load

    with options.progress_bar() as progress:
        rows = finish(solve(load(Options(**settings).device), trajectories, task, pool=not alone), progress)
    write_submission(rows, out, overwrite)
    typer.echo(f"Wrote {len(rows):,} answers to {out}.")
