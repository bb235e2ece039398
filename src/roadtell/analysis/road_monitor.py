"""The streaming core for one road camera: pictures in; scores, tracks and events out."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import cv2
import numpy as np

from roadtell.arrays import Floats
from roadtell.events.policy import Policy
from roadtell.events.types import Event, Unknown
from roadtell.road.behaviour.clock import StepClock
from roadtell.road.behaviour.models import RoadModel, load_road_model
from roadtell.road.behaviour.scores import Scores
from roadtell.road.boxes import Boxes
from roadtell.road.detection.detector import DEFAULT_DETECTOR, Detector, load_detector
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.kinds import KINDS
from roadtell.road.labels import LABELS
from roadtell.road.perception import Perception
from roadtell.road.picture import ANALYSIS_PIXELS as ANALYSIS_PIXELS
from roadtell.road.picture import analysis_size, why_unreadable
from roadtell.road.scene import TRAFFIC_SIDES, Scene
from roadtell.video.frame import Frame

ANALYSIS_RATE_HZ = 10.0
MAX_GAP_S = 1.1  # optical flow cannot bridge more
MIN_GAP_S = 0.02  # over less, the noise of optical flow would pass for speed
MIN_NO_SPEED_S = 2.0
MIN_READABLE_S = 2.0  # a passing lamp does not make a dark road readable
NO_PICTURES = "no pictures, or too few a second"
NO_SPEED = "own speed unknown"

_BOX_COLUMNS = ("x1", "y1", "x2", "y2")
_STATE_COLUMNS = (
    *("range_m", "range_sigma_m", "offset_m", "offset_sigma_m", "lateral_m"),
    *("closing_mps", "closing_sigma_mps", "speed_mps", "ttc_s"),
)
TRACK_COLUMNS = ("time_s", "id", "kind", *_BOX_COLUMNS, *_STATE_COLUMNS, *LABELS)


@dataclass(frozen=True)
class RoadModels:
    behaviour: RoadModel
    detector: Detector | None

    @classmethod
    def load(cls, road_model: str | None, detector: str | None, need_detector: bool) -> Self:
        behaviour = load_road_model(road_model)
        return cls(behaviour, load_detector(detector or DEFAULT_DETECTOR) if need_detector else None)


@dataclass(frozen=True)
class Step:
    """One step of the road model. With no scene, the picture could not be judged."""

    time_s: float
    scene: Scene | None = None
    vehicle_scores: Scores | None = None

    @property
    def scores(self) -> Floats:
        """For each label, the highest score of any vehicle."""
        return np.full(len(LABELS), np.nan) if self.vehicle_scores is None else self.vehicle_scores.values.max(0)

    def rows(self) -> list[dict[str, float | int | str]]:
        scene = self.scene
        if scene is None or self.vehicle_scores is None:
            return []
        numbers = np.column_stack(
            [scene.xyxy, *(getattr(scene, name) for name in _STATE_COLUMNS), self.vehicle_scores.values]
        )
        numbers = numbers.round(3) + 0.0  # adding zero turns -0.0 into 0.0
        return [
            dict(zip(TRACK_COLUMNS, [self.time_s, track if row else "ego", KINDS[kind], *values], strict=True))
            for row, (track, kind, values) in enumerate(
                zip(scene.ids.tolist(), scene.kinds, numbers.tolist(), strict=True)
            )
        ]


class RoadMonitor:
    def __init__(
        self, models: RoadModels, video: str, width: int, height: int, traffic: Literal["auto", "right", "left"]
    ) -> None:
        self.labels = models.behaviour.labels
        self._models = models
        self._size = analysis_size(width, height)
        self._to_displayed = np.array([width / self._size[0], height / self._size[1]] * 2)
        self._geometry = SceneEstimator(*self._size, TRAFFIC_SIDES[traffic])
        self._perception = Perception(models.detector, *self._size)
        self._scorer = models.behaviour.scorer()
        self._policy = Policy(video, self.labels, models.behaviour.thresholds, (width, height))
        self._clock = StepClock()
        self._events: list[Event] = []
        self._unknown: dict[str, list[Unknown]] = {}
        self._seen_s = self._judged_s = math.nan
        self._speed_known_s = 0.0

    @property
    def traffic(self) -> Literal["right", "left"] | None:
        side = self._geometry.traffic
        return None if not side else "right" if side == TRAFFIC_SIDES["right"] else "left"

    @property
    def camera_height_m(self) -> float:
        return self._geometry.mounting.height_m

    def update(self, frame: Frame, boxes: Boxes | None = None) -> list[Step]:
        """`boxes` are the user's own for this picture, in pixels as displayed."""
        time_s = frame.time_s
        if time_s - self._seen_s < MIN_GAP_S:
            return []
        if time_s - self._seen_s > MAX_GAP_S:
            self._mark_unknown(self._seen_s, time_s, NO_PICTURES)
        self._seen_s = time_s
        steps_due = self._clock.steps_due(time_s)
        image = frame.image
        if image.shape[1::-1] != self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_LINEAR)
        # The user's boxes show what the picture may not.
        if boxes is None and (reason := why_unreadable(image)):
            self._mark_unknown(time_s, time_s, reason)
            return [Step(time_s)] if steps_due else []
        if time_s - self._judged_s > MAX_GAP_S:
            self._start_afresh()
        if not time_s - self._judged_s <= MAX_GAP_S:
            steps_due, self._speed_known_s = 1, time_s
        self._judged_s = time_s

        given = None if boxes is None else boxes.scaled(1 / self._to_displayed)
        scene = self._geometry.update(time_s, *self._perception.update(time_s, image, self._geometry.mounting, given))
        if not math.isnan(scene.ego_speed_mps):
            self._speed_known_s = time_s
        elif time_s - self._speed_known_s > MIN_NO_SPEED_S:
            self._mark_unknown(self._speed_known_s, time_s, NO_SPEED)
        if not steps_due:
            return []
        for _ in range(steps_due):
            scores = self._scorer(scene)
        scene = replace(scene, xyxy=scene.xyxy * self._to_displayed)
        self._events += self._policy.update(scene, scores)
        return [Step(time_s, scene, scores)]

    def finish(self) -> tuple[list[Event], list[Unknown]]:
        events = sorted(self._events + self._policy.finish(), key=lambda event: event.start_s)
        unknown = [one for stretches in self._unknown.values() for one in stretches if one.end_s > one.start_s]
        return events, sorted(unknown, key=lambda stretch: stretch.start_s)

    def _start_afresh(self) -> None:
        """Forget the vehicles, and keep what was learnt about the camera."""
        self._events += self._policy.finish()
        self._perception = Perception(self._models.detector, *self._size, self._perception.next_id)
        self._scorer = self._models.behaviour.scorer()

    def _mark_unknown(self, start_s: float, end_s: float, reason: str) -> None:
        stretches = self._unknown.setdefault(reason, [])
        if stretches and start_s - stretches[-1].end_s < MIN_READABLE_S:
            start_s = stretches.pop().start_s
        stretches.append(Unknown(start_s, end_s, reason))
