"""A CSV of intervals as clips that each show one activity."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import pairwise
from pathlib import Path

from roadtell.cabin.labels import DRIVING, normal_labels
from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.cabin.people import person_in, with_parts
from roadtell.datasets.extent import read_extent
from roadtell.datasets.interval_rows import Row
from roadtell.datasets.intervals import IGNORE, parts_by_column, read_table
from roadtell.datasets.names import word_key

MIN_GAP_S = 1.0  # a shorter time between two intervals is only their blurred edge

Span = tuple[str, float, float]


def read_interval_clips(path: Path, split: str | None) -> ClipSet:
    """Time with no interval is normal driving, unless the table marks that itself."""
    by_video, names, problems = read_table(path)
    normal = normal_labels(sorted(set(names.values())))
    parts = parts_by_column(path, by_video) if split is None else {}
    clips = []
    for video, rows in by_video.items():
        file, people = path.parent / video, _People(rows)
        spans = [(names[row.label], *row.span_s) for row in rows if row.span_s and row.label in names]
        said_normal = [(normal[0], *row.span_s) for row in rows if normal and row.span_s and row.label not in names]
        problems["intervals of no length"] += sum(start_s == end_s for _, start_s, end_s in spans)
        for labels, start_s, end_s in _stretches(spans + said_normal, 0 if normal else read_extent(file).duration_s):
            activities = labels.difference(normal) or labels
            if IGNORE in labels or (not labels and (normal or end_s - start_s < MIN_GAP_S)):
                continue
            if len(activities) > 1:
                problems["stretches with two labels at once"] += 1
                continue
            person = people.at(start_s) or person_in(video)
            label = min(activities, default=DRIVING)
            clips.append(Clip(file, video, label, start_s, end_s, person=person, part=parts.get(video, "train")))
    found = ClipSet("intervals", tuple(sorted({clip.label for clip in clips})), clips, problems=+problems)
    return with_parts(found, path.parent, split, bool(parts))


class _People:
    """Who the rows of one video name, asked in order of time."""

    def __init__(self, rows: Sequence[Row]) -> None:
        named = [(row, person) for row in rows if (person := word_key(row.person))]
        self._usual = min((person for _, person in named), default=None)
        self._to_come = sorted(((*row.span_s, row.line, person) for row, person in named if row.span_s), reverse=True)
        self._begun: list[tuple[int, float, str]] = []

    def at(self, time_s: float) -> str | None:
        """By the topmost row that covers this time."""
        while self._to_come and self._to_come[-1][0] <= time_s:
            _, end_s, line, person = self._to_come.pop()
            heappush(self._begun, (line, end_s, person))
        while self._begun and self._begun[0][1] <= time_s:
            heappop(self._begun)
        return self._begun[0][2] if self._begun else self._usual


def _stretches(spans: Sequence[Span], duration_s: float) -> Iterator[tuple[frozenset[str], float, float]]:
    """The video cut wherever an interval starts or ends, with the labels of each piece."""
    changes: dict[float, Counter[str]] = defaultdict(Counter, {0.0: Counter(), duration_s: Counter()})
    for label, start_s, end_s in spans:
        changes[start_s][label] += 1
        changes[end_s][label] -= 1
    open_labels: Counter[str] = Counter()
    for start_s, end_s in pairwise(sorted(changes)):
        open_labels.update(changes[start_s])
        if (labels := frozenset(+open_labels)) or start_s < duration_s:
            yield labels, start_s, end_s if labels else min(end_s, duration_s)
