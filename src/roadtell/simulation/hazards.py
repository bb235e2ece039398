"""Episodes with vehicles that stop, cross, turn or come the other way. They work like those in `episodes`."""

import numpy as np

from roadtell.road.kinds import BICYCLE, CAR, MOTORCYCLE, TRUCK
from roadtell.simulation.motion import ease
from roadtell.simulation.plans import Plan, at
from roadtell.simulation.script import Script


def _last_gap_m(script: Script) -> float:
    """What is left when the ego has braked hard: usually very little."""
    return script.between(0.6, 3) if script.chance(0.75) else script.between(6, 16)


def brake_ahead(script: Script, start_s: float, end_s: float) -> list[Plan]:
    plan = script.leader(start_s - 2, end_s, script.between(0.8, 2))
    return [plan.ahead_of(script.ego, _last_gap_m(script), start_s, end_s + 2)]


def pull_out(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Leave the kerb or a slow lane and make the ego brake."""
    lane, begin_s = script.ego_lane(start_s), start_s - script.between(0.8, 1.8)
    slow_mps = script.ego_mps(end_s)
    from_m = script.lanes.width_m * (1 if lane == 0 else script.side())
    plan = script.vehicle(np.full_like(script.ego.speed_mps, max(slow_mps - 3, 0)), script.in_lane_m(lane) + from_m)
    plan.change_speed(begin_s - 1, max(slow_mps, 3), 2.5)
    plan.change_speed(end_s + 0.5, script.cruise_mps * 1.25 + 1, 3)
    plan.shift(begin_s, script.between(2, 3.5), -from_m)
    return [plan.ahead_of(script.ego, _last_gap_m(script), start_s, end_s + 3)]


def _crossing(script: Script, at_s: float, gap_m: float, side: int, speed_mps: float) -> Plan:
    """A vehicle whose middle crosses the ego's line at this time, this far from its nose."""
    plan = script.vehicle(script.steady(speed_mps), at(script.ego.lateral_m, at_s))
    plan.bearing_rad = side * (np.pi / 2 + script.between(-0.2, 0.2))
    plan.lateral_m += np.sin(plan.bearing_rad) * (plan.travelled_m - at(plan.travelled_m, at_s))
    return plan.ahead_of(script.ego, gap_m - (plan.body.length_m - plan.body.width_m) / 2, at_s)


def cross(script: Script, start_s: float, end_s: float) -> list[Plan]:
    at_s = script.between(start_s + 1, end_s)
    gap_m = 2 + script.ego_mps(at_s) * script.between(0.7, 3.5)
    return [_crossing(script, at_s, gap_m, script.side(), script.between(3, 12))]


def dart_across(script: Script, start_s: float, end_s: float) -> list[Plan]:
    at_s = script.between((start_s + end_s) / 2, end_s)
    gap_m = _last_gap_m(script) + 0.6 * script.ego_mps(at_s)
    return [_crossing(script, at_s, gap_m, script.side(), script.between(2.5, 8))]


def cross_traffic(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Streams from both sides while the ego waits."""
    plans, near_m = [], script.between(2.5, 12)
    for side, gap_m in ((1, near_m), (-1, near_m + script.between(4, 9))):
        at_s, speed_mps = start_s + script.between(-1, 3), script.between(5, 13)
        while at_s < end_s:
            plans.append(_crossing(script, at_s, gap_m, side, speed_mps))
            at_s += script.between(2, 5)
    return plans


def queue(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Lines of vehicles that stop and move off one after another, in the ego's lane and beside it."""
    own, plans = script.ego_lane(start_s), []
    for lane in [own, *(lane for lane in script.lanes.beside(own) if lane >= 0 and script.chance(0.7))]:
        behind, lead_s = script.ego, 0.0
        for _ in range(script.rng.integers(1, 4)):
            lead_s += script.between(0.7, 1.5)
            speed_mps = script.pace([start_s - 10, start_s - 5, end_s + 3, end_s + 8], [-3, 0, 0, 4], lead_s)
            plan = script.vehicle(speed_mps, script.in_lane_m(lane))
            gap_m = script.between(-6, 5) if behind is script.ego and lane != own else script.between(1.8, 5)
            plans.append(behind := plan.ahead_of(behind, gap_m, start_s - 8, end_s + 8))
    return plans


def gather(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """A scooter filters past the waiting ego, stops near its nose, and is first away."""
    stop_s, side = script.between(start_s - 2, end_s - 1), script.side()
    speed_mps = script.between(2.5, 6) * (1 - ease((script.ego.times_s - stop_s + 3) / 3))
    lateral_m = at(script.ego.lateral_m, start_s) + side * (script.ego.body.width_m / 2 + script.between(0.7, 2.4))
    plan = script.vehicle(speed_mps, lateral_m, {MOTORCYCLE: 12, BICYCLE: 1})
    plan.change_speed(max(end_s - script.between(0, 1.5), stop_s), script.cruise_mps * 1.2 + 2, script.between(2.5, 4))
    gap_m = script.between(-1, 9)
    if gap_m > 4:
        plan.shift(stop_s - 2.5, 2.5, -side * script.between(0, 1.8))
    return [plan.ahead_of(script.ego, gap_m, stop_s)]


def lead_through(script: Script, start_s: float, end_s: float) -> list[Plan]:
    plan = script.leader(start_s - 4, end_s, script.between(1, 2.5))
    return [plan.ahead_of(script.ego, script.between(5, 14), start_s - 4, end_s + 4)]


def turn_off(script: Script, start_s: float, end_s: float) -> list[Plan]:
    speed_mps = script.pace([start_s - 9, start_s - 4], [-script.between(2, 6), 0], script.between(1, 2.5))
    plan = script.vehicle(speed_mps, script.in_lane_m(script.ego_lane(start_s)))
    plan.ahead_of(script.ego, script.between(5, 14), start_s - 4, start_s + 1)
    return [plan.turn(start_s - script.between(0, 1), script.between(6, 12), script.side())]


def turn_in(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Join the ego's road from a side street."""
    joined_s = script.between(start_s + 1, end_s)
    plan = script.vehicle(script.steady(script.between(3.5, 6)), script.in_lane_m(script.any_lane(joined_s)))
    plan.change_speed(joined_s - 1, script.cruise_mps * 1.2 + 1, script.between(2, 3.2))
    plan.turn(joined_s, script.between(6, 11), 1 if script.chance(0.7) else -1, joining=True)
    return [plan.ahead_of(script.ego, script.between(3, 25), joined_s - 1, joined_s + 10)]


def wrong_side(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Creep against the traffic along the kerb, or drive against it in a lane beside the ego's."""
    level_s = script.between(start_s + 2, end_s)
    lanes = [lane for lane in script.lanes.beside(script.ego_lane(level_s), 2) if lane >= 0]
    if lanes and (script.cruise_mps > 20 or script.chance(0.4)):
        speed_mps = script.steady(-max(script.cruise_mps, 6) * script.between(0.3, 1.1))
        plan = script.vehicle(speed_mps, script.in_lane_m(int(script.rng.choice(lanes))))
    else:
        squeezing_m = at(script.ego.lateral_m, level_s) + script.between(1.7, 3.5)
        lateral_m = min(script.lanes.kerb_m - script.between(0, 0.7), squeezing_m)
        plan = script.vehicle(script.steady(-script.between(2, 10)), lateral_m, {MOTORCYCLE: 4, BICYCLE: 1})
    return [plan.ahead_of(script.ego, 0, level_s)]


def head_on(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Come at the ego in its own lane, perhaps while overtaking, and get out of the way late."""
    level_s, duration_s = script.between(start_s + 3, end_s), script.between(2, 3.2)
    lane = script.ego_lane(level_s)
    speed_mps = script.steady(-max(script.cruise_mps * script.between(0.5, 1), 5))
    plan = script.vehicle(speed_mps, script.in_lane_m(lane), {CAR: 6, TRUCK: 1, MOTORCYCLE: 2})
    refuge = -1 if lane == 0 and script.lanes.oncoming and not script.lanes.median_m else script.next_lane(lane)
    by_m, leave_s = script.lanes.centre_m(refuge) - script.lanes.centre_m(lane), level_s - script.between(1.8, 4)
    plan.shift(leave_s, duration_s, by_m).ahead_of(script.ego, 0, level_s)
    if refuge >= 0 or script.chance(0.5):
        return [plan]
    plan.lateral_m += by_m
    plan.shift(leave_s - script.between(6, 8), 3, -by_m)
    passed = script.vehicle(speed_mps * 0.55, script.in_lane_m(refuge))
    return [plan, passed.ahead_of(plan, script.between(0, 3), leave_s)]


def brush_past(script: Script, start_s: float, end_s: float) -> list[Plan]:
    """Come the other way close to the centre line but on the right side of it, or stand close to the ego's path."""
    level_s = script.between(start_s + 1, end_s)
    if script.lanes.oncoming and not script.lanes.median_m and script.chance(0.7):
        plan = script.vehicle(script.steady(-script.cruise_mps * script.between(0.5, 1.1)), script.lanes.centre_m(-1))
        plan.lateral_m += (script.lanes.width_m - plan.body.width_m) / 2 - script.between(0, 0.4)
    else:
        plan = script.vehicle(script.steady(0), at(script.ego.lateral_m, level_s))
        plan.lateral_m += (plan.body.width_m + script.ego.body.width_m) / 2 + script.between(0.35, 1.2)
    return [plan.ahead_of(script.ego, 0, level_s)]
