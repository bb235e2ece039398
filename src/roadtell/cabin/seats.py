"""Which of the people in a picture drives, and what to cut out to see them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.cabin.places import Places
from roadtell.overlap import areas, intersections

Side = Literal["auto", "left", "right"]

MIN_PERSON_SHARE = 0.03  # of the picture; anyone smaller is outside, or far back
_FRONT_SHARE = 0.3  # of the largest person's area
_HEAD_DROP = 0.3  # of their height; a box that starts lower down is the legs of someone in the back
_LEAST_MARGIN = 0.03
_RIVAL_SHARE = 0.5  # of the largest area, below which a person drives only if the user gives the side
_MARGINS = np.array([-0.1, -0.08, 0.1, 0.03])  # of a person's box, for the hands and what they hold
_SIDE_LOG_ODDS, _SIZE_LOG_ODDS = 3.0, 1.0  # from one edge of the picture to the other, and for e times the area
_SIDE_REACH = 0.65  # of the width, within which the middle of a driver on a given side lies


@dataclass(frozen=True)
class Seats:
    detect: Callable[[Image], Floats]  # the boxes of everyone in a picture
    places: Places
    side: Side = "auto"  # of the picture, if the user knows
    likely_side: Side = "right"  # as a camera on the windscreen sees it where traffic keeps right

    def people(self, image: Image) -> Floats:
        """Those who could be in the front seats, largest first."""
        xyxy = self.detect(image)
        xyxy = xyxy[np.argsort(-areas(xyxy))]
        sizes = areas(xyxy)
        shared = intersections(xyxy, xyxy) / np.maximum(sizes[:, None], 1)
        # One box around two people, as happens when they sit close.
        halves = (shared > 0.85) & (sizes[:, None] > 0.25 * sizes) & (sizes[:, None] < 0.65 * sizes)
        single = halves.sum(0) < 2
        is_part = (np.tril(shared > 0.7, -1) & single).any(1)
        least = max(MIN_PERSON_SHARE * image.shape[0] * image.shape[1], _FRONT_SHARE * sizes[single].max(initial=0))
        xyxy = xyxy[single & ~is_part & (sizes >= least)]
        return xyxy[xyxy[:, 1] <= xyxy[:1, 1] + _HEAD_DROP * (xyxy[:1, 3] - xyxy[:1, 1])]

    def driver(self, image: Image, people: Floats) -> int | None:
        """The row of `people`. A steering wheel tells, and where none is in view, the side."""
        rightness = (people[:, 0] + people[:, 2]) / 2 / image.shape[1]
        towards = rightness if (self.likely_side if self.side == "auto" else self.side) == "right" else 1 - rightness
        if not len(people) or (self.side != "auto" and towards.max() < 1 - _SIDE_REACH):
            return None
        if self.side != "auto":
            return int(towards.argmax())
        if (count := rivals(people)) == 1:
            return 0
        crops = (crop_box(people[row], np.delete(people, row, 0), image) for row in range(count))
        at_wheel = np.array([self.places.driver_log_odds(cut(image, crop)) for crop in crops])
        return int((at_wheel + (_SIDE_LOG_ODDS * towards + _SIZE_LOG_ODDS * np.log(areas(people)))[:count]).argmax())

    def crop(self, image: Image) -> Floats:
        """For a picture by itself that is known to show a driver. It is kept whole if no one is found."""
        people = self.people(image)
        if (row := self.driver(image, people)) is None:
            return whole(image)
        return crop_box(people[row], np.delete(people, row, 0), image)


def rivals(people: Floats) -> int:
    """How many of `Seats.people`, from the first, are large enough to be the driver."""
    return int((areas(people) >= _RIVAL_SHARE * areas(people).max(initial=0)).sum())


def crop_box(driver: Floats, others: Floats, image: Image) -> Floats:
    """No narrower than it is high, unless that would take in a passenger. All of the driver is always in it."""
    left, top, right, bottom = (driver + _MARGINS * np.tile(driver[2:] - driver[:2], 2)).clip(
        0, np.tile(whole(image)[2:], 2)
    )
    spare, middle = max((bottom - top) - (right - left), 0) / 2, (driver[0] + driver[2]) / 2
    left, right = max(left - spare, 0), min(right + spare, image.shape[1])
    least_margin = _LEAST_MARGIN * (driver[2] - driver[0])
    for other in others:
        if other[0] + other[2] < 2 * middle:
            left = max(left, min(other[2], driver[0] - least_margin))
        else:
            right = min(right, max(other[0], driver[2] + least_margin))
    return np.array([left, top, right, bottom])


def whole(image: Image) -> Floats:
    return np.array([0.0, 0.0, image.shape[1], image.shape[0]])


def cut(image: Image, xyxy: Floats) -> Image:
    (left, top), (right, bottom) = np.floor(xyxy[:2]).astype(int), np.ceil(xyxy[2:]).astype(int)
    return image[top:bottom, left:right]
