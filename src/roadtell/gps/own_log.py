"""When a video starts, by the clock of a log that is known to be that video's."""

import numpy as np

from roadtell.gps.log import DAY_S, Log, Unusable
from roadtell.gps.zones import ZONES_S, cannot_tell, likely_zones_s

SAME_LENGTH_S = 3.0  # a log that is this near to the video's length was written along with it
CLOCK_SLACK_S = 15.0  # how far off a camera's clock is taken to be, if it is set at all


def start_in_own_log(log: Log, started_s: float | None, duration_s: float) -> float:
    """`started_s` is by the camera's clock."""
    first_s, last_s = _span_s(log, duration_s)
    length_s = last_s - first_s

    def fits(start_s: float) -> bool:
        """One of the two lies within the other, or nearly."""
        shorter_s = min(length_s, duration_s)
        overlap_s = min(last_s, start_s + duration_s) - max(first_s, start_s)
        return overlap_s >= shorter_s - max(CLOCK_SLACK_S, 0.2 * shorter_s)

    if started_s is not None and log.camera_lead_s is not None and fits(started_s - log.camera_lead_s):
        return started_s - log.camera_lead_s
    if abs(length_s - duration_s) <= SAME_LENGTH_S:
        return first_s
    lengths = f"it lasts {length_s:.0f} s and the video {duration_s:.0f} s"
    if started_s is None:
        raise Unusable(f"cannot tell how it lines up: {lengths}, whose start time is not known")
    starts_s = {zone_s: started_s - zone_s for zone_s in (*ZONES_S, log.zone_s or 0.0)}
    if not log.has_dates:
        middle_s = (first_s + last_s) / 2
        starts_s = {zone_s: at_s + DAY_S * round((middle_s - at_s) / DAY_S) for zone_s, at_s in starts_s.items()}
    starts_s = {zone_s: start_s for zone_s, start_s in starts_s.items() if fits(start_s)}
    if not starts_s:
        raise Unusable(f"its times do not cover this video ({lengths}; is the camera's clock wrong?)")
    start_s = _only_start_s(starts_s, log)
    if length_s > duration_s:
        return start_s
    # A log that lacks one end, as after a late first fix, shows the clock's error at the other.
    flush_s = min(first_s, last_s - duration_s, key=lambda at_s: abs(at_s - start_s))
    return flush_s if abs(flush_s - start_s) <= CLOCK_SLACK_S else start_s


def _span_s(log: Log, duration_s: float) -> tuple[float, float]:
    """From the first report to a beat after the last, without the wild times of a receiver that has just woken."""
    reported_s = log.reported_s
    part = np.cumsum(np.diff(reported_s, prepend=reported_s[0]) > max(duration_s, DAY_S / 2))
    reported_s = reported_s[part == part[reported_s.searchsorted(log.times_s[len(log.times_s) // 2])]]
    beat_s = float(np.median(np.diff(log.times_s))) if len(log.times_s) > 1 else 1.0
    return float(reported_s[0]), float(reported_s[-1]) + min(beat_s, CLOCK_SLACK_S)


def _only_start_s(starts_s: dict[float, float], log: Log) -> float:
    """Of the starts under each zone that fits, the one that is left by the strongest clue."""
    if log.zone_s is not None and log.zone_s in starts_s:
        return starts_s[log.zone_s]
    likely_s = [zone_s for zone_s in likely_zones_s(float(log.longitudes[0])) if zone_s in starts_s]
    zones_s = likely_s or list(starts_s)
    if len({starts_s[zone_s] for zone_s in zones_s}) > 1:
        raise Unusable(cannot_tell(zones_s))
    return starts_s[zones_s[0]]
