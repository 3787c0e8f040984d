"""Outputs appear whole or not at all, and replace nothing unasked."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from napari_uandme.errors import UandmeError
from napari_uandme.io.contents import our_files, write_contents


def check_writable(path: Path | str, overwrite: bool) -> None:
    """Refuse an output that could not be written, before the work is done. An empty folder is free."""
    path = Path(path).absolute()
    with _writing(path):
        if not overwrite and path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise UandmeError(f"{path} already exists: choose another name, or use --overwrite.")
        parent = next(folder for folder in (*path.parents, path) if folder.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise UandmeError(f"Could not write {path}: {parent} is not a folder that you can write to.")
        if path.exists() and not os.access(path, os.W_OK):
            raise UandmeError(f"Could not write {path}: it is read-only.")


@contextmanager
def replacing(path: Path | str, *, overwrite: bool, folder: bool = False) -> Iterator[Path]:
    """Yield a temporary file name (or empty folder) beside `path`, and put it in place on success.

    Of an earlier folder, only the files that we wrote go. What the user added or changed is kept.
    """
    path = Path(path).resolve()
    check_writable(path, overwrite)
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        raise UandmeError(f"Could not write {path}: it is not a {'folder' if folder else 'file'}.")
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")
    try:
        with _writing(path):
            (draft if folder else path.parent).mkdir(parents=True, exist_ok=True)
            yield draft
            if folder:
                write_contents(draft)
            _flush(draft)
            check_writable(path, overwrite)
            if folder and path.exists():
                _swap(draft, path)
            else:
                draft.replace(path)
    finally:
        with suppress(OSError):
            shutil.rmtree(draft) if folder else draft.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise UandmeError(f"Could not write {path}: {reason}.") from error


def _flush(draft: Path) -> None:
    for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _swap(draft: Path, path: Path) -> None:
    """Folders cannot be exchanged in one step, so the earlier one stays in sight until the new is there."""
    ours = {file.relative_to(path) for file in our_files(path)}
    earlier = path.rename(path.with_name(f"{path.name}.earlier-{uuid.uuid4().hex[:6]}"))
    try:
        draft.rename(path)
    except BaseException:
        earlier.rename(path)
        raise
    _keep_others(earlier, path, ours, Path())
    shutil.rmtree(earlier, ignore_errors=True)


def _keep_others(earlier: Path, new: Path, ours: set[Path], inner: Path) -> None:
    """Move all that is not ours to the same place in the new folder, as NAME.kept.EXT if that is taken."""
    for entry in sorted((earlier / inner).iterdir()):
        if (name := inner / entry.name) in ours:
            continue
        is_folder = entry.is_dir() and not entry.is_symlink()
        if is_folder and ((new / name).is_dir() or any(name in file.parents for file in ours)):
            _keep_others(earlier, new, ours, name)
            continue
        marks = ("" if number == 0 else ".kept" if number == 1 else f".kept-{number}" for number in count())
        places = (new / name.with_stem(name.stem + mark) for mark in marks)
        # An earlier NAME.kept.EXT, which has yet to move, keeps its name.
        free = next(
            place
            for place in places
            if not os.path.lexists(place)
            and (place.name == entry.name or not entry.with_name(place.name).exists())
        )
        free.parent.mkdir(parents=True, exist_ok=True)
        entry.rename(free)
