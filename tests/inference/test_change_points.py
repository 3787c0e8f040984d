import numpy as np
import pytest

from napari_uandme.inference.change_points import find_change_points


@pytest.mark.parametrize(
    ("peaks", "expected"),
    [
        ({20: 0.95}, [20]),
        ({20: 0.2}, []),
        ({18: 0.1, 19: 0.15, 20: 0.2, 21: 0.15, 22: 0.1}, [20]),
        ({20: 0.5, 21: 0.5}, None),
        ({20: 0.9, 24: 0.9}, [20, 24]),
        ({0: 0.9, 39: 0.9}, []),
    ],
)
def test_probability_near_a_peak_makes_one_cut(peaks, expected):
    change = np.zeros(40, np.float32)
    change[list(peaks)] = list(peaks.values())
    found = np.flatnonzero(find_change_points(change, np.array([0, 40]))).tolist()
    assert found in ([[20], [21]] if expected is None else [expected])


def test_no_segment_is_shorter_than_three_steps():
    rng = np.random.default_rng(0)
    bounds = np.r_[0, np.cumsum(rng.integers(0, 40, 300))]
    cuts = np.flatnonzero(find_change_points((rng.random(bounds[-1]) ** 4).astype(np.float32), bounds))
    edges = np.union1d(cuts, bounds)
    at = np.searchsorted(edges, cuts)
    assert len(cuts) > 100
    assert (cuts - edges[at - 1]).min() >= 3 and (edges[at + 1] - cuts).min() >= 3
