"""Conditions side by side: a sheet of files in; cells, effects, SuperPlots and a report out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from napari_uandme.analysis.cells import means, time_sums
from napari_uandme.analysis.revision import share_states
from napari_uandme.comparison import batch
from napari_uandme.comparison.effects import effects
from napari_uandme.comparison.sheet import DESIGN, checked, read_sheet, remarks
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Options
from napari_uandme.errors import UandmeError
from napari_uandme.io.atomic import replacing
from napari_uandme.io.result_folder import is_result, load_result, save_result
from napari_uandme.jobs import Job, Progress, part
from napari_uandme.reports import methods
from napari_uandme.reports.comparison_page import comparison_page
from napari_uandme.reports.page import check_report_target
from napari_uandme.reports.plots import Plot
from napari_uandme.reports.statements import measures, state_sentences
from napari_uandme.reports.superplots import superplot
from napari_uandme.review import edits, regions
from napari_uandme.review.filters import Filter


@dataclass(frozen=True, eq=False)
class Comparison:
    cells: pd.DataFrame  # condition, replicate, cell, tracks, segments, tracked_time, and each measure
    effects: pd.DataFrame  # a row for each measure and each condition but the first
    states: pd.DataFrame  # the shared states, fitted to the files together
    files: pd.DataFrame  # the sheet, with each row's `results` folder or its `problem`
    measures: dict[str, str]  # their labels
    notes: list[str]  # what the states are, and what to beware of

    @property
    def problems(self) -> list[str]:
        """A sentence for each row of the sheet that was left out."""
        rows = self.files[self.files["problem"] != ""]
        return [
            f"Left out {Path(row.file).name} (row {row.Index}): {row.problem}" for row in rows.itertuples()
        ]

    def plot(self, measure: str) -> Plot:
        return superplot(self.cells, self.effects, measure, self.measures[measure])


def compare(
    sheet: Path | str | pd.DataFrame,
    out: Path | str,
    options: Options | None = None,
    *,
    calibration: Mapping[str, float | None] | None = None,
    columns: Mapping[str, str] | None = None,
    selection: Filter | None = None,
    figure_format: str = "svg",
    overwrite: bool = False,
) -> Job[Comparison]:
    """Analyse every file with shared states, compare each condition with the first, and write `out`.

    `calibration` fills the sheet's blanks. Finished analyses wait in `<out>.unfinished` until a run
    has no problems, so running again resumes.
    """
    out, selection, options = Path(out).resolve(), selection or Filter(), options or Options()
    files = checked(read_sheet(sheet))
    for name, value in (calibration or {}).items():
        files[name] = files[name].where(files[name].notna(), value)
    check_report_target(out, overwrite, figure_format, "cells.csv")
    if any(Path(file).is_relative_to(out) for file in files["file"]):
        raise UandmeError(
            f"{out} holds files that the sheet lists: choose another folder for the comparison."
        )
    store = out.with_name(f"{out.name}.unfinished")
    alone, problems = yield from part(batch.analyse_files(files, store, options, columns), 0, 0.7)
    if not alone:
        file, problem = next(iter(problems.items()))
        raise UandmeError(f"No file could be analysed. {Path(file).name}: {problem}")
    alone = _with_earlier_edits(alone, out)
    shared, states = yield from part(
        share_states([edits.unedited(each) for each in alone.values()], options), 0.7, 0.9
    )
    results = {file: edits.carry_over(alone[file], each) for file, each in zip(alone, shared, strict=True)}
    comparison, saved = _compared(files, results, states, problems, selection)
    comparison.notes.extend(remarks(files))
    with replacing(out, overwrite=overwrite, folder=True) as draft:
        for folder, result in saved.items():
            yield Progress("Saving the results", 0.9)
            save_result(result, draft / folder)
        yield from part(comparison_page(comparison, saved, selection).write(draft, figure_format), 0.92, 1)
    if not comparison.problems:
        batch.clear(store)
    return comparison


def _with_earlier_edits(results: dict[str, Result], out: Path) -> dict[str, Result]:
    """Hand edits that were saved into the comparison being replaced go on into the new one."""
    results, names = dict(results), ["source", "track_id", "frame"]
    for folder in filter(is_result, sorted(out.glob("results/*"))):
        earlier = load_result(folder)
        if edits.history(earlier):
            same = [
                file for file, each in results.items() if each.points[names].equals(earlier.points[names])
            ]
            if not same:
                raise UandmeError(
                    f"{folder} has hand edits of tracks that are now missing: move it away first."
                )
            if not is_result(same[0]):  # a results folder in the sheet brings its own
                results[same[0]] = edits.carry_over(earlier, results[same[0]])
    return results


def _compared(
    files: pd.DataFrame,
    results: dict[str, Result],
    states: pd.DataFrame,
    problems: dict[str, str],
    selection: Filter,
) -> tuple[Comparison, dict[str, Result]]:
    """The comparison, and its results by the folders that they belong in."""
    files = files.assign(results="", problem=[problems.get(file, "") for file in files["file"]])
    folders: dict[tuple[str, str], str] = {}
    saved, sums = {}, []
    for row in files[files["problem"] == ""].itertuples():
        name = re.sub(r"[^\w-]+", "_", Path(row.file).stem)[:80]
        folder = folders.setdefault((row.file, row.regions), f"results/row{row.Index}_{name}")
        try:
            if folder not in saved:
                result = results[row.file]
                if row.regions:
                    result = regions.with_regions(
                        result, regions.read_regions(row.regions, result, row.pixel_size)
                    )
                saved[folder] = result
            shown = _shown(saved[folder], selection, row.region, bool(row.regions))
        except UandmeError as error:
            files.loc[row.Index, "problem"] = str(error)
            continue
        files.loc[row.Index, "results"] = folder
        totals = time_sums(saved[folder], shown.mask(saved[folder]), [])
        sums.append(totals.assign(**{name: getattr(row, name) for name in DESIGN}))
    if not sums:
        raise UandmeError(f"Nothing is left to compare. {files['problem'].iloc[0]}")
    first = next(iter(saved.values()))
    totals = pd.concat(sums).groupby(DESIGN, sort=False).sum()
    # The sheet's order decides the reference, even if that condition's first file failed.
    order = {condition: place for place, condition in enumerate(files["condition"].unique())}
    labels = measures(first)
    cells = means(totals, len(states))[["tracks", "segments", "tracked_time", *labels]].reset_index()
    cells = cells.sort_values("condition", key=lambda names: names.map(order), kind="stable")
    cells = cells.assign(
        length_unit=first.length_unit, time_unit=first.time_unit, filter=selection.describe()
    )
    notes = state_sentences(states) + methods.cautions(list(results.values()))
    cells = cells.reset_index(drop=True)
    if cells[list(labels)].isna().any(axis=None):
        notes.append("A blank in the table of cells means too few steps for that measure.")
    return Comparison(cells, effects(cells, labels), states, files, labels, notes), saved


def _shown(result: Result, selection: Filter, region: str, has_regions: bool) -> Filter:
    """The filter for one row: its region, or else whatever its file of regions encloses."""
    inside = sorted({name for each in regions.regions_of(result).values() for name in each["names"]})
    if region or has_regions:
        selection = replace(selection, regions=(region,) if region else tuple(inside))
    if region:
        selection.check(result)
    if not selection.mask(result).any():
        raise UandmeError(f"None of its segments passes the filter ({selection.describe(result)}).")
    return selection
