"""The one reader for tables, whichever tracker wrote them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from napari_uandme.errors import UandmeError
from napari_uandme.io import cells
from napari_uandme.io.columns import INTERVALS, UnknownColumns, assign, key, listed, split_unit, unit_of
from napari_uandme.io.sheets import Layout, Sheet
from napari_uandme.io.spots import Spots
from napari_uandme.io.writing import CALIBRATION_COLUMNS, TIME_COLUMN

# Columns that give a tracker away.
FAMILIES = {
    "an Imaris table": {"positionx", "collection"},
    "a TrackMate table": {"positionx", "trackid"},
    "a TrackMate table with short names": {"spotid", "trackid"},
    "a MosaicSuite table": {"trajectory", "npscore"},
    "a swift table": {"trackid", "segid"},
    "a PALMTracer table": {"plane", "centroidx"},
    "a quot table": {"i0", "xerr"},
    "a trackpy table": {"mass", "ecc"},
    "a ThunderSTORM table": {"sigma", "bkgstd"},
    "an AnDi table": {"trajidx"},
}
SPOT_ON = {"frame", "t", "trajectory", "x", "y"}  # exactly these: the format is in micrometres and seconds
# Without a track column, these show that the table is a detector's rather than one with unknown names.
MEASUREMENTS = {"mass", "intensity", "photons", "sigma", "quality", "snr", "integratedintensity", "axis0"}
ROW_NUMBERS = {"column1", "unnamed0", "index", "id"}
TOTALS = ("total", "sum", "mean", "average")
SETTINGS = {
    ("pixelsize", "um"): "pixel_size",
    ("frameinterval", "s"): "frame_interval",
    ("frameduration", "s"): "frame_interval",
}


def read_table(sheet: Sheet, name: str, chosen: Mapping[str, str], *, need_tracks: bool = True) -> Spots:
    layout = sheet.layout
    if not layout.rows:
        raise UandmeError(f"{name} holds no rows of numbers.")
    keys = [key(column) for column in layout.names]
    roles = assign(layout.names, chosen, name)
    guessed_id = "track_id" not in (*roles, *chosen) and "id" in keys and not MEASUREMENTS & set(keys)
    if guessed_id:
        roles["track_id"] = keys.index("id")
    _check_complete(layout, roles, name, need_tracks and "track_id" not in chosen)
    constants = _constant_columns(layout, keys)
    needed = sorted({*roles.values(), *constants.values()})
    loaded = _without_blank_rows(sheet.load(sorted({0, *needed})), needed)  # "Total" stands in the first
    has_totals = _ends_in_totals(loaded)
    loaded = loaded.iloc[:-1] if has_totals else loaded
    columns = {role: loaded[at].rename(layout.names[at]) for role, at in roles.items()}
    stated = {what: _only_value(loaded[at], layout.names[at], name) for what, at in constants.items()}

    kind = next((kind for kind, signs in FAMILIES.items() if signs <= set(keys)), "a table")
    spots = Spots(name, kind, _typed(columns, name), may_branch="TrackMate" in kind or "Imaris" in kind)
    if guessed_id and spots.table["track_id"].is_unique:  # it numbers the rows
        del spots.table["track_id"], roles["track_id"]
    _unassign_minus_one(spots, is_convention="track_id" in roles and keys[roles["track_id"]] == "trajectory")
    default_length, default_time = unit_of(stated.pop("unit", "")), None
    if set(keys) - ROW_NUMBERS == SPOT_ON:
        spots.kind, default_length, default_time = "a Spot-On table", "um", "s"
    spots.units = {role: layout.units[at] for role, at in roles.items()}
    for role, option, default in (("x", "length_unit", default_length), ("time", "time_unit", default_time)):
        spots.units[role] = unit_of(chosen.get(option, "")) or spots.units.get(role) or default
    if "frame" in roles and "time" in roles and layout.names[roles["time"]] == TIME_COLUMN:
        spots.units["time"] = INTERVALS
    if "length_unit" in chosen:
        spots.units |= dict.fromkeys(("y", "z"))
    settings = cells.numbers({what: pd.Series([cell], name=what) for what, cell in stated.items()}, name)
    spots.settings = _preamble_settings(layout) | {
        what: value for what, (value,) in settings.items() if not np.isnan(value)
    }
    used = ", ".join(f"{role} = {layout.names[at]}" for role, at in roles.items())
    spots.notes.append(f"Columns: {used}.")
    if has_totals:
        spots.notes.append("The last row sums up the others, so it is no point.")
    return spots


def _check_complete(layout: Layout, roles: dict[str, int], name: str, need_tracks: bool) -> None:
    missing = [axis for axis in ("x", "y")[: 1 + ("z" in roles)] if axis not in roles]
    if not {"frame", "time"} & roles.keys():
        missing.insert(0, "frame")
    others = {key(column) for at, column in enumerate(layout.names) if at not in roles.values()} - ROW_NUMBERS
    from_detector = MEASUREMENTS & {key(column) for column in layout.names} or "x_err" in roles
    if need_tracks and "track_id" not in roles and others and not from_detector:
        missing.insert(0, "track_id")
    if missing:
        raise UnknownColumns(
            f"{name} has no column known as {' or '.join(missing)} (it has {listed(layout.names)}): "
            f"say which it is, as in --column {missing[0]}=NAME.",
            layout.preview,
            {role: layout.names[at] for role, at in roles.items()},
        )


def _constant_columns(layout: Layout, keys: list[str]) -> dict[str, int]:
    """Where the table states its calibration: Imaris has a Unit column, and our own files have more."""
    found = next(({"unit": keys.index(name)} for name in ("lengthunit", "unit") if name in keys), {})
    for what, column in CALIBRATION_COLUMNS.items():
        for at, name in enumerate(layout.names):
            is_ours = "lengthunit" in keys or split_unit(name)[1]  # a bare "precision" could mean anything
            if is_ours and split_unit(name) == split_unit(column):
                found[what] = at
    return found


def _only_value(column: pd.Series, title: str, name: str) -> str:
    values = cells.labels(pd.Series(column.unique())).dropna().str.lower().unique()
    if len(values) > 1:
        raise UandmeError(f"{name}: {title} should be the same in every row, but is {listed(list(values))}.")
    return values[0] if len(values) else ""


def _preamble_settings(layout: Layout) -> dict[str, float | None]:
    """PALMTracer writes a row of settings' names, and their values under them."""
    found = {}
    for names, values in zip(layout.preamble, layout.preamble[1:], strict=False):
        for name, value in zip(names, values, strict=False):
            if setting := SETTINGS.get(split_unit(name)):  # type: ignore[arg-type]
                found[setting] = cells.number_in(value) or None
    return found


def _without_blank_rows(table: pd.DataFrame, needed: list[int]) -> pd.DataFrame:
    blank = np.arange(len(table))
    for _, column in table[needed].items():
        rest = column.iloc[blank] if len(blank) < len(table) else column
        is_number = pd.api.types.is_numeric_dtype(rest)
        blank = blank[(rest.isna() if is_number else cells.text_of(rest) == "").to_numpy(bool)]
    table = table.reset_index(drop=True)
    return table.drop(index=blank).reset_index(drop=True) if len(blank) else table


def _ends_in_totals(table: pd.DataFrame) -> bool:
    return len(table) > 1 and any(
        str(last).strip(" :").lower() in TOTALS and str(last) != str(before)
        for before, last in table.tail(2).to_numpy(object).T
    )


def _typed(columns: dict[str, pd.Series], name: str) -> pd.DataFrame:
    numeric = {role: column for role, column in columns.items() if role not in ("track_id", "source")}
    table = pd.DataFrame(cells.numbers(numeric, name), copy=False)
    if "track_id" in columns:
        table["track_id"] = cells.ids(columns["track_id"])
    if "source" in columns:
        codes, distinct = pd.factorize(columns["source"], use_na_sentinel=False)
        table["source"] = pd.Categorical(cells.labels(pd.Series(distinct)).astype(object)).take(codes)
    return table


def _unassign_minus_one(spots: Spots, is_convention: bool) -> None:
    """In quot, and wherever it cannot be one particle, track -1 stands for no track."""
    table = spots.table
    if "track_id" in table and table["track_id"].dtype == "Int64":
        rows = (table["track_id"] == -1).fillna(False)
        moments = table.loc[rows, table.columns.intersection(["source", "frame", "time"])]
        if is_convention or moments.duplicated().any():
            table["track_id"] = table["track_id"].mask(rows)
