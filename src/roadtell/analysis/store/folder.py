"""The output folder, which keeps the results of earlier runs."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from roadtell.analysis.store.file_state import FileState
from roadtell.analysis.store.records import Entry, read_record, write_record
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.joining import alone
from roadtell.events.results import Results, VideoResult, read_results, write_results
from roadtell.events.types import Skipped, Trip
from roadtell.files import held_folder, remove_scratch
from roadtell.report.event_tables import write_events_csv, write_events_parquet
from roadtell.report.pictures import PICTURES
from roadtell.report.wording import file_safe
from roadtell.storage.paths import identity, is_there, locate
from roadtell.storage.stamps import stamp
from roadtell.video.finding import EXPORT_NOTES
from roadtell.video.names import start_time

logger = logging.getLogger(__name__)

EVENTS_JSON, EVENTS_CSV, EVENTS_PARQUET, REPORT = "events.json", "events.csv", "events.parquet", "report.html"
SCORES, TRACKS, STEPS, CLIPS, EXPORTS = "scores", "tracks", "steps", "clips", "exports"
CONTENTS = (  # as patterns
    *(EVENTS_JSON, EVENTS_CSV, EVENTS_PARQUET, REPORT, "thresholds*.toml", "verdicts*.json", "blurred.txt"),
    *(SCORES, TRACKS, STEPS, CLIPS, EXPORTS, PICTURES),
)
_RESULTS = EVENTS_JSON, EVENTS_CSV, EVENTS_PARQUET
_MAX_NAME_BYTES = 180  # leaves room for a number and a suffix within a file system's 255


class OutputFolder:
    def __init__(self, path: Path, input_paths: Iterable[str] = ()) -> None:
        self.path = path
        self._inputs = set(map(identity, input_paths))
        for summary in self.summaries:
            if self.is_input(summary):
                raise UsageError(f"{summary} is an input and would be overwritten; choose another output folder")
        try:
            self._saved = read_results(path / EVENTS_JSON) if (path / EVENTS_JSON).exists() else Results()
        except RoadtellError as error:
            raise UsageError(f"{error}; move it or choose another output folder") from error
        self.entries = self._read_entries()
        self.trips: list[Trip] = self._saved.trips
        self.skipped: dict[str, Skipped] = {one.path: one for one in self._saved.skipped}
        self._by_file_name: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self._by_file_name[_file_name(entry)].append(entry)

    @property
    def results(self) -> Results:
        events = [event for entry in self.entries for event in entry.events]
        return Results([entry.video for entry in self.entries], events, self.trips, list(self.skipped.values()))

    def is_input(self, path: Path) -> bool:
        return identity(path) in self._inputs

    def has(self, path: str) -> bool:
        """Whether there are results from a file that lay here."""
        place = identity(path)
        return any(
            one.video.status != "failed" and _place(one) == place for one in self._by_file_name[Path(place).name]
        )

    def find(self, path: str) -> Entry | None:
        """The entry for the footage in this file, which takes this path. It may be of less than the file now holds."""
        place = identity(path)
        entries = [one for one in self._by_file_name[Path(place).name] if one.video.status != "failed"]
        here = ((one, one.record.file) for one in entries if one.record and one.record.file.path == place)
        found = next((one for one, file in here if file.is_untouched()), None)
        if found is None and entries and is_there(place):
            with suppress(OSError):  # opening it as a video will say why
                found = self._find_by_content(path, FileState.of(path), entries)
        if found and found.video.path != path:
            self._make_room(path, found)
            self._rename(found, path)
        return found

    def names_for(self, saved: Mapping[str, Entry | None]) -> dict[str, str]:
        """By path: after the video, with a number added if that name is another video's or an input's."""
        owners: dict[str, object] = {entry.name.casefold(): entry for entry in self.entries}
        numbers, names = defaultdict[str, Iterator[int]](lambda: count(2)), {}
        for path, entry in saved.items():
            stem = file_safe(Path(path).stem[:60]).encode()[:_MAX_NAME_BYTES].decode(errors="ignore") or "video"
            names[path] = next(
                name
                for name in chain([entry.name] if entry else [], [stem], (f"{stem}-{n}" for n in numbers[stem]))
                if name
                and owners.get(name.casefold(), entry) is entry
                and not any(self.is_input(self.path / table / f"{name}.csv") for table in (SCORES, TRACKS))
            )
            owners[names[path].casefold()] = path
        return names

    def add(self, new: Entry, old: Entry | None) -> None:
        """Save a video's measurements or its failure. Only `old`, which is of the same footage, gives way."""
        self._make_room(new.video.path, old)
        self.save(new)
        if old is None:
            self.entries.append(new)
        else:
            self.entries[self.entries.index(old)] = new
            self._by_file_name[_file_name(old)].remove(old)
            self._discard(old, new)
        self._by_file_name[_file_name(new)].append(new)
        self.skipped.pop(new.video.path, None)

    @property
    def summaries(self) -> list[Path]:
        return [self.path / name for name in (*_RESULTS, REPORT)]

    def files_of(self, entry: Entry) -> list[Path]:
        """For one that has a record, which comes first. Its exports are the user's."""
        tables = (self.path / table / f"{entry.name}.csv" for table in (SCORES, TRACKS))
        steps = (self.path / STEPS / name for name in (f"{entry.name}.json", Path(str(entry.video.steps)).name))
        return [*steps, *tables, *(self.path / CLIPS / entry.name).glob("*")]

    def remove(self, entries: Sequence[Entry]) -> None:
        """They leave events.json first, or a kill would leave them listed with no files."""
        for entry in entries:
            self.entries.remove(entry)
            self._by_file_name[_file_name(entry)].remove(entry)
        try:
            if entries:
                self.save_results()
        finally:  # even if the disk is too full for that
            for entry in entries:
                for path in self.files_of(entry):
                    path.unlink(missing_ok=True)
                with suppress(OSError):
                    (self.path / CLIPS / entry.name).rmdir()

    def change(self, entry: Entry, video: VideoResult) -> None:
        if video != entry.video:
            entry.video = video
            self.save(entry)

    def save(self, entry: Entry) -> None:
        if entry.record:
            write_record(self.path / STEPS / f"{entry.name}.json", entry.video, entry.record)

    def save_results(self) -> None:
        results = self.results
        if results != self._saved or not all((self.path / name).exists() for name in _RESULTS):
            # The JSON goes last, since a later run takes it for the sign that all were written.
            write_events_csv(self.path / EVENTS_CSV, results)
            write_events_parquet(self.path / EVENTS_PARQUET, results)
            write_results(self.path / EVENTS_JSON, results)
            self._saved = results

    def _read_entries(self) -> list[Entry]:
        """The records have the last word, since events.json is behind them after a kill."""
        recorded = sorted(map(read_record, self.path.glob(f"{STEPS}/[!.]*.json")), key=_number)
        recorded = [entry for entry in recorded if entry.steps_path(self.path).is_file()]
        by_name = {entry.name: entry for entry in recorded}
        paths, events, entries = {entry.video.path for entry in recorded}, defaultdict(list), []
        for event in self._saved.events:
            events[event.video].append(event)
        for video in self._saved.videos:
            listed = Entry(video, None, events[video.path])
            if entry := by_name.pop(listed.name, None):
                if entry.video.steps == video.steps:
                    entry.events = listed.events
                    entry.video = replace(entry.video, trip=video.trip, trip_s=video.trip_s)
                entries.append(entry)
            elif video.status != "failed":
                listed.video = replace(video, recording=video.recording or stamp(video.path, video.scores)[:12])
                entries.append(listed)
                if video.path in paths:
                    _set_path(listed, _set_aside(video.path, paths))
            elif video.path not in paths:
                entries.append(listed)
        return entries + list(by_name.values())

    def _find_by_content(self, path: str, now: FileState, entries: list[Entry]) -> Entry | None:
        for entry in entries:
            if (record := entry.record) is None:
                # Only the times can tell whether an earlier release saw this footage.
                scores = self.path / (entry.video.scores or "")
                is_older = scores.is_file() and now.modified_ns <= scores.stat().st_mtime_ns
                if is_older and identity(entry.video.path) == now.path:
                    return entry
            elif record.file.content == now.content:
                # A name with no time in it may be on many cards, so it does not follow its footage to another folder.
                may_move = entry.video.path == path or start_time(Path(path).name)
                if record.file.path == now.path or (may_move and not record.file.is_there()):
                    entry.record = replace(record, file=now)
                    self.save(entry)
                    return entry
            elif (record.file.path, record.file.head) == (now.path, now.head) and record.file.size < now.size:
                return entry
        return None

    def _make_room(self, path: str, keep: Entry | None) -> None:
        """A reused card has other footage under the same path. Both stay, and paths must tell them apart."""
        place = identity(path)
        namesakes = self._by_file_name[Path(place).name]
        for failed in [one for one in namesakes if one.video.status == "failed" and identity(one.video.path) == place]:
            self.entries.remove(failed)
            namesakes.remove(failed)
        for other in [one for one in self.entries if one is not keep and one.video.path == path]:
            taken = {one.video.path for one in self.entries}
            elsewhere = _place(other)
            self._rename(other, _set_aside(path, taken) if elsewhere in (place, *taken) else elsewhere)
            logger.info("Keeping the earlier results for %s as %s", path, other.video.path)

    def _rename(self, entry: Entry, path: str) -> None:
        for other in self.entries if entry.video.partner else ():
            if other.video.partner and other.video.partner.video == entry.video.path:
                self.change(other, replace(other.video, partner=replace(other.video.partner, video=path)))
        _set_path(entry, path)
        self.save(entry)

    def _discard(self, old: Entry, new: Entry) -> None:
        if old.video.steps and old.video.steps != new.video.steps:
            (self.path / STEPS / Path(old.video.steps).name).unlink(missing_ok=True)
        if old.name != new.name:
            (self.path / STEPS / f"{old.name}.json").unlink(missing_ok=True)
        for other in self.entries if old.record is None else ():
            # Its severities rested on the events that are going, and it has no steps to be judged again from.
            if other.record is None and other.video.partner and other.video.partner.video == old.video.path:
                other.video, other.events = alone((other.video, other.events))


@contextmanager
def open_output(path: Path, input_paths: Iterable[str] = ()) -> Iterator[OutputFolder]:
    with held_folder(path, (SCORES, TRACKS, STEPS)):
        output = OutputFolder(path, input_paths)
        names = SCORES, TRACKS, STEPS, EXPORTS, f"{EXPORTS}/{EXPORT_NOTES}"
        for folder in (path, *(path / name for name in names), *path.glob(f"{CLIPS}/*/")):
            remove_scratch(folder)
        yield output


def _number(entry: Entry) -> int:
    return entry.record.number if entry.record else 0


def _place(entry: Entry) -> str:
    return entry.record.file.path if entry.record else identity(entry.video.path)


def _file_name(entry: Entry) -> str:
    return Path(_place(entry)).name


def _set_path(entry: Entry, path: str) -> None:
    message = entry.video.message and entry.video.message.replace(
        f"{locate(entry.video.path)}: ", f"{locate(path)}: ", 1
    )
    entry.video = replace(entry.video, path=path, message=message)
    entry.events = [replace(event, video=path) for event in entry.events]


def _set_aside(path: str, taken: set[str]) -> str:
    names = (f"{path} (earlier{'' if number == 1 else f' {number}'})" for number in count(1))
    return next(name for name in names if name not in taken)
