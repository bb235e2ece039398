"""The exact record of one simulated drive."""

from dataclasses import dataclass
from typing import Literal

from roadtell.arrays import Bools, Floats, Ints

STEP_S = 0.1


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
