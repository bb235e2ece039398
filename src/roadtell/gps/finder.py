"""Finding each video's fixes, in the first source that has any."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from roadtell.gps.embedded import read_embedded
from roadtell.gps.fixes import Fixes
from roadtell.gps.log import Log, Unusable, epoch_s
from roadtell.gps.own_log import start_in_own_log
from roadtell.gps.places import Place, Places, files_stamp
from roadtell.gps.seventy_mai import CardLog
from roadtell.gps.shared_logs import Outline, matches
from roadtell.gps.shelf import Shelf
from roadtell.gps.zones import cannot_tell
from roadtell.storage.stamps import stamp
from roadtell.video.names import start_time

EMBEDDED = "embedded"


class Earlier(Protocol):
    """What an earlier run found for a video, and the stamp that it had then."""

    @property
    def gps_stamp(self) -> str: ...

    @property
    def fixes(self) -> Fixes | None: ...


@dataclass
class _Search:
    video: Path
    place: Place
    started_s: float | None
    duration_s: float
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self, source: Path) -> Iterator[None]:
        try:
            yield
        except Unusable as error:
            self.notes.append(f"{source.name}: {error}")

    def cut_own(self, log: Log, source: str) -> Fixes:
        return log.cut(source, start_in_own_log(log, self.started_s, self.duration_s), self.duration_s)


class GpsFinder:
    """Make one for each run: it sees each folder and log as it was when first needed.

    `root` is the folder that the user gave. Logs are looked for from the video's folder up to there.
    """

    def __init__(self) -> None:
        self._places = Places()
        self._shelf = Shelf()
        self._outlines: dict[Path, Outline] = {}
        self._exiftool = shutil.which("exiftool")
        self._exiftool_stamp = files_stamp([Path(self._exiftool)] if self._exiftool else [])

    def stamp(self, video: Path, root: Path) -> str:
        """Changes when a source that may apply to the video appears, goes or changes. It opens no file."""
        place = self._places.of(video, root)
        return self._embedded_stamp(video) + stamp(files_stamp(place.sidecars(video.name)), place.stamp)

    def fixes(
        self, video: Path, root: Path, started: datetime | None, duration_s: float, earlier: Earlier | None = None
    ) -> tuple[Fixes | None, list[str]]:
        """The fixes, and a note for each source that was tried in vain. `started` is by the camera's clock."""
        started_s = None if started is None else epoch_s(started)
        search = _Search(video, self._places.of(video, root), started_s, duration_s)
        found = self._from_own_logs(search) or self._from_shared_logs(search) or self._embedded(search, earlier)
        return found, search.notes

    def _from_own_logs(self, search: _Search) -> Fixes | None:
        for path in (*search.place.sidecars(search.video.name), *search.place.card_logs):
            with search.noting(path):
                log = self._shelf.read(path)
                if isinstance(log, CardLog):
                    log = log.log_of(search.video.name)
                if log is not None:
                    return search.cut_own(log, path.name)
        return None

    def _from_shared_logs(self, search: _Search) -> Fixes | None:
        if search.started_s is None:
            return None
        siblings_s = search.place.video_starts_s if start_time(search.video.name) else None
        found = matches(self._outlines_for(search), search.started_s, search.duration_s, siblings_s)
        if found:
            path = found[0].path
            with search.noting(path):
                if len(found) > 1:
                    raise Unusable(cannot_tell([match.zone_s for match in found]))
                if isinstance(log := self._shelf.read(path), Log):
                    return log.cut(path.name, search.started_s - found[0].zone_s, search.duration_s)
        return None

    def _outlines_for(self, search: _Search) -> list[Outline]:
        for path in search.place.shared_logs:
            if path not in self._outlines:
                with search.noting(path):
                    if isinstance(log := self._shelf.read(path), Log):
                        if not log.has_dates:
                            raise Unusable("it has no dates, so it is used only if named after its video")
                        self._outlines[path] = Outline.of(path, log)
        return [self._outlines[path] for path in search.place.shared_logs if path in self._outlines]

    def _embedded_stamp(self, video: Path) -> str:
        return stamp(files_stamp([video]), self._exiftool_stamp)

    def _embedded(self, search: _Search, earlier: Earlier | None) -> Fixes | None:
        if earlier and earlier.gps_stamp.startswith(self._embedded_stamp(search.video)):
            was_run = earlier.fixes is None or earlier.fixes.source == EMBEDDED
            if was_run:  # it reads the whole video, which a change among the logs is no reason to do again
                return earlier.fixes
        with search.noting(search.video):
            if self._exiftool and (found := read_embedded(self._exiftool, search.video)):
                if found.is_on_video_clock:
                    return found.log.cut(EMBEDDED, 0.0, search.duration_s)
                return search.cut_own(found.log, EMBEDDED)
        return None
