"""Options and progress that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_uandme.data.fields import Setting, Words, settings_of
from napari_uandme.errors import UandmeError

HEADINGS = {"Calibration": "Calibration, in place of the file's own", "Detection": "For movies"}
Files = Annotated[list[Path], typer.Argument(help="Track files: the fields of view of one experiment.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier output of the same name.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Name a column that is not recognised, as in --column track_id=molecule. Roles: track_id, "
        "frame, time, x, y, z, x_err, y_err, z_err, source, channel. A number counts columns from 1. "
        "Also length_unit, time_unit, dpi, first_frame, first_pixel, only_channel, variable and series.",
    ),
]


def taking(*kinds: type, without: Words = (), only: Words = ()) -> Callable[[Any], Any]:
    """Give a command an option for each setting of these dataclasses. They arrive in its `**settings`."""

    def add(command: Any) -> Any:
        *own, _ = signature(command).parameters.values()
        options = [
            _option(setting, kind.__name__)
            for kind in kinds
            for name, setting in settings_of(kind).items()
            if name not in without and (name in only or not only)
        ]
        command.__signature__ = signature(command).replace(parameters=[*own, *options])
        command.__annotations__ = {each.name: each.annotation for each in (*own, *options)}
        return command

    return add


def _option(setting: Setting, heading: str) -> Parameter:
    about, kind, metavar = setting.about, setting.kind, None
    flag = f"--{setting.name.replace('_', '-')}"
    if kind is bool and setting.default is not False:
        flag += f"/--{about.titles.get(False, f'no-{flag[2:]}').lower()}"
    elif kind == Words or setting.choices:
        kind, metavar = str, "|".join(setting.choices) or "A,B,..."
    told = f"{about.help} Default: {about.blank}." if about.blank else about.help
    option = typer.Option(flag, help=told, metavar=metavar, rich_help_panel=HEADINGS.get(heading))
    default = None if setting.default == () else setting.default
    hint: Any = Annotated[kind | None, option]
    return Parameter(setting.name, Parameter.KEYWORD_ONLY, default=default, annotation=hint)


def parse_columns(pairs: list[str] | None) -> dict[str, str] | None:
    """The values of --column as the mapping that the readers take."""
    columns = {}
    for pair in pairs or ():
        role, equals, name = pair.partition("=")
        if not equals:
            raise UandmeError(f"--column takes ROLE=NAME, as in track_id=molecule, not '{pair}'.")
        columns[role.strip()] = name
    return columns or None


@contextmanager
def progress_bar() -> Iterator[Callable[[Any], None]]:
    """A function that shows a job's progress on stderr."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    stage = TextColumn("{task.description}", markup=False)
    columns = stage, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda now: bar.update(task, description=now.stage, completed=now.fraction)
