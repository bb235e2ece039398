"""The exact record of one simulated drive."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

import numpy as np

from roadtell.arrays import Bools, Floats, Ints
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path
from roadtell.storage.documents import check_format, read_arrays

STEP_S = 0.1
FORMAT = 1


@dataclass(frozen=True)
class World:
    """Arrays are (steps, vehicles) unless marked. Vehicle 0 is the ego.

    The map is seen from above with x east and y north, and angles run anticlockwise from x. Road coordinates are
    measured from a smooth line along the ego's route that does not move when the ego changes lane.
    """

    layout: str  # names the road network; drives of one layout stay on one side of a split
    traffic: Literal["right", "left"]
    kinds: Ints  # (vehicles,) index into KINDS
    sizes_m: Floats  # (vehicles, 3) width, height, length
    present: Bools
    xy_m: Floats  # (steps, vehicles, 2) centre of the footprint
    heading_rad: Floats
    along_m: Floats  # road coordinate of the centre, growing the way the ego drives
    lateral_m: Floats  # road coordinate of the centre, growing to the ego's right
    route_xy_m: Floats  # (points, 2) the line itself, one point a metre: point i is at along_m == i
    # The road's cross-section: lateral_m of each lane's edges, ascending, and for each lane between two of them the way
    # it flows: 1 with the ego, -1 against, 0 for a median.
    lane_edges_m: Floats = field(default_factory=lambda: np.zeros(0))
    lane_flows: Ints = field(default_factory=lambda: np.zeros(0, int))
    marked: bool = True  # whether the lanes are painted
    junctions_m: Floats = field(default_factory=lambda: np.zeros(0))  # along_m of each crossroads


def save_world(world: World, path: Path) -> None:
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format=FORMAT, **vars(world))


def load_world(path: Path) -> World:
    stored = read_arrays(path)
    try:
        check_format(path, stored.get("format"), FORMAT)
        return World(**{item.name: stored[item.name] for item in fields(World)})
    except (KeyError, ValueError) as error:
        raise RoadtellError(f"{path}: not a simulated drive, or damaged") from error
