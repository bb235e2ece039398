"""Prepares a picture for optical flow."""

import math

import cv2
import numpy as np

from roadtell.arrays import Image

ANALYSIS_PIXELS = 640 * 360


def analysis_size(width: int, height: int) -> tuple[int, int]:
    """Every video is analysed at one area, so that limits in pixels mean the same for all."""
    scale = math.sqrt(ANALYSIS_PIXELS / (width * height))
    return max(32, round(width * scale)), max(32, round(height * scale))


def lifted_grey(image: Image) -> Image:
    """Grey with the shadows raised, since cameras expose for the sky and leave the road dark."""
    return cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), _LIFT)


_LIFT = (255 * np.linspace(0, 1, 256) ** 0.6).round().astype(np.uint8)
