"""Gathering vehicles into a world, and turning away those that could not be there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roadtell.arrays import Bools, Floats
from roadtell.simulation.fleet import Body
from roadtell.simulation.motion import to_ground_frame
from roadtell.simulation.roads import Lanes, Route
from roadtell.simulation.world import STEP_S, World

RANGE_M = 120  # a vehicle that never comes this near the ego is left out
_NOTICED_M = 65  # within this, a vehicle in front of the camera may not appear or vanish
_CLEARANCE_M = 0.12
_GRIP_MPS2 = 10.0
_TURNING_RADIUS_M = 2.5


@dataclass(frozen=True)
class Track:
    """One vehicle's column of a `World`."""

    body: Body
    present: Bools
    xy_m: Floats
    heading_rad: Floats
    along_m: Floats
    lateral_m: Floats

    @cached_property
    def velocity_mps(self) -> Floats:
        return np.asarray(np.gradient(self.xy_m, STEP_S, axis=0))


def overlapping(first: Track, second: Track, headway_s: float = 0) -> Bools:
    """The steps at which two footprints touch, with `first` stretched at both ends by `headway_s` of its travel."""
    offset_m = second.xy_m - first.xy_m
    touching = first.present & second.present
    stretch_m = headway_s * np.hypot(*first.velocity_mps.T) if headway_s else np.zeros(len(touching))
    touching &= np.hypot(*offset_m.T) < (first.body.length_m + second.body.length_m) * 0.75 + stretch_m
    steps = np.flatnonzero(touching)
    if not len(steps):
        return touching
    between_rad = first.heading_rad[steps] - second.heading_rad[steps]
    cos, sin = np.abs(np.cos(between_rad)), np.abs(np.sin(between_rad))
    sides = [
        (first.heading_rad[steps], first.body.length_m / 2 + stretch_m[steps], first.body.width_m / 2),
        (second.heading_rad[steps], second.body.length_m / 2, second.body.width_m / 2),
    ]
    # Two rectangles are apart exactly when a side of one of them separates them.
    for (heading_rad, long_m, wide_m), (_, other_long_m, other_wide_m) in (sides, sides[::-1]):
        aside_m, ahead_m = np.abs(to_ground_frame(offset_m[steps], heading_rad))
        touching[steps] &= ahead_m < long_m + other_long_m * cos + other_wide_m * sin + _CLEARANCE_M
        touching[steps] &= aside_m < wide_m + other_long_m * sin + other_wide_m * cos + _CLEARANCE_M
    return touching


def _undrivable(track: Track) -> Bools:
    velocity_mps = track.velocity_mps
    acceleration_mps2 = np.hypot(*np.gradient(velocity_mps, STEP_S, axis=0).T)
    yaw_rate = np.abs(np.gradient(track.heading_rad, STEP_S))
    return (acceleration_mps2 > _GRIP_MPS2) | (yaw_rate > np.hypot(*velocity_mps.T) / _TURNING_RADIUS_M + 0.1)


class Stage:
    def __init__(self, route: Route, lanes: Lanes, ego: Track) -> None:
        self.route = route
        self.lanes = lanes
        self.ego = ego
        self.tracks = [ego]

    def admit(self, group: Sequence[Track], headway_s: float = 0) -> bool:
        """Add all of the group, or none if any would collide or move impossibly in front of the ego."""
        admitted: list[Track] = []
        for track in group:
            distance_m = np.where(track.present, np.hypot(*(track.xy_m - self.ego.xy_m).T), np.inf)
            if distance_m.min() > RANGE_M:
                continue
            # Trouble behind the camera or far off costs only that part of the vehicle's journey.
            ahead = track.along_m + track.body.length_m / 2 > self.ego.along_m - self.ego.body.length_m / 2
            needed = np.r_[np.flatnonzero(ahead & (distance_m < _NOTICED_M)), distance_m.argmin()]
            faulty = ~track.present | _undrivable(track) | (track.along_m < 0) | (track.along_m > len(self.route.xy_m))
            for other in self.tracks + admitted:
                faulty |= overlapping(track, other, headway_s)
                if faulty[needed.min() : needed.max() + 1].any():
                    return False
            stretches = np.cumsum(faulty)
            admitted.append(replace(track, present=~faulty & (stretches == stretches[needed[0]])))
        self.tracks += admitted
        return True

    def world(self, layout: str, junctions_m: Sequence[float] = ()) -> World:
        def columns(name: str) -> Floats:
            return np.stack([getattr(track, name) for track in self.tracks], axis=1)

        return World(
            layout=layout,
            traffic="right",
            kinds=np.array([track.body.kind for track in self.tracks]),
            sizes_m=np.array([track.body[1:] for track in self.tracks]),
            present=columns("present").astype(bool),
            xy_m=columns("xy_m"),
            heading_rad=columns("heading_rad"),
            along_m=columns("along_m"),
            lateral_m=columns("lateral_m"),
            route_xy_m=self.route.xy_m,
            lane_edges_m=self.lanes.edges_m,
            lane_flows=self.lanes.flows,
            marked=self.lanes.marked,
            junctions_m=np.array(junctions_m, float),
        )


def mirrored(world: World) -> World:
    """The same drive in a country that keeps to the other side."""
    return replace(
        world,
        traffic="left" if world.traffic == "right" else "right",
        xy_m=world.xy_m * (1, -1),
        heading_rad=-world.heading_rad,
        lateral_m=-world.lateral_m,
        route_xy_m=world.route_xy_m * (1, -1),
        lane_edges_m=-world.lane_edges_m[::-1],
        lane_flows=world.lane_flows[::-1],
    )
