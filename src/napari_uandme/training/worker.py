"""Fine-tuning in a process of its own, which ends when its parent does.

The child reads one line of JSON and an Arrow stream of tracks from its input; a further line means "stop",
and the input's end means that the parent is gone. It answers in lines of JSON.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, TYPE_CHECKING, Any, cast

import pyarrow as pa

from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.jobs import Progress, finish
from napari_uandme.training.budget import Budget
from napari_uandme.training.tuning_data import tuning_sample

if TYPE_CHECKING:
    from napari_uandme.data.settings import Options


class Tuning:
    """Events are dicts whose "event" is "progress", "done" (with "record") or "error" (with "message")."""

    def __init__(self, tracks: Tracks, out: Path, minutes: float, options: "Options") -> None:
        self._events: SimpleQueue[dict[str, Any]] = SimpleQueue()
        order = {"out": str(out), "minutes": minutes, "options": asdict(replace(options, model=None))}
        order["calibration"] = asdict(tracks.calibration)
        table = pa.Table.from_pandas(tuning_sample(tracks).table)
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._input = cast(IO[bytes], self._child.stdin)
        Thread(target=self._listen, daemon=True).start()
        self._input.write(json.dumps(order).encode() + b"\n")
        with pa.ipc.new_stream(self._input, table.schema) as stream:
            stream.write(table)
        self._input.flush()

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def poll(self) -> list[dict[str, Any]]:
        """The events since the last call."""
        return [self._events.get() for _ in range(self._events.qsize())]

    def stop(self) -> None:
        """Finish now, with the best model so far."""
        with suppress(OSError, ValueError):  # it has ended already
            self._input.write(b"stop\n")
            self._input.flush()

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def _listen(self) -> None:
        last = "progress"
        with cast(IO[bytes], self._child.stdout) as output:
            for line in output:
                event = json.loads(line)
                last = event["event"]
                self._events.put(event)
        self._child.wait()
        with suppress(OSError):
            self._input.close()
        if last == "progress":
            self._events.put(
                {"event": "error", "message": "Fine-tuning ended unexpectedly, and saved nothing."}
            )


def _serve() -> None:
    # Libraries may print, so the events get the real output to themselves.
    events, sys.stdout = sys.stdout, sys.stderr

    def send(event: str, **content: object) -> None:
        print(json.dumps({"event": event, **content}), file=events, flush=True)

    # On Windows, a library that loads while a thread reads stdin hangs (numpy issue 24290). So the pipe
    # ceases to be stdin, and is not listened to before the slow imports are done.
    orders = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    order = json.loads(orders.readline())
    budget = Budget(order["minutes"])
    table = pa.ipc.open_stream(orders).read_pandas()

    def obey() -> None:
        for _ in orders:
            budget.stopped.set()
        os._exit(1)

    def report(progress: Progress, **content: object) -> None:
        send("progress", stage=progress.stage, seconds_left=budget.seconds_left, **content)

    if hasattr(os, "nice"):
        os.nice(5)  # the window comes first
    from napari_uandme.data.settings import Options
    from napari_uandme.training.finetune import finetune

    Thread(target=obey, daemon=True).start()
    try:
        job = finetune(
            Tracks.from_table(table, Calibration(**order["calibration"])),
            Options(**order["options"]),
            Path(order["out"]),
            budget,
            on_loss=lambda step, loss: report(Progress("Training", 0), step=step, loss=loss),
        )
        send("done", record=finish(job, report))
    except UandmeError as error:
        send("error", message=str(error))


if __name__ == "__main__":
    _serve()
