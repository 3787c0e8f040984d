"""The Python API: the commands as functions, from pandas tables to pandas tables."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.io.reading import as_tracks
from napari_uandme.io.result_folder import load_result, save_result
from napari_uandme.io.writing import tracks_table
from napari_uandme.jobs import Progress, finish
from napari_uandme.review.filters import Filter

if TYPE_CHECKING:
    from napari_uandme.comparison.conditions import Comparison
    from napari_uandme.data.settings import Options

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
CALIBRATION = ("pixel_size", "frame_interval", "exposure", "precision")


def read_tracks(
    files: Source | Sequence[Source], *, columns: Mapping[str, str] | None = None, **calibration: float | None
) -> pd.DataFrame:
    """Any tracker's files as one table: track_id, frame, x[, y[, z]], errors, source and calibration."""
    return tracks_table(as_tracks(files, columns=columns).calibrated(**calibration))


def analyse(
    tracks: Source | Sequence[Source],
    *,
    columns: Mapping[str, str] | None = None,
    progress: Report = None,
    **settings: Any,
) -> Result:
    """Analyse the fields of view of one experiment.

    `settings` are the command's options: pixel_size, frame_interval, exposure, precision, drift, device,
    model, focal_depth and processes.
    """
    from napari_uandme.analysis import pipeline

    return finish(pipeline.analyse(*_prepared(tracks, columns, settings)), progress)


def finetune(
    tracks: Source | Sequence[Source],
    out: Path | str,
    *,
    minutes: float = 2.0,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    columns: Mapping[str, str] | None = None,
    progress: Report = None,
    **settings: Any,
) -> dict[str, Any]:
    """Tune the network to these tracks and write the model to `out`. Returns its record."""
    from napari_uandme.training.budget import Budget

    budget = Budget(minutes, steps, seed)  # first, so that the slow imports count against it
    from napari_uandme.training.finetune import finetune

    return finish(finetune(*_prepared(tracks, columns, settings), Path(out), budget, overwrite), progress)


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
    from napari_uandme.tracking import linking
    from napari_uandme.tracking.detection import Detection

    calibration = _take(settings, CALIBRATION)
    how = linking.Linking(**_take(settings, ("search_range", "memory")))
    job = linking.link(data, how, Detection(**settings), columns=columns, channel=channel, **calibration)
    return tracks_table(finish(job, progress))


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

    calibration = _take(settings, CALIBRATION)
    job = conditions.compare(
        sheet,
        out,
        _options(settings),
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
) -> tuple[Tracks, "Options"]:
    calibration = _take(settings, CALIBRATION)
    return as_tracks(tracks, columns=columns).calibrated(**calibration), _options(settings)


def _options(settings: dict[str, Any]) -> "Options":
    from napari_uandme.data.settings import Options

    return Options(**settings)


def _take(settings: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: settings.pop(name) for name in names if name in settings}
