"""One pass over a file: its pictures in display order, each with its time and number."""

import heapq
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

import av
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from roadtell.parallel import cores
from roadtell.video.clock import Clock, slot
from roadtell.video.container import DECODER_OPTIONS, SIZE_LIMIT, format_name, open_video, oversize, stated_duration_s
from roadtell.video.ending import is_cut_off
from roadtell.video.losses import Losses
from roadtell.video.unreferenced import without_unreferenced

if TYPE_CHECKING:
    Packet = av.Packet[VideoStream]
else:
    Packet = av.Packet

_DEFAULT_RATE_HZ = 25
_JOIN_GAP_S = 10.0  # in formats that can be joined end to end, a longer leap is a seam and not a pause
_MAX_PAUSE_S = 3600.0  # in the rest, a longer one is a corrupt timestamp
_REORDER_DEPTH = 16  # the most pictures that H.264 can hold back
_MAX_GROUP_PACKETS = 1000  # that are held while looking for the next keyframe
_SKIM_MARGIN_S = 1.0
_HD_PIXELS, _FULL_HD_PIXELS = 1280 * 720, 1920 * 1088


class Decoder:
    def __init__(
        self, path: Path, threads: int | None = None, opened: tuple[InputContainer, VideoStream] | None = None
    ) -> None:
        """What is `opened` already, such as a live stream, has `path` only for a name."""
        self._path = path
        self._container, self._stream = opened or open_video(path)
        self._format = format_name(self._container)
        self._codec = self._stream.cctx
        self._codec.options = dict(DECODER_OPTIONS)
        self._codec.thread_type = "AUTO"
        # With small pictures the models keep the other cores busy. Live, each further thread holds one back.
        is_large = self._codec.width * self._codec.height > (_FULL_HD_PIXELS if opened else _HD_PIXELS)
        self._codec.thread_count = threads or (min(cores(), 8) if is_large else min(max(cores() // 2, 1), 4))
        self._tick_s = float(self._stream.time_base or 0)
        self._packets_end_s = 0.0
        self._read_error: str | None = None
        self._has_leapt = False
        self.oversize: str | None = None  # why decoding has stopped, if its pictures have passed the limit
        self.wanted_s = 0.0  # `skimmed` goes by this

        rate_hz = float(self._stream.guessed_rate or self._stream.average_rate or _DEFAULT_RATE_HZ)
        self.clock = Clock(1 / rate_hz, _JOIN_GAP_S if self._format in ("mpegts", "mpeg") else _MAX_PAUSE_S)
        self.pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
        self.header_duration_s = stated_duration_s(self._container)
        # Only in these does a timestamp identify a picture without reading those before it.
        self.is_indexed = self._format in ("mov", "matroska")
        self._losses = Losses(self._format, self._stream, self.clock)

    def close(self) -> None:
        self._container.close()

    def pictures(
        self, rate_hz: float | None = None, packets: Iterable[Packet | None] | None = None
    ) -> Iterator[VideoFrame]:
        """Every picture, or the first in each slot of 1 / `rate_hz` seconds. `clock` describes the latest."""
        spare_s: list[float] = []  # a heap of timestamps that the decoder was allowed to skip
        last_slot = -1
        marked = self._marked(self.packets() if packets is None else packets, rate_hz, spare_s)
        for packet, is_spare in without_unreferenced(marked, self._codec) if packets is None else marked:
            # HEVC's "non-reference" pictures can still be referred to from a higher temporal layer.
            self._codec.skip_frame = "NONREF" if is_spare and self._codec.name == "h264" else "DEFAULT"
            for picture in self._decode(packet):
                stamp_s = self._stamp_s(picture)
                while spare_s and stamp_s is not None and spare_s[0] <= stamp_s:
                    if (skipped_s := heapq.heappop(spare_s)) < stamp_s:
                        self._tick(skipped_s)
                self._tick(stamp_s)
                this_slot = slot(self.clock.time_s, rate_hz) if rate_hz else self.clock.index
                if this_slot > last_slot:
                    last_slot = this_slot
                    yield picture
            if self.oversize:
                return
            while packet is None and spare_s:
                self._tick(heapq.heappop(spare_s))

    def skimmed(self) -> Iterator[Packet | None]:
        """Packets for `pictures`, less the groups that end well before `wanted_s`, which only advance the clock.

        It is slower than seeking and far quicker than decoding, needs no index, and keeps every picture's number.
        """
        ahead, is_passing = copy(self.clock), False
        for group, is_closed in self._groups():
            stamps_s = sorted(one.pts * self._tick_s for one in group if one.pts is not None and not one.is_discard)
            for stamp_s in stamps_s:
                ahead.tick(stamp_s)
            is_stamped = self._format != "avi" and len(stamps_s) == len(group)
            if is_closed and is_stamped and self.clock.index >= 0 and ahead.end_s < self.wanted_s - _SKIM_MARGIN_S:
                if not is_passing:
                    yield None  # the decoder gives up what it holds back
                    self._codec.flush_buffers()
                is_passing = self._has_leapt = True
                for stamp_s in stamps_s:
                    self.clock.tick(stamp_s)
                continue
            if is_passing and is_stamped:
                # Pictures that are shown before their keyframe refer to the group that was passed over.
                key = group[0].pts or 0
                for stamp_s in stamps_s[: sum((one.pts or 0) < key for one in group)]:
                    self.clock.tick(stamp_s)
                group = [one for one in group if (one.pts or 0) >= key]
            is_passing = False
            yield from group
        yield None

    def can_leap_to(self, time_s: float) -> bool:
        """Whether the clock would still be right there."""
        return self.is_indexed and time_s < _MAX_PAUSE_S

    def seek(self, stamp_s: float) -> bool:
        """To a keyframe near a raw timestamp, if that can be done."""
        try:
            self._container.seek(round(stamp_s / self._tick_s), stream=self._stream)
        except av.FFmpegError:
            return False
        self._has_leapt = True
        return True

    def pictures_from(self, stamp_s: float) -> Iterator[tuple[float, VideoFrame]]:
        """Pictures with their raw timestamps, from a keyframe near `stamp_s`. Only for an indexed file."""
        for packet in self.packets() if self.seek(stamp_s) else ():
            for picture in self._decode(packet):
                if (picture_s := self._stamp_s(picture)) is not None:
                    yield picture_s, picture
            if self.oversize:
                return

    def damage(self, is_file: bool = True, counts_pictures: bool = True) -> str | None:
        """Why it was read only in part, once `pictures` has run to its end. Packets left out spoil pictures too."""
        if cause := self.oversize or self._read_error:
            return f"reading stopped after {self.clock.end_s:.1f} s: {cause}"
        reached = self._packets_end_s, self._losses.reached_bytes
        if is_file and is_cut_off(self._path, self._container, self._stream, *reached):
            return f"the file is cut off after {self.clock.end_s:.1f} s"
        return self._losses.summary(self._path if is_file else None, not self._has_leapt) if counts_pictures else None

    def why_no_picture(self) -> str:
        """Some decoders forget a size that they refuse."""
        return self.oversize or f"not one picture could be decoded; they are damaged or too large ({SIZE_LIMIT})"

    def _marked(
        self, packets: Iterable[Packet | None], rate_hz: float | None, spare_s: list[float]
    ) -> Iterator[tuple[Packet | None, bool]]:
        """Each with whether its picture can be spared, in which case its timestamp goes on the heap."""
        may_skip = self.is_indexed and self._codec.name in ("h264", "hevc")
        recent_s: deque[float] = deque(maxlen=_REORDER_DEPTH)
        for packet in packets:
            is_spare = False
            if rate_hz and may_skip and packet is not None and packet.pts is not None and not packet.is_discard:
                packet_s = packet.pts * self._tick_s
                if is_spare := self._follows_another_in_its_slot(packet_s, recent_s, rate_hz):
                    heapq.heappush(spare_s, packet_s)
                recent_s.append(packet_s)
            yield packet, is_spare

    def _follows_another_in_its_slot(self, stamp_s: float, others_s: deque[float], rate_hz: float) -> bool:
        if self.clock.index < 0:  # slots are counted from the first picture, which has yet to come out
            return False
        earlier_s = max((other_s for other_s in others_s if other_s < stamp_s), default=None)
        origin_s = self.clock.origin_s
        return earlier_s is not None and slot(earlier_s - origin_s, rate_hz) == slot(stamp_s - origin_s, rate_hz)

    def packets(self) -> Iterator[Packet | None]:
        """The video's packets, then None to drain the decoder, even after an error."""
        try:
            for packet in self._container.demux():
                if self._format == "avi" and packet.stream_index == self._stream.index:
                    self._restamp(packet)  # type: ignore[arg-type]
                self._losses.see_any_packet(packet)
                # Sound can outlast the pictures, and the header's duration covers both.
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end_s = float((stamp + (packet.duration or 0)) * (packet.time_base or 0))
                    self._packets_end_s = max(self._packets_end_s, end_s)
                if packet.size and packet.stream_index == self._stream.index:
                    self._losses.see_packet(packet)
                    yield packet  # type: ignore[misc]
        except av.FFmpegError as error:
            self._read_error = error.strerror
        yield None

    def _restamp(self, packet: Packet) -> None:
        """FFmpeg times an AVI by counting the pictures that it finds. The index counts those that it missed too."""
        entries = self._stream.index_entries
        if packet.pos is not None and (place := bisect_right(entries, packet.pos, key=lambda entry: entry.pos)):
            indexed, counted = entries[place - 1].timestamp, packet.dts or 0
            packet.dts = max(indexed, counted)
            self._losses.is_suspect |= indexed > counted

    def _groups(self) -> Iterator[tuple[list[Packet], bool]]:
        """The packets up to each keyframe, and whether one does follow them."""
        group: list[Packet] = []
        for packet in self.packets():
            if group and (packet is None or packet.is_keyframe or len(group) == _MAX_GROUP_PACKETS):
                yield group, packet is not None and packet.is_keyframe
                group = []
            if packet is not None:
                group.append(packet)

    def _tick(self, stamp_s: float | None) -> None:
        self.clock.tick(stamp_s)
        self._losses.see_picture()

    def _decode(self, packet: Packet | None) -> list[VideoFrame]:
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            pictures = []
            self._losses.bad_pictures += self._losses.has_begun
        self.oversize = oversize(self._codec.width, self._codec.height)
        self._losses.bad_pictures += sum(picture.is_corrupt for picture in pictures)
        return [picture for picture in pictures if not oversize(picture.width, picture.height)]

    def _stamp_s(self, picture: VideoFrame) -> float | None:
        # AVI stores only decoding times, and FFmpeg's guesses at the others come out of order.
        stamp = picture.dts if self._format == "avi" else picture.pts
        return None if stamp is None else stamp * self._tick_s
