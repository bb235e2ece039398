"""When a source's packets count as having arrived, and when its pictures were taken."""

import math

_LONGEST_WAIT_S = 10.0
_DRIFT_S, _SLEW, _LEAP_S = 0.25, 0.01, 5.0


class Pace:
    """Holds packets back to a speed. At 1 it plays a recording.

    A pipe may hold a recording or a camera's backlog. A little above 1, one is kept up with and the other cleared.
    """

    def __init__(self, speed: float, interval_s: float) -> None:
        self._speed, self._interval_s = speed, interval_s
        self._due_s: float | None = None
        self._stamp_s: float | None = None

    def due_s(self, stamp_s: float | None, now_s: float) -> float:
        step_s = self._interval_s if stamp_s is None or self._stamp_s is None else stamp_s - self._stamp_s
        due_s = now_s if self._due_s is None else self._due_s + min(max(step_s, 0), _LONGEST_WAIT_S) / self._speed
        # A recording does not wait for a slow reader, and a live packet is not due before it has come.
        self._due_s, self._stamp_s = due_s if self._speed == 1 else max(due_s, now_s), stamp_s
        return self._due_s

    def restart(self) -> None:
        self._due_s = None


class SteeredClock:
    """A camera's timestamps, kept near this machine's clock so that two cameras agree for days. It always advances."""

    def __init__(self) -> None:
        self._offset_s: float | None = None
        self._time_s = -math.inf

    def reconnect(self) -> None:
        self._offset_s = None

    def time_s(self, stamp_s: float, arrived_s: float) -> float:
        if self._offset_s is None or arrived_s - stamp_s - self._offset_s > _LEAP_S:
            self._offset_s = arrived_s - stamp_s
        elif abs(error_s := arrived_s - stamp_s - self._offset_s) > _DRIFT_S:
            # Gently, since a burst from the network says nothing of when its pictures were taken.
            self._offset_s += math.copysign(_SLEW * max(stamp_s + self._offset_s - self._time_s, 0), error_s)
        if stamp_s + self._offset_s <= self._time_s:
            self._offset_s = self._time_s + 1e-3 - stamp_s
        self._time_s = stamp_s + self._offset_s
        return self._time_s
