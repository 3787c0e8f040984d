"""A kernel runs whatever the state of numba's cache."""

import errno
import os
import runpy
import tempfile

import pytest
from numba.core import config

SOURCE = "from napari_uandme.compiled import kernel\n\n@kernel()\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(config, "CACHE_DIR", "")
    (tmp_path / "loops.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "loops.py"), run_name="runpy")["double"]


def refuse(code):
    def call(*arguments, **options):
        raise OSError(code, os.strerror(code))

    return call


def is_cached(kernel):
    assert kernel(4) == 8
    return bool(kernel.stats.cache_hits)


def test_it_is_compiled_once(fresh):
    assert [is_cached(fresh()) for _ in range(2)] == [False, True]


def test_with_no_folder_to_write_to(fresh, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse(errno.EROFS))  # how numba tries each folder
    assert [is_cached(fresh()) for _ in range(2)] == [False, False]


def test_on_a_full_disk(fresh, monkeypatch):
    monkeypatch.setattr(os, "replace", refuse(errno.ENOSPC))
    assert [is_cached(fresh()) for _ in range(2)] == [False, False]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_anew(fresh, tmp_path, suffix):
    fresh()(4)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert [is_cached(fresh()) for _ in range(2)] == [False, True]
