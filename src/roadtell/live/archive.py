"""Keeps a watch's stretches in an output folder, within a budget. A process of its own does it, so no frame waits."""

import logging
import os
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue

from loky import BrokenProcessPool

from roadtell.analysis.review.choices import Scores
from roadtell.analysis.review.publishing import Publisher, Wishes
from roadtell.analysis.store.folder import open_output
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.crew import Crew
from roadtell.errors import RoadtellError
from roadtell.events.results import rounded
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Partner
from roadtell.parallel import Helper

logger = logging.getLogger(__name__)

LIVE = "live"  # for a record's settings; only such videos are ever deleted
_FOOTAGE_KEPT_S = 240.0  # an event that goes on can become a warning long after its peak


@dataclass(frozen=True)
class Stretch:
    entry: Entry
    at_s: float  # by the watch's clock
    trip: int
    is_last: bool  # none follows without a break

    @property
    def end_s(self) -> float:
        return self.at_s + self.entry.video.duration_s


class Archive:
    def __init__(self, folder: Path, wishes: Wishes, scores: Scores, crew: Crew, budget_bytes: float) -> None:
        self._held = ExitStack()
        self._output = self._held.enter_context(open_output(folder))
        self._publisher = Publisher(self._output, wishes, scores)
        self.limits, self._crew, self._budget_bytes = self._publisher.limits, crew, budget_bytes
        self._latest: dict[str, Stretch] = {}  # by camera
        self._with_footage: deque[Stretch] = deque()

    def add(self, stretches: list[Stretch]) -> None:
        try:
            self._make_room()  # first too, in case the disk is full
            for stretch in stretches:
                self._link(stretch)
            self._publisher.publish_so_far(is_final=all(one.is_last for one in self._latest.values()))
            if self._make_room():
                self._publisher.publish_quickly()
        except OSError as error:
            raise RoadtellError(f"{error.filename or self._output.path}: {error.strerror}") from error
        finally:
            while self._with_footage and self._with_footage[0].end_s < self._with_footage[-1].end_s - _FOOTAGE_KEPT_S:
                if source := self._with_footage.popleft().entry.source:
                    source.unlink()

    def _link(self, stretch: Stretch) -> None:
        entry, output = stretch.entry, self._output
        assert entry.record is not None
        number = 1 + max((one.record.number for one in output.entries if one.record), default=-1)
        entry.video, entry.record = (
            self._crew.named(entry.video, Path(entry.name)),
            replace(entry.record, number=number),
        )
        for camera, other in self._latest.items():
            after_s, video = rounded(stretch.at_s - other.at_s), other.entry.video
            if other.trip == stretch.trip and camera == entry.video.camera:
                entry.record = replace(entry.record, follows=video.recording, follows_s=after_s)
            elif other.trip == stretch.trip:
                entry.video = replace(entry.video, partner=Partner(video.path, -after_s + 0.0))
                if video.partner is None:
                    output.change(other.entry, replace(video, partner=Partner(entry.video.path, after_s)))
        self._latest[entry.video.camera] = stretch
        self._with_footage.append(stretch)
        output.add(entry, None)

    def _make_room(self) -> bool:
        """The oldest go first, but never a camera's latest. Returns whether any went."""
        output, latest = self._output, [one.entry for one in self._latest.values()]
        own = [one for one in output.entries if one.record and one.record.settings == LIVE]
        sizes = {one: _bytes(output.files_of(one)) for one in own}
        excess = sum(sizes.values()) + _bytes(output.summaries) - self._budget_bytes
        gone = []
        for entry in own:
            if excess > 0 and entry not in latest:
                gone.append(entry)
                excess -= sizes[entry]
        output.remove(gone)
        return bool(gone)


class Saver:
    """The watch's end of an `Archive`."""

    def __init__(self, folder: Path, wishes: Wishes, scores: Scores, crew: Crew, budget_bytes: float) -> None:
        self.folder, self.has_failed = folder, False
        self._helper = Helper()
        self.scratch = self._helper.scratch
        try:
            self.limits: Thresholds = self._helper.call(_open, folder, wishes, scores, crew, budget_bytes)
        except BaseException:
            self._helper.stop()
            raise
        self._waiting: SimpleQueue[Stretch | None] = SimpleQueue()
        self._sender = threading.Thread(target=self._send, name="roadtell-save", daemon=True)
        self._sender.start()

    def add(self, stretch: Stretch) -> None:
        self._waiting.put(stretch)

    def close(self) -> None:
        try:
            self._waiting.put(None)
            self._sender.join()
        finally:
            self._helper.stop()

    def _send(self) -> None:
        while True:
            waiting = [self._waiting.get()]
            waiting += [self._waiting.get() for _ in range(self._waiting.qsize())]
            stretches = [one for one in waiting if one]
            try:
                if stretches:
                    self._helper.call(_add, stretches)
            except Exception as error:
                self.has_failed = True
                is_dead = isinstance(error, BrokenProcessPool)
                logger.error("%s", f"{self.folder}: the process that saves to it has died" if is_dead else error)
                for source in (one.entry.source for one in stretches if is_dead and one.entry.source):
                    source.unlink()
            if None in waiting:
                return


_archive: Archive | None = None  # in the helper process


def _open(folder: Path, wishes: Wishes, scores: Scores, crew: Crew, budget_bytes: float) -> Thresholds:
    global _archive
    if hasattr(os, "nice"):
        os.nice(10)
    _archive = Archive(folder, wishes, scores, crew, budget_bytes)
    return _archive.limits


def _add(stretches: list[Stretch]) -> None:
    assert _archive is not None
    _archive.add(stretches)


def _bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())
