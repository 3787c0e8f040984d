"""What Windows' terminals leave to the program."""

import codecs
import glob
import os
import sys
from io import TextIOWrapper

SPELT = {"α": "alpha", "µ": "u", "μ": "u", "²": "^2", "×": "x", "±": "+-", "…": "...", "–": "-", "→": "->"}


def expanded(arguments: list[str]) -> list[str]:
    """With wildcards replaced by the files that they match, in order, as a Unix shell would have done."""
    return [name for argument in arguments for name in _matches(argument) or [argument]]


def spell_out_unprintable() -> None:
    """Redirected output takes the system's code page, which may lack α and µ."""
    codecs.register_error("uandme_spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="uandme_spell")


def _matches(argument: str) -> list[str]:
    if not {"*", "?"} & set(argument) or os.path.lexists(argument):
        return []
    return sorted(glob.glob(argument.replace("[", "[[]")))  # noqa: PTH207  Path.glob takes no absolute pattern


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    letters = error.object[error.start : error.end]
    return "".join(SPELT.get(letter, ascii(letter)[1:-1]) for letter in letters), error.end
