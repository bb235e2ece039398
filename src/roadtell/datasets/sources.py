"""Telling which format a path is in, and reading it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.datasets.cvat import read_cvat
from roadtell.datasets.cvat_files import cvat_files, is_output_folder
from roadtell.datasets.folders import files_below
from roadtell.datasets.intervals import TABLE_SUFFIXES, find_intervals, read_intervals
from roadtell.datasets.labelled import LabelChoice, LabelledVideo, LabelledVideos
from roadtell.datasets.meteor import is_meteor, read_meteor
from roadtell.datasets.names import unique_names
from roadtell.errors import RoadtellError, UsageError

_READERS_CHOICE = LabelChoice()
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class _NoLabels:
    problems: Counter[str] = field(default_factory=Counter)
    vehicles: None = None

    def truth(self, steps: Ints, last_pictures: Ints, step_s: float) -> Floats:
        return np.empty((len(steps), 0), np.float32)


def read_labelled(path: Path, choice: LabelChoice = _READERS_CHOICE) -> LabelledVideos:
    """METEOR, CVAT's files, an interval CSV or its folder, or else a video or a folder of videos with no labels."""
    try:
        path.stat()
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error
    if path.is_dir() and is_meteor(path):
        return read_meteor(path, choice)
    if is_cvat(path):
        return read_cvat(path, choice)
    table = interval_table(path)
    return read_intervals(table, choice) if table else _read_unlabelled(path, choice)


def is_cvat(path: Path) -> bool:
    """A folder's own CSV of intervals comes first, unless that is only the events.csv of an output folder."""
    return bool(cvat_files(path)) and (is_output_folder(path) or not interval_table(path))


def interval_table(path: Path) -> Path | None:
    """The CSV of intervals that a path is or holds."""
    if path.is_dir():
        return find_intervals(path)
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise RoadtellError(f"{path}: workbooks are not read; save the sheet as 'CSV UTF-8'")
    return path if path.suffix.lower() in (*TABLE_SUFFIXES, ".txt") else None


def _read_unlabelled(path: Path, choice: LabelChoice) -> LabelledVideos:
    root, paths = (path, files_below(path)) if path.is_dir() else (path.parent, [path])
    if not paths:
        raise RoadtellError(f"{path}: the folder has no videos")
    for option, value in vars(choice).items():
        if value is not None:
            raise UsageError(f"--{option} does not apply to {path}, which has no labels")
    names = unique_names([video.relative_to(root).as_posix() for video in paths])
    videos = [LabelledVideo(name, video, "test", _NoLabels, "") for name, video in zip(names, paths, strict=True)]
    return LabelledVideos("unlabelled", (), videos)
