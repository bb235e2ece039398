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
        self._output, self._inputs, self._measurer, self._crew = output, inputs, measurer, crew
        self._unwanted, self._copies = unwanted, dict[str, str]()
        self._wanted = [item for item in inputs if item.path not in unwanted]
        self.done: dict[str, Entry] = {}
        self._measured: set[str] = set()

    def measure(self, after_each: Callable[[], None]) -> None:
        """A file that turns out shorter than it says can leave a gap that a copy fills, so this may go round twice."""
        output, planned = self._output, None
        found = {item.path: None if item.problem else output.find(item.path) for item in self._wanted}
        were_copies = {path for path, one in output.skipped.items() if one.reason.startswith(COPY)}
        segments = [Segment.of(item, found[item.path]) for item in self._wanted]
        while True:
            streams, self._copies = in_streams(segments, were_copies)
            if self._copies.keys() == planned:
                break
            planned = self._copies.keys()
            self._note_skipped(found)
            for stream in streams:
                before = None
                for segment in stream:
                    entry = self._bring_up_to_date(segment, found, before, after_each)
                    before = entry if entry.video.status != "failed" else None
            read_s = {path: entry.video.duration_s for path, entry in self.done.items()}
            segments = [replace(one, duration_s=read_s.get(one.item.path, one.duration_s)) for one in segments]
        for reason, number in Counter(one.reason.partition(" that is in")[0] for one in self._skipped()).items():
            logger.info("Skipped %s: %s", wording.count(number, "file"), reason)
        if kept := len(self.done) - len(self._measured):
            logger.info("%s had been analysed already", wording.count(kept, "video"))

    def pair(self, offset_s: float | None, named: Collection[str], join: bool) -> None:
        """A video stays with a partner of an earlier call, unless it gets another or is to be kept apart."""
        entries = {path: entry for path, entry in self.done.items() if entry.record}
        videos = [entry.video for entry in self.done.values()]
        partners: dict[str, Partner | None] = {}
        for road, cabin, after_s in find_pairs(videos, offset_s, named, len(self._wanted)) if join else ():
            partners[road], partners[cabin] = (
                Partner(cabin, rounded(after_s) + 0.0),
                Partner(road, rounded(-after_s) + 0.0),
            )
        for entry in self._output.entries:
            own = {entry.video.path, entry.video.partner.video} if entry.video.partner else set()
            is_over = own <= entries.keys() or own & partners.keys() or (not join and own & entries.keys())
            if entry.record and (entry.video.path in partners or is_over):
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

    def _bring_up_to_date(
        self, segment: Segment, found: dict[str, Entry | None], before: Entry | None, after_each: Callable[[], None]
    ) -> Entry:
        output, item = self._output, segment.item
        if (entry := self.done.get(item.path)) and entry.video.status == "failed":
            return entry
        is_new = not ((entry := found[item.path]) and self._measurer.is_current(segment, entry, before))
        if is_new or entry is None:
            place = f"{len(self.done) + 1}/{len(self._wanted) - len(self._copies)}"
            old, entry = entry, self._measurer.measure(segment, entry, before, place)
            self._measured.add(item.path)
            entry.video = self._crew.named(entry.video, placed(item.path), item.root)
            if entry.video.message:
                logger.log(
                    logging.ERROR if entry.video.status == "failed" else logging.WARNING, "%s", entry.video.message
                )
            if entry.video.status == "failed" and (old or (not Path(item.path).exists() and output.has(item.path))):
                logger.info("Keeping the earlier results for %s", item.path)  # its card may only be unplugged
            else:
                output.add(entry, old)
                found[item.path] = entry
        else:
            output.change(entry, self._crew.named(entry.video, placed(item.path), item.root))
        self.done[item.path] = entry
        if is_new and entry.record and len(self.done) < len(self._wanted) - len(self._copies):
            after_each()
        return entry

    def _skipped(self) -> list[Skipped]:
        reasons = {**self._unwanted, **self._copies}
        return [
            Skipped(item.path, reasons[item.path])
            for item in self._inputs
            if item.path in reasons and item.path not in self.done
        ]

    def _note_skipped(self, found: Mapping[str, Entry | None]) -> None:
        self._output.skipped |= {one.path: one for one in self._skipped() if not found.get(one.path)}
