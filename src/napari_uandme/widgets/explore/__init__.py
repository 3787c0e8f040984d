"""The sections that lead from a result to a figure. Each is built when it is first unfolded."""

from collections.abc import Callable

from qtpy.QtWidgets import QWidget

from napari_uandme.widgets.explore.checks import ChecksSection, KineticsSection
from napari_uandme.widgets.explore.conditions import ConditionsSection
from napari_uandme.widgets.explore.report import ReportSection
from napari_uandme.widgets.explore.review import ReviewSection
from napari_uandme.widgets.explore.where import WhereSection
from napari_uandme.widgets.state import PanelState


def sections(state: PanelState) -> list[tuple[str, Callable[[], QWidget]]]:
    """Titles and factories."""
    return [
        ("Filter", lambda: ReviewSection(state)),
        ("Cross-checks", lambda: ChecksSection(state)),
        ("Kinetics", lambda: KineticsSection(state)),
        ("Regions and maps", lambda: WhereSection(state)),
        ("Compare conditions", lambda: ConditionsSection(state)),
        ("Report", lambda: ReportSection(state)),
    ]
