"""Every kind of save, and faults to run one under. Each fault takes a process of its own."""

import os
import resource
import signal
import sys
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa

from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import as_tracks
from napari_uandme.io.result_folder import save_result
from napari_uandme.io.writing import write_table, write_tracks
from napari_uandme.jobs import finish
from napari_uandme.network.model_file import write_model
from napari_uandme.reports.figures import save_plot
from napari_uandme.reports.plots import Plot, Series
from napari_uandme.reports.report import report

NOBODY = 65534
CHANGES = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")  # Python's audit events


def _tracks(path, result):
    write_tracks(as_tracks(result.points), path, overwrite=True)


def _model(path, result):
    write_model(path, {"w": np.array(result.points["x"])}, {}, overwrite=True)


def _figure(path, result):
    line = Series("line", *(result.points[axis].to_numpy() for axis in "xy"))
    save_plot(Plot("plot", "Steps", "x", "y", [line]), path, overwrite=True)


SAVES = {
    "tracks.csv": _tracks,
    "tracks.parquet": _tracks,
    "segments.csv": lambda path, result: write_table(result.segments, path),
    "results": lambda path, result: save_result(result, path, overwrite=True),
    "model.safetensors": _model,
    "figure.png": _figure,
    "report": lambda path, result: finish(report(result, path, overwrite=True)),
}


def full_disk(_folder):
    """Writes fail once a file has 200 bytes."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))


def killed_while_writing(folder):
    full_disk(folder)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def killed_at(step, folder):
    """Just before the process touches the folder for the step-th time."""
    steps = count()

    def watch(event, arguments):
        if event in CHANGES and str(arguments[0]).startswith(str(folder)) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def read_only(folder):
    folder.chmod(0o555)
    _leave_root()


def read_only_output(folder):
    """The folder may be written to, but not what it holds."""
    for entry in folder.iterdir():
        entry.chmod(0o555)
    folder.chmod(0o777)
    _leave_root()


def _leave_root():
    pa.array(pd.Series([1]))  # pyarrow imports late, when the libraries may be out of reach
    if os.geteuid() == 0:  # for whom permissions do not hold
        os.setuid(NOBODY)


def save_under(fault, path, result, pipe):
    fault(path.parent)
    try:
        SAVES[path.name](path, result)
    except UandmeError as error:
        pipe.send(str(error))
