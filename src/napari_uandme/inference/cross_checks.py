"""Classical statistics of the `shown` segments, each beside what the fitted model predicts for it.

No displacement spans a change point or a stray step, and nothing is interpolated across gaps.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.inference.covariance import motion_msd

LONGEST_LAG = 100
MOST_STARTS = 200_000  # a random sample of this many displacements leaves no visible noise
FEWEST_PAIRS = 5
PAPER_STEPS = 2000


class Steps:
    """The steps of the shown segments, from which each check is computed."""

    def __init__(self, result: Result, shown: np.ndarray | None = None) -> None:
        self.result = result
        self.shown = np.ones(len(result.segments), bool) if shown is None else shown
        self.motion, self.rows = result.motion(), result.segment_rows
        self.states = result.segments["state"].to_numpy()
        self.used = np.r_[self.shown, False][self.rows] & result.points["step_used"].to_numpy(bool)
        self.used[result.point_bounds[1:] - 1] = False
        # A clock in frames that leaps out of reach wherever a displacement may not go on.
        frames = np.minimum(np.diff(result.points["frame"].to_numpy()), LONGEST_LAG + 1)
        self.clock = np.r_[0, np.cumsum(np.where(self.used[:-1], frames, LONGEST_LAG + 1))]
        self.starts = _sample(np.flatnonzero(self.used))

    def msd(self, ensemble: bool = False) -> pd.DataFrame:
        """state, lag, value, model, pairs: over all times, or from each segment's start if `ensemble`."""
        firsts = self.used & (np.diff(self.rows, prepend=-1) != 0)
        starts = _sample(np.flatnonzero(firsts)) if ensemble else self.starts
        parts = []
        for lag in np.unique(np.geomspace(1, LONGEST_LAG, 24).round().astype(int)):
            first, last = self._pairs(starts, lag)
            squares = ((self.motion[last] - self.motion[first]) ** 2).sum(axis=1)
            parts.append(self._means(first, lag, squares, self._model_msd(first, lag)))
        return _enough(parts, self.result.frame_time)

    def velocity_autocorrelation(self) -> pd.DataFrame:
        """state, lag, value, model, pairs: of one-frame steps, relative to their mean square."""
        starts, _ = self._pairs(self.starts, 1)
        parts = []
        for lag in range(11):
            first, last = self._pairs(starts, lag + 1)
            whole = self.clock[last] - self.clock[last - 1] == 1
            first, last = first[whole], last[whole]
            early, late = self._step(first), self._step(last - 1)
            after, at, before = (self._model_msd(first, abs(lag + shift)) for shift in (1, 0, -1))
            means = self._means(first, lag, (early * late).sum(axis=1), (after + before) / 2 - at)
            # Scaled by the same steps, because the slow particles are those that last.
            scale = self._means(first, lag, (early**2 + late**2).sum(axis=1) / 2, self._model_msd(first, 1))
            means[["value", "model"]] /= scale[["value", "model"]]
            parts.append(means)
        return _enough(parts, self.result.frame_time)

    def turning_angles(self) -> pd.DataFrame:
        """state, angle, value: the share of turns in x and y per 15 degrees; 0 is straight on."""
        first, last = self._pairs(self.starts, 2)
        first = first[last - first == 2]
        early, late = self._step(first)[:, :2], self._step(first + 1)[:, :2]
        sizes = np.linalg.norm(early, axis=1) * np.linalg.norm(late, axis=1)
        moved = sizes > 0
        angles = np.degrees(np.arccos(np.clip((early * late).sum(axis=1)[moved] / sizes[moved], -1, 1)))
        states, edges = self.states[self.rows[first[moved]]], np.linspace(0, 180, 13)
        rows = [
            (state, angle, count / (states == state).sum())
            for state in np.unique(states)
            for angle, count in zip(
                edges[1:] - 7.5, np.histogram(angles[states == state], edges)[0], strict=True
            )
        ]
        return pd.DataFrame(rows, columns=["state", "angle", "value"])

    def step_lengths(self) -> pd.DataFrame:
        """length, value, model, and model_<state>: the share per decade of one-frame steps in x and y."""
        from scipy.special import chdtr

        first, _ = self._pairs(self.starts, 1)
        lengths = np.linalg.norm(self._step(first)[:, :2], axis=1)
        if not (lengths > 0).any():
            return pd.DataFrame(columns=["length", "value", "model"])
        low, high = np.quantile(lengths[lengths > 0], [0.002, 1])
        edges = np.geomspace(low / 1.2, high * 1.2, int(np.clip(len(lengths) ** 0.5, 8, 50)) + 1)
        decades = np.log10(edges[1] / edges[0])
        shares = self.result.segments.filter(regex="^p_state_").to_numpy(float)[self.rows[first]].mean(axis=0)
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        noise, dimensions = 2 * self._precisions()[0] ** 2, min(self.motion.shape[1], 2)
        models = {}
        for state, parts in self.result.states.groupby("state"):
            centre = parts["D"] * self.result.frame_time * self._unit_msd(parts["alpha"].to_numpy(), 1)
            spread = 10 ** np.outer(parts["log10_D_sd"], nodes)
            variance = np.maximum(centre.to_numpy()[:, None] * spread + noise, 1e-300)
            in_bin = np.diff(chdtr(dimensions, edges**2 / variance[..., None]))
            mixed = np.average(np.average(in_bin, 1, weights), 0, parts["weight"] + 1e-12)
            models[f"model_{state}"] = shares[state] * mixed / decades
        observed = np.histogram(lengths, edges)[0] / len(lengths) / decades
        centres = np.sqrt(edges[1:] * edges[:-1])
        return pd.DataFrame({"length": centres, "value": observed, "model": sum(models.values()), **models})

    def paper_density(self, quantity: str, values: np.ndarray) -> np.ndarray:
        """Of mobile steps at these values, per unit of "alpha" or per decade of "K"."""
        weights, means, variances = self._paper_mixture
        at, axis = (values, 0) if quantity == "alpha" else (np.log10(values), 1)
        z = (at[:, None] - means[:, axis]) ** 2 / variances[:, axis]
        return np.exp(-z / 2) / np.sqrt(2 * np.pi * variances[:, axis]) @ weights

    @cached_property
    def _paper_mixture(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Diagonal Gaussians, one to ten by BIC, on the network's own alpha and log K (Asghar et al., 2.3.5)."""
        from sklearn.mixture import GaussianMixture

        sample = self.starts[:: len(self.starts) // PAPER_STEPS + 1]
        alpha, K = (self.result.points[name].to_numpy(float)[sample] for name in ("step_alpha", "step_K"))
        estimates = np.column_stack([alpha[K > 0], np.log10(K[K > 0])])
        if len(estimates) < 2:
            return np.zeros(0), np.zeros((0, 2)), np.zeros((0, 2))
        sizes = range(1, min(len(np.unique(estimates, axis=0)), 10) + 1)
        options = {
            "covariance_type": "diag",
            "reg_covar": 1e-3,
            "init_params": "k-means++",
            "random_state": 0,
        }
        best = min(
            (GaussianMixture(n, **options).fit(estimates) for n in sizes), key=lambda fit: fit.bic(estimates)
        )
        return best.weights_ * np.mean(K > 0), best.means_, best.covariances_

    def _pairs(self, starts: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
        """Those of the points that have another of their segment `lag` frames later, and those others."""
        wanted = self.clock[starts] + lag
        ends = np.minimum(np.searchsorted(self.clock, wanted), len(self.clock) - 1)
        found = (self.clock[ends] == wanted) & (self.rows[ends - 1] == self.rows[starts])
        return starts[found], ends[found]

    def _step(self, points: np.ndarray) -> np.ndarray:
        return self.motion[points + 1] - self.motion[points]

    def _precisions(self) -> np.ndarray:
        names = ["precision_z" if axis == "z" else "precision" for axis in self.result.axes]
        return np.array([self.result.setting(name) or 0.0 for name in names])

    def _unit_msd(self, alpha: np.ndarray, lag: int) -> np.ndarray:
        exposure = (self.result.setting("exposure") or 0.0) / self.result.frame_time
        values, places = np.unique(np.maximum(alpha, 0.01).round(2), return_inverse=True)
        return np.array([motion_msd(value, np.array([lag]), exposure)[0] for value in values])[places]

    def _model_msd(self, points: np.ndarray, lag: int) -> np.ndarray:
        """What the camera should see, for the segment of each point: blurred motion and noise."""
        if lag == 0 or not len(points):
            return np.zeros(len(points))
        alpha, diffusivity = (
            self.result.segments[name].to_numpy()[self.rows[points]] for name in ("alpha", "D")
        )
        motion = diffusivity * self.result.frame_time * self._unit_msd(alpha, lag)
        return self.motion.shape[1] * motion + 2 * (self._precisions() ** 2).sum()

    def _means(self, points: np.ndarray, lag: int, value: np.ndarray, model: np.ndarray) -> pd.DataFrame:
        groups = pd.DataFrame({"value": value, "model": model}).groupby(self.states[self.rows[points]])
        return groups.mean().assign(lag=lag, pairs=groups.size()).rename_axis("state").reset_index()


def _sample(points: np.ndarray) -> np.ndarray:
    if len(points) <= MOST_STARTS:
        return points
    return np.sort(np.random.default_rng(0).choice(points, MOST_STARTS, replace=False))


def _enough(parts: list[pd.DataFrame], frame_time: float) -> pd.DataFrame:
    table = pd.concat(parts, ignore_index=True).assign(lag=lambda rows: rows["lag"] * frame_time)
    return table.loc[table["pairs"] >= FEWEST_PAIRS, ["state", "lag", "value", "model", "pairs"]]
