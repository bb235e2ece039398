"""One scripted vehicle's journey, in road coordinates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadtell.arrays import Floats
from roadtell.simulation.fleet import Body
from roadtell.simulation.motion import course_rad, ease, sample
from roadtell.simulation.roads import Route
from roadtell.simulation.stage import Track
from roadtell.simulation.world import STEP_S


def at(values: Floats, time_s: float) -> float:
    return float(sample(values, np.asarray(time_s / STEP_S)))


@dataclass
class Plan:
    """Arrays have one value a step. Set the speed first: steering follows distance, so no vehicle slides sideways."""

    body: Body
    speed_mps: Floats  # negative against the ego's direction
    lateral_m: Floats
    start_m: float = 0
    bearing_rad: Floats | float = 0.0  # to the right of the road's direction, for leaving or joining it

    @property
    def times_s(self) -> Floats:
        return np.arange(len(self.speed_mps)) * STEP_S

    @property
    def travelled_m(self) -> Floats:
        return np.cumsum(np.abs(self.speed_mps)) * STEP_S

    @property
    def along_m(self) -> Floats:
        return self.start_m + np.cumsum(self.speed_mps * np.cos(self.bearing_rad)) * STEP_S

    def gap_m(self, follower: Plan) -> Floats:
        """From the follower's nose to this vehicle's nearer end."""
        return self.along_m - follower.along_m - (self.body.length_m + follower.body.length_m) / 2

    def ahead_of(self, follower: Plan, gap_m: float, at_s: float, until_s: float | None = None) -> Self:
        """Move the journey along the road, so that this is the gap at one moment or the least gap over a stretch."""
        steps = np.clip(np.array([at_s, until_s or at_s]) / STEP_S, 0, len(self.speed_mps) - 1).astype(int)
        self.start_m += gap_m - float(self.gap_m(follower)[steps[0] : steps[1] + 1].min())
        return self

    def change_speed(self, start_s: float, to_mps: float, peak_mps2: float) -> float:
        """Reach a speed and hold it from then on. Returns the time at which it is reached."""
        duration_s = max(abs(to_mps - at(self.speed_mps, start_s)) / peak_mps2 * np.pi / 2, 0.5)
        self.speed_mps = self.speed_mps + (to_mps - self.speed_mps) * ease((self.times_s - start_s) / duration_s)
        return start_s + duration_s

    def shift(self, start_s: float, duration_s: float, by_m: float) -> Self:
        """Move sideways, taking longer than asked if the vehicle is too slow to steer that sharply."""
        travelled_m = self.travelled_m - at(self.travelled_m, start_s)
        shortest_m = np.sqrt(abs(by_m) * 7 * max(self.body.length_m, 2.5))
        progress = np.clip(travelled_m / max(at(travelled_m, start_s + duration_s), shortest_m, 1), 0, 1)
        # Half of this curve has no jerk at its ends and half is gentler in the middle, as drivers are.
        curve = (ease(progress) + progress - np.sin(2 * np.pi * progress) / (2 * np.pi)) / 2
        self.lateral_m = self.lateral_m + by_m * curve
        return self

    def weave(self, rng: np.random.Generator, start_s: float, swing_m: float, swings: int) -> float:
        """Swing to one side and back, unevenly. Returns the time at which the vehicle is on its line again."""
        offsets_m = swing_m * np.where(np.arange(swings + 1) % 2, rng.uniform(0.85, 1.15, swings + 1), 0)
        period_s = rng.uniform(1.15, 1.9) * max(abs(swing_m), 1) ** 0.45
        for by_m in np.diff(np.r_[offsets_m, [0] * (swings % 2)]):
            duration_s = period_s * rng.uniform(0.9, 1.15)
            self.shift(start_s, duration_s * 1.1, by_m)
            start_s += duration_s
        return start_s

    def turn(self, at_s: float, radius_m: float, side: int, joining: bool = False) -> Self:
        """Start to turn off into a side road, or finish turning in from one. `side` is 1 for the right."""
        progress = (self.travelled_m - at(self.travelled_m, at_s)) / (2.2 * radius_m)
        self.bearing_rad = side * np.pi / 2 * (ease(progress + 1) - 1 if joining else ease(progress))
        aside_m = np.cumsum(np.abs(self.speed_mps) * np.sin(self.bearing_rad)) * STEP_S
        self.lateral_m = self.lateral_m + aside_m - at(aside_m, at_s)
        return self

    def track(self, route: Route, steps: slice = slice(None)) -> Track:
        along_m, lateral_m = self.along_m[steps], self.lateral_m[steps]
        xy_m = route.to_map(along_m, lateral_m)
        facing_rad = route.heading_rad(along_m)[0] + np.pi * (self.speed_mps.mean() < 0) - np.mean(self.bearing_rad)
        return Track(self.body, np.ones(len(xy_m), bool), xy_m, course_rad(xy_m, facing_rad), along_m, lateral_m)
