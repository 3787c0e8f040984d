"""No output may replace what it is made from, whatever the user has agreed to overwrite."""

import os
from contextlib import suppress
from pathlib import Path

from napari_uandme.errors import UandmeError


def check_apart(out: Path | str, *inputs: object) -> None:
    """Refuse an output that is, or holds, any of the paths among `inputs`, which may be lists of them."""
    for given in inputs:
        if isinstance(given, list | tuple):
            check_apart(out, *given)
        elif isinstance(given, str | os.PathLike) and str(given):
            path = Path(given).resolve()
            for place in (path, *path.parents):
                with suppress(OSError):  # one of them does not exist
                    if place.samefile(out):  # also through links, and in another letter case
                        how = "is" if place == path else f"holds {path.name},"
                        raise UandmeError(
                            f"{out} {how} an input of this work: choose another name for the output."
                        )
