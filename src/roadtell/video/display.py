"""From a picture as stored to the picture as a player shows it."""

import math
from typing import Any

import cv2
import numpy as np
from av.sidedata.sidedata import Type as SideDataType
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter

from roadtell.arrays import Image


class Display:
    """The size and orientation of a video, fixed by its first picture. Later pictures are stretched to fit."""

    def __init__(self, first: VideoFrame | Image, pixel_aspect: float) -> None:
        a, b, c, d = 1, 0, 0, 1  # the display matrix takes (x, y) to (a x + c y, b x + d y)
        sides: tuple[int, ...] = (first.height, first.width) if isinstance(first, VideoFrame) else first.shape
        first_height, first_width = sides[:2]
        if isinstance(first, VideoFrame) and (matrix := first.side_data.get(SideDataType.DISPLAYMATRIX)) is not None:
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._column_step, self._row_step = (-1 if across < 0 else 1), (-1 if down < 0 else 1)
        # No camera has pixels outside this range; a header that says so is wrong.
        width = max(round(first_width * pixel_aspect), 1) if 0.25 <= pixel_aspect <= 4 else first_width
        self.width, self.height = (first_height, width) if self._transposed else (width, first_height)
        self._scaler = VideoReformatter()

    def size(self, max_pixels: int | None) -> tuple[int, int]:
        if max_pixels is None or self.width * self.height <= max_pixels:
            return self.width, self.height
        width = max(math.isqrt(max_pixels * self.width // self.height), 1)
        return width, max(min(round(width * self.height / self.width), max_pixels // width), 1)

    def image(self, picture: VideoFrame | Image, max_pixels: int | None) -> Image:
        """Upright BGR pixels, scaled and converted in one pass."""
        width, height = self.size(max_pixels)
        if self._transposed:
            width, height = height, width
        image: Any
        if isinstance(picture, VideoFrame):
            image = self._scaler.reformat(picture, width, height, "bgr24", interpolation="AREA", threads=1).to_ndarray()
        else:
            image = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)  # a copy, even at the same size
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
        if self._transposed:
            image = image.swapaxes(0, 1)
        return np.ascontiguousarray(image[:: self._row_step, :: self._column_step])
