"""Where layers lie in napari's world, so that tracks fall on the particles in the image."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer

from napari_uandme.data.tracks import Tracks

TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units")


def top_image(layers: Iterable[Layer]) -> Image | None:
    """The image that the user sees, leaving out maps that we made."""
    images = [layer for layer in layers if isinstance(layer, Image) and "uandme_map" not in layer.metadata]
    return next((image for image in reversed(images) if image.visible), images[-1] if images else None)


def placement_of(layer: Layer) -> dict[str, Any]:
    """The keyword arguments that put another layer in the same place."""
    return {name: getattr(layer, name) for name in TRANSFORMS} | {"affine": layer.affine.affine_matrix}


def placement_over(image: Image | None, tracks: Tracks, ndim: int) -> dict[str, Any]:
    """The placement of a layer of the tracks' own coordinates. Without an image, it is shown in pixels."""
    scale, translate, rotate, affine = np.ones(ndim), np.zeros(ndim), np.eye(ndim), np.eye(ndim + 1)
    units: list[Any] = ["pixel"] * ndim
    pixel_size, grid, frames = tracks.calibration.pixel_size, tracks.grid, tracks.table["frame"]
    lateral, in_micrometres = min(len(tracks.axes), 2), tracks.calibration.unit == "um"
    if image is not None:
        k = min(ndim, image.ndim)
        scale[-k:], translate[-k:], units[-k:] = image.scale[-k:], image.translate[-k:], image.units[-k:]
        rotate[-k:, -k:] = image.rotate[-k:, -k:]
        affine[-k - 1 :, -k - 1 :] = image.affine.affine_matrix[-k - 1 :, -k - 1 :]
        pixel_size = pixel_size or pixel_size_of(image)
        origin = np.zeros(ndim)
        origin[0] = grid.frame_offset(frames, image.level_shapes[0][0]) if image.ndim == ndim else 0
        origin[-lateral:] = grid.first_pixel
        translate -= rotate @ (scale * origin)
        if lateral == 2:
            scale[-2] /= aspect_of(image) if in_micrometres and grid.aspect == 1 else grid.aspect
    if in_micrometres:
        scale[-lateral:] /= pixel_size or 1.0
    if ndim == 4 and "z" in tracks.axes:
        scale[1], units[1] = scale[-1], units[-1]  # the table has one unit on every axis
    translate[0] += scale[0] * min(frames.min(), 0)
    return {"scale": scale, "translate": translate, "rotate": rotate, "affine": affine, "units": tuple(units)}


def needs_pixel_size(image: Image | None, tracks: Tracks) -> bool:
    """Whether nothing tells how tracks in micrometres lie on the image's pixels."""
    unknown = tracks.calibration.unit == "um" and not tracks.calibration.pixel_size
    return unknown and image is not None and pixel_size_of(image) is None


def pixel_size_of(image: Image) -> float | None:
    """From the layer's unit, its file, or the habit of giving the scale in micrometres with no unit."""
    scale, movie = abs(image.scale[-1]), image.metadata.get("uandme_movie")
    stated = in_units(scale, image.units[-1], "micrometer") or (movie and movie.calibration.pixel_size)
    return stated or (None if scale == 1 else scale)


def aspect_of(image: Image) -> float:
    """A pixel's height over its width."""
    stretch, movie = abs(image.scale[-2] / image.scale[-1]), image.metadata.get("uandme_movie")
    return movie.aspect if movie and stretch == 1 else stretch


def differences(layer: Layer, placement: dict[str, Any]) -> list[str]:
    """The names of the transforms in which the layer is not at `placement`."""
    now = placement_of(layer)
    return [
        name
        for name, value in placement.items()
        if not (
            list(map(str, value)) == list(map(str, now[name]))
            if name == "units"
            else np.allclose(value, now[name], rtol=1e-9, atol=1e-12)
        )
    ]


def place(layer: Layer, placement: dict[str, Any]) -> None:
    for name in differences(layer, placement):
        setattr(layer, name, placement[name])


def linear_map(layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and offset for which world = matrix @ data + offset."""
    offset = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    return np.column_stack([layer.data_to_world(axis) - offset for axis in np.eye(layer.ndim)]), offset


def unit_factors(layer: Layer, viewer: ViewerModel) -> np.ndarray:
    """From the layer's units to those that napari draws in, which may be another layer's."""
    drawn = (viewer.layers.extent.units or ())[-layer.ndim :]
    if len(drawn) < layer.ndim or drawn == layer.units:
        return np.ones(layer.ndim)
    return np.array([in_units(1.0, own, unit) or 1.0 for own, unit in zip(layer.units, drawn, strict=True)])


def look_at(viewer: ViewerModel, box: np.ndarray, share: float | None = None) -> None:
    """Make a box of the world, (2, last axes), fill a share of the canvas; or pan, if it is out of view."""
    camera, size = viewer.scene.camera, np.array(viewer.canvas.size)
    low, high = np.pad(box, ((0, 0), (viewer.dims.ndim - box.shape[1], 0)))[:, list(viewer.dims.displayed)]
    centre = np.array(camera.center[-len(low) :])
    if share or (np.abs(np.clip(centre, low, high) - centre) * camera.zoom > size.min() / 2).any():
        camera.center = tuple((low + high) / 2)
    if share and (needed := ((high - low) / (size if len(low) == 2 else size.min())).max()) > 0:
        camera.zoom = share / needed


def show_whole(viewer: ViewerModel, layer: Layer) -> None:
    """napari's fit_to_view fails on a layer with fewer axes than the viewer."""
    look_at(viewer, layer.extent.world * unit_factors(layer, viewer), 0.95)


def in_units(value: float, unit: Any, wanted: str) -> float | None:
    """A value of a layer's unit in another, or None if that is of another kind, as pixels are."""
    return float((abs(value) * unit).m_as(wanted)) if unit.is_compatible_with(wanted) else None
