"""Drives put together from scripted episodes, for the rare manoeuvres and the near misses of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from roadtell.road.kinds import EGO, MOTORCYCLE
from roadtell.simulation import ego_moves, episodes, hazards
from roadtell.simulation.background import add_flow, add_parked
from roadtell.simulation.fleet import MOTORWAY_MIX, SCOOTER_MIX, TOWN_MIX, random_body
from roadtell.simulation.motion import drift, ease, wander_m
from roadtell.simulation.plans import Plan
from roadtell.simulation.roads import MARGIN_M, Lanes, Route, random_bends
from roadtell.simulation.script import Script
from roadtell.simulation.stage import Stage
from roadtell.simulation.world import STEP_S, World

Episode = Callable[[Script, float, float], list[Plan]]

# The script runs on beyond both ends of the drive, which can therefore start or stop in mid-manoeuvre.
_LEAD_IN_S, _RUN_OUT_S = 8, 30
_ATTEMPTS = 20
_TOWN_MPS = 20  # above this there are no junctions, parked cars or stops


@dataclass(frozen=True)
class _Act:
    """A move of the ego, how common it is, and the episodes that go with it: one from each table."""

    move: Callable[[Script, float], ego_moves.Timing]
    weight: float
    tables: tuple[Mapping[Episode, float], ...]


_PASSING: Mapping[Episode, float] = {episodes.pass_ego: 5, episodes.fall_behind: 3, episodes.change_lane: 2}
_ANYWHERE: Mapping[Episode, float] = {
    episodes.pass_ego: 4,
    episodes.pass_another: 3,
    episodes.change_lane: 4,
    episodes.cut_in: 4,
    episodes.sweep_across: 1.2,
    hazards.wrong_side: 2,
    hazards.head_on: 1,
    hazards.brush_past: 1,
}
_IN_TOWN: Mapping[Episode, float] = {
    **_ANYWHERE,
    episodes.sweep_across: 3,
    hazards.wrong_side: 5,
    hazards.head_on: 3.5,
    hazards.brush_past: 2.5,
    hazards.cross: 2,
    hazards.turn_in: 1,
}
# Over in two or three seconds, so it takes many of these to give as many labelled steps as other manoeuvres.
_AGAINST_THE_FLOW: Mapping[Episode, float] = {hazards.wrong_side: 3, hazards.head_on: 1}
_SLOW_TO_UNFOLD: Mapping[Episode, float] = {episodes.lead: 5, episodes.follow_another: 2.5, episodes.weave: 3.5}


def _acts(script: Script) -> list[_Act]:
    town = script.cruise_mps < _TOWN_MPS
    emergencies: dict[Episode, float] = {hazards.brake_ahead: 3, hazards.pull_out: 2, hazards.dart_across: 1.5 * town}
    scooter: Mapping[Episode, float] = {hazards.gather: 1}
    scoots_by: Mapping[Episode, float] = {episodes.pass_ego: 1}
    scooters = [scooter] * int(script.mix[MOTORCYCLE] / 10)
    return [
        _Act(ego_moves.cruise, 5, (_IN_TOWN if town else _ANYWHERE, _PASSING)),
        _Act(ego_moves.cruise, 4 * town + 0.5, (_AGAINST_THE_FLOW, _AGAINST_THE_FLOW, _PASSING)),
        _Act(ego_moves.settle, 4, (_SLOW_TO_UNFOLD, _IN_TOWN if town else _PASSING)),
        _Act(ego_moves.change_lane, 1.6, ({episodes.left_behind: 3, episodes.change_lane: 1, episodes.pass_ego: 1},)),
        _Act(ego_moves.overtake, 0.5, ({episodes.hold_up: 1},)),
        _Act(ego_moves.think_better, 0.7, (_ANYWHERE,)),
        _Act(ego_moves.weave, 0.8, ({**_PASSING, episodes.lead: 3},)),
        _Act(ego_moves.brake_hard, 1.7, (emergencies,)),
        _Act(ego_moves.wait, 1.2 * town, ({hazards.queue: 3, hazards.cross_traffic: 2}, *scooters)),
        _Act(ego_moves.slow_down, 0.6 * town, ({hazards.turn_off: 2, hazards.turn_in: 1},)),
        _Act(ego_moves.turn, 1.6 * town * (script.lanes.forward < 3), ({hazards.lead_through: 1}, scoots_by)),
    ]


def _pick[T](rng: np.random.Generator, weights: Mapping[T, float]) -> T:
    shares = np.array(list(weights.values()), float)
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


def _random_script(rng: np.random.Generator, family: str, steps: int) -> Script:
    forward, oncoming, median_m = int(rng.integers(2, 4)), int(rng.integers(0, 3)), 0.0
    width_m, mix = rng.uniform(2.8, 3.6), TOWN_MIX if rng.random() < 0.65 else SCOOTER_MIX
    if family == "motorway":
        forward, oncoming, median_m = int(rng.integers(2, 6)), int(rng.choice([0, 2, 3])), rng.uniform(1.5, 12)
        width_m, mix, cruise_mps = rng.uniform(3.3, 3.8), MOTORWAY_MIX, rng.uniform(_TOWN_MPS, 33)
    elif family == "avenue":
        median_m, cruise_mps = rng.uniform(0.6, 4) * (rng.random() < 0.45), rng.uniform(8, _TOWN_MPS)
    elif family == "street":
        forward, oncoming, cruise_mps = 1, 1, rng.uniform(6, 24)
    else:
        mix, cruise_mps = SCOOTER_MIX, rng.uniform(3, 11)
    lanes = Lanes(width_m, forward, oncoming, median_m, marked=family != "unlaned", on_route=(forward - 1) / 2)
    lateral_m = np.full(steps, lanes.centre_m(int(rng.integers(forward))) + rng.uniform(-0.25, 0.25))
    ego = Plan(random_body(rng, {EGO: 1}), np.full(steps, cruise_mps), lateral_m, start_m=MARGIN_M)
    return Script(rng, lanes, mix, cruise_mps, ego)


def _route(script: Script) -> Route:
    along_m = np.arange(int(script.ego.along_m[-1]) + MARGIN_M, dtype=float)
    curvature_per_m = random_bends(script.rng, len(along_m), script.cruise_mps) * (0.4 if script.corners else 1)
    for start_m, length_m, angle_rad in script.corners:
        curvature_per_m += np.gradient(angle_rad * ease((along_m - start_m) / length_m))
    return Route.from_curvature(curvature_per_m, script.between(-np.pi, np.pi))


def scripted_drive(seed: int, steps: int) -> World:
    rng = np.random.default_rng(seed)
    family = _pick(rng, {"motorway": 30, "avenue": 32, "street": 16, "unlaned": 22})
    shown = slice(round(_LEAD_IN_S / STEP_S), round(_LEAD_IN_S / STEP_S) + steps)
    script = _random_script(rng, family, shown.stop + round(_RUN_OUT_S / STEP_S))
    ego = script.ego

    # The ego's whole journey comes first, because every other vehicle is placed relative to it.
    acts, scenes, now_s = _acts(script), [], script.between(3, _LEAD_IN_S + 2)
    while now_s < shown.stop * STEP_S - 2:
        act = acts[_pick(rng, {number: act.weight for number, act in enumerate(acts)})]
        start_s, end_s, now_s = act.move(script, now_s)
        # An episode that explains why the ego brakes, stops or turns gets the road first; the rest draw lots.
        first = 0 if script.ego_mps(end_s) < 0.7 * script.cruise_mps else 1
        scenes += [(rank + rng.random(), table, start_s, end_s) for rank, table in enumerate(act.tables, first)]
    ego.speed_mps *= 1 + 0.012 * drift(rng, ego.times_s / 3)
    ego.lateral_m += wander_m(rng, ego.travelled_m, script.cruise_mps)

    route = _route(script)
    stage = Stage(route, script.lanes, ego.track(route, shown))
    for _, table, start_s, end_s in sorted(scenes, key=lambda scene: scene[0]):
        episode = _pick(rng, table)
        for _ in range(_ATTEMPTS):
            if stage.admit([plan.track(route, shown) for plan in episode(script, start_s, end_s)]):
                break

    density = script.between(0.1, 1) * steps * STEP_S / 40
    for lane in range(-script.lanes.oncoming, script.lanes.forward):
        count = rng.poisson(density * (9 if lane < 0 else 16 if family == "unlaned" else 10))
        add_flow(rng, stage, script.mix, lane, script.cruise_mps, count)
    if script.cruise_mps < _TOWN_MPS and script.chance(0.65):
        add_parked(rng, stage, script.mix)
    return stage.world(f"scripted-{family}-{seed}")
