"""Loops compiled by numba, kept on disk where that is possible and compiled anew where it is not."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit(cache=True, nogil=True, **options)`, except that no fault of the cache stops the work."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # there is no folder that may be written to
            compiled._cache = _OptionalCache(function)  # as `cache=True` does; numba has no public hook
        return compiled

    return decorate


class _OptionalCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be emptied
            super().save_overload(sig, data)
