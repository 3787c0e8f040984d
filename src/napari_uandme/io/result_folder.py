"""The results folder: tables for people and scripts, and the saved analysis."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from napari_uandme.data.results import FORMAT_VERSION, Result
from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import check_writable, replacing
from napari_uandme.io.writing import write_csv

# Each is written twice. The CSV is the user's, to open and save in a spreadsheet; we reopen the typed copy.
TABLES = ("segments", "states", "distributions", "drift")
SAVED = "saved"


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
    """Write the folder whole. Overwriting keeps any files that the user added to the earlier one."""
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
        _write_json(result.review, draft / SAVED / "review.json")
        _write_json({"format_version": FORMAT_VERSION} | result.run, draft / "run.json")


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
        return Result(
            points=pd.read_parquet(folder / "points.parquet"),
            run=run,
            review=json.loads((folder / SAVED / "review.json").read_bytes()),
            **{name: pd.read_parquet(folder / SAVED / f"{name}.parquet") for name in TABLES},
        )
    except UandmeError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise UandmeError(f"The results in {folder} are incomplete or damaged ({error}).") from error


def _folder(path: Path | str) -> Path:
    path = Path(path)
    return path.parent if path.name == "run.json" else path


def _write_json(data: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(data, indent=1, default=lambda array: array.tolist()) + "\n")
