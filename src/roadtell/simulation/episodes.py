"""Manoeuvres by vehicles going the ego's way. The ranges of each one straddle the definition of its label.

An episode is given a stretch of the ego's drive and returns its vehicles. It need not avoid other traffic: one that
collides is drawn again.
"""

import numpy as np

from roadtell.road.kinds import CAR, MOTORCYCLE
from roadtell.simulation.plans import Plan, at
from roadtell.simulation.script import Script


def _shift_to(plan: Plan, start_s: float, duration_s: float, lateral_m: float) -> Plan:
    return plan.shift(start_s, duration_s, lateral_m - at(plan.lateral_m, start_s))


def _in_sight_m(script: Script) -> float:
    return script.between(4, min(15 + 1.5 * script.cruise_mps, 45))


def pass_ego(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Overtake the ego, and perhaps merge ahead of it, promptly or with room to spare."""
    level_s = script.between(start_s, end_s - 2)
    faster_mps = 1 + script.between(0, 1) ** 1.4 * min(3 + 0.6 * script.cruise_mps, 11)
    speed_mps = script.pace([level_s + 3, level_s + 8], [faster_mps, max(faster_mps * script.between(0.5, 1.1), 1)])
    plan = script.alongside(speed_mps, level_s)
    plan.ahead_of(script.ego, 0, level_s)
    in_oncoming_lane = at(plan.lateral_m, level_s) < script.lanes.centre_m(0) - script.lanes.width_m / 2
    if in_oncoming_lane or script.chance(0.4):
        gap_m = script.between(0, 8) if script.chance(0.5) else script.between(8, 45)
        merge_s = level_s + min(gap_m / faster_mps, 4 if in_oncoming_lane else 12)
        _shift_to(plan, merge_s, script.between(2, 5.5), script.in_lane_m(script.ego_lane(merge_s)))
    return [plan]


def fall_behind(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Be passed by the ego."""
    level_s = script.between(start_s + 1, end_s)
    slower_mps = script.between(1, min(0.7 * script.cruise_mps, 11))
    return [script.alongside(script.pace([0], [-slower_mps]), level_s).ahead_of(script.ego, 0, level_s)]


def hold_up(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Be the slow or stopped vehicle that the ego pulls out to pass."""
    level_s = script.between(start_s, (start_s + end_s) / 2)
    slower_mps = min(script.between(3, 10), script.ego_mps(level_s)) if script.chance(0.8) else 99
    plan = script.vehicle(script.pace([0], [-slower_mps]), script.in_lane_m(script.ego_lane(start_s - 4.5)))
    return [plan.ahead_of(script.ego, 0, level_s)]


def left_behind(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Be in the lane that the ego leaves, or just behind the place it moves into."""
    speed_mps = script.pace([0], [-script.between(1, 2 + 0.2 * script.cruise_mps)])
    if script.chance(0.6):
        plan = script.vehicle(speed_mps, script.in_lane_m(script.ego_lane(start_s)))
        return [plan.ahead_of(script.ego, script.between(0, 25), end_s)]
    plan = script.vehicle(speed_mps, script.in_lane_m(script.ego_lane(end_s)))
    return [plan.ahead_of(script.ego, -plan.body.length_m - script.ego.body.length_m - script.between(0, 12), start_s)]


def pass_another(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """One vehicle passes another ahead of the ego, and may cut in on it."""
    level_s, lane = script.between(start_s + 1, end_s - 1), script.any_lane(start_s)
    passed = script.leader(start_s, end_s, script.between(0.5, 2), lane)
    passed.ahead_of(script.ego, 6 + _in_sight_m(script), level_s)
    passing_lane, faster_mps = script.next_lane(lane), script.between(1.5, 4 + 0.2 * script.cruise_mps)
    # In the ego's own lane it cannot have come up from behind, so it starts out slower.
    earlier_mps = -2 if passing_lane == script.ego_lane(start_s) else faster_mps
    speed_mps = script.pace([level_s - 7, level_s - 2, level_s + 8], [earlier_mps, faster_mps, faster_mps + 3])
    passer = script.vehicle(speed_mps, script.in_lane_m(passing_lane))
    passer.ahead_of(passed, 0, level_s)
    if passing_lane < 0 or script.chance(0.5):
        _shift_to(passer, level_s + script.between(0, 2.5), script.between(2, 5), script.in_lane_m(lane))
    return [passed, passer]


def change_lane(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Change lane ahead of the ego, sometimes by two, or start to and go back."""
    begin_s, duration_s = script.between(start_s, end_s - 3), script.between(2, 8)
    lane = script.any_lane(begin_s)
    target = script.next_lane(lane, 2 if script.chance(0.15) else 1)
    faster_mps = script.between(-1, 1) * (1 + 0.12 * script.cruise_mps)
    before_mps = -2 if lane == script.ego_lane(begin_s) else faster_mps
    after_mps = 3 if target == script.ego_lane(begin_s) else faster_mps
    times_s = [begin_s - 4, begin_s, begin_s + duration_s, begin_s + duration_s + 4]
    plan = script.vehicle(script.pace(times_s, [before_mps, faster_mps, faster_mps, after_mps]), script.in_lane_m(lane))
    plan.ahead_of(script.ego, _in_sight_m(script) + script.between(0, 18), begin_s + duration_s / 2)
    if target < 0 or script.chance(0.25):
        by_m, duration_s = np.sign(target - lane) * script.between(0.5, 1.5), script.between(1.6, 3.5)
        return [plan.shift(begin_s, duration_s, by_m).shift(begin_s + duration_s * 1.1, duration_s, -by_m)]
    return [_shift_to(plan, begin_s, duration_s * abs(target - lane) ** 0.5, script.in_lane_m(target))]


def cut_in(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Enter the ego's lane from the next one at about the ego's speed, mostly with little to spare."""
    begin_s, duration_s = script.between(start_s, end_s - 3), script.between(1.8, 5.5)
    faster_mps, done_s = script.between(-2.5, 3), begin_s + duration_s
    speed_mps = script.pace([done_s, done_s + 3], [faster_mps, script.between(1, 5)])
    plan = script.alongside(speed_mps, begin_s)
    limit_m = max(10, 1.5 * script.ego_mps(begin_s))
    gap_m = limit_m * (script.between(0.1, 0.9) if script.chance(0.75) else script.between(1.1, 2.2))
    plan.ahead_of(script.ego, gap_m, begin_s + duration_s / 2, done_s + 2)
    return [_shift_to(plan, begin_s, duration_s, script.in_lane_m(script.ego_lane(begin_s)))]


def sweep_across(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Come up on one side of the ego and cross its nose to the other."""
    begin_s, side = script.between(start_s, end_s - 2), script.side()
    mix = {MOTORCYCLE: script.mix[MOTORCYCLE] * 4, CAR: script.mix[CAR]}
    plan = script.vehicle(script.pace([0], [script.between(1, 5)]), at(script.ego.lateral_m, begin_s), mix)
    apart_m = (plan.body.width_m + script.ego.body.width_m) / 2
    from_m, to_m = apart_m + script.between(0.4, 2), apart_m + script.between(-0.5, 2.5)
    plan.lateral_m += side * from_m
    plan.ahead_of(script.ego, script.between(-0.5, 7), begin_s)
    return [plan.shift(begin_s, script.between(2.2, 5), -side * (from_m + to_m))]


def weave(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Swing from side to side ahead of the ego, by enough to count or only sloppily."""
    lane = script.any_lane(start_s)
    plan = script.leader(start_s, end_s, script.between(0.5, 2), lane)
    swing_m = script.between(1.15, 3.2) if script.chance(0.75) else script.between(0.3, 0.8)
    swing_m *= np.sign(script.next_lane(lane) - lane)
    plan.lateral_m -= swing_m * script.between(0, 0.3)
    plan.weave(script.rng, start_s, swing_m, int(script.rng.integers(3, 7)))
    return [plan.ahead_of(script.ego, _in_sight_m(script), start_s, end_s)]


def _following_gap_m(script: Script, speed_mps: float) -> float:
    return max(speed_mps * (script.between(0.25, 0.85) if script.chance(0.62) else script.between(1.02, 1.7)), 2)


def lead(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Be followed by the ego, too closely or just far enough."""
    plan = script.leader(start_s, end_s, script.between(0.3, 1))
    return [plan.ahead_of(script.ego, _following_gap_m(script, script.ego_mps(end_s)), start_s, end_s)]


def follow_another(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Two vehicles ahead, one behind the other."""
    lane = script.any_lane(start_s)
    follower = script.leader(start_s, end_s, script.between(0.5, 2), lane)
    follower.ahead_of(script.ego, script.between(3, 28), start_s, end_s)
    opening_mps = np.interp(follower.times_s, [start_s - 4, start_s, end_s, end_s + 4], [-1, 0, 0, 1.5])
    followed = script.vehicle((follower.speed_mps + opening_mps).clip(0), script.in_lane_m(lane))
    return [follower, followed.ahead_of(follower, _following_gap_m(script, script.ego_mps(end_s)), start_s, end_s)]
