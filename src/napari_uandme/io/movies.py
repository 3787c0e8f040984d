"""Movies, read one frame at a time, so that they may be larger than memory."""

import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from napari_uandme.data.settings import Calibration
from napari_uandme.errors import UandmeError
from napari_uandme.io import kinds, microscopes, tiff, timing
from napari_uandme.io.reading import opening
from napari_uandme.io.stacks import Stack, Timing

READERS: dict[str, Callable[[Path, ExitStack], list[Stack]]] = {
    ".nd2": microscopes.nd2_stacks,
    ".czi": microscopes.czi_stacks,
    ".lif": microscopes.lif_stacks,
}
MOST_MOVIES = 1000  # in one file, counting its channels
LARGEST_FRAME = 300_000_000  # pixels; finding spots takes about 20 bytes for each


@dataclass(frozen=True, eq=False)
class Movie:
    """`shape` is (frames, [z,] y, x); `read(frame)` gives one.

    `z_step` is a slice's depth and `aspect` a pixel's height, both in pixel widths. `times` are the frames'
    own, in frame intervals, if they are uneven. `part` tells a file's movies apart, as in "series 2 channel 1".
    """

    name: str
    shape: tuple[int, ...]
    read: Callable[[int], np.ndarray]
    calibration: Calibration = field(default_factory=Calibration)
    z_step: float = 1.0
    aspect: float = 1.0
    times: np.ndarray | None = None
    part: str = ""

    def __post_init__(self) -> None:
        if len(self.shape) < 3 or self.shape[0] < 2:
            raise UandmeError(f"{self.name} is a single image, but tracks need a movie.")
        if len(self.shape) > 4 or min(self.shape[1:]) < 5:
            raise UandmeError(
                f"{self.name} has the shape {self.shape}, but should be (time, y, x) or (time, z, y, x): "
                "take one channel."
            )
        if np.prod(self.shape[1:]) > LARGEST_FRAME:
            raise UandmeError(
                f"A frame of {self.name} has over {LARGEST_FRAME:,} pixels, the limit: crop it."
            )


def array_movie(array: Any, name: str = "movie", *, rgb: bool = False) -> Movie:
    """Of any array that can be indexed by frame, lazy ones included."""
    shape = tuple(array.shape[:-1] if rgb else array.shape)
    shape = shape[:1] + tuple(size for size in shape[1:] if size > 1)

    def read(frame: int) -> np.ndarray:
        image = np.asarray(array[frame])
        return (image[..., :3].mean(axis=-1) if rgb else image).reshape(shape[1:])

    return Movie(name, shape, read)


def open_movie(path: Path | str, channel: int | None = None, series: int | None = None) -> Movie:
    """A movie file or folder. Slices count as time if it has no time axis. Channels and series count from 1."""
    file = _File(Path(path))
    series = _chosen(series, len(file.series), f"{file.path.name} has {{}} series", "--column series=1")
    channels = file.series[series][0].sizes.get("C", 1)
    return file.movie(
        series, _chosen(channel, channels, f"{file.path.name} has {{}} channel(s)", "--channel 1")
    )


def open_channels(path: Path) -> list[Movie]:
    """A movie for each channel of each series."""
    file = _File(path)
    counts = [stack.sizes.get("C", 1) for stack, _ in file.series]
    return [file.movie(series, channel) for series, count in enumerate(counts) for channel in range(count)]


def _chosen(number: int | None, count: int, problem: str, example: str) -> int:
    if number not in range(1, count + 1) and (number is not None or count > 1):
        raise UandmeError(f"{problem.replace('{}', str(count))}: choose one, as in {example}.")
    return (number or 1) - 1


class _File:
    """Stays open while any of its movies is in use. A series is a stack and one of its stage positions."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, Lock()
        read = READERS.get(path.suffix.lower(), tiff.tiff_stacks)
        if path.is_dir():
            read = microscopes.zarr_stacks if kinds.is_zarr(path) else tiff.folder_stacks
        with opening(path), ExitStack() as files:
            stacks = read(path, files)
            stacks = [stack for stack in stacks if "T" in stack.sizes] or stacks  # without the snapshots
            count = sum(stack.sizes.get("P", 1) * stack.sizes.get("C", 1) for stack in stacks)
            if not 0 < count <= MOST_MOVIES:
                raise UandmeError(
                    f"{path.name} holds {count:,} movies, but should hold 1 to {MOST_MOVIES:,}."
                )
            self.series = [
                (stack, position) for stack in stacks for position in range(stack.sizes.get("P", 1))
            ]
            weakref.finalize(self, files.pop_all().close)

    def movie(self, series: int, channel: int) -> Movie:
        stack, position = self.series[series]
        place = {"C": channel, "P": position}
        axes = sorted((axis for axis in stack.sizes if axis not in place), key=lambda axis: axis != "T")
        counts = tuple(stack.sizes[axis] for axis in axes)

        def read(frame: int) -> np.ndarray:
            places = (dict(zip(axes, (int(frame), *at), strict=True)) for at in np.ndindex(counts[1:]))
            with opening(self.path), self._lock:
                planes = [stack.read(place | at) for at in places]
                return np.stack(planes).reshape(counts[1:] + stack.shape)

        with opening(self.path), self._lock:
            calibration, times = _calibration(stack, stack.timing(place), counts[0] if counts else 1)
        width, height, depth = stack.voxel
        z_step, aspect = (round(size / width, 4) if size and width else 1.0 for size in (depth, height))
        which = f" series {series + 1}" * (len(self.series) > 1)
        part = which + f" channel {channel + 1}" * (stack.sizes.get("C", 1) > 1)
        shape = counts + stack.shape
        return Movie(self.path.name + which, shape, read, calibration, z_step, aspect, times, part.strip())


def _calibration(stack: Stack, stated: Timing, frames: int) -> tuple[Calibration, np.ndarray | None]:
    """Time stamps go before a stated interval."""
    interval, stamps, exposure = stated
    times = None
    if stamps is not None and len(stamps) == frames > 1:
        with suppress(UandmeError):  # stamps that go backwards say nothing
            clock = timing.from_frames(stamps - stamps[0], np.arange(frames), np.zeros(frames), "")
            interval, times = clock.interval or interval, clock.uneven
    fits = interval and exposure and exposure < 1.05 * interval  # an exposure is a setting, and rounded
    calibration = Calibration().updated(
        "file",
        pixel_size=stack.voxel[0],
        frame_interval=interval or None,
        exposure=min(exposure or 0, interval or 0) if fits else None,
    )
    return calibration, times
