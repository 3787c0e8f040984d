"""The one reader for tables, whichever tracker wrote them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_uandme.errors import UandmeError
from napari_uandme.io import cells, programs
from napari_uandme.io.columns import (
    INTERVALS,
    MICROMETRES,
    UnknownColumns,
    assign,
    key,
    known_as,
    listed,
    split_unit,
    unit_of,
)
from napari_uandme.io.programs import NOT_MEASURED, Program
from napari_uandme.io.sheets import FILE, Layout, Sheet
from napari_uandme.io.spots import Spots
from napari_uandme.io.writing import CALIBRATION_COLUMNS, GRID_COLUMNS, TIME_COLUMN

# Without a track column, these show that the table is a detector's rather than one with unknown names.
MEASUREMENTS = {"mass", "intensity", "photons", "sigma", "quality", "snr", "integratedintensity", "axis0"}
ROW_NUMBERS = {"column1", "unnamed0", "index", "id"}
TOTALS = ("total", "sum", "mean", "average")
NAMING = ("track_id", "source", "channel")  # the roles that are not numbers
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
    program = programs.program_of(set(keys) - ROW_NUMBERS) or sheet.program
    roles = assign(layout.names, chosen, name, program.names)
    unnamed = need_tracks and "track_id" not in (*roles, *chosen)
    guessed_id = "track_id" not in (*roles, *chosen) and "id" in keys and not MEASUREMENTS & set(keys)
    if guessed_id:
        roles["track_id"] = keys.index("id")
    others = [at for at, each in enumerate(keys) if at not in roles.values() and each not in ROW_NUMBERS]
    detected = program.only_detects or MEASUREMENTS & set(keys) or "x_err" in roles
    may_hide_id = unnamed and not guessed_id and others and not detected
    missing = [axis for axis in ("x", "y")[: 1 + ("z" in roles)] if axis not in roles]
    if missing := ["frame"] * (not {"frame", "time"} & roles.keys()) + missing:
        raise _unknown(["track_id"] * bool(may_hide_id) + missing, layout, roles, name)

    constants, twins = _constant_columns(layout, keys), _twins_of_x(layout, program)
    marks = {each: keys.index(each) for each in (*NOT_MEASURED, "cid") if each in keys}
    needed = sorted({*roles.values(), *constants.values()})
    suspects = others if unnamed and not program.signs else []
    wanted = {0, *needed, *twins, *marks.values(), *suspects}  # "Total" stands in the first
    loaded = _without_blank_rows(sheet.load(sorted(wanted)), needed)
    has_totals = _ends_in_totals(loaded)
    loaded = loaded.iloc[:-1] if has_totals else loaded
    table = _typed({role: loaded[at].rename(layout.names[at]) for role, at in roles.items()}, name)
    if FILE in loaded:
        table["source"] = _sources_of_files(loaded[FILE], table.get("source"))
    if guessed_id and not table.filter(["source", "track_id"]).duplicated().any():  # it numbers the rows
        del table["track_id"], roles["track_id"]
    if keys == ["tid", "t", "x", "y", "z"] and not any(layout.units) and _one_at_a_time(table):
        program = programs.MINFLUX

    spots = Spots(name, program.kind, table, grid=program.grid, may_branch=program.may_branch)
    spots.in_imagej = program.in_imagej
    spots.notes.append(f"Columns: {', '.join(f'{role} = {layout.names[at]}' for role, at in roles.items())}.")
    if has_totals:
        spots.notes.append("The last row sums up the others, so it is no point.")
    stated = {what: _only_value(loaded[at], layout.names[at], name) for what, at in constants.items()}
    _take_units(spots, layout, roles, program, unit_of(stated.pop("unit", "")))
    _take_settings(spots, layout, stated, loaded[twins])
    if "track_id" in table:
        is_saspt = keys[roles["track_id"]] == "trajectory"
        _unassign(table, -1 if is_saspt else program.no_track)
        if "cid" in marks and keys[roles["track_id"]] == "tid":
            table["track_id"] = cells.ids_within(cells.ids(loaded[marks["cid"]]), table["track_id"])
    for mark in sorted(marks.keys() & NOT_MEASURED.keys()):
        value, reason = NOT_MEASURED[mark]
        marked = pd.Series(cells.flags(loaded[marks[mark]]) == value)[spots.table.index]
        spots.leave_out(marked & spots.table.get("track_id", marked).notna(), reason)
    if need_tracks and "track_id" not in table:
        alone = not program.only_detects and spots.has_one_point_a_frame()
        if any(_groups_rows(loaded[at], table) for at in suspects) if alone else may_hide_id:
            raise _unknown(["track_id"], layout, roles, name)
        if alone:
            spots.table = spots.table.assign(track_id=1)
            spots.notes.append("There is no track column and one point a frame, so the file is one track.")
    return spots


def preamble_settings(layout: Layout) -> dict[str, float | None]:
    """PALMTracer writes a row of settings' names, and their values under them."""
    found = {}
    for names, values in zip(layout.preamble, layout.preamble[1:], strict=False):
        for name, value in zip(names, values, strict=False):
            if setting := SETTINGS.get(split_unit(name)):  # type: ignore[arg-type]
                found[setting] = cells.number_in(value) or None
    return found


def _unknown(missing: list[str], layout: Layout, roles: dict[str, int], name: str) -> UnknownColumns:
    if "column 2" in layout.names:
        numbered = enumerate(dict.fromkeys([*missing, "y"]), 1)
        problem = f"{name} has {len(layout.names)} columns, with no names that we know"
        remedy = "say which is which, as in " + " ".join(f"--column {role}={at}" for at, role in numbered)
    else:
        problem = f"{name} has no column known as {' or '.join(missing)} (it has {listed(layout.names)})"
        remedy = f"say which it is, as in --column {missing[0]}=NAME"
    return UnknownColumns(
        problem, remedy, layout.preview, {role: layout.names[at] for role, at in roles.items()}
    )


def _constant_columns(layout: Layout, keys: list[str]) -> dict[str, int]:
    """Where the table states its calibration: Imaris has a Unit column, and our own files have more."""
    found = next(({"unit": keys.index(name)} for name in ("lengthunit", "unit") if name in keys), {})
    for what, column in (CALIBRATION_COLUMNS | GRID_COLUMNS).items():
        for at, name in enumerate(layout.names):
            is_ours = "lengthunit" in keys or split_unit(name)[1]  # a bare "precision" could mean anything
            if is_ours and split_unit(name) == split_unit(column):
                found[what] = at
    return found


def _twins_of_x(layout: Layout, program: Program) -> list[int]:
    """The columns of x in a metric unit and in pixels, if there are both."""
    found = known_as("x", layout.names, program.names)
    metric, pixels = ([at for at in found if layout.units[at] in units] for units in (MICROMETRES, ["px"]))
    return [metric[0], pixels[0]] if metric and pixels else []


def _take_units(
    spots: Spots, layout: Layout, roles: dict[str, int], program: Program, stated: str | None
) -> None:
    units = spots.units = {role: layout.units[at] for role, at in roles.items()}
    units["x"] = units["x"] or stated or program.length_unit
    units["time"] = units.get("time") or program.time_unit
    if "frame" in roles and "time" in roles and layout.names[roles["time"]] == TIME_COLUMN:
        units["time"] = INTERVALS


def _take_settings(spots: Spots, layout: Layout, stated: dict[str, str], twins: pd.DataFrame) -> None:
    spots.settings = preamble_settings(layout)
    if len(twins.columns):
        pair = cells.numbers({str(at): twins[at].rename(layout.names[at]) for at in twins}, spots.name)
        metric, pixels = pd.DataFrame(pair).replace([np.inf, -np.inf], np.nan).dropna().std()
        if metric > 0 and pixels > 0:
            size = metric / pixels * MICROMETRES[layout.units[twins.columns[0]] or ""]
            spots.settings["pixel_size"] = float(f"{size:.5g}")
    numbers = cells.numbers({what: pd.Series([cell], name=what) for what, cell in stated.items()}, spots.name)
    for what, (value,) in numbers.items():
        if what in GRID_COLUMNS and not np.isnan(value):
            spots.grid = replace(spots.grid, **{what: value})
        elif not np.isnan(value):
            spots.settings[what] = value


def _only_value(column: pd.Series, title: str, name: str) -> str:
    values = cells.labels(pd.Series(column.unique())).dropna().str.lower().unique()
    if len(values) > 1:
        raise UandmeError(f"{name}: {title} should be the same in every row, but is {listed(list(values))}.")
    return values[0] if len(values) else ""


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
    numeric = {role: column for role, column in columns.items() if role not in NAMING}
    table = pd.DataFrame(cells.numbers(numeric, name), copy=False)
    for role in sorted(columns.keys() & {"track_id", "channel"}):
        table[role] = cells.ids(columns[role])
    if "source" in columns:
        codes, distinct = pd.factorize(columns["source"], use_na_sentinel=False)
        table["source"] = pd.Categorical(cells.labels(pd.Series(distinct)).astype(object)).take(codes)
    return table


def _sources_of_files(files: pd.Series, own: pd.Series | None) -> pd.Series:
    """A file's own names for its fields of view, after the file's name if another file uses any of them."""
    if files.nunique() < len(files.cat.categories):
        raise UandmeError("One of the files holds no rows of numbers.")
    if own is None:
        return files
    shared = files.groupby(own, observed=True).transform("nunique") > 1
    within = shared.groupby(files, observed=True).transform("any")
    return (
        own.astype("string")
        .mask(within, files.astype("string") + "/" + own.astype("string"))
        .astype("category")
    )


def _one_at_a_time(table: pd.DataFrame) -> bool:
    """MINFLUX follows one molecule after another, with no frames."""
    if not {"track_id", "time"} <= set(table) or not (table["time"] % 1 > 0).any():
        return False
    spans = table.groupby("track_id")["time"].agg(["min", "max"]).sort_values("min").to_numpy().ravel()
    return len(spans) >= 20 and bool((np.diff(spans) >= 0).all())


def _groups_rows(column: pd.Series, table: pd.DataFrame) -> bool:
    """Whether a column of unknown name could number tracks that follow one another."""
    values = pd.factorize(column, use_na_sentinel=False)[0]
    files = table["source"].cat.codes.to_numpy() if "source" in table else np.zeros(len(values), int)
    runs = 1 + np.count_nonzero(np.diff(values) | np.diff(files))
    distinct = len(np.unique(files.astype(np.int64) * len(values) + values))
    return bool(len(np.unique(files)) < runs == distinct <= len(values) / 2)


def _unassign(table: pd.DataFrame, no_track: int | None) -> None:
    """Some programs have an id for no track. In any table, -1 is that if it cannot be one particle."""
    if table["track_id"].dtype == "Int64":
        rows = (table["track_id"] == (-1 if no_track is None else no_track)).fillna(False)
        moments = table.loc[rows, table.columns.intersection(["source", "channel", "frame", "time"])]
        if no_track is not None or moments.duplicated().any():
            table["track_id"] = table["track_id"].mask(rows)
