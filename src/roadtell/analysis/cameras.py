"""Tells road video from cabin video, by its name or else by its pictures."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from roadtell.arrays import Image
from roadtell.cabin.encoder import Encoder
from roadtell.cabin.places import Places
from roadtell.errors import RoadtellError
from roadtell.overlap import areas
from roadtell.road.detection.cleanup import PERSON
from roadtell.road.detection.detector import DEFAULT_DETECTOR, Detector, load_detector
from roadtell.video.legibility import why_unreadable
from roadtell.video.names import channel
from roadtell.video.reader import VideoReader, pictures_at

logger = logging.getLogger(__name__)

Camera = Literal["road", "cabin"]

TELLING_PIXELS = 640 * 360
_LATEST_S = 20.0  # a file with no index has to be read up to here
_DRIVER_SHARE, _CABIN_SHARE = 0.04, 0.25  # of the picture; a larger vehicle is likely our own
_TRAFFIC_VEHICLES, _CROWD_VEHICLES = 2, 12


@dataclass(frozen=True)
class CameraTeller:
    default: Camera  # when the pictures are neither
    detector_name: str | None
    encoder: Encoder

    @cached_property
    def _detector(self) -> Detector:
        return load_detector(self.detector_name or DEFAULT_DETECTOR, self.encoder.device)

    @cached_property
    def _places(self) -> Places:
        return Places(self.encoder)

    def __call__(self, reader: VideoReader) -> Camera:
        if named := named_camera(str(reader.path)):
            return named
        with ThreadPoolExecutor(1) as pool:
            pictures = pool.submit(_sample, reader)
            _ = self._detector  # loads meanwhile
        return self.of_pictures(pictures.result(), str(reader.path))

    def of_pictures(self, pictures: list[Image], name: str) -> Camera:
        if not pictures:
            return self.default
        vehicles, has_person = self._detected(pictures)
        if vehicles >= _TRAFFIC_VEHICLES and not has_person:
            return "road"  # so ordinary road video needs no cabin model
        try:
            fits = [self._places.fits(picture) for picture in pictures]
        except RoadtellError as error:
            if has_person:
                raise RoadtellError(f"{error}. If {name} is of the road, give --camera road") from error
            logger.warning("%s. So %s, which shows no driver, is taken for the %s", error, name, self.default)
            return self.default
        places = [max(one, key=lambda place: one[place]) for one in fits]
        cabins, roads = places.count("occupied") + places.count("empty"), places.count("road")
        return "cabin" if cabins > roads else "road" if roads else self.default

    def _detected(self, pictures: list[Image]) -> tuple[int, bool]:
        """How many vehicles there are in all, and whether anyone is close to the lens."""
        pixels, found = pictures[0].shape[0] * pictures[0].shape[1], list(map(self._detector, pictures))
        vehicles = sum(int(((one.kinds != PERSON) & (areas(one.xyxy) < _CABIN_SHARE * pixels)).sum()) for one in found)
        people = [one.xyxy[one.kinds == PERSON] for one in found]
        if vehicles < _CROWD_VEHICLES:  # they may be behind a driver, whom the road's squeezed picture can lose
            people += map(self._detector.people, pictures)
        return vehicles, bool((areas(np.concatenate(people)) > _DRIVER_SHARE * pixels).any())


def named_camera(name: str) -> Camera | None:
    return None if (named := channel(name)) is None else "cabin" if named == "cabin" else "road"


def _sample(reader: VideoReader) -> list[Image]:
    """Two pictures, or more if the video starts in a garage or fades in."""
    length_s, pictures = reader.header_duration_s or 2 * _LATEST_S, []
    middle_s = min(length_s // 2 or length_s / 2, _LATEST_S)  # most cameras have a keyframe on the second
    with suppress(RoadtellError):  # the analysis will say what is wrong with the file
        for times_s in ([0, middle_s], [share * length_s for share in (0.25, 0.6, 0.9)]):
            pictures += [one for _, one in pictures_at(reader.path, times_s, TELLING_PIXELS) if not why_unreadable(one)]
            if len(pictures) >= 2:
                break
    return pictures
