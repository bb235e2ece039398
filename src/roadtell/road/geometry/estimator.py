"""From tracked boxes and the camera's motion to a scene in metres, measured along and across the road."""

import math

import numpy as np

from roadtell.arrays import Floats
from roadtell.road.boxes import Boxes
from roadtell.road.geometry.calibration import Calibration
from roadtell.road.geometry.traffic_side import TrafficSide
from roadtell.road.geometry.vehicles import VX, VZ, VehicleFilter, X, Z, hidden_edges, on_the_ground
from roadtell.road.kinds import CAR, EGO, SIZES_M
from roadtell.road.motion.types import EgoMotion
from roadtell.road.mounting import Mounting
from roadtell.road.scene import EGO_ID, UNKNOWN_SIDE, Scene

LANES_HOLD_S = 1.0
MAX_CURVATURE = 1 / 60  # tighter than this is a junction, beyond which the road runs straight again


class SceneEstimator:
    def __init__(self, width_px: int, height_px: int, traffic: int = UNKNOWN_SIDE) -> None:
        self._calibration = Calibration(width_px, height_px)
        self._vehicles = VehicleFilter()
        self._traffic = TrafficSide(traffic)
        self._time_s = -math.inf
        self._lanes_s = self._yaw_s = -math.inf
        self._bearings: dict[int, tuple[float, float]] = {}
        self._speed_mps = math.nan
        self._picture_scale = 1.0  # the speed that the picture shows, over that of GPS
        self._road_sigma = 0.06  # radians, of the road's direction nearby
        self._yaw_rate = self._steady_yaw_rate = 0.0
        self._road_heading = self._curvature = self._ego_lateral_m = 0.0

    @property
    def mounting(self) -> Mounting:
        return self._calibration.mounting

    @property
    def traffic(self) -> int:
        return self._traffic.side

    def update(self, time_s: float, boxes: Boxes, motion: EgoMotion, gps_mps: float = math.nan) -> Scene:
        dt_s, self._time_s = min(time_s - self._time_s, 1.0), time_s
        hidden = hidden_edges(boxes, self.mounting)
        grounded = on_the_ground(boxes, hidden, self.mounting)
        boxes, hidden = boxes[grounded], hidden[grounded]
        sizes = boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]
        whole = (boxes.kinds == CAR) & ~hidden.any(1) & (sizes[:, 1] < 0.25 * self.mounting.focal_px)
        ages = self._vehicles.ages(boxes.ids[whole])
        self._vehicles.remount(*self._calibration.update(motion, boxes.xyxy[whole], ages, dt_s))
        mounting = self.mounting
        turning = self._turning(motion, boxes[hidden.sum(1) == 0], dt_s)
        self._follow_ego(motion, mounting, dt_s, turning, gps_mps)
        self._follow_road(motion, mounting, dt_s, turning)
        state, sigma = self._vehicles.update(time_s, boxes, hidden, mounting, turning, np.nan_to_num(self._speed_mps))

        on_lanes = time_s - self._lanes_s < LANES_HOLD_S
        z = np.maximum(state[:, Z] + SIZES_M[boxes.kinds, 2] / 4, 0)
        offset_m = state[:, X] - self._road_heading * z - self._curvature * z**2 / 2
        # The filter takes a box's errors to be fresh in each picture, but they last, and so do those of the road.
        coarse = 1.2 / np.maximum(sizes[:, 1], 1) + 0.1 * hidden.any(1) + 0.2 * np.maximum(0.9 - boxes.confidence, 0)
        road_sigma_m = self._road_sigma * (z + z**2 / 30)
        offset_sigma_m = np.sqrt(sigma[:, X] ** 2 + road_sigma_m**2 + (offset_m * (0.06 + coarse)) ** 2)
        # Going round a bend together swings a vehicle sideways; only the rest is a change of range.
        closing_mps = -(state[:, VZ] + turning * state[:, X])
        closing_mps -= (state[:, VX] - turning * state[:, Z]) * np.clip(self._curvature * z, -0.3, 0.3)
        kinds = np.append(EGO, boxes.kinds)

        def with_ego(values: Floats, ego: float = 0.0) -> Floats:
            return np.concatenate([[ego], values])

        scene = Scene(
            time_s=time_s,
            ids=np.append(EGO_ID, boxes.ids),
            kinds=kinds,
            xyxy=np.vstack([np.full(4, np.nan), boxes.xyxy]),
            confidence=with_ego(boxes.confidence, 1.0),
            size_m=SIZES_M[kinds][:, ::2],
            range_m=with_ego(state[:, Z], ego_rear_m(SIZES_M[EGO, 2], mounting.height_m)),
            offset_m=with_ego(offset_m),
            closing_mps=with_ego(closing_mps),
            range_sigma_m=with_ego(np.hypot(sigma[:, Z], coarse * z)),
            offset_sigma_m=with_ego(offset_sigma_m, 10 * max(self._road_sigma - 0.012, 0)),
            closing_sigma_mps=with_ego(sigma[:, VZ]),
            ego_speed_mps=self._speed_mps,
            speed_is_rough=motion.speed_is_rough and math.isnan(gps_mps),
            ego_lateral_m=self._ego_lateral_m,
            yaw_rate=self._yaw_rate,
            yaw_is_rough=time_s - self._yaw_s > 0.5,
            on_lanes=on_lanes,
            traffic=self._traffic.side,
        )
        self._traffic.update(scene)
        return scene

    def _turning(self, motion: EgoMotion, whole: Boxes, dt_s: float) -> float:
        """The yaw rate now. Where the scenery did not give it, a drift that the vehicles share does."""
        mounting = self.mounting
        bearings = ((whole.xyxy[:, 0] + whole.xyxy[:, 2]) / 2 - mounting.heading_x_px) / mounting.focal_px
        before = self._bearings
        heights = whole.xyxy[:, 3] - whole.xyxy[:, 1]
        self._bearings = {i: (bearings[row], heights[row]) for row, i in enumerate(whole.ids.tolist())}
        if not math.isnan(motion.yaw_rad):
            self._yaw_s = self._time_s
            return motion.yaw_rad / dt_s
        # A vehicle that only comes nearer moves outwards in step with its size.
        drifts = [
            (before[i][0] * height / before[i][1] - bearing) / dt_s
            for i, (bearing, height) in self._bearings.items()
            if i in before and abs(bearing) < 0.6 and before[i][1] > 0
        ]
        return float(np.median(drifts)) if len(drifts) >= 2 else 0.8 * self._yaw_rate

    def _follow_ego(self, motion: EgoMotion, mounting: Mounting, dt_s: float, turning: float, gps_mps: float) -> None:
        speed_mps = motion.speed_heights_s * mounting.height_m
        if not math.isnan(gps_mps):
            # Ranges are off by as much as the guess of the lens is. Our speed must be too, or parked cars would move.
            if gps_mps > 3 and not motion.speed_is_rough and 0.5 < speed_mps / gps_mps < 2:
                self._picture_scale = _eased(self._picture_scale, speed_mps / gps_mps, dt_s, 2.0)
            speed_mps = self._picture_scale * gps_mps
        self._speed_mps = speed_mps if math.isnan(self._speed_mps) else _eased(self._speed_mps, speed_mps, dt_s, 0.3)
        self._yaw_rate = _eased(self._yaw_rate, turning, dt_s, 0.4)
        self._steady_yaw_rate = _eased(self._steady_yaw_rate, self._yaw_rate, dt_s, 2.0)

    def _follow_road(self, motion: EgoMotion, mounting: Mounting, dt_s: float, turning: float) -> None:
        """The road's direction and bend: from the markings, or else taken to be the ego's own average course."""
        moving = self._speed_mps > 5
        before = self._road_heading + 10 * self._curvature
        if lanes := motion.lanes:
            self._lanes_s = self._time_s
            self._road_heading = (lanes.vanishing.x_px - mounting.heading_x_px) / mounting.focal_px
            self._curvature = 2 * lanes.bend_px2 / (mounting.focal_px**2 * mounting.height_m)
            self._ego_lateral_m += lanes.shift_heights * mounting.height_m
        elif self._time_s - self._lanes_s > LANES_HOLD_S:
            swerve = turning - self._steady_yaw_rate if abs(self._steady_yaw_rate) < 0.05 else 0.0
            self._road_heading = min(max(_eased(self._road_heading - swerve * dt_s, 0, dt_s, 1.5), -0.1), 0.1)
            # A turn that has only begun may be a swerve, and one that has ended bends the road no more.
            steady = sorted([0.0, self._steady_yaw_rate, self._yaw_rate])[1]
            curvature = steady / self._speed_mps if moving else 0.0
            self._curvature = _eased(self._curvature, min(max(curvature, -MAX_CURVATURE), MAX_CURVATURE), dt_s, 0.5)
        unmarked = 0.03 + 0.15 * abs(self._yaw_rate) + mounting.heading_sigma_px / mounting.focal_px
        doubt = 0.5 * lanes.vanishing.sigma_px / mounting.focal_px + 1.5 * abs(self._curvature) if lanes else unmarked
        # Doubt also grows when the estimate leaps further than the ego's own turn explains, and fades slowly.
        leap = max(abs(self._road_heading + 10 * self._curvature - before) - abs(turning) * dt_s - 0.004, 0)
        self._road_sigma = min(_eased(self._road_sigma, doubt, dt_s, 1.0) + leap / 2, 0.15)


def ego_rear_m(length_m: float, camera_height_m: float) -> float:
    """A car's nose is well ahead of its camera; a lorry's is right under it."""
    return float(np.interp(camera_height_m, (1.6, 2.2), (1.5, 0.2))) - length_m


def _eased(value: float, goal: float, dt_s: float, time_constant_s: float) -> float:
    return goal + (value - goal) * math.exp(-dt_s / time_constant_s)
