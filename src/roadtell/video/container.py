"""Opening a video file, and nothing else that it may name."""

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
SIZE_LIMIT = f"the limit is as many pixels as {MAX_PICTURE_SIZE[0]}x{MAX_PICTURE_SIZE[1]}"
# The decoder refuses before it allocates. It counts a picture with its padding, hence the tenth.
DECODER_OPTIONS = {"max_pixels": str(MAX_PICTURE_PIXELS * 11 // 10)}

# FFmpeg picks a format by content, and its playlist formats open whatever files and addresses they list.
SELF_CONTAINED_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,nut,dhav,ivf,h264,hevc,m4v,yuv4mpegpipe,gif"
_UNSET_YEAR = 2000  # a clock that was never set reads 1904, 1970 or this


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


def oversize(width: int, height: int) -> str | None:
    """Why pictures of this size are refused, if they are."""
    return f"its pictures are {width}x{height}, and {SIZE_LIMIT}" if width * height > MAX_PICTURE_PIXELS else None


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
    if cause := oversize(stream.cctx.width, stream.cctx.height):
        raise RoadtellError(f"{path}: {cause}")
    return stream
