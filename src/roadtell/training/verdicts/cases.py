"""Verdicts as cases that saved steps can be tested on, and the share of them that is kept aside."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roadtell.analysis.review.choices import all_verdicts
from roadtell.analysis.steps import Step
from roadtell.analysis.store.folder import EVENTS_JSON, OutputFolder
from roadtell.analysis.store.records import Entry
from roadtell.analysis.store.step_file import read_steps
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.verdicts import VERDICTS_JSON, Verdict, read_verdicts
from roadtell.overlap import ious
from roadtell.road.scene import EGO_ID
from roadtell.storage.stamps import stamp

logger = logging.getLogger(__name__)

MIN_VERDICTS, ASIDE_SHARE = 8, 0.3
MARGIN_S = 0.5  # around an event, since a score rises before the step that confirms it
_MIN_GROUPS, _BLOCK_S, _SAME_ACTOR_IOU = 4, 30.0, 0.3


@dataclass(frozen=True)
class Case:
    """Whether one label should be raised for one actor at one time. A relabelled event gives two."""

    entry: Entry
    verdict: Verdict
    label: str
    is_real: bool
    track: int | None  # the actor's id in the saved steps; None if the model scores whole pictures

    @property
    def span_s(self) -> tuple[float, float]:
        return self.verdict.start_s - MARGIN_S, self.verdict.end_s + MARGIN_S


@dataclass(frozen=True)
class Cases:
    output: OutputFolder
    taught: list[Case]
    aside: list[Case]
    split_by: str

    def steps(self, entry: Entry, start_s: float = -np.inf, end_s: float = np.inf) -> list[Step]:
        return list(read_steps(entry.steps_path(self.output.path), start_s, end_s))


def holds_verdicts(path: Path) -> bool:
    return path.suffix.lower() == ".json" or (path / VERDICTS_JSON).is_file()


def read_cases(path: Path, results: Path | None, is_usable: Callable[[Entry], bool] = lambda _: True) -> Cases:
    """`path` is a file that a report saved, or the output folder that holds it."""
    given, saved_from = ([], None) if path.is_dir() else read_verdicts(path)
    folders = [path if path.is_dir() else path.parent, *([Path(saved_from)] if saved_from else [])]
    known: set[str | None] = {one.recording for one in given}
    outputs = (OutputFolder(one) for one in ([results] if results else folders) if (one / EVENTS_JSON).is_file())
    output = next(
        (one for one in outputs if not known or known & {entry.video.recording for entry in one.entries}), None
    )
    if output is None:
        raise UsageError(f"{path}: the results that it was saved from were not found; give their folder as --results")
    entries = {entry.video.recording: entry for entry in output.entries if entry.record and is_usable(entry)}
    by_actor: dict[tuple[Entry, str, int | None], list[Case]] = defaultdict(list)
    left_out: Counter[str] = Counter()
    for verdict in all_verdicts(output.path, [] if path.is_dir() else [path]):
        found = _cases(output.path, entries.get(verdict.recording), verdict)
        if isinstance(found, str):
            left_out[found] += verdict.verdict != "undecided"
        else:
            # A later verdict on the same moment takes the place of an earlier, though the event has changed its id.
            alike = by_actor[found[0].entry, verdict.label, found[0].track]
            alike[:] = [one for one in alike if not _overlap(one.verdict, verdict)]
            alike += found if verdict.verdict != "undecided" else []
    cases = [case for alike in by_actor.values() for case in alike]
    for why, number in (+left_out).items():
        logger.warning("verdicts left out, since %s: %d", why, number)
    if (number := len({one.verdict.event for one in cases})) < MIN_VERDICTS:
        raise RoadtellError(f"{path}: {number} of its verdicts can be learnt from, and it takes {MIN_VERDICTS}")
    return Cases(output, *_split(cases))


def _cases(folder: Path, entry: Entry | None, verdict: Verdict) -> list[Case] | str:
    """Or why there are none."""
    if entry is None or entry.record is None:
        return "their videos have no saved steps of a model that can learn from them"
    if verdict.label not in (labels := entry.record.scored.labels):
        return "no score raises their events"
    track = None
    if entry.record.scored.kind == "vehicles" and (track := _actor(folder, entry, verdict)) is None:
        return "their vehicles are no longer in the tracks"
    case = Case(entry, verdict, verdict.label, verdict.verdict == "confirmed", track)
    return [case, *([replace(case, label=verdict.new_label, is_real=True)] if verdict.new_label in labels else [])]


def _actor(folder: Path, entry: Entry, verdict: Verdict) -> int | None:
    """By its box, since ids change when a video is analysed again."""
    if verdict.agent is None or verdict.agent.box_xyxy is None:
        return EGO_ID if verdict.agent else None
    steps = read_steps(entry.steps_path(folder), verdict.peak_s - 0.15, verdict.peak_s + 0.15)
    for scene in (step.scene for step in steps if step.scene and len(step.scene.ids) > 1):
        overlaps = ious(np.array([verdict.agent.box_xyxy], float), scene.xyxy[1:])[0]
        if overlaps.max() >= _SAME_ACTOR_IOU:
            return int(scene.ids[1 + overlaps.argmax()])
    return None


def _overlap(one: Verdict, other: Verdict) -> bool:
    return one.start_s <= other.end_s and other.start_s <= one.end_s


def _split(cases: Sequence[Case]) -> tuple[list[Case], list[Case], str]:
    """Whole trips are kept aside where there are enough, since the moments of one are alike."""
    ways: dict[str, Callable[[Case], object]] = {
        "trip": lambda one: one.entry.video.trip,
        "video": lambda one: one.entry.video.recording,
        "half minute": lambda one: (one.entry.video.recording, one.verdict.peak_s // _BLOCK_S),
        "event": lambda one: one.verdict.event,
    }
    for name, key in ways.items():
        groups: dict[str, list[Case]] = defaultdict(list)
        for case in cases:
            groups[stamp(key(case))].append(case)
        taught, aside = _dealt((groups[digest] for digest in sorted(groups)), len(cases))
        if (len(groups) >= _MIN_GROUPS and len(aside) >= ASIDE_SHARE * len(cases) / 2) or name == "event":
            break
    return taught, aside, name


def _dealt(groups: Iterable[list[Case]], total: int) -> tuple[list[Case], list[Case]]:
    taught: list[Case] = []
    aside: list[Case] = []
    for group in groups:
        fits = len(aside) < ASIDE_SHARE * total and len(aside) + len(group) <= total / 2
        (aside if fits else taught).extend(group)
    return taught, aside
