"""The fitted model in words, the same for the command line, the panel and the reports."""

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.reports.plots import label, shown_unit

MECHANISMS = {
    "single_state": "molecules keep their kind of motion",
    "multi_state": "molecules switch between states",
    "dimerisation": "molecules pair with others",
    "confinement": "molecules visit compartments",
    "traps": "molecules stop at fixed traps",
    "unclear": "unclear; longer or sparser tracks would show whether molecules switch",
}


def quoted(value: float, low: float, high: float, unit: str = "") -> str:
    """With its interval, to as many digits as that supports."""
    if not np.isfinite(value):
        return "unknown"
    if not high > low:
        return f"{value:.3g}{unit}"
    decimals = max(int(np.ceil(-np.log10(min(high - low, abs(value) or np.inf) / 2.5))), 0)
    return f"{value:.{decimals}f}{unit} ({low:.{decimals}f} to {high:.{decimals}f})"


def state_words(summary: pd.DataFrame) -> pd.DataFrame:
    """The share, D and alpha of each state as text."""
    return pd.DataFrame(
        {
            "share": quoted(100 * state.share, 100 * state.share_low, 100 * state.share_high, "%"),
            "D": f"under {state.D_high:.1g}"
            if state.D == 0 < state.D_high
            else quoted(state.D, state.D_low, state.D_high),
            "alpha": quoted(state.alpha, state.alpha_low, state.alpha_high) if state.D else "",
        }
        for state in summary.itertuples()
    )


def state_sentences(summary: pd.DataFrame) -> list[str]:
    sentences = []
    for state, words in zip(summary.itertuples(), state_words(summary).itertuples(), strict=True):
        kind = f", {state.diffusion_type}" * (state.diffusion_type not in ("free", state.name))
        motion = (
            f"D {words.D} {shown_unit(state.length_unit)}²/{state.time_unit}"
            + f", α {words.alpha}" * bool(words.alpha)
        )
        sentences.append(f"State {state.state}, {state.name}{kind}: {words.share} of molecules, {motion}.")
    return sentences


def fit_sentences(result: Result) -> list[str]:
    """The mechanism, the rates, the evidence for the number of states, and what the tracker did."""
    sentences, fit = [f"Mechanism: {MECHANISMS[result.record.mechanism]}."], result.fit
    if fit is None:
        return sentences
    names, per = result.summary["name"], f" a {'second' if result.time_unit == 's' else 'frame'}"
    if fit.model.switching:
        sentences += [
            f"From {names[rate.from_state]} to {names[rate.to_state]}: {quoted(rate.rate, rate.low, rate.high)}{per}."
            for rate in result.rates.itertuples()
        ]
    elif len(names) > 1:
        sentences.append(f"No switching was found: each rate is under {result.rates['high'].max():.2g}{per}.")
    count, evidence = len(names), fit.doubts.evidence
    others = [f"{evidence[n]:+.0f} for {n}" for n in (count - 1, count + 1) if n in evidence]
    if others:
        refused = evidence.get(count + 1, 0) > 0 and not (
            result.setting("states") or result.setting("state_names")
        )
        why = ", but those states are not distinct" * refused
        sentences.append(
            f"Log evidence, relative to {count} {'state' if count == 1 else 'states'}: {', '.join(others)}{why}."
        )
    radius = (
        fit.search_radius and f"a search radius of {fit.search_radius:.3g} {shown_unit(result.length_unit)}"
    )
    return [
        *sentences,
        f"Tracker: {radius or 'no search radius in sight'}, and about {fit.wrong_links:.1%} wrong links.",
    ]


def measures(result: Result) -> dict[str, str]:
    """What can be compared between cells or regions, and its label."""
    units, states = (result.length_unit, result.time_unit), range(len(result.summary))
    mobile = result.summary.loc[result.summary["D"] > 0, "state"] if len(states) > 1 else []
    return {
        # Bound molecules often fill two slow states, in proportions that depend on the localisation error.
        **{f"occupancy_0_to_{last}": f"Share of molecules in states 0 to {last}" for last in states[1:-1]},
        **{
            f"occupancy_{state}": f"Share of molecules in state {state}"
            for state in states
            if len(states) > 1
        },
        "mean_D": f"Mean {label('D', *units)}",
        "mean_alpha": f"Mean {label('alpha', *units)} while mobile",
        **{f"D_state_{state}": f"{label('D', *units)} in state {state}" for state in mobile},
        "change_rate": f"Change points per {result.time_unit} of track",
    }
