"""Which videos are one trip, and where each lies on its clock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from roadtell.analysis.card import MAX_OVERLAP_S
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.chain import Chain, Part
from roadtell.arrays import Floats
from roadtell.events.results import rounded
from roadtell.events.types import Trip
from roadtell.gps.fixes import Fixes
from roadtell.gps.route import distance_m

MAX_STOP_S = 300.0  # with the camera off; after a longer one, another trip begins

_Link = tuple[Entry, Entry, float]  # the second starts this long after the first


@dataclass(frozen=True)
class Layout:
    folder: Path
    parts: list[Part]  # in order of time

    @property
    def id(self) -> str:
        first = min(self.parts, key=lambda part: (part.entry.video.camera != "road", part.at_s))
        return f"t{first.entry.video.recording}"

    @property
    def has_steps(self) -> bool:
        return self.parts[0].entry.record is not None

    @cached_property
    def chains(self) -> dict[str, Chain]:
        return {
            camera: Chain(
                self.folder, [one for one in self.parts if one.entry.video.camera == camera and one.entry.record]
            )
            for camera in ("road", "cabin")
        }

    @cached_property
    def fixes(self) -> Fixes | None:
        chain, is_derived = self.chains["road"], False
        columns: list[Floats] = []
        for place, part in enumerate(chain.parts):
            if own := part.record.fixes:
                times_s = own.times_s + part.at_s
                # Each file speaks for its own time, so that two with clocks a second apart do not interleave.
                is_first, is_last = not chain.is_unbroken_before(place), place + 1 == len(chain.parts)
                kept = (is_first | (times_s >= chain.starts_s[place])) & (is_last | (times_s < part.end_s))
                kept &= times_s > (columns[-1][0, -1] if columns else -np.inf)
                if kept.any():
                    columns.append(np.array([times_s, own.latitudes, own.longitudes, own.speeds_mps])[:, kept])
                    is_derived |= own.speed_is_derived
        if not columns:
            return None
        times_s, latitudes, longitudes, speeds_mps = np.hstack(columns)
        return Fixes("trip", times_s, latitudes, longitudes, speeds_mps, is_derived)

    def trip(self, stamp: str | None) -> Trip:
        first, fixes = self.parts[0].entry.video, self.fixes
        timed = [(one.entry.started, one.at_s) for one in self.parts if one.entry.started]
        started = (timed[0][0] - timedelta(seconds=round(timed[0][1]))).isoformat() if timed else None
        distance_km = None
        if fixes:
            distance_km = rounded(distance_m(fixes.times_s, fixes.latitudes, fixes.longitudes, fixes.speeds_mps) / 1000)
        return Trip(
            self.id, started, max(one.end_s for one in self.parts), first.driver, first.vehicle, distance_km, stamp
        )


def lay_out(folder: Path, entries: Sequence[Entry]) -> list[Layout]:
    """The trips in the order of their first entries."""
    usable = [entry for entry in entries if entry.video.status != "failed"]
    trips = {entry: {entry: 0.0} for entry in usable}  # each entry's trip, as the starts of all its entries
    for first, second, after_s in _links(usable):
        if trips[first] is not trips[second]:
            if len(trips[first]) < len(trips[second]):
                first, second, after_s = second, first, -after_s
            shift_s = trips[first][first] + after_s - trips[second][second]
            for entry, at_s in trips[second].items():
                trips[first][entry], trips[entry] = at_s + shift_s, trips[first]
    layouts = []
    for starts in {id(trip): trip for trip in trips.values()}.values():
        first_s = min(starts.values())
        parts = [Part(entry, rounded(at_s - first_s) + 0.0) for entry, at_s in starts.items()]
        layouts.append(
            Layout(folder, sorted(parts, key=lambda one: (one.at_s, one.entry.video.camera != "road", one.entry.name)))
        )
    return layouts


def _links(entries: Sequence[Entry]) -> Iterator[_Link]:
    """The most exact first, since a link that closes a loop is not used."""
    yield from _followers(entries, "road")
    yield from _partners(entries)
    yield from _followers(entries, "cabin")
    streams = defaultdict(list)
    for entry in entries:
        if entry.record and entry.record.stream and entry.started:
            video = entry.video
            streams[video.camera != "road", entry.record.stream, video.driver or "", video.vehicle or ""].append(entry)
    for _, stream in sorted(streams.items()):
        yield from _after_stops(stream)


def _followers(entries: Sequence[Entry], camera: str) -> Iterator[_Link]:
    by_recording = {entry.video.recording: entry for entry in entries if entry.record and entry.video.camera == camera}
    for entry in by_recording.values():
        if entry.record and (before := by_recording.get(entry.record.follows)):
            yield before, entry, entry.record.follows_s


def _partners(entries: Sequence[Entry]) -> Iterator[_Link]:
    by_path = {entry.video.path: entry for entry in entries}
    for entry in entries:
        if (partner := entry.video.partner) and entry.video.camera == "road":
            other = by_path.get(partner.video)
            if other and other.video.camera == "cabin" and bool(other.record) == bool(entry.record):
                yield entry, other, partner.offset_s


def _after_stops(stream: list[Entry]) -> Iterator[_Link]:
    for before, entry in pairwise(sorted(stream, key=lambda one: (one.video.started, one.name))):
        assert before.started and entry.started
        after_s = (entry.started - before.started).total_seconds()
        # Any that overlap by more are of two cards, or of a clock that was reset.
        if after_s > 0 and -MAX_OVERLAP_S <= after_s - before.video.duration_s <= MAX_STOP_S:
            yield before, entry, after_s
