"""Tracks that were saved at every nth frame have no gaps, and are read with n frames as one."""

import numpy as np

TELLING_STEPS = 8  # so many gaps do not share a factor by chance


def frame_strides(gap: np.ndarray, bounds: np.ndarray) -> tuple[int, np.ndarray]:
    """The usual stride, and each track's. Track i has the gaps bounds[i]:bounds[i + 1]."""
    counts, own = np.diff(bounds), np.zeros(len(bounds) - 1, np.int64)
    own[counts > 0] = np.gcd.reduceat(gap, bounds[:-1][counts > 0])
    values, index = np.unique(own, return_inverse=True)
    usual = max(int(values[np.bincount(index, np.minimum(counts, TELLING_STEPS)).argmax()]), 1)
    return usual, np.where(counts >= TELLING_STEPS, own, np.gcd(own, usual))
