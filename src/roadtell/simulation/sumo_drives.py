"""Drives through ordinary traffic, run by SUMO and smoothed."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np

from roadtell.arrays import Floats
from roadtell.simulation.background import add_flow, add_parked
from roadtell.simulation.fleet import MOTORWAY_MIX, SCOOTER_MIX, TOWN_MIX, Body
from roadtell.simulation.motion import directions, evenly_spaced, sample, smooth, travelled_m, wander_m
from roadtell.simulation.roads import Route
from roadtell.simulation.stage import RANGE_M, Stage, Track
from roadtell.simulation.sumo_network import import_sumo, random_network, write_xml
from roadtell.simulation.sumo_traffic import EGO_NAME, ego_itinerary, populate, random_fleet
from roadtell.simulation.world import STEP_S, World

SEEDS_PER_NETWORK = 10
_SUMO_STEP_S = 0.25
_WARM_UP_S = 7
_RUN_OUT_S = 2  # so that smoothing has something to work with at the end
_RUN_UP_M = 25


def _ego_route(sumo: ModuleType, edges: list[str], lane: int) -> tuple[Route, list[float]]:
    """The centre of one lane along these edges, and how far along it each crossroads is."""
    points, junctions_m, current = [], [], f"{edges[0]}_{lane}"
    for edge in edges[1:]:
        points += sumo.lane.getShape(current)
        entry_m = travelled_m(np.array(points))[-1]
        target = f"{edge}_{lane}"
        while via := next(link[4] for link in sumo.lane.getLinks(current) if link[0] == target):
            points += sumo.lane.getShape(current := via)
        junctions_m.append((entry_m + travelled_m(np.array(points))[-1]) / 2)
        current = target
    points += sumo.lane.getShape(current)
    return Route(evenly_spaced(smooth(evenly_spaced(np.array(points)), 3))), junctions_m


def _record(sumo: ModuleType, duration_s: float) -> tuple[dict[str, Floats], dict[str, str]]:
    """Each vehicle's rows of time, the position of its nose and its compass bearing; and the name of its type."""
    rows, types = defaultdict(list), {}
    for step in range(int((_WARM_UP_S + duration_s + _RUN_OUT_S) / _SUMO_STEP_S)):
        sumo.simulationStep()
        for name in sumo.simulation.getDepartedIDList():
            types[name] = sumo.vehicle.getTypeID(name).partition("@")[0]  # SUMO adds a suffix to an altered type
        if (time_s := step * _SUMO_STEP_S - _WARM_UP_S) >= -_RUN_OUT_S:
            for name in sumo.vehicle.getIDList():
                rows[name].append((time_s, *sumo.vehicle.getPosition(name), sumo.vehicle.getAngle(name)))
    return {name: np.array(vehicle) for name, vehicle in rows.items() if len(vehicle) > 8}, types


def _track(rng: np.random.Generator, route: Route, body: Body, rows: Floats, steps: int) -> Track:
    """Smooth a vehicle's path and its progress along it, then let its body follow its nose."""
    times_s = np.arange(steps) * STEP_S
    nose_m = smooth(rows[:, 1:3], 0.45 / _SUMO_STEP_S)
    first, last = directions(np.radians(90 - rows[[0, -1], 3]))
    path = Route(smooth(evenly_spaced(np.vstack([nose_m[0] - _RUN_UP_M * first, nose_m, nose_m[-1] + 9 * last])), 2))

    fine_s = np.arange(rows[0, 0], rows[-1, 0], STEP_S)
    fine_m = smooth(np.interp(fine_s, rows[:, 0], travelled_m(nose_m)), 2)
    reached_m = _RUN_UP_M + np.interp(times_s, fine_s, fine_m)
    speed_mps = float(np.diff(fine_m).max()) / STEP_S
    metres = np.arange(len(path.xy_m), dtype=float)
    line_m = path.to_map(metres, rng.uniform(-0.12, 0.12) + wander_m(rng, metres, speed_mps, looseness=0.8))
    front_m, back_m = (sample(line_m, reached_m - share * body.length_m) for share in (0.15, 0.85))
    xy_m = (front_m + back_m) / 2
    heading_rad = np.unwrap(np.arctan2(*(front_m - back_m).T[::-1]))
    present = (times_s > fine_s[0] + 0.5) & (times_s < fine_s[-1] - 0.5)
    return Track(body, present, xy_m, heading_rad, *route.to_road(xy_m))


def sumo_drive(seed: int, steps: int) -> World:
    sumo, _ = import_sumo()
    rng, duration_s = np.random.default_rng(seed), steps * STEP_S
    network = random_network(seed // SEEDS_PER_NETWORK, _WARM_UP_S + duration_s + _RUN_OUT_S)
    mix = MOTORWAY_MIX if network.family == "motorway" else TOWN_MIX if rng.random() < 0.65 else SCOOTER_MIX
    fleet = random_fleet(rng, mix, count=30)
    edges, lane = ego_itinerary(rng, network)
    options = {
        "step-length": _SUMO_STEP_S,
        "lateral-resolution": network.lanes.width_m / (4 if mix is SCOOTER_MIX else 3) + 0.001,
        "step-method.ballistic": True,
        "begin": int(rng.integers(60)),  # sets the phase of the lights
        "seed": int(rng.integers(2**31)),
        "eager-insert": True,
        "max-depart-delay": 2,
        "time-to-teleport": -1,
        "collision.action": "none",
        "no-warnings": True,
        "no-step-log": True,
        "xml-validation": "never",
    }
    with TemporaryDirectory() as folder:
        net, types = Path(folder, "net.xml"), Path(folder, "types.xml")
        net.write_bytes(network.xml)
        write_xml(types, "additional", [("vType", {"id": name, **driver}) for name, (_, driver) in fleet.items()])
        sumo.start(["sumo", "-n", str(net), "-a", str(types), *(f"--{key}={value}" for key, value in options.items())])
    try:
        populate(rng, sumo, network, [name for name in fleet if name != EGO_NAME], edges)
        route, junctions_m = _ego_route(sumo, edges, lane)
        recorded, type_names = _record(sumo, duration_s)
    finally:
        sumo.close()

    ego_rows = recorded.pop(EGO_NAME)
    lanes = replace(network.lanes, on_route=network.lanes.forward - 1 - lane)
    stage = Stage(route, lanes, _track(rng, route, fleet[EGO_NAME][0], ego_rows, steps))
    for name, rows in recorded.items():
        ego_xy_m = sample(ego_rows[:, 1:3], (rows[:, 0] - ego_rows[0, 0]) / _SUMO_STEP_S)
        if np.hypot(*(rows[:, 1:3] - ego_xy_m).T).min() < RANGE_M:
            stage.admit([_track(rng, route, fleet[type_names[name]][0], rows, steps)])

    # Vehicles that no driver reacts to cost less outside SUMO.
    if network.family == "motorway":
        for far_lane in range(-lanes.oncoming, 0):
            add_flow(rng, stage, mix, far_lane, network.speed_mps, rng.poisson(duration_s / 12))
    elif network.speed_mps < 17 and rng.random() < 0.7:
        add_parked(rng, stage, mix)
    return stage.world(f"sumo-{network.family}-{seed // SEEDS_PER_NETWORK}", junctions_m)
