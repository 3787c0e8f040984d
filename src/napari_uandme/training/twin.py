"""A simulated twin of the user's experiment: a first guess from its analysis, and dials to correct that."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.network.features import Encoder
from napari_uandme.simulation.experiment import Camera, Component, DiffusiveState, Experiment, ball_volume

ROWS = 20_000  # steps in a simulated field of view
RAREST = 0.02  # share of time
BANDS = (0.12, 0.5)  # quantiles of K at which a state is split into Gaussians, to follow its skew
CAUGHT = {"traps": "immobile", "confinement": "confined"}


@dataclass(frozen=True, eq=False)
class Twin:
    """A dial at zero leaves the first guess as it is, and a turn of one makes a small but visible change."""

    guess: Experiment
    dials: np.ndarray

    @classmethod
    def of(cls, guess: Experiment) -> "Twin":
        turns: list[float] = []
        _turned(guess, lambda: turns.append(0.0) or 0.0)  # type: ignore[func-returns-value]
        return cls(guess, np.array(turns))

    def experiment(self, offset: np.ndarray | float = 0.0) -> Experiment:
        return _turned(self.guess, iter(self.dials + offset).__next__)


def _turned(guess: Experiment, dial: Callable[[], float]) -> Experiment:
    def times(value: float, size: float, most: float = np.inf) -> float:
        return min(value * np.exp(size * dial()), most)

    def plus(value: float, size: float) -> float:
        return max(value + size * dial(), 0.0)

    def state(old: DiffusiveState) -> DiffusiveState:
        if not old.components:
            return old
        table = np.array(old.components)
        centre = np.average(table[:, :2], axis=0, weights=table[:, 4])
        shift, stretch = np.array([0.05 * dial(), 0.15 * dial()]), np.array([times(1, 0.3), times(1, 0.2)])
        table[:, :2] = centre + shift + stretch * (table[:, :2] - centre)
        table[:, 2:4] *= stretch
        speed, radius = (size and times(size, 0.15) for size in (old.speed, old.radius))
        return DiffusiveState(tuple(Component(*row) for row in table), speed, radius)

    lens, longer = guess.camera, times(1, 0.15)
    camera = replace(
        lens,
        precision=times(lens.precision, 0.04),
        track_spread=np.sqrt(plus(lens.track_spread**2, 0.015)),
        strays=times(lens.strays, 0.8, 0.05),
        roughness=np.sqrt(plus(lens.roughness**2, 0.012)),
        loss=tuple(min(loss / longer, 0.7) for loss in lens.loss),
    )
    if lens.exposure > 0.9:
        camera = replace(camera, smoothing=min(plus(lens.smoothing, 0.03), 0.6), spell=times(4, 0.5))
    turned = replace(
        guess, states=tuple(map(state, guess.states)), camera=camera, spacing=times(guess.spacing, 0.12)
    )
    if guess.transitions is not None:
        rates = guess.transitions.copy()
        if guess.mechanism == "single_state":
            shares = np.array([times(share, 0.15) for share in rates[0]])
            return replace(turned, transitions=np.tile(shares / shares.sum(), (len(shares), 1)))
        np.fill_diagonal(rates, 0)
        # The statistics read alike backwards, so a pair of states shares one dial for both directions.
        for pair in zip(*np.triu_indices(len(rates), 1), strict=True):
            rates[pair, pair[::-1]] *= times(1, 0.35)
        rates *= np.array([[times(1, 0.25)] for _ in rates])
        rates *= np.minimum(0.4 / rates.sum(axis=1, keepdims=True), 1)
        return replace(turned, transitions=rates + np.diag(1 - rates.sum(axis=1)))
    turned = replace(turned, reach=times(guess.reach, 0.2), release=times(guess.release, 0.25, 0.9))
    if guess.mechanism != "confinement":
        turned = replace(turned, binding=times(guess.binding, 0.2, 1.0))
    return (
        turned
        if guess.mechanism == "dimerisation"
        else replace(turned, coverage=times(guess.coverage, 0.25, 0.5))
    )


def likely_mechanisms(probabilities: dict[str, float]) -> list[str]:
    """The paper's rule: all down to the first gap in probability above 0.1."""
    names = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    gaps = -np.diff([*(probabilities[name] for name in names), -1])
    return names[: int((gaps > 0.1).argmax()) + 1]


def first_guesses(result: Result, encoder: Encoder, mechanism: str) -> list[Experiment]:
    """`result` is in frames. Short visits can hide a whole state, so multi_state gets a rival with one more."""
    table = result.segments.assign(time=result.segments["end_frame"] - result.segments["start_frame"])
    table = table.assign(still=table["K"] == 0, last=table["track"].diff(-1) != 0)
    if mechanism in ("single_state", "multi_state"):
        roles = [_common(table, np.where(table["still"], -1, table["state"]))]
        if mechanism == "multi_state" and roles[0].max() < 2:
            roles = roles[: roles[0].max()] + [_with_heaviest_split(table, roles[0])]
    else:
        caught = (
            table["diffusion_type"] == CAUGHT[mechanism]
            if mechanism in CAUGHT
            else table["partner_track"] >= 0
        )
        if not RAREST < np.average(caught, weights=table["time"]) < 1 - RAREST:
            caught = table["K"] <= _quantiles(table["K"], table["time"], 0.3)
        roles = [caught.to_numpy(int)] if not caught.all() else []
    guesses = [_guess(result, table.assign(role=role), encoder, mechanism) for role in roles]
    return [guess for guess in guesses if len(guess.states) > 1 or mechanism == "single_state"]


def _common(table: pd.DataFrame, role: np.ndarray) -> np.ndarray:
    """Roles numbered from zero, with the rare ones given to the commonest."""
    time = table["time"].groupby(role).sum()
    rare = time.index[time < RAREST * time.sum()]
    return np.unique(np.where(np.isin(role, rare), time.idxmax(), role), return_inverse=True)[1]


def _with_heaviest_split(table: pd.DataFrame, role: np.ndarray) -> np.ndarray:
    heaviest = role == (table["time"] * ~table["still"]).groupby(role).sum().idxmax()
    middle = _quantiles(table["K"][heaviest], table["time"][heaviest], 0.6)
    return np.where(heaviest & (table["K"] > middle), role.max() + 1, role)


def _guess(result: Result, table: pd.DataFrame, encoder: Encoder, mechanism: str) -> Experiment:
    dims, by_role = encoder.steps.dimensions, table.groupby("role")
    time = by_role["time"].sum().to_numpy()
    precision = result.setting("precision")
    states = tuple(_state(part, mechanism, role, precision, dims) for role, part in by_role)
    durations = table.groupby("track")["time"].sum() + 1
    frames = int(np.clip(durations.max(), 50, 400))
    counts = np.ones((len(states),) * 2)
    role, followed = table["role"].to_numpy(), np.flatnonzero(~table["last"])
    np.add.at(counts, (role[followed], role[followed + 1]), 1)
    rates = np.minimum(counts / time[:, None], 0.3)
    # Tracks may end more readily in some states; the end of the movie ends them all.
    ending = (by_role["last"].sum().to_numpy() + 1) / (time + by_role["last"].sum().to_numpy())
    loss = ending * max(1 - durations.mean() / frames, 0)
    guess = Experiment(
        mechanism,
        states,
        _camera(result, encoder, tuple(loss), int(max(min(durations.min(), durations.mean() / 2, 30), 2))),
        dims,
        frames,
        particles=ROWS // frames,
        spacing=_spacing(encoder),
        redraw=bool(result.record.basis and result.record.basis.constancy < 0.15),
    )
    if mechanism in ("single_state", "multi_state") or len(states) < 2:
        shares = np.tile(time / time.sum(), (len(time), 1))
        return replace(guess, transitions=shares if mechanism == "single_state" else rates)
    caught = table[table["role"] == 1]
    early = table["start_frame"] == table.groupby("source")["start_frame"].transform("min")
    step = np.sqrt(2 * max(table["K"][table["role"] == 0].median(), precision**2))
    reach, coverage, release = 0.7 * step, min(1.5 * rates[0, 1], 0.3), rates[1, 0]
    if mechanism == "confinement":
        reach = max(np.nan_to_num(caught["confinement_radius"].max()) / 2, 1.5 * step)
        coverage, release = min(time[1] / time.sum() / 4, 0.3), 0.15
    elif mechanism == "dimerisation":
        reach = guess.spacing * (coverage / ball_volume(1, dims)) ** (1 / dims)
    settled = table["role"][early].mean() > 0.5 * time[1] / time.sum()
    return replace(
        guess, reach=reach, coverage=coverage, release=release, binding=0.85, settling=100 * settled
    )


def _state(table: pd.DataFrame, mechanism: str, role: int, precision: float, dims: int) -> DiffusiveState:
    moving = table[~table["still"]]
    if (mechanism == "traps" and role == 1) or moving["time"].sum() < 0.5 * table["time"].sum():
        return DiffusiveState()
    weight, values = moving["time"].to_numpy(), np.column_stack([moving["alpha"], np.log(moving["K"])])
    mostly = {
        name: np.average(moving[name].notna(), weights=weight) > 0.5
        for name in ("speed", "confinement_radius")
    }
    if mostly["speed"] and np.average(values[:, 0], weights=weight) < 1.85:
        speed = float(moving["speed"].median())
        return DiffusiveState((Component(1.0, np.log(speed**2 / 8 + precision**2), 0.0, 0.3),), speed=speed)
    if mostly["confinement_radius"] and mechanism != "confinement":
        radius = float(moving["confinement_radius"].median()) + precision
        return DiffusiveState((Component(1.0, float(np.median(values[:, 1])), 0.0, 0.3),), radius=radius)
    band = np.searchsorted(_quantiles(values[:, 1], weight, BANDS), values[:, 1])
    components = []
    for rows in (band == each for each in np.unique(band)):
        mean = np.average(values[rows], axis=0, weights=weight[rows])
        spread = np.sqrt(np.average((values[rows] - mean) ** 2, axis=0, weights=weight[rows]))
        components.append(Component(*np.r_[mean, np.hypot(spread, [0.05, 0.1]), weight[rows].sum()]))
    return DiffusiveState(tuple(components))


def _camera(result: Result, encoder: Encoder, loss: tuple[float, ...], shortest: int) -> Camera:
    precision, steps = result.setting("precision"), encoder.steps
    missing = np.minimum(steps.gap[steps.gap > 1] - 1, 50)
    guessed = not result.record.settings["precision"].is_given
    return Camera(
        precision,
        (result.setting("precision_z") or precision) / precision,
        result.setting("exposure"),
        point_spread=float(np.log(steps.noise[:, 0]).std() / 2) or 0.2 * guessed,
        track_spread=0.15 * guessed,
        missed=len(missing) / len(steps),
        blink=float(missing.mean()) if len(missing) else 1.0,
        strays=0.002 if guessed else 0.0002,
        stray_size=max(4 * float(encoder.scale[0]), 8 * precision),
        loss=loss,
        shortest=shortest,
    )


def _spacing(encoder: Encoder) -> float:
    """That of particles scattered at random whose nearest neighbours are as near."""
    steps, nearest, sparse = encoder.steps, encoder.nearest, 300 * float(encoder.scale[0])
    start = steps.position[steps.point]
    distance = np.where(nearest >= 0, np.linalg.norm(start[nearest] - start, axis=1), sparse)
    volume = ball_volume(
        float(np.clip(np.quantile(distance, 0.75), encoder.scale[0], sparse)), steps.dimensions
    )
    return (volume / np.log(4)) ** (1 / steps.dimensions)


def _quantiles(
    values: pd.Series | np.ndarray, weights: pd.Series | np.ndarray, at: float | tuple
) -> np.ndarray:
    order = np.argsort(np.asarray(values))
    return np.interp(at, np.cumsum(np.asarray(weights)[order]) / np.sum(weights), np.asarray(values)[order])
