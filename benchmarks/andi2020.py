"""The nine subtasks of the 2020 AnDi Challenge, on a fresh draw from its generator.

python benchmarks/andi2020.py draw FOLDER [--seed 1] [--tracks 10000]    needs andi-datasets
python benchmarks/andi2020.py draw-2020 FOLDER ...                       needs andi-datasets 0.0.3
python benchmarks/andi2020.py score FOLDER                               needs torch
"""

import argparse
from pathlib import Path

import numpy as np

BEST_ENTRY = {  # in 1D, 2D and 3D, on the challenge's own test set
    "1: α, mean absolute error": (0.152, 0.138, 0.124),
    "2: process, F1": (0.871, 0.889, 0.928),
    "3: change point, RMSE": (36.4, 29.2, 32.5),
    "3: α, mean absolute error": (0.293, 0.264, 0.269),
    "3: process, F1": (0.655, 0.657, 0.641),
}


def draw(folder: Path, seed: int, tracks: int) -> None:
    import stochastic
    from andi_datasets.datasets_challenge import challenge_theory_dataset

    folder.mkdir(parents=True)  # the generator would append to earlier files
    np.random.seed(seed)
    stochastic.random.seed(seed)
    challenge_theory_dataset(tracks, save_dataset=True, path_datasets=str(folder))


def draw_as_in_2020(folder: Path, seed: int, tracks: int) -> None:
    import andi

    folder.mkdir(parents=True)
    np.random.seed(seed)
    andi.andi_datasets().andi_dataset(tracks, save_dataset=True, path_datasets=f"{folder}/")


def score(folder: Path) -> None:
    from napari_uandme.io.andi2020 import read_task_file
    from napari_uandme.jobs import finish
    from napari_uandme.processes.challenge import solve
    from napari_uandme.processes.model import load

    model, names = load(), iter(BEST_ENTRY)
    print("| Task and score | Tracks | Best entry | Ours | Ours, `--alone` |\n|---|---|---|---|---|")
    for task in (1, 2, 3):
        truth = np.loadtxt(folder / f"ref{task}.txt", delimiter=";")
        trajectories = read_task_file(folder / f"task{task}.txt")
        choices = (True, False) if task < 3 else (False,)
        answers = [finish(solve(model, trajectories, task, pool=pool)) for pool in choices]
        for ways in zip(*(_track_scores(task, answer, truth) for answer in answers), strict=True):
            name = next(names)
            for dimensions, best in enumerate(BEST_ENTRY[name], 1):
                cells = [_mean(way[truth[:, 0] == dimensions], "RMSE" in name) for way in ways]
                print(f"| {name} | {dimensions}D | {best} | {cells[0]} | {cells[-1]} |", flush=True)


def _track_scores(task: int, answer: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
    """Their means are the challenge's scores. Its F1 is micro-averaged: the share of right answers."""
    if task == 2:
        return [answer[:, 1:].argmax(axis=1) == truth[:, 1]]
    error = np.abs(answer - truth)
    if task == 1:
        return [error[:, 1]]
    return [error[:, 1] ** 2, error[:, 3::2].mean(axis=1), (error[:, 2::2] == 0).mean(axis=1)]


def _mean(values: np.ndarray, root: bool) -> str:
    """With its standard error."""
    mean, error = values.mean(), values.std() / len(values) ** 0.5
    return f"{mean**0.5:.1f} ± {error / mean**0.5 / 2:.1f}" if root else f"{mean:.3f} ± {error:.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["draw", "draw-2020", "score"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tracks", type=int, default=10_000, help="in each subtask")
    given = parser.parse_args()
    if given.action == "score":
        score(given.folder)
    else:
        (draw if given.action == "draw" else draw_as_in_2020)(given.folder, given.seed, given.tracks)
