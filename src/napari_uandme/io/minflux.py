"""Abberior's MINFLUX exports, in the two layouts that bsse-scf/pyMINFLUX's readers describe.

Each localisation takes several iterations, of which the last is the measurement. Imspector before m2410 writes
a row for each localisation, with its iterations inside; later ones write a row for each iteration.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_uandme.data.tracks import AXES, check_size
from napari_uandme.errors import UandmeError
from napari_uandme.io.programs import NOT_MEASURED
from napari_uandme.io.sheets import read_text
from napari_uandme.io.spots import Spots

FIELDS = {"tid", "tim", "itr"}
LARGEST_JSON = 1_000_000_000  # bytes; parsing takes several times as much memory


def read_json(path: Path) -> Spots:
    if path.stat().st_size > LARGEST_JSON:
        raise UandmeError(
            f"{path.name} is over {LARGEST_JSON / 1e9:g} GB, the limit for JSON: export it as .npy."
        )
    rows = json.loads(read_text(path))
    if not (isinstance(rows, list) and rows and isinstance(rows[0], dict) and rows[0].keys() >= FIELDS):
        raise UandmeError(f"{path.name} is JSON, but no MINFLUX export: save the tracks as a CSV table.")
    fields = {name: [row[name] for row in rows] for name in (*FIELDS, "vld", "loc") if name in rows[0]}
    if isinstance(rows[0]["itr"], list):
        fields["loc"] = [[iteration["loc"] for iteration in iterations] for iterations in fields["itr"]]
    return from_fields(fields, path.name)


def from_fields(fields: Mapping[str, Any], source: str) -> Spots:
    """`loc` is in metres and `tim` in seconds."""
    check_size(np.size(fields["tid"]), source)
    loc = np.asarray(fields["loc"] if "loc" in fields else fields["itr"]["loc"], float)
    last = loc[:, -1] if loc.ndim == 3 else loc
    table = pd.DataFrame(last, columns=AXES[: last.shape[1]])
    table["track_id"], table["time"] = np.ravel(fields["tid"]), np.ravel(fields["tim"]).astype(float)
    spots = Spots(source, "a MINFLUX export", table, {"x": "m", "time": "s"})
    valid = np.ravel(fields.get("vld", np.ones(len(table)))).astype(bool)
    spots.leave_out(~valid, NOT_MEASURED["vld"][1])
    if loc.ndim == 2 and valid.any():
        iteration = np.ravel(fields["itr"])[valid]
        spots.leave_out(iteration < iteration.max(), "early iterations of a localisation")
    return spots
