"""Picks the pictures at which road models are stepped."""

import math

from roadtell.road.behaviour.settings import STEP_S

_SLACK = 0.1  # of a step, for timestamps that fall just short


class StepClock:
    def __init__(self) -> None:
        self._step: int | None = None

    def steps_due(self, time_s: float) -> int:
        """Usually 0 or 1; more in a video with fewer than five pictures a second."""
        step = math.floor(time_s / STEP_S + _SLACK)
        due = 1 if self._step is None else step - self._step
        self._step = step
        return due
