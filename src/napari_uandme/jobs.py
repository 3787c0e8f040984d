"""Long work is a generator that yields progress and returns its result; closing it cancels the work."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Item = TypeVar("Item")
MOST_THREADS = 8


class Progress(NamedTuple):
    """What is being done, and the share of the whole job that is finished."""

    stage: str
    fraction: float


Job: TypeAlias = Generator[Progress, None, T]


class Run(Generic[T]):
    """The one way to drive a job: loop over its progress, then read its `value`."""

    value: T

    def __init__(self, job: Job[T]) -> None:
        self._job = job

    def __iter__(self) -> Iterator[Progress]:
        self.value = yield from self._job


def finish(job: Job[T], report: Callable[[Progress], object] | None = None) -> T:
    """Run a job to its end."""
    for progress in (run := Run(job)):
        if report:
            report(progress)
    return run.value


def part(job: Job[T], start: float, end: float, prefix: str = "") -> Job[T]:
    """Run a job as the share from `start` to `end` of a larger one, with `prefix` before its stages."""
    for stage, fraction in (run := Run(job)):
        yield Progress(prefix + stage, start + fraction * (end - start))
    return run.value


def thread_count() -> int:
    import torch

    return min(torch.get_num_threads(), MOST_THREADS)


def in_parallel(stage: str, work: Callable[[Item], T], items: Sequence[Item]) -> Job[list[T]]:
    """Do `work`, which should release the GIL, on each item. On small arrays that beats torch's threads."""
    import torch

    results = []
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(thread_count(), initializer=_use_one_core)
    try:
        with one_blas_thread():
            for result in pool.map(work, items):
                results.append(result)
                yield Progress(stage, len(results) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
    return results


def together(*calls: Callable[[], Any]) -> list[Any]:
    """The values of brief calls, made side by side."""
    return finish(in_parallel("", lambda call: call(), calls))


def one_blas_thread() -> AbstractContextManager:
    """The idle threads of numpy's and scipy's BLAS spin, which makes small torch calls ten times slower."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  only libraries that are loaded are found

    return ThreadpoolController()


def _use_one_core() -> None:
    import torch

    torch.get_num_threads()  # a thread's first call would otherwise undo the next
    torch.set_num_threads(1)
