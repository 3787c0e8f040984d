"""Plots of a whole experiment: P(α), P(K), the α-K plane and drift."""

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.reports.plots import Plot, Series, colour_of, label, shown_unit

MOST_DOTS = 5000


def distribution_plot(result: Result, quantity: str) -> Plot:
    """P(alpha) or P(K). The immobile share, at zero, would dwarf the curve, so the caption gives it."""
    values = result.distributions[result.distributions["quantity"] == quantity]
    mobile = values[values["value"] > 0]
    immobile = result.states.loc[result.states["K"] == 0, "weight"].sum()
    name = "P(α)" if quantity == "alpha" else "P(K)"
    x, share = mobile["value"].to_numpy(), mobile["probability"].to_numpy()
    position = np.log10(x) if quantity == "K" else x
    # A density, because the grid of values need not be even.
    density = share / np.gradient(position) if len(x) > 1 else share
    seen = x[density > 1e-3 * density.max(initial=0)]
    caption = "The whole experiment's fitted distribution over its molecules."
    if immobile > 0:
        caption += f" A further {immobile:.0%} are immobile (α = K = 0)."
    return Plot(
        f"p_{quantity}",
        name,
        label(quantity, result.length_unit, result.time_unit),
        "Share per " + ("decade" if quantity == "K" else "unit of α"),
        [Series(name, x, density)],
        caption,
        log_x=quantity == "K",
        x_range=(0, 2) if quantity == "alpha" else (seen[0] / 3, seen[-1] * 3) if len(seen) else None,
    )


def plane_plot(result: Result, shown: np.ndarray | None = None) -> Plot:
    """Segments (those `shown`) in the α-K plane, with each state at two standard deviations."""
    segments = result.segments[["alpha", "K", "state", "n_points"]]
    mobile = segments["K"].to_numpy() > 0
    segments = segments[mobile if shown is None else mobile & shown]
    caption = "Mobile segments, and the states at two standard deviations."
    if len(segments) > MOST_DOTS:
        caption += f" A random {MOST_DOTS:,} of {len(segments):,} segments are drawn."
        segments = segments.sample(MOST_DOTS, random_state=0)
    series = [
        Series(
            f"State {state}",
            rows["alpha"].to_numpy(),
            rows["K"].to_numpy(),
            "points",
            colour_of(state),
            size=3,
            opacity=0.5,
        )
        for state, rows in segments.groupby("state")
    ]
    components = result.states[result.states["K"] > 0]
    series += [_ellipse(component, result.frame_time) for _, component in components.iterrows()]
    units = result.length_unit, result.time_unit
    x_label, y_label = label("alpha", *units), label("K", *units)
    return Plot("alpha_k_plane", "α and K", x_label, y_label, series, caption, log_y=True, x_range=(0, 2))


def drift_plot(result: Result, source: str | None = None) -> Plot:
    """The measured drift of one field of view, or of each."""
    drift = result.drift
    if source is not None and len(drift):
        drift = drift[drift["source"] == source]
    fields = list(drift.groupby("source", observed=True)) if len(drift) else []
    series = [
        Series(
            f"{name}: {axis}" if len(fields) > 1 else axis,
            rows["frame"].to_numpy() * result.frame_time,
            rows[axis].to_numpy(),
            colour=colour_of(number),
            in_legend=name == fields[0][0],
        )
        for name, rows in fields
        for number, axis in enumerate(result.axes)
    ]
    removed = sum(bool(rows["removed"].any()) for _, rows in fields)
    fate = f"removed in {removed} of {len(fields)} fields of view"
    if len(fields) == 1:
        fate = "removed" if removed else "not removed"
    return Plot(
        "drift",
        "Drift",
        f"Time ({result.time_unit})",
        f"Shift ({shown_unit(result.length_unit)})",
        series,
        f"The particles' common shift. It was {fate}." if fields else "No drift was measured.",
    )


def _ellipse(component: pd.Series, frame_time: float) -> Series:
    """A component is upright in α and log D, so it leans in α and log K."""
    angle = np.linspace(0, 2 * np.pi, 61)
    alpha = (component["alpha"] + 2 * component["alpha_sd"] * np.cos(angle)).clip(0, 2)
    diffusivity = component["D"] * 10 ** (2 * component["log10_D_sd"] * np.sin(angle))
    return Series(
        f"Component {component['component']} of state {component['state']}",
        alpha,
        diffusivity * frame_time ** (1 - alpha),
        in_legend=False,
    )
