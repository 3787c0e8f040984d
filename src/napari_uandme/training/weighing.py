"""Train the perceptron that weighs the network's change points against the fitted model's."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from warnings import catch_warnings

import numpy as np
from safetensors.numpy import save
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from napari_uandme.data.model import Microscope
from napari_uandme.inference.experiment import fit_experiment, read_states
from napari_uandme.inference.observations import Observations, measure_tracker
from napari_uandme.inference.weighing import Opinions
from napari_uandme.io.atomic import check_writable, replacing
from napari_uandme.jobs import finish
from napari_uandme.network.model import Model
from napari_uandme.network.prediction import predict
from napari_uandme.network.unet import UNet
from napari_uandme.simulation.camera import simulate
from napari_uandme.training.curriculum import random_experiment
from napari_uandme.training.examples import Acquisition, as_reported

EXPERIMENTS = 1000
RATES = (2e-3,) * 6 + (1e-3, 5e-4, 2e-4, 5e-5)  # one for each pass over the examples


def train_weighing(out: Path, experiments: int, seed: int, device: str) -> Iterator[dict[str, float]]:
    """On experiments that are simulated, read by the generalist and fitted. Yields how far it has come."""
    check_writable(out, False)
    network, examples = Model.load(None, device).network, []
    for number in range(experiments):
        examples += _example(network, np.random.default_rng([seed, number]))
        yield {"experiment": number + 1}
    yield from learn(examples, out, seed)


def learn(examples: list[tuple[np.ndarray, np.ndarray]], out: Path, seed: int) -> Iterator[dict[str, float]]:
    features, changes = map(np.concatenate, zip(*examples, strict=True))
    perceptron = MLPClassifier(
        (64, 32), alpha=0.01, batch_size=min(1024, len(changes)), max_iter=1, warm_start=True
    )
    for done, rate in enumerate(RATES):
        with catch_warnings(action="ignore", category=ConvergenceWarning):
            perceptron.set_params(learning_rate_init=rate, random_state=seed + done).fit(features, changes)
        yield {"loss": perceptron.loss_}
    layers = {"weight": perceptron.coefs_, "bias": perceptron.intercepts_}
    weights = {
        f"{name}_{n}": each.astype(np.float32, "C") for name in layers for n, each in enumerate(layers[name])
    }
    with replacing(out, overwrite=False) as draft:
        draft.write_bytes(save(weights))


def _example(network: UNet, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """What the perceptron reads of one experiment, and the true changes; nothing if it came out empty."""
    experiment = random_experiment(rng)
    camera, more = experiment.camera, rng.uniform(1, 2 if experiment.mechanism == "dimerisation" else 4)
    truth = simulate(replace(experiment, particles=int(more * experiment.particles)), rng)
    if len(truth.steps) < 50:
        return []
    known = Acquisition(
        precision=1.0 if rng.random() < 0.5 else None,
        exposure=camera.exposure if rng.random() < 0.6 else None,
        point_errors=camera.point_spread > 0 and rng.random() < 0.3,
    )
    steps = as_reported(truth.steps, known, rng)
    prediction = finish(predict(network, steps, known.precision, known.exposure))
    seen = Observations.of(steps, prediction.partner >= 0, measure_tracker(steps))
    microscope = Microscope(
        known.exposure, known.precision or prediction.precision, known.precision is not None
    )
    fit = finish(fit_experiment(seen.for_fitting(steps), microscope))
    opinions = Opinions(prediction, fit, read_states(fit, seen.for_reading(steps)), steps.bounds)
    return [(opinions.around(opinions.steps), truth.change[opinions.steps])] if len(opinions.steps) else []
