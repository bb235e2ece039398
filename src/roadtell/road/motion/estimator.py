"""Everything that the static scene tells about the camera's motion, one picture at a time."""

import math

import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.road.motion.ground import GroundSpeed
from roadtell.road.motion.lanes import LaneFollower
from roadtell.road.motion.rotation import measure_scene_flow
from roadtell.road.motion.types import EgoMotion
from roadtell.road.mounting import Mounting


class MotionEstimator:
    def __init__(self) -> None:
        self._ground = GroundSpeed()
        self._lanes = LaneFollower()
        self.standing = False
        self.entering = False

    def update(self, before: Image, after: Image, dt_s: float, occupied_xyxy: Floats, mounting: Mounting) -> EgoMotion:
        free = _free_of(occupied_xyxy, after)
        flow = measure_scene_flow(before, after, free, mounting)
        self.standing, self.entering = (flow.standing, flow.entering) if flow else (False, False)
        speed_heights_s, speed_is_rough = self._ground.update(after, free, mounting, dt_s, flow)
        return EgoMotion(
            yaw_rad=flow.yaw_rad if flow else math.nan,
            pitch_px=flow.pitch_px if flow else 0.0,
            speed_heights_s=speed_heights_s,
            speed_is_rough=speed_is_rough,
            expansion=flow.expansion if flow else None,
            lanes=self._lanes.update(after, free, mounting, dt_s, flow),
        )


def _free_of(xyxy: Floats, like: Image) -> Image:
    free = np.full_like(like, 255)
    margin = 2 + 0.08 * (xyxy[:, 2:] - xyxy[:, :2])
    for left, top, right, bottom in np.maximum(xyxy + np.hstack([-margin, margin]), 0).astype(int):
        free[top:bottom, left:right] = 0
    return free
