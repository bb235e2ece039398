"""Short silent clips of a trip, which may run across its files. Each stretch is decoded once for all its clips."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from roadtell.analysis.review.blur import Blur, Timed
from roadtell.analysis.trips.chain import Chain
from roadtell.arrays import Floats, Image
from roadtell.errors import RoadtellError
from roadtell.events.types import Agent
from roadtell.parallel import cores
from roadtell.report.pictures import save_picture, with_ranked_boxes
from roadtell.video.reader import pictures_at
from roadtell.video.writer import open_writer, with_even_sides

logger = logging.getLogger(__name__)

CLIP_FPS, CLIP_PIXELS = 15, 768 * 432
_CRF, _PRESET = 29, "superfast"
_MAX_THREADS = 8  # for decoding, since no model is at work now
_MAX_UNSEEN_S = 0.65  # between two sightings of a vehicle whose box is drawn


@dataclass(frozen=True)
class Followed:
    agent: Agent  # as it is labelled
    times_s: Floats
    xyxy: Floats

    def at(self, time_s: float) -> Agent:
        after = int(self.times_s.searchsorted(time_s))
        near_s = self.times_s[max(after - 1, 0) : after + 1]
        is_between = len(near_s) == 2 and near_s[1] - near_s[0] <= _MAX_UNSEEN_S
        if not (is_between or (np.abs(near_s - time_s) <= 1 / CLIP_FPS).any()):
            return replace(self.agent, box_xyxy=None)
        left, top, right, bottom = (round(np.interp(time_s, self.times_s, side)) for side in self.xyxy.T)
        return replace(self.agent, box_xyxy=(left, top, right, bottom))


@dataclass(frozen=True)
class Shot:
    """Times are the trip's."""

    clip: Path
    start_s: float
    end_s: float
    picture: Path | None = None
    peak_s: float = 0.0
    followed: Sequence[Followed] = ()  # the first is boxed the most boldly

    @property
    def ticks(self) -> range:
        first = math.ceil(self.start_s * CLIP_FPS - 1e-6)
        return range(first, max(math.ceil(self.end_s * CLIP_FPS - 1e-6), first + 1))


def film(chain: Chain, shots: Sequence[Shot], blur: Blur | None) -> None:
    """Where a file is gone or was not filmed, a clip is black."""
    starting: dict[int, list[Shot]] = defaultdict(list)
    for shot in {shot.clip: shot for shot in shots}.values():
        starting[shot.ticks[0]].append(shot)
    video = chain.parts[0].entry.video
    pictures = _pictures(chain, sorted({tick for shot in shots for tick in shot.ticks}))
    rolling = []
    with ExitStack() as everything:
        for time_s, image in blur(pictures, video.camera) if blur else pictures:
            tick, width = round(time_s * CLIP_FPS), chain.parts[chain.place_at(time_s)].entry.video.width or 1
            for shot in starting.pop(tick, ()):
                stack = everything.enter_context(ExitStack())
                rolling.append(
                    (shot, stack, stack.enter_context(open_writer(shot.clip, CLIP_FPS, crf=_CRF, preset=_PRESET)))
                )
            for shot, stack, write in rolling:
                boxed = with_ranked_boxes(image, [one.at(time_s) for one in shot.followed], image.shape[1] / width)
                write(with_even_sides(boxed), None)
                if shot.picture and tick == min(max(round(shot.peak_s * CLIP_FPS), shot.ticks[0]), shot.ticks[-1]):
                    save_picture(shot.picture, boxed)
                if tick == shot.ticks[-1]:
                    stack.close()
            rolling = [one for one in rolling if tick < one[0].ticks[-1]]


def _pictures(chain: Chain, ticks: Sequence[int]) -> Iterator[Timed]:
    by_place: dict[int, list[float]] = defaultdict(list)
    for tick in ticks:
        by_place[chain.place_at(tick / CLIP_FPS)].append(tick / CLIP_FPS)
    for place, times_s in by_place.items():
        part, video = chain.parts[place], chain.parts[place].entry.video
        scale = min(math.sqrt(CLIP_PIXELS / ((video.width or 1) * (video.height or 1))), 1)
        size = max(round((video.width or 1) * scale), 2), max(round((video.height or 1) * scale), 2)
        filmed_s = [time_s for time_s in times_s if chain.starts_s[place] - 1e-3 <= time_s <= part.end_s]
        images = _images(part.entry.source, [time_s - part.at_s for time_s in filmed_s])
        for time_s in times_s:
            image = next(images, None) if filmed_s and filmed_s[0] <= time_s <= filmed_s[-1] else None
            yield time_s, np.zeros((*size[::-1], 3), np.uint8) if image is None else _sized(image, size)


def _images(source: Path | None, times_s: list[float]) -> Iterator[Image]:
    try:
        if source:
            yield from (image for _, image in pictures_at(source, times_s, CLIP_PIXELS, min(cores(), _MAX_THREADS)))
    except RoadtellError as error:
        logger.warning("%s; its clips are black from there", error)


def _sized(image: Image, size: tuple[int, int]) -> Image:
    return image if image.shape[1::-1] == size else cv2.resize(image, size)
