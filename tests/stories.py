"""Scripted drives in metres: exact scenes, or the boxes and motion that a perfect camera would give."""

from dataclasses import dataclass, field

import numpy as np

from roadtell.events.policy import Policy
from roadtell.road.behaviour.rules import Rules
from roadtell.road.boxes import Boxes
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.kinds import CAR, EGO, SIZES_M
from roadtell.road.labels import LABELS
from roadtell.road.motion.types import EgoMotion, Lanes, Point
from roadtell.road.scene import EGO_ID, RIGHT_HAND, Scene

WIDTH, HEIGHT, FOCAL = 640, 360, 384
HALVES = (0.5,) * len(LABELS)


def move(start_s, end_s, before, after):
    return lambda t: (
        before + (after - before) * (1 - np.cos(np.pi * np.clip((t - start_s) / (end_s - start_s), 0, 1))) / 2
    )


def _at(value, t):
    return value(t) if callable(value) else value


@dataclass
class Vehicle:
    range_m: object  # a number, or a function of time
    lateral_m: object
    kind: int = CAR


@dataclass
class Story:
    vehicles: list = field(default_factory=list)
    speed_mps: object = 20
    ego_lateral_m: object = 0.0
    traffic: int = RIGHT_HAND
    yaw_rate: float = 0.0
    seconds: float = 12
    camera_m: float = 1.3
    horizon_px: float = 190
    side: int = 1  # -1 mirrors everything

    def _in_view(self, t):
        """Id, kind, range, offset and closing speed of each vehicle that shows."""
        for number, vehicle in enumerate(self.vehicles, 1):
            z, x = _at(vehicle.range_m, t), self.side * (_at(vehicle.lateral_m, t) - _at(self.ego_lateral_m, t))
            if max(1.2 * abs(x) - 3, 1) < z < 70:
                yield number, vehicle.kind, z, x, (_at(vehicle.range_m, t - 0.01) - z) / 0.01

    def exact(self):
        for t in np.arange(0, self.seconds, 0.2):
            ids, kinds, z, x, closing = np.array([(EGO_ID, EGO, -2.9, 0, 0), *self._in_view(t)]).T
            kinds, zeros = kinds.astype(int), np.zeros(len(ids))
            yield Scene(
                time_s=float(t),
                ids=ids.astype(int),
                kinds=kinds,
                xyxy=np.vstack([np.full(4, np.nan), self.boxes(t).xyxy]),
                confidence=zeros + 1,
                size_m=SIZES_M[kinds][:, ::2],
                range_m=z,
                offset_m=x,
                closing_mps=closing,
                range_sigma_m=zeros,
                offset_sigma_m=zeros,
                closing_sigma_mps=zeros,
                ego_speed_mps=_at(self.speed_mps, t),
                speed_is_rough=False,
                ego_lateral_m=self.side * _at(self.ego_lateral_m, t),
                yaw_rate=self.side * self.yaw_rate,
                yaw_is_rough=False,
                on_lanes=True,
                traffic=self.side * self.traffic,
            )

    def boxes(self, t):
        rows = []
        for number, kind, z, x, _ in self._in_view(t):
            width, height, length = SIZES_M[kind]
            columns = WIDTH / 2 + FOCAL * np.outer(
                [x - width / 2, x + width / 2], 1 / (z + np.array([0.1, 0.9 * length]))
            )
            top = (FOCAL * (self.camera_m - height) / (z + np.array([0.2, 0.6 * length]))).min()
            bottom = FOCAL * self.camera_m / (z + 0.1)
            rows.append((columns.min(), self.horizon_px + top, columns.max(), self.horizon_px + bottom, kind, number))
        rows = np.reshape(rows, (-1, 6))
        xyxy = rows[:, :4].clip(0, [WIDTH, HEIGHT] * 2)
        return Boxes(xyxy, rows[:, 4].astype(int), np.ones(len(rows)), rows[:, 5].astype(int))

    def estimated(self):
        estimator = SceneEstimator(WIDTH, HEIGHT, self.side * self.traffic)
        for picture in range(round(self.seconds * 10)):
            t = picture / 10
            moved_m = self.side * (_at(self.ego_lateral_m, t) - _at(self.ego_lateral_m, t - 0.1))
            speed_mps = _at(self.speed_mps, t)
            ahead = Point(WIDTH / 2, self.horizon_px, 5)
            lanes = Lanes(ahead, 0, moved_m / self.camera_m, 3.5 / self.camera_m) if speed_mps else None
            motion = EgoMotion(self.side * self.yaw_rate / 10, 0, speed_mps / self.camera_m, False, ahead, lanes)
            boxes = self.boxes(t)
            scene = estimator.update(t, boxes[(boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]).min(1) > 2], motion)
            if picture % 2 == 0:
                yield scene


def events_of(scenes, scorer=None, thresholds=HALVES, labels=LABELS):
    scorer, policy = scorer or Rules(), Policy("story.mp4", labels, thresholds, (WIDTH, HEIGHT))
    return [event for scene in scenes for event in policy.update(scene, scorer(scene))] + policy.finish()


def summary(events):
    return sorted((event.label, event.agent.id or "ego", event.target) for event in events)


# Each story, with what must be reported: label, actor and target. The quiet ones are the near misses of a label.
STORIES = {
    "a car passes us": (Story([Vehicle(lambda t: 4 * t - 10, -3.5)]), [("overtaking", 1, "ego")]),
    "we pass a slower car": (Story([Vehicle(lambda t: 35 - 4 * t, 3.5)]), [("overtaking", "ego", 1)]),
    "we pass parked cars": (Story([Vehicle(lambda t, z=z: z - 12 * t, 3) for z in (50, 80, 110)], speed_mps=12), []),
    "oncoming traffic keeps its side": (Story([Vehicle(lambda t, z=z: z - 30 * t, -3.5) for z in (90, 200)], 15), []),
    "a car changes lane far ahead": (Story([Vehicle(25, move(4, 8, 3.5, 0))], 10), [("lane_change", 1, None)]),
    "we change lane": (
        Story([Vehicle(35, 0)], ego_lateral_m=move(4, 8, 0, -3.5)),
        [("lane_change", "ego", None)],
    ),
    "a car drifts and comes back": (
        Story([Vehicle(20, lambda t: 3.5 - move(3, 6, 0, 0.8)(t) + move(7, 10, 0, 0.8)(t))]),
        [],
    ),
    "a car cuts in": (
        Story([Vehicle(9, move(4, 7, 3.5, 0))], speed_mps=7.5),
        [("cutting", 1, "ego"), ("lane_change", 1, None)],
    ),
    "traffic crosses while we wait": (Story([Vehicle(9, lambda t: 6 * t - 30)], speed_mps=0), []),
    "a car comes at us along the kerb": (Story([Vehicle(lambda t: 110 - 14 * t, 3)], 7), [("wrong_lane", 1, None)]),
    "the same, with the traffic side unknown": (Story([Vehicle(lambda t: 110 - 14 * t, 3)], 7, traffic=0), []),
    "we follow too closely": (Story([Vehicle(12, 0)], 25), [("tailgating", "ego", 1)]),
    "we sit in a slow queue": (Story([Vehicle(5, 0)], 5), []),
    "we keep two seconds": (Story([Vehicle(42, 0)]), []),
    "a car weaves": (Story([Vehicle(7, lambda t: 0.8 * np.sin(1.5 * t))], 8), [("weaving", 1, None)]),
    "we come up fast on a standing car": (
        Story([Vehicle(lambda t: 100 - 14 * t, 0)], 14, seconds=6.8),
        [("near_collision", 1, "ego")],
    ),
    "we roll up to a queue": (
        Story([Vehicle(lambda t: 4 + 0.6 * max(8 - t, 0) ** 2, 0)], lambda t: 1.2 * max(8 - t, 0)),
        [],
    ),
}
