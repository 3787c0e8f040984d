"""Nikon's, Zeiss's and Leica's movies, through the libraries of the `movies` extra, and OME-Zarr."""

import re
import struct
from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from napari_uandme.errors import UandmeError
from napari_uandme.io.cells import number_in
from napari_uandme.io.columns import MICROMETRES, SECONDS
from napari_uandme.io.stacks import Place, Stack, Timing, scaled

LARGEST_CHUNK = 2_000_000_000  # bytes


def nd2_stacks(path: Path, files: ExitStack) -> list[Stack]:
    file = files.enter_context(_library("nd2", path).ND2File(path))
    sizes = {axis: size for axis, size in file.sizes.items() if axis not in "YXS"}
    shape = file.sizes["Y"], file.sizes["X"]
    loops = {axis: size for axis, size in sizes.items() if axis != "C"}  # a frame holds every channel
    events = cache(lambda: {event["Index"]: event for event in file.events() if "Index" in event})

    def number(place: Place) -> int:
        return int(np.ravel_multi_index([place.get(axis, 0) for axis in loops], list(loops.values())))

    def read(place: Place) -> np.ndarray:
        plane = file.read_frame(number(place)).reshape(sizes.get("C", 1), *shape, -1)[place.get("C", 0)]
        return _grey(plane)

    def timing(place: Place) -> Timing:
        frames = [events().get(number({**place, "T": frame}), {}) for frame in range(sizes.get("T", 0))]
        stamps = np.array([frame.get("Time [s]", np.nan) for frame in frames], float)
        exposures = re.findall(r"Exposure: ([\d.,]+) (\w+)", file.text_info.get("description", ""))
        value, unit = exposures[place.get("C", 0)] if len(exposures) == sizes.get("C", 1) else (None, None)
        return Timing(None, stamps, scaled(value, unit, SECONDS))

    # With no calibration, the size is given as 1.
    voxel = tuple(size if file.voxel_size()[0] != 1 else None for size in file.voxel_size())
    return [Stack(sizes, shape, read, voxel, timing)]


def czi_stacks(path: Path, files: ExitStack) -> list[Stack]:
    from defusedxml.ElementTree import fromstring

    file = files.enter_context(_library("pylibCZIrw.czi", path).open_czi(str(path)))
    metadata = fromstring(file.raw_metadata)
    spans = {axis: span for axis, span in file.total_bounding_box.items() if axis not in "XY"}
    sizes = {axis: end - start for axis, (start, end) in spans.items() if end - start > 1}
    voxel = tuple(
        scaled(metadata.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value"), "m", MICROMETRES)
        for axis in "XYZ"
    )

    def read(scene: int | None, box: Any, place: Place) -> np.ndarray:
        plane = {axis: start + place.get(axis, 0) for axis, (start, _) in spans.items()}
        return _grey(file.read(roi=box, plane=plane, scene=scene))

    def timing(place: Place) -> Timing:
        channels = metadata.findall(".//Image/Dimensions/Channels/Channel")[place.get("C", 0) :]
        nanoseconds = number_in(channels[0].findtext("ExposureTime")) if channels else None
        interval = number_in(metadata.findtext(".//Image/Dimensions/T/Positions/Interval/Increment"))
        return Timing(interval, _czi_stamps(path), nanoseconds and nanoseconds / 1e9)

    scenes = file.scenes_bounding_rectangle or {None: file.total_bounding_rectangle}
    return [
        Stack(sizes, (box.h, box.w), partial(read, scene, box), voxel, timing)
        for scene, box in scenes.items()
    ]


def _czi_stamps(path: Path) -> np.ndarray | None:
    """The attachment TimeStamps of Zeiss's ZISRAW format, which their library does not give."""
    with path.open("rb") as stream:

        def unpack(at: int, layout: str) -> tuple[Any, ...]:
            stream.seek(at)
            return struct.unpack(layout, stream.read(struct.calcsize(layout)))

        (directory,) = unpack(104, "<q")
        for entry in range(unpack(directory + 32, "<i")[0] if directory else 0):
            start, name = unpack(directory + 288 + 128 * entry, "<12xq28x80s")
            if name.rstrip(b"\0") == b"TimeStamps":
                count = min(unpack(start + 292, "<I")[0], path.stat().st_size // 8)
                return np.array(unpack(start + 296, f"<{count}d"))
    return None


def lif_stacks(path: Path, files: ExitStack) -> list[Stack]:
    file = files.enter_context(_library("liffile", path).LifFile(path))
    return [
        _lif_stack(image) for image in file.images if not image.is_flim and {"X", "Y"} <= image.sizes.keys()
    ]


def _lif_stack(image: Any) -> Stack:
    names = {"P" if axis == "M" else axis: axis for axis in image.sizes if axis not in "YXS"}
    sizes = {name: image.sizes[axis] for name, axis in names.items()}
    steps = {
        axis: abs(values[1] - values[0])
        for axis, values in image.coords.items()
        if axis in "XYZT" and len(values) > 1
    }

    def read(place: Place) -> np.ndarray:
        return _grey(image.frame(**{axis: place[name] for name, axis in names.items()}))

    def timing(place: Place) -> Timing:
        stamps = image.timestamps  # of every plane
        if stamps is not None and "T" in sizes and stamps.size == np.prod(list(sizes.values())):
            own = tuple(slice(None) if name == "T" else place.get(name, 0) for name in sizes)
            stamps = (stamps - stamps[0]).reshape(list(sizes.values()))[own] / np.timedelta64(1, "s")
        else:
            stamps = None
        channels = image.xml_element.findall(".//WideFieldChannelInfo")[place.get("C", 0) :]
        return Timing(
            steps.get("T"), stamps, number_in(channels[0].get("ExposureTime")) if channels else None
        )

    voxel = tuple(scaled(steps.get(axis), "m", MICROMETRES) for axis in "XYZ")
    voxel = voxel if voxel[0] and voxel[0] < 1e5 else (None,) * 3  # uncalibrated, it counts pixels
    return Stack(sizes, (image.sizes["Y"], image.sizes["X"]), read, voxel, timing)


def zarr_stacks(path: Path, _: ExitStack) -> list[Stack]:
    """The finest level of each image, as OME-NGFF 0.4 and 0.5 lay them out."""
    import zarr

    root = zarr.open_group(path, mode="r")
    numbered = sorted(int(inner.name) for inner in path.iterdir() if inner.name.isdecimal())
    groups = [root] if _multiscales(root) else [root[str(number)] for number in numbered]
    if not (stacks := [_zarr_stack(group, path.name) for group in groups if _multiscales(group)]):
        raise UandmeError(f"{path.name} is a Zarr folder, but holds no OME-Zarr image or GEFF graph.")
    return stacks


def _multiscales(group: Any) -> list[dict]:
    return group.attrs.get("ome", group.attrs).get("multiscales", [])


def _zarr_stack(group: Any, source: str) -> Stack:
    image = _multiscales(group)[0]
    array = group[image["datasets"][0]["path"]]
    if "pickle" in str(array.metadata).lower():
        raise UandmeError(f"{source} holds pickled data, which is not safe to open.")
    if np.prod(array.chunks, dtype=float) * array.dtype.itemsize > LARGEST_CHUNK:
        raise UandmeError(f"{source} has chunks of over {LARGEST_CHUNK / 1e9:g} GB, the limit: rechunk it.")
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in image.get("axes", "tczyx")]
    names = [{"time": "T", "channel": "C"}.get(axis.get("type", ""), axis["name"].upper()) for axis in axes]
    changes = [
        *image["datasets"][0].get("coordinateTransformations", []),
        *image.get("coordinateTransformations", []),
    ]
    scale = np.prod(
        [np.ones(len(axes)), *(change["scale"] for change in changes if "scale" in change)], axis=0
    )
    steps = {name: (step, axis.get("unit")) for name, step, axis in zip(names, scale, axes, strict=True)}
    voxel = tuple(scaled(*steps.get(axis, (0, "")), MICROMETRES) for axis in "XYZ")
    interval = scaled(*steps.get("T", (0, "")), SECONDS)
    sizes = {name: size for name, size in zip(names[:-2], array.shape, strict=False) if size > 1}

    def read(place: Place) -> np.ndarray:
        return array[tuple(place.get(name, 0) for name in names[:-2])]

    return Stack(sizes, array.shape[-2:], read, voxel, lambda _: Timing(interval))


def _grey(plane: np.ndarray) -> np.ndarray:
    """Always a copy, as some libraries give views of a file that will be closed."""
    plane = np.atleast_3d(plane)
    return plane[..., 0].copy() if plane.shape[2] == 1 else plane[..., :3].mean(axis=2)


def _library(name: str, path: Path) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise UandmeError(
            f'Reading {path.name} needs a library that is missing: pip install "napari-uandme[movies]".'
        ) from error
