"""Segments measured under a fit: the step that the pipeline, hand edits and comparisons share."""

from dataclasses import dataclass, replace

import numpy as np

from napari_uandme.data import model as p
from napari_uandme.data.model import Fit, Microscope
from napari_uandme.data.record import SegmentBasis
from napari_uandme.data.steps import StepArrays
from napari_uandme.inference.likelihood import Optics
from napari_uandme.inference.mixture import Mixture
from napari_uandme.inference.posterior import Posterior, Totals, posteriors
from napari_uandme.inference.segments import Segments
from napari_uandme.inference.tabulation import EARLY
from napari_uandme.jobs import Job
from napari_uandme.network.prediction import Prediction


@dataclass(frozen=True, eq=False)
class Measured:
    segments: Segments
    mixture: Mixture
    posterior: Posterior
    totals: Totals
    prediction: Prediction
    state: np.ndarray  # (steps, states) probabilities


def measure_segments(
    steps: StepArrays,
    cuts: np.ndarray,
    prediction: Prediction,
    states: np.ndarray,
    fit: Fit | None,
    microscope: Microscope,
    frame_time: float,
    basis: SegmentBasis | None = None,
) -> Job[Measured]:
    """`states` is what `read_states` gives. A `basis` keeps the grid of an earlier measurement."""
    state, immobile = states[:, :EARLY], np.array([False])
    optics = Optics(
        microscope.precision, microscope.precision, 1 if microscope.exposure is None else microscope.exposure
    )
    if fit:
        values, immobile = fit.model.values, fit.model.immobile
        precision = fit.tracker.unit * float(np.exp(values.shared[p.ERROR]))
        optics = Optics(precision, precision * fit.axial_ratio, float(fit.exposure[0]))
        if values.fields.any():
            steps = replace(
                steps, noise=steps.noise * np.exp(2 * values.fields).astype(np.float32)[steps.field, None]
            )
    segments = Segments.cut(steps, cuts, prediction, state, immobile)
    mixture = Mixture(fit, optics, basis) if basis else Mixture.for_segments(segments, fit, optics)
    posterior, totals = yield from posteriors(segments, mixture, frame_time)
    return Measured(segments, mixture, posterior, totals, prediction, state)
