"""The population's processes."""

import numpy as np

from napari_uandme.data.results import Result
from napari_uandme.processes.classification import LABELS, TOO_SHORT
from napari_uandme.reports.plots import GREY, PALETTE, Plot, Series

COLOURS = dict(zip(LABELS, [*PALETTE[: len(LABELS) - 2], GREY, "#5a5a5a"], strict=True))


def process_plot(result: Result, shown: np.ndarray | None = None) -> Plot:
    """The share of tracks with each verdict. A track counts if any of its segments is `shown`."""
    segments = result.segments[["track", "process"]]
    tracks = (segments if shown is None else segments[shown]).drop_duplicates("track")
    counts = tracks["process"].value_counts().reindex(LABELS, fill_value=0)
    shares = 100 * counts / max(len(tracks), 1)
    series = [
        Series(
            name, np.array([x]), share, "points", COLOURS[name], 0 * share, share, size=10, in_legend=False
        )
        for x, (name, share) in enumerate(zip(LABELS, shares.to_numpy()[:, None], strict=True))
    ]
    ticks = {"Lévy walk": "Lévy", TOO_SHORT: "short"}
    return Plot(
        "processes",
        "Tracks by process",
        "Process",
        "Share of tracks (%)",
        series,
        caption=f"{len(tracks):,} tracks, of which {counts[TOO_SHORT]:,} are {TOO_SHORT}. "
        "A process is named when it is likelier than the rest together.",
        x_range=(-0.5, len(LABELS) - 0.5),
        y_range=(0, max(1.1 * shares.max(), 1)),
        x_ticks={x: ticks.get(name, name) for x, name in enumerate(LABELS)},
    )
