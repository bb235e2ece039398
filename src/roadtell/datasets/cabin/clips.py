"""Labelled cabin footage, whichever format it came in."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from roadtell.datasets.labelled import Part

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})

Kind = Literal["Drive&Act", "DMD", "State Farm", "CVAT", "intervals", "class folders", "unlabelled"]


@dataclass(frozen=True)
class Clip:
    """An image, or a stretch of a video, that shows one activity."""

    path: Path
    name: str  # the file's path within its data set
    label: str
    start: float = 0
    stop: float = math.inf  # not part of it
    unit: Literal["seconds", "pictures"] = "seconds"
    person: str | None = None
    part: Part = "train"
    scores: tuple[float, ...] | None = None  # a teacher's, for each label; `label` is then the highest

    @property
    def is_image(self) -> bool:
        return self.path.suffix.lower() in IMAGE_SUFFIXES


@dataclass(frozen=True)
class ClipSet:
    kind: Kind
    labels: tuple[str, ...]
    clips: list[Clip]
    view: str | None = None
    split: str | None = None  # the number of one of Drive&Act's
    splits: tuple[str, ...] = ()  # all that it has
    problems: Counter[str] = field(default_factory=Counter)
