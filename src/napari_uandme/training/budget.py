"""How long a fine-tuning may take. Imports nothing slow, so that the clock can start first."""

import time
from dataclasses import dataclass, field
from threading import Event

from napari_uandme.data.settings import FineTuning


@dataclass(frozen=True)
class Budget(FineTuning):
    """Minutes from now, or else a number of training steps, which with the seed is repeatable."""

    start: float = field(default_factory=time.monotonic)
    stopped: Event = field(default_factory=Event)

    @property
    def seconds_left(self) -> float:
        return self.start + 60 * self.minutes - time.monotonic()

    @property
    def spent(self) -> float:
        """The share of the minutes that has passed."""
        return 1 - self.seconds_left / (60 * self.minutes)
