"""Split a result by regions. `review["regions"]` maps each field of view to its own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.errors import UandmeError
from napari_uandme.io.rois import read_rois
from napari_uandme.review import region_shapes
from napari_uandme.review.region_shapes import Regions

OUTSIDE = "outside"
RULE = (
    "A segment belongs to the region that holds most of its localisations, so a track that crosses a border "
    "is divided only at its change points. Where outlines overlap, the smaller one wins."
)


def read_regions(path: Path | str, result: Result, pixel_size: float | None = None) -> Regions:
    """ImageJ ROIs (.roi, .zip) or a label image (.tif), drawn on the movie that the result comes from."""
    path = Path(path)
    matrix = _to_pixels(result, pixel_size)
    if path.suffix.lower() not in (".roi", ".zip", ".tif", ".tiff"):
        raise UandmeError(f"{path.name} is neither ImageJ ROIs (.roi, .zip) nor a label image (.tif).")
    import tifffile

    is_image = path.suffix.lower().startswith(".tif")
    try:
        contents = tifffile.imread(path) if is_image else read_rois(path)
    except Exception as error:  # both libraries raise many kinds on damaged files
        raise UandmeError(f"{path.name} could not be read as regions: {error}") from error
    if not isinstance(contents, np.ndarray):
        return region_shapes.from_outlines(contents, matrix)
    if contents.ndim > 2 and len(result.axes) == 3 and result.length_unit != "px":
        raise UandmeError(f"The z spacing of {path.name} is unknown: use it as a Labels layer in napari.")
    if contents.ndim == len(matrix):
        matrix[0, -1] = -result.record.grid.frame_offset(result.points["frame"], len(contents))
    return region_shapes.from_labels(contents, matrix)


def with_regions(result: Result, regions: Regions | None, source: str | None = None) -> Result:
    """Give a field of view these regions, or none. Segments gain `region` and `region_share`."""
    sources = [str(name) for name in result.points["source"].unique()]
    if source is None and len(sources) == 1:
        source = sources[0]
    if source not in sources:
        raise UandmeError(f"Say which field of view the regions belong to: one of {', '.join(sources)}.")
    by_source = regions_of(result) | {source: regions}
    split = _located(result, {name: kept for name, kept in by_source.items() if kept})
    if regions and (split.points["region"][split.points["source"] == source] == OUTSIDE).all():
        raise UandmeError(f"No point of {source} lies in these regions: check the file and the pixel size.")
    return split


def regions_of(result: Result) -> dict[str, Regions]:
    return result.review.get("regions", {})


def check_has_plane(result: Result) -> None:
    if len(result.axes) < 2:
        raise UandmeError("Regions and maps need tracks in 2D or 3D.")


def assign_segments(result: Result) -> Result:
    """Apply RULE to the points' regions."""
    if "region" not in result.points:
        return result
    region, rows = result.points["region"].cat, result.segment_rows
    size = len(region.categories)
    pairs, counts = np.unique(rows[rows >= 0] * size + region.codes.to_numpy()[rows >= 0], return_counts=True)
    order = np.lexsort((-counts, pairs // size))
    best = order[np.diff(pairs[order] // size, prepend=-1) > 0]
    segments = result.segments.assign(
        region=pd.Categorical.from_codes(pairs[best] % size, region.categories),
        region_share=counts[best] / np.bincount(rows[rows >= 0]),
    )
    return replace(result, segments=segments)


def carry_over(old: Result, new: Result) -> Result:
    """Regions stay on the same pixels when a re-analysis has another pixel size."""
    carried = {}
    for source, regions in regions_of(old).items():
        before, after = (each.points.loc[each.points["source"] == source, "x"].abs() for each in (old, new))
        if len(after):
            matrix = np.array(regions["matrix"])
            if len(before) == len(after) and after.any():
                matrix[:, 1:-1] *= before.sum() / after.sum()
            carried[source] = regions | {"matrix": matrix.tolist()}
    return _located(new, carried if old.axes == new.axes else {})


def _located(result: Result, by_source: dict[str, Regions]) -> Result:
    points = result.points.drop(columns="region", errors="ignore")
    segments = result.segments.drop(columns=["region", "region_share"], errors="ignore")
    if by_source:
        names = pd.Index(sorted({name for each in by_source.values() for name in each["names"]} | {OUTSIDE}))
        codes = np.full(len(points), names.get_loc(OUTSIDE))
        for source, regions in by_source.items():
            rows = (points["source"] == source).to_numpy()
            found = region_shapes.locate(
                regions, points.loc[rows, ["frame", *result.axes[::-1]]].to_numpy(float)
            )
            codes[rows] = names.get_indexer([*regions["names"], OUTSIDE])[found]
        points = points.assign(region=pd.Categorical.from_codes(codes, names))
    review = result.review | {"regions": by_source}
    return assign_segments(replace(result, points=points, segments=segments, review=review))


def _to_pixels(result: Result, pixel_size: float | None) -> np.ndarray:
    check_has_plane(result)
    size = 1.0 if result.length_unit == "px" else pixel_size or result.setting("pixel_size")
    if not size or not 0 < size < np.inf:
        raise UandmeError("The regions are in pixels and the tracks in micrometres: give the pixel size.")
    matrix, grid = np.diag([1.0, *[1 / size] * len(result.axes), 1.0])[:-1], result.record.grid
    matrix[-2] /= grid.aspect
    matrix[-2:, -1] = -grid.first_pixel
    return matrix
