"""Plots of the cross-checks and of the kinetics."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from napari_uandme.inference.cross_checks import Steps
from napari_uandme.inference.kinetics import Kinetics
from napari_uandme.reports.plots import GREY, Plot, Series, colour_of, shown_unit
from napari_uandme.reports.population_plots import distribution_plot

FEW_SWITCHES = 50


def msd_plot(steps: Steps, ensemble: bool = False) -> Plot:
    result = steps.result
    averaged = "from each segment's first point" if ensemble else "over all times within segments"
    return Plot(
        "msd_ensemble" if ensemble else "msd_time_averaged",
        "Ensemble MSD" if ensemble else "Time-averaged MSD",
        f"Lag ({result.time_unit})",
        f"MSD ({shown_unit(result.length_unit)}²)",
        _data_and_model(steps.msd(ensemble)),
        f"Dots: squared displacements, averaged {averaged}. "
        "Lines: the same segments' fitted α and K, with localisation error and blur.",
        log_x=True,
        log_y=True,
    )


def autocorrelation_plot(steps: Steps) -> Plot:
    return Plot(
        "velocity_autocorrelation",
        "Velocity autocorrelation",
        f"Lag ({steps.result.time_unit})",
        "Correlation of steps (no unit)",
        _data_and_model(steps.velocity_autocorrelation()),
        "Dots: data. Lines: the fitted model. Localisation error alone makes a dip at one frame.",
    )


def step_length_plot(steps: Steps) -> Plot:
    table = steps.step_lengths()
    length = table["length"].to_numpy(float)
    series = [
        Series("Data", length, table["value"].to_numpy(float), "points", GREY, size=4),
        Series("Mixture", length, table["model"].to_numpy(float)),
    ]
    series += [
        Series(f"State {state}", length, values.to_numpy(), "dashed", colour_of(state))
        for state, (_, values) in enumerate(table.filter(like="model_").items())
    ]
    return Plot(
        "step_lengths",
        "Step lengths",
        f"Step in one frame ({shown_unit(steps.result.length_unit)})",
        "Share of steps per decade",
        series,
        "Steps in the image plane, and what the fitted states predict with localisation error and blur.",
        log_x=True,
    )


def turning_angle_plot(steps: Steps) -> Plot:
    series = [
        Series(f"State {state}", rows["angle"].to_numpy(), rows["value"].to_numpy(), colour=colour_of(state))
        for state, rows in steps.turning_angles().groupby("state")
    ]
    if len(steps.result.axes) > 1:
        series.append(Series("No memory", np.array([0.0, 180.0]), np.full(2, 1 / 12), "dashed", GREY))
    return Plot(
        "turning_angles",
        "Turning angles",
        "Angle between successive steps (degrees)",
        "Share of turns per 15 degrees",
        series,
        "0 is straight on. Confinement, α below 1 and localisation error all favour turning back.",
        x_range=(0, 180),
    )


def paper_plot(steps: Steps, quantity: str) -> Plot:
    ours = distribution_plot(steps.result, quantity)
    x = ours.series[0].x
    theirs = Series("The paper's way", x, steps.paper_density(quantity, x), "dashed", GREY)
    caption = (
        "Dashed: a Gaussian mixture of the network's estimates for the steps shown, chosen by BIC as in the "
        "U-AnD-ME paper. It is broader where tracks are short, and is not corrected for lost molecules."
    )
    return replace(ours, name=f"paper_{ours.name}", series=[*ours.series, theirs], caption=caption)


CHECKS: dict[str, Callable[[Steps], Plot]] = {
    "Time-averaged MSD": msd_plot,
    "Ensemble MSD": partial(msd_plot, ensemble=True),
    "Step lengths": step_length_plot,
    "Velocity autocorrelation": autocorrelation_plot,
    "Turning angles": turning_angle_plot,
    "P(α) beside the paper's": partial(paper_plot, quantity="alpha"),
    "P(K) beside the paper's": partial(paper_plot, quantity="K"),
}


def survival_plot(kinetics: Kinetics, time_unit: str) -> Plot:
    leaving = kinetics.rates.groupby("from_state")["rate"].sum()
    series = []
    for state, rows in kinetics.survival.groupby("state"):
        rows = rows[rows["survival"] > 0]
        time = rows["time"].to_numpy(float)
        y, low, high = (np.repeat(rows[name].to_numpy(float), 2)[:-1] for name in ("survival", "low", "high"))
        series.append(
            Series(f"State {state}", np.repeat(time, 2)[1:], y, "line", colour_of(state), low, high)
        )
        if leaving.get(state, 0) > 0:
            decay = np.exp(-leaving[state] * time)
            name = f"State {state}, from the rates"
            series.append(Series(name, time, decay, "dashed", colour_of(state), in_legend=False))
    lowest = min((curve.y.min() for curve in series if curve.style == "line"), default=1.0)
    caption = (
        "Kaplan-Meier curves with 90% intervals; each track's first and last visits are censored. "
        "Dashed: what the fitted rates predict, counting visits too short to be seen."
    )
    if (seen := kinetics.rates["switches_seen"].sum()) < FEW_SWITCHES:
        caption += f" Switches seen: only {seen}, so trust the intervals and not the rates."
    return Plot(
        "dwell_survival",
        "Dwell times",
        f"Time in the state ({time_unit})",
        "Share still in the state",
        series,
        caption if series else "No track changes its state, so there are no dwell times.",
        log_y=lowest < 0.1,
        y_range=(lowest / 1.5 if lowest < 0.1 else 0, 1.05),
    )


def occupancy_plot(kinetics: Kinetics) -> Plot:
    series = []
    for state, rows in kinetics.occupancy.groupby("state"):
        x, y, low, high = (rows[name].to_numpy(float) for name in ("state", "occupancy", "low", "high"))
        series.append(
            Series(f"State {state}", x, y, "points", colour_of(state), low, high, 7, in_legend=False)
        )
    return Plot(
        "occupancy",
        "Occupancy",
        "State",
        "Share of molecules",
        series,
        "With 90% intervals that treat tracks as the sample. To compare conditions, use cells instead.",
        x_range=(-0.5, len(series) - 0.5),
        y_range=(-0.03, 1.03),
        x_ticks={state: str(state) for state in range(len(series))},
    )


def _data_and_model(table: pd.DataFrame) -> list[Series]:
    series = []
    for state, rows in table.groupby("state"):
        lag, colour = rows["lag"].to_numpy(), colour_of(state)
        series += [
            Series(f"State {state}", lag, rows["value"].to_numpy(), "points", colour, size=4),
            Series(f"State {state}, model", lag, rows["model"].to_numpy(), colour=colour, in_legend=False),
        ]
    return series
