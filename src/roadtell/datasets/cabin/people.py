"""Sharing clips among train, val and test so that each person stays on one side."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.drives import group_drives
from roadtell.datasets.labelled import Part
from roadtell.datasets.names import word_key
from roadtell.datasets.splits import BY_DRIVE, SHARES, SPLIT_FILE, deal, listed_parts
from roadtell.errors import UsageError
from roadtell.storage.documents import read_json_object

logger = logging.getLogger(__name__)

BY_PERSON = "person"
_PERSON = re.compile(r"(?<![a-z0-9])(p|vp|person|driver|subject|subj|participant|user(?:[-_ ]?id)?)[-_ ]?(\d{1,255})")


def person_in(name: str) -> str | None:
    """The person that a path names, as in p012.mp4, Driver_3/a.mp4 or Rear_user_id_24026_3.MP4."""
    found = _PERSON.search(name.casefold())
    return f"{word_key(found[1])}{int(found[2])}" if found else None


def with_parts(
    clips: ClipSet,
    folder: Path,
    split: str | None,
    has_parts: bool = False,
    kin: Callable[[Clip], str | None] = lambda clip: None,
) -> ClipSet:
    """By the chosen file, else the clips' own parts, else the folder's split file, else by person.

    Where no person is named, files with the same `kin`, or from one drive, stay together.
    """
    if split is None and not has_parts and (folder / SPLIT_FILE).exists():
        split = str(folder / SPLIT_FILE)
    if split in (BY_PERSON, BY_DRIVE) or (split is None and not has_parts):
        return replace(clips, clips=_dealt(clips.clips, tuple(SHARES), kin))
    if split is not None:
        clips = _as_listed(clips, Path(split))
    _warn_of_people_on_two_sides(clips.clips, folder)
    if any(clip.part == "val" for clip in clips.clips):
        return clips
    train = _dealt([clip for clip in clips.clips if clip.part == "train"], ("train", "val"), kin)
    return replace(clips, clips=train + [clip for clip in clips.clips if clip.part != "train"])


def _as_listed(clips: ClipSet, path: Path) -> ClipSet:
    if not path.is_file():
        raise UsageError(
            f"--split {path} is no file; {clips.kind} can be split by {BY_PERSON}, or as a JSON file lists"
        )
    lists = read_json_object(path)
    people = {clip.person for clip in clips.clips if clip.person}

    def as_person(name: object) -> object:
        spellings = (word_key(name), person_in(name)) if isinstance(name, str) and not Path(name).suffix else ()
        return next((one for one in spellings if one in people), name)

    named = {part: list(map(as_person, names)) for part, names in lists.items() if isinstance(names, list)}
    by_person = any(isinstance(name, str) and name in people for names in named.values() for name in names)
    if by_person:
        parts, problems = listed_parts(sorted(people), path, lists | named, "people")
    else:
        parts, problems = listed_parts(sorted({clip.name for clip in clips.clips}), path, lists, "files")
    keys = [clip.person if by_person else clip.name for clip in clips.clips]
    kept = [replace(clip, part=parts[key]) for clip, key in zip(clips.clips, keys, strict=True) if key in parts]
    return replace(clips, clips=kept, problems=clips.problems + problems)


def _dealt(clips: Sequence[Clip], parts: Sequence[Part], kin: Callable[[Clip], str | None]) -> list[Clip]:
    labels: dict[str, set[str]] = defaultdict(set)
    for clip in clips:
        labels[clip.name].add(clip.label)
    groups = _groups(clips, kin)
    if len(groups) < len(parts) and not any(clip.person for clip in clips):
        groups = [[name] for name in labels]
    dealt = deal(groups, parts[: len(groups)], labels)
    # A class that only one group shows must be learnt before it can be tested.
    learnt = {clip.label for clip in clips if dealt[clip.name] == "train"}
    for group in groups:
        if (shown := {label for name in group for label in labels[name]}) - learnt:
            dealt |= dict.fromkeys(group, "train")
            learnt |= shown
    return [replace(clip, part=dealt[clip.name]) for clip in clips]


def _groups(clips: Sequence[Clip], kin: Callable[[Clip], str | None]) -> list[list[str]]:
    """Names of files. A file that shows two people joins their groups."""
    ties = {(clip.name, f"person {clip.person}") for clip in clips if clip.person}
    nameless = {clip.name: clip for clip in clips if not clip.person}
    ties |= {(name, f"kin {own}") for name, clip in nameless.items() if (own := kin(clip))}
    ties |= {(name, f"drive {drive[0]}") for drive in group_drives(nameless) for name in drive}
    joined = DisjointSet(node for tie in sorted(ties) for node in tie)
    for tie in ties:
        joined.merge(*tie)
    names = {clip.name for clip in clips}
    return sorted(sorted(subset & names) for subset in joined.subsets())


def _warn_of_people_on_two_sides(clips: Sequence[Clip], folder: Path) -> None:
    learnt = {clip.person for clip in clips if clip.part == "train" and clip.person}
    if both := sorted(learnt & {clip.person for clip in clips if clip.part != "train" and clip.person}):
        message = "%s: %s and %d more people are both trained and scored on, which flatters scores; try --split %s"
        logger.warning(message, folder, both[0], len(both) - 1, BY_PERSON)
