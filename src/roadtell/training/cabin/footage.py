"""Clips with their pictures at hand, and the windows that a model sees of them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from roadtell.arrays import Image
from roadtell.cabin.framing import Framing
from roadtell.datasets.cabin.clips import Clip
from roadtell.errors import RoadtellError
from roadtell.parallel import cores
from roadtell.training.cabin.frame_cache import LIMIT_VARIABLE, Reel, Room, entry_for, frames_folder, open_reel

logger = logging.getLogger(__name__)

_MAX_NAMED_FAULTS = 5


@dataclass(frozen=True)
class Footage:
    clip: Clip
    reel: Reel
    start_s: float
    duration_s: float

    @property
    def windows(self) -> int:
        """It is cut into so many equal ones. A clip of about one window's length is spread evenly over its frames."""
        return max(round(self.duration_s / self.reel.framing.window_s), 1)

    def pictures(self, offset_s: float, length_s: float) -> list[Image]:
        """What is showing at evenly spread moments, not yet cropped."""
        frames = self.reel.framing.frames
        times_s = self.start_s + offset_s + (np.arange(frames) + 0.5) * length_s / frames
        return self.reel.pictures(np.maximum(self.reel.index[:-1, 0].searchsorted(times_s, "right") - 1, 0))

    def window(self, number: int) -> Image:
        length_s = self.duration_s / self.windows
        return np.stack([self.reel.framing.fit(picture) for picture in self.pictures(number * length_s, length_s)])


def load_footage(clips: Sequence[Clip], framing: Framing) -> tuple[list[Footage], Counter[str]]:
    """The clips that can be seen, and how many cannot, by cause. Files that are not in the cache are decoded now."""
    by_file: dict[Path, list[Clip]] = defaultdict(list)
    for clip in clips:
        by_file[clip.path].append(clip)
    entries = {path: entry_for(own, framing) for path, own in by_file.items()}

    def reel_of(path: Path) -> Reel | RoadtellError:
        try:
            return open_reel(by_file[path], framing, entries[path], room)
        except RoadtellError as error:
            return error

    pool = ThreadPoolExecutor(min(cores(), 16))
    try:
        room = Room(frames_folder(), set(entries.values()))
        results = list(tqdm(pool.map(reel_of, by_file), "decoding", len(by_file), leave=False, disable=None))
    except OSError as error:
        raise RoadtellError(
            f"{frames_folder()}: cannot keep decoded pictures here ({error.strerror}); "
            "set ROADTELL_CACHE to a folder that can be written"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
    reels = {reel.clip.path: reel for reel in results if isinstance(reel, Reel)}
    faults = [fault for fault in results if isinstance(fault, RoadtellError)]
    if faults and not reels:
        raise faults[0]
    for fault in faults[:_MAX_NAMED_FAULTS]:
        logger.warning("%s", fault)
    if not all(reel.is_whole for reel in reels.values()):
        logger.warning("The cache is full, so some pictures are decoded at every use; raise %s", LIMIT_VARIABLE)
    readable = [_footage(clip, reels[clip.path]) for clip in clips if clip.path in reels]
    footage = [one for one in readable if one.duration_s > 0]
    problems = {
        "clips in files that cannot be read": len(clips) - len(readable),
        "clips that start past their video's end": len(readable) - len(footage),
    }
    return footage, +Counter(problems)


def _footage(clip: Clip, reel: Reel) -> Footage:
    times_s, numbers = reel.index[:, 0], reel.index[:, 1]
    span = [clip.start, clip.stop]
    start_s, end_s = np.interp(span, numbers, times_s) if clip.unit == "pictures" else np.minimum(span, times_s[-1])
    return Footage(clip, reel, float(start_s), float(end_s - start_s))
