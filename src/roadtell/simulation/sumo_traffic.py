"""Filling a loaded SUMO network with varied drivers."""

from types import ModuleType

import numpy as np

from roadtell.road.kinds import BICYCLE, BUS, EGO, MOTORCYCLE, TRUCK
from roadtell.simulation.fleet import Body, Mix, random_body
from roadtell.simulation.roads import MARGIN_M
from roadtell.simulation.sumo_network import Network

EGO_NAME = "ego"


def driver_type(rng: np.random.Generator, body: Body, aggressive: bool) -> dict[str, object]:
    """The attributes of a SUMO vehicle type."""
    narrow, heavy = body.kind in (MOTORCYCLE, BICYCLE), body.length_m > 7
    haste = rng.uniform(1.08, 1.35) if aggressive else rng.uniform(0.72, 1.08)
    return {
        "length": body.length_m,
        "width": body.width_m,
        "maxSpeed": rng.uniform(4, 7) if body.kind == BICYCLE else rng.uniform(22, 28) if heavy else 41,
        "speedFactor": min(haste, 1.1) if body.kind == EGO else haste * (0.9 if body.kind in (TRUCK, BUS) else 1),
        "speedDev": 0,
        "carFollowModel": "IDM",
        "accel": rng.uniform(0.9, 1.4) if heavy else rng.uniform(1.5, 2.4) + aggressive + 0.5 * narrow,
        "decel": rng.uniform(2, 3) + aggressive,
        "tau": rng.uniform(0.45, 0.9) if aggressive else rng.uniform(1.1, 2),
        "minGap": rng.uniform(0.8, 1.6) if narrow else rng.uniform(1.6, 3.2),
        "minGapLat": rng.uniform(0.35, 0.6),
        "latAlignment": str(rng.choice(["right", "nice", "center"])) if narrow else "center",
        "maxSpeedLat": rng.uniform(0.9, 1.6) if aggressive else rng.uniform(0.55, 1.1),
        "lcMaxSpeedLatStanding": 0,
        "lcMaxSpeedLatFactor": 0.3 if narrow else 0.18,
        "lcAssertive": rng.uniform(1.5, 3) if aggressive else 1,
        "lcSpeedGain": rng.uniform(2, 5) if aggressive else rng.uniform(0.2, 1.2),
        "lcKeepRight": rng.uniform(0, 1.2),
        "lcOvertakeRight": rng.uniform(0.3, 1) if aggressive else rng.uniform(0, 0.5),
        "lcOpposite": rng.uniform(3, 10) if aggressive else rng.uniform(1, 4),
    }


def random_fleet(rng: np.random.Generator, mix: Mix, count: int) -> dict[str, tuple[Body, dict[str, object]]]:
    """The ego and `count` other vehicle types, by name."""
    aggressive_share = rng.uniform(0, 0.45)
    bodies = {EGO_NAME: random_body(rng, {EGO: 1})} | {f"type{n}": random_body(rng, mix) for n in range(count)}
    return {name: (body, driver_type(rng, body, rng.random() < aggressive_share)) for name, body in bodies.items()}


def ego_itinerary(rng: np.random.Generator, network: Network) -> tuple[list[str], int]:
    """The ego's edges, and the SUMO index of a lane that leads all the way along them."""
    if network.crossroads and rng.random() < 0.55:
        side = str(rng.choice(["left", "right"]))
        return ["main0", f"{side}0"], network.lanes.forward - 1 if side == "left" else 0
    return [f"main{number}" for number in range(network.crossroads + 1)], 0


def _itinerary(rng: np.random.Generator, network: Network, edge: str) -> list[str]:
    """Where a vehicle on this edge goes: mostly straight on, sometimes round the next corner."""
    name, number = edge.rstrip("0123456789"), int(edge.lstrip("-abcdefghijklmnopqrstuvwxyz"))
    if name in ("left", "right"):
        return [edge]
    crossroads = number - 1 if name == "-main" else number
    if not 0 <= crossroads < network.crossroads:
        return [edge]
    exits = {
        "-left": f"left{crossroads}",
        "-right": f"right{crossroads}",
        "main": f"-main{crossroads}",
        "-main": f"main{crossroads + 1}",
    }
    straight = exits[{"-left": "-right", "-right": "-left", "main": "-main", "-main": "main"}[name]]
    del exits[name]
    following = straight if rng.random() < 0.65 else str(rng.choice(list(exits.values())))
    return [edge, *_itinerary(rng, network, following)]


def populate(rng: np.random.Generator, sumo: ModuleType, network: Network, types: list[str], edges: list[str]) -> None:
    """Put the ego at the start of its edges, and moving traffic wherever it could meet it."""

    def add(name: str, kind: str, itinerary: list[str], lane: int, position_m: float) -> None:
        sumo.route.add(name, itinerary)
        sumo.vehicle.add(name, name, kind, departLane=str(lane), departPos=f"{position_m:.1f}", departSpeed="max")

    start_m = MARGIN_M - rng.uniform(0, 40)
    add(EGO_NAME, EGO_NAME, edges, int(rng.integers(network.lanes.forward)), start_m)

    # SUMO's time goes with the number of vehicles, so only a stretch of each edge is filled: from (negative counts
    # from the end), to, and how densely.
    ahead_m = 200 + 9 * network.speed_mps
    stretches = {"main0": (0.0, start_m + ahead_m, 1.0)}
    if network.family == "two-way":
        stretches["-main0"] = (0, np.inf, rng.uniform(0.04, 0.4))
    for number in range(min(network.crossroads, 2)):
        stretches |= {f"-{arm}{number}": (-220, np.inf, 0.4) for arm in ("left", "right")}
        stretches |= {f"main{number + 1}": (0, 120, 0.5), f"-main{number + 1}": (-250, np.inf, 0.6)}
    spacing_m = network.speed_mps * rng.uniform(1, 3.4) + 5 * network.lanes.forward
    count = 0
    for edge, (from_m, to_m, density) in stretches.items():
        for lane in range(network.lanes.forward):
            length_m = sumo.lane.getLength(f"{edge}_{lane}")
            position_m = (
                (max(length_m + from_m, 0) if from_m < 0 else from_m) + 12 + rng.uniform(0, spacing_m / density)
            )
            while position_m < min(to_m, length_m - 20):
                count += 1
                add(f"v{count}", str(rng.choice(types)), _itinerary(rng, network, edge), lane, position_m)
                position_m += spacing_m / density * rng.uniform(0.5, 1.5)

    # A few crawlers jam a motorway, and give drivers on other roads a reason to overtake.
    if rng.random() < (0.8 if network.family == "two-way" else 0.2):
        for number in rng.choice(count, count // 4, replace=False):
            sumo.vehicle.setMaxSpeed(f"v{number + 1}", network.speed_mps * rng.uniform(0.1, 0.55))
