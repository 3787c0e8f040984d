"""Tune the generalist to one experiment: analyse it, simulate it, train on that, and keep the better model."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from napari_uandme.analysis.pipeline import analyse
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Options
from napari_uandme.data.steps import StepArrays
from napari_uandme.data.tracks import Tracks
from napari_uandme.errors import UandmeError
from napari_uandme.inference.change_points import find_change_points
from napari_uandme.io.atomic import check_writable
from napari_uandme.jobs import Job, Progress, Run, finish, in_parallel, thread_count
from napari_uandme.network.devices import infer
from napari_uandme.network.features import Encoder
from napari_uandme.network.model import Model
from napari_uandme.network.neighbours import nearest_steps
from napari_uandme.network.prediction import Prediction, predict
from napari_uandme.network.recipe import Batch
from napari_uandme.network.suitability import fingerprint
from napari_uandme.network.unet import UNet
from napari_uandme.simulation.camera import simulate
from napari_uandme.simulation.experiment import Experiment
from napari_uandme.training import scores
from napari_uandme.training.budget import Budget
from napari_uandme.training.examples import (
    Acquisition,
    as_reported,
    example,
    fill_batch,
    generalist_batch,
    losses,
)
from napari_uandme.training.loop import Trainer, learning_rate
from napari_uandme.training.matching import Match, Moments
from napari_uandme.training.scores import JACCARD, LOSS
from napari_uandme.training.tuning_data import in_frames, tuning_sample
from napari_uandme.training.twin import Twin, first_guesses, likely_mechanisms

FEWEST_STEPS = 500
MATCHING_SHARE, MATCHING_ROUNDS = 0.42, 24  # of the budget, and the most that still help
RATE, ROWS = 6e-4, 4000  # rows for each thread in a training step
JITTER = 0.4  # of the dials in training, since they are not known exactly
REHEARSAL = 0.06  # share of batches from the generalist's curriculum, so that oddities are not forgotten
POOR_MISFIT = 6.0
VERDICTS = {
    "better": "The tuned model did better than the generalist on simulations of this experiment.",
    "no better": "The tuned model did no better on simulations of this experiment, so the generalist was kept.",
    "unlike": "No simulation resembled these tracks closely enough to learn from, so the generalist was kept.",
    "invents": "These tracks seldom change, and the tuned model cut them more often, so the generalist was kept.",
}


@dataclass(frozen=True, eq=False)
class Lessons:
    """The simulations to learn from."""

    twins: list[Twin]
    known: Acquisition

    def experiment(self, rng: np.random.Generator) -> Experiment:
        twin = self.twins[rng.integers(len(self.twins))]
        return twin.experiment(rng.normal(0, JITTER, len(twin.dials)))

    def batch(self, rng: np.random.Generator) -> Batch:
        def draw() -> Batch | None:
            experiment = self.experiment(rng)
            fewer = replace(experiment, particles=experiment.particles // 2)
            return example(fewer, self.known, ROWS, rng)

        return fill_batch(draw, ROWS // 2)


def finetune(
    tracks: Tracks,
    options: Options,
    out: Path,
    budget: Budget,
    overwrite: bool = False,
    on_loss: Callable[[int, float], object] = lambda step, loss: None,
) -> Job[dict[str, Any]]:
    """Write the model to `out`, whichever weights win, and return its record."""
    check_writable(out, overwrite)
    job = _tune(tracks, replace(options, model=None, focal_depth=None, processes=False), budget, on_loss)
    fraction = 0.0
    for stage, done in (run := Run(job)):
        fraction = min(budget.spent, 1) if budget.steps is None else done if stage == "Training" else fraction
        yield Progress(stage, fraction)
    run.value.save(out, overwrite=overwrite)
    return run.value.record


def _tune(
    tracks: Tracks, options: Options, budget: Budget, on_loss: Callable[[int, float], object]
) -> Job[Model]:
    sample = tuning_sample(tracks)
    if len(sample.table) - len(sample.bounds) + 1 < FEWEST_STEPS:
        raise UandmeError(
            f"Fine-tuning needs at least {FEWEST_STEPS} steps to tell what the experiment is like."
        )
    framed, rng = in_frames(sample), np.random.default_rng(budget.seed)
    result = yield from analyse(framed, options)
    steps, calibration = result.steps(), framed.calibration
    if result.fit is None:
        raise UandmeError("The states of these tracks could not be fitted, so there is nothing to tune on.")
    known = Acquisition(
        calibration.precision, calibration.exposure_share, bool(result.record.error_scales[0])
    )
    model = Model.load(None, options.device)
    generalist = model.network
    quiet = result.record.mechanism in ("single_state", "unclear")

    matches = yield from _match(result, steps, generalist, known, budget, rng)
    lessons = Lessons([match.twin for match in matches], known)
    held_out = [simulate(lessons.experiment(rng), rng) for _ in range(4)]
    held_out = [replace(each, steps=as_reported(each.steps, known, rng)) for each in held_out]
    exam = [lessons.batch(rng) for _ in range(12)]

    def read(network: UNet, steps: StepArrays) -> Prediction:
        return finish(predict(network, steps, known.precision, known.exposure))

    def examine(network: UNet) -> tuple[dict[str, float], int]:
        """Its scores, and the change points that it finds in quiet data."""
        outputs = (infer(network, batch.features, full_precision=True)[0] for batch in exam)
        loss = np.mean(
            [float(sum(losses(o, b.targets).values())) for o, b in zip(outputs, exam, strict=True)]
        )
        found = scores.score(held_out, [read(network, each.steps) for each in held_out])
        cuts = find_change_points(read(network, steps).change, steps.bounds).sum() if quiet else 0
        return found | {LOSS: float(loss)}, int(cuts)

    yield Progress("Scoring the generalist", 0)
    started = time.monotonic()
    before, cuts_before = examine(generalist)
    reserve = 1.2 * (time.monotonic() - started) + 1
    tuned, trained = yield from _train(generalist, lessons, budget, reserve, rng, on_loss)
    yield Progress("Scoring the tuned model", 0)
    after, cuts_after = examine(tuned)

    verdict = judge(matches[0].misfit, before, after, cuts_after - cuts_before)
    original = replace(steps, frame=sample.table["frame"].to_numpy())
    record = {
        "winner": "tuned" if verdict == "better" else "generalist",
        "summary": VERDICTS[verdict],
        "tuned_on": {
            "sources": tracks.sources,
            "tracks": len(tracks.bounds) - 1,
            "dimensions": steps.dimensions,
            "date": datetime.now().isoformat(timespec="seconds"),
        },
        "steps": trained,
        "seed": budget.seed,
        "notes": list(model.notes),
        "simulated": [{"mechanism": m.twin.guess.mechanism, "misfit": m.misfit} for m in matches],
        "scores": {"generalist": before, "tuned": after},
        "resemblance": scores.resemblance(steps, [each.steps for each in held_out]),
    }
    if verdict != "better":
        return Model(generalist, record)
    return Model(tuned, record | {"fingerprint": fingerprint(original, sample.calibration)})


def judge(misfit: float, before: dict[str, float], after: dict[str, float], more_cuts: int) -> str:
    """One of VERDICTS."""
    if misfit > POOR_MISFIT:
        return "unlike"
    if after[LOSS] > 0.99 * before[LOSS] or after[JACCARD] < before[JACCARD] - 0.02:
        return "no better"
    return "invents" if more_cuts > 0 else "better"


def _match(
    result: Result,
    steps: StepArrays,
    network: UNet,
    known: Acquisition,
    budget: Budget,
    rng: np.random.Generator,
) -> Job[list[Match]]:
    """The twins that fit, best first. Rivals that fall clearly behind are dropped along the way."""
    encoder = Encoder.of(steps, nearest_steps(steps), known.precision, known.exposure)
    moments = Moments(network, encoder, known)
    mechanisms = likely_mechanisms(result.record.mechanisms)
    guesses = [guess for mechanism in mechanisms for guess in first_guesses(result, encoder, mechanism)]
    matches = [Match(Twin.of(guess)) for guess in guesses or first_guesses(result, encoder, "single_state")]
    rounds = MATCHING_ROUNDS if budget.steps is None else min(budget.steps // 25 + 1, MATCHING_ROUNDS)
    for done in range(1, rounds + 1):
        for match in matches:
            yield from match.improve(moments, rng)
        matches.sort(key=lambda match: match.misfit)
        if done >= 3:
            matches = [m for m in matches if m.misfit <= matches[0].misfit * (1.15 + 3 / done**1.5)]
        if budget.stopped.is_set() or (budget.steps is None and budget.spent > MATCHING_SHARE):
            break
    if not np.isfinite(matches[0].misfit):
        raise UandmeError("These tracks could not be simulated, so there is nothing to tune on.")
    return [match for match in matches if match.misfit <= 1.3 * matches[0].misfit]


def _train(
    network: UNet,
    lessons: Lessons,
    budget: Budget,
    reserve: float,
    rng: np.random.Generator,
    on_loss: Callable[[int, float], object],
) -> Job[tuple[UNet, int]]:
    """Until all but `reserve` seconds are spent. Returns the averaged weights and the number of steps."""
    trainer = Trainer(network, network.device, averaging=0.03)
    seconds, recent = budget.seconds_left - reserve, []
    threads = thread_count() if budget.steps is None else 2  # repeatable on any number of cores

    def learn(rng: np.random.Generator) -> tuple[list[Tensor], float | None]:
        rehearsal = rng.random() < REHEARSAL
        batch = generalist_batch(rng, ROWS // 2) if rehearsal else lessons.batch(rng)
        gradients, parts = trainer.gradients(batch, losses)
        return gradients, None if rehearsal else float(sum(parts.values()))

    step = 0
    while not budget.stopped.is_set():
        left = (budget.seconds_left - reserve) / max(seconds, 1e-9)
        done = step / budget.steps if budget.steps else 1 - left
        if done >= 1:
            break
        parts = finish(in_parallel("Training", learn, rng.spawn(threads)))
        gradients = [torch.stack(each).mean(dim=0) for each in zip(*(part[0] for part in parts), strict=True)]
        trainer.step(gradients, learning_rate(RATE, done, warm_up=0.03))
        recent += [loss for _, loss in parts if loss is not None]
        step += 1
        if step % 10 == 0 and recent:
            on_loss(step, float(np.mean(recent)))
            recent.clear()
        yield Progress("Training", done)
    return trainer.average, step
