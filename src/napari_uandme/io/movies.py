"""Movies, read one frame at a time, so that they may be larger than memory."""

import re
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from napari_uandme.data.settings import Calibration
from napari_uandme.errors import UandmeError
from napari_uandme.io.cells import number_in
from napari_uandme.io.columns import MICROMETRES, SECONDS, unit_of
from napari_uandme.io.reading import opening

LARGEST_FRAME = 300_000_000  # pixels; finding spots takes about 20 bytes for each


@dataclass(frozen=True, eq=False)
class Movie:
    """`shape` is (frames, [z,] y, x); `read(frame)` gives one. `z_step` is a slice's depth in pixels."""

    name: str
    shape: tuple[int, ...]
    read: Callable[[int], np.ndarray]
    calibration: Calibration = field(default_factory=Calibration)
    z_step: float = 1.0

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


def open_movie(path: Path | str, channel: int | None = None) -> Movie:
    """A TIFF stack. Its slices count as time if it has no time axis. Channels count from 1."""
    import tifffile

    path = Path(path)
    with opening(path):
        file = tifffile.TiffFile(path)
        try:
            movie = _tiff_movie(file, path, channel)
        except BaseException:
            file.close()
            raise
    weakref.finalize(movie.read, file.close)
    return movie


def open_channels(path: Path) -> list[Movie]:
    """A movie for each of a TIFF's channels."""
    import tifffile

    with opening(path), tifffile.TiffFile(path) as file:
        count = file.series[0].sizes.get("channel", 1)
    return [open_movie(path, channel + 1) for channel in range(count)]


def _tiff_movie(file: Any, path: Path, channel: int | None) -> Movie:
    planes = _Planes(file, path.name)
    channels = planes.sizes.get("C", 1)
    if channel not in range(1, channels + 1) and (channel is not None or channels > 1):
        raise UandmeError(f"{path.name} has {channels} channel(s): choose one, as in --channel 1.")
    numbers = np.arange(planes.count).reshape(list(planes.sizes.values()))
    axes = [axis for axis in planes.sizes if axis != "C"]
    if "C" in planes.sizes:
        numbers = numbers.take((channel or 1) - 1, list(planes.sizes).index("C"))
    if "T" in axes:
        numbers = np.moveaxis(numbers, axes.index("T"), 0)
    shape = numbers.shape + planes.shape

    def read(frame: int) -> np.ndarray:
        with opening(path):
            return np.stack([planes.read(int(at)) for at in numbers[frame].ravel()]).reshape(shape[1:])

    pixel_size, depth, interval = _ome_steps(file) if file.is_ome else _imagej_steps(file)
    calibration = Calibration().updated("file", pixel_size=pixel_size, frame_interval=interval)
    return Movie(path.name, shape, read, calibration, depth / pixel_size if depth and pixel_size else 1.0)


class _Planes:
    """A TIFF's grey 2D planes by number. `sizes` are the lengths of the axes that they are stacked along."""

    def __init__(self, file: Any, name: str) -> None:
        self._file, self._lock, self._series = file, Lock(), file.series[0]
        self._page = page = self._series.keyframe
        self._pages = self._series
        self.shape = (page.imagelength, page.imagewidth)
        stacked = zip(self._series.axes, self._series.shape, strict=True)
        self.sizes = {axis: size for axis, size in stacked if axis not in "YXS"}
        if not self.sizes and len(file.series) > 1:  # appended one image at a time
            self._pages = [series.keyframe for series in file.series if series.shape == page.shape]
            self.sizes = {"T": len(self._pages)}
        self.count = int(np.prod(list(self.sizes.values())))
        # ImageJ lists only the first page of a large stack; the others follow it without a break.
        self._start = self._series.dataoffset if self._pages is self._series else None
        end = 0 if self._start is None else self._start + self.count * page.nbytes
        stated = (file.imagej_metadata or {}).get("images")
        if end > file.filehandle.size or (self.count < stated if stated else _ends_early(file)):
            raise UandmeError(f"{name} is cut short: some of its frames are missing.")

    def read(self, number: int) -> np.ndarray:
        page = self._page
        with self._lock:
            if self._start is None:
                plane = self._pages[number].asarray(maxworkers=1)
            else:
                self._file.filehandle.seek(self._start + number * page.nbytes)
                plane = self._file.filehandle.read_array(self._file.byteorder + page.dtype.char, page.size)
        plane = plane.reshape(page.shape)
        return plane.mean(axis=page.axes.index("S")) if "S" in page.axes else plane


def _ends_early(file: Any) -> bool:
    """Whether the last page that is there points to another. tifffile only logs that."""
    file.filehandle.seek(file.pages.next_page_offset)
    return any(file.filehandle.read(file.tiff.offsetsize))


def _imagej_steps(file: Any) -> tuple[float | None, ...]:
    """The pixel size and slice depth in micrometres, and the frame interval in seconds."""
    metadata = file.imagej_metadata or {}
    resolution, unit = file.pages.first.resolution[0], metadata.get("unit")
    interval = _scaled(metadata.get("finterval"), metadata.get("tunit", "s"), SECONDS)
    # Bio-Formats keeps the camera's own time stamps in the text.
    stamps = np.array(re.findall(r"(?m)^timestamp #\d+ = (\d+\.\d+)$", str(metadata.get("Info"))), float)
    if interval is None and len(stamps) > 1 and not {"frames", "slices"} <= metadata.keys():
        interval = _scaled(f"{np.median(np.diff(stamps)):.6g}", "s", SECONDS)
    pixel_size = _scaled(1 / resolution, unit, MICROMETRES) if resolution else None
    return pixel_size, _scaled(metadata.get("spacing"), metadata.get("zunit", unit), MICROMETRES), interval


def _ome_steps(file: Any) -> tuple[float | None, ...]:
    from defusedxml.ElementTree import fromstring

    pixels = fromstring(file.ome_metadata).find(".//{*}Pixels").attrib
    steps = (
        ("PhysicalSizeX", "um", MICROMETRES),
        ("PhysicalSizeZ", "um", MICROMETRES),
        ("TimeIncrement", "s", SECONDS),
    )
    return tuple(_scaled(pixels.get(name), pixels.get(f"{name}Unit", unit), to) for name, unit, to in steps)


def _scaled(value: object, unit: object, factors: dict[str, float]) -> float | None:
    number, factor = number_in(value), factors.get(unit_of(unit) or "")
    return number * factor if number and factor else None
