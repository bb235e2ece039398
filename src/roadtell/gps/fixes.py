"""Where a vehicle was, and how fast it went, during one video."""

import math
from dataclasses import dataclass

import numpy as np

from roadtell.arrays import Floats

MAX_GAP_S = 3.5  # between two fixes; over more, as in a tunnel, nothing is known
HOLD_S = 1.0  # a receiver reports once a second, so a video's ends lie up to this far from a fix


@dataclass(frozen=True)
class Fixes:
    source: str  # the name of the sidecar, or "embedded"
    times_s: Floats  # from the video's first picture, strictly rising; a few may lie before it or after its end
    latitudes: Floats  # degrees north
    longitudes: Floats  # degrees east
    speeds_mps: Floats  # NaN where unknown
    speed_is_derived: bool = False  # from the positions, which is far noisier than a receiver's own

    def speed_at(self, time_s: float) -> float:
        """NaN where it is not known."""
        return self._at(time_s, self.speeds_mps)

    def position_at(self, time_s: float) -> tuple[float, float] | None:
        latitude, longitude = self._at(time_s, self.latitudes), self._at(time_s, self.longitudes, 360.0)
        return None if math.isnan(latitude) else (round(latitude, 6), round((longitude + 180) % 360 - 180, 6))

    def _at(self, time_s: float, values: Floats, period: float | None = None) -> float:
        after = int(self.times_s.searchsorted(time_s))
        near = slice(max(after - 1, 0), after + 1)
        times_s, values = self.times_s[near], values[near]
        if len(times_s) == 2 and times_s[1] - times_s[0] <= MAX_GAP_S:
            return float(np.interp(time_s, times_s, np.unwrap(values, period=period) if period else values))
        nearest = int(np.abs(times_s - time_s).argmin())
        return float(values[nearest]) if abs(times_s[nearest] - time_s) <= HOLD_S else math.nan
