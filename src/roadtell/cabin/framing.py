"""What a cabin model sees of a video. Training, evaluation and analysis all follow it."""

import math
from dataclasses import dataclass

import cv2

from roadtell.arrays import Image

MIN_SIDE_PX, MAX_SIDE_PX, MAX_FRAMES = 16, 640, 256
MIN_WINDOW_S, MAX_WINDOW_S = 0.1, 60.0
SHARED_STEP_FRAMES = 8
_STEP_S = 0.5


@dataclass(frozen=True)
class Framing:
    size: list[int]  # width and height
    crop_share: float  # of the picture's side that is kept, where the picture is tightest
    colour: bool  # if not, every picture is made grey
    frames: int
    window_s: float

    def __post_init__(self) -> None:
        width, height = self.size
        if not all(isinstance(side, int) and MIN_SIDE_PX <= side <= MAX_SIDE_PX for side in self.size):
            raise ValueError(f"each side of the size must be {MIN_SIDE_PX} to {MAX_SIDE_PX}, not {width}x{height}")
        if not (isinstance(self.frames, int) and 1 <= self.frames <= MAX_FRAMES):
            raise ValueError(f"a window must have 1 to {MAX_FRAMES} frames, not {self.frames}")
        if not (MIN_WINDOW_S <= self.window_s <= MAX_WINDOW_S and 0.5 <= self.crop_share <= 1):
            raise ValueError(f"a window must last {MIN_WINDOW_S} to {MAX_WINDOW_S} s, and a crop keep half or more")

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """Of a window: frames, height, width and channels."""
        return self.frames, self.size[1], self.size[0], 3 if self.colour else 1

    @property
    def rate_hz(self) -> float:
        return self.frames / self.window_s

    @property
    def overlaps_much(self) -> bool:
        """Whether windows are worth sharing work between, and can."""
        return self.frames >= 4 * SHARED_STEP_FRAMES and self.frames % SHARED_STEP_FRAMES == 0

    @property
    def step_frames(self) -> int:
        return SHARED_STEP_FRAMES if self.overlaps_much else min(max(round(_STEP_S * self.rate_hz), 1), self.frames)

    @property
    def step_s(self) -> float:
        return self.step_frames / self.rate_hz

    def crop_size(self, width: int, height: int) -> tuple[float, float]:
        """How much of a picture is seen, in its pixels."""
        scale = min(width / self.size[0], height / self.size[1]) * self.crop_share
        return self.size[0] * scale, self.size[1] * scale

    def decoded_pixels(self, width: int, height: int) -> int:
        """A picture that is shrunk to this many loses nothing that the model would see."""
        return math.ceil(width * height * (self.size[0] / self.crop_size(width, height)[0]) ** 2)

    def crop_box(self, width: int, height: int) -> tuple[int, int, int, int]:
        crop_width, crop_height = (max(round(side), 1) for side in self.crop_size(width, height))
        left, top = (width - crop_width) // 2, (height - crop_height) // 2
        return left, top, left + crop_width, top + crop_height

    def fit(self, image: Image) -> Image:
        """From BGR or grey of any size to the middle of it, as one frame of a window."""
        left, top, right, bottom = self.crop_box(image.shape[1], image.shape[0])
        image = image[top:bottom, left:right]
        if image.shape[1::-1] != tuple(self.size):
            method = cv2.INTER_AREA if right - left > 1.5 * self.size[0] else cv2.INTER_LINEAR
            image = cv2.resize(image, self.size, interpolation=method)
        if not self.colour and image.ndim == 3:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return image.reshape(self.shape[1:])
