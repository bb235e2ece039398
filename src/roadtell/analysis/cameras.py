"""Tells road video from cabin video, by its name or else by its pictures."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from roadtell.arrays import Image
from roadtell.cabin.changes import likeness, thumbnail
from roadtell.cabin.encoder import Encoder
from roadtell.cabin.places import Places
from roadtell.errors import RoadtellError
from roadtell.overlap import areas
from roadtell.road.detection.cleanup import PERSON
from roadtell.road.detection.detector import DEFAULT_DETECTOR, Detector, load_detector
from roadtell.video.legibility import why_unreadable
from roadtell.video.names import channel
from roadtell.video.reader import VideoReader, pictures_at

Camera = Literal["road", "cabin"]

_PIXELS = 640 * 360
_LATEST_S = 20.0  # a file with no index has to be decoded up to here
_DRIVER_SHARE = 0.04  # of the picture
_FIXED_LIKENESS = 0.9


@dataclass(frozen=True)
class CameraTeller:
    default: Camera  # when the pictures are neither
    detector_name: str | None
    encoder: Encoder

    @cached_property
    def _detector(self) -> Detector:
        return load_detector(self.detector_name or DEFAULT_DETECTOR)

    @cached_property
    def _places(self) -> Places:
        return Places(self.encoder)

    def __call__(self, reader: VideoReader) -> Camera:
        if named := channel(str(reader.path)):
            return "cabin" if named == "cabin" else "road"
        if not (pictures := _sample(reader)) or self._is_plainly_road(pictures):
            return "road" if pictures else self.default
        try:
            fits = [self._places.fits(picture) for picture in pictures]
        except RoadtellError as error:
            raise RoadtellError(
                f"{error}. It is needed to tell which way {reader.path} faces; --camera tells"
            ) from error
        places = [max(one, key=lambda place: one[place]) for one in fits]
        cabins, roads = places.count("occupied") + places.count("empty"), places.count("road")
        return "cabin" if cabins > roads else "road" if roads else self.default

    def _is_plainly_road(self, pictures: list[Image]) -> bool:
        """No one is near, and there is traffic or motion. The detector tells that without the cabin model."""
        has_traffic = False
        for picture in pictures:
            found = self._detector(picture)
            if (areas(found.xyxy[found.kinds == PERSON]) > _DRIVER_SHARE * picture.shape[0] * picture.shape[1]).any():
                return False
            has_traffic |= bool((found.kinds != PERSON).any())
        small = [thumbnail(picture) for picture in pictures]
        return has_traffic or np.min([likeness(small[0], other) for other in small]) < _FIXED_LIKENESS


def _sample(reader: VideoReader) -> list[Image]:
    """Two pictures, or more if the video starts in a garage or fades in."""
    length_s, pictures = reader.header_duration_s or 2 * _LATEST_S, []
    with suppress(RoadtellError):  # the analysis will say what is wrong with the file
        for times_s in ([0, min(length_s / 2, _LATEST_S)], [share * length_s for share in (0.25, 0.6, 0.9)]):
            pictures += [one for _, one in pictures_at(reader.path, times_s, _PIXELS) if not why_unreadable(one)]
            if len(pictures) >= 2:
                break
    return pictures
