"""The shape of a road: its line across the map and its cross-section. Traffic keeps right until a world is mirrored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from roadtell.arrays import Floats, Ints
from roadtell.simulation.motion import directions, drift, sample, to_ground_frame

# Road behind the ego's start and beyond its finish, so that nothing near it runs off either end.
MARGIN_M = 170


@dataclass(frozen=True)
class Route:
    xy_m: Floats  # (points, 2), one a metre

    @classmethod
    def from_curvature(cls, curvature_per_m: Floats, heading_rad: float = 0) -> Self:
        return cls(np.cumsum(directions(heading_rad + np.cumsum(curvature_per_m)), axis=0))

    @cached_property
    def _headings_rad(self) -> Floats:
        east, north = np.gradient(self.xy_m, axis=0).T
        return np.unwrap(np.arctan2(north, east))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.xy_m)

    def heading_rad(self, along_m: Floats) -> Floats:
        return sample(self._headings_rad, along_m)

    def to_map(self, along_m: Floats, lateral_m: Floats) -> Floats:
        """Map positions of road coordinates. The line continues straight beyond its ends."""
        heading_rad = self.heading_rad(along_m)
        beyond_m = along_m - np.clip(along_m, 0, len(self.xy_m) - 1)
        return (
            sample(self.xy_m, along_m)
            + beyond_m[..., None] * directions(heading_rad)
            + lateral_m[..., None] * directions(heading_rad - np.pi / 2)
        )

    def to_road(self, xy_m: Floats) -> tuple[Floats, Floats]:
        """The inverse of `to_map`, from the nearest point of the line."""
        along_m = np.asarray(self._tree.query(xy_m)[1], float)
        heading_rad = self.heading_rad(along_m)
        lateral_m, ahead_m = to_ground_frame(xy_m - sample(self.xy_m, along_m), heading_rad)
        # Round the outside of a bend, a metre travelled is less than a metre of the line.
        curvature_per_m = self.heading_rad(along_m + 0.5) - self.heading_rad(along_m - 0.5)
        return along_m + ahead_m / np.maximum(1 + curvature_per_m * lateral_m, 0.3), lateral_m


def random_bends(rng: np.random.Generator, length_m: int, speed_mps: float) -> Floats:
    """Curvature for each metre of a road, from dead straight to as tight as is comfortable at this speed."""
    if rng.random() < 0.25:
        return np.zeros(length_m)
    tightest_per_m = min(rng.uniform(0.2, 2.4) / speed_mps**2, 1 / 55)
    swing = drift(rng, np.arange(length_m) / rng.uniform(4, 9) / max(speed_mps, 8))
    curvature_per_m = tightest_per_m * np.tanh(swing) ** 3
    # A road that doubled back would give one place two sets of road coordinates.
    return curvature_per_m * min(1.0, 2.0 / np.ptp(np.cumsum(curvature_per_m)))


@dataclass(frozen=True)
class Lanes:
    """Lane 0 is the ego's side of the centre line, and numbers grow towards the kerb. Oncoming lanes are negative."""

    width_m: float
    forward: int
    oncoming: int = 0
    median_m: float = 0
    marked: bool = True
    on_route: float = 0  # the lane whose centre the route follows

    def centre_m(self, lane: float) -> float:
        return (lane - self.on_route) * self.width_m - (self.median_m if lane < 0 else 0)

    def nearest(self, lateral_m: float) -> int:
        """The nearest of the lanes that flow the ego's way."""
        return int(np.clip(round(lateral_m / self.width_m + self.on_route), 0, self.forward - 1))

    def beside(self, lane: int, reach: int = 1) -> list[int]:
        """The other lanes within reach, counting an oncoming one only where there is no other way to overtake."""
        first = -1 if self.forward == 1 and self.oncoming and not self.median_m else 0
        return [other for other in range(first, self.forward) if 0 < abs(other - lane) <= reach]

    @property
    def kerb_m(self) -> float:
        return self.centre_m(self.forward - 1) + self.width_m / 2

    @property
    def far_kerb_m(self) -> float:
        return self.centre_m(-self.oncoming) - self.width_m / 2

    @property
    def flows(self) -> Ints:
        return np.repeat([-1, 0, 1], [self.oncoming, int(self.oncoming > 0 and self.median_m > 0), self.forward])

    @property
    def edges_m(self) -> Floats:
        return self.far_kerb_m + np.cumsum(np.r_[0, np.where(self.flows == 0, self.median_m, self.width_m)])
