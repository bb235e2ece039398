"""One live camera's pictures through its monitor, on a thread of its own, with word of whatever is wrong with it."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from roadtell.analysis.steps import Step
from roadtell.analysis.unknown import MIN_READABLE_S
from roadtell.arrays import Image
from roadtell.live.monitor import Monitor, Notice
from roadtell.live.recorder import Recorder
from roadtell.report import wording
from roadtell.video.clock import slot
from roadtell.video.feed import Arrival, Feed
from roadtell.video.stillness import Stillness

logger = logging.getLogger(__name__)

STALLED, FROZEN = "no pictures are coming", "its picture is frozen"
_MAX_WAIT_S = 0.3  # of a picture for the models; with their own time, it is scored within half a second
_FROZEN_S = 10.0  # a sensor's noise alters even a still scene sooner, at the latest with a keyframe
_STALL_S, _COVERED_S, _DROPS_EVERY_S = 2.0, 1.0, 10.0


@dataclass
class Tally:
    """How well a camera was kept up with."""

    dropped: int = 0  # of the pictures that the models would have looked at
    delays: Counter[int] = field(default_factory=Counter)  # pictures scored, by hundredths of a second since they came

    def delay_s(self, share: float) -> float:
        """Within which that share of them were scored."""
        delays = dict(self.delays)  # another thread may be counting
        left = share * sum(delays.values())
        for hundredths in sorted(delays):
            if (left := left - delays[hundredths]) <= 0:
                return hundredths / 100
        return 0.0


class Lookout(threading.Thread):
    def __init__(
        self, feed: Feed, monitor: Monitor, recorder: Recorder | None, tell: Callable[[list[Notice]], None]
    ) -> None:
        super().__init__(name=f"roadtell-{monitor.camera}", daemon=True)
        self.feed, self.monitor, self.recorder, self._tell = feed, monitor, recorder, tell
        self.lock, self.stopping = threading.Lock(), threading.Event()  # the lock is for reading the monitor
        self.tally, self.time_s = Tally(), 0.0
        self.trouble: str | None = None  # why it cannot be judged, once that has lasted
        self.latest: tuple[Image, Step] | None = None
        self.error: Exception | None = None
        self._title = f"{feed.source.name} ({monitor.camera})"
        self._steady_s, self._drops_due_s, self._doubts = 0.0, -math.inf, set[str]()
        self._drops_told, self._stillness = 0, Stillness()
        self._counted_s = self._before_last_s = 0.0  # of what was dropped: counted, and from before the last picture

    def run(self) -> None:
        try:
            self._watch()
        except Exception as error:
            self.error = error
        finally:
            self._pause()

    def _watch(self) -> None:
        heard_s = math.inf
        while not self.stopping.is_set():
            has_ended = self.feed.has_ended
            if arrival := self.feed.take(0.1):
                if not self._is_frozen(arrival):
                    self._look_at(arrival)
                elif self.trouble != FROZEN:
                    self._stall(FROZEN)
                heard_s = time.monotonic()
            elif has_ended:
                return
            elif time.monotonic() - heard_s > _STALL_S and self.feed.source.kind != "file":
                heard_s = math.inf
                self._stall(STALLED)
            self._report_drops()

    def _is_frozen(self, arrival: Arrival) -> bool:
        """A camera that has hung, or a recorder that has lost it, goes on sending its last picture."""
        if self.feed.source.kind == "file":  # it is judged as `analyze` judges it
            return False
        return self._stillness.lasted_s(arrival.picture, arrival.time_s) >= _FROZEN_S and self.monitor.reason is None

    def _stall(self, cause: str) -> None:
        self.trouble = cause
        logger.warning("%s has stalled: %s", self._title, cause)
        self._pause()

    def _look_at(self, arrival: Arrival) -> None:
        monitor, looked_s = self.monitor, self.monitor.looked_s
        rate_hz = monitor.measuring.rate_hz if monitor.measuring else math.inf
        if time.monotonic() - arrival.arrived_s > max(_MAX_WAIT_S, 1 / rate_hz) and self.feed.has_more:
            self.feed.count_drop()
            if self.recorder and monitor.measuring:
                self.recorder.add(arrival, [])  # a clip can still have it
            return
        with self.lock:
            notices = monitor.update(arrival.picture, arrival.time_s, pixel_aspect=arrival.pixel_aspect)
            self.time_s = arrival.time_s
        if monitor.frame:
            self._before_last_s = self.feed.dropped_s
            if rate_hz < math.inf:
                self._count_drops(slot(monitor.looked_s, rate_hz) - slot(looked_s, rate_hz) - 1, rate_hz)
            self.tally.delays[math.ceil(100 * (time.monotonic() - arrival.arrived_s))] += 1
            self.latest = (monitor.frame.image, monitor.steps[-1]) if monitor.steps else self.latest
            self._tell(notices)
            self._report_trouble()
        if self.recorder:
            self.recorder.add(arrival, monitor.steps)

    def _count_drops(self, missed: int, rate_hz: float) -> None:
        """Of the moments that were missed, as many as drops explain. A camera may also be slow, or its link broken."""
        if missed > 0:
            dropped_s = self.feed.dropped_s
            self.tally.dropped += min(missed, math.ceil((dropped_s - self._counted_s) * rate_hz))
            self._counted_s = dropped_s

    def _pause(self) -> None:
        if measuring := self.monitor.measuring:
            self._count_drops(int((self.feed.dropped_s - self._before_last_s) * measuring.rate_hz), measuring.rate_hz)
        with self.lock:
            notices = self.monitor.finish()
        self._tell(notices)
        self._drops_due_s = -math.inf
        self._report_drops()
        if self.recorder:
            self.recorder.pause()

    def _report_trouble(self) -> None:
        reason, lasted_s = self.monitor.reason, self.time_s - self._steady_s
        if reason == self.trouble:
            self._steady_s = self.time_s
        elif lasted_s >= (_COVERED_S if reason else MIN_READABLE_S) or self.trouble in (STALLED, FROZEN):
            self.trouble, self._steady_s = reason, self.time_s
            if reason:
                logger.warning("%s cannot be judged: %s", self._title, reason)
            else:
                logger.info("%s is being judged again", self._title)
        for doubt in {*(self.monitor.measuring.doubts if self.monitor.measuring else ())} - self._doubts:
            self._doubts.add(doubt)
            logger.warning("%s: %s", self._title, doubt)

    def _report_drops(self) -> None:
        if (new := self.tally.dropped - self._drops_told) and time.monotonic() >= self._drops_due_s:
            logger.warning("%s: dropped %s to keep up", self._title, wording.count(new, "frame"))
            self._drops_told, self._drops_due_s = self.tally.dropped, time.monotonic() + _DROPS_EVERY_S
