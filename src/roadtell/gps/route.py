"""Metres from degrees: the shape of a route, its length, and the speed along it."""

import numpy as np
from scipy.ndimage import median_filter

from roadtell.arrays import Floats, Ints

METRES_PER_DEGREE = 111_195.0  # on a sphere, which is right to 0.6%
MAX_SPEED_MPS = 100.0  # anything faster is a glitch
MAX_STEP_S = 10.0  # over a longer one, the way that was taken is not known
_STANDING_MPS = 0.5  # a receiver at rest reports up to this
_WANDER_MPS = 1.0  # and its position drifts no faster than this, over ten seconds


def local_metres(latitudes: Floats, longitudes: Floats) -> tuple[Floats, Floats]:
    """East and north of the first point, on a flat map that is true at the route's middle latitude."""
    if not len(latitudes):
        return np.zeros(0), np.zeros(0)
    middle = np.radians((latitudes.min() + latitudes.max()) / 2)
    east = np.unwrap(longitudes, period=360.0) - longitudes[0]
    return east * np.cos(middle) * METRES_PER_DEGREE, (latitudes - latitudes[0]) * METRES_PER_DEGREE


def apart_m(latitudes: Floats, longitudes: Floats, first: Ints | int, second: Ints | int) -> Floats:
    """Between pairs of nearby points, given by their rows."""
    east = (longitudes[second] - longitudes[first] + 180) % 360 - 180
    return METRES_PER_DEGREE * np.hypot(
        east * np.cos(np.radians(latitudes[first])), latitudes[second] - latitudes[first]
    )


def derived_speeds_mps(times_s: Floats, latitudes: Floats, longitudes: Floats, reach_s: float = 1.0) -> Floats:
    """From the positions `reach_s` before and after each fix, or from its neighbours if they are further off."""
    rows = np.arange(len(times_s))
    stretch = np.cumsum(np.diff(times_s, prepend=-np.inf) > MAX_STEP_S)
    reach_s += 0.05  # for a receiver's uneven beat
    before = np.minimum(times_s.searchsorted(times_s - reach_s), rows - 1).clip(min=stretch.searchsorted(stretch))
    after = np.maximum(times_s.searchsorted(times_s + reach_s) - 1, rows + 1)
    after = after.clip(max=stretch.searchsorted(stretch, "right") - 1)
    elapsed_s = np.where(after > before, times_s[after] - times_s[before], np.nan)
    speeds_mps = apart_m(latitudes, longitudes, before, after) / elapsed_s
    return np.where(speeds_mps <= MAX_SPEED_MPS, speeds_mps, np.nan)


def distance_m(times_s: Floats, latitudes: Floats, longitudes: Floats, speeds_mps: Floats) -> float:
    """The way driven while there were fixes. A gap adds nothing, and nor does standing."""
    if len(times_s) < 2:
        return 0.0
    latitudes, longitudes = _without_spikes(latitudes), _without_spikes(np.unwrap(longitudes, period=360.0))
    speeds_mps = np.where(np.isnan(speeds_mps), derived_speeds_mps(times_s, latitudes, longitudes), speeds_mps)
    speeds_mps = _without_spikes(np.nan_to_num(speeds_mps))
    gets_nowhere = derived_speeds_mps(times_s, latitudes, longitudes, reach_s=5.0) < _WANDER_MPS
    speeds_mps[gets_nowhere | (speeds_mps < _STANDING_MPS)] = 0
    steps_s = np.diff(times_s)
    return float(np.sum(steps_s * (speeds_mps[:-1] + speeds_mps[1:]) / 2, where=steps_s <= MAX_STEP_S))


def _without_spikes(values: Floats) -> Floats:
    return median_filter(values, size=5, mode="nearest")
