"""Accuracy and speed of identifying the process in 2D tracks: python benchmarks/processes.py [SEED [TRACKS]]

The tracks are filmed with an open shutter, miss a tenth of their frames, and have a localisation error of
0.3 of a typical step.
"""

import sys
import time

import numpy as np
import pandas as pd

from napari_uandme.data.steps import StepArrays, bounds_of
from napari_uandme.jobs import finish
from napari_uandme.processes.classification import MEANINGS, NORMAL, PROBABILITIES, classify
from napari_uandme.processes.simulation import ALPHAS, FBM, PRIOR, observe, telling_motion

LENGTHS = (10, 20, 50, 100, 500, 5000)


def filmed(processes: np.ndarray, alphas: np.ndarray, points: int, rng: np.random.Generator) -> StepArrays:
    positions, frames = [], []
    for process, alpha in zip(processes, alphas, strict=True):
        frames.append(np.append(0, rng.geometric(0.9, points - 1).cumsum()))
        step = telling_motion(process, alpha, int(frames[-1][-1]), 2, rng).step
        positions.append(observe(step, 0.3 * (np.mean(step**2) ** 0.5 or 1), rng, smear=0.21)[frames[-1]])
    frame, bounds = np.concatenate(frames), bounds_of(np.full(len(frames), points))
    return StepArrays(np.vstack(positions), frame, 0 * frame, np.ones((len(frame), 2)), bounds)


def accuracy(tracks: int, rng: np.random.Generator) -> None:
    print(
        "| Points | Likeliest is right | Its mean probability | Named | Named rightly | Error in α |", end=""
    )
    print(" Brownian: normal | Brownian: named anomalous |\n" + "|---" * 8 + "|")
    for points in LENGTHS:
        count = tracks if points < 1000 else tracks // 4
        process, index = np.divmod(rng.choice(PRIOR.size, count, p=PRIOR.ravel()), len(ALPHAS))
        found = finish(classify(filmed(process, ALPHAS[index], points, rng)))
        plain = finish(classify(filmed(np.full(count, FBM), np.ones(count), points, rng)))["process"]
        chances, named = found[PROBABILITIES].to_numpy(), found["process"].isin(list(MEANINGS))
        right = pd.Series(chances.argmax(axis=1) == process)
        print(
            f"| {points:,} | {right.mean():.0%} | {chances.max(axis=1).mean():.0%} | {named.mean():.0%} "
            f"| {right[named].mean():.0%} | {(found['process_alpha'] - ALPHAS[index]).abs().mean():.2f} "
            f"| {(plain == NORMAL).mean():.0%} | {plain.isin(list(MEANINGS)).mean():.0%} |",
            flush=True,
        )


def speed(tracks: int, rng: np.random.Generator) -> None:
    steps = filmed(np.full(tracks, FBM), np.full(tracks, 0.7), 500, rng)
    finish(classify(steps.take(np.arange(2)), "cpu"))  # compiles
    wall, processor = time.perf_counter(), time.process_time()
    finish(classify(steps, "cpu"))
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"Tracks of 500 points: {tracks / wall:,.0f} a second, {tracks / processor:,.0f} a CPU second\n")


def main(seed: int = 1, tracks: int = 2000) -> None:
    rng = np.random.default_rng(seed)
    speed(tracks, rng)
    accuracy(tracks, rng)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
