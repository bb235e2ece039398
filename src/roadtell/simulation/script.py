"""What the episodes of a scripted drive share: the road, the ego's plan, and ways to put a vehicle near it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roadtell.arrays import Floats
from roadtell.simulation.background import keep_lane
from roadtell.simulation.fleet import Mix, random_body
from roadtell.simulation.motion import drift, sample, smooth
from roadtell.simulation.plans import Plan, at
from roadtell.simulation.roads import Lanes
from roadtell.simulation.world import STEP_S


@dataclass
class Script:
    rng: np.random.Generator
    lanes: Lanes
    mix: Mix
    cruise_mps: float
    ego: Plan
    corners: list[tuple[float, float, float]] = field(default_factory=list)  # start_m, length_m, angle_rad

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def side(self) -> int:
        return 1 if self.chance(0.5) else -1

    def ego_lane(self, time_s: float) -> int:
        return self.lanes.nearest(at(self.ego.lateral_m, time_s))

    def ego_mps(self, time_s: float) -> float:
        return at(self.ego.speed_mps, time_s)

    def in_lane_m(self, lane: int) -> float:
        """A place near the centre of a lane; anywhere in it where there is no paint."""
        return self.lanes.centre_m(lane) + self.between(-1, 1) * (0.25 if self.lanes.marked else 0.8)

    def next_lane(self, lane: int, reach: int = 1) -> int:
        return int(self.rng.choice(self.lanes.beside(lane, reach)))

    def any_lane(self, time_s: float) -> int:
        """The ego's lane or one near it that flows the same way."""
        lane = self.ego_lane(time_s)
        return int(self.rng.choice([lane, *(other for other in self.lanes.beside(lane, 2) if other >= 0)]))

    def pace(self, times_s: Sequence[float], faster_mps: Sequence[float], lead_s: float = 0) -> Floats:
        """A speed that differs from the ego's by these amounts at these times, and anticipates it by `lead_s`."""
        now_s = self.ego.times_s
        ego_mps = sample(self.ego.speed_mps, (now_s + lead_s) / STEP_S)
        # Only a vehicle that the ego follows shares its sudden changes of speed.
        speed_mps = (ego_mps if lead_s else smooth(ego_mps, 12)) + smooth(np.interp(now_s, times_s, faster_mps), 5)
        return smooth(speed_mps.clip(0), 2) * (1 + 0.01 * drift(self.rng, now_s / 3))

    def steady(self, speed_mps: float) -> Floats:
        return speed_mps * (1 + 0.04 * drift(self.rng, self.ego.times_s / 5))

    def vehicle(self, speed_mps: Floats, lateral_m: float, mix: Mix | None = None) -> Plan:
        body = random_body(self.rng, mix or self.mix, np.abs(speed_mps).max())
        return keep_lane(self.rng, body, speed_mps, lateral_m, 1 if self.lanes.marked else 1.6)

    def leader(self, start_s: float, end_s: float, lead_s: float, lane: int | None = None) -> Plan:
        """A vehicle that keeps the ego's pace between two times. Before and after, it may be in another lane."""
        lane = self.ego_lane(start_s) if lane is None else lane
        others = [other for other in self.lanes.beside(lane) if other >= 0]
        before, after = (int(self.rng.choice(others)) if others and self.chance(0.45) else lane for _ in range(2))
        # From another lane it can come up from behind, or drop back, without meeting the ego.
        arriving_mps, leaving_mps = (
            self.between(2, 4 + 0.25 * self.cruise_mps) * (self.side() if other != lane else sign)
            for other, sign in ((before, -1), (after, 1))
        )
        times_s = [start_s - (7 if arriving_mps > 0 else 5), start_s - (4 if arriving_mps > 0 else 1)]
        times_s += [end_s + (4 if leaving_mps < 0 else 1), end_s + (8 if leaving_mps < 0 else 5)]
        plan = self.vehicle(self.pace(times_s, [arriving_mps, 0, 0, leaving_mps], lead_s), self.in_lane_m(before))
        duration_s = self.between(2.5, 5.5)
        plan.shift(start_s - duration_s, duration_s, (lane - before) * self.lanes.width_m)
        return plan.shift(end_s + self.between(0, 1), self.between(3, 5.5), (after - lane) * self.lanes.width_m)

    def alongside(self, speed_mps: Floats, time_s: float, mix: Mix | None = None) -> Plan:
        """A vehicle a lane or two from the ego's line at this time, or squeezing close to it."""
        lane = self.ego_lane(time_s)
        plan = self.vehicle(speed_mps, self.in_lane_m(self.next_lane(lane, 2 if self.chance(0.4) else 1)), mix)
        if self.chance(0.55 if plan.body.width_m < 1 else 0.08 if self.lanes.marked else 0.5):
            apart_m = (plan.body.width_m + self.ego.body.width_m) / 2 + self.between(0.35, 1.2)
            lateral_m = min(at(self.ego.lateral_m, time_s) + self.side() * apart_m, self.lanes.kerb_m + 0.3)
            plan.lateral_m += lateral_m - at(plan.lateral_m, time_s)
        return plan
