"""What the ego does in a scripted drive.

Each move starts at a given time and returns three more: the start and end of its main part, which other vehicles are
placed around, and the time at which the next move may begin.
"""

import numpy as np

from roadtell.simulation.plans import at
from roadtell.simulation.script import Script

Timing = tuple[float, float, float]


def _resume(script: Script, start_s: float) -> float:
    reached_s = script.ego.change_speed(start_s, script.cruise_mps * script.between(0.85, 1.05), script.between(1.5, 3))
    return start_s + 0.65 * (reached_s - start_s)


def cruise(script: Script, start_s: float) -> Timing:
    script.ego.change_speed(start_s + 2, script.cruise_mps * script.between(0.85, 1.12), script.between(0.4, 1.2))
    end_s = start_s + script.between(5, 8)
    return start_s, end_s, end_s


def settle(script: Script, start_s: float) -> Timing:
    """Hold the speed for long enough that slow manoeuvres can play out."""
    end_s = start_s + script.between(7, 12)
    return start_s, end_s, end_s - 1


def change_lane(script: Script, start_s: float) -> Timing:
    if script.lanes.forward == 1:
        return overtake(script, start_s)
    duration_s = script.between(2.3, 8)
    target_m = script.in_lane_m(script.next_lane(script.ego_lane(start_s)))
    script.ego.shift(start_s + 1, duration_s, target_m - script.ego.lateral_m[-1])
    return start_s + 1, start_s + 1 + duration_s, start_s + 2 + duration_s


def overtake(script: Script, start_s: float) -> Timing:
    """Pull out, stay there a while, and come back. The main part is the stay."""
    lane = script.ego_lane(start_s)
    by_m = script.in_lane_m(script.next_lane(lane)) - script.lanes.centre_m(lane)
    out_s, stay_s, back_s = script.between(2.5, 4.5), script.between(2.5, 5), script.between(2.5, 4.5)
    script.ego.shift(start_s, out_s, by_m).shift(start_s + out_s + stay_s, back_s, -by_m)
    return start_s + out_s, start_s + out_s + stay_s, start_s + out_s + stay_s + back_s


def think_better(script: Script, start_s: float) -> Timing:
    """Start towards another lane and give up."""
    by_m, duration_s = script.side() * script.between(0.4, 1.5), script.between(1.6, 3.5)
    script.ego.shift(start_s, duration_s, by_m).shift(start_s + duration_s + script.between(0, 1), duration_s, -by_m)
    return start_s, start_s + 2 * duration_s, start_s + 2 * duration_s + 1


def weave(script: Script, start_s: float) -> Timing:
    lane = script.ego_lane(start_s)
    swing_m = script.between(1.2, 3) if script.chance(0.75) else script.between(0.3, 0.75)
    towards = np.sign(script.next_lane(lane) - lane)
    end_s = script.ego.weave(script.rng, start_s, towards * swing_m, int(script.rng.integers(3, 7)))
    return start_s, end_s, end_s


def brake_hard(script: Script, start_s: float) -> Timing:
    start_s += 2.5
    slowest_mps = max(script.ego_mps(start_s) - script.between(6, 16), 0)
    end_s = script.ego.change_speed(start_s, slowest_mps, script.between(4.5, 8.5))
    return start_s, end_s, _resume(script, end_s + script.between(0.8, 2))


def wait(script: Script, start_s: float) -> Timing:
    """Roll to a stop, stand, and move off. The main part is the standing."""
    stopped_s = script.ego.change_speed(start_s + 1, 0, script.between(1.8, 3.2))
    end_s = stopped_s + script.between(3, 10)
    return stopped_s, end_s, _resume(script, end_s)


def slow_down(script: Script, start_s: float) -> Timing:
    slow_s = script.ego.change_speed(start_s + 1, min(script.between(3.5, 6), script.cruise_mps), script.between(2, 3))
    end_s = slow_s + script.between(3.5, 5.5)
    return slow_s, end_s, _resume(script, end_s)


def turn(script: Script, start_s: float) -> Timing:
    slow_s, end_s, next_s = slow_down(script, start_s)
    start_m, end_m = (at(script.ego.along_m, time_s) for time_s in (slow_s - 0.5, end_s + 0.5))
    # Corners alternate, so that the road never meets itself.
    side = -np.sign(script.corners[-1][2]) if script.corners else script.side()
    script.corners.append((start_m, max(end_m - start_m, 24), side * script.between(1.0, 1.65)))
    return slow_s, end_s, next_s
