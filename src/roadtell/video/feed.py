"""A live source's pictures as they arrive. What a slow consumer would get late is dropped."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue

from av.format import Flags
from av.video.frame import VideoFrame

from roadtell.errors import RoadtellError
from roadtell.storage.paths import locate
from roadtell.video.decoder import Decoder, Packet
from roadtell.video.pacing import Pace, SteeredClock
from roadtell.video.sources import LoginError, Source

logger = logging.getLogger(__name__)

_MAX_WAIT_S = 1.0  # of a packet for the decoder, and of a picture for its consumer
_FIRST_TRY_S, _LEAST_PAUSE_S, _MOST_PAUSE_S = 10.0, 0.25, 2.0
_CATCHING_UP = 1.2
_NO_TIMESTAMPS = Flags.no_timestamps.value


@dataclass(frozen=True)
class Arrival:
    picture: VideoFrame
    pixel_aspect: float
    time_s: float  # a camera's is from when the watch began, and a recording's is its own
    arrived_s: float  # by `time.monotonic`


class Feed:
    """Reads and decodes on threads of its own. A stream that breaks is opened again, for `retry_s` if that is given."""

    def __init__(self, source: Source, retry_s: float | None = None) -> None:
        self.source, self._retry_s = source, retry_s
        self.dropped_s, self._interval_s = 0.0, 0.0  # of footage
        self.has_ended = False
        self.error: Exception | None = None  # why it ended, unless it was read whole
        self._is_recording = source.kind in ("file", "pipe")  # it keeps its own clock, and is not opened again
        self._pictures: deque[Arrival] = deque()
        self._changed, self._reading, self._stopping = threading.Condition(), threading.Event(), threading.Event()
        self._clock, self._origin_s, self._has_pictures = SteeredClock(), 0.0, False
        self._thread = threading.Thread(target=self._run, name="roadtell-decode", daemon=True)

    def peek(self, is_wanted: Callable[[Arrival], bool]) -> Arrival | None:
        """Before `begin`: the first such picture, or None if the source ends. A recording then waits there."""
        self._play()
        while arrival := self.take(math.inf):
            if is_wanted(arrival):
                if self._is_recording:
                    self._reading.clear()
                    with self._changed:
                        self._pictures.appendleft(arrival)
                break
        return arrival

    def begin(self, origin_s: float) -> None:
        with self._changed:
            waiting = (replace(one, arrived_s=origin_s) for one in self._pictures)
            self._pictures, self._origin_s, self.dropped_s = deque(waiting if self._is_recording else ()), origin_s, 0
        self._play()

    def take(self, timeout_s: float) -> Arrival | None:
        """None if there is none in that time, or the source has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._pictures or self.has_ended, min(timeout_s, threading.TIMEOUT_MAX))
            self._drop_late()
            if not self._pictures:
                return None
            arrival = self._pictures.popleft()
        return arrival if self._is_recording else replace(arrival, time_s=max(arrival.time_s - self._origin_s, 0))

    @property
    def has_more(self) -> bool:
        return bool(self._pictures)

    def count_drop(self) -> None:
        with self._changed:
            self.dropped_s += self._interval_s

    def close(self) -> None:
        self._stopping.set()
        self._reading.set()
        if self._thread.is_alive():
            self._thread.join(1.0)  # one that is opening an address cannot be interrupted

    def _play(self) -> None:
        self._reading.set()
        if self._thread.ident is None:
            self._thread.start()

    def _drop_late(self) -> None:
        oldest_s = time.monotonic() - _MAX_WAIT_S
        while len(self._pictures) > 1 and self._pictures[0].arrived_s < oldest_s and self._reading.is_set():
            self._pictures.popleft()
            self.count_drop()

    def _run(self) -> None:
        try:
            self._keep_connected()
        except Exception as error:
            self.error = error
        with self._changed:
            self.has_ended = True
            self._changed.notify_all()

    def _keep_connected(self) -> None:
        lost_s, pause_s, said, has_worked = time.monotonic(), _LEAST_PAUSE_S, "", False
        while not self._stopping.is_set():
            self._has_pictures = False
            try:
                return self._decode()
            except RoadtellError as error:
                if self._has_pictures:
                    lost_s, pause_s, said, has_worked = time.monotonic(), _LEAST_PAUSE_S, "", True
                patience_s = self._retry_s if self._retry_s is not None else math.inf if has_worked else _FIRST_TRY_S
                is_hopeless = self._is_recording or (isinstance(error, LoginError) and not has_worked)
                if is_hopeless or time.monotonic() + pause_s - lost_s > patience_s:
                    raise
                if str(error) != said:
                    logger.warning("%s; trying again", said := str(error))
            self._stopping.wait(pause_s)
            pause_s = min(2 * pause_s, _MOST_PAUSE_S)
        return None

    def _decode(self) -> None:
        """One connection. It returns only if it is stopped, or a recording has been read whole."""
        source = self.source
        container, stream = source.open()
        decoder = Decoder(locate(source.name), opened=(container, stream))
        is_stamped = not (container.format.flags & _NO_TIMESTAMPS or "jpeg" in container.format.name)
        is_finite = source.kind == "file" or (source.kind == "stream" and bool(decoder.header_duration_s))
        self._is_recording, self._interval_s = self._is_recording or is_finite, decoder.clock.interval_s
        is_paced = source.kind == "pipe" or (source.is_over_http and is_stamped)  # HLS comes in bursts
        pace = Pace(1 if is_finite else _CATCHING_UP, decoder.clock.interval_s) if is_finite or is_paced else None
        line, closing = _Line(self), threading.Event()
        reader = threading.Thread(
            target=self._read, args=(decoder, pace, line, closing), name="roadtell-read", daemon=True
        )
        reader.start()
        self._clock.reconnect()
        try:
            for picture in decoder.pictures(packets=line.in_time(self._stopping)):
                time_s = decoder.clock.time_s
                if not self._is_recording:
                    time_s = self._clock.time_s(time_s if is_stamped else line.arrived_s, line.arrived_s)
                self._offer(Arrival(picture, decoder.pixel_aspect, time_s, line.arrived_s))
            if self._stopping.is_set():
                return
            if decoder.oversize or not self._has_pictures:
                raise RoadtellError(f"{source.name}: {decoder.why_no_picture()}")
            if not self._is_recording:
                raise RoadtellError(f"{source.name}: the {'stream' if source.kind == 'stream' else 'camera'} stopped")
            if damage := decoder.damage(is_file=source.kind == "file", counts_pictures=not line.has_skipped):
                raise RoadtellError(f"{source.name}: {damage}")
        finally:
            closing.set()
            reader.join(0.5)
            if not reader.is_alive():  # or it is inside FFmpeg, waiting for a pipe
                decoder.close()

    def _read(self, decoder: Decoder, pace: Pace | None, line: _Line, closing: threading.Event) -> None:
        try:
            for packet in decoder.packets():
                if pace and not self._reading.is_set():
                    self._reading.wait()
                    pace.restart()
                arrived_s = time.monotonic()
                if packet is not None and pace:
                    stamp_s = None if packet.dts is None else float(packet.dts * (packet.time_base or 0))
                    arrived_s = pace.due_s(stamp_s, arrived_s)
                if packet is None or closing.wait(max(arrived_s - time.monotonic(), 0)):
                    break
                line.packets.put((packet, arrived_s))
        finally:
            line.packets.put(None)

    def _offer(self, arrival: Arrival) -> None:
        if not (self._has_pictures or self._is_recording):
            logger.info("Connected to %s", self.source.name)
        with self._changed:
            self._has_pictures = True
            self._pictures.append(arrival)
            self._drop_late()
            self._changed.notify_all()


class _Line:
    """The packets that wait for the decoder. Once one is late, all are left out up to a keyframe in good time."""

    def __init__(self, feed: Feed) -> None:
        self.packets: SimpleQueue[tuple[Packet, float] | None] = SimpleQueue()
        self.arrived_s, self.has_skipped = 0.0, False
        self._feed = feed

    def in_time(self, stopping: threading.Event) -> Iterator[Packet | None]:
        is_skipping = False
        while not stopping.is_set():
            try:
                if (waiting := self.packets.get(timeout=0.2)) is None:
                    break
            except Empty:
                continue
            packet, arrived_s = waiting
            is_late = time.monotonic() - arrived_s > _MAX_WAIT_S / (3 if is_skipping else 1)
            if is_skipping := is_late or (is_skipping and not packet.is_keyframe):
                self.has_skipped = True
                self._feed.count_drop()
            else:
                self.arrived_s = arrived_s
                yield packet
        yield None
