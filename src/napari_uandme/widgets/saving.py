"""Export the segment table, or save the whole analysis."""

from functools import partial
from pathlib import Path

import pandas as pd
from qtpy.QtWidgets import QWidget

from napari_uandme.data.results import Result
from napari_uandme.io.overlap import check_apart
from napari_uandme.io.result_folder import is_result, save_result
from napari_uandme.io.writing import write_table
from napari_uandme.review.export import segment_table
from napari_uandme.review.saved_edits import with_saved_edits
from napari_uandme.widgets.parts import ask_folder, ask_save_path, button, column, confirm, row
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.wording import counted


class SavingBar(QWidget):
    def __init__(self, state: PanelState, *others: QWidget) -> None:
        super().__init__()
        self._state = state
        self.export = button(
            "Export CSV…", "One row for each segment that is shown, for a spreadsheet.", self._export
        )
        self.save = button(
            "Save results…", "A folder of all tables and your edits, which reopens here.", self._save
        )
        column(self, row(*others, self.export, self.save))

    def _suggest(self, result: Result, ending: str) -> Path:
        return self._state.folder / f"{Path(result.points['source'].cat.categories[0]).stem}_{ending}"

    def _export(self) -> None:
        state = self._state
        if (result := state.result) is None:
            return
        if path := ask_save_path(
            self, "Export the segments", self._suggest(result, "segments.csv"), "CSV (*.csv)"
        ):
            selection, shown, total = state.filter, int(state.shown.sum()), len(state.shown)
            state.set_folder(path.parent)
            count = (
                counted(total, "segment") if shown == total else f"the {shown:,} shown of {total:,} segments"
            )
            state.run(
                lambda: export_table(state, segment_table(result, selection), path),
                lambda _: state.say(f"Exported {count} to {path.name}."),
                title="Exporting",
                firm=True,
            )

    def _save(self) -> None:
        state = self._state
        if (result := state.result) is None:
            return
        if folder := ask_folder(self, "Name the results folder", self._suggest(result, "results"), is_result):
            found = partial(self._write, result, folder, is_result(folder))
            state.run(lambda: with_saved_edits(result, folder), found, title="Saving", firm=True)

    def _write(self, shown: Result, folder: Path, overwrite: bool, found: tuple[Result, int]) -> None:
        state, (result, lost) = self._state, found
        question = (
            f"{folder.name} holds {counted(lost, 'hand edit')} that this result lacks. Save all the same?"
        )
        if lost and not confirm(self, question, "Discard the saved edits"):
            return
        if result is not shown and state.result is shown:
            state.edit_result(result)
        state.set_folder(folder.parent)

        def saved(_: None) -> None:
            state.mark_saved(result)
            state.say(f"Saved {folder.name}. Drop that folder here to reopen it.")

        state.run(lambda: save_result(result, folder, overwrite), saved, title="Saving", firm=True)


def export_table(state: PanelState, table: pd.DataFrame, path: Path) -> None:
    """Write over whatever the user agreed to in the system's dialog, except the tracks that were opened."""
    check_apart(path, state.opened, state.drawing and state.drawing.source.source.path)
    write_table(table, path)
