"""Accuracy and calibration on freshly drawn experiments of our own simulator, with nothing but the tracks given.

usage: python benchmarks/fresh.py [EXPERIMENTS [SEED [MODEL]]]

Only distinguishable experiments count: particles switch at least once in two tracks, each state takes a tenth
of the time, the states' steps differ twofold, and tracks average 30 points.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import napari_uandme as uandme
from napari_uandme.data.diffusion import DIFFUSION_TYPES, DIRECTED, IMMOBILE, MOTOR
from napari_uandme.simulation.camera import simulate
from napari_uandme.simulation.samples import table_of
from napari_uandme.training.curriculum import random_experiment
from napari_uandme.training.scores import count_matches


def distinguishable(experiment, truth):
    steps = truth.steps
    tracks = len(steps.bounds) - 1
    if len(steps) < max(30 * tracks, 5000):
        return False
    if experiment.mechanism == "single_state":
        return True
    states = np.arange(len(experiment.states))
    if truth.change.sum() < tracks / 2 or min((truth.state == each).mean() for each in states) < 0.1:
        return False
    sizes = np.sort([np.median(np.linalg.norm(steps.delta[truth.state == each], axis=1)) for each in states])
    return (sizes[1:] > 2 * sizes[:-1]).all()


def draws(count, seed):
    rng = np.random.default_rng([seed, 2024, 1])
    while count:
        experiment = replace(random_experiment(rng), particles=120)
        truth = simulate(experiment, rng)
        if distinguishable(experiment, truth):
            count -= 1
            yield experiment, truth


def compare(experiment, truth, result):
    """A row for each found segment, beside the truth at its middle; and a row for the experiment."""
    steps, found = truth.steps, result.segments
    lengths = found["n_points"].to_numpy() - 1
    starts = np.cumsum(lengths) - lengths
    middle, cuts = starts + lengths // 2, np.zeros(len(steps), bool)
    cuts[starts[found["segment"] > 0]] = True
    kind = truth.kind[middle]
    fractional = (kind != MOTOR) & (kind != IMMOBILE) & ~truth.corral[middle]
    alpha, K = (np.where(fractional, values[middle], np.nan) for values in (truth.alpha, truth.K))
    segments = pd.DataFrame(
        {
            "steps": lengths,
            "error of alpha": (found["alpha"] - alpha).abs(),
            "error of log10 K": np.log10(found["K"].where(found["K"] > 0) / K).abs(),
            "alpha covered": found["alpha_low"]
            .le(alpha)
            .mul(found["alpha_high"].ge(alpha))
            .where(fractional),
            "K covered": found["K_low"].le(K).mul(found["K_high"].ge(K)).where(fractional),
            "type right": found["diffusion_type"] == np.take(DIFFUSION_TYPES, np.minimum(kind, DIRECTED)),
        }
    ).astype(float)
    hits, wrong = count_matches(cuts, truth.change, steps.bounds)
    mechanisms, switching = result.run["mechanisms"], experiment.mechanism != "single_state"
    whole = {
        "mechanism": experiment.mechanism,
        "mechanism right": max(mechanisms, key=mechanisms.get) == experiment.mechanism,
        "states right": result.run["counts"]["states"] == len(experiment.states) if switching else np.nan,
        "Jaccard": hits / (hits + wrong),
        "tracks cut": (found["segment"] == 1).sum() / (found["segment"] == 0).sum(),
        "error of log precision": abs(np.log(result.setting("precision") / experiment.camera.precision)),
    }
    near = np.convolve(truth.change, np.ones(11), "same") > 0
    stated = pd.DataFrame({"stated": found["change_probability"], "right": near[starts]}).dropna()
    return segments, whole, stated


def main(count=100, seed=0, model=None):
    rows = []
    for experiment, truth in draws(int(count), int(seed)):
        rows.append(compare(experiment, truth, uandme.analyse(table_of(truth.steps), model=model)))
    segments, wholes, stated = zip(*rows, strict=True)
    segments, stated = pd.concat(segments, ignore_index=True), pd.concat(stated, ignore_index=True)
    wholes = pd.DataFrame(wholes).set_index("mechanism").astype(float)
    by_length = segments.groupby(pd.cut(segments.pop("steps"), [0, 5, 10, 20, 50, 100, np.inf]))
    by_chance = stated.groupby(pd.cut(stated["stated"], [0, 0.55, 0.65, 0.75, 0.85, 0.95, 1.01]))
    for groups, whole in ((wholes.groupby("mechanism"), wholes), (by_length, segments), (by_chance, stated)):
        table = groups.mean().assign(count=groups.size()).rename(index=str)
        table.loc["all"] = [*whole.mean(), len(whole)]
        print(table.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
