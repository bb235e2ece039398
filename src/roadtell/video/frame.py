"""One decoded picture."""

from dataclasses import dataclass

from roadtell.arrays import Image


@dataclass(frozen=True)
class Frame:
    time_s: float  # from presentation timestamps; the first picture is at 0
    index: int  # place among all the video's pictures, from 0
    image: Image  # BGR, upright with square pixels, possibly smaller than the video
