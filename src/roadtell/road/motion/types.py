"""What one picture tells about the camera's own motion. Lengths are in camera heights, which need no calibration."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    x_px: float
    y_px: float
    sigma_px: float


@dataclass(frozen=True)
class Lanes:
    """A marking `b` heights to the right shows at x = vanishing.x + b * d + bend_px2 / d, d rows below the horizon."""

    vanishing: Point
    bend_px2: float
    shift_heights: float  # how far the ego moved right across the markings since the last picture
    width_heights: float = math.nan  # of the ego's lane


@dataclass(frozen=True)
class EgoMotion:
    """NaN and None stand for what could not be measured."""

    yaw_rad: float = math.nan  # turn to the right since the last picture
    pitch_px: float = 0.0  # how far the horizon moved down since the last picture
    speed_heights_s: float = math.nan
    speed_is_rough: bool = True  # good to a factor of two, since the road surface could not be followed
    expansion: Point | None = None  # where the static scene streams from
    lanes: Lanes | None = None
