"""How far boxes overlap. Each is left, top, right and bottom."""

import numpy as np

from roadtell.arrays import Floats


def areas(xyxy: Floats) -> Floats:
    return np.maximum(xyxy[..., 2] - xyxy[..., 0], 0) * np.maximum(xyxy[..., 3] - xyxy[..., 1], 0)


def intersections(first: Floats, second: Floats) -> Floats:
    """The area that each box of `first` shares with each box of `second`."""
    a, b = first[..., :, None, :], second[..., None, :, :]
    return areas(np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], axis=-1))


def ious(first: Floats, second: Floats) -> Floats:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second)[None] - shared, 1e-9)
