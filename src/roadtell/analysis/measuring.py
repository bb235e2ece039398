"""Measures one video after another, with the models loaded once. Each worker has one."""

import logging
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from roadtell.analysis.cameras import Camera, CameraTeller
from roadtell.analysis.jobs import Job, lead_s
from roadtell.analysis.lead_in import Tail, read_tail
from roadtell.analysis.pipeline import Before, Models, Pass, load_models, measure, new_monitor
from roadtell.analysis.settings import Settings
from roadtell.analysis.store.file_state import FileState
from roadtell.analysis.store.records import Entry, Record, plain_fixes
from roadtell.analysis.trips.influence import Explainer
from roadtell.analysis.trips.judging import judged_alone
from roadtell.errors import RoadtellError
from roadtell.events.results import VideoResult, rounded
from roadtell.events.thresholds import Thresholds
from roadtell.files import is_out_of_space
from roadtell.gps.finder import GpsFinder
from roadtell.gps.fixes import Fixes
from roadtell.runtime.device import choose_device
from roadtell.storage.paths import locate, on_disk
from roadtell.storage.stamps import stamp
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Forerunner:
    """What a video needs of the one before it."""

    entry: Entry
    fixes: Fixes | None
    tail: Tail | None = None  # if it has been decoded already


class Measurer:
    def __init__(
        self, settings: Settings, limits: Thresholds, digests: dict[str, str], device: str, is_alone: bool, bar: bool
    ) -> None:
        """`digests` are the caller's. One that `is_alone` says what it is doing, with a progress `bar` if wanted."""
        if not is_alone and settings.digests(limits) != digests:
            raise RoadtellError("a worker has other models, or another version of roadtell, than this machine")
        self._settings, self._limits, self._digests, self._device = settings, limits, digests, choose_device(device)
        self._is_alone, self._bar = is_alone, bar and is_alone
        # The first load can take minutes, so it waits for a video that opens.
        self._models = cache(partial(load_models, settings, device=self._device))
        self._gps, self._finding_gps = GpsFinder(), threading.Lock()
        self._explainer = Explainer()
        self._this_thread = threading.local()  # has the video that it measured last

    def __call__(self, job: Job, folder: Path) -> Entry:
        """A video's own fault comes back as a failed entry. A model's would be every video's, so it ends the run."""
        item, camera = job.segment.item, self._settings.default_camera
        with ExitStack() as stack:
            try:
                if item.problem:
                    raise RoadtellError(item.problem)
                reader, file = _open(stack, item.path)
            except Exception as error:
                return failure(item.path, camera, error)
            camera = self._camera_of(reader)
            models = self._models(camera)
            if self._is_alone:
                logger.info("[%s] %s (%s)", job.place, item.path, camera)
            try:
                return self._measure(job, folder, reader, file, camera, models)
            except Exception as error:
                if is_out_of_space(error):
                    raise
                return failure(item.path, camera, error)

    def _camera_of(self, reader: VideoReader) -> Camera:
        if self._settings.camera != "auto":
            return self._settings.camera
        return self._settings.cameras.get(str(reader.path)) or self._tell(reader)

    @cached_property
    def _tell(self) -> CameraTeller:
        return self._settings.teller(self._device)

    def _measure(
        self, job: Job, folder: Path, reader: VideoReader, file: FileState, camera: Camera, models: Models
    ) -> Entry:
        settings, segment = self._settings, job.segment
        video = _outline(job, reader, file, camera)
        gps_stamp, fixes, notes = self._locate(job, camera)
        before = self._forerunner(job.before)
        at_s = lead_s(segment, video, before.entry) if before else None
        named_after = follows = None
        if before and at_s is not None:
            named_after = before.entry.video.recording
            follows = named_after if segment.carries_on_from(before.entry, at_s) else None
        made_of = stamp(self._digests[camera], file.content, follows, plain_fixes(fixes))[:8]
        one = Pass(video.path, reader, folder, (job.name, f"{job.name}.{made_of}"), self._bar)
        if before and at_s is not None and follows:
            one.before = Before(partial(_tail_of, before), before.entry.video.duration_s, at_s, before.fixes)
        monitor = new_monitor(models, reader.width, reader.height, settings.traffic, self._limits)
        measured = measure(one, monitor, settings.given, fixes, notes)
        video = replace(measured, recording=video.recording, started=video.started)
        if job.saved:
            kept = job.saved.video
            partner = kept.partner if job.saved.record and kept.camera == camera else None
            video = replace(video, driver=kept.driver, vehicle=kept.vehicle, partner=partner)
        record = Record(
            number=job.number,
            file=file,
            settings=self._digests[camera],
            model=settings.models[camera][0],
            model_digest=settings.models[camera][1],
            scored=monitor.scored,
            picture_count=reader.picture_count,
            camera_was_given=settings.camera != "auto",
            stream=segment.stream,
            named_after=named_after,
            follows=follows,
            follows_s=(one.before.named_s if one.follows_s is None else one.follows_s) if one.before else 0.0,
            gps_stamp=gps_stamp,
            fixes=fixes,
        )
        self._this_thread.last = _Forerunner(Entry(video), fixes, one.tail)
        entry = Entry(video, record)
        if record.scored.can_explain and not self._is_alone:
            # Ranking vehicles is a twentieth of the work, which the caller would have to do for every worker.
            entry.events = judged_alone(folder, entry, self._limits, self._explainer)
        return entry

    def _forerunner(self, before: Entry | Job | None) -> _Forerunner | None:
        if not isinstance(before, Job):
            return _Forerunner(before, before.record.fixes) if before and before.record else None
        last: _Forerunner | None = getattr(self._this_thread, "last", None)
        if last and last.entry.video.path == before.segment.item.path:
            return last
        # Another worker has that file. What this one needs of it takes no model, and comes out the same.
        with suppress(RoadtellError, OSError), ExitStack() as stack:
            reader, file = _open(stack, before.segment.item.path)
            camera, size = self._camera_of(reader), (reader.width, reader.height)
            monitor = new_monitor(self._models(camera), *size, self._settings.traffic, self._limits)
            tail = read_tail(reader, monitor.rate_hz, monitor.pixels)
            return _Forerunner(Entry(_outline(before, reader, file, camera)), self._locate(before, camera)[1], tail)
        return None

    def _locate(self, job: Job, camera: Camera) -> tuple[str, Fixes | None, list[str]]:
        if camera != "road":
            return "", None, []
        segment = job.segment
        with self._finding_gps:
            gps_stamp = self._gps.stamp(*segment.item.where)
            fixes, notes = self._gps.fixes(*segment.item.where, segment.started, segment.duration_s)
        if fixes is None and job.saved and job.saved.record:
            fixes = job.saved.record.fixes  # the log has gone, and the footage is the same
        return gps_stamp, fixes, notes


def failure(path: str, camera: str, error: Exception) -> Entry:
    prefix = f"{locate(path)}: "
    if isinstance(error, RoadtellError | OSError):
        cause = (getattr(error, "strerror", None) or str(error)).removeprefix(prefix)
    else:
        logger.error("a fault in roadtell stopped the analysis of %s", path, exc_info=error)
        cause = f"internal error ({error!r})"
    return Entry(VideoResult(path=path, camera=camera, status="failed", message=prefix + cause))


def _open(stack: ExitStack, path: str) -> tuple[VideoReader, FileState]:
    stack.enter_context(on_disk(locate(path)))
    return stack.enter_context(VideoReader(path)), FileState.of(path)


def _outline(job: Job, reader: VideoReader, file: FileState, camera: Camera) -> VideoResult:
    return VideoResult(
        path=job.segment.item.path,
        camera=camera,
        status="ok",
        duration_s=rounded(reader.duration_s),
        width=reader.width,
        height=reader.height,
        recording=job.saved.video.recording if job.saved else stamp(file.head, job.name)[:12],
        started=job.segment.started.isoformat() if job.segment.started else None,
    )


def _tail_of(before: _Forerunner, rate_hz: float, pixels: int) -> Tail:
    if before.tail:
        return before.tail
    with suppress(RoadtellError), VideoReader(before.entry.video.path) as reader:
        return read_tail(reader, rate_hz, pixels)
    return Tail()
