"""The user's own boxes, fitted to the pictures that the analysis looks at."""

from bisect import bisect
from os import PathLike

import numpy as np

from roadtell.datasets.mot import read_mot
from roadtell.errors import RoadtellError
from roadtell.road.boxes import Boxes

_MAX_STRIDE = 60  # pictures; across more than a second or two, a straight line is not where a vehicle went


class GivenTracks:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = path
        self._boxes = read_mot(path)
        self._listed = list(self._boxes)
        self._stride = int(np.median(np.diff(self._listed))) if len(self._listed) > 1 else 1
        self._used = False

    def at(self, index: int) -> Boxes:
        """The boxes in a picture. In a file that lists every n-th picture, those between are interpolated."""
        boxes = self._boxes[index] if index in self._boxes else self._between(index)
        self._used |= len(boxes) > 0
        return boxes

    def doubts(self, picture_count: int, width: int, height: int) -> list[str]:
        """After the video has been read, the signs that the file was made for another. Raises if it was no use."""
        span = f"{self.path} lists frames {self._listed[0] + 1} to {self._listed[-1] + 1} of {picture_count}"
        if not self._used:
            raise RoadtellError(f"{span}, and none of its boxes falls on a picture that was analysed")
        doubts = []
        if self._listed[-1] >= picture_count:
            doubts.append(f"{span}, so those past the end were ignored")
        elif self._listed[-1] < picture_count / 2:
            doubts.append(f"{span}, so the rest was taken to show no vehicles")
        if self._stride > _MAX_STRIDE:
            doubts.append(f"{self.path} lists only one frame in {self._stride}, too few to follow a vehicle")
        corners = np.concatenate([boxes.xyxy[:, :2] for boxes in self._boxes.values()])
        if (outside := (corners >= (width, height)).any(axis=1).mean()) > 0.05:
            doubts.append(f"{outside:.0%} of the boxes in {self.path} lie outside the {width}x{height} picture")
        return doubts

    def _between(self, index: int) -> Boxes:
        place = bisect(self._listed, index)
        if not 0 < place < len(self._listed) or self._stride > _MAX_STRIDE:
            return Boxes.empty()
        earlier, later = self._listed[place - 1 : place + 1]
        if later - earlier >= 2 * self._stride:  # a picture that was due and is not listed has no vehicles
            return Boxes.empty()
        _, before_rows, after_rows = np.intersect1d(
            self._boxes[earlier].ids, self._boxes[later].ids, return_indices=True
        )
        before, after = self._boxes[earlier][before_rows], self._boxes[later][after_rows]
        xyxy = before.xyxy + (after.xyxy - before.xyxy) * (index - earlier) / (later - earlier)
        return Boxes(xyxy, before.kinds, before.confidence, before.ids)
