"""From a file's timestamps to seconds that start at 0 and always advance."""

import math

# A picture this share of a slot early still counts as on time, so rounded timestamps do not leave slots empty.
_SLOT_TOLERANCE = 0.12
_MOST_EARLY_S = 0.025  # any more would pick the picture just before a keyframe, which is the dearest to decode
_RESTART_S = 1.0
_SMALLEST_STEP_S = 1e-3


def slot(time_s: float, rate_hz: float) -> int:
    """Which of the intervals of 1 / `rate_hz` seconds a picture belongs to."""
    return math.floor(time_s * rate_hz + min(_SLOT_TOLERANCE, _MOST_EARLY_S * rate_hz))


class Clock:
    """Takes the timestamp of each picture in display order.

    Where one is missing or does not advance, the picture follows the last at the usual interval. Where they restart,
    or leap by more than `max_gap_s`, as in recordings joined end to end, the time carries on without a break.
    """

    def __init__(self, interval_s: float, max_gap_s: float) -> None:
        self.index = -1
        self.time_s = 0.0
        self.origin_s = 0.0  # the timestamp that stands for time 0
        self.interval_s = interval_s
        self.max_gap_s = max_gap_s
        self._stamp_s: float | None = None

    @property
    def end_s(self) -> float:
        """When the latest picture leaves the screen."""
        return self.time_s + self.interval_s if self.index >= 0 else 0.0

    def tick(self, stamp_s: float | None) -> None:
        time_s = self.end_s
        if stamp_s is not None:
            if self._stamp_s is None or not -_RESTART_S < stamp_s - self._stamp_s <= self.max_gap_s:
                self.origin_s = stamp_s - time_s
            elif stamp_s > self._stamp_s:
                time_s = max(stamp_s - self.origin_s, self.time_s + _SMALLEST_STEP_S)
            self._stamp_s = stamp_s
        self.index += 1
        self.time_s = time_s
