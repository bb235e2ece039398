"""Decides which pictures go to the detector, the costliest step by far."""

import math

AVERAGE_HZ = 1.8
BURST = 6.0  # detections that quiet stretches may save up for a busy one
URGENT_S, USUAL_S, QUIET_S, STILL_S = 0.2, 0.5, 0.7, 1.0
_JITTER_S = 0.045


class DetectionSchedule:
    """Goes by the video's clock alone, so that results do not depend on the machine's speed."""

    def __init__(self) -> None:
        self._last_s = -math.inf
        self._credit = BURST

    def due(self, time_s: float, *, unrest: float, entering: bool, standing: bool) -> bool:
        waited_s = time_s - self._last_s
        credit = min(BURST, self._credit + waited_s * AVERAGE_HZ)
        if entering or unrest >= 0.7:
            # The last credit is kept for whatever enters next.
            interval_s = URGENT_S if credit > BURST / 2 else 1.5 * URGENT_S if entering or credit > 2 else USUAL_S
        elif unrest > 0.15:
            interval_s = USUAL_S
        else:
            interval_s = STILL_S if standing else QUIET_S
        if waited_s < interval_s - _JITTER_S or credit < 1:
            return False
        self._last_s, self._credit = time_s, credit - 1
        return True
