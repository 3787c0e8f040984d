"""How often identical conditions come out different: python benchmarks/false_positives.py [values|tracks]

`values` draws each cell's value. `tracks` analyses simulated cells, then deals them out at random.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from napari_uandme.comparison.effects import difference, effects

TRIALS = 2000
# Replicates, cells in each, whether their names are shared, and standard deviations beside the cells' 1:
# of a replicate, and of a day that both conditions share.
DESIGNS = {
    "1 replicate of 5 cells": (1, (5, 5), False, 0, 0),
    "1 replicate of 5 to 15 cells": (1, (5, 15), False, 0, 0),
    "2 paired replicates": (2, (3, 8), True, 0.5, 1),
    "3 paired replicates, alike": (3, (3, 8), True, 0, 0),
    "3 paired replicates, unlike": (3, (3, 8), True, 1, 1),
    "3 unpaired replicates, alike": (3, (3, 8), False, 0, 0),
    "3 unpaired replicates, unlike": (3, (3, 8), False, 1, 0),
    "6 unpaired replicates, unlike": (6, (3, 8), False, 1, 0),
}


def from_values() -> None:
    random = np.random.default_rng(0)
    print("| Design | Normal values | Log-normal values |\n|---|---|---|")
    for name, (replicates, (fewest, most), paired, replicate_sd, day_sd) in DESIGNS.items():
        significant = []
        for _ in range(TRIALS):
            days = random.normal(0, day_sd, replicates)
            pair = [
                {
                    f"{condition * (not paired)}{n}": random.normal(
                        mean, 1, random.integers(fewest, most + 1)
                    )
                    for n, mean in enumerate(random.normal(days, replicate_sd))
                }
                for condition in "ab"
            ]
            skewed = [{key: np.exp(cells / 2) for key, cells in each.items()} for each in pair]
            significant.append([difference(*values)["p_value"] < 0.05 for values in (pair, skewed)])
        print("| {} | {:.1%} | {:.1%} |".format(name, *np.mean(significant, axis=0)), flush=True)


def from_tracks(cells: int = 24, deals: int = 200) -> None:
    from napari_uandme.comparison.conditions import compare
    from napari_uandme.io.writing import write_tracks
    from napari_uandme.jobs import finish
    from napari_uandme.simulation.samples import sample

    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"cell{seed}.csv") for seed in range(cells)]
        for seed, file in enumerate(files):
            write_tracks(sample("two_states", seed, speed=random.lognormal(0, 0.25)), file)
        comparison = finish(compare(pd.DataFrame({"file": files, "condition": "a"}), Path(folder, "out")))
    print("| Design | Comparisons | Significant |\n|---|---|---|")
    for name, replicates in (("1 replicate of 12 cells", 1), ("3 paired replicates of 4 cells", 3)):
        design = {"condition": np.arange(cells) % 2, "replicate": np.arange(cells) // 2 % replicates}
        dealt = (comparison.cells.sample(frac=1, random_state=random).assign(**design) for _ in range(deals))
        table = pd.concat(effects(each, comparison.measures) for each in dealt).dropna(subset="p_value")
        print(f"| {name} | {len(table):,} | {table['significant'].mean():.1%} |", flush=True)


if __name__ == "__main__":
    from_tracks() if sys.argv[1:] == ["tracks"] else from_values()
