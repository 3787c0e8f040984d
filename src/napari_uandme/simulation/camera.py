"""From true motion to the tracks that a microscope and a tracker would give, with the truth beside them."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, logit

from napari_uandme.compiled import kernel
from napari_uandme.data import diffusion
from napari_uandme.data.steps import StepArrays, bounds_of
from napari_uandme.simulation.experiment import Camera, Experiment
from napari_uandme.simulation.mechanisms import Motion, move

SHORTEST_SEGMENT = 3  # steps, as in the AnDi Challenge
BRIGHTNESS_TIME = 20  # frames


@dataclass(frozen=True, eq=False)
class Simulation:
    """Observed steps and, for each of them, the truth. Visits too short to find join a neighbouring segment."""

    steps: StepArrays  # its `noise` is the truth
    state: np.ndarray
    alpha: np.ndarray
    K: np.ndarray
    kind: np.ndarray  # IMMOBILE, CONFINED, FREE, DIRECTED or MOTOR
    change: np.ndarray  # a segment other than the track's first starts with this step
    foreign: np.ndarray  # the step touches a stray point, or is largely of another state than its segment
    bound: np.ndarray  # in a dimer
    corral: np.ndarray


def simulate(experiment: Experiment, rng: np.random.Generator) -> Simulation:
    """Film one field of view."""
    camera = experiment.camera
    motion = move(experiment, rng)
    position, mixed = _expose(motion, camera, rng)
    ends = rng.random(motion.state.shape) < np.resize(camera.loss, len(experiment.states))[motion.state]
    if experiment.bounded or experiment.mechanism == "dimerisation":
        tile = np.floor(motion.position / experiment.box)
        ends[:, :-1] |= np.diff(tile, axis=1).any(axis=2)
        position = position - tile * experiment.box
    ends[:, -1] = True
    track = np.cumsum(ends) - ends.ravel()
    seen = _detected(ends.shape, camera, rng).ravel()
    rows = np.flatnonzero(seen & (np.bincount(track, seen) >= camera.shortest)[track])
    bounds = bounds_of(np.unique(track[rows], return_counts=True)[1])

    error = _relative_errors(ends.shape, track, camera, rng)[rows]
    dims = experiment.dimensions
    noise = rng.normal(size=(len(rows), dims)) * error[:, None] * camera.precision
    noise[:, 2:] *= camera.axial_ratio
    stray = rng.random(len(rows)) < camera.strays
    noise[stray] += rng.normal(0, camera.stray_size, (stray.sum(), dims))
    steps = StepArrays(
        position.reshape(-1, dims)[rows] + noise,
        rows % experiment.frames,
        np.zeros(len(rows), np.int64),
        np.column_stack([error, error]) ** 2,
        bounds,
    )

    middle = rows[steps.point] + (steps.gap - 1) // 2
    true_state = motion.state.ravel()[middle]
    source = _merge_short_visits(true_state, steps.bounds)
    state, labelled = true_state[source], middle[source]
    alpha, K, speed, radius = motion.parameters.reshape(-1, 4)[labelled].T
    confined = (radius > 0) | ((state == 1) & (experiment.mechanism == "confinement"))
    kind = np.select(
        [speed > 0, K == 0, confined, alpha >= diffusion.DIRECTED_ALPHA],
        [diffusion.MOTOR, diffusion.IMMOBILE, diffusion.CONFINED, diffusion.DIRECTED],
        diffusion.FREE,
    )
    change = np.diff(state, prepend=0) != 0
    change[steps.bounds[:-1]] = False
    visit = np.cumsum(np.diff(motion.state.ravel(), prepend=0) != 0)
    foreign = (state != true_state) | stray[steps.point] | stray[steps.point + 1] | mixed.ravel()[middle]
    foreign |= visit[rows[steps.point]] != visit[rows[steps.point + 1] - 1]
    bound = motion.partner.ravel()[labelled] >= 0
    return Simulation(steps, state, alpha, K, kind, change, foreign, bound, radius > 0)


def _expose(motion: Motion, camera: Camera, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Positions with heavy tails, lingering images and blur across changes; and the steps that the last spoils."""
    mixed = np.zeros(motion.state.shape, bool)
    position = motion.position
    if camera.exposure or camera.roughness:
        step = np.diff(position, axis=1)
        if camera.roughness:
            rough = camera.roughness * _wander(step.shape[:2], camera.spell, rng)
            step *= np.exp(rough - camera.roughness**2)[..., None]
        # A change falls within an exposure, so one of the two steps beside it holds some of the other state.
        particle, before = np.nonzero(np.diff(motion.state[:, :-1], axis=1))
        side = rng.integers(2, size=len(before))
        own, other = (particle, before + side), (particle, before + 1 - side)
        share = camera.exposure * rng.random(len(before)) ** 2 / 2
        leak = 2 * motion.parameters[other][:, 1] * share
        step[own] = (
            step[own] * np.sqrt(1 - share)[:, None] + rng.normal(size=step[own].shape) * leak[:, None] ** 0.5
        )
        mixed[own] = leak > 2 * (motion.parameters[own][:, 1] + camera.precision**2)
        if not (motion.partner >= 0).any():  # partners must stay side by side
            position = np.concatenate([position[:, :1], step], axis=1).cumsum(axis=1)
    if camera.smoothing:
        dimness = rng.normal(0, 0.8, (len(position), 1)) + _wander(motion.state.shape, camera.spell, rng)
        position = _linger(position, expit(logit(camera.smoothing) + dimness))
    return position, mixed


def _wander(shape: tuple[int, ...], frames: float, rng: np.random.Generator) -> np.ndarray:
    """Standard normal numbers that stay alike for about so many frames along each row."""
    memory = np.exp(-1 / frames) if frames else 0.0
    start = memory * rng.normal(size=(shape[0], 1))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape), zi=start)[0]


@kernel()
def _linger(position: np.ndarray, share: np.ndarray) -> np.ndarray:
    seen = position.copy()
    for particle in range(len(seen)):
        for t in range(1, seen.shape[1]):
            for axis in range(seen.shape[2]):
                lag = seen[particle, t - 1, axis] - seen[particle, t, axis]
                seen[particle, t, axis] += share[particle, t] * lag
    return seen


def _detected(shape: tuple[int, ...], camera: Camera, rng: np.random.Generator) -> np.ndarray:
    frame = np.arange(shape[1])
    dark_until = np.where(
        rng.random(shape) < camera.missed, frame + rng.geometric(1 / camera.blink, shape), 0
    )
    labelled = rng.random((shape[0], 1)) < camera.visible
    return (np.maximum.accumulate(dark_until, axis=1) <= frame) & labelled


def _relative_errors(
    shape: tuple[int, ...], track: np.ndarray, camera: Camera, rng: np.random.Generator
) -> np.ndarray:
    """Each point's error, with a mean square of one."""
    wander = _wander(shape, BRIGHTNESS_TIME, rng).ravel()
    log_error = camera.slow_spread * wander + rng.normal(0, camera.point_spread, len(track))
    error = np.exp(log_error + rng.normal(0, camera.track_spread, track[-1] + 1)[track])
    return error / np.sqrt(np.mean(error**2))


@kernel()
def _merge_short_visits(state: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each step, a step whose state it takes: the majority of five, then no run under the shortest."""
    source = np.arange(len(state))
    for track in range(len(bounds) - 1):
        first, end = bounds[track], bounds[track + 1]
        for i in range(first, end):
            low, high, most = max(first, i - 2), min(end, i + 3), 0
            for j in range(low, high):
                votes = 0
                for k in range(low, high):
                    votes += 2 * (state[k] == state[j])
                if votes + (j == i) > most:
                    most, source[i] = votes + (j == i), j
        start = first
        for i in range(first + 1, end + 1):
            if i == end or state[source[i]] != state[source[i - 1]]:
                if i - start >= SHORTEST_SEGMENT:
                    start = i
                elif start > first:
                    source[start:i] = source[start - 1]
                    start = i
                elif i < end:
                    source[start:i] = source[i]
    return source
