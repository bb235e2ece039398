"""What every road model that scores vehicles gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from roadtell.arrays import Floats, Ints
from roadtell.road.scene import Scene


@dataclass(frozen=True)
class Scores:
    """One row for each row of the scene, one column for each label."""

    values: Floats  # from 0 to 1
    targets: Ints  # the id of the vehicle it is done to, EGO_ID or NO_TARGET
    # What `values` would be had the model never seen the vehicles with these ids. It can be called later.
    without: Callable[[list[int]], Floats] | None = None


class Scorer(Protocol):
    """Scores one run of scenes, a step apart, using nothing that comes later."""

    def __call__(self, scene: Scene) -> Scores: ...
