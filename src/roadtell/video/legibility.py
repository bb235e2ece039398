"""Tells when a picture cannot be judged."""

import numpy as np

from roadtell.arrays import Image

TOO_DARK = "too dark"
NO_PICTURE = "lens covered or picture blank"


def why_unreadable(image: Image) -> str | None:
    height, width = image.shape[:2]
    # The margins hold burnt-in clocks and logos, which show even when nothing else does.
    middle = image[height // 8 : height - height // 8 : 4, width // 8 : width - width // 8 : 4]
    levels = np.bincount(np.maximum(np.maximum(middle[..., 0], middle[..., 1]), middle[..., 2]).ravel()).cumsum()
    darkest, bright, brightest = np.searchsorted(levels, levels[-1] * np.array([0.02, 0.9, 0.98]))
    if bright < 14:
        return TOO_DARK
    return NO_PICTURE if brightest - darkest < 10 else None
