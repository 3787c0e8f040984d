"""Differences between conditions, with cells or replicates as the sample and never tracks."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

RESAMPLES = 4000
LEVEL = 0.05
COLUMNS = ["measure", "condition", "reference", "mean", "reference_mean", "difference", "low", "high"]
COLUMNS += ["p_value", "p_holm", "significant", "sample"]

Replicates = dict[str, np.ndarray]  # each replicate's values, one for each cell


def effects(cells: pd.DataFrame, measures: Iterable[str]) -> pd.DataFrame:
    """Each condition against the first. `cells` has condition, replicate and a column for each measure."""
    reference, *others = cells["condition"].unique()
    rows = [
        {"measure": measure, "condition": condition, "reference": reference}
        | difference(replicates(cells, condition, measure), replicates(cells, reference, measure))
        for measure in measures
        for condition in others
    ]
    table = pd.DataFrame(rows).reindex(columns=COLUMNS)
    ranked = table["p_value"].dropna().sort_values()
    holm = (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)
    return table.assign(p_holm=holm, significant=table["p_value"] < LEVEL)


def replicates(cells: pd.DataFrame, condition: str, measure: str) -> Replicates:
    rows = cells[cells["condition"] == condition].dropna(subset=measure)
    return {name: values.to_numpy(float) for name, values in rows.groupby("replicate")[measure]}


def units(condition: Replicates) -> np.ndarray:
    """The independent values: the replicates' means, or the cells where there is only one replicate."""
    groups = list(condition.values())
    return groups[0] if len(groups) == 1 else np.array([cells.mean() for cells in groups])


def difference(condition: Replicates, reference: Replicates) -> dict[str, float | str]:
    """The difference of means, with the 95% interval and p-value of a studentised hierarchical bootstrap."""
    if not condition or not reference:
        return {"sample": "not measured in both"}
    paired = len(condition) > 1 and condition.keys() == reference.keys()
    values = [units(condition), units(reference)]
    estimate = values[0].mean() - values[1].mean()
    sample = (
        f"{len(condition)} paired replicates" if paired else f"{_size(condition)} against {_size(reference)}"
    )
    found = {"mean": values[0].mean(), "reference_mean": values[1].mean(), "difference": estimate}
    if min(map(len, values)) < 2:
        return found | {"sample": f"{sample}: too few to test"}
    samples = [values[0] - values[1]] if paired else values
    if not (error := _standard_error(samples)) > 0:
        return found | {"sample": f"{sample}: no variation to test against"}
    random = np.random.default_rng(0)
    designs = [[condition, reference]] if paired else [[condition], [reference]]
    drawn = [_redraw(design, each, random) for design, each in zip(designs, samples, strict=True)]
    shifts = drawn[0].mean(axis=1) - (0 if paired else drawn[1].mean(axis=1))
    sizes = np.sort(np.abs(shifts) / _standard_error(drawn))
    reach = error * sizes[int((1 - LEVEL) * RESAMPLES)]
    p_value = (1 + (sizes >= abs(estimate) / error).sum()) / (1 + RESAMPLES)
    return found | {"low": estimate - reach, "high": estimate + reach, "p_value": p_value, "sample": sample}


def _redraw(design: Sequence[Replicates], sample: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The sample as repeats of the experiment might give it, centred on zero: (RESAMPLES, units).

    Cells are drawn from within their replicate. A handful of units is too coarse to draw from, so what the
    cells do not explain of the units' variance is drawn from a normal distribution.
    """
    variance = sample.var(ddof=1)
    if len(design[0]) == 1:
        smoothing = min(1.0, 3 / len(sample))
        within = random.choice(sample - sample.mean(), (RESAMPLES, len(sample))) * np.sqrt(1 - smoothing)
    else:
        within = np.zeros((RESAMPLES, len(sample)))
        for sign, condition in zip((1, -1), design, strict=False):
            for unit, cells in enumerate(condition.values()):
                drawn = random.choice(cells - cells.mean(), (RESAMPLES, len(cells)))
                within[:, unit] += sign * drawn.mean(axis=1)
    explained = float(np.mean(within**2))
    # Some of the variance always stays smooth, or ties among a few cells would make the interval endless.
    share = min(explained, 0.9 * variance)
    within *= np.sqrt(share / explained) if explained else 0
    return within + random.normal(0, np.sqrt(variance - share), within.shape)


def _standard_error(samples: Sequence[np.ndarray]) -> np.ndarray:
    return np.sqrt(sum(sample.var(axis=-1, ddof=1) / sample.shape[-1] for sample in samples))


def _size(condition: Replicates) -> str:
    count = len(units(condition))
    return f"{count} {'replicate' if len(condition) > 1 else 'cell'}{'s' * (count != 1)}"
