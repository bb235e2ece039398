import time
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from roadtell.events.braking import BrakingLimits, harsh_braking
from roadtell.events.types import Agent
from roadtell.gps.fixes import Fixes
from roadtell.gps.route import derived_speeds_mps

TICK_S = 0.05
LEG_S = 60  # of a simulated drive: pull away, cruise, and brake at BRAKES_AT_S
BRAKES_AT_S = 40


def fixes_of(speeds_mps, rate_hz=1, true_mps=None):
    speeds_mps = np.array(speeds_mps, float)
    true_mps = speeds_mps if true_mps is None else np.array(true_mps, float)
    north_m = (np.cumsum(true_mps) - true_mps / 2) / rate_hz
    times_s = np.arange(len(speeds_mps)) / rate_hz
    return Fixes("x.gpx", times_s, 48 + north_m / 111_195, np.full(len(times_s), 11.0), speeds_mps)


def events_in(fixes, **limits):
    return harsh_braking(fixes, "a.mp4", BrakingLimits(**limits))


def test_a_hard_stop():
    (event,) = events_in(fixes_of([20] * 5 + [18, 13, 9, 5, 1] + [0] * 5))
    assert (event.video, event.camera, event.label, event.severity) == ("a.mp4", "road", "harsh_braking", "warning")
    assert (event.agent, event.target, event.confidence) == (Agent(None, "ego", None), None, 1.0)
    assert (event.start_s, event.peak_s, event.end_s, event.raised_s) == (4, 5.5, 9, 11)
    assert event.evidence == {"braking_mps2": 5, "ego_speed_kmh": 72, "final_speed_kmh": 3.6}


def test_each_limit_counts():
    fixes = fixes_of([20] * 5 + [15, 10] + [10] * 5)
    assert [event.severity for event in events_in(fixes, critical_braking_mps2=5)] == ["critical"]
    for limit in ({"warning_braking_mps2": 5.1}, {"least_speed_kmh": 73}, {"least_speed_lost_kmh": 37}):
        assert events_in(fixes, **limit) == []


def test_easing_off_and_braking_again_is_one_stop():
    (event,) = events_in(fixes_of([30] * 5 + [26, 22, 21, 20, 13, 6, 0] + [0] * 5))
    assert (event.start_s, event.end_s, event.severity) == (4, 11, "critical")


def test_a_dropout_just_before_a_stop_does_not_hide_it():
    true_mps = [20] * 8 + [15, 10, 5] + [0] * 5
    assert len(events_in(fixes_of([*true_mps[:5], 0, *true_mps[6:]], true_mps=true_mps))) == 1


@pytest.mark.parametrize(
    ("middle", "true_mps"),
    [
        ([0, 20], 20),
        ([14, 8, 20], None),
        ([12] * 5, None),  # a jump
        ([15, 10, 5, 0, 0, 0, 0, 0], 20),  # the speed fades, and the car drives on
        ([15, 10, 5, np.nan, np.nan, np.nan, 5], None),  # into a tunnel
        ([6, 0], None),
        ([28, 24, 20], 20),
    ],
)
def test_a_glitch_is_no_event(middle, true_mps):
    speeds_mps = [20] * 6 + middle + middle[-1:] * 6
    assert events_in(fixes_of(speeds_mps, true_mps=true_mps and [true_mps] * len(speeds_mps))) == []


@pytest.mark.parametrize("seam", [[7, 7, 9], [7, 9, 10]], ids=["repeated", "skipped"])
def test_a_seam_during_ordinary_braking_is_no_event(seam):
    true = fixes_of([25] * 5 + list(np.arange(25, 0, -2.5)) + [0] * 5)
    rows = [*range(7), *seam, *range(seam[-1] + 1, 20)]
    columns = true.latitudes[rows], true.longitudes[rows], true.speeds_mps[rows]
    assert events_in(Fixes("x.gpx", true.times_s[: len(rows)], *columns)) == []


@pytest.mark.parametrize("speeds_mps", [[], [20], [np.nan] * 9, [20, 20, 20, 15, 10]])
def test_too_little_is_no_event(speeds_mps):
    assert events_in(fixes_of(speeds_mps)) == []


def simulated_drive(seed, legs, rate_hz, is_derived):
    """A noisy receiver's fixes, and which legs end in harsh braking. Each leg has one fault while cruising."""
    random = np.random.default_rng(seed)
    is_harsh = random.random(legs) < 0.25
    braking_mps2 = np.where(is_harsh, random.uniform(4.5, 8, legs), random.uniform(1, 2.8, legs))[:, None]
    top_mps = random.uniform(12, 30, (legs, 1))
    of_leg_s = np.arange(0, LEG_S, TICK_S)
    braked_s = (of_leg_s - BRAKES_AT_S - random.random((legs, 1))).clip(0)
    top_mps = np.minimum(top_mps, 17 * braking_mps2)  # so that it has stopped when the next leg starts
    true_mps = np.minimum(2.5 * of_leg_s, top_mps - braking_mps2 * braked_s).clip(0).ravel()
    true_mps = np.convolve(true_mps, np.full(8, 1 / 8), "same")  # brakes take 0.4 s to bite
    every = round(1 / rate_hz / TICK_S)
    north_m, speeds_mps = (np.cumsum(true_mps) * TICK_S)[::every], true_mps[::every]
    count = len(north_m)
    times_s = np.arange(count) / rate_hz
    keep = np.exp(-1 / rate_hz / 30)  # positions wander by 3 m over half a minute, and jitter by 0.7 m
    metres = lfilter([3 * np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=(2, count)))
    metres += random.normal(0, 0.7, (2, count))
    metres[0] += north_m
    speeds_mps = np.abs(speeds_mps + random.normal(0, 0.2, count))
    has_fix = random.random(count) > 0.01
    for leg, fault in enumerate(random.integers(6, size=legs)):
        at = round((leg * LEG_S + random.uniform(15, 25)) * rate_hz)
        lost = slice(at, at + 8 * rate_hz)
        if fault == 0:
            speeds_mps[at] = 0
        elif fault == 1:
            metres[:, at] += random.normal(0, 20, 2)
        elif fault == 2:
            has_fix[lost] = False
        elif fault == 3:  # frozen in a tunnel
            speeds_mps[lost], metres[:, lost] = 0, metres[:, [at]]
        elif fault == 4:  # fading in one
            speeds_mps[lost] = (speeds_mps[at] - 6 * (times_s[lost] - times_s[at])).clip(0)
        else:
            speeds_mps[at], metres[:, at] = speeds_mps[at - 1], metres[:, at - 1]
    latitudes, longitudes = metres[:, has_fix] / 111_195
    fixes = Fixes("x.gpx", times_s[has_fix], latitudes, longitudes, speeds_mps[has_fix])
    if is_derived:
        speeds_mps = derived_speeds_mps(fixes.times_s, latitudes, longitudes)
        fixes = replace(fixes, speeds_mps=speeds_mps, speed_is_derived=True)
    return fixes, is_harsh


@pytest.mark.parametrize(
    ("rate_hz", "is_derived", "least_share"), [(1, False, 0.97), (5, False, 0.97), (1, True, 0.8), (5, True, 0.9)]
)
def test_ten_hours_of_noisy_driving(rate_hz, is_derived, least_share):
    fixes, is_harsh = simulated_drive(0, 600, rate_hz, is_derived)
    began = time.process_time()
    events = events_in(fixes)
    took_s = time.process_time() - began
    legs = {int(event.peak_s // LEG_S) for event in events if event.peak_s % LEG_S > BRAKES_AT_S}
    found = int(is_harsh[list(legs)].sum())
    print(f"{rate_hz} Hz, derived {is_derived}: {found}/{is_harsh.sum()}, {len(events) - found} false, {took_s:.2f} s")
    assert found >= least_share * is_harsh.sum()
    assert len(events) == found
    assert all((event.confidence < 1) == is_derived for event in events)
    assert took_s < 2
