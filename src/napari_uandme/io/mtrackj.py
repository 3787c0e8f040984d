"""MTrackJ's data files: lines that start a Cluster or a Track, and lines of Point id x y z t channel.

Positions are in pixels and slices, and t counts frames from 1, whatever the image's calibration.
"""

from pathlib import Path

import pandas as pd

from napari_uandme.data.tracks import Grid
from napari_uandme.errors import UandmeError
from napari_uandme.io.cells import ids, ids_within
from napari_uandme.io.sheets import read_text
from napari_uandme.io.spots import Spots


def read_mdf(path: Path) -> Spots:
    lines = read_text(path).strip().splitlines()
    if not lines or not lines[0].startswith("MTrackJ"):
        raise UandmeError(f"{path.name} does not start as MTrackJ's data files do.")
    if not lines[-1].startswith("End of MTrackJ"):
        raise UandmeError(f"{path.name} is cut short: it lacks MTrackJ's last line.")
    cluster, track, points = "1", None, []
    for number, line in enumerate(lines, 1):
        try:
            word, *values = line.split() or [""]
            if word == "Cluster":
                cluster, track = values[0], None
            elif word == "Track":
                track = values[0]
            elif word == "Point":
                x, y, z, frame, channel = map(float, values[1:6])
                points.append((cluster, track, frame, x, y, z, f"{channel:g}"))
        except (IndexError, ValueError):
            raise UandmeError(
                f"{path.name}, line {number}: '{line[:60]}' is not as MTrackJ writes it."
            ) from None
    if not points:
        raise UandmeError(f"{path.name} holds no tracks.")
    table = pd.DataFrame(points, columns=["cluster", "track_id", "frame", "x", "y", "z", "channel"])
    table["track_id"] = ids_within(table["cluster"], ids(table["track_id"]))
    return Spots(path.name, "an MTrackJ data file", table, {"x": "px"}, grid=Grid(1))
