"""Runs jobs off the GUI thread, one after another, with progress and Cancel."""

import logging
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, Signal
from superqt.utils import GeneratorWorker, thread_worker

from napari_uandme.errors import UandmeError
from napari_uandme.jobs import Job, Progress

Work = Job[Any] | Callable[[], Any]


@dataclass(eq=False)
class Task:
    """A piece of work, waiting or running."""

    work: Work
    done: Callable[[Any], object] | None
    failed: Callable[[UandmeError], object] | None
    title: str
    firm: bool
    worker: GeneratorWorker | None = None
    cancelled: bool = False

    def cancel(self) -> None:
        """Neither `done` nor `failed` will be called. The work stops at its next yield."""
        self.cancelled = True


class Runner(QObject):
    busy_changed = Signal(bool)
    progressed = Signal(str, float)  # the stage, and the share finished: negative if unknown
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._queue: list[Task] = []
        self._quiet: list[Task] = []
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.close)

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

        A UandmeError goes to `failed`, or else to the status line. `quiet` work, such as a preview,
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

    def _start(self, task: Task) -> None:
        task.worker = worker = thread_worker(_attempt, ignore_errors=True)(task)
        if task in self._queue:
            self.busy_changed.emit(True)
            self.progressed.emit(task.title, -1.0)
            worker.yielded.connect(self._report)
        worker.returned.connect(self._finish)
        worker.start()

    def _report(self, progress: Progress) -> None:
        self.progressed.emit(*progress)

    def _finish(self, outcome: tuple[Task, Any, Exception | None]) -> None:
        task, value, error = outcome
        try:
            if not task.cancelled:
                self._deliver(task, value, error)
        finally:
            if task in self._quiet:
                self._quiet.remove(task)
            else:
                self._queue.remove(task)
                if self._queue:
                    self._start(self._queue[0])
                else:
                    self.busy_changed.emit(False)

    def _deliver(self, task: Task, value: Any, error: Exception | None) -> None:
        if error is None:
            try:
                if task.done:
                    task.done(value)
            except Exception as later:
                self._deliver(task, None, later)
        elif isinstance(error, UandmeError):
            if task.failed:
                task.failed(error)
            else:
                self.failed.emit(str(error))
        elif isinstance(error, MemoryError):
            self.failed.emit(f"{task.title} ran out of memory: close other programs, or take fewer tracks.")
        else:
            logging.getLogger(__name__).error("%s failed", task.title, exc_info=error)
            self.failed.emit(f"{task.title} failed unexpectedly ({type(error).__name__}: {error}).")


def _attempt(task: Task) -> Generator[Progress, None, tuple[Task, Any, Exception | None]]:
    """Errors are returned, not raised: the worker would swallow a RuntimeError and never finish."""
    try:
        job = task.work() if callable(task.work) and not task.cancelled else task.work
        if not isinstance(job, Generator):
            return task, job, None
        with closing(job):
            while not task.cancelled:
                yield next(job)
    except StopIteration as end:
        return task, end.value, None
    except Exception as error:
        return task, None, error
    return task, None, None
