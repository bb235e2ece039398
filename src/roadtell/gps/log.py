"""What a GPS log holds, whatever its format, on the log's own clock."""

import math
from array import array
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from roadtell.arrays import Bools, Floats, Ints
from roadtell.errors import RoadtellError
from roadtell.gps.fixes import Fixes
from roadtell.gps.route import MAX_SPEED_MPS, derived_speeds_mps

MARGIN_S = 3.0  # kept before a video and after it
MAX_RATE_HZ = 5
HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
KNOT_MPS = 1852 / 3600
_MAX_SPEED_FACTOR = 1.5  # between stated speeds and the positions'; the nearest wrong unit, mph for km/h, makes 1.6


class Unusable(RoadtellError):
    """Why a source gives a video no fixes. Whoever catches it adds the source's name."""


@dataclass(frozen=True)
class Log:
    times_s: Floats  # strictly rising, and never empty
    latitudes: Floats
    longitudes: Floats
    speeds_mps: Floats
    speed_is_derived: bool
    reported_s: Floats  # when the receiver wrote anything, with a fix or without; sorted
    has_dates: bool = True  # or else the times count from some midnight
    zone_s: float | None = None  # local time less the log's, if it says
    camera_lead_s: float | None = None  # the camera's clock less the log's, if it says

    def cut(self, source: str, start_s: float, duration_s: float) -> Fixes:
        """The fixes of a video whose first picture is at `start_s` by this log's clock."""
        first, last = self.times_s.searchsorted([start_s - MARGIN_S, start_s + duration_s + MARGIN_S + 1e-3])
        if first >= last:
            raise Unusable("its times do not cover this video")
        times_s = np.round(self.times_s[first:last] - start_s, 3)
        # Copies, because a view would keep the whole log in memory.
        columns = (column[first:last].copy() for column in (self.latitudes, self.longitudes, self.speeds_mps))
        latitudes, longitudes, speeds_mps = columns
        return Fixes(source, times_s, latitudes, longitudes, speeds_mps, self.speed_is_derived)


class Readings:
    """Collects what a parser finds, in the file's order and unchecked."""

    def __init__(self) -> None:
        self._values = array("d")

    def __len__(self) -> int:
        return len(self._values) // 4

    def add(
        self, time_s: float, latitude: float = math.nan, longitude: float = math.nan, speed_mps: float = math.nan
    ) -> None:
        """With no position, it only tells that the receiver was running."""
        self._values.extend((time_s, latitude, longitude, speed_mps))

    def log(self) -> Log:
        rows = np.array(self._values).reshape(-1, 4)
        rows = rows[np.abs(rows[:, 0]) < 1e12]
        rows[:, 0] = rows[:, 0].round(3)
        reported_s = np.unique(rows[:, 0])
        rows = rows[_is_on_earth(rows[:, 1], rows[:, 2])]
        if not len(rows):
            raise Unusable("it holds no fix")
        rows = rows[_in_order(rows[:, 0])]
        times_s, latitudes, longitudes, stated_mps = rows[_thinned(rows[:, 0])].T.copy()
        stated_mps[~((stated_mps >= 0) & (stated_mps <= MAX_SPEED_MPS))] = np.nan
        derived_mps = derived_speeds_mps(times_s, latitudes, longitudes)
        is_derived = not _can_be_trusted(stated_mps, derived_mps)
        return Log(times_s, latitudes, longitudes, derived_mps if is_derived else stated_mps, is_derived, reported_s)


def epoch_s(moment: datetime) -> float:
    """A time with no zone is counted as if it were UTC, and never by this computer's zone."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def number(text: str) -> float:
    """NaN for a field that is empty or damaged."""
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def _is_on_earth(latitudes: Floats, longitudes: Floats) -> Bools:
    """A receiver with no fix may write 0, 0."""
    return (np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 180) & ((latitudes != 0) | (longitudes != 0))


def _in_order(times_s: Floats) -> Ints:
    """The rows to keep. A lone time out of order is wrong, but whole stretches may be stored in any order."""
    before, own, after = times_s[:-2], times_s[1:-1], times_s[2:]
    stray = np.flatnonzero((before < after) & ((own < before) | (own > after))) + 1
    rows = np.delete(np.arange(len(times_s)), stray)
    return rows[np.unique(times_s[rows], return_index=True)[1]]


def _thinned(times_s: Floats) -> Ints:
    if len(times_s) < 2 or np.median(np.diff(times_s)) > 0.9 / MAX_RATE_HZ:
        return np.arange(len(times_s))
    # The quarter keeps an even beat off the edges of the slots.
    return np.unique(np.floor((times_s - times_s[0]) * MAX_RATE_HZ + 0.25), return_index=True)[1]


def _can_be_trusted(stated_mps: Floats, derived_mps: Floats) -> bool:
    """Not if most are missing, nor if they are in another unit than the format's, or always zero."""
    known = ~np.isnan(stated_mps)
    if known.mean() < 0.5:
        return False
    driving = known & (derived_mps > 5)
    if driving.sum() < max(10, 0.1 * known.sum()):  # so few may be a parked receiver's jumps
        return True
    return bool(1 / _MAX_SPEED_FACTOR < np.median(stated_mps[driving] / derived_mps[driving]) < _MAX_SPEED_FACTOR)
