"""Learns the camera's mounting while it drives, from the static scene, the lanes and the cars in view."""

import math

import numpy as np

from roadtell.arrays import Floats
from roadtell.road.kinds import CAR, SIZES_M
from roadtell.road.motion.types import EgoMotion, Point
from roadtell.road.mounting import FOCAL_SHARE, Mounting

LANE_WIDTH_M = 3.45
LOWEST_M, HIGHEST_M = 0.9, 3.6
ROOF_END_M = 2.6  # from a car's near end to the far end of its roof
SETTLE_S = 1.2  # the suspension brings the horizon back within about this long


class Calibration:
    """A Kalman filter over the heading column, the resting horizon row and the logarithm of the height."""

    def __init__(self, width_px: int, height_px: int) -> None:
        self._size = width_px, height_px
        self._focal = FOCAL_SHARE * width_px
        self._state = np.array([width_px / 2, height_px / 2, math.log(1.45)])
        self._covariance = np.diag([0.06 * width_px, 0.15 * height_px, 0.35]) ** 2
        self._nod_px = 0.0

    @property
    def mounting(self) -> Mounting:
        x, y, log_height = self._state.tolist()
        sigma_x, sigma_y = math.sqrt(self._covariance[0, 0]), math.sqrt(self._covariance[1, 1])
        return Mounting(*self._size, x, sigma_x, y + self._nod_px, sigma_y, math.exp(log_height))

    def update(self, motion: EgoMotion, whole_cars_xyxy: Floats, car_ages: Floats, dt_s: float) -> Floats:
        """Returns the change of heading and horizon in radians, and of height in metres.

        `car_ages` counts the pictures in which each car was already seen.
        """
        before = self._state.copy()
        self._nod_px = self._nod_px * math.exp(-dt_s / SETTLE_S) + motion.pitch_px
        self._covariance += dt_s * np.diag([0.002 * self._focal, 0.005 * self._focal, 0.004]) ** 2
        if motion.expansion:
            self._observe_point(motion.expansion, x_doubt=1.0)
        if motion.lanes:
            # The lanes lead elsewhere than the ego heads while it changes lane.
            self._observe_point(motion.lanes.vanishing, x_doubt=4.0)
            height_m = LANE_WIDTH_M / motion.lanes.width_heights
            if LOWEST_M < height_m < HIGHEST_M:
                self._observe(np.array([0, 0, 1]), math.log(height_m) - self._state[2], 0.45)
        for box, age in zip(whole_cars_xyxy.tolist(), car_ages.tolist(), strict=True):
            self._observe_car(box[1] - self._nod_px, box[3] - self._nod_px, age)
        self._state[:2] = np.clip(self._state[:2], 0.05 * np.array(self._size), 0.92 * np.array(self._size))
        self._state[2] = min(max(self._state[2], math.log(LOWEST_M)), math.log(HIGHEST_M))
        return np.append((self._state - before)[:2] / self._focal, math.exp(self._state[2]) - math.exp(before[2]))

    def _observe_point(self, point: Point, x_doubt: float) -> None:
        self._observe(np.array([1, 0, 0]), point.x_px - self._state[0], x_doubt * point.sigma_px)
        self._observe(np.array([0, 1, 0]), point.y_px - self._nod_px - self._state[1], point.sigma_px)

    def _observe_car(self, top_px: float, bottom_px: float, age: float) -> None:
        """A car of usual height covers a known share of the rows between its wheels and the horizon."""
        _, horizon_px, log_height = self._state.tolist()

        def wheels_row(height_m: float) -> float:
            range_m = range_from_height(bottom_px - top_px, self._focal, height_m, SIZES_M[CAR, 1])
            return self._focal * height_m / range_m

        drop_px = wheels_row(math.exp(log_height))
        slope = (wheels_row(math.exp(log_height + 0.01)) - drop_px) / 0.01
        # The same car errs the same way in every picture, so each further look counts for less.
        sigma_px = (0.008 * self._focal + 0.1 * drop_px) * math.sqrt(3 + age / 2)
        self._observe(np.array([0, 1, slope]), bottom_px - horizon_px - drop_px, sigma_px)

    def _observe(self, slope: Floats, error: float, sigma: float) -> None:
        spread = self._covariance @ slope
        variance = float(slope @ spread) + sigma**2
        variance *= max(1.0, abs(error) / (2 * math.sqrt(variance)))  # outliers pull no harder than two sigmas
        self._state += spread * (error / variance)
        self._covariance -= spread[:, None] * spread / variance


def range_from_height(box_height_px: float, focal_px: float, camera_height_m: float, vehicle_height_m: float) -> float:
    """Range to a vehicle's near end. A camera above its roof also sees that roof, which makes the box taller."""
    angle = max(box_height_px, 1.0) / focal_px
    depth_m = ROOF_END_M if camera_height_m > vehicle_height_m else 0.0
    linear = vehicle_height_m - angle * depth_m
    return (linear + math.sqrt(linear**2 + 4 * angle * camera_height_m * depth_m)) / (2 * angle)
