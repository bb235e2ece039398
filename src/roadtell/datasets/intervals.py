"""Your own videos, labelled in a CSV of video, label, start_s and end_s."""

import logging
import math
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.datasets.extent import read_extent
from roadtell.datasets.folders import entries, files_below
from roadtell.datasets.interval_rows import Row, has_intervals, read_rows
from roadtell.datasets.labelled import PARTS, LabelChoice, LabelledVideo, LabelledVideos, Part
from roadtell.datasets.names import (
    VideoIndex,
    chosen,
    could_be_same,
    in_usual_order,
    label_names,
    unique_names,
    video_key,
    word_key,
)
from roadtell.datasets.splits import Split, part_named, split_videos, with_val
from roadtell.datasets.tables import row_error
from roadtell.errors import RoadtellError, UsageError
from roadtell.storage.paths import is_there
from roadtell.storage.stamps import stamp

logger = logging.getLogger(__name__)

TABLE_SUFFIXES = (".csv", ".tsv")
MAX_LABELS = 256
IGNORE = "ignore"
_NOTHING = ("none", "background")
_ROUNDING_STEPS = 1e-6  # 0.6 / 0.2 is a little under 3, and 2.1 / 0.3 a little over 7


@dataclass(frozen=True)
class Interval:
    label: str
    start_s: float
    end_s: float
    line: int


@dataclass(frozen=True)
class IntervalLabels:
    labels: tuple[str, ...]
    intervals: tuple[Interval, ...]
    problems: Counter[str]
    vehicles: None = None

    def truth(self, steps: Ints, last_pictures: Ints, step_s: float) -> Floats:
        """Starts are floored and ends ceiled, so an interval marks every step that it overlaps, and at least one."""
        truth = np.zeros((len(steps), len(self.labels)), np.float32)
        ignored = np.zeros(len(steps), bool)
        for interval in self.intervals:
            first = math.floor(interval.start_s / step_s + _ROUNDING_STEPS)
            stop = max(math.ceil(interval.end_s / step_s - _ROUNDING_STEPS), first + 1)
            marked = slice(*steps.searchsorted([first, stop]))
            if interval.label == IGNORE:
                ignored[marked] = True
            else:
                truth[marked, self.labels.index(interval.label)] = 1
        truth[ignored] = np.nan
        return truth


def find_intervals(folder: Path) -> Path | None:
    """The interval CSV directly in a folder. Subfolders are not searched, since results hold such a CSV too."""
    if not (tables := [path for path in entries(folder) if path.suffix.lower() in TABLE_SUFFIXES]):
        return None
    index = VideoIndex(_videos(folder))
    found = [path for path in tables if has_intervals(path, lambda name: bool(index.find(name)))]
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise RoadtellError(f"{folder}: the labels could be in any of {names}; give that file in place of the folder")
    if not found:
        logger.warning("%s is not taken for labels; if it holds them, give it in place of the folder", tables[0])
    return found[0] if found else None


def read_intervals(path: Path, choice: LabelChoice) -> LabelledVideos:
    if choice.actors is not None:
        raise UsageError(f"--actors does not apply to {path}, which does not say who did what")
    by_video, names, problems = read_table(path)
    labels = chosen("--labels", choice.labels, in_usual_order(set(names.values()) - {IGNORE}))
    kept = {text: name for text, name in names.items() if name in (*labels, IGNORE)}
    intervals = {
        video: tuple(
            Interval(kept[row.label], *row.span_s, row.line) for row in own if row.span_s and row.label in kept
        )
        for video, own in by_video.items()
    }
    shown = {video: {interval.label for interval in own} - {IGNORE} for video, own in intervals.items()}
    if choice.split is None and (parts := parts_by_column(path, by_video)):
        split = Split(parts if "val" in parts.values() else with_val(parts, shown))
    else:
        split = split_videos(list(by_video), path.parent, choice.split, shown)
    videos = []
    for video, name in zip(by_video, unique_names(list(by_video)), strict=True):
        if video in split.parts:
            file, own = path.parent / video, intervals[video]
            meaning = sorted((interval.label, interval.start_s, interval.end_s) for interval in own)
            annotation = partial(_annotation, path, file, labels, own)
            videos.append(LabelledVideo(name, file, split.parts[video], annotation, stamp(file, labels, meaning)))
    return LabelledVideos("intervals", labels, videos, problems=split.problems + problems)


def read_table(path: Path) -> tuple[dict[str, list[Row]], dict[str, str], Counter[str]]:
    """The rows of each video, the name for each way that a label is written, and the faults met."""
    present = _videos(path.parent)
    index = VideoIndex(present)
    rows = read_rows(path, lambda name: bool(index.find(name)))
    by_video, names = _by_video(path, rows, index), _label_names(path, rows)
    if not 0 < (count := len(set(names.values()) - {IGNORE})) <= MAX_LABELS:
        raise RoadtellError(f"{path}: it has {count} labels besides background, and needs 1 to {MAX_LABELS}")
    return by_video, names, Counter({"videos that the CSV does not name": len(set(present) - by_video.keys())})


def _annotation(path: Path, video: Path, labels: tuple[str, ...], intervals: tuple[Interval, ...]) -> IntervalLabels:
    duration_s = read_extent(video).duration_s or math.inf
    if late := [interval for interval in intervals if interval.start_s >= duration_s]:
        message = "%s, line %d: the interval starts at %g s, but %s ends at %g s"
        logger.warning(message, path, late[0].line, late[0].start_s, video.name, duration_s)
    return IntervalLabels(labels, intervals, +Counter({"intervals that start past their video's end": len(late)}))


def _videos(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in files_below(folder)]


def _by_video(path: Path, rows: list[Row], index: VideoIndex) -> dict[str, list[Row]]:
    """The rows of each video, keyed by its path from the CSV's folder, in order of that path."""
    videos: dict[str, str] = {}
    fullest: dict[str, Row] = {}  # the row that gives most of each video's path
    by_video: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.video not in videos:
            video = videos[row.video] = _video(path, row, index)
            other = fullest.setdefault(video, row)
            both_exist = _file(path.parent, row.video) and _file(path.parent, other.video)
            if not both_exist and not could_be_same(other.video, row.video):
                cause = f"{row.video!r} and {other.video!r} (line {other.line}) both lead to {video}"
                raise row_error(path, row.line, f"{cause}; write each path from the CSV's folder")
            fullest[video] = max(other, row, key=lambda row: len(video_key(row.video)))
        by_video[videos[row.video]].append(row)
    return dict(sorted(by_video.items()))


def _video(path: Path, row: Row, index: VideoIndex) -> str:
    if not row.video:
        raise row_error(path, row.line, "the video's name is empty; write it on every row")
    found, file = index.find(row.video), _file(path.parent, row.video)
    # The index has the name as it is stored, which a file system that ignores case does not tell.
    if file and not any(video.casefold() == file.casefold() for video in found):
        return file
    if len(found) > 1:
        raise row_error(path, row.line, f"{row.video!r} could be {found[0]} or {found[1]}; write it as one of these")
    if not found:
        cause = f"there is no video {row.video[:100]!r} in or below {path.parent}"
        raise row_error(path, row.line, f"{cause}; correct the name or remove the row")
    return found[0]


def _file(folder: Path, name: str) -> str | None:
    """The file that a name leads to just as it is written, from the folder."""
    path = folder / name.replace("\\", "/")
    if not is_there(path):
        return None
    file, root = path.parent.resolve() / path.name, folder.resolve()
    return Path(os.path.relpath(file, root) if file.drive == root.drive else file).as_posix()


def _label_names(path: Path, rows: list[Row]) -> dict[str, str]:
    """The name of each label as it is written, except those that say there is nothing."""
    labelled = [row for row in rows if row.label.strip("-") and word_key(row.label) not in _NOTHING]
    for row in labelled:
        if not word_key(row.label):
            raise row_error(path, row.line, f"{row.label[:60]!r} is no label; write a name, background or {IGNORE}")
        if re.search(r"[,;|+]", row.label):
            raise row_error(path, row.line, f"{row.label[:60]!r} looks like several labels; give each its own row")
        if row.span_s is None:
            raise row_error(path, row.line, f"{row.label[:60]!r} has no times; fill in start_s and end_s")
    return label_names({row.label for row in labelled})


def parts_by_column(path: Path, by_video: dict[str, list[Row]]) -> dict[str, Part]:
    """Empty if the table gives no parts."""
    parts: dict[str, Part] = {}
    if not any(row.part for rows in by_video.values() for row in rows):
        return parts
    for video, rows in by_video.items():
        for row in [row for row in rows if row.part] or rows:
            if (part := part_named(row.part)) is None:
                raise row_error(path, row.line, f"the part is {row.part[:30]!r}; write one of {', '.join(PARTS)}")
            if parts.setdefault(video, part) != part:
                raise row_error(path, row.line, f"{video} is in both {parts[video]} and {part}; keep it in one")
    return parts
