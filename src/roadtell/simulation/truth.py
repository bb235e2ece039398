"""The exact scene at each step of a drive, and the labels that the definitions give it."""

from collections.abc import Iterator

import numpy as np

from roadtell.arrays import Bools, Floats
from roadtell.road.scene import EGO_ID, TRAFFIC_SIDES, Scene
from roadtell.simulation.camera import Camera, View
from roadtell.simulation.motion import sample, smooth
from roadtell.simulation.world import STEP_S, World

MIN_VISIBLE_SHARE = 0.3
MAX_RANGE_M = 70.0


def road_heading_rad(world: World, along_m: Floats) -> Floats:
    east, north = np.gradient(world.route_xy_m, axis=0).T
    return sample(np.unwrap(np.arctan2(north, east)), np.nan_to_num(along_m))


def in_sight(seen: View) -> Bools:
    return seen.in_view & (seen.visible_share > MIN_VISIBLE_SHARE) & (seen.z_m < MAX_RANGE_M)


def exact_scenes(world: World, camera: Camera, seen: View, every: int) -> Iterator[Scene]:
    """Every so many steps, the vehicles that the camera could see. A vehicle's id is its column in the world."""
    askew = world.heading_rad - road_heading_rad(world, world.along_m)
    cos, sin = np.abs(np.cos(askew)), np.abs(np.sin(askew))
    width_m, _, length_m = world.sizes_m.T
    size_m = np.stack([width_m * cos + length_m * sin, length_m * cos + width_m * sin], axis=-1)
    camera_m = world.along_m[:, :1] + length_m[0] / 2 - camera.setback_m
    range_m = world.along_m - size_m[..., 1] / 2 - camera_m
    speed_mps = np.gradient(np.where(world.present, world.along_m, np.nan), STEP_S, axis=0)
    yaw_rate = -np.gradient(smooth(np.unwrap(world.heading_rad[:, 0]), 2), STEP_S)
    shown = in_sight(seen) & np.isfinite(speed_mps)
    shown[:, 0] = True
    for step in range(0, len(shown), every):
        rows = np.flatnonzero(shown[step])
        exact = np.zeros(len(rows))
        yield Scene(
            time_s=step * STEP_S,
            ids=np.where(rows == 0, EGO_ID, rows),
            kinds=world.kinds[rows],
            xyxy=np.where(rows[:, None] == 0, np.nan, seen.xyxy[step, rows]),
            confidence=exact + 1,
            size_m=size_m[step, rows],
            range_m=range_m[step, rows],
            offset_m=world.lateral_m[step, rows] - world.lateral_m[step, 0],
            closing_mps=speed_mps[step, 0] - speed_mps[step, rows],
            range_sigma_m=exact,
            offset_sigma_m=exact,
            closing_sigma_mps=exact,
            ego_speed_mps=float(speed_mps[step, 0]),
            speed_is_rough=False,
            ego_lateral_m=float(world.lateral_m[step, 0] - world.lateral_m[0, 0]),
            yaw_rate=float(yaw_rate[step]),
            yaw_is_rough=False,
            on_lanes=True,
            traffic=TRAFFIC_SIDES[world.traffic],
        )
