"""The output folder, which keeps the results of earlier runs."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from roadtell.analysis.inputs import identity
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.joining import alone
from roadtell.events.results import Analysed, Results, VideoResult, read_results, write_results
from roadtell.events.types import Event
from roadtell.files import held_folder
from roadtell.report.page import write_report
from roadtell.report.pictures import remove_pictures, save_pictures
from roadtell.report.tables import write_events_csv
from roadtell.report.wording import file_safe

logger = logging.getLogger(__name__)

EVENTS_JSON, EVENTS_CSV, REPORT = "events.json", "events.csv", "report.html"
_MAX_NAME_CHARACTERS = 60  # at four bytes each, still within a file system's 255


@dataclass(frozen=True)
class Tables:
    """Where one video's scores and tracks go."""

    folder: Path
    scores: str
    tracks: str


class OutputFolder:
    def __init__(self, path: Path, input_paths: Iterable[str], report: bool) -> None:
        self.path = path
        self._report = report
        self._inputs = set(map(identity, input_paths))
        for name in (EVENTS_JSON, EVENTS_CSV, REPORT):
            if identity(path / name) in self._inputs:
                raise UsageError(f"{path / name} is an input and would be overwritten; choose another output folder")
        self._entries: dict[str, Analysed] = {}
        self._aliases: dict[str, str] = {}
        self._changed = False
        if (path / EVENTS_JSON).exists():
            self._keep_earlier_results()

    def tables_for(self, video_path: str) -> Tables:
        """Named after the video, with a number added if that name is another video's or an input's."""
        own = self._key(video_path)
        taken = {video.scores.casefold() for key, (video, _) in self._entries.items() if key != own and video.scores}
        stem = _safe_name(video_path)
        name, number = stem, 1
        while True:
            scores, tracks = f"scores/{name}.csv", f"tracks/{name}.csv"
            files = {identity(self.path / scores), identity(self.path / tracks)}
            if scores.casefold() not in taken and not files & self._inputs:
                return Tables(self.path, scores, tracks)
            number += 1
            name = f"{stem}-{number}"

    def add(self, video: VideoResult, events: list[Event]) -> None:
        """Save one video's results at once, in place of any earlier ones for the same file."""
        key = self._key(video.path)
        if key in self._entries and self._entries[key][0].status != "failed" and not Path(video.path).exists():
            logger.info("Keeping the earlier results for %s", video.path)  # its card may only be unplugged
            return
        if key in self._entries:
            logger.info("Replacing the earlier results for %s", video.path)
            self._part_from(self._entries[key][0])
        if video.scores:
            remove_pictures(self._picture_folder(video.scores))
        self.update([(video, events)])
        if self._report and video.scores:
            save_pictures(self._picture_folder(video.scores), video, events)

    def update(self, videos: Iterable[Analysed]) -> None:
        """Save results whose pictures stay as they are."""
        self._entries |= {self._key(video.path): (video, events) for video, events in videos}
        self._changed = True
        results = self._results()
        write_results(self.path / EVENTS_JSON, results)
        write_events_csv(self.path / EVENTS_CSV, results.events)

    def finish(self) -> None:
        if not self._changed:
            return
        if self._report:
            folders = {}
            for video, events in self._entries.values():
                if video.scores:
                    folders[video.path] = self._picture_folder(video.scores)
                    save_pictures(folders[video.path], video, events)  # for videos of runs that made no report
            write_report(self.path / REPORT, self._results(), folders)
        elif (self.path / REPORT).exists():
            logger.warning("%s is from an earlier run and does not show these results", self.path / REPORT)

    def _part_from(self, video: VideoResult) -> None:
        """The other camera's severities rested on the results that are going."""
        for key, entry in self._entries.items() if video.partner else ():
            if entry[0].partner and entry[0].partner.video == video.path:
                self._entries[key] = alone(entry)

    def _keep_earlier_results(self) -> None:
        try:
            earlier = read_results(self.path / EVENTS_JSON)
        except RoadtellError as error:
            raise UsageError(f"{error}; move it or choose another output folder") from error
        by_path: dict[str, list[Event]] = {video.path: [] for video in earlier.videos}
        for event in earlier.events:
            by_path.get(event.video, []).append(event)
        for video in earlier.videos:
            # Paths written from different working folders can now seem to be one file. Neither may be lost.
            key = identity(video.path)
            if key in self._entries:
                key = self._aliases[video.path] = f"\0{video.path}"
            self._entries[key] = video, by_path[video.path]

    def _key(self, video_path: str) -> str:
        return self._aliases.get(video_path) or identity(video_path)

    def _results(self) -> Results:
        entries = self._entries.values()
        return Results([video for video, _ in entries], [event for _, events in entries for event in events])

    def _picture_folder(self, scores: str) -> Path:
        return self.path / "pictures" / _safe_name(scores, 2 * _MAX_NAME_CHARACTERS)


@contextmanager
def open_output(path: Path, input_paths: Iterable[str], report: bool) -> Iterator[OutputFolder]:
    """The report is written even on Ctrl-C."""
    with held_folder(path, ("scores", "tracks")):
        output = OutputFolder(path, input_paths, report)
        try:
            yield output
        finally:
            output.finish()


def _safe_name(path: str, max_characters: int = _MAX_NAME_CHARACTERS) -> str:
    return file_safe(Path(path).stem[:max_characters]) or "video"
