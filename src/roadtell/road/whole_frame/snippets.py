"""Cuts a video of any frame rate into steps of eight pictures, by their timestamps."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2

from roadtell.arrays import Image
from roadtell.road.whole_frame.preprocessing import PICTURE_RATE_HZ, PICTURES_A_STEP, Preprocessing
from roadtell.video.clock import slot
from roadtell.video.frame import Frame
from roadtell.video.reader import VideoReader

_MAX_HOLD_S = 2.1  # a longer pause between two pictures gets no steps


@dataclass(frozen=True)
class Snippet:
    """One step's pictures, at the backbone's size. In a slow video, a picture is there more than once."""

    step: int
    frames: tuple[Frame, ...]

    @property
    def time_s(self) -> float:
        """When the step is complete: no picture in it is later."""
        return max(((self.step + 1) * PICTURES_A_STEP - 1) / PICTURE_RATE_HZ, self.frames[-1].time_s)

    @property
    def pictures(self) -> list[Image]:
        return [frame.image for frame in self.frames]


class SnippetCutter:
    def __init__(self, preprocessing: Preprocessing) -> None:
        self._size, self._seen = preprocessing.size, preprocessing.seen_pictures
        self._slot = -1
        self._held: Frame | None = None
        self._frames: list[Frame] = []

    def add(self, frame: Frame) -> list[Snippet]:
        """The steps that this picture completes."""
        due = slot(frame.time_s, PICTURE_RATE_HZ)
        if due <= self._slot:
            return []
        if self._held is None or frame.time_s - self._held.time_s > _MAX_HOLD_S:
            self._slot, self._held, self._frames = due - due % PICTURES_A_STEP - 1, frame, []
        snippets = []
        for place in range(self._slot + 1, due + 1):
            self._frames.append(frame if place == due else self._held)
            if len(self._frames) == PICTURES_A_STEP:
                snippets.append(Snippet(place // PICTURES_A_STEP, self._shrunk(self._frames)))
                self._frames = []
        self._slot, self._held = due, frame
        return snippets

    def _shrunk(self, frames: list[Frame]) -> tuple[Frame, ...]:
        """A picture that the backbone does not look at is not worth shrinking, so the next that it does stands in."""
        seen = [frames[next(at for at in self._seen if at >= place)] for place in range(PICTURES_A_STEP)]
        distinct = {frame.index: frame.image for frame in seen}
        small = {
            index: cv2.resize(image, self._size, interpolation=cv2.INTER_AREA) for index, image in distinct.items()
        }
        return tuple(Frame(frame.time_s, frame.index, small[frame.index]) for frame in seen)


def read_snippets(reader: VideoReader, preprocessing: Preprocessing) -> Iterator[Snippet]:
    cutter = SnippetCutter(preprocessing)
    for frame in reader.frames(PICTURE_RATE_HZ, preprocessing.decoded_pixels):
        yield from cutter.add(frame)
