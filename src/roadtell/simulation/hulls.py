"""The outline of each kind of vehicle, as a convex solid."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from roadtell.arrays import Floats, Ints
from roadtell.road.kinds import BICYCLE, BUS, MOTORCYCLE, TRUCK

# The right half of each shape in a unit box: right of centre, up from the road, forward of centre.
_CAR = [
    (0.48, 0.0, 0.31),
    (0.48, 0.0, -0.3),
    (0.36, 0.16, 0.5),
    (0.4, 0.2, -0.5),
    (0.33, 0.48, 0.49),
    (0.5, 0.52, 0.33),
    (0.5, 0.58, -0.36),
    (0.38, 0.66, -0.49),
    (0.32, 1.0, 0.05),
    (0.32, 1.0, -0.28),
]
_VAN = [
    (0.49, 0.0, 0.33),
    (0.49, 0.0, -0.3),
    (0.42, 0.12, 0.5),
    (0.5, 0.15, -0.5),
    (0.42, 0.45, 0.5),
    (0.5, 0.5, 0.38),
    (0.44, 1.0, 0.26),
    (0.47, 1.0, -0.5),
]
_BUS = [(0.5, 0.0, 0.3), (0.5, 0.0, -0.26)] + [(0.5, up, forward) for up in (0.1, 1.0) for forward in (-0.5, 0.5)]
_TWO_WHEELER = [
    (0.08, 0.0, 0.36),
    (0.08, 0.0, -0.36),
    (0.08, 0.18, 0.5),
    (0.15, 0.42, -0.5),
    (0.4, 0.22, 0.0),
    (0.5, 0.66, 0.22),
    (0.35, 0.8, -0.15),
    (0.16, 1.0, -0.02),
]


@dataclass(frozen=True)
class Hull:
    corners: Floats  # (n, 3)
    edges: Ints  # (m, 2) indices of corners
    planes: Floats  # (k, 4): inside, planes[:, :3] @ point + planes[:, 3] <= 0


@cache
def hull(kind: int) -> Hull:
    half = np.array({TRUCK: _VAN, BUS: _BUS, MOTORCYCLE: _TWO_WHEELER, BICYCLE: _TWO_WHEELER}.get(kind, _CAR))
    corners = np.vstack([half, half * (-1, 1, 1)])
    solid = ConvexHull(corners)
    edges = np.unique(np.sort(solid.simplices[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)), axis=0)
    return Hull(corners, edges, np.unique(solid.equations.round(6), axis=0))
