"""All that we use of napari beyond its public API. tests/widgets/test_napari_internals.py watches over it."""

from collections.abc import Callable
from typing import Any


def guard_closing(dock: Any, may_close: Callable[[], bool]) -> None:
    """A dock's × removes it with no close event, so there is no public way to ask first."""
    if close := getattr(type(dock), "destroyOnClose", None):
        dock.destroyOnClose = lambda: may_close() and close(dock)
