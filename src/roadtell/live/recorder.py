"""Cuts a live camera into stretches that an output folder can hold: all their steps, and for a while their pictures."""

import logging
import math
import secrets
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime, timedelta

import av

from roadtell.analysis.lead_in import LEAD_S
from roadtell.analysis.review.clips import CLIP_FPS, CLIP_PIXELS
from roadtell.analysis.steps import Step
from roadtell.analysis.store.file_state import FileState
from roadtell.analysis.store.measurements import Measurements
from roadtell.analysis.store.records import Entry, Record
from roadtell.events.results import VideoResult, rounded
from roadtell.live.archive import LIVE, Saver, Stretch
from roadtell.live.monitor import Monitor
from roadtell.storage.stamps import stamp
from roadtell.video.clock import slot
from roadtell.video.display import Display
from roadtell.video.feed import Arrival
from roadtell.video.writer import open_writer, with_even_sides

logger = logging.getLogger(__name__)

_LONGEST_S, _SHORTEST_S, _RETRY_S = 180.0, 10.0, 30.0


class Recorder:
    def __init__(self, monitor: Monitor, saver: Saver, started: datetime) -> None:
        """`started` is when the watch's clock read 0."""
        self._monitor, self._saver, self._started = monitor, saver, started
        self._cuts_s: deque[float] = deque()  # another thread adds to these two
        self._trips_from_s: list[float] = []
        self._recent: deque[Step] = deque()
        self._open: _OpenStretch | None = None
        self._display: Display | None = None
        self._retry_s = -math.inf
        self.has_failed = False

    def cut_at(self, time_s: float, ends_trip: bool = False) -> None:
        """What has been seen is saved then, and not minutes later."""
        (self._trips_from_s if ends_trip else self._cuts_s).append(time_s)

    def add(self, arrival: Arrival, steps: list[Step]) -> None:
        """With the steps that it completed."""
        if arrival.time_s >= self._retry_s:
            self._guarded(lambda: self._add(arrival, steps), arrival.time_s)
        self._recent.extend(steps)
        while self._recent and arrival.time_s - self._recent[0].time_s > LEAD_S:
            self._recent.popleft()

    def pause(self) -> None:
        if own := self._open:
            self._guarded(lambda: self._close(own.last_s + 1 / CLIP_FPS, is_last=True), own.last_s)

    def _add(self, arrival: Arrival, steps: list[Step]) -> None:
        time_s, own = arrival.time_s, self._open
        trip = sum(from_s <= time_s for from_s in self._trips_from_s)
        if own and time_s - own.last_s > _SHORTEST_S:
            self.pause()
        elif own and (trip != own.trip or self._is_due(time_s, time_s - own.start_s)):
            self._close(time_s, is_last=False)
        if self._open is None:
            self._open = _OpenStretch(self._monitor, self._saver, self._started, rounded(time_s), trip)
            for step in self._recent:
                self._open.save(replace(step, time_s=min(rounded(step.time_s - time_s), -1e-3)))
        own = self._open
        if own.pictures == 0 or slot(time_s, CLIP_FPS) > slot(own.last_s, CLIP_FPS):
            self._display = self._display or Display(arrival.picture, arrival.pixel_aspect)
            own.write(with_even_sides(self._display.image(arrival.picture, CLIP_PIXELS)), max(time_s - own.start_s, 0))
            own.last_s, own.pictures = time_s, own.pictures + 1
        for step in steps:
            own.save(replace(step, time_s=max(rounded(step.time_s - own.start_s), 0.0), picture=own.pictures - 1))

    def _is_due(self, time_s: float, length_s: float) -> bool:
        if length_s < _SHORTEST_S or not (self._cuts_s and self._cuts_s[0] <= time_s):
            return length_s >= _LONGEST_S
        while self._cuts_s and self._cuts_s[0] <= time_s:
            self._cuts_s.popleft()
        return True

    def _close(self, end_s: float, is_last: bool) -> None:
        own, self._open = self._open, None
        assert own is not None
        self._saver.add(Stretch(own.close(end_s), own.start_s, own.trip, is_last))

    def _guarded(self, write: Callable[[], None], time_s: float) -> None:
        """A full disk does not stop the watch."""
        try:
            write()
        except (OSError, av.FFmpegError) as error:
            logger.error("%s: cannot be saved to (%s); trying again soon", self._saver.folder, error.strerror)
            self.has_failed, self._retry_s, own, self._open = True, time_s + _RETRY_S, self._open, None
            with suppress(OSError, av.FFmpegError):
                if own:
                    own.files.__exit__(type(error), error, None)


class _OpenStretch:
    def __init__(self, monitor: Monitor, saver: Saver, started: datetime, start_s: float, trip: int) -> None:
        assert monitor.measuring is not None
        self.start_s, self.last_s, self.trip, self.pictures = start_s, start_s, trip, 0
        self._monitor, self._started = monitor, (started + timedelta(seconds=start_s)).replace(microsecond=0)
        # A vehicle's clock may give the same time on another day.
        name = f"{self._started:%Y%m%d_%H%M%S}-{monitor.camera}-{secrets.token_hex(3)}"
        self._measurements, self._footage = Measurements(saver.folder, name, name), saver.scratch / f"{name}.mp4"
        with ExitStack() as files:
            self.save = files.enter_context(
                self._measurements.saving(monitor.measuring.labels, monitor.measuring.track_columns)
            )
            self.write = files.enter_context(open_writer(self._footage, CLIP_FPS, preset="ultrafast"))
            self.files = files.pop_all()

    def close(self, end_s: float) -> Entry:
        self.files.close()
        monitor, name = self._monitor, self._measurements.name
        assert monitor.measuring is not None
        video = VideoResult(
            path=name,
            camera=monitor.camera,
            duration_s=rounded(end_s - self.start_s),
            width=monitor.size[0],
            height=monitor.size[1],
            status="ok",
            recording=stamp(name)[:12],
            started=self._started.isoformat(),
        )
        start_s, last_s = self.start_s - monitor.origin_s, monitor.looked_s
        model, model_digest = monitor.settings.models[monitor.camera]
        return Entry(
            self._measurements.described(video, monitor.measuring, start_s, last_s),
            Record(
                number=0,
                file=FileState.of(str(self._footage)),
                settings=LIVE,
                model=model,
                model_digest=model_digest,
                scored=monitor.measuring.scored,
                picture_count=self.pictures,
                camera_was_given=True,
            ),
        )
