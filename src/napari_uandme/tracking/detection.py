"""Finding spots in a movie, with trackpy."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_uandme.data.settings import Detection
from napari_uandme.data.tracks import AXES, Grid, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io.movies import Movie
from napari_uandme.io.spots import UNEVEN, Detections
from napari_uandme.jobs import Job, Progress


def detect(movie: Movie, settings: Detection) -> Job[Detections]:
    """The spots of every frame, in pixels."""
    settings, count = with_polarity(movie, settings), movie.shape[0]
    found, total = [], 0
    for frame in range(count):
        yield Progress("Finding spots", frame / count)
        found.append(find_spots(movie, frame, settings, compiled=total > 5000))
        total += len(found[-1])
        check_size(total, movie.name)
    if not total:
        raise UandmeError(
            f"No spots were found in {movie.name}: lower the threshold, or change the diameter."
        )
    table = pd.DataFrame(np.concatenate(found)[:, ::-1], columns=AXES[: len(movie.shape) - 1])
    table.insert(0, "frame", np.repeat(np.arange(count), [len(spots) for spots in found]))
    if "z" in table:
        table["z"] *= movie.z_step
    table["y"] *= movie.aspect
    if movie.times is not None:
        table["time"] = movie.times[table["frame"]]
    notes = [
        f"Found {total:,} {'dark' if settings.dark else 'bright'} spots in {count:,} frames "
        f"(diameter {settings.diameter} px, threshold {settings.threshold:g})."
    ]
    if pixel_size := movie.calibration.pixel_size:
        notes.append(f"The movie gives a pixel size of {pixel_size:.6g} µm.")
    if interval := movie.calibration.frame_interval:
        notes.append(f"The movie gives a frame interval of {interval:.6g} s.")
    if exposure := movie.calibration.exposure:
        notes.append(f"The movie gives an exposure of {exposure:.6g} s.")
    if movie.aspect != 1:
        notes.append(f"Its pixels are {movie.aspect:g} times as high as wide, so y is given in pixel widths.")
    notes += [UNEVEN] * (movie.times is not None)
    return Detections(table, movie.calibration, movie.name, tuple(notes), grid=Grid(0, 0, movie.aspect))


def with_polarity(movie: Movie, settings: Detection) -> Detection:
    """Settle `dark`: spots skew the filtered image towards their own side."""
    if settings.dark is not None:
        return settings
    frames = np.unique(np.linspace(0, movie.shape[0] - 1, 5).astype(int))
    diameters = _diameters(movie, settings)
    skew = sum(np.mean(_band_pass(movie.read(frame), diameters).astype(float) ** 3) for frame in frames)
    return replace(settings, dark=bool(skew < 0))


def find_spots(movie: Movie, frame: int, settings: Detection, *, compiled: bool = False) -> np.ndarray:
    """One frame's spots as (spots, [z,] y, x) array indices. `compiled` is faster, after a wait."""
    import trackpy

    diameters = _diameters(movie, settings)
    image = _band_pass(movie.read(frame), diameters) * (-1 if settings.dark else 1)
    peak = image.max()
    background = image[np.abs(image) > 1e-6 * peak]  # masked and padded areas have no noise
    noise = 1.4826 * np.median(np.abs(background)) if background.size else 0.0
    if peak <= settings.threshold * noise:
        return np.empty((0, image.ndim))
    # trackpy would squeeze floats into 8 bits, and takes its threshold as a percentile of the lit pixels.
    levels = (image.clip(0) * (65_000 / peak)).astype(np.uint16)
    percentile = 100 * np.mean(image[levels > 0] < settings.threshold * noise)
    with warnings.catch_warnings(action="ignore"):  # of empty frames
        spots = trackpy.locate(
            levels,
            diameters,
            separation=tuple(0.7 * diameter for diameter in diameters),
            percentile=percentile,
            preprocess=False,
            characterize=False,
            engine="numba" if compiled else "python",
        )
    return spots[list(AXES[: image.ndim])[::-1]].to_numpy(float)


def _diameters(movie: Movie, settings: Detection) -> tuple[int, ...]:
    lateral = (settings.diameter,) * 2
    if settings.diameter >= min(movie.shape[-2:]):
        raise UandmeError(f"The spot diameter ({settings.diameter}) is wider than {movie.name}.")
    if len(movie.shape) == 3:
        return lateral
    # A mask three slices deep pulls every spot to the middle of a slice.
    slices = min(max(settings.diameter / movie.z_step, 5), settings.diameter, movie.shape[1] / 2)
    return (max(3, int(slices) | 1), *lateral)


def _band_pass(image: np.ndarray, diameters: tuple[int, ...]) -> np.ndarray:
    """Without pixel noise and slow background. Unlike trackpy's, it keeps the side that shows the noise."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    image = image.astype(np.float32)
    known = np.isfinite(image)
    image = np.where(known, image - (image[known].mean() if known.any() else 0), 0)
    return gaussian_filter(image, min(1, diameters[-1] / 6)) - uniform_filter(image, diameters)
