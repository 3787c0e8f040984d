"""What the process network reads. Nothing depends on units, on rotation, or on any other track.

A row is a block of four steps, which makes long tracks cheap. Besides the steps themselves, each row holds
statistics of everything before it and everything after it: what a change point there would be judged by.
"""

import numpy as np

from napari_uandme.compiled import kernel
from napari_uandme.data.steps import bounds_of, owners
from napari_uandme.network.features import WINDOW, Features
from napari_uandme.processes import evidence

BLOCK = 4  # steps in a row
# Settings: how a track came to be. In 2020 the challenge's generator drew a scale and a noise level for each
# axis, and for each side of a change. Today it draws one for the whole track.
CHALLENGE, SPLICED, CHALLENGE_2020, SPLICED_2020, MICROSCOPE = SETTINGS = range(5)
SHIFTS, TURNS, TRAVELS = (1, 2, 4, 8, 16, 32), (1, 2, 4, 8), (2, 3)  # spans of the local energies, in steps
FINE = [0, 1, 2, 6, 7, 10, 11]  # the energies that are given for every step
RUNNING = [0, 1, 2, 3, 4, 6, 7, 10]  # those that are averaged before and after every row
RANKS, QUANTILES = np.array([1, 2, 3, 5, 9, 17, 33]), np.array([0.1, 0.25, 0.75, 0.9])
FLOOR, LARGEST_STEP = 0.005, 1000.0  # in a track's own unit
CHANNELS, CONDITIONS = 132, 87


class Blocks:
    """The rows of some tracks. The first row of each is `phase` steps short."""

    def __init__(self, counts: np.ndarray, phase: int) -> None:
        self.lengths = -(-(counts + phase) // BLOCK)
        self.bounds = bounds_of(self.lengths)
        self.track = owners(self.bounds)
        edges = bounds_of(counts)
        self.first, self.last = edges[:-1][self.track, None], edges[1:][self.track, None] - 1
        number = np.arange(len(self.track)) - self.bounds[self.track]
        self.slots = self.first + BLOCK * number[:, None] + np.arange(BLOCK) - phase
        self.step = np.clip(self.slots, self.first, self.last)  # (rows, BLOCK)
        self.real = self.step == self.slots
        self.time = (self.step - self.first + 1) * self.real  # counts a track's steps from 1; 0 if empty

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each track's sum of its rows' values."""
        return np.add.reduceat(values, self.bounds[:-1])

    def sides(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of a track's rows up to each row, and from it on."""
        sums = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, dtype=float, out=sums[1:])
        row, start, end = np.arange(len(values)), self.bounds[self.track], self.bounds[self.track + 1]
        before = (sums[1:] - sums[start]) / (row + 1 - start)[:, None]
        return before.astype("f4"), ((sums[end] - sums[:-1]) / (end - row)[:, None]).astype("f4")


def track_units(step: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each track's median step length, which is its unit."""
    return _units(np.sqrt(np.einsum("ij,ij->i", step, step)), bounds_of(counts))


def axis_units(position: np.ndarray) -> np.ndarray:
    """The median step along each axis of one track. The 2020 settings are read in these units."""
    count, dimensions = len(position) - 1, position.shape[1]
    return _units(np.abs(np.diff(position, axis=0)).T.ravel(), count * np.arange(dimensions + 1))


def process_features(
    step: np.ndarray,
    gap: np.ndarray,
    counts: np.ndarray,
    setting: np.ndarray,
    age: np.ndarray,
    phase: int = 0,
) -> Features:
    """Of tracks with `counts` steps each, from 2 to LONGEST, that span `gap` frames.

    Each has a `setting`, and an `age`: how many pieces of a longer track came before it.
    """
    blocks, dims, bounds = Blocks(counts, phase), step.shape[1], bounds_of(counts)
    step = step / np.sqrt(gap)[:, None]
    step /= np.repeat(track_units(step, counts), counts)[:, None]
    step /= np.maximum(np.sqrt(np.einsum("ij,ij->i", step, step)) / LARGEST_STEP, 1)[:, None]
    energy = _energies(step, bounds) + np.float32(FLOOR)
    logs = np.log(energy) / 2
    block_energy, block_log = (x[blocks.step.T].mean(axis=0) for x in (energy, logs))
    starts, ends = blocks.step[:, 0], blocks.step[:, -1] + 1
    fits = evidence.evidence(step * dims**0.5, starts, ends, blocks.lengths)
    whole_fit = fits[blocks.bounds[:-1], 1]

    done, left = ends[:, None] - blocks.first, blocks.last + 1 - starts[:, None]
    log_before, log_after = blocks.sides(block_log[:, RUNNING])
    mean_before, mean_after = (np.log(x) / 2 for x in blocks.sides(block_energy[:, RUNNING]))
    previous = np.maximum(np.arange(len(step)) - 1, np.repeat(bounds[:-1], counts))
    cosine = np.einsum("ij,ij->i", step, step[previous]) / np.sqrt(energy[:, 0] * energy[previous, 0])
    plain = [
        np.column_stack([logs[:, FINE], cosine.astype("f4")])[blocks.step].reshape(len(starts), -1),
        fits.reshape(len(starts), -1),
        _split_gain(fits[..., evidence.MISFIT], done[:, 0], blocks, dims),
        log_before,
        log_after,
        2 * (mean_before - log_before),
        2 * (mean_after - log_after),
        np.arcsinh((log_before - log_after) * np.sqrt(done * left / (done + left)).astype("f4") / 2),
        np.log(np.minimum(gap, 50))[blocks.step],
        ~blocks.real[:, [0, -1]],
        np.log(done) / 2 - 2,
        np.log(left) / 2 - 2,
    ]

    rows = blocks.lengths[:, None]
    mean_log, mean = blocks.totals(block_log) / rows, blocks.totals(block_energy) / rows
    conditions = [
        np.tile([dims == 1, dims == 2, dims == 3], (len(counts), 1)),
        2 * (setting[:, None] == SETTINGS),
        np.column_stack([np.log(counts) - 5, 6 / np.sqrt(counts), np.log1p(np.minimum(age, 7))]),
        whole_fit,
        2 * mean_log,
        np.log(mean) - 2 * mean_log - 1,
        np.log(blocks.totals(block_energy**2) / rows / mean**2) / 2,
        _order_statistics(logs[:, 0], counts),
        _order_statistics(logs[:, 2], counts),
    ]
    window = blocks.slots[:, :1] + np.arange(WINDOW) - (WINDOW - BLOCK) // 2
    inside = np.clip(window, blocks.first, blocks.last)
    return Features(
        np.stack([axis[inside] * (inside == window) for axis in step.T.astype("f4")], axis=1),
        block_energy,
        np.concatenate(plain, axis=1, dtype="f4"),
        np.full((len(starts), 1), FLOOR, "f4"),
        blocks.lengths,
        np.ones(len(counts), int),
        np.concatenate(conditions, axis=1, dtype="f4") / 2,
    )


def _split_gain(misfit: np.ndarray, done: np.ndarray, blocks: Blocks, dims: int) -> np.ndarray:
    """The log likelihood gained by a cut after each row: in itself, and short of the track's best cut."""
    count = (blocks.last + 1 - blocks.first)[:, 0]
    whole = misfit[blocks.bounds[blocks.track], 1]
    gain = (count * whole - done * misfit[:, 0] - (count - done) * np.roll(misfit[:, 1], -1)) * dims / 2
    shortfall = np.maximum.reduceat(gain, blocks.bounds[:-1])[blocks.track] - gain
    return np.column_stack(
        [np.arcsinh(gain / 2) - 1, np.log1p(shortfall) - 2, 2 * np.exp(-shortfall / 2), 2 * done / count - 1]
    )


def _order_statistics(logs: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each track's few largest values, which rare jumps decide, and its quantiles."""
    bounds = bounds_of(counts)
    offset = 100.0 * owners(bounds)  # beyond the range of the logarithms, so one sort keeps tracks apart
    ordered = np.sort(logs + offset) - offset
    places = np.hstack([np.maximum(counts[:, None] - RANKS, 0), (counts[:, None] * QUANTILES).astype(int)])
    return ordered[bounds[:-1, None] + places]


@kernel()
def _units(length: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    units = np.ones(len(bounds) - 1)
    for track in range(len(units)):
        mine = length[bounds[track] : bounds[track + 1]]
        # Without noise, a resting particle's median step is nothing.
        units[track] = np.median(mine) or mine.mean() / 10 or 1.0
    return units


@kernel(fastmath=True, error_model="numpy")
def _energies(step: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Around each step, the squares of the shift in mean position, the change in velocity and the travel.

    Each is scaled to be about alike at all spans for Brownian motion.
    """
    energy = np.zeros((len(step), len(SHIFTS) + len(TURNS) + len(TRAVELS)), np.float32)
    for track in range(len(bounds) - 1):
        base, n = bounds[track], bounds[track + 1] - bounds[track]
        x, area = np.zeros(n + 1), np.zeros(n + 2)
        for axis in range(step.shape[1]):
            for i in range(n):
                x[i + 1] = x[i] + step[base + i, axis]
                area[i + 2] = area[i + 1] + x[i + 1]
            for i in range(n):
                out = energy[base + i]
                for s, span in enumerate(SHIFTS):
                    a, b = min(span, i + 1), min(span, n - i)
                    shift = (area[i + 1 + b] - area[i + 1]) / b - (area[i + 1] - area[i + 1 - a]) / a
                    out[s] += shift**2 * 3 / (a + b + 1)
                p = max(i, 1)
                for s, span in enumerate(TURNS):
                    a, b = min(span, p), min(span, n - p)
                    out[len(SHIFTS) + s] += (
                        ((x[p + b] - x[p]) / b - (x[p] - x[p - a]) / a) ** 2 * a * b / (a + b)
                    )
                for s, span in enumerate(TRAVELS):
                    low, high = max(i - 1, 0), min(i - 1 + span, n)
                    out[len(SHIFTS) + len(TURNS) + s] += (x[high] - x[low]) ** 2 / (high - low)
    return energy
