"""The end of one file, played to the models before the next so that they meet a manoeuvre that is under way.

Each file then depends on the one before it and on nothing earlier, so a resumed run measures what an unbroken one does.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from roadtell.video.frame import Frame
from roadtell.video.reader import VideoReader

LEAD_S = 8.0  # as far back as a vehicle's token looks
_KEPT_S = LEAD_S + 2.0  # some of it may be in both files


class Tail:
    def __init__(self) -> None:
        self.frames: deque[Frame] = deque()

    def keeping(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self.frames.append(frame)
            while frame.time_s - self.frames[0].time_s > _KEPT_S:
                self.frames.popleft()
            yield frame

    def before(self, at_s: float) -> list[Frame]:
        """By the clock of a file that starts at `at_s`."""
        lead = (one for one in self.frames if at_s - LEAD_S <= one.time_s < at_s - 1e-3)
        return [replace(one, time_s=one.time_s - at_s, index=-1) for one in lead]


def read_tail(reader: VideoReader, rate_hz: float, pixels: int) -> Tail:
    """Only the end is decoded, unless the file turns out shorter than it says."""
    for from_s in (reader.header_duration_s - _KEPT_S - 2, 0.0):
        tail = Tail()
        frames = tail.keeping(reader.frames(rate_hz, pixels, from_s))
        first = next(frames, None)
        deque(frames, 0)
        if from_s <= 0 or (first and first is not tail.frames[0] and not reader.damage):
            break
    return tail
