"""Which of five anomalous processes made each track, and with what alpha."""

import numpy as np
import pandas as pd

from napari_uandme.data.steps import StepArrays, batches
from napari_uandme.jobs import Job, part
from napari_uandme.processes.simulation import ALPHAS, FBM, PRIOR, SBM

MEANINGS = {
    "ATTM": "Annealed transient time motion suggests a patchy environment: the molecule diffuses freely, "
    "but at a rate that changes from patch to patch, and it stays longest where it is slowest.",
    "CTRW": "A continuous-time random walk suggests binding or trapping: the molecule sits still for "
    "anything from a moment to most of the track, and hops between these stops.",
    "FBM": "Fractional Brownian motion suggests a crowded, elastic medium or a tether that pushes the "
    "molecule back (α below 1), or a steady push onwards (α above 1).",
    "Lévy walk": "A Lévy walk suggests active transport: straight runs at a steady speed, some very long, "
    "with sudden turns between them.",
    "SBM": "Scaled Brownian motion suggests that the molecule or its surroundings change steadily: "
    "diffusion slows down (α below 1) or speeds up (α above 1) as the track goes on.",
}
NORMAL, UNCLEAR, TOO_SHORT = "normal", "unclear", "too short to tell"
VERDICTS = {
    **MEANINGS,
    NORMAL: "Plain Brownian diffusion explains the track best; FBM and SBM both include it, at α = 1.",
    UNCLEAR: "No process is likelier than the others together.",
    TOO_SHORT: "It takes more points to tell the processes apart.",
}
LABELS = tuple(VERDICTS)
PROBABILITIES = ["p_attm", "p_ctrw", "p_fbm", "p_levy_walk", "p_sbm"]
FEWEST_POINTS = 10  # the network has seen no shorter track
SHORT = 50  # points; below this, it is for lack of them that no process stands out
NORMAL_ODDS = 1 / 3  # before a track is seen, against the five processes together
POOL_WIDTH = 4  # steps of ALPHAS over which a pooled prior is smoothed
CHUNK = 20_000  # tracks whose whole posteriors are held at once


def classify(steps: StepArrays, device: str = "auto") -> Job[pd.DataFrame]:
    """One row for each track: PROBABILITIES, process (one of LABELS) and process_alpha."""
    from napari_uandme.processes.features import MICROSCOPE
    from napari_uandme.processes.model import load, posteriors

    model, points = load(device), np.diff(steps.point_bounds)
    chances, alpha = np.full((len(points), len(MEANINGS)), np.nan), np.full(len(points), np.nan)
    process = np.full(len(points), LABELS.index(TOO_SHORT))
    usable = np.flatnonzero(points >= FEWEST_POINTS)
    for chunk in batches(np.ones_like(usable), CHUNK):
        these = usable[chunk]
        job = posteriors(model, steps.take(these), MICROSCOPE)
        posterior = yield from part(job, chunk.start / len(usable), chunk.stop / len(usable))
        chances[these], alpha[these] = posterior.sum(axis=-1), median_alpha(posterior)
        process[these] = verdicts(posterior, points[these])
    return pd.DataFrame(chances, columns=PROBABILITIES).assign(
        process=pd.Categorical.from_codes(process, LABELS), process_alpha=alpha
    )


def verdicts(posterior: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Indices of LABELS. A process or normal diffusion is named if likelier than the rest together."""
    brownian = np.isin(np.arange(len(PRIOR)), [FBM, SBM])[:, None] & (ALPHAS == 1)
    normal = NORMAL_ODDS * posterior[:, brownian].sum(axis=1) / PRIOR[brownian].sum()
    odds = np.column_stack([posterior.sum(axis=-1), normal])
    undecided = np.where(points < SHORT, LABELS.index(TOO_SHORT), LABELS.index(UNCLEAR))
    return np.where(2 * odds.max(axis=1) > odds.sum(axis=1), odds.argmax(axis=1), undecided)


def median_alpha(posterior: np.ndarray) -> np.ndarray:
    """Of (..., processes, ALPHAS): the estimate with the least absolute error."""
    return ALPHAS[(posterior.sum(axis=-2).cumsum(axis=-1) < 0.5).sum(axis=-1)]


def pooled(posterior: np.ndarray, rounds: int = 30, doubt: float = 100) -> np.ndarray:
    """Posteriors under the mixture of processes and alphas that these tracks themselves show.

    This is empirical Bayes by smoothed EM. The even prior keeps the weight of `doubt` tracks.
    """
    from scipy.ndimage import gaussian_filter1d

    prior = np.where(PRIOR > 0, PRIOR, np.inf)
    flat, ratio = posterior.reshape(len(posterior), -1), PRIOR / prior
    for _ in range(rounds):
        counts = ratio * ((1 / (flat @ ratio.ravel())) @ flat).reshape(PRIOR.shape)
        smooth = gaussian_filter1d(counts, POOL_WIDTH) / np.maximum(
            gaussian_filter1d(PRIOR, POOL_WIDTH), 1e-9
        )
        ratio = (smooth + doubt) * (PRIOR > 0)
    odds = posterior * ratio
    return odds / odds.sum(axis=(1, 2), keepdims=True)


def describe(segment: pd.Series) -> str:
    """What a row of the segments table says of its track's process, in plain text."""
    if pd.isna(process := segment.get("process")):
        return ""
    if pd.isna(segment["process_alpha"]):
        return f"Process: {TOO_SHORT} (it takes {FEWEST_POINTS} points or more)."
    chances = sorted(zip(segment[PROBABILITIES], MEANINGS, strict=True), reverse=True)
    lines = [
        f"Process: {process}; α of the whole track {segment['process_alpha']:.2f}",
        ", ".join(f"{name} {chance:.0%}" for chance, name in chances),
        VERDICTS[process],
    ]
    return "\n".join(lines)
