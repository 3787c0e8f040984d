"""TIFF stacks, and folders with a TIFF for each plane."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.errors import UandmeError
from napari_uandme.io.cells import number_in
from napari_uandme.io.columns import MICROMETRES, SECONDS
from napari_uandme.io.kinds import TIFF_SUFFIXES, files_in
from napari_uandme.io.stacks import Place, Stack, Timing, scaled

PRINTERS_DPI = np.array([1, 72, 96, 100, 120, 144, 150, 200, 300, 600])
CENTIMETRE = 3  # as a TIFF's ResolutionUnit
# The word before a number in a file's name, as Micro-Manager, MetaMorph, LAS X and ImageJ write them.
NAME_AXES = {"T": "t|time|frame", "Z": "z|slice", "C": "c|ch|channel|w", "P": "p|pos|position|s|xy"}


def tiff_stacks(path: Path, files: ExitStack) -> list[Stack]:
    import tifffile

    file = files.enter_context(tifffile.TiffFile(path))
    images = _ome_images(file)
    stacks = []
    for number, series in enumerate(file.series if len(images) > 1 else file.series[:1]):
        planes = _Planes(file, series, path.name)
        if own := images[number:]:
            voxel = tuple(_ome_value(own[0], f"PhysicalSize{axis}", "um", MICROMETRES) for axis in "XYZ")
            timing = partial(_ome_timing, own)
        else:
            voxel, timing = _imagej_voxel(file), partial(_imagej_timing, file)
        stacks.append(Stack(planes.sizes, planes.shape, planes.read, voxel, timing))
    return stacks


def folder_stacks(folder: Path, files: ExitStack) -> list[Stack]:
    """The numbers in the files' names say where each belongs. Names that differ otherwise are channels."""
    import tifffile

    paths = files_in(folder, TIFF_SUFFIXES)
    first, *_ = stacks = tiff_stacks(paths[0], files)
    if len(paths) == 1:
        return stacks
    if first.sizes.keys() - {"C"}:
        raise UandmeError(f"{folder.name} holds whole movies, not single frames: choose one of its files.")
    places = _places([path.stem for path in paths], folder.name)
    sizes = {str(axis): int(numbers.max()) + 1 for axis, numbers in places.items()}
    if places.duplicated().any() or np.prod(list(sizes.values())) != len(paths) or sizes.keys() & first.sizes:
        raise UandmeError(f"The names of the TIFFs in {folder.name} do not make one whole series of frames.")
    by_place = dict(zip(places.itertuples(index=False, name=None), paths, strict=True))

    def path_at(place: Place) -> Path:
        return by_place[tuple(place.get(axis, 0) for axis in sizes)]

    def read(place: Place) -> np.ndarray:
        with tifffile.TiffFile(path := path_at(place)) as file:
            planes = _Planes(file, file.series[0], path.name)
            if planes.shape != first.shape:
                raise UandmeError(f"{path.name} has another size than {paths[0].name}.")
            return planes.read(place)

    def timing(place: Place) -> Timing:
        if "ElapsedTime-ms" not in (tags := _micro_manager_tags(path_at(place))):
            return Timing(first.timing(place).interval)
        each = (_micro_manager_tags(path_at({**place, "T": frame})) for frame in range(sizes.get("T", 1)))
        stamps = np.array([tags.get("ElapsedTime-ms", np.nan) for tags in each], float) / 1000
        return Timing(None, stamps, scaled(tags.get("Exposure-ms"), "ms", SECONDS))

    size = number_in(_micro_manager_tags(paths[0]).get("PixelSizeUm"))
    voxel = (size, size, first.voxel[2]) if size else first.voxel
    return [Stack(sizes | first.sizes, first.shape, read, voxel, timing)]


def _places(names: list[str], source: str) -> pd.DataFrame:
    """For each name, its place along each axis."""
    words = [re.split(r"\d+", name) for name in names]
    numbers = pd.DataFrame([list(map(float, re.findall(r"\d+", name))) for name in names]).fillna(-1)
    found = {"C": pd.Series(["#".join(parts) for parts in words])}
    found = found if found["C"].nunique() > 1 else {}
    varying = [at for at in numbers if numbers[at].nunique() > 1]
    labels = next(parts for parts in words if len(parts) > len(numbers.columns))
    for at in varying:
        named = (
            axis
            for axis, word in NAME_AXES.items()
            if re.search(rf"(?i)(?<![a-z])({word})[ _=-]?$", labels[at])
        )
        if axis := next(named, None):
            found[axis] = numbers[at]
    unnamed = [at for at in varying if not any(numbers[at].equals(each) for each in found.values())]
    if "T" not in found and unnamed:
        found["T"] = numbers[max(unnamed, key=lambda at: numbers[at].nunique())]
    steps = np.diff(np.unique(found.get("T", [])))
    if len(steps) and steps.min() == 1 < steps.max():
        raise UandmeError(
            f"{source} lacks the frame after number {np.unique(found['T'])[(steps > 1).argmax()]:g}."
        )
    return pd.DataFrame({axis: pd.factorize(values, sort=True)[0] for axis, values in found.items()})


def _micro_manager_tags(path: Path) -> Mapping[str, Any]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        return file.pages.first.tags.valueof("MicroManagerMetadata") or {}


class _Planes:
    """A TIFF series' grey 2D planes. `sizes` are the lengths of the axes that they are stacked along."""

    def __init__(self, file: Any, series: Any, name: str) -> None:
        self._file = file
        self._page = page = series.keyframe
        self._pages = series
        self.shape = (page.imagelength, page.imagewidth)
        stacked = zip(series.axes.replace("R", "P"), series.shape, strict=True)
        self.sizes = {axis: size for axis, size in stacked if axis not in "YXS"}
        if not self.sizes and len(file.series) > 1 and not file.is_ome:  # appended one image at a time
            self._pages = [series.keyframe for series in file.series if series.shape == page.shape]
            self.sizes = {"T": len(self._pages)}
        count = int(np.prod(list(self.sizes.values())))
        # ImageJ lists only the first page of a large stack; the others follow it without a break.
        self._start = series.dataoffset if self._pages is series else None
        end = 0 if self._start is None else self._start + count * page.nbytes
        stated = (file.imagej_metadata or {}).get("images")
        if end > file.filehandle.size or (count < stated if stated else _ends_early(file)):
            raise UandmeError(f"{name} is cut short: some of its frames are missing.")

    def read(self, place: Place) -> np.ndarray:
        page, number = self._page, 0
        for axis, size in self.sizes.items():
            number = number * size + place[axis]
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


def _imagej_voxel(file: Any) -> tuple[float | None, ...]:
    metadata, page = file.imagej_metadata or {}, file.pages.first
    unit = metadata.get("unit")
    sizes = []
    for resolution, own in zip(page.resolution, (unit, metadata.get("yunit", unit)), strict=True):
        size = scaled(1 / resolution, own, MICROMETRES) if resolution else None
        if size and size < 1e-3 and page.resolutionunit == CENTIMETRE:  # Bio-Formats keeps both units
            size = MICROMETRES["cm"] / resolution
        is_printers = size and np.isclose(MICROMETRES["inch"] / size, PRINTERS_DPI, 1e-3).any()
        sizes.append(None if is_printers else size)
    return *sizes, scaled(metadata.get("spacing"), metadata.get("zunit", unit), MICROMETRES)


def _imagej_timing(file: Any, place: Place) -> Timing:
    """Bio-Formats keeps the camera's own stamps and exposure in the text, also of frames that were cut away."""
    metadata = file.imagej_metadata or {}
    text, interval = (
        str(metadata.get("Info")),
        scaled(metadata.get("finterval"), metadata.get("tunit", "s"), SECONDS),
    )
    numbered = re.findall(r"(?m)^timestamp #(\d+) = (\d+\.\d+)$", text)
    stamps = np.array([stamp for _, stamp in sorted(numbered, key=lambda pair: int(pair[0]))], float)
    if interval is None and len(stamps) > 1 and not {"frames", "slices"} <= metadata.keys():
        interval = scaled(f"{np.median(np.diff(stamps)):.6g}", "s", SECONDS)
    exposure = re.search(rf"(?m)^Exposure time \(text\) #{place.get('C', 0) + 1} = (.*)$", text)
    return Timing(interval, stamps, number_in(exposure[1]) if exposure else None)


def _ome_images(file: Any) -> list[Any]:
    from defusedxml.ElementTree import fromstring

    return fromstring(file.ome_metadata).findall(".//{*}Pixels") if file.is_ome else []


def _ome_timing(images: list[Any], place: Place) -> Timing:
    """Micro-Manager's TimeIncrement is the interval that was asked for; the planes' DeltaT is what it got."""
    pixels = images[min(place.get("P", 0), len(images) - 1)]
    planes = [
        plane
        for plane in pixels.findall("{*}Plane")
        if (int(plane.get("TheC", 0)), int(plane.get("TheZ", 0))) == (place.get("C", 0), 0)
    ]
    planes.sort(key=lambda plane: int(plane.get("TheT", 0)))
    stamps = [
        float(plane.get("DeltaT", "nan")) * (scaled(1, plane.get("DeltaTUnit", "s"), SECONDS) or np.nan)
        for plane in planes
    ]
    exposure = _ome_value(planes[0], "ExposureTime", "s", SECONDS) if planes else None
    return Timing(_ome_value(pixels, "TimeIncrement", "s", SECONDS), np.array(stamps), exposure)


def _ome_value(element: Any, name: str, unit: str, factors: Mapping[str, float]) -> float | None:
    return scaled(element.get(name), element.get(f"{name}Unit", unit), factors)
