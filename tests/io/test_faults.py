"""Whatever happens during a save, what was saved earlier survives."""

import multiprocessing
import sys
from functools import cache, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

if sys.platform == "win32":
    pytest.skip("The faults are made with POSIX limits and signals.", allow_module_level=True)

import faulty_saves as faults
from made_results import made_result

# Processes are forked from a server that has done the slow imports.
SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(
    ["pytest", "scipy.linalg", "matplotlib.figure", "napari_uandme.api", "napari_uandme.reports.report"]
)


@cache
def result(seed):
    """Analysed in this process, so that the faults meet nothing but the save."""
    return made_result([[0] * 20 + [1] * 20] * 5, seed=seed, source=f"cell {seed}")


def contents(path):
    return {file.relative_to(path): file.read_bytes() for file in [path, *path.rglob("*")] if file.is_file()}


def save(path, fault):
    """The exit code of a process that saves under the fault, and its message."""
    here, there = SERVER.Pipe()
    process = SERVER.Process(target=faults.save_under, args=(fault, path, result(2), there))
    process.start()
    process.join()
    return process.exitcode, here.recv() if here.poll() else ""


@pytest.fixture
def earlier(name):
    """An earlier save, where other users than this one can reach it."""
    with TemporaryDirectory() as folder:
        faults.SAVES[name](path := Path(folder, name).resolve(), result(1))
        yield path


@pytest.mark.parametrize("name", faults.SAVES)
def test_a_save_that_fails_says_why_and_the_earlier_one_survives(earlier):
    before = contents(earlier.parent)
    for fault, cause in [
        (faults.full_disk, "File too large"),
        (faults.read_only, "not a folder that you can write to"),
    ]:
        code, message = save(earlier, fault)
        assert code == 0 and message.startswith(f"Could not write {earlier}") and cause in message
        assert contents(earlier.parent) == before
    earlier.parent.chmod(0o700)
    assert save(earlier, faults.killed_while_writing)[0] < 0
    assert contents(earlier.parent).items() >= before.items()
    assert "it is read-only" in save(earlier, faults.read_only_output)[1]


# A report is put in place as the results folder is, but takes long to make.
@pytest.mark.parametrize("name", [name for name in faults.SAVES if name != "report"])
def test_a_kill_at_any_step_leaves_the_earlier_save_or_the_new_one_whole(earlier):
    old, seen = contents(earlier), []
    for step in count():
        code, _ = save(earlier, partial(faults.killed_at, step))
        if not earlier.exists():  # between the two renamings of a folder
            (aside,) = earlier.parent.glob(f"{earlier.name}.earlier-*")
            aside.rename(earlier)
        seen.append(contents(earlier))
        if code == 0:
            break
    new = seen.pop()
    assert len(seen) > 2 and new != old and all(each in (old, new) for each in seen)
