"""The segment table as it leaves the program."""

import pandas as pd

from napari_uandme.data.results import Result
from napari_uandme.review.filters import Filter


def segment_table(result: Result, selection: Filter | None = None) -> pd.DataFrame:
    """The segments that pass. `edited` marks tracks cut by hand, and `filter` says what was left out."""
    selection = selection or Filter()
    internal = ["track", "partner_track", "excluded"]
    table = result.segments[selection.mask(result)].drop(columns=internal, errors="ignore")
    return table.assign(filter=selection.describe(result)).reset_index(drop=True)
