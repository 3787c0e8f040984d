"""The likeliest parameters of one hypothesis, its evidence, and how sure they are."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_uandme.data import model as p
from napari_uandme.data.model import ExperimentModel, Microscope
from napari_uandme.inference.forward_backward import Tables, forward_backward, scratch
from napari_uandme.inference.observations import Observations
from napari_uandme.inference.priors import Prior, prior
from napari_uandme.inference.tabulation import WEIGHT, WRONG, Tabulated, fast_terms, routes_of, tabulate

NUDGE = 1e-6  # of a parameter, to differentiate the tables
SHARE_STEPS = 3500  # the least that is worth a thread


@dataclass(frozen=True, eq=False)
class Point:
    """A model measured against the data. Vectors and matrices are over its `free` parameters."""

    model: ExperimentModel
    free: np.ndarray
    prior_sd: np.ndarray
    pinned: np.ndarray  # against a bound
    value: float  # log likelihood + log prior
    gradient: np.ndarray
    scores: np.ndarray  # (groups, free) gradients of the log likelihood, less their mean
    steps: np.ndarray  # (groups, states) the steps that start in each state
    wrong: float  # the steps that are wrong links
    stepping: np.ndarray  # (states,) as in `Tabulated`

    @cached_property
    def information(self) -> np.ndarray:
        """Minus the Hessian of `value`, were the model true."""
        return self.scores.T @ self.scores + np.diag(self.prior_sd**-2)

    @cached_property
    def evidence(self) -> float:
        """The logarithm of the likelihood integrated over the prior, by Laplace's method."""
        return (
            self.value - np.linalg.slogdet(self.information * np.outer(self.prior_sd, self.prior_sd))[1] / 2
        )

    @cached_property
    def promise(self) -> float:
        """What Newton's method expects still to gain."""
        return (
            float(
                self.gradient @ np.linalg.solve(self.information + np.diag(1e9 * self.pinned), self.gradient)
            )
            / 2
        )

    @property
    def shares(self) -> np.ndarray:
        """Of molecules: spots are a fair sample of them, and steps are not."""
        spots = self.steps.sum(axis=0).clip(1e-9) / self.stepping
        return spots / spots.sum()


@dataclass(frozen=True, eq=False)
class Likelihood:
    seen: Observations
    microscope: Microscope
    pool: Executor
    prior: Prior | None = None  # in place of the usual one

    def at(self, model: ExperimentModel) -> Point:
        seen, (mean, sd, low, high) = self.seen, self.prior or prior(model, self.seen, self.microscope)
        model = replace(model, vector=np.where(sd > 0, model.vector.clip(low, high), mean))
        free, fields = np.flatnonzero(sd), len(sd) - seen.fields
        nudged = np.r_[free[free < fields], fields - p.SHARED + p.FIELD_ERROR]
        vectors = np.tile(model.vector, (1 + len(nudged), 1))
        vectors[1 + np.arange(len(nudged)), nudged] += NUDGE
        with self._pass(model, np.zeros((0, 0), np.float32)) as (values, gradients):
            tabulated = tabulate(model, vectors, seen, self.microscope.exposure)

        scores = np.zeros((len(values), len(nudged)))
        for table, gradient in zip(tabulated.tables, gradients, strict=True):
            change = (table[1:] - table[0]).reshape(len(nudged), -1).astype(np.float32)
            scores += gradient.reshape(len(values), -1) @ change.T
        by_field = scores[:, -1:] * (seen.group_field[:, None] == free[free >= fields] - fields)
        scores = np.hstack([scores[:, :-1], by_field]) / NUDGE
        z, total = (model.vector - mean)[free] / sd[free], scores.sum(axis=0)
        value = values.sum() - z @ z / 2
        steps, wrong = _counts(tabulated, gradients, len(model))
        scores -= np.outer(steps.sum(axis=1) / steps.sum(), total) * (len(values) > 1)
        gradient, vector = total - z / sd[free], model.vector
        pinned = np.where(gradient > 0, (vector >= high)[free], (vector <= low)[free])
        return Point(
            model,
            free,
            sd[free],
            pinned,
            value,
            gradient * ~pinned,
            scores,
            steps,
            wrong,
            tabulated.stepping[0],
        )

    def climb(
        self, start: Point | ExperimentModel, tolerance: float = 0.05, most: int = 40, goal: float = -np.inf
    ) -> Point:
        """Newton's method on the scores' outer product, corrected along the last few steps as in BFGS."""
        point = start if isinstance(start, Point) else self.at(start)
        history: list[tuple[np.ndarray, np.ndarray]] = []
        reach = 1.0
        for done in range(most):
            if done > 1 and point.evidence + 4 * point.promise + 2 < goal:
                break
            curvature = point.information.copy()
            for step, change in history[-6:]:
                bent = curvature @ step
                curvature += np.outer(change, change) / (change @ step) - np.outer(bent, bent) / (bent @ step)
            curvature += np.diag(1e9 * point.pinned)
            step = np.linalg.solve(curvature, point.gradient)
            if not step @ point.gradient > 2 * tolerance or reach < 1e-3:
                break
            damping, scale = 0.3, np.minimum(point.prior_sd, 1)
            while np.abs(step / scale).max() > reach:
                step = np.linalg.solve(curvature + np.diag(damping / scale**2), point.gradient)
                damping *= 2.5
            moved = self.at(self.moved(point, step))
            step = (moved.model.vector - point.model.vector)[point.free]
            change = (point.gradient - moved.gradient) * ~(point.pinned | moved.pinned)
            if change @ step > 0.05 * step @ point.information @ step:
                history.append((step, change))
            if moved.value > point.value:
                point, reach = moved, min(2 * reach, 1.5)
            else:
                reach = np.abs(step / scale).max() / 3
        return point

    def posterior(self, model: ExperimentModel) -> np.ndarray:
        """(steps, states + 3), in the columns that `tabulation` names."""
        found = np.zeros((len(self.seen.data), len(model) + 3), np.float32)
        with self._pass(model, found):
            return found

    def moved(self, point: Point, step: np.ndarray) -> ExperimentModel:
        vector = point.model.vector.copy()
        vector[point.free] += step
        return replace(point.model, vector=vector)

    @contextmanager
    def _pass(self, model: ExperimentModel, posterior: np.ndarray) -> Iterator[tuple[np.ndarray, Tables]]:
        """Each group's log likelihood and gradient, which other threads have filled in when the block ends."""
        seen, groups, routes = self.seen, len(self.seen.group_field), routes_of(len(model))
        tabulated = tabulate(model, model.vector[None], seen, self.microscope.exposure)
        tables = [np.ascontiguousarray(table[0], np.float32) for table in tabulated.tables]
        values, gradients = (
            np.zeros(groups),
            Tables(*(np.zeros((groups, *t.shape), np.float32) for t in tables)),
        )
        microscope = (
            seen.dimensions,
            seen.tracker.fewest_points - 1,
            np.exp(2 * model.values.fields).astype(np.float32),
        )
        constants = fast_terms(seen), WEIGHT.astype(np.float32), routes.ends, routes.meaning

        def work(pieces: np.ndarray) -> None:
            memory = scratch(int(seen.lengths.max()), len(model), len(routes.ends))
            forward_backward(
                seen.data,
                seen.codes,
                pieces,
                *microscope,
                *tables,
                *constants,
                values,
                *gradients,
                posterior,
                memory,
            )

        shares = np.linspace(0, groups, min(len(seen) // SHARE_STEPS, 8) + 2)[1:-1]
        done = self.pool.map(work, np.split(seen.pieces, np.searchsorted(seen.pieces[:, 2], shares)))
        yield values, gradients
        list(done)


def _counts(tabulated: Tabulated, gradients: Tables, states: int) -> tuple[np.ndarray, float]:
    """Of `Point.steps` and `wrong`. A weight times the gradient by it is the number of times that it is used."""
    used = gradients.routes[:, :, 0] * tabulated.tables.routes[0, :, 0].astype(np.float32)
    routes, total, swapped = routes_of(states), used.sum(axis=0), tabulated.swapped[0]
    source = np.r_[routes.ends[:, 0] % states, np.arange(states)]
    wrong = (total[:, :-states] @ routes.meaning[WRONG]).sum() + (
        total[:, : swapped.shape[1]] * swapped
    ).sum()
    return used.sum(axis=1) @ np.eye(states)[source], float(wrong)
