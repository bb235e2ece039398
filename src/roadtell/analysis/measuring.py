"""Brings one video's saved measurements up to date, which often takes no work."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from roadtell.analysis import road_monitor
from roadtell.analysis.cabin_monitor import CabinModels
from roadtell.analysis.cameras import Camera
from roadtell.analysis.card import Segment
from roadtell.analysis.lead_in import Tail
from roadtell.analysis.pipeline import Before, Pass, measure_cabin, measure_road
from roadtell.analysis.settings import Settings
from roadtell.analysis.store.file_state import FileState
from roadtell.analysis.store.folder import OutputFolder
from roadtell.analysis.store.records import Entry, Record, Scored, plain_fixes
from roadtell.datasets.folders import stamp
from roadtell.errors import RoadtellError
from roadtell.events.results import VideoResult
from roadtell.events.thresholds import Thresholds
from roadtell.files import is_out_of_space
from roadtell.gps.finder import GpsFinder
from roadtell.gps.fixes import Fixes
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)


class Measurer:
    def __init__(
        self,
        settings: Settings,
        limits: Thresholds,
        tell: Callable[[VideoReader], Camera],
        output: OutputFolder,
        progress: bool,
    ) -> None:
        self._settings, self._limits, self._tell, self._output = settings, limits, tell, output
        self._digests, self._gps = settings.digests(limits), GpsFinder()
        self._tail: tuple[Entry, Tail] | None = None  # of the video that was measured last
        self._progress = progress

    def is_current(self, segment: Segment, entry: Entry, before: Entry | None) -> bool:
        """`before` is the video that precedes it in its stream."""
        video, record = entry.video, entry.record
        if record is None or not record.file.is_untouched() or record.settings != self._digests[video.camera]:
            return False
        if not all((self._output.path / name).is_file() for name in (video.scores, video.tracks) if name):
            return False
        # Once the loop has overwritten the file before, what was measured with it is the better.
        if (lead := self._lead(segment, video.camera, (video.width, video.height), before)) and (
            record.named_after != lead[0].video.recording
        ):
            return False
        return self._has_camera(entry, record) and (video.camera != "road" or self._has_gps(segment, entry))

    def measure(self, segment: Segment, entry: Entry | None, before: Entry | None, place: str) -> Entry:
        """A video's own fault comes back as a failed entry. A model's would be every video's, so it ends the run."""
        item, camera = segment.item, self._settings.default_camera
        try:
            if item.problem:
                raise RoadtellError(item.problem)
            reader, file = VideoReader(item.path), FileState.of(item.path)
        except Exception as error:
            return _failure(item.path, camera, error)
        with reader:
            camera = self._tell(reader)
            models = self._road_models if camera == "road" else self._cabin_models
            logger.info("[%s] %s (%s)", place, item.path, camera)
            try:
                return self._measure(segment, entry, before, reader, file, models)
            except Exception as error:
                if is_out_of_space(error):
                    raise
                return _failure(item.path, camera, error)

    # The first load can take minutes, so it waits for a video that opens.
    @cached_property
    def _road_models(self) -> road_monitor.RoadModels:
        settings = self._settings
        return road_monitor.RoadModels.load(settings.road_model, settings.detector, settings.given is None)

    @cached_property
    def _cabin_models(self) -> CabinModels:
        settings = self._settings
        return CabinModels.load(settings.cabin_model, settings.detector, settings.driver_side, settings.traffic)

    def _measure(
        self,
        segment: Segment,
        entry: Entry | None,
        before: Entry | None,
        reader: VideoReader,
        file: FileState,
        models: road_monitor.RoadModels | CabinModels,
    ) -> Entry:
        settings, path = self._settings, segment.item.path
        camera: Camera = "cabin" if isinstance(models, CabinModels) else "road"
        gps_stamp, fixes, notes = self._locate(segment) if camera == "road" else ("", None, [])
        if fixes is None and entry and entry.record and camera == "road":
            fixes = entry.record.fixes  # the log has gone, and the footage is the same
        lead = self._lead(segment, camera, (reader.width, reader.height), before)
        named_after, name = lead[0].video.recording if lead else None, self._output.name_for(path, entry)
        lead = lead if lead and segment.carries_on_from(*lead) else None
        follows = named_after if lead else None
        made_of = stamp(self._digests[camera], file.content, follows, plain_fixes(fixes))[:8]
        one = Pass(path, reader, self._output.path, (name, f"{name}.{made_of}"), self._progress)
        if lead and (earlier := lead[0].record):
            one.before = Before(partial(self._tail_of, lead[0]), lead[0].video.duration_s, lead[1], earlier.fixes)
        scored: Scored
        if isinstance(models, CabinModels):
            video, scored = measure_cabin(one, models)
        else:
            video, scored = measure_road(one, models, settings.traffic, self._limits, settings.given, fixes, notes)
        started = segment.started.isoformat() if segment.started else None
        video = replace(video, recording=stamp(file.head, name)[:12], started=started)
        if entry:
            kept = entry.video
            partner = kept.partner if entry.record and kept.camera == camera else None
            video = replace(video, recording=kept.recording, driver=kept.driver, vehicle=kept.vehicle, partner=partner)
        record = Record(
            number=len(self._output.entries),
            file=file,
            settings=self._digests[camera],
            model=settings.models[camera][0],
            model_digest=settings.models[camera][1],
            scored=scored,
            picture_count=reader.picture_count,
            camera_was_given=settings.camera != "auto",
            stream=segment.stream,
            named_after=named_after,
            follows=follows,
            follows_s=(lead[1] if one.follows_s is None else one.follows_s) if lead else 0.0,
            gps_stamp=gps_stamp,
            fixes=fixes,
        )
        self._tail = (measured := Entry(video, record)), one.tail
        return measured

    def _lead(
        self, segment: Segment, camera: str, size: tuple[int | None, int | None], before: Entry | None
    ) -> tuple[Entry, float] | None:
        if before is None or (before.video.camera, before.video.width, before.video.height) != (camera, *size):
            return None
        return None if (at_s := segment.starts_after_s(before)) is None else (before, at_s)

    def _tail_of(self, entry: Entry, rate_hz: float, pixels: int) -> Tail:
        if self._tail and self._tail[0] is entry:
            return self._tail[1]
        tail = Tail()
        with suppress(RoadtellError), VideoReader(entry.video.path) as reader:
            for _ in tail.keeping(reader.frames(rate_hz, pixels)):
                pass
        return tail

    def _has_camera(self, entry: Entry, record: Record) -> bool:
        if self._settings.camera != "auto":
            return self._settings.camera == entry.video.camera
        if not record.camera_was_given:
            return True
        try:
            reader = VideoReader(entry.video.path)
        except RoadtellError:
            return False
        if is_same := self._tell(reader) == entry.video.camera:
            entry.record = replace(record, camera_was_given=False)
            self._output.save(entry)
        return is_same

    def _has_gps(self, segment: Segment, entry: Entry) -> bool:
        assert entry.record is not None
        if self._gps.stamp(*_where(segment)) == entry.record.gps_stamp:
            return True
        gps_stamp, fixes, notes = self._locate(segment)
        if fixes and plain_fixes(fixes) != plain_fixes(entry.record.fixes):
            return False
        for note in notes:
            logger.warning("%s: %s", segment.item.path, note)
        entry.record = replace(entry.record, gps_stamp=gps_stamp)
        self._output.save(entry)
        return True

    def _locate(self, segment: Segment) -> tuple[str, Fixes | None, list[str]]:
        where = _where(segment)
        return self._gps.stamp(*where), *self._gps.fixes(*where, segment.started, segment.duration_s)


def _where(segment: Segment) -> tuple[Path, Path]:
    path = Path(segment.item.path)
    return path, Path(segment.item.root) if segment.item.root else path.parent


def _failure(path: str, camera: str, error: Exception) -> Entry:
    prefix = f"{Path(path)}: "
    if isinstance(error, RoadtellError | OSError):
        cause = str(error).removeprefix(prefix)
    else:
        logger.error("a fault in roadtell stopped the analysis of %s", path, exc_info=error)
        cause = f"internal error ({error!r})"
    return Entry(VideoResult(path=path, camera=camera, status="failed", message=prefix + cause))
