"""One camera's files on a trip, read as one run of steps in which each vehicle keeps one id."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from roadtell.analysis.steps import Step
from roadtell.analysis.store.records import Entry, Record
from roadtell.analysis.store.step_file import Placing, read_steps
from roadtell.arrays import Ints
from roadtell.overlap import ious
from roadtell.road.scene import Scene

MAX_HOLE_S = 2.0  # between two files; a lead-in fills it, and it is only there because names round their times
_IDS_A_FILE = 1 << 32
_SEAM_S, _SAME_VEHICLE_IOU = 0.45, 0.25


@dataclass(frozen=True)
class Part:
    entry: Entry
    at_s: float  # when it starts, by the trip's clock

    @property
    def end_s(self) -> float:
        return round(self.at_s + self.entry.video.duration_s, 3)

    @property
    def record(self) -> Record:
        assert self.entry.record is not None
        return self.entry.record


@dataclass(frozen=True)
class _Seam:
    ids: dict[int, int]  # the chain's for those of a file's own that were seen in the file before
    lateral_m: float


class Chain:
    def __init__(self, folder: Path, parts: Sequence[Part]) -> None:
        """Where two files overlap, the earlier one speaks."""
        self._folder = folder
        self.parts: list[Part] = []
        self.starts_s: list[float] = []  # from when each part speaks
        reached_s = -math.inf
        for part in sorted(parts, key=lambda part: (part.at_s, -part.end_s)):
            if part.end_s > reached_s:
                is_led = part.record.follows is not None and part.at_s - reached_s <= MAX_HOLE_S
                self.starts_s.append(reached_s if is_led else max(part.at_s, reached_s))
                self.parts.append(part)
                reached_s = part.end_s

    def place_at(self, time_s: float) -> int:
        return max(bisect_right(self.starts_s, time_s + 5e-4) - 1, 0)

    def between(self, start_s: float, end_s: float) -> list[int]:
        """The places of the parts that speak for some of this time."""
        places = range(self.place_at(start_s), self.place_at(min(end_s, 1e18)) + 1) if self.parts else ()
        return [place for place in places if self.starts_s[place] < end_s and self.parts[place].end_s > start_s]

    def is_unbroken_before(self, place: int) -> bool:
        return place > 0 and self.starts_s[place] <= self.parts[place - 1].end_s

    def steps(self, start_s: float = -math.inf, end_s: float = math.inf) -> Iterator[tuple[Part, Step]]:
        """By the trip's clock, with the chain's ids."""
        for place in self.between(start_s, end_s):
            part, seam = self.parts[place], self._seams[place]
            placing = Placing(part.at_s, seam.lateral_m, partial(_renamed, place, seam.ids))
            from_s = round(max(start_s, self.starts_s[place]) - part.at_s, 3)
            is_fresh = not self.is_unbroken_before(place)
            for step in read_steps(part.entry.steps_path(self._folder), from_s, end_s - part.at_s, placing):
                yield part, replace(step, is_fresh=True) if is_fresh else step
                is_fresh = False

    def chain_id(self, place: int, own_id: int) -> int:
        return self._seams[place].ids.get(own_id, own_id + place * _IDS_A_FILE)

    def own_id(self, place: int, chain_id: int) -> int | None:
        """None for a vehicle of another file that was not followed into this one."""
        if len(self.parts) == 1 or chain_id // _IDS_A_FILE == place:
            return chain_id - place * _IDS_A_FILE
        return next((own for own, known in self._seams[place].ids.items() if known == chain_id), None)

    @cached_property
    def _seams(self) -> list[_Seam]:
        seams: list[_Seam] = []
        for place, part in enumerate(self.parts):
            seam = _Seam({}, 0.0)
            if self.is_unbroken_before(place) and part.entry.video.camera == "road":
                placing = Placing(
                    self.parts[place - 1].at_s, seams[-1].lateral_m, partial(_renamed, place - 1, seams[-1].ids)
                )
                if (last := self._scene_near(self.parts[place - 1], self.starts_s[place], placing)) and (
                    same := self._scene_near(part, last.time_s, Placing(part.at_s))
                ):
                    seam = _Seam(_same_vehicles(same, last), last.ego_lateral_m - same.ego_lateral_m)
            seams.append(seam)
        return seams

    def _scene_near(self, part: Part, time_s: float, placing: Placing) -> Scene | None:
        steps = read_steps(
            part.entry.steps_path(self._folder), time_s - part.at_s - _SEAM_S, time_s - part.at_s + _SEAM_S, placing
        )
        return min((one.scene for one in steps if one.scene), key=lambda one: abs(one.time_s - time_s), default=None)


def _renamed(place: int, known: dict[int, int], ids: Ints) -> Ints:
    renamed = np.where(ids < 0, ids, ids + place * _IDS_A_FILE)
    for own, chain_id in known.items():
        renamed[ids == own] = chain_id
    return renamed


def _same_vehicles(scene: Scene, other: Scene) -> dict[int, int]:
    """Two views of one moment, matched from the best overlap down."""
    overlaps, same = ious(scene.xyxy[1:], other.xyxy[1:]), {}
    while overlaps.size and overlaps.max() > _SAME_VEHICLE_IOU:
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        same[int(scene.ids[row + 1])] = int(other.ids[column + 1])
        overlaps[row], overlaps[:, column] = 0, 0
    return same
