"""The streaming core for one road camera: pictures in; scores, tracks and events out."""

from dataclasses import dataclass
from typing import Self

from roadtell.analysis.judges import PictureJudge, VehicleJudge
from roadtell.analysis.scenes import NO_SPEED, SceneStream, Traffic
from roadtell.analysis.steps import Step
from roadtell.events.types import Event, Unknown
from roadtell.road.behaviour.models import RoadModel, VehicleModel, load_model
from roadtell.road.boxes import Boxes
from roadtell.road.detection.detector import DEFAULT_DETECTOR, Detector, load_detector
from roadtell.video.frame import Frame


@dataclass(frozen=True)
class RoadModels:
    behaviour: RoadModel
    detector: Detector | None

    @classmethod
    def load(cls, road_model: str | None, detector: str | None, need_detector: bool) -> Self:
        behaviour = load_model(road_model)
        if not isinstance(behaviour, VehicleModel):
            behaviour.prepare()  # so that a fault of the model is not taken for one of the first video
        return cls(behaviour, load_detector(detector or DEFAULT_DETECTOR) if need_detector else None)


class RoadMonitor:
    def __init__(self, models: RoadModels, video: str | None, width: int, height: int, traffic: Traffic) -> None:
        """With no `video` to name, it scores and raises no events."""
        model, size = models.behaviour, (width, height)
        self.labels, self.thresholds = model.labels, model.thresholds
        self.scenes = SceneStream(models.detector, width, height, traffic)
        self.judge = (
            VehicleJudge(model, video, size) if isinstance(model, VehicleModel) else PictureJudge(model, video, size)
        )

    def update(self, frame: Frame, boxes: Boxes | None = None) -> list[Step]:
        """`boxes` are the user's own for this picture, in pixels as displayed."""
        return self.judge.update(frame, self.scenes.update(frame, boxes))

    def finish(self) -> tuple[list[Event], list[Unknown]]:
        needs_speed = isinstance(self.judge, VehicleJudge)
        return self.judge.finish(), [one for one in self.scenes.unknown if needs_speed or one.reason != NO_SPEED]
