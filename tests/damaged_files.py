"""Seeded damage to a file, after which a reader may only succeed or give one sentence."""

import numpy as np

from napari_uandme.errors import UandmeError


def refusals_of_damaged(path, read, rounds, seed=0):
    """How many of the damaged copies were refused. Any other error is raised."""
    whole, rng, refused = path.read_bytes(), np.random.default_rng(seed), 0
    for _ in range(rounds):
        content = bytearray(whole)
        for at in rng.integers(0, len(whole), rng.integers(1, 4)):
            content[at] = rng.choice([0, 1, 14, 255, rng.integers(256), rng.choice(list(whole))])
        path.write_bytes(content[: rng.integers(len(whole))] if rng.random() < 0.1 else content)
        try:
            read(path)
        except UandmeError as error:
            assert "\n" not in str(error)
            refused += 1
    return refused
