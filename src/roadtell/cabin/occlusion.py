"""Where and when in a window a score comes from, found by hiding parts of it."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from roadtell.arrays import Floats, Image

CELLS = 9  # a side
_PATCH_CELLS = 3
_MAX_MOMENTS = 8


def log_odds(scores: Floats, column: int) -> float:
    """Unlike a probability, this still moves when the model is all but sure."""
    own, rest = scores[column], np.delete(scores, column).sum()
    return float(np.log(np.maximum(own, 1e-30)) - np.log(np.maximum(rest, 1e-30)))


def where(score: Callable[[Image], Floats], window: Image, column: int) -> Floats:
    """For each cell, how far the log-odds fall on average under the patches that cover it."""
    whole, drops = log_odds(score(window), column), np.zeros((CELLS, CELLS))
    # Patches hang over the edges so that every cell lies under as many.
    for row, place in product(range(1 - _PATCH_CELLS, CELLS), repeat=2):
        patch = np.zeros((CELLS, CELLS), bool)
        patch[max(row, 0) : row + _PATCH_CELLS, max(place, 0) : place + _PATCH_CELLS] = True
        drops[patch] += whole - log_odds(score(_hidden(window, patch, np.arange(len(window)))), column)
    return drops / _PATCH_CELLS**2


def when(score: Callable[[Image], Floats], window: Image, column: int, cells: Floats) -> list[tuple[int, int, float]]:
    """For each stretch of frames, its first, its last, and the fall when the cells that matter are hidden in it."""
    whole, telling = log_odds(score(window), column), cells >= min(cells.max() / 2, cells.max())
    return [
        (int(frames[0]), int(frames[-1]), whole - log_odds(score(_hidden(window, telling, frames)), column))
        for frames in np.array_split(np.arange(len(window)), min(len(window), _MAX_MOMENTS))
    ]


def _hidden(window: Image, cells: Image, frames: Image) -> Image:
    mask = cv2.resize(cells.astype(np.uint8), window.shape[2:0:-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    fill, hidden = np.median(window[:, ::4, ::4], (0, 1, 2)).astype(np.uint8), window.copy()
    for frame in frames:
        hidden[frame][mask] = fill
    return hidden
