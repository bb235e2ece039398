"""Decides when a flickering score counts as on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roadtell.arrays import Floats
from roadtell.events.severity import SeverityLimits


@dataclass(frozen=True)
class PolicySettings:
    confirm_steps: int = 2  # in a row at or above the threshold
    release_share: float = 0.6  # of the threshold, below which a manoeuvre has stopped
    rejoin_s: float = 2.0  # the same vehicle doing the same again within this long is still the same manoeuvre
    rejoin_pass_s: float = 6.0  # a slow pass stalls and goes on
    severity: SeverityLimits = field(default_factory=SeverityLimits)


class Trigger:
    def __init__(self, thresholds: Sequence[float], settings: PolicySettings) -> None:
        self._thresholds, self._settings = np.array(thresholds), settings
        self._runs: dict[tuple[int, int], int] = {}

    def update(self, ids: Sequence[int], values: Floats) -> list[tuple[int, int]]:
        """The rows and columns of `values` that are on. `ids` says who each row is."""
        runs, on = {}, []
        for row, column in np.argwhere(values >= self._settings.release_share * self._thresholds).tolist():
            before = self._runs.get((ids[row], column), 0)
            if values[row, column] >= self._thresholds[column] or before >= self._settings.confirm_steps:
                runs[ids[row], column] = before + 1
                if before + 1 >= self._settings.confirm_steps:
                    on.append((row, column))
        self._runs = runs
        return on

    def reset(self) -> None:
        self._runs = {}
