"""Starts analyses and presents their results, without ever dropping the user's edits unasked."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.layers import Layer
from psygnal import Signal
from qtpy.QtWidgets import QWidget

from napari_uandme.data.fields import settings_of
from napari_uandme.data.results import Result
from napari_uandme.data.settings import Options
from napari_uandme.jobs import Job, Progress, part
from napari_uandme.layers.conversion import Origin
from napari_uandme.layers.drawing import Drawing
from napari_uandme.review.edits import carry_over
from napari_uandme.widgets.parts import confirm
from napari_uandme.widgets.state import PanelState

SAVED = "As saved"
# These are folded away, where they would pass unseen to another experiment.
PER_EXPERIMENT = {
    name: setting.default
    for name, setting in settings_of(Options).items()
    if name not in ("model", "device", "processes")
}


class Analyses:
    """Keeps the result of each model for the same tracks and settings, so that the user can switch."""

    presented = Signal(bool)  # whether the result is of other tracks than the one before

    def __init__(self, state: PanelState, parent: QWidget) -> None:
        self._state, self._parent = state, parent
        self.results: dict[str, Result] = {}
        self.current = ""
        self._basis: tuple[Any, ...] = ()
        self._may_drop: Result | None = None
        state.tracks_changed.connect(self._reopen)

    def analyse(self) -> None:
        """The chosen tracks."""
        state = self._state
        if state.layer is not None and state.origin and self._may_leave_for(state.layer):
            self._start(state.layer, state.origin)

    def reanalyse(self, **changes: Any) -> None:
        """The tracks of the present result, with these changes to the settings."""
        state = self._state
        state.change_options(**changes)
        if state.drawing:
            self._start(state.drawing.source, state.drawing.origin)

    def switch(self, name: str) -> None:
        if name != self.current and self._state.drawing:
            self._present(name, self.results[name], self._state.drawing, self._basis)

    def _start(self, layer: Layer, origin: Origin) -> None:
        state = self._state
        tracks, options, drawing = origin.calibrated, state.options, state.drawing
        basis = _basis(origin, options)

        def job() -> Job[tuple[Result, Drawing]]:
            from napari_uandme.analysis.pipeline import analyse

            result = yield from part(analyse(tracks, options), 0, 0.9)
            yield Progress("Drawing the segments", 0.9)
            reusable = drawing if drawing and drawing.origin is origin else None
            return _prepared(result), reusable or Drawing(layer, origin)

        name = model_name(options.model)
        state.run(
            job, lambda made: self._present(name, made[0], made[1], basis), title="Starting the analysis"
        )

    def _reopen(self) -> None:
        """A layer that was read from a results folder brings its result."""
        state = self._state
        layer, origin = state.layer, state.origin
        if layer is None or origin is None or (result := origin.result) is None:
            return

        def present(drawing: Drawing) -> None:
            if self._may_leave_for(layer):
                origin.result = None
                state.mark_saved(result)
                used = {name: result.setting(name) or default for name, default in PER_EXPERIMENT.items()}
                state.change_options(**used, processes="process" in result.segments)
                self._present(SAVED, result, drawing, _basis(origin, state.options))

        state.run(
            lambda: (_prepared(result), Drawing(layer, origin))[1], present, title="Drawing the segments"
        )

    def _may_leave_for(self, layer: Layer) -> bool:
        state = self._state
        if not state.unsaved_edits or self._may_drop is state.result or state.is_analysed(layer):
            return True
        question = "Your edits of the present result are not saved. Discard them and go on to other tracks?"
        if confirm(self._parent, question, "Discard my edits"):
            self._may_drop = state.result
        return self._may_drop is state.result

    def _present(self, name: str, result: Result, drawing: Drawing, basis: tuple[Any, ...]) -> None:
        state, old = self._state, self._state.result

        def show(edited: Result) -> None:
            if state.result is not old:  # the user has edited meanwhile
                self._present(name, result, drawing, basis)
            elif self._may_leave_for(drawing.source):
                if basis != self._basis:
                    self.results, self._basis = {}, basis
                self.results[name], self.current = result, name
                other_tracks = not state.is_analysed(drawing.source)
                state.set_result(edited, drawing)
                self.presented.emit(other_tracks)

        if old is not None and old.review and state.is_analysed(drawing.source):
            state.run(lambda: _prepared(carry_over(old, result)), show, title="Applying your edits")
        else:
            show(result)


def model_name(model: Path | None) -> str:
    return f"Tuned: {model.stem}" if model else "Generalist"


def _basis(origin: Origin, options: Options) -> tuple[Any, ...]:
    """Results that differ only in their model have the same basis."""
    return origin, dict(origin.given), replace(options, model=None)


def _prepared(result: Result) -> Result:
    """With its cached look-up tables made here in the worker."""
    _ = result.segment_rows
    return result
