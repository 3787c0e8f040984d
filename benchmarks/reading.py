"""Time reading a table, linking its points and writing it: python benchmarks/reading.py [POINTS]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from napari_uandme.io.reading import read_tracks
from napari_uandme.io.writing import write_table, write_tracks
from napari_uandme.jobs import finish
from napari_uandme.tracking.linking import link


def walks(points: int) -> pd.DataFrame:
    """Tracks of 50 points, about 200 at a time, in order of frame as trackers write them."""
    rng, count = np.random.default_rng(0), points // 50
    positions = rng.uniform(0, 512, (count, 1, 2)) + rng.normal(size=(count, 50, 2)).cumsum(axis=1)
    table = pd.DataFrame(positions.reshape(-1, 2), columns=["x", "y"])
    frames = rng.integers(0, count // 4, (count, 1)) + np.arange(50)
    return table.assign(frame=frames.ravel(), particle=np.arange(count).repeat(50)).sort_values("frame")


def timed(title, work):
    wall, cpu = time.perf_counter(), time.process_time()
    value = work()
    print(f"{title:42} {time.perf_counter() - wall:6.2f} s ({time.process_time() - cpu:.2f} s of CPU)")
    return value


if __name__ == "__main__":
    table = walks(int(float(sys.argv[1])) if sys.argv[1:] else 1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tracks.csv")
        write_table(table, file)
        tracks = timed("read 4 columns", lambda: read_tracks(file))
        timed("write tracks", lambda: write_tracks(tracks, Path(folder, "out.csv")))
        timed("read what was written", lambda: read_tracks(Path(folder, "out.csv")))
        timed("read and link", lambda: finish(link(file)))
        file.write_bytes(file.read_bytes().replace(b",", b";").replace(b".", b","))
        timed("read with semicolons and decimal commas", lambda: read_tracks(file))
        names = {"x": "POSITION_X", "y": "POSITION_Y", "particle": "TRACK_ID"}
        extra = {f"FEATURE_{number}": table["x"].round(3) for number in range(15)}
        write_table(table.rename(columns=names).assign(POSITION_T=table["frame"] * 0.02, **extra), file)
        timed("read 20 columns, as from TrackMate", lambda: read_tracks(file))
        (many := Path(folder, "many")).mkdir()
        for particle, track in walks(100_000).groupby("particle"):
            track.drop(columns="particle").to_csv(many / f"{particle}.csv", index=False)
        timed("read 2,000 files of one track", lambda: read_tracks(many))
