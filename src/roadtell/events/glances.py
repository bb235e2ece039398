"""How long a driver's eyes have been off the road: at a stretch, and in all over the last half minute."""

from collections import deque
from dataclasses import dataclass, replace

from roadtell.events.types import Stretch


@dataclass(frozen=True)
class DistractionLimits:
    """Published rules time the gaze. These time activities that take it off the road, which is not the same."""

    long_s: float = 3.0  # Euro NCAP's long distraction
    critical_s: float = 6.0  # by when the EU's 2023/2590 wants a warning even at low speed
    accumulated_s: float = 10.0  # this and the next are Euro NCAP's short distraction
    accumulated_within_s: float = 30.0
    phone_s: float = 3.0  # in the hand or at the ear, pauses included
    call_s: float = 2.0  # any shorter, and a hand at the ear was not on a call


class Glances:
    def __init__(self, limits: DistractionLimits) -> None:
        self._limits = limits
        self._glances: deque[Stretch] = deque()

    def add(self, start_s: float, end_s: float) -> float:
        """Count a time with the eyes off the road, and return how long they have been off without a break."""
        if self._glances and self._glances[-1].end_s >= start_s:
            start_s = self._glances.pop().start_s
        self._glances.append(Stretch(start_s, end_s))
        while self._glances[0].end_s <= end_s - self._limits.accumulated_within_s:
            self._glances.popleft()
        return end_s - start_s

    def accumulated(self) -> tuple[float, float]:
        """When the recent glances began, and their sum. One that is long enough by itself is another event."""
        since_s = self._glances[-1].end_s - self._limits.accumulated_within_s
        short = [one for one in self._glances if one.end_s - one.start_s < self._limits.accumulated_s]
        short = [replace(one, start_s=max(one.start_s, since_s)) for one in short]
        return min((one.start_s for one in short), default=since_s), sum(one.end_s - one.start_s for one in short)
