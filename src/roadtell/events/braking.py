"""Harsh braking of the camera's own vehicle, from its GPS speed."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from roadtell.arrays import Bools
from roadtell.events.severity import rounded
from roadtell.events.types import Agent, Event
from roadtell.gps.fixes import Fixes
from roadtell.gps.route import apart_m
from roadtell.road.labels import HARSH_BRAKING

# What a car can do, and so what tells a manoeuvre from a receiver's fault.
_MAX_BRAKING_MPS2 = 12.0
_MAX_PULLING_MPS2 = 4.5
_NOISE_MPS = 1.0
_SPIKE_MPS = 3.0
_LEAP_M = 25.0  # in one step from standing still
_SMOOTHING_S = 0.6  # or a fast receiver's many fixes would give noise as many chances
_MAX_STEP_S = 2.5  # one fix may be missing
_MAX_SHARE_OF_ONE_STEP = 0.85  # of the speed lost; more is a receiver that jumps
_CONTEXT_S = 2.0  # before and after, in which the speed must be sound too
_SAME_STOP_S = 5.0
_DERIVED_NOISE_MPS2 = 0.8  # about what jitter of a metre adds to ordinary braking
_DERIVED_CONFIDENCE = 0.6


@dataclass(frozen=True)
class BrakingLimits:
    warning_braking_mps2: float = 3.5
    critical_braking_mps2: float = 6.0
    least_speed_kmh: float = 20.0  # before braking
    least_speed_lost_kmh: float = 15.0


@dataclass(frozen=True)
class _Braking:
    start_s: float
    peak_s: float
    end_s: float
    raised_s: float
    peak_mps2: float
    before_mps: float
    after_mps: float


def harsh_braking(fixes: Fixes, video: str, limits: BrakingLimits) -> list[Event]:
    fixes = _without_glitches(fixes)
    times_s, speeds_mps = fixes.times_s, fixes.speeds_mps
    if len(times_s) < 4:
        return []
    window_s = 2.0 if fixes.speed_is_derived else 1.0
    middles_s = (times_s[:-1] + times_s[1:]) / 2
    smooth_mps = uniform_filter1d(speeds_mps, max(round(_SMOOTHING_S / np.median(np.diff(times_s))), 1))
    earlier_mps, later_mps = (np.interp(middles_s + side * window_s / 2, times_s, smooth_mps) for side in (-1, 1))
    braking_mps2 = (earlier_mps - later_mps) / window_s  # for each step from one fix to the next
    doubt_mps2 = _DERIVED_NOISE_MPS2 if fixes.speed_is_derived else 0.0
    harsh = np.flatnonzero(braking_mps2 >= limits.warning_braking_mps2 + doubt_mps2)
    edges = np.flatnonzero(np.diff(braking_mps2 >= limits.warning_braking_mps2 / 2, prepend=False, append=False))
    runs = edges.reshape(-1, 2)
    found = []
    for first, last in runs[np.diff(harsh.searchsorted(runs))[:, 0] > 0]:
        peak = first + int(braking_mps2[first:last].argmax())
        braking = _Braking(
            start_s=float(times_s[first]),
            peak_s=float(middles_s[peak]),
            end_s=float(times_s[last]),
            raised_s=float(min(times_s[last] + _CONTEXT_S, times_s[-1])),
            peak_mps2=float(braking_mps2[peak]),
            before_mps=float(speeds_mps[first]),
            after_mps=float(speeds_mps[last]),
        )
        if _is_sound(fixes, braking) and _loses_enough(fixes, braking, limits):
            found.append(braking)
    stops = (stop for stop in _one_for_each_stop(found) if 3.6 * stop.before_mps >= limits.least_speed_kmh)
    return [_event(stop, video, limits, fixes.speed_is_derived) for stop in stops]


def _without_glitches(fixes: Fixes) -> Fixes:
    fixes = _rows(fixes, ~np.isnan(fixes.speeds_mps) & ~_is_frozen(fixes))
    # A fix written again, as at a file's seam, crams two steps' change into the next.
    same = (np.diff([fixes.latitudes, fixes.longitudes, fixes.speeds_mps], prepend=np.nan) == 0).all(axis=0)
    fixes = _rows(fixes, ~(same & ~np.roll(same, 1) & (fixes.speeds_mps > _NOISE_MPS)))
    rise_mps, fall_mps = np.diff(fixes.speeds_mps, prepend=np.nan), -np.diff(fixes.speeds_mps, append=np.nan)
    spike = (np.minimum(rise_mps, fall_mps) > _SPIKE_MPS) | (np.maximum(rise_mps, fall_mps) < -_SPIKE_MPS)
    return _rows(fixes, ~spike)


def _is_frozen(fixes: Fixes) -> Bools:
    """In a tunnel some receivers repeat their last position, which looks like a stop until they leap to the exit."""
    rows = np.arange(len(fixes.times_s))
    steps_m = apart_m(fixes.latitudes, fixes.longitudes, np.maximum(rows - 1, 0), rows)
    leaps = (steps_m > _LEAP_M) & (np.diff(fixes.times_s, prepend=-np.inf) <= _MAX_STEP_S)
    moves = np.flatnonzero(steps_m > 0)
    return (steps_m == 0) & np.append(leaps[moves], False)[moves.searchsorted(rows)]


def _rows(fixes: Fixes, rows: Bools | slice) -> Fixes:
    columns = fixes.times_s[rows], fixes.latitudes[rows], fixes.longitudes[rows], fixes.speeds_mps[rows]
    return Fixes(fixes.source, *columns, fixes.speed_is_derived)


def _between(fixes: Fixes, start_s: float, end_s: float) -> Fixes:
    """From the last fix at or before the start to the first at or after the end."""
    first, last = fixes.times_s.searchsorted([start_s + 0.01, end_s - 0.01])
    return _rows(fixes, slice(max(first - 1, 0), last + 1))


def _is_sound(fixes: Fixes, braking: _Braking) -> bool:
    """Whether a car could have done it, and the receiver followed it throughout."""
    if braking.peak_mps2 > _MAX_BRAKING_MPS2 or braking.end_s == fixes.times_s[-1]:
        return False
    around = _between(fixes, braking.start_s - _CONTEXT_S, braking.end_s + _CONTEXT_S)
    steps_s, changes_mps = np.diff(around.times_s), np.diff(around.speeds_mps)
    noise_mps = _NOISE_MPS * (2 if fixes.speed_is_derived else 1)
    return bool(
        steps_s.max() <= _MAX_STEP_S
        and (changes_mps <= _MAX_PULLING_MPS2 * steps_s + noise_mps).all()
        and (-changes_mps <= _MAX_BRAKING_MPS2 * steps_s + noise_mps).all()
        and -changes_mps.min() <= _MAX_SHARE_OF_ONE_STEP * (braking.before_mps - braking.after_mps)
        # The first finds a second that was skipped at a seam, and the second a speed that was lost while driving on.
        and not _outruns_its_speed(_between(fixes, braking.peak_s - 0.5, braking.peak_s + 0.5))
        and not _outruns_its_speed(_between(fixes, braking.end_s, braking.end_s + _CONTEXT_S))
    )


def _outruns_its_speed(fixes: Fixes) -> bool:
    by_speed_m = np.trapezoid(fixes.speeds_mps, fixes.times_s)
    slack_m = 4 + 3 * (fixes.times_s[-1] - fixes.times_s[0])  # for the noise in two positions
    return bool(apart_m(fixes.latitudes, fixes.longitudes, 0, -1) > 1.2 * by_speed_m + slack_m)


def _loses_enough(fixes: Fixes, braking: _Braking, limits: BrakingLimits) -> bool:
    """By the seconds before and after too, since noise falls from a high fix to a low one and comes back."""
    before_mps = float(np.median(_between(fixes, braking.start_s - _CONTEXT_S, braking.start_s).speeds_mps))
    after_mps = float(np.median(_between(fixes, braking.end_s, braking.end_s + _CONTEXT_S).speeds_mps))
    lost_mps = min(before_mps, braking.before_mps) - max(after_mps, braking.after_mps)
    return 3.6 * lost_mps >= limits.least_speed_lost_kmh * (1.5 if fixes.speed_is_derived else 1)


def _one_for_each_stop(brakings: list[_Braking]) -> list[_Braking]:
    """A driver may ease off and brake again."""
    stops = brakings[:1]
    for braking in brakings[1:]:
        stop = stops[-1]
        if braking.start_s - stop.end_s > _SAME_STOP_S or braking.before_mps > stop.after_mps + _SPIKE_MPS:
            stops.append(braking)
            continue
        hardest = max(stop, braking, key=lambda part: part.peak_mps2)
        stops[-1] = replace(
            stop, peak_s=hardest.peak_s, peak_mps2=hardest.peak_mps2, end_s=braking.end_s, after_mps=braking.after_mps
        )
    return stops


def _event(stop: _Braking, video: str, limits: BrakingLimits, is_derived: bool) -> Event:
    evidence = {
        "braking_mps2": stop.peak_mps2,
        "ego_speed_kmh": 3.6 * stop.before_mps,
        "final_speed_kmh": 3.6 * stop.after_mps,
    }
    return Event(
        video=video,
        camera="road",
        label=HARSH_BRAKING,
        start_s=round(stop.start_s, 3),
        peak_s=round(stop.peak_s, 3),
        end_s=round(stop.end_s, 3),
        confidence=_DERIVED_CONFIDENCE if is_derived else 1.0,
        severity="critical" if stop.peak_mps2 >= limits.critical_braking_mps2 else "warning",
        agent=Agent(None, "ego", None),
        target=None,
        evidence=rounded(evidence),
        raised_s=round(stop.raised_s, 3),
    )
