"""The report of a comparison."""

from typing import TYPE_CHECKING

import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.reports import methods
from napari_uandme.reports.page import Page
from napari_uandme.review.filters import Filter

if TYPE_CHECKING:
    from napari_uandme.comparison.conditions import Comparison


def comparison_page(comparison: "Comparison", results: dict[str, Result], selection: Filter) -> Page:
    page = Page("Conditions side by side")
    page.heading("Differences between conditions")
    page.paragraph(f"Filter: {selection.describe()}.")
    page.items(comparison.notes + comparison.problems)
    page.figures([comparison.plot(measure) for measure in comparison.measures])
    page.table("effects", comparison.effects)
    page.heading("States, shared by all conditions")
    page.table("states", comparison.states)
    page.heading("Cells")
    page.table("cells", comparison.cells)
    page.heading("Files and settings")
    settings = pd.DataFrame([methods.settings(result) for result in results.values()], list(results))
    page.table(
        "files",
        comparison.files[["file", "condition", "replicate", "cell", "region", "results", "problem"]].join(
            settings, "results"
        ),
    )
    page.heading("Left out")
    left_out = [
        f"{name}: {line}" for name, each in results.items() for line in methods.left_out(each, selection)
    ]
    page.items(comparison.problems + left_out or ["Nothing."])
    page.heading("Methods")
    page.paragraph(f"{methods.analysis(list(results.values()))} {methods.COMPARISON}")
    page.items(methods.REFERENCES)
    return page
