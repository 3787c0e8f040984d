"""Single molecules as a microscope and a tracker see them, made without the project's simulator.

Lengths are in micrometres and times in seconds. Molecules diffuse in three dimensions and switch at any time.
"""

import numpy as np
import pandas as pd
from scipy.linalg import expm, null_space

MOMENTS = 8  # in a frame
SLAB = 3.0  # over which molecules are spread in z, periodically


def stationary(rates):
    rates = np.array(rates, float)
    shares = null_space((rates - np.diag(rates.sum(axis=1))).T)[:, 0]
    return shares / shares.sum()


def molecules(
    D, shares=None, rates=None, *, count=1500, interval=0.01, exposure=0.01, error=0.025, life=8, depth=None,
    spread=0.0, blinking=0.03, radius=None, density=0.002, seed=0,
):  # fmt: skip
    """track_id, frame, x, y, and the true `molecule` and `state` (halfway through the step that follows).

    With no `radius` every link is right. With one, spots are linked by trackpy, at `density` a square micrometre.
    """
    rng, D = np.random.default_rng(seed), np.array(D, float)
    rates = np.zeros((len(D), len(D))) if rates is None else np.array(rates, float)
    onward = expm((rates - np.diag(rates.sum(axis=1))) * interval / MOMENTS).cumsum(axis=1)[:, :-1]
    state = rng.choice(len(D), count, p=stationary(rates) if shares is None else shares)
    sizes = np.sqrt(2 * D * rng.lognormal(0, spread, (count, len(D))) * interval / MOMENTS)
    alive, here, frames = np.arange(count), rng.random((count, 3)) * [20, 20, SLAB], []
    lit = round(MOMENTS * exposure / interval)
    while len(alive):
        path, states = [here], []
        for _ in range(MOMENTS):
            state = (rng.random((len(alive), 1)) > onward[state]).sum(axis=1)
            path.append(path[-1] + rng.normal(size=here.shape) * sizes[alive, state, None])
            states.append(state)
        seen = np.mean(path[:lit] + path[1 : lit + 1], axis=0) if lit else here
        found = (rng.random(len(alive)) > blinking) & (seen[:, 2] % SLAB < (depth or SLAB))
        x, y = (seen[:, :2] + rng.normal(0, error, (len(alive), 2))).T
        middle = states[min((MOMENTS + lit) // 2, MOMENTS - 1)]
        frames.append(
            pd.DataFrame({"molecule": alive, "frame": len(frames), "x": x, "y": y, "state": middle})[found]
        )
        lasts = rng.random(len(alive)) > 1 / life
        alive, here, state = alive[lasts], path[-1][lasts], state[lasts]
    spots = pd.concat(frames, ignore_index=True)
    spots["frame"] += rng.integers(len(spots) / (400 * density) + 1, size=count)[spots["molecule"]]
    return _linked(spots.sort_values(["molecule", "frame"]), radius).sort_values(
        ["track_id", "frame"], ignore_index=True
    )


def _linked(spots, radius):
    if radius is None:  # a molecule that is missed twice running starts a new track
        starts = (spots["molecule"].diff() != 0) | (spots["frame"].diff() > 2)
        return spots.assign(track_id=starts.cumsum())
    import trackpy

    trackpy.quiet()
    return trackpy.link(spots, radius, memory=1).rename(columns={"particle": "track_id"})
