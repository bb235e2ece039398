"""Whether a picture differs enough from the last one that was scored to be worth scoring."""

import cv2
import numpy as np

from roadtell.arrays import Floats, Image

_SIDE_PX, _CELLS = 56, 14
_NOISE_LEVELS = 5.0  # a cell's mean difference that compression alone can cause
_MOVE_LEVELS, _MOVE_CELLS = 18.0, 12  # a hand and forearm are about this many cells
_HABIT_RATE, _HABIT_FACTOR = 0.15, 2.5
_JITTER_S = 0.1


def thumbnail(image: Image, side_px: int = _SIDE_PX) -> Floats:
    step = max(min(image.shape[:2]) // (4 * side_px), 1)
    grey = cv2.cvtColor(image[::step, ::step], cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (side_px, side_px), interpolation=cv2.INTER_AREA).astype(np.float32)


def likeness(one: Floats, other: Floats) -> float:
    """Their correlation, which a change of exposure leaves alone."""
    one, other = one - one.mean(), other - other.mean()
    return float((one * other).sum() / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-6))


class Changes:
    def __init__(self) -> None:
        self._scored: Floats | None = None
        self._scored_s = 0.0
        self._before: Floats | None = None
        self._habit = np.zeros((_CELLS, _CELLS))  # scenery streams past the windows all the time, and means nothing

    def is_due(self, time_s: float, picture: Image, wait_s: float) -> bool:
        """If so, the picture counts as scored. A slight change waits until the last is `wait_s` old."""
        small = thumbnail(picture)
        due = self._scored is None
        if self._scored is not None and self._before is not None:
            change = _cells(small - self._scored)
            moved = (change > np.maximum(_MOVE_LEVELS, _HABIT_FACTOR * self._habit)).sum() >= _MOVE_CELLS
            is_stale = time_s - self._scored_s >= wait_s - _JITTER_S
            due = bool(change.max() > _NOISE_LEVELS and (moved or is_stale))
            self._habit += _HABIT_RATE * (_cells(small - self._before) - self._habit)
        self._before = small
        if due:
            self._scored, self._scored_s = small, time_s
        return due


def _cells(difference: Floats) -> Floats:
    return np.abs(difference).reshape(_CELLS, -1, _CELLS, _SIDE_PX // _CELLS).mean((1, 3))
