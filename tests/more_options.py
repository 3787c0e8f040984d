"""Options with a further setting of each type."""

from dataclasses import dataclass
from typing import Annotated

from napari_uandme.data.fields import About
from napari_uandme.data.settings import Options


@dataclass(frozen=True)
class MoreOptions(Options):
    states: Annotated[int | None, About("Number of states", "How many.", least=1, most=8)] = None
    normal: Annotated[bool, About("Hold α at 1", "Plain diffusion.")] = False
    state_names: Annotated[tuple[str, ...], About("State names", "Slowest first.")] = ()
