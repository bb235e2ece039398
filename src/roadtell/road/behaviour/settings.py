"""The numbers in the definitions of the manoeuvres."""

from dataclasses import dataclass

STEP_S = 0.2  # road models score the scene five times a second


@dataclass(frozen=True)
class Definitions:
    moving_mps: float = 1.5
    moving_share: float = 0.3  # of the ego's speed; slower than this cannot be told from parked
    turning_rad_s: float = 0.14  # above this the ego is at a junction, where "sideways" means nothing
    pair_range_m: float = 30.0  # how far off one vehicle is judged against another

    pass_speed_mps: float = 0.7
    pass_gain_m: float = 1.0
    pass_reach_m: float = 8.5  # two lanes to the side
    pass_ends_m: float = 16.0

    lane_change_m: float = 2.0
    lane_change_s: float = 8.0
    lane_change_range_m: float = 45.0
    lane_change_reach_m: float = 9.5
    lane_change_slope: float = 0.4  # sideways over forward speed; steeper is a turn

    cut_gap_m: float = 10.0
    cut_headway_s: float = 1.5

    wrong_lane_range_m: float = 45.0

    tailgate_headway_s: float = 1.0
    tailgate_s: float = 5.0
    tailgate_mps: float = 30 / 3.6

    weave_m: float = 1.0
    weave_swings: int = 3
    weave_s: float = 10.0

    collision_s: float = 1.5
    collision_braking_mps2: float = 2.5  # needing less than this is rolling up to a queue
