"""Prepares a picture for optical flow and for the detector."""

import math

import cv2
import numpy as np

from roadtell.arrays import Image

ANALYSIS_PIXELS = 640 * 360
_LIT_LEVEL, _LEAST_GAMMA = 0.22, 0.55


def analysis_size(width: int, height: int) -> tuple[int, int]:
    """Every video is analysed at one area, so that limits in pixels mean the same for all."""
    scale = math.sqrt(ANALYSIS_PIXELS / (width * height))
    return max(32, round(width * scale)), max(32, round(height * scale))


def lifted_grey(image: Image) -> Image:
    """Grey with the shadows raised, since cameras expose for the sky and leave the road dark."""
    return cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), _LIFT)


def with_road_lit(image: Image) -> Image:
    """The detector learnt from well-exposed photographs, and loses vehicles on a road at dusk."""
    height = len(image)
    road = cv2.cvtColor(image[height * 4 // 9 : height * 5 // 6 : 4, ::4], cv2.COLOR_BGR2GRAY)
    if (level := float(np.median(road)) / 255) >= _LIT_LEVEL:
        return image
    gamma = max(math.log(_LIT_LEVEL) / math.log(max(level, 0.01)), _LEAST_GAMMA)
    return cv2.LUT(image, _gamma_table(gamma))


def _gamma_table(gamma: float) -> Image:
    return (255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8)


_LIFT = _gamma_table(0.6)
