"""Infers which side the traffic keeps to, from the side on which oncoming vehicles pass."""

import numpy as np

from roadtell.road.kinds import MOTORCYCLE
from roadtell.road.scene import LEFT_HAND, RIGHT_HAND, UNKNOWN_SIDE, Scene

VOTES_NEEDED = 3
VOTES_KEPT = 10  # so that a border crossing or a ferry is followed
PICTURES_A_VOTE = 4


class TrafficSide:
    def __init__(self, given: int = UNKNOWN_SIDE) -> None:
        self._given = given
        self._votes = 0
        self._sightings: dict[int, int] = {}

    @property
    def side(self) -> int:
        if self._given != UNKNOWN_SIDE or abs(self._votes) < VOTES_NEEDED:
            return self._given
        return RIGHT_HAND if self._votes > 0 else LEFT_HAND

    def update(self, scene: Scene) -> None:
        # Clearly faster towards us than anything parked. Two-wheelers ride against the flow too often to count.
        oncoming = scene.speed_mps < -(3 + 0.35 * scene.ego_speed_mps + scene.closing_sigma_mps)
        oncoming &= (np.abs(scene.offset_m) > 2) & (scene.range_m < 45) & (scene.kinds < MOTORCYCLE)
        oncoming &= abs(scene.yaw_rate) < 0.1
        self._sightings = {i: self._sightings.get(i, 0) for i in scene.ids.tolist()}
        for row in np.flatnonzero(oncoming):
            track = int(scene.ids[row])
            self._sightings[track] += 1
            if self._sightings[track] == PICTURES_A_VOTE:
                self._votes = min(max(self._votes + (1 if scene.offset_m[row] < 0 else -1), -VOTES_KEPT), VOTES_KEPT)
