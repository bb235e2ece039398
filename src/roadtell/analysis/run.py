"""One call's inputs, taken through an output folder in the order that their trips need."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from roadtell.analysis.card import COPY, Segment, in_streams
from roadtell.analysis.freshness import Freshness, follows_on
from roadtell.analysis.inputs import Input, placed
from roadtell.analysis.jobs import Job
from roadtell.analysis.measuring import Measurer, failure
from roadtell.analysis.pairing import find_pairs
from roadtell.analysis.settings import Settings
from roadtell.analysis.store.folder import OutputFolder
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.crew import Crew
from roadtell.events.results import Results, rounded
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Partner, Skipped
from roadtell.report import wording
from roadtell.storage.paths import is_remote, is_there
from roadtell.workers.spread import Spread

logger = logging.getLogger(__name__)

_REQUESTS = 16  # at a time, for the headers of objects


class _Due(NamedTuple):
    segment: Segment
    before: Entry | None
    carries_on: bool  # from the last one that is due


class Run:
    def __init__(
        self,
        output: OutputFolder,
        inputs: Sequence[Input],
        unwanted: Mapping[str, str],
        settings: Settings,
        limits: Thresholds,
        crew: Crew,
    ) -> None:
        self._output, self._inputs, self._unwanted = output, inputs, unwanted
        self._settings, self._limits, self._crew = settings, limits, crew
        self._digests = settings.digests(limits)
        self._freshness = Freshness(settings, self._digests, output)
        self._wanted = [item for item in inputs if item.path not in unwanted]
        self._saved = {item.path: None if item.problem else output.find(item.path) for item in self._wanted}
        self._were_copies = {path for path, one in output.skipped.items() if one.reason.startswith(COPY)}
        self._copies: dict[str, Segment | None] = {}
        self._measured: set[str] = set()
        self._numbers: dict[str, int] = {}  # of the videos that are new to the folder
        self.done: dict[str, Entry] = {}

    def measure(self, spread: Spread, progress: bool, after_each: Callable[[bool], None]) -> None:
        """This may go round again: a file that turns out shorter than it says can leave a gap that a copy fills, and a
        file that was current may now have a new one before it.
        """
        with ThreadPoolExecutor(_REQUESTS) as pool:
            each = pool.map if any(is_remote(item.path) for item in self._wanted) else map
            segments = list(each(lambda item: Segment.of(item, self._saved[item.path]), self._wanted))
        while True:
            streams, self._copies = in_streams(segments, self._were_copies, self._repeats)
            self._output.skipped |= {one.path: one for one in self._skipped() if not self._saved.get(one.path)}
            if not (due := [one for stream in streams for one in self._due(stream)]):
                break
            self._measure(self._runs(due), spread, progress, after_each)
            read_s = {path: entry.video.duration_s for path, entry in self.done.items()}
            segments = [replace(one, duration_s=read_s.get(one.item.path, one.duration_s)) for one in segments]
        for segment in segments:
            self._tie_to_original(segment)
        for reason, number in Counter(one.reason.partition(":")[0] for one in self._skipped()).items():
            logger.info("Skipped %s: %s", wording.count(number, "file"), reason)
        self._crew.warn_if_in_vain([entry.video for entry in self.done.values()])
        if not self._wanted:
            logger.warning("every file was skipped; to analyse one all the same, name it and give --camera")
        if kept := len(self.done) - len(self._measured):
            logger.info("%s had been analysed already", wording.count(kept, "video"))

    def pair(self, offset_s: float | None, named: Collection[str], join: bool) -> None:
        """A video stays with a partner of an earlier call, unless it gets another or is to be kept apart."""
        paths, videos = (
            {path for path, one in self.done.items() if one.record},
            [one.video for one in self.done.values()],
        )
        pairs = find_pairs(videos, offset_s, named, len(self._wanted)) if join else []
        partners: dict[str, Partner] = {}
        for road, cabin, after_s in pairs:
            partners |= {road: Partner(cabin, rounded(after_s) + 0.0), cabin: Partner(road, rounded(-after_s) + 0.0)}
        if len(pairs) == 1:
            logger.info("Joining %s to %s, from %g s into it", pairs[0].cabin, pairs[0].road, pairs[0].offset_s)
        for entry in (one for one in self._output.entries if one.record):
            own = {entry.video.path, entry.video.partner.video} if entry.video.partner else set()
            if entry.video.path in partners or own <= paths or own & partners.keys() or (not join and own & paths):
                self._output.change(entry, replace(entry.video, partner=partners.get(entry.video.path)))

    def results(self) -> Results:
        """Those of this call's inputs, in their order."""
        entries = [self.done[item.path] for item in self._inputs if item.path in self.done]
        trips = {entry.video.trip for entry in entries}
        return Results(
            [entry.video for entry in entries],
            [event for entry in entries for event in entry.events],
            [trip for trip in self._output.trips if trip.id in trips],
            self._skipped(),
        )

    def _due(self, stream: Sequence[Segment]) -> Iterator[_Due]:
        """The others are done, for now."""
        before: Entry | None = None
        last_due: Segment | None = None
        for segment in stream:
            item, saved = segment.item, self._saved[segment.item.path]
            if entry := self.done.get(item.path):
                entry = entry if follows_on(segment, entry, before) else None
            elif saved and self._freshness.is_current(segment, saved, before):
                self._output.change(saved, self._crew.named(saved.video, placed(item.path), item.root))
                self.done[item.path] = entry = saved
            if entry is None:
                yield _Due(segment, before, last_due is not None and segment.may_carry_on_from(last_due))
                before, last_due = None, segment
            elif entry.record:
                before, last_due = entry, None

    def _runs(self, due: Sequence[_Due]) -> list[list[Job]]:
        """Names and numbers are given out now, so that the folder does not depend on which job ends first."""
        saved = {one.segment.item.path: self._saved[one.segment.item.path] for one in due}
        names, done, runs = self._output.names_for(saved), len(self.done.keys() - saved.keys()), list[list[Job]]()
        for place, (segment, before, carries_on) in enumerate(due):
            path, number = segment.item.path, len(self._output.entries) + place
            if earlier := saved[path]:
                number = earlier.record.number if earlier.record else number
            else:
                self._numbers[path] = number
            job = Job(segment, names[path], number, _bare(earlier), _bare(before), f"{done + place + 1}/{self._total}")
            if carries_on:
                runs[-1].append(replace(job, before=replace(runs[-1][-1], before=None)))
            else:
                runs.append([job])
        return runs

    def _measure(
        self, runs: list[list[Job]], spread: Spread, progress: bool, after_each: Callable[[bool], None]
    ) -> None:
        count = spread.count_for([job.segment.duration_s for run in runs for job in run])
        is_alone, camera = spread.is_alone(count), self._settings.default_camera
        measurer = partial(
            Measurer, self._settings, self._limits, self._digests, spread.workers_device, is_alone, progress
        )
        ended = spread.run(measurer, runs, count, self._output.path, lambda job, why: failure(str(job), camera, why))
        with closing(ended):
            for job, entry in ended:
                self._keep(job.segment.item, entry)
                if entry.record and not is_alone:
                    logger.info("[%d/%d] %s (%s)", len(self.done), self._total, job, entry.video.camera)
                if entry.record and len(self.done) < self._total:
                    after_each(is_alone)

    @property
    def _total(self) -> int:
        return max(len(self._wanted) - len(self._copies), len(self.done))

    def _keep(self, item: Input, entry: Entry) -> None:
        output, saved = self._output, self._saved[item.path]
        entry.video = video = self._crew.named(entry.video, placed(item.path), item.root)
        if video.message:
            logger.log(logging.ERROR if video.status == "failed" else logging.WARNING, "%s", video.message)
        if video.status == "failed" and (saved or (not is_there(item.path) and output.has(item.path))):
            logger.info("Keeping the earlier results for %s", item.path)  # its card may only be unplugged
        else:
            output.add(entry, saved)
            output.entries.sort(key=lambda one: self._numbers.get(one.video.path, -1))
            self._saved[item.path] = entry
        self.done[item.path] = entry
        self._measured.add(item.path)

    def _repeats(self, one: Segment, original: Segment) -> bool:
        """Pictures are compared only the first time that two files meet."""
        entry, other = self._saved[one.item.path], self._saved[original.item.path]
        if one.item.path in self._were_copies:
            return True
        if entry and entry.record and other:
            return entry.record.follows == other.video.recording
        if is_copy := one.repeats(original):
            self._were_copies.add(one.item.path)
        return is_copy

    def _tie_to_original(self, copy: Segment) -> None:
        """A copy that was analysed before its original came joins that one's trip, where each moment counts once."""
        entry, original = self._saved[copy.item.path], self._copies.get(copy.item.path)
        if entry and entry.record and original and (other := self._saved[original.item.path]):
            record = replace(entry.record, follows=other.video.recording, follows_s=copy.span_s[0] - original.span_s[0])
            if (record.follows, record.follows_s) != (entry.record.follows, entry.record.follows_s):
                entry.record = record
                self._output.save(entry)
            self.done[copy.item.path] = entry

    def _skipped(self) -> list[Skipped]:
        reasons = {path: f"{COPY}: {one.item.path}" if one else COPY for path, one in self._copies.items()} | {
            **self._unwanted
        }
        return [
            Skipped(one.path, reasons[one.path])
            for one in self._inputs
            if one.path in reasons and one.path not in self.done
        ]


def _bare(entry: Entry | None) -> Entry | None:
    """A worker has no use for its events."""
    return entry and Entry(entry.video, entry.record)
