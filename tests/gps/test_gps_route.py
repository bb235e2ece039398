import numpy as np
import pytest

from roadtell.gps.route import distance_m, local_metres

TIMES_S = np.arange(601.0)


def distance(north_m, speed_mps, times_s=TIMES_S, east_m=0.0):
    ones = np.ones(len(times_s))
    return distance_m(times_s, north_m / 111_195 * ones, 11 + east_m / 111_195 * ones, speed_mps * ones)


def test_local_metres_cross_the_date_line():
    east_m, north_m = local_metres(np.array([60.0, 60.001]), np.array([179.999, -179.999]))
    assert [*east_m, *north_m] == pytest.approx([0, 111.2, 0, 111.2], abs=0.1)


@pytest.mark.parametrize("speed_mps", [np.nan, 0.7])
def test_standing_adds_nothing(speed_mps):
    north_m, east_m = np.random.default_rng(0).normal(0, 2, (2, 601))
    assert distance(north_m, speed_mps, east_m=east_m) < 5


@pytest.mark.parametrize("speed_mps", [np.nan, 15.0])
def test_glitches_add_nothing(speed_mps):
    north_m, speeds_mps = 15 * TIMES_S, np.full(601, speed_mps)
    north_m[100] += 150
    north_m[300:] += 50_000
    speeds_mps[[200, 400]] *= [0, 6]
    assert distance(north_m, speeds_mps) == pytest.approx(9000, rel=0.005)


@pytest.mark.parametrize("speed_mps", [np.nan, 15.0])
def test_a_gap_adds_nothing(speed_mps):
    times_s = np.delete(TIMES_S, slice(201, 300))
    assert distance(15 * times_s, speed_mps, times_s) == pytest.approx(7500, rel=0.005)


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_fixes_make_no_distance(count):
    assert distance(0.0, 15.0, TIMES_S[:count]) == 0
