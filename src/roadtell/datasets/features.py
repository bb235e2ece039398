"""Features on disk, one row a step, with their labels."""

import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.datasets.labelled import Part
from roadtell.errors import RoadtellError
from roadtell.storage.documents import NPY_ERRORS


def mapped_array(path: Path) -> Floats:
    """A table of numbers, mapped and not read. Pickled arrays are refused."""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error
    except NPY_ERRORS as error:
        raise RoadtellError(f"{path}: not a whole .npy file of plain numbers ({error})") from error
    if array.ndim != 2 or array.dtype.kind not in "fiub":
        raise RoadtellError(f"{path}: expected rows of numbers, and found {array.dtype} of shape {array.shape}")
    return array


@dataclass(frozen=True)
class FeatureVideo:
    name: str
    part: Part
    streams: tuple[Path, ...]  # .npy files with as many rows as `truth`, to be joined side by side
    truth: Floats  # (steps, labels) of 1, 0, or NaN where it is not known
    times_s: Floats

    @property
    def stamp(self) -> str:
        """Changes whenever the features or the labels do."""
        return f"{self.name} {[path.stat().st_mtime_ns for path in self.streams]} {zlib.crc32(self.truth.tobytes())}"

    @cached_property
    def _layouts(self) -> list[tuple[str, dict[str, Any]]]:
        """Parsing a header takes longer than reading a window, so it is done once."""
        arrays: dict[str, Any] = {str(path): mapped_array(path) for path in self.streams}
        return [
            (path, {"dtype": a.dtype, "offset": a.offset, "shape": a.shape, "order": "F" if np.isfortran(a) else "C"})
            for path, a in arrays.items()
        ]

    def rows(self, which: slice | Ints) -> Floats:
        """Mapped afresh for each read, since pages that stay mapped count as the process's memory."""
        try:
            parts = [np.memmap(path, mode="r", **layout)[which] for path, layout in self._layouts]
        except (OSError, ValueError) as error:
            raise RoadtellError(f"{self.streams[0]}: its features changed while they were in use ({error})") from error
        values = np.concatenate(parts, axis=1, dtype=np.float32)
        if not np.isfinite(values).all():
            raise RoadtellError(f"{' or '.join(map(str, self.streams))}: some values are not finite numbers")
        return values


@dataclass(frozen=True)
class FeatureSet:
    folder: Path
    labels: tuple[str, ...]  # without Background
    width: int
    step_s: float
    preprocessing: dict[str, Any]  # how the features were made, as JSON; a model takes only those made its own way
    videos: list[FeatureVideo]
    source: dict[str, Any] = field(default_factory=dict)  # the videos behind them, if `extract` made them
    problems: Counter[str] = field(default_factory=Counter)

    def part(self, part: Part) -> list[FeatureVideo]:
        return [video for video in self.videos if video.part == part and len(video.truth)]
