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
