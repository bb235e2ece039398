"""Opening a video file, and telling whether all of it is there."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from roadtell.errors import RoadtellError
from roadtell.storage.paths import is_remote

MAX_PICTURE_SIZE = (8192, 4320)
MAX_PICTURE_PIXELS = MAX_PICTURE_SIZE[0] * MAX_PICTURE_SIZE[1]
# Stops the decoder allocating for an absurd header. Loose, so that a merely large picture gets our own message.
DECODER_OPTIONS = {"max_pixels": str(4 * MAX_PICTURE_PIXELS)}

# FFmpeg picks a format by content, and its playlist formats open whatever files and addresses they list.
SELF_CONTAINED_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,nut,dhav,ivf,h264,hevc,m4v,yuv4mpegpipe,gif"
_DURATION_SLACK_S = 0.5
_UNSET_YEAR = 2000  # a clock that was never set reads 1904, 1970 or this
_TRANSPORT_PACKET_BYTES = 188
_TRANSPORT_SYNC = b"\x47"


def open_video(path: Path) -> tuple[InputContainer, VideoStream]:
    """The file and its main video stream. The caller closes the file."""
    container = _open(path)
    try:
        return container, main_stream(path, container)
    except RoadtellError:
        container.close()
        raise


def read_header(path: Path) -> tuple[float, datetime | None]:
    """How long a video says that it is, or 0, and when it says that it was made, without decoding any of it."""
    container, _ = open_video(path)
    with container:
        made = None
        with suppress(KeyError, ValueError):
            # It is marked as UTC, but dashcams write their own clock there.
            made = datetime.fromisoformat(container.metadata["creation_time"]).replace(tzinfo=None, microsecond=0)
        return stated_duration_s(container), made if made and made.year > _UNSET_YEAR else None


def stated_duration_s(container: InputContainer) -> float:
    return max(container.duration or 0, 0) / av.time_base


def format_name(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def check_picture_size(path: Path | str, width: int, height: int) -> None:
    if width * height > MAX_PICTURE_PIXELS:
        limit = "x".join(map(str, MAX_PICTURE_SIZE))
        raise RoadtellError(f"{path}: its pictures are {width}x{height}, and the limit is as many pixels as {limit}")


def is_cut_off(path: Path, container: InputContainer, stream: VideoStream, end_s: float) -> bool:
    """Whether a file whose packets, of any stream, ended at `end_s` was meant to be longer.

    Picture counts in headers are no guide: an edit list or a dropped picture makes them wrong in a whole file.
    """
    match format_name(container):
        case "mov":
            entries = stream.index_entries
            return len(entries) > 0 and entries[-1].pos + entries[-1].size > path.stat().st_size
        case "mpegts":
            return _ends_inside_transport_packet(path)
        case "avi":
            promised_s = float(stream.frames * (stream.time_base or 0))
        case "matroska" | "flv":
            promised_s = ((container.duration or 0) + min(container.start_time or 0, 0)) / av.time_base
        case _:
            return False
    return promised_s > end_s + _DURATION_SLACK_S


def _open(path: Path) -> InputContainer:
    try:
        if not path.is_file():
            raise RoadtellError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error
    if not start:
        raise RoadtellError(f"{path}: the file is empty")
    options = {"format_whitelist": SELF_CONTAINED_FORMATS, "protocol_whitelist": "file", **DECODER_OPTIONS}
    try:
        # Given as a Path, a name with a colon is not taken for a protocol.
        return av.open(path.open("rb") if is_remote(path) else path, "r", options=options)
    except av.FFmpegError as error:
        if start[4:] == b"ftyp":
            raise RoadtellError(f"{path}: its index is missing or damaged, as when a recording is cut off") from error
        raise RoadtellError(f"{path}: not a video in a format that roadtell reads") from error
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error


def main_stream(path: Path | str, container: InputContainer) -> VideoStream:
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise RoadtellError(f"{path}: the file has no video stream")
    streams = [stream for stream in streams if stream.cctx is not None]
    if not streams:
        raise RoadtellError(f"{path}: there is no decoder for its video codec")
    # Cameras store previews and rear views beside the front view, never larger than it.
    stream = max(streams, key=lambda stream: stream.cctx.width * stream.cctx.height)
    check_picture_size(path, stream.cctx.width, stream.cctx.height)
    return stream


def _ends_inside_transport_packet(path: Path) -> bool:
    """Some cameras append a GPS log to a transport stream, so an odd size alone proves nothing."""
    size = path.stat().st_size
    with path.open("rb") as file:
        first = file.read(1)
        file.seek(size - size % _TRANSPORT_PACKET_BYTES)
        return first == file.read(1) == _TRANSPORT_SYNC
