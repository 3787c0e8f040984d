"""Saving over a results folder keeps the hand edits and regions that it holds."""

import json
from pathlib import Path

from napari_uandme.data.results import Result
from napari_uandme.io.result_folder import SAVED, is_result, load_result
from napari_uandme.review.edits import carry_over, history, unplaced
from napari_uandme.review.regions import regions_of


def with_saved_edits(result: Result, folder: Path) -> tuple[Result, int]:
    """The result to save over `folder`, and how many of the folder's edits it would still lose.

    A fresh analysis takes the saved edits over. One with a review of its own may have undone them on
    purpose, so it is left as it is.
    """
    if not is_result(folder) or not _is_reviewed(folder):
        return result, 0
    saved = load_result(folder)
    result = result if result.review else carry_over(saved, result)
    return result, len(_edits(saved, latest=True) - _edits(result, latest=False))


def _is_reviewed(folder: Path) -> bool:
    """Told without opening the result, so that a damaged one with no edits can be replaced."""
    try:
        return any(json.loads((folder / SAVED / "review.json").read_bytes()).values())
    except (OSError, ValueError, AttributeError):
        return False


def _edits(result: Result, *, latest: bool) -> set[tuple]:
    """Each track's edits, or only those that are in force; and each field's regions."""
    made = [
        ((edit["source"], edit["track_id"], "cuts" in edit), str(edit.get("cuts", edit.get("excluded"))))
        for edit in (*unplaced(result), *history(result))
    ]
    edits = {(key, what) for key, what in (dict(made).items() if latest else made) if what != "False"}
    return edits | {(source, *regions["names"]) for source, regions in regions_of(result).items()}
