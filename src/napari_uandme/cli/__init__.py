"""The `uandme` command. Its modules import the engine only inside commands, so that --help is instant."""

import gc
import sys

from napari_uandme.cli.terminal import expanded, spell_out_unprintable
from napari_uandme.errors import UandmeError


def main() -> None:
    gc.set_threshold(200_000)  # collecting while torch is imported would take a third of a second
    from napari_uandme.cli.app import run

    spell_out_unprintable()
    try:
        run(expanded(sys.argv[1:]))
    except UandmeError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # Python's last collections would take a second
