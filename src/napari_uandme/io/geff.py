"""GEFF, the graph exchange format: a Zarr group of nodes, their properties, and edges.

Its specification (live-image-tracking-tools/geff) adds an axis's offset after its scale.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import AXES, Grid, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io.branches import chains
from napari_uandme.io.cells import flags, ids
from napari_uandme.io.columns import key, recognise, unit_of
from napari_uandme.io.programs import NOT_MEASURED
from napari_uandme.io.spots import Spots


def read_geff(path: Path) -> Spots:
    graph = _graph(path)
    metadata = graph.attrs["geff"]
    nodes = _array(graph, "nodes/ids", path.name)
    properties = sorted(graph["nodes/props"])
    known = {role: properties[at] for role, at in recognise(properties).items()}
    spots = Spots(path.name, "a GEFF graph", pd.DataFrame(index=range(len(nodes))), grid=Grid(0))
    table = spots.table
    for role, axis in _axes(metadata, known, path.name).items():
        table[role] = _property(graph, axis["name"], path.name).astype(float)
        unit, scale = unit_of(axis.get("unit")), axis.get("scale")
        if scale and role == "frame":
            spots.step, spots.units["time"] = scale, unit_of(axis.get("scaled_unit"))
        elif scale:
            table[role] *= scale
            unit = unit_of(axis.get("scaled_unit")) or unit
        if role in AXES:
            table[role] += axis.get("offset") or 0
        spots.units[role] = unit
    if "frame" in known and "frame" not in table:
        table["frame"] = _property(graph, known["frame"], path.name).astype(float)

    edges = _array(graph, "edges/ids", path.name) if "edges/ids" in graph else np.empty(0, int)
    links = pd.Index(nodes).get_indexer(edges.ravel()).reshape(-1, 2)
    if (links < 0).any():
        raise UandmeError(f"{path.name} is malformed: an edge names a node that is not in the graph.")
    if len(links):
        table["track_id"] = table["chain"] = chains(table.get("frame", table.get("time")).to_numpy(), links)
    named = metadata.get("track_node_props") or {}
    if name := named.get("tracklet") or known.get("track_id") or named.get("lineage"):
        table["track_id"] = ids(_property(graph, name, path.name))
    for name in (name for name in properties if key(name) in NOT_MEASURED):
        value, reason = NOT_MEASURED[key(name)]
        spots.leave_out(flags(_property(graph, name, path.name))[spots.table.index] == value, reason)
    return spots


def _graph(path: Path) -> Any:
    """The group itself, or the first graph directly inside it."""
    import zarr

    for folder in (path, *sorted(filter(Path.is_dir, path.glob("*")))):
        if (folder / "nodes").is_dir() and "geff" in (group := zarr.open_group(folder, mode="r")).attrs:
            return group
    raise UandmeError(f"{path.name} is not a GEFF graph: it has no nodes.")


def _axes(metadata: dict, known: dict[str, str], source: str) -> dict[str, dict]:
    listed = metadata.get("axes") or []
    roles = {role: {"name": known[role]} for role in ("time", *AXES) if role in known}
    roles |= {role: listed[at] for role, at in recognise([axis["name"] for axis in listed]).items()}
    space = [axis for axis in listed if axis.get("type") == "space"]
    if "x" not in roles:
        roles |= dict(zip(AXES, reversed(space), strict=False))
    if clock := next((axis for axis in listed if axis.get("type") == "time"), roles.get("time")):
        roles.pop("time", None)
        roles["frame" if unit_of(clock.get("unit")) == "frame" else "time"] = clock
    if "x" not in roles or not {"time", "frame"} & roles.keys():
        raise UandmeError(f"{source} does not say which of its properties are time and position.")
    return roles


def _property(graph: Any, name: str, source: str) -> pd.Series:
    values = pd.Series(_array(graph, f"nodes/props/{name}/values", source))
    missing = f"nodes/props/{name}/missing"
    return values.mask(_array(graph, missing, source).astype(bool)) if missing in graph else values


def _array(graph: Any, name: str, source: str) -> np.ndarray:
    stored = graph[name]
    check_size(max(stored.size, int(np.prod(stored.chunks))) // stored.ndim, source)
    if "pickle" in str(stored.metadata).lower():
        raise UandmeError(f"{source} holds pickled data, which is not safe to open.")
    return stored[:]
