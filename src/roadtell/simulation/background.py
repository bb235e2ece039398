"""Ordinary traffic around a drive: parked, oncoming, and keeping to its lane."""

import numpy as np

from roadtell.arrays import Floats
from roadtell.road.kinds import BICYCLE, MOTORCYCLE
from roadtell.simulation.fleet import Body, Mix, random_body
from roadtell.simulation.motion import drift, smooth, wander_m
from roadtell.simulation.plans import Plan
from roadtell.simulation.stage import Stage
from roadtell.simulation.world import STEP_S


def keep_lane(rng: np.random.Generator, body: Body, speed_mps: Floats, lateral_m: float, looseness: float = 1) -> Plan:
    plan = Plan(body, speed_mps, np.full(len(speed_mps), lateral_m))
    if body.kind in (MOTORCYCLE, BICYCLE):
        looseness *= 1.3
    plan.lateral_m += wander_m(rng, plan.travelled_m, np.abs(speed_mps).max(), looseness)
    return plan


def add_parked(rng: np.random.Generator, stage: Stage, mix: Mix) -> None:
    """Rows of vehicles along both kerbs."""
    steps = len(stage.ego.along_m)
    for _ in range(rng.integers(1, 5)):
        far = rng.random() < 0.35
        along_m = float(rng.choice(stage.ego.along_m)) + rng.uniform(0, 50)
        for _ in range(rng.integers(1, 7)):
            body = random_body(rng, mix)
            out_m = body.width_m / 2 + rng.uniform(-0.3, 0.6)
            lateral_m = stage.lanes.far_kerb_m - out_m if far else stage.lanes.kerb_m + out_m
            skew_rad = rng.normal(np.pi * (far and stage.lanes.oncoming > 0), 0.03)
            plan = Plan(body, np.zeros(steps), np.full(steps, lateral_m), along_m + body.length_m / 2, skew_rad)
            stage.admit([plan.track(stage.route)])
            along_m += body.length_m + 0.7 + rng.exponential(2.5)


def add_flow(rng: np.random.Generator, stage: Stage, mix: Mix, lane: int, speed_mps: float, count: int) -> None:
    """Try to put `count` vehicles in a lane, each somewhere ahead of the ego at some moment of the drive."""
    ego_mps = smooth(np.gradient(stage.ego.along_m, STEP_S), 12).clip(0)
    steps = len(ego_mps)
    if lane < 0:
        flow_mps = np.full(steps, -speed_mps * rng.uniform(0.6, 1.15))
    else:
        # Lanes slow down together, but only loosely.
        tied = rng.uniform(0.4, 1)
        flow_mps = (tied * ego_mps + (1 - tied) * speed_mps) * rng.normal(1, 0.1)
    for _ in range(count):
        pace_mps = flow_mps * (rng.normal(1, 0.03) + 0.03 * drift(rng, np.arange(steps) * STEP_S / 5))
        body = random_body(rng, mix, np.abs(pace_mps).max())
        spare_m = max(stage.lanes.width_m - body.width_m, 0) * (0.22 if stage.lanes.marked else 0.5)
        lateral_m = stage.lanes.centre_m(lane) + spare_m * rng.uniform(-1, 1)
        plan = keep_lane(rng, body, pace_mps, lateral_m, 1 if stage.lanes.marked else 1.8)
        step = rng.integers(steps)
        plan.start_m = stage.ego.along_m[step] + rng.uniform(0, 25 + 3 * speed_mps) - plan.along_m[step]
        stage.admit([plan.track(stage.route)], headway_s=1.1 if stage.lanes.marked else 0.3)
