"""What to do with the files of a dashcam card: which to leave out, and which carry on from which."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from roadtell.analysis.inputs import Input, placed
from roadtell.analysis.sameness import SLACK_S, shows_the_same
from roadtell.analysis.store.records import Entry
from roadtell.errors import RoadtellError
from roadtell.gps.log import epoch_s
from roadtell.video.container import read_header
from roadtell.video.makes import LOCKED_FOLDERS, PARKED_FOLDERS, PROXY_SUFFIXES, recognise
from roadtell.video.names import channel, start_time, stream_key

COPY = "a copy of other footage"
MAX_OVERLAP_S = 3.5  # between one file and the next; any more has to show in their pictures


@dataclass(frozen=True)
class Segment:
    """An input, and what can be told of it before it is analysed."""

    item: Input
    duration_s: float = 0.0
    started: datetime | None = None
    stream: str | None = None
    is_locked: bool = False
    may_repeat: bool = False  # its name says that a file of the same time in its stream should be the same footage

    @classmethod
    def of(cls, item: Input, entry: Entry | None) -> Self:
        """`entry` saves opening the file, and knows how much of it could be read."""
        path, duration_s, made = placed(item.path), 0.0, None
        if entry and entry.record and entry.record.file.is_untouched():
            duration_s, made = entry.video.duration_s, entry.started
        elif not item.problem:
            with suppress(RoadtellError):  # analysing it will say why
                duration_s, made = read_header(path)
        named, known = start_time(path.name), recognise(path.stem)
        is_locked = bool(known and known.mode in known.make.locked) or _is_in(path, LOCKED_FOLDERS)
        started = named or made
        return cls(
            item,
            duration_s,
            started,
            stream_key(path) if started else None,
            is_locked,
            bool(named and (known or is_locked)),
        )

    @property
    def span_s(self) -> tuple[float, float]:
        start_s = epoch_s(self.started or datetime.min)
        return start_s, start_s + self.duration_s

    def starts_after_s(self, before: Entry) -> float | None:
        """When it starts by the clock of the video before it, if their names say that it carries on from that one."""
        if self.started is None or before.started is None:
            return None
        at_s = (self.started - before.started).total_seconds()
        fits = before.video.duration_s - at_s >= -SLACK_S and (self.may_repeat or _is_next(at_s, before))
        return at_s if fits else None

    def may_carry_on_from(self, other: Segment) -> bool:
        """Going by their headers, of which one may state no length."""
        return not other.duration_s or self.span_s[0] - other.span_s[1] <= SLACK_S

    def carries_on_from(self, before: Entry, at_s: float) -> bool:
        shared_s = min(before.video.duration_s - at_s, self.duration_s)
        return _is_next(at_s, before) or shows_the_same(
            self.item.path, shared_s / 2, before.video.path, at_s + shared_s / 2
        )

    def repeats(self, other: Segment) -> bool:
        """Going by a picture from the time that they share."""
        (start_s, end_s), (other_start_s, other_end_s) = self.span_s, other.span_s
        middle_s = (max(start_s, other_start_s) + min(end_s, other_end_s)) / 2
        return shows_the_same(self.item.path, middle_s - start_s, other.item.path, middle_s - other_start_s)


def unwanted(inputs: Sequence[Input]) -> dict[str, str]:
    """The files that their names show to be of no use, each with the reason."""
    paths = {item.path: placed(item.path) for item in inputs if not item.problem}
    known = {name: recognise(path.stem) for name, path in paths.items()}
    is_proxy = {name: bool(found and found.mode in found.make.proxy) for name, found in known.items()}
    full_size = {_moment(path) for name, path in paths.items() if known[name] and not is_proxy[name]}
    reasons = {}
    for name, path in paths.items():
        if channel(name) == "other":
            reasons[name] = "not the view ahead or of the cabin"
        elif path.suffix.lower() in PROXY_SUFFIXES or (is_proxy[name] and _moment(path) in full_size):
            reasons[name] = "a small copy for previews"
        elif ((found := known[name]) and found.mode in found.make.parked) or _is_in(path, PARKED_FOLDERS):
            reasons[name] = "filmed in parking or time-lapse mode"
    return reasons


def in_streams(
    segments: Iterable[Segment], were_copies: Collection[str], repeats: Callable[[Segment, Segment], bool]
) -> tuple[list[list[Segment]], dict[str, Segment | None]]:
    """Each camera's files in order of time; and by path those that only repeat others, each with one of those.

    `were_copies` stay so once the loop has overwritten what they repeat, since that has been analysed.
    """
    streams: dict[str, list[Segment]] = defaultdict(list)
    for segment in segments:
        streams[segment.stream or segment.item.path].append(segment)
    copies: dict[str, Segment | None] = {}
    kept = []
    for own in streams.values():
        oldest_s = min((one.span_s[0] for one in own if not one.is_locked), default=float("inf"))
        copies |= {one.item.path: None for one in own if one.item.path in were_copies and one.span_s[0] < oldest_s}
        copies |= dict(_copies([one for one in own if one.duration_s and one.item.path not in copies], repeats))
        kept.append(sorted((one for one in own if one.item.path not in copies), key=lambda one: one.span_s))
    return kept, copies


def _copies(stream: Sequence[Segment], repeats: Callable[[Segment, Segment], bool]) -> Iterator[tuple[str, Segment]]:
    kept: list[tuple[float, float, int]] = []
    longest_s = max((one.duration_s for one in stream), default=0)
    for place, one in sorted(enumerate(stream), key=lambda item: (item[1].is_locked, -item[1].duration_s)):
        start_s, end_s = one.span_s
        near = [
            other for other in kept[bisect(kept, (start_s - longest_s,)) : bisect(kept, (end_s,))] if other[1] > start_s
        ]
        reached_s, missing_s = start_s, 0.0
        for other_start_s, other_end_s, _ in [*near, (end_s, end_s, 0)]:
            # Between two files, a gap this short is only in their names.
            if (gap_s := other_start_s - reached_s) > (SLACK_S if start_s < reached_s and other_start_s < end_s else 0):
                missing_s += gap_s
            reached_s = max(reached_s, other_end_s)
        if one.may_repeat and missing_s <= min(SLACK_S, one.duration_s / 4):
            original = stream[max(near, key=lambda other: min(other[1], end_s) - max(other[0], start_s))[2]]
            if repeats(one, original):
                yield one.item.path, original
                continue
        insort(kept, (start_s, end_s, place))


def _is_next(at_s: float, before: Entry) -> bool:
    return at_s > 0 and before.video.duration_s - at_s <= MAX_OVERLAP_S


def _moment(path: Path) -> tuple[str, datetime | None]:
    return stream_key(path), start_time(path.name)


def _is_in(path: Path, folder_names: Collection[str]) -> bool:
    """Some makes put a folder for each camera or event in between."""
    return any(name.casefold() in folder_names for name in path.parent.parts[-2:])
