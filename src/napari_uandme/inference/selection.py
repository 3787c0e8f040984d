"""Which hypothesis the data support: how many states, which are immobile or plain, and whether they switch."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from napari_uandme.data import model as p
from napari_uandme.data.model import Doubts, ExperimentModel, Values
from napari_uandme.inference import priors
from napari_uandme.inference.fitting import Likelihood, Point
from napari_uandme.inference.observations import FITTED_PIECE
from napari_uandme.inference.tabulation import WEIGHT, particles, rate_matrix
from napari_uandme.inference.uncertainty import Z, model_doubt
from napari_uandme.jobs import Job, Progress

ROUGH = 0.4  # log likelihood that a climb may leave while hypotheses are compared


@dataclass(eq=False)
class Search:
    """Adds states one at a time, for as long as the evidence grows and the states stay distinct."""

    likelihood: Likelihood
    wanted: int | None  # states, if the user says how many
    plain: bool  # whether the user holds alpha at 1
    most: int  # states
    evidence: dict[int, float] = field(default_factory=dict)
    misfit: bool = False
    earlier: list[ExperimentModel] = field(default_factory=list)  # the best with fewer states
    runner_up: ExperimentModel | None = None  # with one state more, if more data might bear it out

    @property
    def cost(self) -> float:
        return priors.STATE_COST + priors.STATE_COST_PER_PIECE * len(self.likelihood.seen.pieces)

    def run(self) -> Job[Point]:
        best = self._immobile_if_better(self.likelihood.climb(self._one_state(), ROUGH))
        self.evidence[1] = self._score(best)
        while len(best.model) < (self.wanted + 1 if self.wanted else self.most):
            count = len(best.model) + 1
            yield Progress("Finding the states", 1 - 2 / (count + 1))
            grown = self._grow(best, forced=count <= (self.wanted or 0))
            self.evidence[count] = self._score(grown)
            if count > self.wanted if self.wanted else not self._improves(grown, best):
                self.misfit = self.evidence[count] - self.evidence[count - 1] > priors.MISFIT * len(
                    self.likelihood.seen
                )
                if not self.wanted and distinct(grown, self.likelihood) and grown.value > best.value + 2:
                    self.runner_up = grown.model
                break
            self.earlier.append(best.model)
            best = (
                self._mobile_if_better(grown)
                if grown.model.immobile.sum() > best.model.immobile.sum()
                else grown
            )
            self.evidence[count] = self._score(best)
            # An early state may have stood in for one that was found later.
            if count > 2 and not self.wanted and best.shares.min() < 0.1:
                others = best.model.take(np.delete(np.arange(count), best.shares.argmin()))
                fewer = self.likelihood.climb(others, ROUGH, goal=best.evidence - self.cost)
                if self._score(fewer) > max(self._score(best), self.evidence[count - 1] + 1):
                    best, self.evidence[count - 1] = fewer, self._score(fewer)
        return best

    def with_more_data(self, likelihood: Likelihood, best: Point) -> Point:
        self.likelihood, count = likelihood, len(best.model)
        best = likelihood.climb(best.model, ROUGH)
        if self.runner_up is None:
            return best
        grown = likelihood.climb(self.runner_up, ROUGH, goal=best.evidence + self.cost)
        self.evidence[count + 1] = self.evidence[count] + self._score(grown) - self._score(best)
        if not self._improves(grown, best):
            return best
        self.earlier.append(best.model)
        return grown

    def settle(self, point: Point) -> tuple[Point, Doubts]:
        """Simplify and climb to the top. If the states are no longer distinct there, go back to fewer."""
        while True:
            point, doubts = self._simplify(self._immobile_if_better(point))
            point = self.likelihood.climb(point)
            if self.wanted or not self.earlier or distinct(point, self.likelihood):
                return point, doubts
            point = self.likelihood.climb(self.earlier.pop(), ROUGH)

    def _simplify(self, point: Point) -> tuple[Point, Doubts]:
        """Drop switching, hold alpha at 1, and drop loss from the focus, wherever the evidence favours that."""
        if (point.model.vector != (ordered := point.model.slowest_first()).vector).any():
            point = self.likelihood.at(ordered)
        count, switching = len(point.model), 0.0
        highest = np.exp(point.model.values.rates + Z * _errors(point).rates)
        if count > 1:
            point, against = self._simpler(point, replace(point.model, switching=False), 0)
            switching = float(expit(-against))

        alpha, errors = particles(point.model, point.model.values)[0] @ WEIGHT, _errors(point)
        chance = errors.states[:, p.ALPHA] + 1e-9
        sd = np.hypot(chance, model_doubt(point.model, self.likelihood, "alpha"))
        interval = np.column_stack([np.minimum(alpha - Z * sd, 1), np.maximum(alpha + Z * sd, 1)]).clip(0, 2)
        log_K, doubt = point.model.values.states[:, p.LOG_K], np.zeros(count)
        for state in np.flatnonzero(
            (np.abs(alpha - 1) < 4 * sd) & ~point.model.plain & ~point.model.immobile
        ):
            plain = replace(point.model, plain=point.model.plain | (np.arange(count) == state))
            # A departure from 1 counts only as far as it exceeds the model's own errors.
            point, against = self._simpler(
                point, plain, np.log(priors.PLAIN_ODDS), (chance[state] / sd[state]) ** 2
            )
            moved = point.model.values.states[state, p.LOG_K] - log_K[state]
            doubt[state] = (against > 0) * expit(-against) * (moved**2 + errors.states[state, p.LOG_K] ** 2)
        if not self.likelihood.microscope.focal_depth:
            point = self._simpler(point, replace(point.model, defocus=False), 1)[0]
        interval[:] = 1 if self.plain else interval
        best = self.evidence[count]
        evidence = {states: float(value - best) for states, value in sorted(self.evidence.items())}
        return point, Doubts(interval, doubt, highest, switching, evidence, self.misfit)

    def _score(self, point: Point) -> float:
        return point.evidence - len(point.model) * self.cost

    def _improves(self, grown: Point, best: Point) -> bool:
        return self._score(grown) > self._score(best) and distinct(grown, self.likelihood)

    def _simpler(
        self, point: Point, simpler: ExperimentModel, log_odds: float, trust: float = 1.0
    ) -> tuple[Point, float]:
        """The likelier of the two, given these prior odds for the simpler; and its posterior log odds.

        Only the share `trust` of the simpler's loss of likelihood counts.
        """
        rival = self.likelihood.climb(simpler, ROUGH, goal=point.evidence - (log_odds + 3) / trust)
        log_odds += rival.evidence - point.evidence + (1 - trust) * max(point.value - rival.value, 0)
        return rival if log_odds > 0 else point, log_odds

    def _one_state(self) -> ExperimentModel:
        seen = self.likelihood.seen
        size = p.COLUMNS + 1 + p.SHARED + seen.fields
        model = ExperimentModel(
            np.zeros(size), np.array([False]), np.array([self.plain]), self.plain, True, True
        )
        model = replace(model, vector=priors.prior(model, seen, self.likelihood.microscope).mean)
        model.values.states[0, p.K_SPREAD] = -0.4
        return model

    def _immobile_if_better(self, point: Point) -> Point:
        """Try the slowest state as immobile, if it moves no more than its error does."""
        model = point.model
        slowest = model.values.states[:, p.LOG_K].argmin()
        alpha, K = (np.median(each[slowest]) for each in particles(model, model.values))
        tick, error = self.likelihood.seen.tracker.tick, np.exp(2 * model.values.shared[p.ERROR])
        if model.immobile.any() or K * tick**alpha > 3 * error:
            return point
        still = replace(model, immobile=np.arange(len(model)) == slowest)
        if K * (tick * FITTED_PIECE) ** alpha < priors.LEAST_MOTION * error:
            return self.likelihood.climb(still, ROUGH)
        return self._simpler(point, still, 1)[0]

    def _mobile_if_better(self, point: Point) -> Point:
        """A new immobile state may be a slow one whose motion passes for error."""
        still = point.model.immobile
        model = replace(point.model, vector=point.model.vector.copy(), immobile=still & False)
        model.values.shared[p.ERROR] -= 0.15
        log_K = 2 * model.values.shared[p.ERROR] - 0.7 - np.log(self.likelihood.seen.tracker.tick)
        model.values.states[still, : p.K_SKEW] = log_K, 0.5, -0.7, -2
        moving = self.likelihood.climb(model, ROUGH, goal=point.evidence + self.cost / 2)
        better = moving.evidence > point.evidence + self.cost / 2 and distinct(moving, self.likelihood)
        return self._immobile_if_better(moving) if better else point

    def _grow(self, point: Point, forced: bool) -> Point:
        """The best model with one more state, from the most promising of several starts."""
        climb, goal = self.likelihood.climb, -np.inf if forced else point.evidence + self.cost
        starts = [climb(model, ROUGH, most=2) for model in self._with_one_more(point.model)]
        # The likeliest so far comes first: far from the top, what Newton's method promises can be empty.
        likeliest, found = max(starts, key=lambda start: start.evidence), []
        others = [start for start in starts if start is not likeliest]
        for start in (likeliest, max(others, key=lambda start: start.evidence + start.promise)):
            found.append(self._immobile_if_better(climb(start, ROUGH, goal=goal)))
            if self._improves(found[-1], point) and found[-1].evidence > max(
                s.evidence + 2 * s.promise for s in starts if s is not start
            ):
                break
        return max(found, key=lambda each: (distinct(each, self.likelihood), each.evidence))

    def _with_one_more(self, model: ExperimentModel) -> Iterator[ExperimentModel]:
        model = model.slowest_first()
        tracker = self.likelihood.seen.tracker
        count, states, tick = len(model), model.values.states, tracker.tick

        def copied(state: int, share: float) -> ExperimentModel:
            new, both, shares = model.take([*range(count), state]), [state, count], np.log([1 - share, share])
            new.values.rates[:, both] += shares
            new.values.rates[both, both[::-1]] = np.log(0.02 / tick) + shares[::-1]
            new.values.states[both, p.ENTRY] += shares
            return new

        def beside(state: int, shift: float, share: float) -> ExperimentModel:
            new = copied(state, share)
            new.immobile[-1], new.plain[-1] = False, self.plain
            noise = 2 * model.values.shared[p.ERROR] - 3 - np.log(tick)
            log_K = shift + (noise if model.immobile[state] else states[state, p.LOG_K])
            new.values.states[-1, : p.ENTRY] = log_K, 1, np.log(0.3), np.log(0.1), 0
            new.values.states[state, [p.K_SPREAD, p.K_SKEW]] *= 1, 0.5
            return new

        if not model.immobile.any():
            new = copied(0, 0.2)
            new.immobile[-1] = True
            yield new
        for state in np.flatnonzero(~model.immobile).tolist():
            for centre, spread in ((p.LOG_K, p.K_SPREAD), (p.ALPHA, p.ALPHA_SPREAD)):
                width = min(np.exp(states[state, spread]), 1 if centre == p.LOG_K else 0.5)
                if centre == p.LOG_K or (width > 0.2 and not self.plain):
                    new = copied(state, 0.5)
                    new.values.states[[state, count], centre] += np.array([-0.85, 0.85]) * max(width, 0.3)
                    new.values.states[[state, count], spread] -= 1
                    yield new
        yield beside(0, 2 if model.immobile[0] else -3, 0.15)
        faster = beside(count - 1, 3.5 if model.immobile[-1] else 2, 0.03)
        yield faster
        # A much faster sort passes for stray points and wrong links, until it is offered as a state.
        if (longest := np.log(tracker.radius[0] ** 2 / 40 / tick)) > faster.values.states[-1, p.LOG_K] + 0.5:
            new, mistakes = beside(count - 1, 0, 0.15), [p.STRAY, p.CAPTURE, p.MOTION_TAIL]
            new.values.states[-2:, p.K_SPREAD], new.values.states[-1, p.LOG_K] = np.log(0.3), longest
            new.values.shared[mistakes] = [priors.SHARED[each][0] for each in mistakes]
            yield new


def distinct(point: Point, likelihood: Likelihood) -> bool:
    """Whether every state is seen and lasts, and each two are apart by Ashman's |m1 - m2| / rms(s1, s2)."""
    model, steps = point.model, point.steps.sum(axis=0)
    if steps.min() < min(priors.FEWEST_STEPS, steps.sum() / 10):
        return False
    leaving = -np.diag(rate_matrix(model, model.values)) * likelihood.seen.tracker.tick
    alpha, K = (each[~model.immobile] for each in particles(model, model.values))
    nodes = np.stack([alpha, np.log(K)], axis=1)
    mean = nodes @ WEIGHT
    variance = (nodes - mean[..., None]) ** 2 @ WEIGHT + 1e-4
    return leaving.max() * priors.SHORTEST_DWELL < 1 and all(
        np.sum(2 * (mean[a] - mean[b]) ** 2 / (variance[a] + variance[b])) > priors.SEPARATION**2
        for a, b in combinations(range(len(nodes)), 2)
    )


def _errors(point: Point) -> Values:
    """Rough standard errors."""
    errors = np.zeros(len(point.model.vector))
    errors[point.free] = np.sqrt(np.diag(np.linalg.inv(point.information)))
    return Values.of(errors, len(point.model))
