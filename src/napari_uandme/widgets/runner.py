"""Runs jobs off the GUI thread, one after another, with progress and Cancel. Needs no Qt."""

import logging
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from threading import Thread
from typing import Any

from psygnal import EmitLoopError, Signal

from napari_uandme.errors import UandmeError
from napari_uandme.jobs import Job, Progress, Run

Work = Job[Any] | Callable[[], Any]


@dataclass(eq=False)
class Task:
    """A piece of work, waiting or running."""

    work: Work
    done: Callable[[Any], object] | None
    failed: Callable[[UandmeError], object] | None
    title: str
    firm: bool
    thread: Thread | None = None
    cancelled: bool = False

    def cancel(self) -> None:
        """Neither `done` nor `failed` will be called. The work stops at its next yield."""
        self.cancelled = True


class Runner:
    """`post` takes a call from any thread, and makes it in the GUI's."""

    busy_changed = Signal(bool)
    progressed = Signal(str, float)  # the stage, and the share finished: negative if unknown
    failed = Signal(str)

    def __init__(self, post: Callable[[Callable[[], None]], object]) -> None:
        self._post = post
        self._queue: list[Task] = []
        self._quiet: list[Task] = []

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    @property
    def can_cancel(self) -> bool:
        return any(not (task.firm or task.cancelled) for task in self._queue)

    @property
    def idle(self) -> bool:
        """Whether quiet work has ended too."""
        return not (self._queue or self._quiet)

    def run(
        self,
        work: Work,
        done: Callable[[Any], object] | None = None,
        *,
        title: str = "Working",
        failed: Callable[[UandmeError], object] | None = None,
        quiet: bool = False,
        firm: bool = False,
    ) -> Task:
        """Run a Job, or a function that returns a value or a Job, in a thread. Then call `done(value)` here.

        A failure goes to `failed` as a UandmeError, or else to the status line. `quiet` work, such as a preview,
        starts at once and shows no progress. `firm` work, such as saving, is past cancelling once asked for.
        """
        task = Task(work, done, failed, title, firm)
        (self._quiet if quiet else self._queue).append(task)
        if quiet or len(self._queue) == 1:
            self._start(task)
        return task

    def cancel(self) -> None:
        for task in self._queue:
            if not task.firm:
                task.cancel()

    def close(self) -> None:
        for task in self._queue + self._quiet:
            task.cancel()

    def quit(self) -> None:
        """Cancel everything, and wait for it to stop: a save that has begun is finished."""
        self.close()
        for task in self._queue + self._quiet:
            if task.thread:
                task.thread.join()

    def _start(self, task: Task) -> None:
        if task in self._queue:
            self.busy_changed.emit(True)
            self.progressed.emit(task.title, -1.0)
        task.thread = Thread(target=self._work, args=(task,))
        task.thread.start()

    def _work(self, task: Task) -> None:
        value, error = None, None
        try:
            value = task.work() if callable(task.work) and not task.cancelled else task.work
            if isinstance(value, Generator) and not task.cancelled:
                with closing(value):
                    for progress in (run := Run(value)):
                        if task.cancelled:
                            break
                        self._post(partial(self._report, task, progress))
                    else:
                        value = run.value
        except Exception as caught:
            error = _told(task, caught)
        self._post(partial(self._finish, task, value, error))

    def _report(self, task: Task, progress: Progress) -> None:
        if task in self._queue and not task.cancelled:
            self.progressed.emit(*progress)

    def _finish(self, task: Task, value: Any, error: UandmeError | None) -> None:
        try:
            if error is None and task.done and not task.cancelled:
                task.done(value)
            elif error is not None and not task.cancelled:
                task.failed(error) if task.failed else self.failed.emit(str(error))
        except Exception as caught:
            self.failed.emit(str(_told(task, caught)))
        if task in self._quiet:
            self._quiet.remove(task)
            return
        self._queue.remove(task)
        if self._queue:
            self._start(self._queue[0])
        else:
            self.busy_changed.emit(False)


def _told(task: Task, error: BaseException) -> UandmeError:
    """Any failure, as a sentence for the user."""
    while isinstance(error, EmitLoopError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, UandmeError):
        return error
    if isinstance(error, MemoryError):
        return UandmeError(f"{task.title} ran out of memory: close other programs, or take fewer tracks.")
    logging.getLogger(__name__).error("%s failed", task.title, exc_info=error)
    return UandmeError(f"{task.title} failed unexpectedly ({type(error).__name__}: {error}).")
