"""The metric state of the traffic at one moment, whether estimated from video or exact from the simulator."""

from dataclasses import dataclass

import numpy as np

from roadtell.arrays import Floats, Ints

EGO_ID = -1
NO_TARGET = -2
RIGHT_HAND, UNKNOWN_SIDE, LEFT_HAND = 1, 0, -1
TRAFFIC_SIDES = {"right": RIGHT_HAND, "auto": UNKNOWN_SIDE, "left": LEFT_HAND}


@dataclass(frozen=True)
class Scene:
    """Row 0 is the ego; the other rows are the vehicles in view. Right is positive."""

    time_s: float
    ids: Ints
    kinds: Ints
    xyxy: Floats  # NaN for the ego
    confidence: Floats  # that the box is on a vehicle
    size_m: Floats  # width and length
    range_m: Floats  # along the road, from the camera to the vehicle's near end
    offset_m: Floats  # of its centre, from the line that the ego would follow by keeping its place on the road
    closing_mps: Floats  # positive when the range shrinks
    range_sigma_m: Floats
    offset_sigma_m: Floats
    closing_sigma_mps: Floats
    ego_speed_mps: float  # NaN when unknown
    speed_is_rough: bool  # the ego's speed is good only to a factor of two
    ego_lateral_m: float  # how far the ego has moved across the road since the start
    yaw_rate: float  # radians a second
    yaw_is_rough: bool  # guessed from the vehicles, since the scenery could not be followed
    on_lanes: bool  # the road's course is known, and not guessed from the ego's own
    traffic: int  # RIGHT_HAND, LEFT_HAND or UNKNOWN_SIDE

    @property
    def speed_mps(self) -> Floats:
        """Along the road; negative for oncoming vehicles."""
        return self.ego_speed_mps - self.closing_mps

    @property
    def ttc_s(self) -> Floats:
        """Time until the ego's nose is level with each vehicle; NaN for one that is not getting nearer."""
        gap_m = np.maximum(self.range_m - self.range_m[0] - self.size_m[0, 1], 0)
        return gap_m / np.where(self.closing_mps > 0.5, self.closing_mps, np.nan)

    @property
    def lateral_m(self) -> Floats:
        """Place across the road, which the ego's own lane changes do not alter."""
        return self.offset_m + self.ego_lateral_m
