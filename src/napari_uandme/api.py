"""The Python API: the commands as functions, from pandas tables to pandas tables."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from napari_uandme.data.fields import settings_of
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Calibration, Detection, FineTuning, Linking, Options
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io import result_folder
from napari_uandme.io.overlap import check_apart
from napari_uandme.io.reading import as_tracks
from napari_uandme.io.result_folder import load_result
from napari_uandme.io.writing import tracks_table
from napari_uandme.jobs import Job, Progress, finish
from napari_uandme.review.filters import Filter
from napari_uandme.review.saved_edits import with_saved_edits

if TYPE_CHECKING:
    from napari_uandme.comparison.conditions import Comparison

__all__ = [
    "Filter",
    "UandmeError",
    "analyse",
    "compare",
    "finetune",
    "link",
    "load_result",
    "read_tracks",
    "report",
    "save_result",
]

Source: TypeAlias = pd.DataFrame | Path | str
Report: TypeAlias = Callable[[Progress], object] | None


def read_tracks(
    files: Source | Sequence[Source], *, columns: Mapping[str, str] | None = None, **calibration: float | None
) -> pd.DataFrame:
    """Any tracker's files as one table: track_id, frame, x[, y[, z]], errors, source and calibration."""
    (given,) = _sorted(calibration, Calibration)
    return tracks_table(as_tracks(files, columns=columns).calibrated(**given))


def analyse(
    tracks: Source | Sequence[Source],
    *,
    columns: Mapping[str, str] | None = None,
    progress: Report = None,
    **settings: Any,
) -> Result:
    """Analyse the fields of view of one experiment. `settings` are the command's options."""
    prepared = _prepared(tracks, columns, settings)
    from napari_uandme.analysis import pipeline

    return finish(pipeline.analyse(*prepared), progress)


def save_result(result: Result, folder: Path | str, overwrite: bool = False) -> None:
    """Write a results folder. Hand edits and regions that were saved in an earlier one carry over."""
    result_folder.save_result(result_to_save(result, Path(folder), overwrite), folder, overwrite)


def result_to_save(result: Result, folder: Path, overwrite: bool) -> Result:
    result_folder.check_result_target(folder, overwrite)
    result, lost = with_saved_edits(result, folder)
    if lost:
        raise UandmeError(
            f"{folder} holds hand edits or regions that this result lacks ({lost}): choose another name, or "
            "delete that folder first."
        )
    return result


def finetune(
    tracks: Source | Sequence[Source],
    out: Path | str,
    *,
    overwrite: bool = False,
    columns: Mapping[str, str] | None = None,
    progress: Report = None,
    **settings: Any,
) -> dict[str, Any]:
    """Tune the network to these tracks and write the model to `out`. Returns its record.

    `settings` are minutes, steps and seed, and those of `analyse`.
    """
    from napari_uandme.training.budget import Budget

    check_apart(out, tracks, settings.get("model"))
    effort, calibration, options = _sorted(settings, FineTuning, Calibration, Options)
    budget = Budget(**effort)  # first, so that the slow imports count against it
    prepared = _prepared(tracks, columns, calibration | options)
    from napari_uandme.training.finetune import finetune

    return finish(finetune(*prepared, Path(out), budget, overwrite), progress)


def link(
    data: Any,
    *,
    columns: Mapping[str, str] | None = None,
    channel: int | None = None,
    progress: Report = None,
    **settings: Any,
) -> pd.DataFrame:
    """Tracks from a movie (a TIFF or an array) or from detections (a file or a table).

    `settings` are the calibration, search_range and memory, and for a movie diameter, threshold and dark.
    """
    return tracks_table(finish(linking_job(data, columns, channel, settings), progress))


def linking_job(
    data: Any, columns: Mapping[str, str] | None, channel: int | None, settings: dict[str, Any]
) -> Job[Tracks]:
    from napari_uandme.tracking.linking import link

    calibration, how, spots = _sorted(settings, Calibration, Linking, Detection)
    return link(data, Linking(**how), Detection(**spots), columns=columns, channel=channel, **calibration)


def compare(
    sheet: Source,
    out: Path | str,
    *,
    only: Filter | None = None,
    figure_format: str = "svg",
    overwrite: bool = False,
    columns: Mapping[str, str] | None = None,
    progress: Report = None,
    **settings: Any,
) -> "Comparison":
    """Analyse a sheet's files with shared states, and compare its conditions. `settings` as in `analyse`."""
    from napari_uandme.comparison import conditions
    from napari_uandme.comparison.sheet import read_sheet

    check_apart(out, sheet, settings.get("model"), list(read_sheet(sheet)["regions"]))
    calibration, options = _sorted(settings, Calibration, Options)
    job = conditions.compare(
        sheet,
        out,
        Options(**options),
        calibration=calibration,
        columns=columns,
        selection=only,
        figure_format=figure_format,
        overwrite=overwrite,
    )
    return finish(job, progress)


def report(
    result: Result | Path | str,
    out: Path | str,
    *,
    only: Filter | None = None,
    regions: Path | str | Mapping[str, Path | str] | None = None,
    pixel_size: float | None = None,
    maps: Sequence[str] = ("D",),
    figure_format: str = "svg",
    overwrite: bool = False,
    progress: Report = None,
) -> Path:
    """Write the cross-checks, kinetics, maps and methods of a result or its folder. Returns the HTML page.

    `out` is a folder or FILE.html. `regions` is a file of ROIs or labels, or one for each field of view.
    """
    from napari_uandme.reports.report import report

    check_apart(out, result, list(regions.values()) if isinstance(regions, Mapping) else regions)
    job = report(
        result,
        out,
        only,
        regions=regions,
        pixel_size=pixel_size,
        maps=maps,
        figure_format=figure_format,
        overwrite=overwrite,
    )
    return finish(job, progress)


def _prepared(
    tracks: Source | Sequence[Source], columns: Mapping[str, str] | None, settings: dict[str, Any]
) -> tuple[Tracks, Options]:
    calibration, options = _sorted(settings, Calibration, Options)
    return as_tracks(tracks, columns=columns).calibrated(**calibration), Options(**options)


def _sorted(settings: Mapping[str, Any], *kinds: type) -> list[dict[str, Any]]:
    """The keywords that belong to each kind of settings. None leaves a setting at its default."""
    known = [name for kind in kinds for name in settings_of(kind)]
    for name in set(settings).difference(known):
        raise UandmeError(f"There is no setting '{name}' here; the settings are: {', '.join(known)}.")
    given = {name: value for name, value in settings.items() if value is not None}
    return [{name: given[name] for name in settings_of(kind) if name in given} for kind in kinds]
