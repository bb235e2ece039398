"""Reading a video from start to end, or at chosen moments."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Self

import av
from av.video.frame import VideoFrame

from roadtell.arrays import Image
from roadtell.errors import RoadtellError
from roadtell.parallel import cores
from roadtell.storage.paths import locate
from roadtell.video.decoder import Decoder
from roadtell.video.display import Display
from roadtell.video.frame import Frame
from roadtell.video.prefetch import prefetch

_ROUNDING_S = 6e-4  # results give times to the millisecond
_SEEK_BEYOND_S = 1.9  # decoding on is quicker than seeking to anything nearer


class VideoReader:
    """A video file, upright and with square pixels. Raises `RoadtellError` if not one picture can be read.

    with VideoReader("drive.mp4") as video:
        for frame in video.frames(rate_hz=10, max_pixels=640 * 360):
            ...
        print(video.duration_s, video.damage)
    """

    def __init__(self, path: str | PathLike[str], queue_length: int = 16, threads: int | None = None) -> None:
        self.path = locate(path)
        self._queue_length, self._threads = queue_length, threads
        self._passes = ExitStack()
        with closing(Decoder(self.path)) as decoder:
            display = _display(self.path, decoder, next(decoder.pictures(), None))
        self.width, self.height = display.width, display.height
        self.header_duration_s = decoder.header_duration_s  # 0 if unstated; good for a progress bar and no more
        # These three are known once `frames` has run to its end.
        self.duration_s = 0.0
        self.picture_count = 0
        self.damage: str | None = None  # why the file was read only in part

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._passes.close()

    def frames(
        self, rate_hz: float | None = None, max_pixels: int | None = None, from_s: float = 0.0, numbered: bool = False
    ) -> Iterator[Frame]:
        """Every picture from `from_s` on, or the first in each 1 / `rate_hz` seconds, shrunk to at most `max_pixels`.

        Each call starts afresh. Earlier pictures are counted only if these are to be `numbered`, which takes a pass
        over their packets. Decoding runs ahead on a thread of its own.
        """
        return self._passes.enter_context(closing(self._frames(rate_hz, max_pixels, from_s, numbered)))

    def _frames(self, rate_hz: float | None, max_pixels: int | None, from_s: float, numbered: bool) -> Generator[Frame]:
        with closing(Decoder(self.path, self._threads)) as decoder:
            frames = self._convert(decoder, rate_hz, max_pixels, from_s, numbered)
            yield from prefetch(frames, self._queue_length) if cores() > 1 else frames
            self.duration_s, self.picture_count = decoder.clock.end_s, decoder.clock.index + 1
            self.damage = decoder.damage()

    def _convert(
        self, decoder: Decoder, rate_hz: float | None, max_pixels: int | None, from_s: float, numbered: bool
    ) -> Iterator[Frame]:
        display, packets, decoder.wanted_s = None, None, from_s
        if from_s > _SEEK_BEYOND_S and not numbered and decoder.can_leap_to(from_s):
            display = _display(self.path, decoder, next(decoder.pictures(), None))
            # Files index keyframes by decoding time, so a seek can land a little late.
            decoder.seek(decoder.clock.origin_s + from_s - _SEEK_BEYOND_S / 2)
        elif from_s > _SEEK_BEYOND_S:
            packets = decoder.skimmed()
        for picture in decoder.pictures(rate_hz, packets):
            display = display or _display(self.path, decoder, picture)
            if decoder.clock.time_s >= from_s - _ROUNDING_S:
                yield Frame(decoder.clock.time_s, decoder.clock.index, _image(self.path, display, picture, max_pixels))


def pictures_at(
    path: str | PathLike[str], times_s: Iterable[float], max_pixels: int | None = None, threads: int | None = None
) -> Iterator[tuple[float, Image]]:
    """Each distinct time, in rising order, with the first picture at or after it, or the last if there is none.

    The time of a `Frame` gives that frame's picture, even when rounded to the millisecond.
    """
    path = locate(path)
    with closing(Decoder(path, threads)) as decoder:
        pictures = decoder.pictures(packets=None if decoder.is_indexed else decoder.skimmed())
        upcoming = ((decoder.clock.time_s, picture) for picture in pictures)
        if (first := next(upcoming, None)) is None:
            raise _no_picture(path, decoder)
        picture_s, picture = first
        display, origin_s = _display(path, decoder, picture), decoder.clock.origin_s
        for time_s in sorted(set(times_s)):
            decoder.wanted_s = time_s
            if decoder.is_indexed and time_s - picture_s > _SEEK_BEYOND_S:
                upcoming = ((stamp_s - origin_s, found) for stamp_s, found in _seek(decoder, origin_s, time_s))
            while picture_s < time_s - _ROUNDING_S:
                picture_s, picture = next(upcoming, (math.inf, picture))
            yield time_s, _image(path, display, picture, max_pixels)


def _seek(decoder: Decoder, origin_s: float, time_s: float) -> Iterator[tuple[float, VideoFrame]]:
    """Pictures from no later than `time_s`. Files index keyframes by decoding time, so a seek can land late."""
    margin_s = 0.0
    while True:
        pictures = decoder.pictures_from(origin_s + max(time_s - margin_s, 0))
        first = next(pictures, None)
        if first is not None and (first[0] - origin_s <= time_s + _ROUNDING_S or margin_s >= time_s):
            return chain([first], pictures)
        if margin_s >= time_s:
            return pictures
        margin_s = 2 * margin_s + 1


def _display(path: Path, decoder: Decoder, first: VideoFrame | None) -> Display:
    if first is None:
        raise _no_picture(path, decoder)
    return Display(first, decoder.pixel_aspect)


def _image(path: Path, display: Display, picture: VideoFrame, max_pixels: int | None) -> Image:
    try:
        return display.image(picture, max_pixels)
    except av.FFmpegError as error:
        raise RoadtellError(f"{path}: its pictures cannot be converted to BGR ({error.strerror})") from error


def _no_picture(path: Path, decoder: Decoder) -> RoadtellError:
    return RoadtellError(f"{path}: {decoder.why_no_picture()}")
