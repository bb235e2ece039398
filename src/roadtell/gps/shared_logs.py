"""When a video starts, by the clock of logs that do not name it, such as a phone's log of the day."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roadtell.arrays import Bools, Floats
from roadtell.gps.log import DAY_S, Log
from roadtell.gps.zones import likely_zones_s

_PAUSE_S = 120.0  # a phone writes nothing while it stands at a light
_SIBLING_SLACK_S = 300.0  # a log is started by hand, a little after the camera
_DRIVING_MPS = 4.0
_LEAST_VIDEOS_IN_MOTION = 3
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Outline:
    """Enough of a log to choose it by, and small enough to keep for every log."""

    path: Path
    logged_s: Floats  # rows of start and end
    driven_s: Floats
    stated_zone_s: float | None
    likely_zones_s: list[float]

    @classmethod
    def of(cls, path: Path, log: Log) -> Outline:
        driven_s = _stretches_s(log.times_s[log.speeds_mps > _DRIVING_MPS])
        return cls(path, _stretches_s(log.times_s), driven_s, log.zone_s, likely_zones_s(float(log.longitudes[0])))

    def overlap_s(self, start_s: float, duration_s: float) -> float:
        return float(np.diff(self.logged_s.clip(start_s, start_s + duration_s)).sum())


@dataclass(frozen=True)
class Match:
    path: Path
    zone_s: float


def matches(outlines: list[Outline], started_s: float, duration_s: float, siblings_s: Floats | None) -> list[Match]:
    """One if it is decided, none if no log covers the video, and else one for each zone under which a log does.

    `siblings_s` are the times in the names of the videos in its folder. It is None if `started_s` is not from a name,
    but from the container, where it may be UTC whatever the camera shows.
    """
    by_zone: defaultdict[float, list[Outline]] = defaultdict(list)
    for outline in outlines:
        if outline.logged_s[0, 0] - DAY_S < started_s < outline.logged_s[-1, 1] + DAY_S:
            for zone_s in _zones_s(outline, is_from_name=siblings_s is not None):
                by_zone[zone_s].append(outline)
    found: dict[float, Outline] = {}
    for zone_s, candidates in by_zone.items():
        overlaps_s = [outline.overlap_s(started_s - zone_s, duration_s) for outline in candidates]
        if max(overlaps_s) > 0:
            found[zone_s] = candidates[int(np.argmax(overlaps_s))]
    if found and siblings_s is not None:
        if stated := [Match(log.path, zone_s) for zone_s, log in found.items() if log.stated_zone_s == zone_s]:
            return stated
        # Only that day's, since the clock may have been reset on another.
        chosen_s = _zone_of_siblings_s(by_zone, siblings_s[np.abs(siblings_s - started_s) < DAY_S / 2])
        if chosen_s is not None:
            return [Match(found[chosen_s].path, chosen_s)] if chosen_s in found else []
        if len(found) == 1:  # but other videos claim the log under other zones
            (outline,) = found.values()
            return [Match(outline.path, zone_s) for zone_s in outline.likely_zones_s]
    return [Match(outline.path, zone_s) for zone_s, outline in found.items()]


def _zones_s(outline: Outline, is_from_name: bool) -> list[float]:
    if outline.stated_zone_s is None:
        return outline.likely_zones_s
    return [outline.stated_zone_s] if is_from_name else [outline.stated_zone_s, 0.0]


def _zone_of_siblings_s(by_zone: dict[float, list[Outline]], siblings_s: Floats) -> float | None:
    """A camera has one zone, so it must account for all the videos that any zone accounts for."""
    driven = {zone: _within([log.driven_s for log in logs], siblings_s - zone) for zone, logs in by_zone.items()}
    logged = {zone: _within([log.logged_s for log in logs], siblings_s - zone) for zone, logs in by_zone.items()}
    # A log of a whole day covers every video under every zone, but it moves only during the right ones.
    for covered, least in ((driven, _LEAST_VIDEOS_IN_MOTION), (logged, 1)):
        total = np.any(list(covered.values()), axis=0).sum()
        zones_s = [zone_s for zone_s, videos in covered.items() if videos.sum() >= max(_NEARLY_ALL * total, least)]
        if len(zones_s) == 1:
            return zones_s[0]
    return None


def _within(stretches_s: list[Floats], times_s: Floats) -> Bools:
    starts_s, ends_s = np.sort(np.concatenate(stretches_s), axis=0).T
    return starts_s.searchsorted(times_s + _SIBLING_SLACK_S) > ends_s.searchsorted(times_s - _SIBLING_SLACK_S)


def _stretches_s(times_s: Floats) -> Floats:
    starts = np.diff(times_s, prepend=-np.inf) > _PAUSE_S
    return np.column_stack([times_s[starts], times_s[np.roll(starts, -1)]])
