from math import inf

import pytest
from made_results import made_result

from napari_uandme.errors import UandmeError
from napari_uandme.review.edits import set_excluded
from napari_uandme.review.export import segment_table
from napari_uandme.review.filters import Filter


@pytest.fixture(scope="module")
def result():
    return made_result([[0] * 4 + [1] * 9, [1] * 2, [0] * 20])


@pytest.mark.parametrize(
    ("selection", "rows"),
    [
        (Filter(), [0, 1, 2, 3]),
        (Filter(track_points=(14, inf)), [0, 1, 3]),
        (Filter(segment_points=(3, 5)), [0, 2]),
        (Filter(change_points=(0, 0)), [2, 3]),
        (Filter(K=(0.1, 10), change_points=(1, inf)), [1]),
        (Filter(alpha=(0, 0.5)), []),
        (Filter(states=(0,)), [0, 3]),
        (Filter(types=("confined", "free")), [0, 1, 2, 3]),
        (Filter(types=("immobile",)), []),
    ],
)
def test_what_passes(result, selection, rows):
    assert selection.mask(result).nonzero()[0].tolist() == rows


def test_the_export_says_what_it_leaves_out(result):
    assert set(segment_table(result)["filter"]) == {"none"}
    table = segment_table(set_excluded(result, 2), Filter(track_points=(10, inf), states=(0,)))
    assert table["track_id"].tolist() == [100]
    assert table["filter"][0] == "track length (points) 10 or more; state 0; 1 track excluded by hand"


def test_impossible_filters_are_refused(result):
    with pytest.raises(UandmeError, match="upwards"):
        Filter(alpha=(1.5, 0.5))
    with pytest.raises(UandmeError, match="no type 'bound'"):
        Filter(types=("bound",)).check(result)
