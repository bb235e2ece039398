"""One video through its camera's monitor, with its steps, scores and tracks streamed to disk."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from tqdm import tqdm

from roadtell.analysis import road_monitor
from roadtell.analysis.cabin_monitor import CabinModels, CabinMonitor
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.lead_in import Tail
from roadtell.analysis.sameness import HEAD_PICTURES, start_of_next
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.settings import Settings
from roadtell.analysis.steps import Step
from roadtell.analysis.store.measurements import AnyMonitor, Measurements
from roadtell.events.results import VideoResult, rounded
from roadtell.events.thresholds import Thresholds
from roadtell.gps.fixes import Fixes
from roadtell.runtime.device import Device
from roadtell.video.frame import Frame
from roadtell.video.reader import VideoReader
from roadtell.workers.local import raise_if_stopped

Models = road_monitor.RoadModels | CabinModels


@dataclass(frozen=True)
class Before:
    """The file that a video carries on from."""

    tail: Callable[[float, int], Tail]  # its last pictures, at this rate and size
    duration_s: float
    named_s: float  # when the video starts by its clock, going by their names
    fixes: Fixes | None


class Pass:
    """Feeds a monitor the lead-in and then the video, on a clock that starts near 0 as every monitor expects."""

    def __init__(self, path: str, reader: VideoReader, folder: Path, names: tuple[str, str], progress: bool) -> None:
        """`names` are those of the tables and of the step file, without their suffixes."""
        self.path, self.reader = path, reader
        self._files, self._progress = Measurements(folder, *names), progress
        self.before: Before | None = None
        self.follows_s: float | None = None  # when the video starts, by the clock of the file before it
        self.tail = Tail()
        self._lead_s = self._last_s = 0.0
        self._picture = -1

    def frames(self, rate_hz: float, pixels: int) -> Iterator[Frame]:
        own, lead = self.tail.keeping(self._with_progress(self.reader.frames(rate_hz, pixels))), []
        if self.before and (tail := self.before.tail(rate_hz, pixels)).frames:
            head = list(islice(own, HEAD_PICTURES))
            self.follows_s = rounded(start_of_next([*tail.frames], self.before.duration_s, self.before.named_s, head))
            lead = [*tail.before(self.follows_s), *head]
            self._lead_s = math.ceil(-lead[0].time_s)  # whole seconds, so that the steps fall as they would without it
        for frame in chain(lead, own):
            raise_if_stopped()
            self._last_s, self._picture = frame.time_s, frame.index
            yield replace(frame, time_s=frame.time_s + self._lead_s)

    def gps_speed_mps(self, fixes: Fixes | None) -> float:
        """At the latest picture."""
        if self._last_s < 0 and self.before and self.follows_s is not None:
            return self.before.fixes.speed_at(self._last_s + self.follows_s) if self.before.fixes else math.nan
        return fixes.speed_at(self._last_s) if fixes else math.nan

    @contextmanager
    def saving(self, monitor: AnyMonitor) -> Iterator[Callable[[list[Step]], None]]:
        with self._files.saving(monitor.labels, monitor.track_columns) as append:

            def save(steps: list[Step]) -> None:
                for step in steps:
                    append(replace(step, time_s=rounded(step.time_s - self._lead_s) + 0.0, picture=self._picture))

            yield save

    def result(self, monitor: AnyMonitor, doubts: list[str]) -> VideoResult:
        reader = self.reader
        notes = [*filter(None, [reader.damage]), *doubts, *monitor.doubts]
        video = VideoResult(
            path=self.path,
            camera=monitor.camera,
            duration_s=rounded(reader.duration_s),
            width=reader.width,
            height=reader.height,
            status="partial" if reader.damage else "ok",
            message=f"{reader.path}: {'; '.join(notes)}" if notes else None,
        )
        return self._files.described(video, monitor, self._lead_s, self._last_s + self._lead_s)

    def _with_progress(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        total_s = self.reader.header_duration_s or None
        with tqdm(
            desc=self.reader.path.name,
            total=total_s,
            bar_format="{l_bar}{bar}| {n:.0f}/{total:.0f} s, {remaining} left" if total_s else "{desc}: {n:.0f} s",
            disable=None if self._progress else True,  # None: only on a terminal
            leave=False,
        ) as bar:
            for frame in frames:
                yield frame
                bar.update(min(frame.time_s, total_s or math.inf) - bar.n)


def load_models(settings: Settings, camera: str, device: Device) -> Models:
    if camera == "road":
        return road_monitor.RoadModels.load(settings.road_model, settings.detector, settings.given is None, device)
    return CabinModels.load(settings.cabin(device), settings.detector, settings.driver_side, settings.traffic)


def new_monitor(models: Models, width: int, height: int, traffic: Traffic, limits: Thresholds) -> AnyMonitor:
    if isinstance(models, CabinModels):
        return CabinMonitor(models, width, height)
    return road_monitor.RoadMonitor(models, width, height, traffic, limits)


def measure(
    one: Pass, monitor: AnyMonitor, given: GivenTracks | None, fixes: Fixes | None, notes: list[str]
) -> VideoResult:
    reader, given = one.reader, given if monitor.camera == "road" else None
    with one.saving(monitor) as save:
        for frame in one.frames(monitor.rate_hz, monitor.pixels):
            save(monitor.update(frame, given.at(frame.index) if given else None, one.gps_speed_mps(fixes)))
        # Still inside the block, so that a failure here leaves no tables behind.
        doubts = given.doubts(reader.picture_count, reader.width, reader.height) if given else []
        return replace(one.result(monitor, doubts + notes), gps=fixes.source if fixes else None)
