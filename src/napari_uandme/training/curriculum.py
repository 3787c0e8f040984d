"""The experiments that the generalist learns from. Lengths are in units of the localisation error."""

import numpy as np

from napari_uandme.data.diffusion import MECHANISMS
from napari_uandme.simulation.experiment import Camera, Component, DiffusiveState, Experiment, ball_volume


class Dice:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return low * (high / low) ** self.rng.random()

    def pick(self, *weights: float) -> int:
        return int(np.searchsorted(np.cumsum(weights), self.rng.random() * sum(weights)))


def random_experiment(rng: np.random.Generator) -> Experiment:
    """Any mechanism, speed, dimension and camera."""
    dice = Dice(rng)
    mechanism = MECHANISMS[dice.pick(0.2, 0.3, 0.18, 0.16, 0.16)]
    dims = 1 + dice.pick(0.1, 0.76, 0.14)
    step = dice.scale(*[(0.4, 2), (2, 30), (30, 300), (300, 2e4)][dice.pick(0.08, 0.83, 0.07, 0.02)])
    if mechanism != "single_state":
        step = max(step, dice.between(1.5, 4))
    states = _states(dice, mechanism, step)
    reach, coverage = step * dice.scale(0.2, 3), dice.scale(0.004, 0.3)
    release = dice.scale(0.005, 0.3)
    if mechanism == "confinement":
        reach, coverage, release = step * dice.scale(0.8, 5), dice.scale(0.015, 0.3), dice.scale(0.02, 0.5)
    spacing = step * dice.scale(5, 150)
    if mechanism == "dimerisation":
        reach = step * dice.scale(0.35, 3) * (1.7 if dims == 3 else 1)
        spacing = (ball_volume(reach, dims) / dice.scale(0.008, 0.15)) ** (1 / dims)
    particles = 30 if mechanism == "dimerisation" else 13
    spacing = max(spacing, (20 if dims == 3 else 30) * step / particles ** (1 / dims))
    return Experiment(
        mechanism,
        states,
        _camera(dice, step, len(states)),
        dims,
        frames=int(dice.between(100, 260) if dice.chance(0.9) else dice.between(260, 600)),
        particles=particles,
        spacing=spacing,
        bounded=dice.chance(0.4),
        transitions=_transitions(dice, len(states)) if mechanism == "multi_state" else None,
        reach=reach,
        coverage=coverage,
        binding=1.0 if dice.chance(0.4) else dice.between(0.3, 1),
        release=release,
        settling=0 if dice.chance(0.5) else 30,
        redraw=dice.chance(0.12),
    )


def _states(dice: Dice, mechanism: str, step: float) -> tuple[DiffusiveState, ...]:
    """The first has steps of about `step`; the others are mostly slower."""

    def slower() -> float:
        return step / (dice.scale(1.2, 20) if dice.chance(0.9) else dice.scale(0.7, max(step, 2)))

    if mechanism == "traps":
        return _diffusing(dice, step), DiffusiveState()
    if mechanism == "dimerisation":
        return _diffusing(dice, step), _diffusing(dice, max(slower(), 0.4))
    if mechanism == "confinement":
        free = _diffusing(dice, step)
        return free, free if dice.chance(0.15) else _diffusing(dice, max(slower(), 0.4))
    if mechanism == "single_state":
        # Particles that never switch may still be of several sorts.
        sorts = [_any_state(dice, step, still=0.1, broad=dice.chance(0.3))]
        return (*sorts, *(_any_state(dice, slower(), still=0.45) for _ in range(dice.pick(0.6, 0.3, 0.1))))
    others = [_any_state(dice, slower(), still=0.06) for _ in range(1 + dice.pick(0.65, 0.25, 0.07, 0.03))]
    return tuple(
        {id(s) if s.components else 0: s for s in (_any_state(dice, step, still=0), *others)}.values()
    )


def _any_state(dice: Dice, step: float, still: float, broad: bool = False) -> DiffusiveState:
    sort = dice.pick(still, 0.07, 0.07, 0.86 - still)
    if sort == 0 or step < 0.35:
        return DiffusiveState()
    if sort == 1:
        jitter = Component(1.0, np.log((step * dice.scale(0.15, 1.5)) ** 2 / 2), 0, dice.scale(0.02, 0.5))
        return DiffusiveState((jitter,), speed=step * dice.between(1, 1.6))
    if sort == 2 and step > 1:
        inside = Component(1.0, np.log(step**2 / 2), 0, dice.scale(0.02, 0.4))
        return DiffusiveState((inside,), radius=step * dice.scale(1.3, 5))
    return _diffusing(dice, step, broad)


def _diffusing(dice: Dice, step: float, broad: bool = False) -> DiffusiveState:
    alpha = [1.0, dice.rng.normal(1, 0.15), dice.between(0.1, 1), dice.between(1, 2), dice.between(1.8, 2)][
        dice.pick(0.25, 0.2, 0.3, 0.19, 0.06)
    ]
    alpha_sd = dice.scale(0.3, 2) if broad else dice.scale(0.01, 0.4)
    log_K, log_K_sd = np.log(step**2 / 2), dice.scale(0.4, 1.5) if broad else dice.scale(0.03, 0.8)
    main = Component(alpha, log_K, alpha_sd, log_K_sd)
    if dice.chance(0.6):
        return DiffusiveState((main,))
    slow_tail = Component(alpha, log_K - 2 * log_K_sd, alpha_sd, 1.8 * log_K_sd, dice.between(0.1, 0.5))
    return DiffusiveState((main, slow_tail))


def _transitions(dice: Dice, count: int) -> np.ndarray:
    dwell = dice.scale(8, 150) * np.exp(dice.rng.normal(0, 0.6, count))
    where = dice.rng.gamma(2, size=(count, count)) * (1 - np.eye(count)) + 1e-12
    leaving = 1 / np.maximum(dwell, 3)
    return where / where.sum(axis=1, keepdims=True) * leaving[:, None] + np.diag(1 - leaving)


def _camera(dice: Dice, step: float, states: int) -> Camera:
    lifetime = [np.inf, dice.scale(40, 300), dice.scale(8, 40), dice.scale(1.5, 8)][
        dice.pick(0.55, 0.22, 0.14, 0.09)
    ]
    slow_outlast = dice.scale(1, 4) if dice.chance(0.5) else 1
    loss = (1 / lifetime, *[1 / (lifetime * slow_outlast)] * (states - 1))
    shortest = int(dice.between(2, min(lifetime, 30))) if lifetime > 3 and dice.chance(0.6) else 2
    axial_ratio = 1.0 if dice.chance(0.3) else dice.between(1, 4)
    if dice.chance(0.4):
        return Camera(1.0, axial_ratio, loss=loss, shortest=shortest)

    def sometimes(probability: float, value: float) -> float:
        return value if dice.chance(probability) else 0.0

    exposure = [0.0, dice.between(0.05, 1), 1.0][dice.pick(0.25, 0.2, 0.55)]
    blink = [1.0, dice.scale(1, 6), dice.scale(6, 40)][dice.pick(0.5, 0.35, 0.15)]
    video = exposure == 1 and dice.chance(0.35)
    return Camera(
        1.0,
        axial_ratio,
        exposure=exposure,
        point_spread=sometimes(0.8, dice.between(0, 0.45)),
        track_spread=sometimes(0.5, dice.between(0, 0.35)),
        slow_spread=sometimes(0.4, dice.between(0, 0.35)),
        missed=sometimes(0.7, min(dice.scale(0.005, 0.2), 0.5 / blink)),
        blink=blink,
        strays=sometimes(0.55, dice.scale(0.001, 0.03)),
        stray_size=max(step * dice.scale(1.5, 8), dice.scale(4, 25)),
        roughness=sometimes(0.7 if video else 0.3, dice.between(0, 0.45)),
        smoothing=dice.between(0.02, 0.4) if video else 0.0,
        spell=sometimes(0.85 if video else 0.5 * exposure, dice.scale(1, 15)),
        loss=loss,
        visible=1.0 if dice.chance(0.75) else dice.between(0.4, 1),
        shortest=shortest,
    )
