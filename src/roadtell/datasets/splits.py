"""Sharing videos among train, val and test. Videos are given as paths relative to their folder."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from roadtell.datasets.drives import group_drives
from roadtell.datasets.labelled import PARTS, Part
from roadtell.datasets.names import VideoIndex, video_key, word_key
from roadtell.errors import RoadtellError
from roadtell.storage.documents import read_json_object

logger = logging.getLogger(__name__)

BY_DRIVE = "drive"
SPLIT_FILE = "split.json"
SHARES: dict[Part, float] = {"train": 0.7, "test": 0.2, "val": 0.1}  # in the order in which they are served
_PART_SPELLINGS: dict[Part, tuple[str, ...]] = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
}

VideoLabels = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class Split:
    parts: dict[str, Part]  # without the videos that are left out
    problems: Counter[str] = field(default_factory=Counter)


def part_named(text: str) -> Part | None:
    return next((part for part in PARTS if word_key(text) in _PART_SPELLINGS[part]), None)


def split_videos(videos: Sequence[str], folder: Path, choice: str | None, labels: VideoLabels | None = None) -> Split:
    """By the chosen file, else by the folder's own split file, else by drive."""
    if choice == BY_DRIVE or (choice is None and not (folder / SPLIT_FILE).exists()):
        return Split(split_by_drive(videos, labels))
    path = folder / SPLIT_FILE if choice is None else Path(choice)
    return split_as_listed(videos, path, read_json_object(path), labels)


def split_as_listed(
    videos: Sequence[str], source: Path, lists: Mapping[str, object], labels: VideoLabels | None = None
) -> Split:
    """`lists` holds the names in each part, as `source` gave them."""
    parts, problems = listed_parts(videos, source, lists, "videos")
    return Split(parts if "val" in map(part_named, lists) else with_val(parts, labels), problems)


def listed_parts(
    videos: Sequence[str], source: Path, lists: Mapping[str, object], noun: str
) -> tuple[dict[str, Part], Counter[str]]:
    listed = _checked(source, lists)
    index = VideoIndex(videos)
    parts: dict[str, Part] = {}
    missing: dict[tuple[str, ...], Part] = {}
    for part, name in ((part, name) for part, names in listed.items() for name in names):
        found = index.find(name)
        if len(found) > 1:
            raise RoadtellError(f"{source}: {name!r} could be {found[0]} or {found[1]}; write it as one of these")
        first = parts.setdefault(found[0], part) if found else missing.setdefault(video_key(name), part)
        if first != part:
            raise RoadtellError(f"{source}: {name!r} is in both {first} and {part}; keep it in one")
    if not parts:
        raise RoadtellError(f"{source}: it lists none of the {len(videos)} {noun}, such as {videos[0]}")
    unlisted = len(videos) - len(parts)
    return parts, +Counter({f"{noun} that the split does not list": unlisted, f"listed {noun} not found": len(missing)})


def with_val(parts: Mapping[str, Part], labels: VideoLabels | None = None) -> dict[str, Part]:
    """Whole drives are set aside from train, unless it is too small to spare one."""
    train = [video for video, part in parts.items() if part == "train"]
    drives = group_drives(train)
    if len(drives) < 2 or len(train) < 3:
        return dict(parts)
    return {**parts, **deal(drives, ("train", "val"), labels or {})}


def split_by_drive(videos: Sequence[str], labels: VideoLabels | None = None) -> dict[str, Part]:
    """The same names always give the same split, in whatever order they come."""
    drives = group_drives(videos)
    if len(drives) < min(len(videos), len(PARTS)):
        logger.warning(
            "The %d videos come from too few drives (%d) to split by drive, so they are split by video,"
            " and scores will be better than on a new drive",
            len(videos),
            len(drives),
        )
        # The front and rear views of one moment stay together for as long as they can.
        moments = group_drives(videos, gap_s=0)
        drives = moments if len(moments) >= len(PARTS) else [[video] for video in videos]
    return deal(drives, tuple(SHARES)[: len(drives)], labels or {})


def _checked(source: Path, lists: Mapping[str, object]) -> dict[Part, list[str]]:
    listed: dict[Part, list[str]] = {}
    for key, names in lists.items():
        if (part := part_named(key)) is None:
            raise RoadtellError(f"{source}: unknown part {key[:30]!r}; the parts are {', '.join(PARTS)}")
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise RoadtellError(f"{source}: {key} must be a list of video names, each in quotes")
        listed.setdefault(part, []).extend(names)
    return listed


@dataclass(frozen=True)
class _Drive:
    videos: tuple[str, ...]
    labels: frozenset[str]


def deal(groups: list[list[str]], parts: Sequence[Part], labels: VideoLabels) -> dict[str, Part]:
    """Every part gets a drive, then each label if it can, then about its share of the videos."""
    free = [
        _Drive(tuple(group), frozenset(label for video in group for label in labels.get(video, ())))
        for group in sorted(groups, key=lambda group: (-len(group), _shuffled(group[0])))
    ]
    scale = sum(map(len, groups)) / sum(SHARES[part] for part in parts or SHARES)
    held: Counter[Part] = Counter()
    dealt: dict[str, Part] = {}

    def open_parts() -> Sequence[Part]:
        empty = [part for part in parts if not held[part]]
        return empty if len(empty) >= len(free) else parts

    def give(drive: _Drive, part: Part) -> None:
        free.remove(drive)
        held[part] += len(drive.videos)
        dealt.update(dict.fromkeys(drive.videos, part))

    rarity = Counter(label for drive in free for label in drive.labels)
    for part in parts:
        lacking = set(rarity)
        # A label is not worth swelling val or test to more than twice its share.
        room = max(2 * SHARES[part] * scale, len(free[-1].videos)) if free else 0
        for label in sorted(rarity, key=lambda label: (rarity[label], label)):
            fitting = [drive for drive in free if label in drive.labels and held[part] + len(drive.videos) <= room]
            if label in lacking and fitting and part in open_parts():
                drive = max(
                    fitting if part == "train" else fitting[::-1], key=lambda drive: len(drive.labels & lacking)
                )
                give(drive, part)
                lacking -= drive.labels
    while free:
        give(free[0], max(open_parts(), key=lambda part: SHARES[part] * scale - held[part]))
    return dealt


def _shuffled(video: str) -> tuple[bytes, str]:
    """An order that has nothing to do with the date, and is the same on every machine."""
    return hashlib.sha256("/".join(video_key(video)).encode(errors="replace")).digest(), video
