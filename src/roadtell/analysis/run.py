"""One call's inputs, taken through an output folder in the order that their trips need."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roadtell.analysis.card import COPY, Segment, in_streams
from roadtell.analysis.inputs import Input, placed
from roadtell.analysis.measuring import Measurer
from roadtell.analysis.pairing import find_pairs
from roadtell.analysis.store.folder import OutputFolder
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.crew import Crew
from roadtell.events.results import Results, rounded
from roadtell.events.types import Partner, Skipped
from roadtell.report import wording

logger = logging.getLogger(__name__)


class Run:
    def __init__(
        self, output: OutputFolder, inputs: Sequence[Input], unwanted: Mapping[str, str], measurer: Measurer, crew: Crew
    ) -> None:
        self._output, self._inputs, self._unwanted, self._measurer, self._crew = (
            output,
            inputs,
            unwanted,
            measurer,
            crew,
        )
        self._wanted = [item for item in inputs if item.path not in unwanted]
        self._saved = {item.path: None if item.problem else output.find(item.path) for item in self._wanted}
        self._were_copies = {path for path, one in output.skipped.items() if one.reason.startswith(COPY)}
        self._copies: dict[str, Segment | None] = {}
        self._measured: set[str] = set()
        self.done: dict[str, Entry] = {}

    def measure(self, after_each: Callable[[], None]) -> None:
        """A file that turns out shorter than it says can leave a gap that a copy fills, so this may go round twice."""
        segments, planned = [Segment.of(item, self._saved[item.path]) for item in self._wanted], None
        while True:
            streams, self._copies = in_streams(segments, self._were_copies, self._repeats)
            if self._copies.keys() == planned:
                break
            planned = self._copies.keys()
            self._output.skipped |= {one.path: one for one in self._skipped() if not self._saved.get(one.path)}
            for stream in streams:
                before = None
                for segment in stream:
                    entry = self._bring_up_to_date(segment, before, after_each)
                    before = entry if entry.record else before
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

    def _bring_up_to_date(self, segment: Segment, before: Entry | None, after_each: Callable[[], None]) -> Entry:
        output, item, saved = self._output, segment.item, self._saved[segment.item.path]
        if (entry := self.done.get(item.path)) and entry.video.status == "failed":
            return entry
        if saved and self._measurer.is_current(segment, saved, before):
            output.change(saved, self._crew.named(saved.video, placed(item.path), item.root))
            self.done[item.path] = saved
            return saved
        total = len(self._wanted) - len(self._copies)
        entry = self._measurer.measure(segment, saved, before, f"{min(len(self.done) + 1, total)}/{total}")
        entry.video = video = self._crew.named(entry.video, placed(item.path), item.root)
        if video.message:
            logger.log(logging.ERROR if video.status == "failed" else logging.WARNING, "%s", video.message)
        if video.status == "failed" and (saved or (not Path(item.path).exists() and output.has(item.path))):
            logger.info("Keeping the earlier results for %s", item.path)  # its card may only be unplugged
        else:
            output.add(entry, saved)
            self._saved[item.path] = entry
        self.done[item.path] = entry
        self._measured.add(item.path)
        if entry.record and len(self.done) < total:
            after_each()
        return entry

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
