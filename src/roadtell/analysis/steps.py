"""One step of a model, and on the road its rows in the tracks table."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from roadtell.arrays import Floats
from roadtell.road.behaviour.scores import Scores
from roadtell.road.kinds import KINDS
from roadtell.road.scene import Scene

_STATE_COLUMNS = (
    *("range_m", "range_sigma_m", "offset_m", "offset_sigma_m", "lateral_m"),
    *("closing_mps", "closing_sigma_mps", "speed_mps", "ttc_s"),
)
TRACK_COLUMNS = ("id", "kind", "x1", "y1", "x2", "y2", *_STATE_COLUMNS)


@dataclass(frozen=True)
class Scored:
    """What the policy needs to know of the model that gave a video its scores."""

    kind: Literal["vehicles", "pictures", "cabin"]
    labels: list[str]
    thresholds: list[float]
    can_explain: bool = False  # by scoring the saved steps again without a vehicle
    normal_labels: list[str] = field(default_factory=list)  # this and the rest are the cabin's
    eyes_off_labels: list[str] = field(default_factory=list)
    lag_s: float = 0.0
    step_s: float = 0.0


@dataclass(frozen=True)
class Step:
    time_s: float
    scores: Floats  # for each label; NaN if the picture could not be judged
    scene: Scene | None = None
    vehicle_scores: Scores | None = None  # a whole-frame model has none
    is_judged: bool = True
    is_fresh: bool = False  # nothing carries over from the steps before
    # A whole-frame model's scores without each row of the scene. Being dear, they are only where an event is raised.
    masked: Floats | None = None
    picture: int = -1  # the number of the latest picture, where it has been saved

    def rows(self) -> list[list[float | int | str]]:
        """For each vehicle, TRACK_COLUMNS and then its own scores, if it has any."""
        if (scene := self.scene) is None:
            return []
        scores = [] if self.vehicle_scores is None else [self.vehicle_scores.values]
        numbers = np.column_stack([scene.xyxy, *(getattr(scene, name) for name in _STATE_COLUMNS), *scores])
        numbers = numbers.round(3) + 0.0  # adding zero turns -0.0 into 0.0
        vehicles = zip(scene.ids.tolist(), scene.kinds, numbers.tolist(), strict=True)
        return [[track if row else "ego", KINDS[kind], *values] for row, (track, kind, values) in enumerate(vehicles)]
