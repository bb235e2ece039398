"""Prepares a picture for optical flow, and tells when it cannot be judged."""

import math

import cv2
import numpy as np

from roadtell.arrays import Image

ANALYSIS_PIXELS = 640 * 360
TOO_DARK = "too dark"
NO_PICTURE = "lens covered or picture blank"


def analysis_size(width: int, height: int) -> tuple[int, int]:
    """Every video is analysed at one area, so that limits in pixels mean the same for all."""
    scale = math.sqrt(ANALYSIS_PIXELS / (width * height))
    return max(32, round(width * scale)), max(32, round(height * scale))


def lifted_grey(image: Image) -> Image:
    """Grey with the shadows raised, since cameras expose for the sky and leave the road dark."""
    return cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), _LIFT)


def why_unreadable(image: Image) -> str | None:
    height, width = image.shape[:2]
    # The margins hold burnt-in clocks and logos, which show even when nothing else does.
    middle = image[height // 8 : height - height // 8 : 4, width // 8 : width - width // 8 : 4]
    levels = np.bincount(np.maximum(np.maximum(middle[..., 0], middle[..., 1]), middle[..., 2]).ravel()).cumsum()
    darkest, bright, brightest = np.searchsorted(levels, levels[-1] * np.array([0.02, 0.9, 0.98]))
    if bright < 14:
        return TOO_DARK
    return NO_PICTURE if brightest - darkest < 10 else None


_LIFT = (255 * np.linspace(0, 1, 256) ** 0.6).round().astype(np.uint8)
