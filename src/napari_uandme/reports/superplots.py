"""SuperPlots: every cell, each replicate's mean, and each condition's mean."""

import numpy as np
import pandas as pd

from napari_uandme.reports.plots import Plot, Series, colour_of, pieces


def superplot(cells: pd.DataFrame, effects: pd.DataFrame, measure: str, label: str) -> Plot:
    conditions, names = list(cells["condition"].unique()), list(cells["replicate"].unique())
    dots, means, bars = [], [], []
    for place, condition in enumerate(conditions):
        own = cells[cells["condition"] == condition].dropna(subset=measure)
        groups = {name: values.to_numpy(float) for name, values in own.groupby("replicate")[measure]}
        width = 0.6 / max(len(groups), 1)
        for number, (name, values) in enumerate(groups.items()):
            centre, colour = place + (number - (len(groups) - 1) / 2) * width, colour_of(names.index(name))
            x = centre + np.linspace(-0.35, 0.35, len(values) + 2)[1:-1] * width
            title = f"{condition}, replicate {name}: cells"
            look: dict = {"size": 4, "opacity": 0.6} if len(groups) > 1 else {"size": 6}
            dots.append(Series(title, x, values, "points", colour, in_legend=False, **look))
            if len(groups) > 1:
                mean = np.array([centre]), np.array([values.mean()])
                means.append(Series(f"Replicate {name}", *mean, "points", colour, size=8))
        if groups:
            level = np.array([np.mean([values.mean() for values in groups.values()])])
            x = pieces(np.array([place - 0.35]), np.array([place + 0.35]))
            bars.append(Series(f"{condition}: mean", x, pieces(level, level), in_legend=False))
    verdicts = [verdict(row) for _, row in effects[effects["measure"] == measure].iterrows()]
    if len(conditions) == 1:
        verdicts = ["There is only one condition, so nothing is compared."]
    key = "Small dots are cells, large dots replicates" if means else "Dots are cells"
    top = 1.0 if measure.startswith("occupancy") else max(cells[measure].fillna(0).max(), 0) or 1.0
    return Plot(
        f"superplot_{measure}",
        "",
        "Condition",
        label,
        [*dots, *bars, *means],
        " ".join([*verdicts, f"{key}, and lines their means."]),
        x_range=(-0.6, len(conditions) - 0.4),
        y_range=(-0.02 * top, 1.08 * top),
        x_ticks=dict(enumerate(conditions)),
    )


def verdict(effect: pd.Series) -> str:
    """One row of the effects table as a sentence."""
    if pd.isna(effect["difference"]):
        return f"{effect['condition']} against {effect['reference']}: {effect['sample']}."
    test = f"95% interval {effect['low']:.3g} to {effect['high']:.3g}; p = {effect['p_value']:.2g}; "
    details = effect["sample"] if pd.isna(effect["p_value"]) else test + effect["sample"]
    return (
        f"{effect['condition']} {effect['mean']:.3g}, {effect['reference']} {effect['reference_mean']:.3g}: "
        f"a difference of {effect['difference']:+.3g} ({details})."
    )
