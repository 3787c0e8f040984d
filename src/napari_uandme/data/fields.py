"""How a setting is declared, once for the panel, the command line and Python.

A setting is a field of a `Settings` dataclass, annotated with an `About`. Its type is bool, int, float, str,
Path, a Literal of words or tuple[str, ...], perhaps with `| None`. Nothing slow is imported: --help reads this.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from math import inf, isfinite
from numbers import Real
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from napari_uandme.errors import UandmeError

Words = tuple[str, ...]
Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class About:
    """What users are told of a setting, and the numbers that it takes."""

    label: str
    help: str
    unit: str = ""  # {length} and {time} stand for the results' units
    blank: str = ""  # what leaving it out means
    titles: Mapping[Any, str] = field(default_factory=dict)  # of its choices
    least: float | None = None  # None: anything above zero
    most: float = inf
    step: float = 1


@dataclass(frozen=True)
class Setting:
    name: str
    kind: Any  # its type, without None
    default: Any
    about: About

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    def checked(self, value: Any) -> Any:
        """The value in this setting's type. Words may come as one text, with commas between them."""
        about, name = self.about, self.about.label.lower()
        if value is None and self.default is None:
            return None
        if self.kind == Words:
            words = value.split(",") if isinstance(value, str) else value
            return tuple(filter(None, (str(word).strip() for word in words)))
        if self.choices and value not in self.choices:
            *others, last = self.choices
            raise UandmeError(f"The {name} must be {', '.join(others)} or {last}, not '{value}'.")
        if self.kind not in (int, float):
            return value
        if not isinstance(value, Real):
            raise UandmeError(f"The {name} should be a number, not {value!r:.20}.")
        number = float(value)
        enough = number > 0 if about.least is None else number >= about.least
        if not (enough and isfinite(number) and number <= about.most and self.kind(number) == number):
            kind = "a whole number" if self.kind is int else "a number"
            low = "above zero" if about.least is None else f"of {about.least or 'zero'} or more"
            high = f" and at most {about.most:g}" * isfinite(about.most)
            raise UandmeError(f"The {name} must be {kind} {low}{high}, not {number:g}.")
        return self.kind(value)

    def parse(self, text: str) -> Any:
        """The value that was typed. Blank is the default."""
        if not text.strip():
            return self.default
        numeric = self.kind in (int, float)
        return self.checked(typed_number(text, self.about.label.lower()) if numeric else text.strip())


def typed_number(text: str, name: str) -> float | None:
    """None if it is blank. A decimal comma will do."""
    try:
        return float(text.replace(",", ".")) if text.strip() else None
    except ValueError:
        raise UandmeError(f"The {name} should be a number, not '{text.strip()[:20]}'.") from None


class Settings:
    """The base of frozen dataclasses whose settings are checked as they are made."""

    def __post_init__(self) -> None:
        for name, setting in settings_of(type(self)).items():
            object.__setattr__(self, name, setting.checked(getattr(self, name)))


def settings_of(kind: Any) -> dict[str, Setting]:
    """The fields of a dataclass that have an `About`, in their order."""
    found = {}
    for each in fields(kind):
        if hasattr(each.type, "__metadata__"):
            hint, about = get_args(each.type)
            plain = get_args(hint)[0] if NoneType in get_args(hint) else hint
            found[each.name] = Setting(each.name, plain, each.default, about)
    return found
