"""The localisation error, and whether the exposure was a flash, by maximising the mixture's likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from napari_uandme.data.settings import Calibration
from napari_uandme.inference.likelihood import Grid, Optics
from napari_uandme.inference.mixture import Mixture, first_guess, refine
from napari_uandme.inference.population import fastest_K
from napari_uandme.inference.segments import NOISE_LIKE_ALPHA, Segments
from napari_uandme.jobs import together

GUESS_SPREAD = 0.3  # of the logarithm of the network's estimate, which decides where the likelihood cannot
RESIST = 0.02  # log likelihood for each such step and factor of e
FLASH_EVIDENCE = 12.0  # log likelihood ratio at which the data "clearly say so"


@dataclass
class Profile:
    """The best log likelihood that any mixture reaches, as a function of the optics."""

    sample: Segments
    grid: Grid
    mixture: Mixture | None = None
    noise_like_steps: float = 0.0  # in the last mixture's components of small alpha
    superdiffusion: float = 0.0  # the mean of alpha above 1 in it

    def __call__(self, optics: Optics) -> float:
        evidence = self.sample.evidence(self.grid, optics, soften=False)
        iterations = 25 if self.mixture else 50
        self.mixture, value = refine(
            self.mixture or first_guess(self.grid, evidence, 4), evidence, iterations
        )
        joint, alpha = self.mixture.joint(evidence), self.mixture.moments()[0][:, 0]
        steps = self.sample.lengths / joint.sum(axis=1) @ joint[:, 1:-1]
        self.noise_like_steps = steps @ np.clip(2 - alpha / NOISE_LIKE_ALPHA, 0, 1)
        self.superdiffusion = steps @ np.maximum(alpha - 1, 0) / self.sample.lengths.sum()
        return value


def estimate_optics(
    segments: Segments,
    calibration: Calibration,
    network_precisions: dict[float, float],
    error_scales: list[list[float] | None],
) -> Optics:
    """Whatever the calibration leaves unknown. The error in z is always estimated."""
    find_precision, find_exposure = calibration.precision is None, calibration.exposure is None
    solid = segments.steps.dimensions == 3
    fastest = fastest_K(segments)
    lateral, axial = error_scales
    ratio = np.sqrt(axial[1] / lateral[1]) if lateral and axial else _axial_ratio(segments) if solid else 1.0

    def guessed(exposure: float) -> Optics:
        network = network_precisions[exposure]
        precision = network if calibration.precision is None else calibration.precision
        precision = max(precision, 0.01 * min(network, np.sqrt(fastest)))  # never zero
        return Optics(float(precision), float(precision * ratio), float(exposure))

    guess = guessed(1.0 if calibration.exposure_share is None else calibration.exposure_share)
    if not (find_precision or find_exposure or solid):
        return guess
    # Short segments say little about the error, so they are left out where there are enough long ones.
    longest_first = np.argsort(-segments.lengths, kind="stable")
    enough = np.searchsorted(
        np.cumsum(segments.lengths[longest_first]), max(0.5 * len(segments.steps), 30_000)
    )
    sample = segments.take(np.sort(longest_first[: enough + 1])).sample(40_000, 2000, longest=64)
    # Long pieces are sharper than coarse cells, whose ripples would then decide the error.
    grid = Grid.spanning(guess.precision**2 / 200, fastest, fine=sample.lengths.mean() > 20)

    def best(start: Optics, profile: Profile) -> tuple[Optics, float]:
        def scaled(lateral: float, axial: float) -> Optics:
            return replace(
                start, precision=start.precision * lateral, axial_precision=start.axial_precision * axial
            )

        if solid:
            start = scaled(1, np.exp(_peak(lambda x: profile(scaled(1, np.exp(x))) - x**2, 0.3)[0]))
        if not find_precision:
            return start, profile(start)

        def merit(x: float) -> float:
            # Below the network's estimate, the error must not be explained away as motion that looks like it.
            value = profile(scaled(np.exp(x), np.exp(x))) - (x / GUESS_SPREAD) ** 2 / 2
            return value - max(-x, 0) * profile.noise_like_steps * RESIST

        x, value = _peak(merit, 0.12)
        start = scaled(np.exp(x), np.exp(x))
        if solid and abs(x) > 0.05:
            start = scaled(1, np.exp(_peak(lambda x: profile(scaled(1, np.exp(x))) - x**2, 0.1)[0]))
        return start, value

    blurred, sharp = Profile(sample, grid), Profile(sample, grid)
    if find_exposure:
        (optics, value), (flash, flash_value) = together(
            lambda: best(guess, blurred), lambda: best(guessed(0.0), sharp)
        )
        # Blur correlates neighbouring steps. A flash that must put that down to alpha is no evident flash.
        if flash_value > value + FLASH_EVIDENCE and sharp.superdiffusion < blurred.superdiffusion + 0.03:
            optics = flash
    else:
        optics = best(guess, blurred)[0]
    return replace(optics, estimated=find_precision)


def _peak(function: Callable[[float], float], step: float, reach: float = 2.5) -> tuple[float, float]:
    """Walk uphill from zero in growing steps until the peak is enclosed, then take a parabola's top."""
    values = {x: function(x) for x in (0.0, step)}
    while True:
        xs = sorted(values)
        top = int(np.argmax([values[x] for x in xs]))
        if 0 < top < len(xs) - 1:
            around = xs[top - 1 : top + 2]
            a, b, _ = np.polyfit(around, [values[x] for x in around], 2)
            x = float(-b / (2 * a)) if a < 0 else xs[top]
            if around[2] - around[0] < 2.5 * step or len(values) > 8 or x in values:
                return x, values[xs[top]] if x in values else max(function(x), values[xs[top]])
        elif abs(xs[top]) > reach:
            return xs[top], values[xs[top]]
        else:
            x = xs[top] + (step + 0.5 * abs(xs[top])) * (1 if top else -1)
        values[x] = function(x)


def _axial_ratio(segments: Segments) -> float:
    """A start for the search: that of the step lengths, in which the noise is diluted."""
    delta = segments.steps.delta
    return float(np.clip(delta[:, 2].std() / (delta[:, :2].std() + 1e-300), 0.1, 10))
