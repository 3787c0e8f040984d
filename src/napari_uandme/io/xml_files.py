"""TrackMate's two XML formats, and those of the ISBI challenge and Icy. No tree is built."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.sax.handler import ContentHandler

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import Grid, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io.branches import chains
from napari_uandme.io.cells import ids, number_in
from napari_uandme.io.columns import MICROMETRES, unit_of
from napari_uandme.io.spots import Spots

DEEPEST = 100  # levels of elements; real files have under ten
KINDS = {
    "TrackMate": "a TrackMate session",
    "Tracks": "TrackMate's tracks XML",
    "TrackContestISBI2012": "ISBI XML",
    "trackgroup": "Icy XML",
}


class _Collector(ContentHandler):
    """Gathers the few attributes that we need, as flat arrays of numbers."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source, self.depth = source, 0
        self.numbers: defaultdict[str, array] = defaultdict(lambda: array("d"))
        self.headers: dict[str, dict[str, str]] = {}
        self.track_names: list[str | None] = []

    def startElement(self, name: str, attrs: Any) -> None:
        self.depth += 1
        track = len(self.track_names) - 1
        if self.depth > DEEPEST:
            raise UandmeError(f"{self.source} is not a tracker's XML: it is nested too deeply.")
        if name == "detection":
            self._add(
                name, attrs["t"], attrs["x"], attrs["y"], attrs.get("z", 0), track, attrs.get("type", 1)
            )
        elif name == "Spot":
            position = attrs["POSITION_X"], attrs["POSITION_Y"], attrs.get("POSITION_Z", 0)
            times = attrs["FRAME"], attrs.get("POSITION_T", "nan")
            self._add(name, attrs["ID"], *times, *position, attrs.get("VISIBILITY", 1))
        elif name == "Edge":
            self._add(name, attrs["SPOT_SOURCE_ID"], attrs["SPOT_TARGET_ID"], track)
        elif name == "TrackID":
            self._add(name, attrs["TRACK_ID"])
        elif name in ("particle", "track", "Track"):
            self.track_names.append(attrs.get("TRACK_ID", attrs.get("id")))
        elif name in (*KINDS, "Model", "ImageData", "FilteredTracks"):
            self.headers[name] = dict(attrs)
        elif name == "AllSpots":
            check_size(int(attrs.get("nspots", 0)), self.source)

    def endElement(self, name: str) -> None:
        self.depth -= 1

    def _add(self, element: str, *values: str | int) -> None:
        numbers = self.numbers[element]
        numbers.extend(map(float, values))
        check_size(len(numbers) // len(values), self.source)

    def table(self, element: str, *columns: str) -> pd.DataFrame:
        return pd.DataFrame(np.array(self.numbers[element]).reshape(-1, len(columns)), columns=columns)

    def track_ids(self, numbers: np.ndarray) -> pd.Series:
        """The file's ids of these tracks (missing for -1); their numbers, if it has no distinct ones."""
        names = ids(pd.Series(self.track_names, dtype=object))
        if names.isna().any() or not names.is_unique:
            names = pd.Series(range(len(names)), dtype="Int64")
        return pd.Series(names.array.take(numbers.astype(int), allow_fill=True))


def read_xml(path: Path) -> Spots:
    import defusedxml.sax

    found = _Collector(path.name)
    try:
        with path.open("rb") as stream:
            defusedxml.sax.parse(stream, found, forbid_dtd=True)
    except defusedxml.DefusedXmlException as error:
        raise UandmeError(f"{path.name} declares XML entities or a DTD, which no tracker writes.") from error
    kind = next((kind for element, kind in KINDS.items() if element in found.headers), None)
    if kind is None:
        raise UandmeError(f"{path.name} is not XML from TrackMate, Icy or the ISBI challenge.")
    return (_session if "TrackMate" in found.headers else _track_list)(found, kind)


def _track_list(found: _Collector, kind: str) -> Spots:
    table = found.table("detection", "frame", "x", "y", "z", "track", "type")
    table["track_id"] = found.track_ids(table["track"].to_numpy())
    header = found.headers.get("Tracks", {"spaceUnits": "px" if "trackgroup" in found.headers else ""})
    units = {"x": unit_of(header.get("spaceUnits")), "time": unit_of(header.get("timeUnits"))}
    if "ExTrack_results" in header:  # its exporters.py writes the interval in seconds, whatever it calls them
        kind, units["time"] = "ExTrack's XML", "s"
    spots = Spots(found.source, kind, table, units, grid=Grid(0), may_branch=True, in_imagej=True)
    spots.step = number_in(header.get("frameInterval"))
    spots.leave_out(table["type"] == 2, "points that Icy interpolated")
    return spots


def _session(found: _Collector, kind: str) -> Spots:
    table = found.table("Spot", "spot", "frame", "time", "x", "y", "z", "visible")
    edges = found.table("Edge", "source", "target", "track")
    links = pd.Index(table["spot"]).get_indexer(edges[["source", "target"]].to_numpy().ravel()).reshape(-1, 2)
    if (links < 0).any():
        raise UandmeError(f"{found.source} is malformed: a link names a spot that is not in the file.")
    track = np.full(len(table), -1)
    track[links] = edges[["track"]].to_numpy()
    table["track_id"], table["chain"] = found.track_ids(track), chains(table["frame"].to_numpy(), links)

    model, image = found.headers.get("Model", {}), found.headers.get("ImageData", {})
    unit = unit_of(model.get("spatialunits"))
    spots = Spots(found.source, kind, table, {"x": unit, "time": unit_of(model.get("timeunits"))})
    width, height = (number_in(image.get(name)) for name in ("pixelwidth", "pixelheight"))
    spots.grid, spots.in_imagej = Grid(0, 0, height / width if width and height else 1.0), True
    spots.settings["pixel_size"] = _pixel_size(image, unit)
    hidden = (track < 0) & (table["visible"] == 0)
    if "FilteredTracks" in found.headers:
        hidden |= (track >= 0) & ~table["track_id"].isin(found.table("TrackID", "id")["id"])
    spots.leave_out(hidden, "spots that TrackMate's filters hide")
    return spots


def _pixel_size(image: Mapping[str, str], unit: str | None) -> float | None:
    width = number_in(image.get("pixelwidth"))
    return width * MICROMETRES[unit] if width and width != 1 and unit in MICROMETRES else None
