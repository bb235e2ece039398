"""From one road camera's pictures to the metric state of its traffic, and the stretches that cannot be judged."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from roadtell.analysis.standing import Standing
from roadtell.analysis.unknown import MAX_GAP_S, NO_PICTURES, UnknownStretches
from roadtell.events.types import NO_SPEED, Unknown
from roadtell.road.boxes import Boxes
from roadtell.road.detection.detector import Detector
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.perception import Perception
from roadtell.road.picture import analysis_size
from roadtell.road.scene import TRAFFIC_SIDES, Scene
from roadtell.video.clock import slot
from roadtell.video.frame import Frame
from roadtell.video.legibility import why_unreadable

Traffic = Literal["auto", "right", "left"]

ANALYSIS_RATE_HZ = 10.0
MIN_GAP_S = 0.02  # over less, the noise of optical flow would pass for speed
MIN_NO_SPEED_S = 2.0


@dataclass(frozen=True)
class Sight:
    """What one picture showed."""

    time_s: float
    scene: Scene | None = None  # with boxes in pixels as displayed; None if the picture cannot be judged
    fresh: bool = False  # nothing carries over from the scenes before


class SceneStream:
    def __init__(self, detector: Detector | None, width: int, height: int, traffic: Traffic) -> None:
        self._detector = detector
        self._size = analysis_size(width, height)
        self._to_displayed = np.array([width / self._size[0], height / self._size[1]] * 2)
        self._geometry = SceneEstimator(*self._size, TRAFFIC_SIDES[traffic])
        self._perception = Perception(detector, *self._size)
        self._unknown = UnknownStretches()
        self.standing = Standing()
        self._seen_s: float | None = None
        self.judged_s = -math.inf
        self.reason: str | None = None  # why the latest picture could not be judged
        self._speed_known_s = 0.0

    @property
    def traffic(self) -> Literal["right", "left"] | None:
        side = self._geometry.traffic
        return None if not side else "right" if side == TRAFFIC_SIDES["right"] else "left"

    @property
    def camera_height_m(self) -> float:
        return self._geometry.mounting.height_m

    @property
    def unknown(self) -> list[Unknown]:
        return self._unknown.in_order()

    def update(self, frame: Frame, boxes: Boxes | None = None, gps_mps: float = math.nan) -> Sight | None:
        """None for a picture that came too soon to be looked at. `boxes` are the user's own, in pixels as displayed."""
        # Times that differ in their last bit could have other pictures detected, and so give other tracks.
        time_s, last_s = round(frame.time_s, 4), self._seen_s
        if last_s is not None:
            if time_s - last_s < MIN_GAP_S or slot(time_s, ANALYSIS_RATE_HZ) == slot(last_s, ANALYSIS_RATE_HZ):
                return None
            if time_s - last_s > MAX_GAP_S:
                self._unknown.mark(last_s, time_s, NO_PICTURES)
        self._seen_s = time_s
        image = frame.image
        if image.shape[1::-1] != self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_LINEAR)
        # The user's boxes show what the picture may not.
        self.reason = why_unreadable(image) if boxes is None else None
        if self.reason:
            self._unknown.mark(time_s, time_s, self.reason)
            return Sight(time_s)
        if fresh := time_s - self.judged_s > MAX_GAP_S:
            # The vehicles are forgotten, and what was learnt about the camera is kept.
            self._perception = Perception(self._detector, *self._size, self._perception.next_id)
            self._speed_known_s = time_s
        self.judged_s = time_s

        given = None if boxes is None else boxes.scaled(1 / self._to_displayed)
        vehicles, motion = self._perception.update(time_s, image, self._geometry.mounting, given)
        scene = self._geometry.update(time_s, vehicles, motion, gps_mps)
        self.standing.update(time_s, scene.ego_speed_mps)
        if not math.isnan(scene.ego_speed_mps):
            self._speed_known_s = time_s
        elif time_s - self._speed_known_s > MIN_NO_SPEED_S:
            self._unknown.mark(self._speed_known_s, time_s, NO_SPEED)
        return Sight(time_s, replace(scene, xyxy=scene.xyxy * self._to_displayed), fresh)
