"""Simulated experiments to try the plugin on."""

import numpy as np
import pandas as pd

from napari_uandme.data.settings import Calibration
from napari_uandme.data.steps import StepArrays, owners
from napari_uandme.data.tracks import AXES, Tracks

SAMPLES = {
    "two_states": "Switching between slow and fast",
    "binding": "Binding to fixed sites",
    "transport": "Diffusion and transport by motors",
    "dimers": "Dimerisation",
}
PIXEL_SIZE, FRAME_INTERVAL = 0.1, 0.02  # micrometres, seconds


def sample(key: str, seed: int = 0, *, speed: float = 1.0, fields: int = 1) -> Tracks:
    """About 80 tracks a field. `speed` multiplies the K of the fast state, whose D is 0.5 um^2/s."""
    from napari_uandme.simulation.camera import simulate
    from napari_uandme.simulation.experiment import Camera, Component, DiffusiveState, Experiment

    fast, slow = (
        DiffusiveState((Component(1.0, np.log(speed), 0.03, 0.1),)),
        DiffusiveState((Component(0.7, np.log(0.08), 0.05, 0.15),)),
    )
    motor = DiffusiveState((Component(1.0, np.log(0.1), 0.0, 0.1),), speed=1.5)
    switching = np.array([[0.98, 0.02], [0.025, 0.975]])
    mechanism, states, rest = {
        "two_states": ("multi_state", (fast, slow), {"transitions": switching}),
        "binding": ("traps", (fast, DiffusiveState()), {"coverage": 0.03, "release": 0.03}),
        "transport": ("multi_state", (fast, motor), {"transitions": switching}),
        "dimers": ("dimerisation", (fast, slow), {"reach": 2.5, "release": 0.03}),
    }[key]
    camera = Camera(precision=0.2, exposure=1.0, point_spread=0.15, missed=0.01, loss=(0.002,), shortest=20)
    experiment = Experiment(
        mechanism, states, camera, particles=60, spacing=25.0, bounded=True, settling=50, **rest
    )  # type: ignore[arg-type]
    rng, tables = np.random.default_rng(seed), []
    for field in range(fields):
        steps = simulate(experiment, rng).steps
        name = key if fields == 1 else f"{key}_{field + 1}"
        tables.append(table_of(steps).assign(source=name))
    calibration = Calibration().updated(
        "file", pixel_size=PIXEL_SIZE, frame_interval=FRAME_INTERVAL, exposure=FRAME_INTERVAL
    )
    return Tracks.from_table(pd.concat(tables), calibration, notes=["These tracks are simulated."])


def table_of(steps: StepArrays) -> pd.DataFrame:
    table = pd.DataFrame(steps.position, columns=AXES[: steps.dimensions])
    return table.assign(track_id=owners(steps.point_bounds), frame=steps.frame)
