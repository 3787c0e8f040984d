"""ImageJ's ROIs, as the outlines that ImageJ draws (ij/io/RoiDecoder.java and ij/gui/PolygonRoi.java)."""

from pathlib import Path
from typing import Any

import numpy as np


def read_rois(path: Path) -> list[tuple[str, list[np.ndarray]]]:
    """Each ROI that encloses something, as a name and rings of (y, x) in array indices."""
    from roifile import ROI_SUBTYPE, ROI_TYPE, roiread

    rois = roiread(path)
    areas = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
    # ImageJ counts from a pixel's corner, and arrays from its centre.
    return [
        (roi.name or f"ROI {number}", [ring[:, ::-1] - 0.5 for ring in _rings(roi)])
        for number, roi in enumerate(rois if isinstance(rois, list) else [rois], 1)
        if roi.roitype in areas and roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)
    ]


def _rings(roi: Any) -> list[np.ndarray]:
    from roifile import ROI_OPTIONS, ROI_TYPE

    if roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL) or roi.composite:
        rings = roi.coordinates(multi=True)
        return [_spline(rings[0].astype(float))] if roi.options & ROI_OPTIONS.SPLINE_FIT else rings
    corner, size = np.array([[roi.left, roi.top], [roi.right - roi.left, roi.bottom - roi.top]], float)
    if roi.subpixelrect:
        corner, size = np.array([[roi.xd, roi.yd], [roi.widthd, roi.heightd]])
    arc = size if roi.roitype == ROI_TYPE.OVAL else np.minimum(roi.rounded_rect_arc_size, size)
    angles = np.pi / 2 * (np.arange(4)[:, None] + np.linspace(0, 1, 33 if arc.any() else 1))
    centres = corner + size / 2 + (size - arc) / 2 * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    return [(centres[:, None] + arc / 2 * np.dstack([np.cos(angles), np.sin(angles)])).reshape(-1, 2)]


def _spline(points: np.ndarray) -> np.ndarray:
    """A closed cubic spline, whose parameter grows by the root of the distance between the points."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([points, points[:1]])
    nodes = np.r_[0, np.sqrt(np.hypot(*np.diff(closed, axis=0).T)).clip(1e-3).cumsum()]
    return CubicSpline(nodes, closed, bc_type="periodic")(np.linspace(0, nodes[-1], max(200, len(nodes) * 4)))
