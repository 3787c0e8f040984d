"""What each departure from the paper gains: python benchmarks/departures.py [EXPERIMENTS [SEED]]

The experiments are those of fresh.py, with their exposure given.
"""

import sys

import numpy as np
import pandas as pd
from fresh import draws
from scipy.signal import find_peaks
from scipy.stats import wasserstein_distance

import napari_uandme as uandme
from napari_uandme.data.diffusion import MOTOR
from napari_uandme.simulation.samples import table_of
from napari_uandme.training.scores import count_matches


def jaccard(cuts, truth):
    hits, wrong = count_matches(cuts, truth.change, truth.steps.bounds)
    return hits / (hits + wrong)


def cuts_in(result, truth):
    return np.diff(result.points["segment"].to_numpy()[truth.steps.point], prepend=0) > 0


def pairs(experiment, truth):
    """The name of a figure, with ours and the paper's way."""
    table, exposure = table_of(truth.steps), experiment.camera.exposure
    result = uandme.analyse(table, exposure=exposure)
    steps, row = result.points.take(truth.steps.point), result.segment_rows[truth.steps.point]
    ours = jaccard(cuts_in(result, truth), truth)
    peaks = np.zeros(len(steps), bool)
    peaks[find_peaks(steps["change_probability"], height=0.25)[0]] = True
    yield "Jaccard: summed probability, or local maxima", ours, jaccard(peaks, truth)
    if experiment.mechanism == "dimerisation":
        apart = uandme.analyse(
            table.assign(frame=table["frame"] + 1000 * table["track_id"]), exposure=exposure
        )
        yield "Jaccard of dimers: with neighbours, or without", ours, jaccard(cuts_in(apart, truth), truth)
    if not ((truth.kind == MOTOR) | truth.corral).any():
        network = steps["step_alpha"].groupby(row).transform("mean").to_numpy()
        errors = (
            np.abs(alpha - truth.alpha).mean()
            for alpha in (result.segments["alpha"].to_numpy()[row], network)
        )
        video = ", smoothed video" if experiment.camera.smoothing else ""
        yield f"Error of alpha{video}: likelihood, or network", *errors
        found = result.distributions.query("quantity == 'alpha'")
        fitted = wasserstein_distance(truth.alpha, found["value"], None, found["probability"])
        yield (
            "Error of P(alpha): likelihoods, or estimates",
            fitted,
            wasserstein_distance(truth.alpha, network),
        )


def main(count=40, seed=0):
    rows = [row for each in draws(int(count), int(seed)) for row in pairs(*each)]
    print(
        pd.DataFrame(rows, columns=["figure", "ours", "paper"])
        .groupby("figure")
        .agg(["mean", "median", "size"])
        .round(3)
        .to_string()
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
