"""Whether a video file ends where it was meant to."""

import re
import uuid
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from roadtell.video.container import format_name

_DURATION_SLACK_S = 0.5
_HEAD_BYTES, _TAIL_BYTES = 4096, 16 << 20
_FRAGMENT = re.compile(rb"moof....mfhd", re.DOTALL)
_ZEROED = bytes(256)
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_PROPERTIES = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_TRANSPORT_PACKET_BYTES, _TRANSPORT_SYNC = 188, b"\x47"


def is_cut_off(path: Path, container: InputContainer, stream: VideoStream, end_s: float, end_bytes: int) -> bool:
    """Whether a file whose packets, of any stream, ended at `end_s` and `end_bytes` was meant to be longer.

    Picture counts in headers are no guide: an edit list or a dropped picture makes them wrong in a whole file.
    """
    promised_s = 0.0
    match kind := format_name(container):
        case "mov":
            entries = stream.index_entries
            is_short = len(entries) > 0 and entries[-1].pos + entries[-1].size > path.stat().st_size
            # FFmpeg takes a damaged fragment for the end.
            return is_short or bool(_FRAGMENT.search(_read(path, end_bytes, _TAIL_BYTES)))
        case "mpegts":
            return _ends_inside_transport_packet(path)
        case "avi":
            promised_s = float(stream.frames * (stream.time_base or 0))
        case "matroska" | "flv":
            promised_s = ((container.duration or 0) + min(container.start_time or 0, 0)) / av.time_base
    if promised_s > end_s + _DURATION_SLACK_S or _stated_bytes(path, kind) > path.stat().st_size:
        return True
    is_a_little_short = promised_s > end_s + 1.5 / float(stream.guessed_rate or 1)
    return is_a_little_short and _ZEROED in _read(path, end_bytes, _TAIL_BYTES)


def _stated_bytes(path: Path, kind: str) -> int:
    """0 if the header leaves it open, which a writer that cannot seek does by setting every bit."""
    head = _read(path, 0, _HEAD_BYTES)
    if kind == "avi":
        return 0 if head[4:8] == b"\xff" * 4 else int.from_bytes(head[4:8], "little")
    if kind == "asf":
        return int.from_bytes(head.partition(_ASF_PROPERTIES)[2][24:32], "little")
    if kind == "matroska" and (rest := head.partition(_MATROSKA_SEGMENT)[2]):
        length = 9 - rest[0].bit_length()
        every_bit = (1 << 7 * length) - 1
        size = int.from_bytes(rest[:length]) & every_bit
        return 0 if size == every_bit else len(head) - len(rest) + length + size
    return 0


def _ends_inside_transport_packet(path: Path) -> bool:
    """Some cameras append a GPS log to a transport stream, so an odd size alone proves nothing."""
    size = path.stat().st_size
    return _read(path, 0, 1) == _read(path, size - size % _TRANSPORT_PACKET_BYTES, 1) == _TRANSPORT_SYNC


def _read(path: Path, start: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(count)
