"""All that the analysis assumes before it sees the data. docs/method.md has the same table, with the reasons."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import logit

from napari_uandme.data import model as p
from napari_uandme.data.model import ExperimentModel, Microscope, Values

if TYPE_CHECKING:
    from napari_uandme.inference.observations import Observations

# Each parameter is Gaussian within bounds: mean, standard deviation, least and most. Times are in ticks.
ANY = (-30.0, 30.0)
STATE = {
    p.LOG_K: (0.0, 4.0, *ANY),  # and its steps mostly fit within the search radius
    p.ALPHA: (1.0, 0.6, 0.1, 2.1),
    p.K_SPREAD: (np.log(0.15), 1.0, -5, 0),  # any broader, and one state would pass for bound and free
    p.ALPHA_SPREAD: (np.log(0.08), 1.0, -5, 1),
    p.K_SKEW: (0.1, 0.2, -0.2, 0.5),
    p.ENTRY: (0.0, 2.0, *ANY),
    p.RETURN: (-2.0, 2.0, *ANY),
}
RATE = (np.log(0.02), 2.0, -30, np.log(0.5))
SHARED = {
    p.ERROR: (0.0, 0.5, *ANY),  # about the network's estimate
    p.AXIAL_RATIO: (0.5, 1.0, *ANY),
    p.ERROR_SPREAD: (np.log(0.1), 0.7, -5, np.log(0.6)),
    p.ERROR_TAIL: (logit(0.03), 1.0, -30, 0),
    p.MOTION_TAIL: (logit(0.005), 1.2, -30, 0),
    p.EXPOSURE: (0.5, 2.0, *ANY),
    p.SURVIVAL: (2.5, 2.5, -1, 12),
    p.FOCUS: (-2.0, 2.0, *ANY),
    p.CAPTURE: (logit(0.02), 1.5, *ANY),
    p.LATE_CAPTURE: (logit(0.02), 1.5, *ANY),
    p.SWAP: (0.0, 2.5, *ANY),
    p.SWAP_REACH: (0.0, 0.3, -0.7, 0.7),
    p.STRAY: (logit(0.001), 1.5, -30, logit(0.1)),
    p.STRAY_SIZE: (0.7, 0.5, -0.5, 30),  # beyond the tracker's reach
    p.FIELD_ERROR: (0.0, 0.0, *ANY),
}
FIELD_SPREAD = 0.25  # of the logarithm of the error, between fields of view
DEPTH_DOUBT = 0.2  # of the logarithm of a focal depth that is given

# The tracker.
EDGE_STEPS = 8  # the longest steps, whose spacing tells a search radius from a tail
LONGEST_FILTER = 20  # points; a filter on track length is undone up to here

# Choosing between hypotheses, in log evidence. No model is exact, so a richer one must also gain on every track.
STATE_COST, STATE_COST_PER_PIECE = 6.0, 0.012
SEPARATION = 2.0  # Ashman's D, under which two states are one broad one
SHORTEST_DWELL = 3.0  # ticks; what comes and goes faster is a heavy tail of the steps, not a state
MOST_STATES = 6
MISFIT = 0.01  # evidence a step for a state that is not distinct, above which the user is warned
PLAIN_ODDS = 3.0
LEAST_MOTION = 0.2  # MSD over a piece, as a share of the error's; a state with less is immobile

# What no model knows better, whatever the amount of data: standard deviations that every interval includes.
DOUBT = {"alpha": 0.015, "log_K": 0.015, "logit_share": 0.04, "log_rate": 0.04}
# And more, in alpha and log K, for each switch an exposure: the blur across one is modelled roughly.
SWITCH_DOUBT = 0.25

# A cell's or region's own fit has priors centred on the whole experiment's, with standard deviations so much smaller.
PART_STATE, PART_SHARED = np.array([0.4, 0.5, 0.2, 0.2, 0.2, 1, 0.5]), 0.25
FEWEST_STEPS = 10  # in a state, for it to count, or for a cell's own D and alpha of it to be given
TELLING_STEPS = 2000  # in a file that can count its own states; pooled with others, it then gets no more

# Mechanisms.
SURE = 0.9  # probability at which one is named
STILLNESS = 0.01  # switches a tick, which the data must rule out before molecules are said never to switch
WATCHED = 20  # steps; only tracks this long can show partners, traps or compartments

# Segments.
ODD_PARTICLE = 0.002  # chance that one is unlike its state, so that a rare particle is not pulled to the rest
MARGINS = np.array([0.03, 0.08])  # added to its intervals of alpha and log K,
CUT_MARGINS = np.array([0.22, 0.65])  # and these over the root of its steps, if a change point bounds it
FOREIGN = 0.4  # a step this likely to be stray, or of another state, is left out of its estimates
CHANGE = 0.55  # probability above which a peak is a change point


class Prior(NamedTuple):
    """Of each parameter. One that the hypothesis does not use has no `sd`, and is held at its mean."""

    mean: np.ndarray
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray


def prior(model: ExperimentModel, seen: "Observations", microscope: Microscope) -> Prior:
    rows, tracker, count = np.zeros((4, len(model.vector))), seen.tracker, len(model)
    values = Values.of(rows, count)
    values.states[:] = np.array(list(STATE.values())).T[:, None]
    values.rates[:] = np.array(RATE)[:, None, None]
    values.shared[:] = np.array(list(SHARED.values())).T
    values.fields[1:] = np.array([FIELD_SPREAD, *ANY])[:, None]
    mean, sd, _, high = (Values.of(row, count) for row in rows)

    mean.states[:, p.LOG_K] -= np.log(tracker.tick)
    high.states[:, p.LOG_K] = np.log(tracker.radius[0] ** 2 / 3 / tracker.tick)
    values.rates[[0, 3]] -= np.log(tracker.tick)
    values.shared[[0, 2], p.STRAY_SIZE] += np.log(tracker.reach)
    mean.shared[p.ERROR] = np.log(microscope.precision / tracker.unit)
    if microscope.focal_depth:
        mean.shared[p.FOCUS], sd.shared[p.FOCUS] = np.log(tracker.unit / microscope.focal_depth), DEPTH_DOUBT

    has_gaps = seen.gaps[:, 1].any()
    sd.states[model.immobile, : p.ENTRY] = 0
    sd.states[model.plain, p.ALPHA] = 0
    sd.states[:, p.ALPHA_SPREAD] *= not model.held
    sd.states[:, p.RETURN] *= has_gaps
    sd.states[:, p.ENTRY] *= count > 1
    sd.rates[:] *= (1 - np.eye(count)) * model.switching
    sd.fields[:] *= seen.fields > 1 and not microscope.precision_given
    sd.shared[p.ERROR] *= not microscope.precision_given
    sd.shared[p.AXIAL_RATIO] *= seen.dimensions == 3
    sd.shared[p.EXPOSURE] *= microscope.exposure is None
    sd.shared[p.FOCUS] *= model.defocus
    sd.shared[p.LATE_CAPTURE] *= has_gaps
    sd.shared[[p.SWAP, p.SWAP_REACH]] *= count > 1 and np.isfinite(seen.kinds[:, 1]).any()
    return Prior(*rows)
