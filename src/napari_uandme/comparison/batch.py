"""Analyse the files of a sheet one by one, keeping each result so that an interrupted batch resumes."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from napari_uandme.analysis import pipeline
from napari_uandme.data.results import FORMAT_VERSION, Result
from napari_uandme.data.settings import CALIBRATION, Options
from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import opening, read_tracks
from napari_uandme.io.result_folder import is_result, load_result, save_result
from napari_uandme.jobs import Job, Progress, part


def analyse_files(
    sheet: pd.DataFrame, store: Path, options: Options, columns: Mapping[str, str] | None
) -> Job[tuple[dict[str, Result], dict[str, str]]]:
    """The result of each file that can be compared, and the problem with each of the others."""
    results, problems = {}, {}
    files = sheet.groupby("file", sort=False)[list(CALIBRATION)].first()
    model = _model_digest(options)
    for number, (file, given) in enumerate(files.iterrows()):
        start, end = number / len(files), (number + 1) / len(files)
        name = f"{Path(file).name} ({number + 1} of {len(files)})"
        yield Progress(f"Reading {name}", start)
        try:
            if is_result(file):
                results[file] = load_result(file)
                continue
            tracks = read_tracks(file, columns=columns).calibrated(**given.dropna())
            recipe = (
                tracks.calibration,
                tracks.notes,
                replace(options, model=None, device="auto"),
                model,
                FORMAT_VERSION,
            )
            digest = hashlib.sha256(repr((recipe, version("napari-uandme"))).encode())
            digest.update(pd.util.hash_pandas_object(tracks.table).to_numpy().tobytes())
            kept = store / digest.hexdigest()[:24]
            with suppress(UandmeError):
                results[file] = load_result(kept)
                continue
            results[file] = yield from part(pipeline.analyse(tracks, options), start, end, f"{name}: ")
        except Exception as error:  # whatever one file does, the others go on
            problems[file] = str(error) if isinstance(error, UandmeError) else f"It failed with {error!r}."
            continue
        shutil.rmtree(kept, ignore_errors=True)
        save_result(results[file], kept)
    problems |= _misfits(results)
    return {file: result for file, result in results.items() if file not in problems}, problems


def clear(store: Path) -> None:
    """Remove what `analyse_files` kept, and nothing else."""
    for kept in store.glob("[0-9a-f]" * 24):
        shutil.rmtree(kept, ignore_errors=True)
    with suppress(OSError):
        store.rmdir()


def _model_digest(options: Options) -> str:
    if options.model is None:
        return "generalist"
    with opening(Path(options.model)):
        return hashlib.sha256(Path(options.model).read_bytes()).hexdigest()


def _misfits(results: Mapping[str, Result]) -> dict[str, str]:
    """Files whose units or dimensions are not those of most."""
    kinds = {file: f"{len(r.axes)}D, in {r.length_unit} and {r.time_unit}" for file, r in results.items()}
    counts = Counter(kinds.values())
    usual = max(counts, key=lambda kind: (counts[kind], kind.endswith("um and s")), default="")
    return {
        file: f"Its tracks are {kind}, but the others' are {usual}"
        + (": check its pixel_size and frame_interval." if kind[0] == usual[0] else ".")
        for file, kind in kinds.items()
        if kind != usual
    }
