"""From steps and seconds, which the analysis has, to numbered pictures, which other tools count in."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from roadtell.events.types import Event, Unknown
from roadtell.exports.footage import Footage, Sighting
from roadtell.road.boxes import Boxes

_LONGEST_STEP_S = 1.1  # the analysis follows no vehicle across a longer time without pictures
_ROUNDING_S = 6e-4  # results give times to the millisecond


class PictureClock:
    """Exact at the sightings and even between them, so it follows a variable rate and skips missing pictures."""

    def __init__(self, footage: Footage) -> None:
        self._count = footage.picture_count
        seen = ((sighting.picture, sighting.time_s) for sighting in footage.sightings())
        times_s = dict(chain([(0, 0.0)], seen, [(self._count, footage.video.duration_s)]))
        self._pictures, self._times_s = np.array([*times_s], float), np.maximum.accumulate([*times_s.values()])

    def time_s(self, picture: int) -> float:
        return float(np.interp(picture, self._pictures, self._times_s))

    def of_event(self, event: Event) -> range:
        """Its end is the time of its last picture. One that falls between two pictures gets the later."""
        first = min(self._first_from(event.start_s), self._count - 1)
        return range(first, max(self._first_from(event.end_s + 2 * _ROUNDING_S), first + 1))

    def of_unknown(self, stretch: Unknown) -> range:
        """Its end is the time of the first picture that was judged again."""
        return range(self._first_from(stretch.start_s), self._first_from(stretch.end_s))

    def _first_from(self, time_s: float) -> int:
        return math.ceil(np.interp(time_s - _ROUNDING_S, self._times_s, self._pictures))


def steps(footage: Footage) -> Iterator[tuple[Sighting, Boxes, Sighting | None]]:
    """Each judged sighting with its boxes, and the next one if vehicles can be followed to it."""
    for sighting, following in pairwise(chain(footage.sightings(), [None])):
        if sighting and sighting.boxes is not None:
            is_near = following and following.time_s - sighting.time_s <= _LONGEST_STEP_S
            yield sighting, sighting.boxes, following if is_near else None


def boxes_by_picture(footage: Footage) -> Iterator[tuple[int, Boxes]]:
    """Between two sightings, the vehicles that both have move in a straight line. Nothing is extrapolated."""
    for sighting, boxes, following in steps(footage):
        yield sighting.picture, boxes
        if following and following.boxes is not None:
            _, rows, next_rows = np.intersect1d(boxes.ids, following.boxes.ids, return_indices=True)
            start, end = boxes[rows], following.boxes[next_rows]
            for picture in range(sighting.picture + 1, following.picture):
                share = (picture - sighting.picture) / (following.picture - sighting.picture)
                yield picture, replace(start, xyxy=start.xyxy + share * (end.xyxy - start.xyxy))
