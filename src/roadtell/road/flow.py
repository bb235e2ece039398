"""Sparse optical flow, shared by vehicle tracking and ego-motion."""

import cv2
import numpy as np

from roadtell.arrays import Bools, Floats, Image

_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)


def follow_points(
    before: Image, after: Image, points: Floats, guess: Floats, window_px: int, levels: int = 3
) -> tuple[Floats, Bools]:
    """Where `points` went, and which of them lead back to where they came from."""
    if not len(points):
        return points, np.zeros(0, bool)
    start = points.astype(np.float32)
    moved, found = _lucas_kanade(before, after, start, guess, window_px, levels)
    back, found_back = _lucas_kanade(after, before, moved, start, window_px, levels=0)
    slack_px = 0.5 + 0.05 * np.hypot(*(moved - start).T)
    return moved.astype(float), found & found_back & (np.hypot(*(back - start).T) < slack_px)


def _lucas_kanade(
    before: Image, after: Image, points: Floats, guess: Floats, window_px: int, levels: int
) -> tuple[Floats, Bools]:
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        guess.astype(np.float32),
        winSize=(window_px, window_px),
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=2e-5,
    )
    return np.asarray(moved, np.float32), status.ravel() == 1
