"""True motion under the five mechanisms: single state, multi-state, dimerisation, confinement, traps."""

from typing import NamedTuple

import numpy as np

from napari_uandme.compiled import kernel
from napari_uandme.data.diffusion import MECHANISMS
from napari_uandme.simulation.experiment import Experiment, ball_volume
from napari_uandme.simulation.fbm import MEMORY, next_step

SINGLE_STATE, MULTI_STATE, DIMERISATION, CONFINEMENT, TRAPS = range(len(MECHANISMS))
LATTICE = 16  # sites repeat after this many cells along each axis


class Motion(NamedTuple):
    """Arrays of (particles, frames, ...). All but `position` describe the step that leaves the frame."""

    position: np.ndarray  # (..., dimensions); not wrapped into the box
    state: np.ndarray
    parameters: np.ndarray  # (..., 4): alpha, K, speed, radius
    partner: np.ndarray  # the other particle of a dimer, or -1


def move(experiment: Experiment, rng: np.random.Generator) -> Motion:
    """Simulate one field of view. Motion blur is part of each step's statistics."""
    count, dims, states = experiment.particles, experiment.dimensions, len(experiment.states)
    frames = experiment.frames + experiment.settling
    mechanism = MECHANISMS.index(experiment.mechanism)
    transitions = np.eye(states) if experiment.transitions is None else np.asarray(experiment.transitions)
    occupancy = np.linalg.matrix_power(transitions, 512).mean(axis=0)
    first = rng.choice(states, count, p=occupancy / occupancy.sum()) * (mechanism <= MULTI_STATE)
    # One site in each cell of a lattice, anywhere that it fits: finding the nearest needs no search.
    cell = (ball_volume(experiment.reach, dims) / experiment.coverage) ** (1 / dims)
    cell = max(cell, 2 * experiment.reach)
    sites = experiment.reach + (cell - 2 * experiment.reach) * rng.random((LATTICE**dims, dims))
    motion = Motion(
        np.empty((count, frames, dims)),
        np.empty((count, frames), np.int64),
        np.empty((count, frames, 4)),
        np.full((count, frames), -1),
    )
    _run(
        *motion,
        mechanism,
        rng.random((count, dims)) * experiment.box,
        first,
        np.stack([state.draw(rng, count) for state in experiment.states], axis=1),
        experiment.redraw,
        transitions.cumsum(axis=1),
        sites,
        np.array([cell, experiment.box, experiment.reach, experiment.binding, experiment.release], float),
        float(experiment.camera.exposure),
        rng.normal(size=(frames, count, 2, dims)),
        rng.random((frames, count, 3)),
    )
    return Motion(*(array[:, experiment.settling :] for array in motion))


@kernel()
def _run(
    position: np.ndarray,
    states: np.ndarray,
    parameters: np.ndarray,
    partners: np.ndarray,
    mechanism: int,
    here: np.ndarray,
    state: np.ndarray,
    drawn: np.ndarray,
    redraw: bool,
    cumulative: np.ndarray,
    sites: np.ndarray,
    geometry: np.ndarray,
    exposure: float,
    normal: np.ndarray,
    uniform: np.ndarray,
) -> None:
    count, frames, dims = position.shape
    cell, box, reach, binding, release = geometry
    memory = np.empty((count, 4 + dims, MEMORY + 1))
    age, last, partner = np.zeros(count, np.int64), np.full(count, -1), np.full(count, -1)
    current, step = np.zeros((count, 4)), np.zeros((count, dims))
    velocity, centre, site = np.zeros((count, dims)), np.zeros((count, dims)), np.zeros(dims)
    origin = np.zeros(dims)
    for t in range(frames):
        if mechanism == DIMERISATION and t:
            _pair(here, partner, box, reach, binding, release, uniform[t])
        for i in range(count):
            luck = uniform[t, i, 0]
            if mechanism == MULTI_STATE and t:
                row, state[i] = cumulative[state[i]], 0
                while state[i] < len(row) - 1 and row[state[i]] < luck:
                    state[i] += 1
            elif mechanism == DIMERISATION:
                state[i] = partner[i] >= 0
            elif mechanism == CONFINEMENT:
                state[i] = _nearest_site(here[i], sites, cell, site) <= reach
            elif mechanism == TRAPS and t:
                if state[i]:
                    state[i] = luck >= release
                else:
                    state[i] = luck < binding and _nearest_site(here[i], sites, cell, site) < reach
            if state[i] != last[i]:
                last[i], age[i] = state[i], 0
                _copy(drawn[int(uniform[t, i, 2] * count) if redraw else i, state[i]], current[i])
                length = _distance(normal[t, i, 1], origin)
                for axis in range(dims):
                    direction = normal[t, i, 1, axis] / length
                    velocity[i, axis] = direction * current[i, 2]
                    centre[i, axis] = here[i, axis] + direction * current[i, 3] * uniform[t, i, 1] ** (
                        1 / dims
                    )
            if 0 <= partner[i] < i:  # a dimer moves as its first particle does
                _copy(current[partner[i]], current[i])
                _copy(step[partner[i]], step[i])
            elif current[i, 1] > 0:
                next_step(age[i], current[i, 0], exposure, memory[i], normal[t, i, 0], step[i])
                age[i] += 1
                for axis in range(dims):
                    step[i, axis] = step[i, axis] * np.sqrt(2 * current[i, 1]) + velocity[i, axis]
            else:
                _copy(velocity[i], step[i])
            for axis in range(dims):
                position[i, t, axis] = here[i, axis]
                here[i, axis] += step[i, axis]
            _copy(current[i], parameters[i, t])
            states[i, t], partners[i, t] = state[i], partner[i]
            if current[i, 3] > 0:
                _reflect(here[i], centre[i], current[i, 3])
            if mechanism == CONFINEMENT and state[i] and luck >= release:
                _reflect(here[i], site, reach)


# Array expressions would say the next two, but take seconds to compile.
@kernel()
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@kernel()
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    squared = 0.0
    for axis in range(len(a)):
        squared += (a[axis] - b[axis]) ** 2
    return np.sqrt(squared)


@kernel()
def _nearest_site(point: np.ndarray, sites: np.ndarray, cell: float, site: np.ndarray) -> float:
    """Write the site of the point's cell, and return the distance to it."""
    index = 0
    for axis in range(len(point)):
        index = index * LATTICE + int(np.floor(point[axis] / cell)) % LATTICE
    for axis in range(len(point)):
        site[axis] = np.floor(point[axis] / cell) * cell + sites[index, axis]
    return _distance(point, site)


@kernel()
def _reflect(point: np.ndarray, centre: np.ndarray, radius: float) -> None:
    distance = _distance(point, centre)
    if distance > radius:
        folded = abs((distance - radius) % (4 * radius) - 2 * radius) - radius
        for axis in range(len(point)):
            point[axis] = centre[axis] + (point[axis] - centre[axis]) * folded / distance


@kernel()
def _pair(
    here: np.ndarray,
    partner: np.ndarray,
    box: float,
    reach: float,
    binding: float,
    release: float,
    uniform: np.ndarray,
) -> None:
    """Bind free particles that meet in the periodic box, and part some of the older dimers."""
    wrapped, was_bound = here % box, partner >= 0
    for i in range(len(here)):
        if was_bound[i]:
            if partner[i] > i and uniform[i, 0] < release:
                partner[partner[i]] = -1
                partner[i] = -1
        elif partner[i] < 0 and uniform[i, 0] < binding:
            for j in range(i + 1, len(here)):
                near = abs(wrapped[i, 0] - wrapped[j, 0]) < reach and not was_bound[j] and partner[j] < 0
                if near and _distance(wrapped[i], wrapped[j]) < reach:
                    partner[i], partner[j] = j, i
                    break
