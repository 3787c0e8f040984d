"""The results folder: tables for people and scripts, and the saved analysis."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from napari_uandme.data.record import Record, from_json
from napari_uandme.data.results import FORMAT_VERSION, Result
from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import check_writable, replacing
from napari_uandme.io.contents import CONTENTS, checksum, read_contents
from napari_uandme.io.version_1 import check_version_1, with_missing_tables
from napari_uandme.io.writing import write_csv

# Each is written twice. The CSV is the user's, to open and save in a spreadsheet; we reopen the typed copy.
TABLES = ("segments", "summary", "rates", "states", "distributions", "drift")
SAVED = "saved"
REVIEW = f"{SAVED}/review.json"


def is_result(path: Path | str) -> bool:
    """Whether this is a results folder, or the run.json of one."""
    folder = _folder(path)
    return (folder / "run.json").is_file() and (folder / "points.parquet").is_file()


def check_result_target(folder: Path | str, overwrite: bool) -> None:
    """Refuse, before the analysis, a folder that `save_result` would refuse."""
    folder = Path(folder)
    if folder.is_file() or (folder.is_dir() and not is_result(folder) and any(folder.glob("*"))):
        raise UandmeError(f"{folder} already exists and is not a results folder: choose another name.")
    check_writable(folder, overwrite)


def save_result(result: Result, folder: Path | str, overwrite: bool = False) -> None:
    """Write the folder whole. Overwriting keeps any files that the user added or changed."""
    check_result_target(folder, overwrite)
    repeating = [name for name, column in result.points.items() if column.dtype.kind != "f"]
    with replacing(folder, overwrite=overwrite, folder=True) as draft, ThreadPoolExecutor(1) as beside:
        points = beside.submit(result.points.to_parquet, draft / "points.parquet", use_dictionary=repeating)
        (draft / SAVED).mkdir()
        for name in TABLES:
            table = getattr(result, name)
            write_csv(table, draft / f"{name}.csv")
            table.to_parquet(draft / SAVED / f"{name}.parquet", use_dictionary=False)
        points.result()
        _write_json(result.review, draft / REVIEW)
        _write_json(result.run, draft / "run.json")


def load_result(folder: Path | str) -> Result:
    """Reopen what `save_result` wrote."""
    folder = _folder(folder)
    if not is_result(folder):
        raise UandmeError(f"{folder} is not a results folder: it lacks run.json or points.parquet.")
    try:
        run = json.loads((folder / "run.json").read_bytes())
        if run["format_version"] > FORMAT_VERSION:
            raise UandmeError(
                f"{folder} was saved by a newer napari-uandme (format {run['format_version']}; "
                f"this one reads up to {FORMAT_VERSION}): update to open it."
            )
        files = {"points": "points.parquet"} | {name: f"{SAVED}/{name}.parquet" for name in TABLES}
        if run["format_version"] == 1:
            del files["summary"], files["rates"]
        has_checksums = run["format_version"] > 1 or (folder / CONTENTS).exists()
        if has_checksums:
            _check_sums(folder, ["run.json", REVIEW, *files.values()])
        tables = {name: pd.read_parquet(folder / file) for name, file in files.items()}
        review = json.loads((folder / REVIEW).read_bytes())
        if not has_checksums:
            check_version_1(run, review, tables)
        if run["format_version"] == 1:
            tables = with_missing_tables(run, tables)
        return Result(record=from_json(Record, run), review=review, **tables)
    except UandmeError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, pa.ArrowException) as error:
        raise UandmeError(f"The results in {folder} are incomplete or damaged ({error}).") from error


def _check_sums(folder: Path, names: list[str]) -> None:
    listed = read_contents(folder)
    for name in names:
        if checksum(folder / name) != listed.get(name):
            raise ValueError(f"{name} was changed, or is from another analysis")


def _folder(path: Path | str) -> Path:
    path = Path(path)
    return path.parent if path.name == "run.json" else path


def _write_json(data: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(data, indent=1, default=lambda array: array.tolist()) + "\n")
