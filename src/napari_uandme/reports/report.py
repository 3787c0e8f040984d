"""The report of one experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from napari_uandme.analysis.cells import region_summary
from napari_uandme.data.results import Result
from napari_uandme.errors import UandmeError
from napari_uandme.inference.cross_checks import Steps
from napari_uandme.inference.kinetics import Kinetics, kinetics
from napari_uandme.io.atomic import check_writable, replacing
from napari_uandme.io.result_folder import load_result
from napari_uandme.io.writing import write_csv
from napari_uandme.jobs import Job, Progress, part
from napari_uandme.reports import methods
from napari_uandme.reports.check_plots import CHECKS, occupancy_plot, survival_plot
from napari_uandme.reports.maps import map_plot, map_quantities
from napari_uandme.reports.page import Page, check_report_target
from napari_uandme.reports.plots import Plot
from napari_uandme.reports.population_plots import distribution_plot, drift_plot, plane_plot
from napari_uandme.reports.process_plot import process_plot
from napari_uandme.reports.statements import fit_sentences, measures, state_sentences
from napari_uandme.review.export import segment_table
from napari_uandme.review.filters import Filter
from napari_uandme.review.regions import RULE, read_regions, regions_of, with_regions


def report(
    result: Result | Path | str,
    out: Path | str,
    selection: Filter | None = None,
    *,
    regions: Path | str | Mapping[str, Path | str] | None = None,
    pixel_size: float | None = None,
    maps: Sequence[str] = ("D",),
    figure_format: str = "svg",
    overwrite: bool = False,
) -> Job[Path]:
    """Report on the segments that pass. Returns the path of the page.

    If `out` ends in .html it is the page alone. Otherwise it is a folder that also holds each figure, each
    table, the segments and the dwell times as files. `maps` names D, alpha or p_state_<n>. `regions` is a
    file of ROIs or labels, with pixels of `pixel_size`, or maps each field of view to its own.
    """
    out, selection = Path(out), selection or Filter()
    page_alone = out.suffix.lower() in (".html", ".htm")
    if page_alone:
        check_writable(out, overwrite)
    else:
        check_report_target(out, overwrite, figure_format, "segments.csv")
    result = result if isinstance(result, Result) else load_result(result)
    for source, file in ({"": regions} if isinstance(regions, Path | str) else regions or {}).items():
        result = with_regions(result, read_regions(file, result, pixel_size), source or None)
    selection.check(result)
    shown = selection.mask(result)
    if not shown.any():
        raise UandmeError(f"No segment passes the filter ({selection.describe(result)}).")
    yield Progress("Computing kinetics and cross-checks", 0)
    found = kinetics(result, shown)
    page = _page(result, selection, found, _maps(result, shown, maps))
    with replacing(out, overwrite=overwrite, folder=not page_alone) as draft:
        if page_alone:
            with TemporaryDirectory() as folder:
                written = yield from part(page.write(Path(folder), "svg"), 0.2, 1)
                draft.write_bytes(written.read_bytes())
            return out
        write_csv(segment_table(result, selection), draft / "segments.csv")
        write_csv(found.dwells.assign(time_unit=result.time_unit), draft / "dwell_times.csv")
        yield from part(page.write(draft, figure_format), 0.2, 1)
    return out / "report.html"


def _maps(result: Result, shown: np.ndarray, quantities: Sequence[str]) -> list[Plot]:
    for quantity in set(quantities).difference(known := map_quantities(result)):
        raise UandmeError(f"There is no map of '{quantity}'; choose from {', '.join(known)}.")
    sources = result.segments["source"][shown].unique() if len(result.axes) > 1 else []
    return [
        replace(plot, name=f"{plot.name}_field{number}")
        for number, source in enumerate(sources, 1)
        for plot in (map_plot(result, quantity, source, shown) for quantity in quantities)
    ]


def _page(result: Result, selection: Filter, found: Kinetics, maps: list[Plot]) -> Page:
    shown, sources = selection.mask(result), list(result.points["source"].unique())
    units = {"length_unit": result.length_unit, "time_unit": result.time_unit}
    page = Page(f"Diffusion in {sources[0]}" + (f" and {len(sources) - 1} more" if len(sources) > 1 else ""))
    tracks = result.segments["track"][shown].nunique()
    page.paragraph(f"{shown.sum():,} segments of {tracks:,} tracks. Filter: {selection.describe(result)}.")
    page.items(result.record.warnings)
    page.heading("States")
    page.paragraph("Of the whole experiment, before any filter. Brackets hold 90% intervals.")
    page.items(state_sentences(result.summary) + fit_sentences(result) + result.record.notes)
    page.table("summary", result.summary)
    page.table("states", result.states.assign(**units))
    page.figures(
        [distribution_plot(result, "alpha"), distribution_plot(result, "K"), plane_plot(result, shown)]
    )
    if "process" in result.segments:
        page.figures([process_plot(result, shown)])
    page.heading("Cross-checks")
    steps = Steps(result, shown)
    page.figures(
        [draw(steps) for draw in CHECKS.values()] + ([drift_plot(result)] if len(result.drift) else [])
    )
    if len(found.rates):
        page.heading("Kinetics")
        page.figures([survival_plot(found, result.time_unit), occupancy_plot(found)])
        page.paragraph(f"Rates are per {result.time_unit}, from the tracks that mostly pass the filter.")
        page.table("rates", found.rates.assign(time_unit=result.time_unit))
        page.table("occupancy", found.occupancy)
    page.heading("Where")
    if regions_of(result):
        page.paragraph(RULE)
    page.table("regions", region_summary(result, shown, list(measures(result))).assign(**units))
    page.figures(maps)
    page.heading("Left out")
    page.items(methods.left_out(result, selection) or ["Nothing."])
    page.heading("Methods")
    filtered = (
        f"The segments reported were filtered: {words}."
        if (words := selection.describe(result)) != "none"
        else ""
    )
    page.paragraph(
        " ".join([methods.analysis([result]), filtered, methods.KINETICS if len(found.rates) else ""])
    )
    page.items(methods.REFERENCES[:2])
    return page
