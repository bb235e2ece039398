"""What every road model gives."""

from dataclasses import dataclass
from typing import Protocol

from roadtell.arrays import Floats, Ints
from roadtell.road.scene import Scene


@dataclass(frozen=True)
class Scores:
    """One row for each row of the scene, one column for each label."""

    values: Floats  # from 0 to 1
    targets: Ints  # the id of the vehicle it is done to, EGO_ID or NO_TARGET


class Scorer(Protocol):
    """Scores one run of scenes, a step apart, using nothing that comes later."""

    def __call__(self, scene: Scene) -> Scores: ...
