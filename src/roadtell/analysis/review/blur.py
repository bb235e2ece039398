"""Hides people and number plates.

A detector misses things, so nothing is left sharp: the whole picture is made too coarse for a plate or a face a few
metres away, and whatever could be a person or a vehicle is made coarser still.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.road.detection.detector import DEFAULT_DETECTOR, Detector, load_detector

# Cells along the picture's longer side. A face in a cabin is a third of it, and a plate 3 m ahead a tenth.
_ROAD_CELLS, _NEAR_CELLS, _CABIN_CELLS = 176, 40, 24
_MIN_CONFIDENCE, _MARGIN_SHARE = 0.15, 0.15
_LOOK_EVERY_S = 0.4

Timed = tuple[float, Image]


class Blur:
    def __init__(self, detector: str | None) -> None:
        self._detector_name = detector or DEFAULT_DETECTOR

    @cached_property
    def _detector(self) -> Detector:
        return load_detector(self._detector_name)

    def __call__(self, pictures: Iterable[Timed], camera: str) -> Iterator[Timed]:
        """Each picture hides what the detector saw at its last look and at its next."""
        if camera != "road":
            yield from ((time_s, _coarse(image, _CABIN_CELLS, cv2.INTER_CUBIC)) for time_s, image in pictures)
            return
        held: list[Timed] = []
        looked_s = -np.inf
        seen: Floats = np.zeros((0, 4))
        for time_s, image in pictures:
            if held and time_s - held[-1][0] > _LOOK_EVERY_S:  # the end of a clip
                yield from _hidden(held, np.vstack([seen, self._boxes(held[-1][1])]))
                held, seen = [], np.zeros((0, 4))
            held.append((time_s, image))
            if time_s - looked_s >= _LOOK_EVERY_S:
                now = self._boxes(image)
                yield from _hidden(held, np.vstack([seen, now]))
                held, looked_s, seen = [], time_s, now
        if held:
            yield from _hidden(held, np.vstack([seen, self._boxes(held[-1][1])]))

    def _boxes(self, image: Image) -> Floats:
        """As shares of the picture."""
        scores, xyxy = self._detector.guesses(image)
        xyxy = xyxy[scores.sum(1) >= _MIN_CONFIDENCE] / np.tile(image.shape[1::-1], 2)
        margins = _MARGIN_SHARE * (xyxy[:, 2:] - xyxy[:, :2]) + 0.01
        return (xyxy + np.hstack([-margins, margins])).clip(0, 1)


def _hidden(pictures: Iterable[Timed], boxes: Floats) -> Iterator[Timed]:
    for time_s, image in pictures:
        soft, blocks = _coarse(image, _ROAD_CELLS, cv2.INTER_LINEAR), _coarse(image, _NEAR_CELLS, cv2.INTER_NEAREST)
        for left, top, right, bottom in (boxes * np.tile(image.shape[1::-1], 2)).round().astype(int).tolist():
            soft[top:bottom, left:right] = blocks[top:bottom, left:right]
        yield time_s, soft


def _coarse(image: Image, cells: int, interpolation: int) -> Image:
    size = image.shape[1::-1]
    scale = min(cells / max(size), 1 / 3)  # so that a small video is hidden too
    small = cv2.resize(image, [max(round(side * scale), 1) for side in size], interpolation=cv2.INTER_AREA)
    return cv2.resize(small, size, interpolation=interpolation)
