"""Boxes of road users in one picture: the value passed between detection, tracking and geometry."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadtell.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Boxes:
    xyxy: Floats  # (n, 4) pixels
    kinds: Ints  # index into KINDS
    confidence: Floats
    ids: Ints  # track numbers, never negative; all 0 before tracking

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros((0, 4)), np.zeros(0, int), np.zeros(0), np.zeros(0, int))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Bools | Ints) -> Self:
        return type(self)(self.xyxy[rows], self.kinds[rows], self.confidence[rows], self.ids[rows])

    def scaled(self, factor: float | Floats) -> Self:
        return type(self)(self.xyxy * factor, self.kinds, self.confidence, self.ids)


def areas(xyxy: Floats) -> Floats:
    return np.maximum(xyxy[..., 2] - xyxy[..., 0], 0) * np.maximum(xyxy[..., 3] - xyxy[..., 1], 0)


def intersections(first: Floats, second: Floats) -> Floats:
    """The area that each box of `first` shares with each box of `second`."""
    a, b = first[..., :, None, :], second[..., None, :, :]
    return areas(np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], axis=-1))


def ious(first: Floats, second: Floats) -> Floats:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second)[None] - shared, 1e-9)
