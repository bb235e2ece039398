"""The streaming core for one road camera: pictures in; scores and tracks out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from roadtell.analysis.judges import PictureJudge, VehicleJudge
from roadtell.analysis.scenes import SceneStream, Traffic
from roadtell.analysis.steps import Scored, Step
from roadtell.events.picture_policy import PicturePolicy
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import NO_SPEED, Unknown
from roadtell.road.behaviour.models import RoadModel, VehicleModel, load_model
from roadtell.road.boxes import Boxes
from roadtell.road.detection.detector import DEFAULT_DETECTOR, Detector, load_detector
from roadtell.runtime.device import Device
from roadtell.video.frame import Frame


@dataclass(frozen=True)
class RoadModels:
    behaviour: RoadModel
    detector: Detector | None

    @classmethod
    def load(cls, road_model: str | None, detector: str | None, need_detector: bool, device: Device = "cpu") -> Self:
        behaviour = load_model(road_model, device)
        if not isinstance(behaviour, VehicleModel):
            behaviour.prepare()  # so that a fault of the model is not taken for one of the first video
        return cls(behaviour, load_detector(detector or DEFAULT_DETECTOR, device) if need_detector else None)


class RoadMonitor:
    camera: Literal["road"] = "road"
    doubts: Sequence[str] = ()

    def __init__(
        self, models: RoadModels, width: int, height: int, traffic: Traffic, limits: Thresholds | None = None
    ) -> None:
        """With `limits`, a whole-frame model also works out who acted wherever they raise an event."""
        model = models.behaviour
        self.labels, self.thresholds = model.labels, model.thresholds
        self.scenes = SceneStream(models.detector, width, height, traffic)
        self.judge: VehicleJudge | PictureJudge
        if isinstance(model, VehicleModel):
            self.judge = VehicleJudge(model)
            self.scored = Scored("vehicles", [*model.labels], [*model.thresholds], model.memory is not None)
        else:
            policy = PicturePolicy("", model.labels, limits.scores("road", model), limits.policy) if limits else None
            self.judge = PictureJudge(model, (width, height), policy)
            self.scored = Scored("pictures", [*model.labels], [*model.thresholds])
        self.rate_hz, self.pixels, self.track_columns = self.judge.rate_hz, self.judge.pixels, self.judge.track_columns

    def update(self, frame: Frame, boxes: Boxes | None = None, gps_mps: float = math.nan) -> list[Step]:
        """`boxes` are the user's own for this picture, in pixels as displayed."""
        return self.judge.update(frame, self.scenes.update(frame, boxes, gps_mps))

    @property
    def reason(self) -> str | None:
        return self.scenes.reason

    @property
    def judged_s(self) -> float:
        return self.scenes.judged_s

    @property
    def unknown(self) -> list[Unknown]:
        return [one for one in self.scenes.unknown if self.scored.kind == "vehicles" or one.reason != NO_SPEED]
