"""Labelled pictures, decoded and shrunk once and kept as JPEGs in a cache of bounded size."""

import logging
import math
import os
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from roadtell.arrays import Floats, Image, Ints
from roadtell.cabin.framing import MIN_WINDOW_S, Framing
from roadtell.datasets.cabin.clips import Clip
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import atomic_path
from roadtell.runtime.cache import cache_root
from roadtell.storage.documents import read_bytes
from roadtell.storage.stamps import stamp
from roadtell.video.frame import Frame
from roadtell.video.reader import VideoReader, pictures_at

logger = logging.getLogger(__name__)

LIMIT_VARIABLE, DEFAULT_LIMIT_GB = "ROADTELL_FRAME_CACHE_GB", 20.0
MAX_IMAGE_BYTES = 50_000_000
_VERSION = 1  # raise when the same settings would store something else
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 92, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
_MIN_RATE_HZ = 10.0
_SPARE_DISK_BYTES = 1e9
_ROW_BYTES = 3 * 8


class Room:
    """The space that the cache may take. Makes more by deleting the entries of other data, longest unused first."""

    def __init__(self, folder: Path, in_use: Collection[Path]) -> None:
        try:
            limit_gb = float(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT_GB)
        except ValueError:
            limit_gb = math.nan
        if not limit_gb >= 0:
            raise UsageError(f"{LIMIT_VARIABLE} must be a number of gigabytes, not {os.environ[LIMIT_VARIABLE]!r}")
        folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds pictures of people
        entries = []
        for path in folder.iterdir():
            with suppress(FileNotFoundError):  # another run may be writing here
                entries.append(((status := path.stat()).st_mtime, status.st_size, path))
        used = sum(size for _, size, _ in entries)
        self._free = min(limit_gb * 1e9 - used, shutil.disk_usage(folder).free - _SPARE_DISK_BYTES)
        self._others = [(size, path) for _, size, path in sorted(entries, reverse=True) if path not in in_use]
        self._lock = threading.Lock()
        self.take(0)

    def has(self, size: float) -> bool:
        with self._lock:
            return self._free + sum(freed for freed, _ in self._others) >= size

    def take(self, size: int) -> bool:
        with self._lock:
            while self._free < size and self._others:
                freed, path = self._others.pop()
                path.unlink(missing_ok=True)
                self._free += freed
            if fits := self._free >= size:
                self._free -= size
            return fits


@dataclass(frozen=True)
class Reel:
    """The pictures of one file. Its entry holds their JPEGs, and then a row of time, number and offset for each."""

    clip: Clip  # any one of that file
    entry: Path
    framing: Framing
    index: Floats  # its last row has the time and number at which the file ends

    @property
    def is_whole(self) -> bool:
        return bool(np.diff(self.index[:, 2]).all())

    def pictures(self, rows: Ints) -> list[Image]:
        """BGR, or grey if the model is. Those that found no room are decoded again."""
        found: dict[int, Image] = {}
        with suppress(FileNotFoundError), self.entry.open("rb", buffering=0) as file:
            for row in set(rows.tolist()):
                start, end = self.index[row : row + 2, 2].astype(int)
                file.seek(start)
                if end > start and (image := self._decoded(file.read(end - start))) is not None:
                    found[row] = image
        if missing := sorted(set(rows.tolist()) - found.keys()):
            again = pictures_of(self.clip, self.framing, self.index[missing, 0])
            found |= {row: self._decoded(_jpeg(image, self.framing)) for row, image in zip(missing, again, strict=True)}
        return [found[row] for row in rows.tolist()]

    def _decoded(self, jpeg: bytes) -> Image:
        flag = cv2.IMREAD_COLOR if self.framing.colour else cv2.IMREAD_GRAYSCALE
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), flag)  # type: ignore[return-value]


def frames_folder() -> Path:
    return cache_root() / "frames"


def entry_for(clips: Sequence[Clip], framing: Framing) -> Path:
    """For clips of one file."""
    spans = sorted({(clip.start, clip.stop, clip.unit) for clip in clips})
    made_of = _VERSION, framing.size, framing.crop_share, framing.colour, _rate_hz(framing), spans
    return frames_folder() / stamp(str(clips[0].path.resolve()), clips[0].path, made_of)


def open_reel(clips: Sequence[Clip], framing: Framing, entry: Path, room: Room) -> Reel:
    if (index := _stored_index(entry)) is not None:
        reel = Reel(clips[0], entry, framing, index)
        # One that was cut short gets another try once there may be room for all of it.
        if reel.is_whole or not room.has(2 * index[-1, 2] + 1e6):
            os.utime(entry)
            return reel
    rows, offset = [], 0
    with atomic_path(entry) as scratch, scratch.open("wb") as file:
        for frame in _labelled_frames(clips, framing):
            rows.append((frame.time_s, frame.index, offset))
            if frame.image.size and room.take(len(jpeg := _jpeg(frame.image, framing)) + _ROW_BYTES):
                offset += file.write(jpeg)
        file.write(np.array([*rows, (0, 0, len(rows))], np.float64).tobytes())
    return Reel(clips[0], entry, framing, np.array(rows, np.float64))


def read_image(path: Path) -> Image:
    content = np.frombuffer(read_bytes(path, MAX_IMAGE_BYTES), np.uint8)
    with suppress(cv2.error):
        if (image := cv2.imdecode(content, cv2.IMREAD_COLOR)) is not None:
            return image
    raise RoadtellError(f"{path}: damaged, or not an image")


def pictures_of(clip: Clip, framing: Framing, times_s: Floats) -> list[Image]:
    """Straight from the file, for rising times."""
    if clip.is_image:
        image = read_image(clip.path)
        height, width = image.shape[:2]
        if (scale := math.sqrt(framing.decoded_pixels(width, height) / (width * height))) < 1:
            size = max(round(width * scale), 1), max(round(height * scale), 1)
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return [image]
    with VideoReader(clip.path) as reader:
        pixels = framing.decoded_pixels(reader.width, reader.height)
    return [image for _, image in pictures_at(clip.path, times_s.tolist(), pixels)]


def _rate_hz(framing: Framing) -> float:
    """More than the model takes, so that windows can start anywhere."""
    return max(_MIN_RATE_HZ, 2 * framing.rate_hz)


def _jpeg(image: Image, framing: Framing) -> bytes:
    image = image if framing.colour else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.imencode(".jpg", image, _JPEG)[1].tobytes()


def _stored_index(entry: Path) -> Floats | None:
    with suppress(OSError, ValueError, OverflowError, IndexError), entry.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        count = int(np.frombuffer(file.read())[0])
        start = file.seek(-(count + 1) * _ROW_BYTES, os.SEEK_END)
        if (index := np.frombuffer(file.read(count * _ROW_BYTES)).reshape(count, 3))[-1, 2] == start:
            return index
    return None


def _labelled_frames(clips: Sequence[Clip], framing: Framing) -> Iterator[Frame]:
    """Those that are showing during any clip, and last an empty one for the file's end."""
    nothing = np.empty(0, np.uint8)
    if clips[0].is_image:
        yield from (Frame(0, 0, pictures_of(clips[0], framing, np.zeros(1))[0]), Frame(MIN_WINDOW_S, 1, nothing))
        return
    spans = sorted(((clip.start, clip.stop) for clip in clips), reverse=True)
    with VideoReader(clips[0].path, threads=1) as reader:
        pixels, before = framing.decoded_pixels(reader.width, reader.height), None
        for frame in reader.frames(_rate_hz(framing), pixels):
            # A picture lasts until the next, so that one decides whether it is kept.
            if before and spans[-1][0] < _place(frame, clips[0]):
                yield before
            while spans and spans[-1][1] <= _place(frame, clips[0]):
                spans.pop()
            if not spans:
                yield Frame(frame.time_s, frame.index, nothing)
                return
            before = frame
        if reader.damage:
            logger.warning("%s: %s", reader.path, reader.damage)
        if before:
            yield before
        yield Frame(reader.duration_s, reader.picture_count, nothing)


def _place(frame: Frame, clip: Clip) -> float:
    return frame.time_s if clip.unit == "seconds" else frame.index
