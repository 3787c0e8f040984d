"""Shares, D, rates and CPU time beside saSPT's and ExTrack's: python benchmarks/peers.py STEP FOLDER [CASE...]

The peers need an environment of their own. Set OMP_NUM_THREADS=1, so that no idle thread adds to a time.

    python -m venv peers
    peers/bin/pip install saspt==0.4.0 extrack==1.6.3 "matplotlib<3.9" trackpy
    peers/bin/python benchmarks/peers.py draw FOLDER
    peers/bin/python benchmarks/peers.py saspt FOLDER
    peers/bin/python benchmarks/peers.py extrack FOLDER
    python benchmarks/peers.py ours FOLDER
    python benchmarks/peers.py score FOLDER

All are told the frame interval and the focal depth, and we the exposure, which the peers cannot take. Each peer
runs twice, fitting the localisation error and told it. ExTrack is told the number of states and starts at the true
Ds; its shares are the better of its initial fractions and its rates' steady state. saSPT's occupations are split
between the true Ds, and so are our states if their number is wrong. The peers' tracks are cut at gaps.
"""

import json
import os
import sys
from collections import defaultdict
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from io import StringIO
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made_molecules import molecules, stationary  # noqa: E402

NUCLEUS = {"interval": 0.01, "exposure": 0.0025, "error": 0.03, "depth": 0.7, "radius": 1.2, "count": 8500}
MEMBRANE = {"interval": 0.02, "exposure": 0.02, "error": 0.025, "radius": 0.8, "life": 20, "count": 800}
TUTORIAL = {"interval": 0.02, "exposure": 0.0, "error": 0.02, "depth": 1.0, "life": 20}
CASES = {  # in µm and s. Those with a `bounded` axis come from ExTrack's simulator, after its tutorials
    "nucleus": NUCLEUS | {"D": [0.01, 6], "shares": [0.4, 0.6]},
    "nucleus-switching": NUCLEUS | {"D": [0.01, 6], "rates": [[0, 3], [2, 0]]},
    "membrane": MEMBRANE | {"D": [0.05, 0.5], "rates": [[0, 2], [4, 0]]},
    "three-sorts": NUCLEUS | {"D": [0.01, 0.7, 6], "shares": [0.3, 0.3, 0.4]},
    "extrack-fast": TUTORIAL | {"D": [0, 0.25], "rates": [[0, 5], [5, 0]], "bounded": 2, "lengths": (2, 60)},
    "extrack-slow": TUTORIAL
    | {"D": [0, 0.09], "rates": [[0, 2.5], [5, 0]], "bounded": 0, "lengths": (5, 30)},
}
IMMOBILE = 0.01  # µm²/s, where saSPT's grid starts
LONGEST = 15  # points, as in ExTrack's tutorial. Longer tracks reach it in pieces, so that it sees every step


def draw(case: dict, seed: int) -> pd.DataFrame:
    if "bounded" not in case:
        return molecules(**case, seed=seed)[["track_id", "frame", "x", "y"]]
    from extrack.simulate_tracks import sim_FOV

    np.random.seed(seed)
    chances = np.array(case["rates"]) * case["interval"]
    by_length, *_ = sim_FOV(
        nb_tracks=1000, min_track_len=case["lengths"][0], max_track_len=case["lengths"][1],
        LocErr=case["error"], Ds=np.array(case["D"]), initial_fractions=stationary(chances),
        TrMat=chances + np.diag(1 - chances.sum(axis=1)), dt=case["interval"], pBL=1 / case["life"],
        cell_dims=[case["depth"] if axis == case["bounded"] else None for axis in range(3)],
    )  # fmt: skip
    tables = []
    for number, track in enumerate(track for tracks in by_length.values() for track in tracks):
        x, y = (track + np.random.uniform(0, 50, 2)).T  # they have no place or time of their own
        frame = np.random.randint(5000) + np.arange(len(track))
        tables.append(pd.DataFrame({"track_id": number, "frame": frame, "x": x, "y": y}))
    return pd.concat(tables)


def ours(table: pd.DataFrame, case: dict) -> dict:
    from napari_uandme import analyse

    camera = {"pixel_size": 1, "frame_interval": case["interval"], "exposure": case["exposure"]}
    result = analyse(table, **camera, focal_depth=case.get("depth"))
    order = list(result.summary["state"])
    rates = np.zeros((len(order), len(order)))
    for row in result.rates.itertuples():
        rates[order.index(row.from_state), order.index(row.to_state)] = row.rate
    return {"D": result.summary["D"], "shares": [result.summary["share"]], "rates": rates}


def saspt(table: pd.DataFrame, case: dict, told: bool) -> dict:
    from saspt import RBME, StateArray

    array = StateArray.from_detections(
        table.assign(trajectory=_unbroken(table)), RBME, pixel_size_um=1.0, frame_interval=case["interval"],
        focal_depth=case.get("depth", np.inf), **({"loc_errors": [case["error"]]} if told else {}),
    )  # fmt: skip
    return {"D": array.diff_coefs, "shares": [array.posterior_occs.sum(axis=1)]}


def extrack(table: pd.DataFrame, case: dict, told: bool) -> dict:
    from extrack.tracking import generate_params, param_fitting

    by_length, count = defaultdict(list), len(case["D"])
    for track in np.split(table[["x", "y"]].to_numpy(), np.flatnonzero(np.diff(_unbroken(table))) + 1):
        for start in range(0, len(track) - 1, LONGEST - 1):
            piece = track[start : start + LONGEST]
            by_length[str(len(piece))].append(piece)
    guess = generate_params(count, D_max=20, estimated_Ds=case["D"], estimated_LocErr=[case["error"]])
    guess["LocErr"].vary = not told
    found = param_fitting(
        {length: np.array(pieces) for length, pieces in by_length.items()}, case["interval"], guess, count,
        cell_dims=[case["depth"]] if "depth" in case else [], verbose=0,
    ).params.valuesdict()  # fmt: skip
    rates = np.zeros((count, count))
    for source, target in permutations(range(count), 2):
        rates[source, target] = found[f"p{source}{target}"] / case["interval"]
    D, initial = ([found[f"{letter}{state}"] for state in range(count)] for letter in "DF")
    return {"D": D, "shares": [initial, stationary(rates)], "rates": rates}


def _unbroken(table: pd.DataFrame) -> pd.Series:
    return ((table["track_id"].diff() != 0) | (table["frame"].diff() != 1)).cumsum()


def errors(answer: dict, case: dict) -> dict:
    """The worst share's error, the mean relative errors of mobile Ds and of rates, and the highest false rate."""
    true, D, readings = np.maximum(case["D"], IMMOBILE), np.array(answer["D"]), np.array(answer["shares"])
    member = np.eye(len(true))  # of each state found, in each true one
    if len(D) != len(true):
        member = member[np.searchsorted(np.sqrt(true[1:] * true[:-1]), D)]
    shares = case.get("shares") or stationary(case["rates"])
    weights = member.T * readings[0] / np.maximum(readings[0] @ member, 1e-12)[:, None]
    pooled = np.exp(weights @ np.log(np.maximum(D, 1e-12))) * member.any(axis=0)
    row = {"states": len(D) if "rates" in answer else np.nan}
    row["share"] = np.abs(readings @ member - shares).max(axis=1).min()
    row["D"] = np.abs(pooled / true - 1)[true > IMMOBILE].mean()
    if "rates" in answer:
        between = ~np.eye(len(true), dtype=bool)
        rates = (weights @ answer["rates"] @ member)[between]
        if "rates" in case:
            row["rates"] = np.abs(rates / np.array(case["rates"])[between] - 1).mean()
        else:
            row["false rate"] = rates.max()
    return row | {"seconds": answer["seconds"]}


def score(folder: Path, names: list[str]) -> None:
    rows = {
        (name, file.stem): errors(json.loads(file.read_text()), CASES[name])
        for name in names
        for file in sorted((folder / name).glob("*.json"))
    }
    table = pd.DataFrame(rows).T.reindex(columns=["states", "share", "D", "rates", "false rate", "seconds"])
    figures = table.drop(columns="states")
    own = figures.xs("ours", level=1).reindex(figures.index, level=0).where(figures.notna())
    means = figures.groupby(level=1).mean()
    ratios = means / own.groupby(level=1).mean()
    for title, part in {"Errors": table, "Means": means, "Over ours, on the same cases": ratios}.items():
        print(title, part.round(3).to_string(na_rep=""), "", sep="\n")


def run(tool: str, folder: Path, name: str) -> None:
    table, case = pd.read_csv(folder / name / "tracks.csv"), CASES[name]
    if tool == "ours":
        fits = {tool: ours}
        ours(table, case)  # to import and compile
    else:
        peer = {"saspt": saspt, "extrack": extrack}[tool]
        fits = {tool: partial(peer, told=False), f"{tool}-told": partial(peer, told=True)}
        import_module(tool)
    for label, fit in fits.items():
        start = sum(os.times()[:4])
        with redirect_stdout(StringIO()):
            answer = fit(table, case) | {"seconds": sum(os.times()[:4]) - start}
        (folder / name / f"{label}.json").write_text(json.dumps(answer, default=list))
        print(f"{name}, {label}: {answer['seconds']:.1f} s", flush=True)


def main(step: str, where: str, *chosen: str) -> None:
    folder, names = Path(where), list(chosen or CASES)
    if step == "score":
        score(folder, names)
        return
    for name in names:
        if step == "draw":
            (folder / name).mkdir(parents=True, exist_ok=True)
            draw(CASES[name], list(CASES).index(name)).to_csv(folder / name / "tracks.csv", index=False)
        else:
            run(step, folder, name)


if __name__ == "__main__":
    main(*sys.argv[1:])
