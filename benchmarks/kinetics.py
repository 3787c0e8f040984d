"""Transition rates through the whole analysis: python benchmarks/kinetics.py [SEED [POINTS]]

The tracks come from a simulator of their own: switches in continuous time, blur, noise and bleaching.
"""

import sys

import numpy as np
import pandas as pd

from napari_uandme.analysis.pipeline import analyse
from napari_uandme.data.settings import Calibration
from napari_uandme.data.tracks import Tracks
from napari_uandme.inference.kinetics import kinetics
from napari_uandme.jobs import finish

FRAME_TIME, PRECISION, SUBSTEPS = 0.02, 0.02, 8
CASES = {  # D of each state (µm²/s), the rate of leaving each (1/s), and the mean frames until bleaching
    "slow switching": ((0.05, 1.0), (0.5, 1.0), 100),
    "medium switching": ((0.05, 1.0), (1.0, 2.5), 60),
    "fast switching": ((0.05, 1.0), (2.5, 5.0), 60),
    "binding": ((0.0, 0.5), (2.0, 1.0), 60),
    "quick bleaching": ((0.05, 1.0), (1.5, 1.5), 20),
    "similar states": ((0.2, 1.0), (0.75, 1.0), 100),
}


def two_states(diffusivities, rates, lifetime, points, random) -> Tracks:
    lengths = 1 + random.geometric(1 / lifetime, points // lifetime)
    count, dt = lengths.sum() * SUBSTEPS, FRAME_TIME / SUBSTEPS
    dwells = random.exponential(1 / np.array(rates) / dt, (int(count * dt * max(rates)) + 100, 2)).ravel()
    state = np.searchsorted(np.cumsum(dwells), np.arange(count)) % 2
    steps = random.normal(size=(count, 2)) * np.sqrt(2 * np.array(diffusivities)[state] * dt)[:, None]
    seen = steps.cumsum(axis=0).reshape(-1, SUBSTEPS, 2).mean(axis=1)
    track, first = np.repeat(np.arange(len(lengths)), lengths), np.cumsum(lengths) - lengths
    seen += (random.uniform(0, 50, (len(lengths), 2)) - seen[first])[track]
    x, y = random.normal(seen, PRECISION).T
    frame = np.arange(len(track)) + (random.integers(0, 5000, len(lengths)) - first)[track]
    table = pd.DataFrame({"track_id": track, "frame": frame, "x": x, "y": y})
    return Tracks.from_table(table, Calibration("um", frame_interval=FRAME_TIME, exposure=FRAME_TIME))


def main(seed: int = 0, points: int = 200_000) -> None:
    print(
        "| Case | D (µm²/s) | Mean track (frames) | True rates (1/s) | Error | Error by counting switches |"
    )
    print("|---|---|---|---|---|---|")
    for name, (diffusivities, rates, lifetime) in CASES.items():
        tracks = two_states(diffusivities, rates, lifetime, points, np.random.default_rng(seed))
        found = kinetics(finish(analyse(tracks)))
        case = f"| {name} | {_listed(diffusivities, 'g')} | {lifetime} | {_listed(rates, 'g')} |"
        if len(found.occupancy) != 2:
            print(f"{case} {len(found.occupancy)} states were found | |", flush=True)
            continue
        visits = found.dwells.assign(left=~found.dwells["end_censored"]).groupby("state")
        counted, estimated = visits["left"].sum() / visits["dwell_time"].sum(), found.rates["rate"]
        errors = [_listed(values / np.array(rates) - 1, "+.0%") for values in (estimated, counted)]
        print(f"{case} {errors[0]} | {errors[1]} |", flush=True)


def _listed(values, style: str) -> str:
    return ", ".join(format(value, style) for value in values)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
