"""Notices the pictures that FFmpeg loses with no error, when it picks up the thread again after a damaged stretch.

A gap in time proves nothing, since cameras drop pictures and rates vary. Nor do bytes or packets that give no picture,
which may be padding or a header. A file that has both has lost something.
"""

import math
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.video.stream import VideoStream

from roadtell.video.clock import Clock

_GAP_INTERVALS = 1.5
_MAX_FRAMING_BYTES = 160  # between two packets, in the formats that store them whole and end to end
_END_TO_END = ("matroska", "flv")
_JOINABLE = ("mpegts", "mpeg", "flv", "ogg")
_RAW = ("h264", "hevc")
_BACK_S, _BACK_INTERVALS = 0.5, 8  # where FFmpeg guesses the decoding times, they can step back by less
_ZEROED = bytes(188)  # H.264 and HEVC escape every third zero, and a transport stream has a marker this often
_MAX_HOLES, _MAX_HOLE_BYTES = 200, 1 << 20  # that are looked into


class _Seen(NamedTuple):
    is_flagged: bool
    is_keyframe: bool
    is_seam: bool


class Losses:
    def __init__(self, format_name: str, stream: VideoStream, clock: Clock) -> None:
        self._format, self._clock, entries = format_name, clock, stream.index_entries
        self._has_picture_a_packet = stream.cctx.name in _RAW
        # A recording may begin between keyframes and still be whole. An index knows of one that is past recognising.
        self.has_begun = format_name == "avi" or (format_name == "mov" and len(entries) > 0 and entries[0].is_keyframe)
        # An AVI's length is held against it, to the picture, only if its index is not in order.
        is_unindexed = format_name == "avi" and (len(entries) == 0 or entries[-1].timestamp + 1 < stream.frames * 0.9)
        self._promised_s = float(stream.frames * (stream.time_base or 0)) if is_unindexed else 0.0
        self.bad_pictures, self.is_suspect = 0, False
        self.reached_bytes = 0
        self._holes: deque[tuple[int, int]] = deque(maxlen=_MAX_HOLES)  # the bytes across which time leapt
        self._position, self._is_in_hole = 0, False
        self._recent: deque[_Seen] = deque(maxlen=5)
        self._packets = self._pictures = 0
        self._first_stamp_s = self._last_stamp_s = self._decoding_s = math.nan
        self._late_s = self._shown_s = 0.0
        self._gap_s: float | None = None
        self._is_disordered = False

    def see_any_packet(self, packet: av.Packet[Any]) -> None:
        if packet.pos is None:
            return
        start = packet.pos
        if self._format in _END_TO_END and self.reached_bytes:
            self.is_suspect |= packet.pos - self.reached_bytes > _MAX_FRAMING_BYTES
            start = max(start, self.reached_bytes)  # packets that share a block share its position
        self.reached_bytes = max(start + packet.size, self.reached_bytes)

    def see_packet(self, packet: av.Packet[Any]) -> None:
        """One of the video's, in the order of the file."""
        tick_s = float(packet.time_base or 0)
        stamp_s, decoding_s = (math.nan if one is None else one * tick_s for one in (packet.pts, packet.dts))
        self.has_begun |= packet.is_keyframe
        if not self.has_begun or packet.is_discard:
            return
        step_s, self._decoding_s = decoding_s - self._decoding_s, decoding_s
        interval_s = self._clock.interval_s
        is_seam = step_s < -max(_BACK_S, _BACK_INTERVALS * interval_s) or step_s > self._clock.max_gap_s
        self._is_disordered |= is_seam and not (packet.is_keyframe and self._format in _JOINABLE)
        self._is_in_hole |= step_s > _GAP_INTERVALS * interval_s and not is_seam
        if self._format in ("mpegts", "mpeg") and packet.pos is not None:
            if self._is_in_hole:
                self._holes.append((self._position, packet.pos))
            self._position, self._is_in_hole = packet.pos, False
        self._promised_s = 0.0 if decoding_s + _GAP_INTERVALS * interval_s > self._promised_s else self._promised_s
        if math.isnan(self._first_stamp_s):
            self._first_stamp_s = stamp_s
        if is_seam or not stamp_s <= self._last_stamp_s:
            self._last_stamp_s = stamp_s
        # Pictures that are shown before the first keyframe refer to what came before the recording.
        self._packets += self._clock.index >= 0 or not stamp_s < self._first_stamp_s
        if self._format in _RAW and _ZEROED in bytes(packet):
            self.bad_pictures += 1
        self._weigh(_Seen(packet.is_corrupt, packet.is_keyframe, is_seam))

    def see_picture(self) -> None:
        """The one that the clock has just been given."""
        clock = self._clock
        self._pictures += 1
        if clock.index == 0 and clock.origin_s - self._first_stamp_s > clock.interval_s / 2 and self._format != "avi":
            self._late_s = clock.origin_s - self._first_stamp_s
        if self._gap_s is None and clock.time_s - self._shown_s > _GAP_INTERVALS * clock.interval_s:
            self._gap_s = self._shown_s
        self._shown_s = clock.time_s

    def summary(self, path: Path | None, saw_all: bool) -> str | None:
        """Once it has ended. Unless this `saw_all` of its pictures, only what is plainly damaged counts."""
        found = []
        if count := self.bad_pictures or sum(one.is_flagged for one in [*self._recent][-2:]):
            found.append(f"{count} of its pictures {'is' if count == 1 else 'are'} damaged")
        is_suspect = self.is_suspect or self._lacks_pictures
        if saw_all and (found or is_suspect or self._promised_s or (path and self._has_zeroed_hole(path))):
            found += self._gaps()
        if self._is_disordered:
            found.append("its timestamps are out of order, so times may be wrong")
        elif found and self._format in ("avi", *_RAW):
            found.append("its pictures have no timestamps of their own, so times may be wrong")
        return "; ".join(found) or None

    @property
    def _lacks_pictures(self) -> bool:
        return self._has_picture_a_packet and self._packets > self._pictures

    def _gaps(self) -> list[str]:
        clock = self._clock
        gaps = [f"its first {self._late_s:.1f} s are lost, and times count from there"] if self._late_s else []
        if self._gap_s is not None:
            gaps.append(f"pictures are missing after {self._gap_s:.1f} s")
        elif self._promised_s or (self._format == "avi" and self._lacks_pictures):
            gaps.append("pictures are missing")
        elif self._last_stamp_s - clock.origin_s > clock.end_s - clock.interval_s / 2 and self._format != "avi":
            gaps.append(f"pictures are missing after {clock.end_s:.1f} s")
        return gaps

    def _has_zeroed_hole(self, path: Path) -> bool:
        """A transport stream's counter has four bits, so it misses one loss in sixteen."""
        with path.open("rb") as file:
            for start, end in self._holes:
                file.seek(start)
                if _ZEROED in file.read(min(max(end - start, 0), _MAX_HOLE_BYTES)):
                    return True
        return False

    def _weigh(self, seen: _Seen) -> None:
        """A transport stream's packet is flagged where its counter jumps, as it also does at a join."""
        self._recent.append(seen)
        if len(self._recent) > 2 and self._recent[-3].is_flagged:
            if not any(one.is_keyframe for one in self._recent):
                self.bad_pictures += 1
            elif not any(one.is_seam for one in self._recent):
                self.is_suspect = True
