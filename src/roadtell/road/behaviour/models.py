"""Road models by name or folder."""

from collections.abc import Callable
from dataclasses import dataclass

from roadtell.road.behaviour.rules import Rules
from roadtell.road.behaviour.scores import Scorer
from roadtell.road.labels import LABELS


@dataclass(frozen=True)
class RoadModel:
    labels: tuple[str, ...]
    thresholds: tuple[float, ...]
    scorer: Callable[[], Scorer]  # makes one for each run of scenes


def load_road_model(name: str | None = None) -> RoadModel:
    return RoadModel(LABELS, (0.5,) * len(LABELS), Rules)
