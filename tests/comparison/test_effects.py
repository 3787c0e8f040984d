import numpy as np
import pandas as pd
import pytest

from napari_uandme.comparison import effects


def cells(rng, replicates, days=0.0, shift=0.0, names=""):
    """Cells vary by 1, and replicates by a further 0.7."""
    return {
        f"{names}{n}": shift
        + day
        + rng.normal(0, 0.7 * (replicates > 1))
        + rng.normal(size=rng.integers(5, 16))
        for n, day in enumerate(np.broadcast_to(days, replicates))
    }


@pytest.mark.parametrize(("replicates", "paired"), [(1, False), (3, False), (3, True)])
def test_about_one_in_twenty_identical_conditions_differ(replicates, paired, monkeypatch):
    monkeypatch.setattr(effects, "RESAMPLES", 400)
    rng, found = np.random.default_rng(0), []
    for _ in range(800):
        days = rng.normal(0, 2, replicates) * paired
        pair = cells(rng, replicates, days), cells(rng, replicates, days, names="" if paired else "other")
        found.append(effects.difference(*pair))
    table = pd.DataFrame(found)
    assert 0.025 < (table["p_value"] < 0.05).mean() < 0.075
    assert ((table["p_value"] < 0.05) == (table["low"] * table["high"] > 0)).mean() > 0.99


def test_pairing_finds_a_shift_under_large_differences_between_days():
    rng, days = np.random.default_rng(0), np.array([0, 30, -20, 10])
    found = effects.difference(cells(rng, 4, days, shift=5), cells(rng, 4, days))
    assert 0 < found["low"] < 5 < found["high"]
    assert found["sample"] == "4 paired replicates"


def test_one_cell_is_never_a_sample():
    table = pd.DataFrame({"condition": ["a", "a", "b"], "replicate": "1", "D": [1.0, 1.1, 9.0]})
    effect = effects.effects(table, ["D"]).iloc[0]
    assert effect["difference"] == pytest.approx(7.95)
    assert np.isnan(effect["p_value"])
    assert not effect["significant"]
    assert effect["sample"] == "1 cell against 2 cells: too few to test"
