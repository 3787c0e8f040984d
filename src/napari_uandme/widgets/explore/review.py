"""The filter."""

from qtpy.QtGui import QAction
from qtpy.QtWidgets import QMenu, QPushButton

from napari_uandme.data.fields import settings_of
from napari_uandme.errors import UandmeError
from napari_uandme.review.filters import CHOICES, Filter, choices, excluded_tracks
from napari_uandme.widgets.edit_buttons import set_excluded
from napari_uandme.widgets.form import Form
from napari_uandme.widgets.parts import Choice, View, column, row, tooltip
from napari_uandme.widgets.state import PanelState
from napari_uandme.widgets.wording import counted


class ReviewSection(View):
    def __init__(self, state: PanelState) -> None:
        super().__init__(state.result_changed, state.shown_changed)
        self._state = state
        self.ranges = Form(settings_of(Filter))
        self.ranges.edited.connect(self._set_ranges)
        self.menus = {name: self._menu(name) for name in CHOICES}
        self.excluded = Choice("These are off the canvas and the table. Choose one to take it back.")
        self.excluded.chosen.connect(self._include)
        column(self, self.ranges, row(*self.menus.values()), self.excluded)

    def refresh(self) -> None:
        state, result = self._state, self._state.result
        self.ranges.show_values(state.filter)
        for name, menu in self.menus.items():
            chosen = getattr(state.filter, name)
            menu.setText(name.capitalize() + (f" ({len(chosen)})" if chosen else ""))
        tracks = excluded_tracks(result) if result else {}
        heading = (f"Excluded by hand: {counted(len(tracks), 'track')}", None)
        self.excluded.offer([heading, *((f"Include {name}", track) for track, name in tracks.items())])
        self.excluded.setVisible(bool(tracks))

    def _include(self, track: int | None) -> None:
        if track is not None:
            set_excluded(self._state, track, False)

    def _menu(self, name: str) -> QPushButton:
        opener = QPushButton()
        opener.setToolTip(tooltip(f"Show only the ticked {name}. With none ticked, all are shown."))
        opener.setMenu(menu := QMenu(opener))
        menu.aboutToShow.connect(lambda: self._fill(menu, name))
        return opener

    def _fill(self, menu: QMenu, name: str) -> None:
        menu.clear()
        chosen, result = getattr(self._state.filter, name), self._state.result
        for value in dict.fromkeys([*(choices(result)[name] if result else []), *chosen]):
            action = QAction(str(value).replace("&", "&&"), menu)
            action.setCheckable(True)
            action.setChecked(value in chosen)
            action.toggled.connect(lambda ticked, value=value: self._choose(name, value, ticked))
            menu.addAction(action)

    def _choose(self, name: str, value: object, ticked: bool) -> None:
        others = tuple(each for each in getattr(self._state.filter, name) if each != value)
        self._state.change_filter(**{name: (*others, value) if ticked else others})

    def _set_ranges(self) -> None:
        try:
            self._state.change_filter(**self.ranges.values())
        except UandmeError as error:
            self._state.complain(str(error))
