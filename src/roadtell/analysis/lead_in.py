"""The end of one file, played to the models before the next so that they meet a manoeuvre that is under way.

Each file then depends on the one before it and on nothing earlier, so a resumed run measures what an unbroken one does.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from roadtell.analysis.card import SLACK_S
from roadtell.arrays import Floats, Image
from roadtell.video.frame import Frame

LEAD_S = 8.0  # as far back as a vehicle's token looks
_KEPT_S = LEAD_S + 2.0  # some of it may be in both files
HEAD_PICTURES = 6  # of the next file, that are looked for in the tail
_SAME_SHARE = 0.65
_NOISE = 0.5  # grey levels, between two encodings of one picture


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


def start_of_next(tail: Sequence[Frame], duration_s: float, named_s: float, head: Sequence[Frame]) -> float:
    """When the file that opens with `head` starts. Names give `named_s`, which can be a second out."""
    views, opening = (np.array([_glimpse(one.image) for one in frames]) for frames in (tail, head))
    changes, best_s, least = _unlikeness(views[1:], views[:-1]), None, _SAME_SHARE
    for place in (at for at, one in enumerate(tail[:-1]) if abs(one.time_s - named_s) <= SLACK_S):
        shared = min(len(opening), len(views) - place)
        unlike = _unlikeness(views[place : place + shared], opening[:shared]).mean()
        # Pictures that were seen already are nearer to those than the next are, and the first is not like the last.
        share = max(unlike - _NOISE, 0) / (changes[place : place + shared].mean() + 1e-3) + 1e-3 * unlike
        if share < least and unlike + _NOISE < _SAME_SHARE * _unlikeness(views[-1], opening[0]):
            best_s, least = tail[place].time_s, share
    if best_s is not None:
        return best_s
    return named_s if named_s < duration_s - SLACK_S else duration_s


def _unlikeness(views: Floats, others: Floats) -> Floats:
    return np.abs(views - others).mean((-2, -1))


def _glimpse(image: Image) -> Floats:
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (96, 54), interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
