"""Simulated tracks of the five processes, in the challenge's two settings and as a microscope sees them."""

from typing import NamedTuple

import numpy as np

from napari_uandme.processes import simulation
from napari_uandme.processes.features import (
    CHALLENGE,
    CHALLENGE_2020,
    MICROSCOPE,
    SPLICED,
    SPLICED_2020,
    axis_units,
)
from napari_uandme.processes.simulation import ALPHAS, ATTM, CHALLENGE_NOISE, LONGEST, PRIOR, ProcessMotion

SHORTEST, SPLICED_STEPS = 9, 199


class Example(NamedTuple):
    """A label is process * len(ALPHAS) + the index of alpha."""

    setting: int
    position: np.ndarray
    frame: np.ndarray
    truth: ProcessMotion
    noise: float
    labels: tuple[int, int]  # before and after the change
    change: int = 0  # steps before it
    age: int = 0


def random_examples(count: int, dimensions: int, rng: np.random.Generator) -> list[Example]:
    """About 3 * `count` tracks. Those in the challenge's settings share `count` motions, to save time."""
    labels = rng.choice(PRIOR.size, count + count // 2, p=PRIOR.ravel()).tolist()
    motions = [simulation.challenge_motion(*_meaning(label), dimensions, rng) for label in labels[:count]]
    examples = [filmed(label, _length(10, rng), dimensions, rng) for label in labels[count:]]

    def of_2020(i: int) -> ProcessMotion:
        process, alpha = _meaning(labels[i])
        return (
            simulation.challenge_motion(process, alpha, dimensions, rng, True)
            if process == ATTM
            else motions[i]
        )

    for i, label in enumerate(labels[:count]):
        examples.append(_whole(motions[i], label, rng) if i % 4 else _whole_2020(of_2020(i), label, rng))
        if label != labels[j := (i + 1) % count]:
            examples.append(_spliced(motions[i], motions[j], (label, labels[j]), rng))
        if i % 3 == 0 and label != labels[j := (i + 2) % count]:
            examples.append(_spliced_2020(of_2020(i), of_2020(j), (label, labels[j]), rng))
    return examples


def filmed(label: int, count: int, dimensions: int, rng: np.random.Generator) -> Example:
    """With blur, missed frames and a camera's errors; perhaps a later piece of a long track."""
    age = int(2 ** rng.uniform(0, 3)) if count > LONGEST // 2 and rng.random() < 0.5 else 0
    missed = rng.uniform(0, 0.25) if rng.random() < 0.4 else 0
    gap = rng.geometric(1 - missed, count)
    if missed and rng.random() < 0.3:
        gap[rng.integers(count, size=3)] += rng.integers(1, 8, 3) ** 2
    frame = np.append(0, gap.cumsum())
    start, radial = age * frame[-1], dimensions == 3 and rng.random() < 0.3
    whole = simulation.telling_motion(*_meaning(label), int(start + frame[-1]), dimensions, rng, radial)
    typical = np.sqrt(np.mean(whole.step**2)) or 1.0
    noise = typical * np.exp(rng.uniform(np.log(0.03), np.log(1.5)))
    smear = rng.uniform(0.1, 0.21) if rng.random() < 0.6 else 0
    step, episode = whole.cut(start, start + frame[-1])
    position = simulation.observe(step, _errors(noise, typical, len(step) + 1, dimensions, rng), rng, smear)
    truth = ProcessMotion(np.add.reduceat(step, frame[:-1]), episode[frame[1:] - 1])
    tracked = _tracked(position[frame], gap, rng)
    return Example(MICROSCOPE, tracked, frame, truth, noise, (label, label), age=age)


def _errors(noise: float, step: float, points: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Each coordinate's standard error: often uneven and worse along z, sometimes with stray points."""
    errors = np.full((points, dimensions), noise)
    if rng.random() < 0.6:
        errors[:, 2:] *= rng.uniform(1, 3)
    if rng.random() < 0.5:
        errors *= rng.lognormal(0, rng.uniform(0, 0.4), (points, 1))
    if rng.random() < 0.2:
        errors[rng.random(points) < rng.uniform(0, 0.02)] += rng.uniform(2, 6) * step
    return errors


def _tracked(position: np.ndarray, gap: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some trackers pull spots towards pixel centres, or link wrongly. Both would pass for ATTM."""
    step = float(np.median(np.abs(np.diff(position, axis=0))))
    if rng.random() < 0.3:
        radian = step * np.exp(rng.uniform(np.log(0.3), np.log(2)))  # a pixel is 2 pi of these
        offset = rng.uniform(0, 2 * np.pi, position.shape[1])
        position = position - rng.uniform(0, 0.7) * radian * np.sin(position / radian + offset)
    if rng.random() < 0.35:
        wrong = rng.random(len(gap)) < np.where(gap > 1, rng.uniform(0, 0.4), rng.uniform(0, 0.02))
        jump = rng.uniform(3, 12) * step * rng.standard_normal(position[1:].shape)
        position[1:] += np.cumsum(jump * wrong[:, None], axis=0)
    return position


def _whole(motion: ProcessMotion, label: int, rng: np.random.Generator) -> Example:
    truth, noise = motion.cut(0, _length(150, rng)), CHALLENGE_NOISE[rng.integers(3)]
    position = simulation.observe(truth.step, noise, rng)
    return Example(CHALLENGE, position, np.arange(len(position)), truth, noise, (label, label))


def _spliced(
    first: ProcessMotion, second: ProcessMotion, labels: tuple[int, int], rng: np.random.Generator
) -> Example:
    change, noise = int(rng.integers(1, SPLICED_STEPS + 1)), CHALLENGE_NOISE[rng.integers(3)]
    truth = simulation.splice(first, second, change, SPLICED_STEPS)
    position = simulation.observe(truth.step, noise, rng)
    return Example(SPLICED, position, np.arange(len(position)), truth, noise, labels, change)


def _whole_2020(motion: ProcessMotion, label: int, rng: np.random.Generator) -> Example:
    truth, noise = motion.cut(0, _length(150, rng)), rng.choice(CHALLENGE_NOISE, motion.step.shape[1])
    position = simulation.observe(truth.step, noise, rng)
    return _in_axis_units(CHALLENGE_2020, position, truth, noise, (label, label), 0)


def _spliced_2020(
    first: ProcessMotion, second: ProcessMotion, labels: tuple[int, int], rng: np.random.Generator
) -> Example:
    change, shape = int(rng.integers(1, SPLICED_STEPS + 1)), (2, first.step.shape[1])
    scales = np.abs(rng.standard_normal(shape))
    noises, true, seen = scales * rng.choice(CHALLENGE_NOISE, shape), [], []
    for (step, episode), scale, noise in zip((first, second), scales, noises, strict=True):
        true.append(ProcessMotion(step[:SPLICED_STEPS] * scale, episode))
        seen.append(np.diff(simulation.observe(true[-1].step, noise, rng), axis=0))
    position = simulation.observe(np.vstack([seen[0][:change], seen[1][change:]]), 0, rng)
    truth = simulation.splice(true[0], true[1], change, SPLICED_STEPS)
    return _in_axis_units(SPLICED_2020, position, truth, noises, labels, change)


def _in_axis_units(
    setting: int,
    position: np.ndarray,
    truth: ProcessMotion,
    noise: np.ndarray,
    labels: tuple[int, int],
    change: int,
) -> Example:
    unit, frame = axis_units(position), np.arange(len(position))
    truth = ProcessMotion(truth.step / unit, truth.episode)
    return Example(setting, position / unit, frame, truth, float(np.mean(noise / unit)), labels, change)


def _length(evenness: int, rng: np.random.Generator) -> int:
    """Steps in a track. Short ones are favoured: they are cheap, and most of the error is theirs."""
    low, high = SHORTEST + evenness, LONGEST + 1 + evenness
    return int(low * (high / low) ** rng.random()) - evenness


def _meaning(label: int) -> tuple[int, float]:
    return label // len(ALPHAS), float(ALPHAS[label % len(ALPHAS)])
