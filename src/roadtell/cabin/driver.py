"""Follows the driver's seat through a video, and tells when there is no driver to judge."""

import math
from collections import deque

import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.cabin.changes import likeness, thumbnail
from roadtell.cabin.encoder import View
from roadtell.cabin.seats import Seats, crop_box, cut, rivals, whole
from roadtell.overlap import areas, intersections, ious

NO_DRIVER, NO_CABIN = "no driver in view", "not a view of a cabin"

_LOOK_EVERY_S, _STEADY_LOOK_EVERY_S, _SEARCH_EVERY_S, _SETTLING_LOOKS = 6.0, 20.0, 0.9, 3
_MAX_SEARCH_EVERY_S, _BRIEF_MISSES = 3.0, 5
# Likeness to the picture at the last look, below which it has changed, changed much, lost its driver, or is another
# camera's.
_SAME, _STEADY_SEAT, _SAME_SEAT, _SAME_CAMERA = 0.998, 0.8, 0.6, 0.35
_SEAT_OVERLAP, _SEAT_AREA_SHARE, _KEPT_CROP_IOU = 0.5, 0.25, 0.8
_BOXES_KEPT = 15
# Log-odds. With a person in view little more is asked of the picture, and without one much more.
_CABIN_WITH_PERSON, _CABIN_ALONE, _OCCUPIED_ALONE = -2.0, 6.0, 3.0
_THUMBNAIL_PX = 24


class DriverFinder:
    """The camera and the seat stay where they are, so the detector runs seldom and the crop is held still."""

    def __init__(self, seats: Seats) -> None:
        self._seats = seats
        self.crop: Floats | None = None  # in pixels of the pictures given; kept while the driver is away
        self.absence: str | None = NO_DRIVER  # why the latest picture cannot be judged
        self.cameras = 0  # goes up when all that was learnt about the driver's looks is void
        self.chosen_among: tuple[int, float] | None = None  # how many people, and how far right the driver is
        self._boxes: deque[Floats] = deque(maxlen=_BOXES_KEPT)
        self._others = np.zeros((0, 4))
        self._looked_s, self._misses = -math.inf, 0
        self._seen: tuple[Floats, Floats] | None = None  # the picture and the seat at the last look

    def update(self, time_s: float, image: Image) -> None:
        if self._seen is None:
            self._look(time_s, image)
            return
        picture, seat = (likeness(*pair) for pair in zip(self._thumbnails(image), self._seen, strict=True))
        if self.absence:
            wait_s = min(_SEARCH_EVERY_S * (1 + self._misses // _BRIEF_MISSES), _MAX_SEARCH_EVERY_S)
        elif 0 < len(self._boxes) < _SETTLING_LOOKS:
            wait_s = _SEARCH_EVERY_S
        else:
            wait_s = _STEADY_LOOK_EVERY_S if seat >= _STEADY_SEAT else _LOOK_EVERY_S
        if seat < _SAME_SEAT and (not self.absence or self._misses < _BRIEF_MISSES):
            wait_s = 0.0 if self._boxes else _SEARCH_EVERY_S
        if time_s - self._looked_s >= wait_s and min(picture, seat) < _SAME:
            self._look(time_s, image, may_have_moved=picture < _SAME_CAMERA)

    def check(self, time_s: float, image: Image, view: View) -> None:
        """For a crop that has come to look quite different. A detector can take a coat on a seat for a person."""
        fits = self._seats.places.fits_of(view)
        self._look(time_s, image, seems_empty=fits["occupied"] < max(fits.values()))

    def _look(self, time_s: float, image: Image, may_have_moved: bool = False, seems_empty: bool = False) -> None:
        if time_s == self._looked_s and not seems_empty:
            return
        people = self._seats.people(image)
        row = self._seated(people)
        has_company = rivals(people) > 1 and self.chosen_among is None
        if row is None or self.absence or may_have_moved or has_company or seems_empty:
            # Once a passenger is known, an empty seat is no reason to take them for the driver.
            row = self._search(image, people, row, keep_seat=len(self._others) > 0 and not may_have_moved)
        if row is not None and not self.absence:
            self._sit(image, people, row)
            self.cameras += may_have_moved
        self._looked_s, self._seen = time_s, self._thumbnails(image)
        self._misses = self._misses + 1 if self.absence else 0

    def _seated(self, people: Floats) -> int | None:
        """Who is in the seat that is known."""
        if not (self._boxes and len(people)):
            return None
        seat = np.median(self._boxes, 0)[None]
        row = int(ious(seat, people)[0].argmax())
        own, other = areas(seat[0]), areas(people[row])
        fits = intersections(seat, people)[0, row] > _SEAT_OVERLAP * min(own, other) and other > _SEAT_AREA_SHARE * own
        return row if fits else None

    def _search(self, image: Image, people: Floats, seated: int | None, keep_seat: bool) -> int | None:
        """Sets `absence`, and returns the driver's row if the detector has seen them."""
        row = seated if keep_seat else self._seats.driver(image, people)
        fits = self._seats.places.fits(cut(image, self.crop) if keep_seat and self.crop is not None else image)
        cabin = max(fits["occupied"], fits["empty"]) - max(fits["road"], fits["other"])
        occupied = fits["occupied"] - fits["empty"]
        if row is None:  # the detector can miss a driver in poor light, or one who leans out of the picture
            is_there = cabin >= _CABIN_ALONE and occupied >= _OCCUPIED_ALONE and (keep_seat or not len(people))
        else:
            is_there = cabin >= _CABIN_WITH_PERSON and occupied >= 0
        self.absence = None if is_there else NO_DRIVER if cabin >= _CABIN_WITH_PERSON / 2 or keep_seat else NO_CABIN
        if is_there and row is None and self.crop is None:
            self.crop = whole(image)
        if is_there and row is not None and not keep_seat:
            if row != seated or self._misses >= _BRIEF_MISSES:  # another seat, or perhaps another driver
                self._boxes.clear()
                self.cameras += 1
            self._others = np.delete(people, row, 0)
            if rivals(people) > 1:
                self.chosen_among = len(people), float(people[row, ::2].mean() / image.shape[1])
        return row

    def _sit(self, image: Image, people: Floats, row: int) -> None:
        self._boxes.append(people[row])
        crop = crop_box(np.median(self._boxes, 0), self._others, image)
        if self.crop is None or len(self._boxes) == 1 or ious(crop[None], self.crop[None])[0, 0] < _KEPT_CROP_IOU:
            self.crop = crop

    def _thumbnails(self, image: Image) -> tuple[Floats, Floats]:
        seat = image if self.crop is None else cut(image, self.crop)
        return thumbnail(image, _THUMBNAIL_PX), thumbnail(seat, _THUMBNAIL_PX)
