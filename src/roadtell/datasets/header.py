"""A video's length and size, found without decoding it, to check its labels against."""

from dataclasses import dataclass
from pathlib import Path

import av

from roadtell.errors import RoadtellError
from roadtell.video.container import open_video


@dataclass(frozen=True)
class Header:
    """Zero stands for unknown."""

    pictures: int = 0
    duration_s: float = 0.0
    width: int = 0
    height: int = 0


def read_header(path: Path) -> Header:
    """A video that cannot be opened gives zeros: whoever decodes it reports that."""
    try:
        container, stream = open_video(path)
        with container:
            pictures = stream.frames or sum(packet.size > 0 for packet in container.demux(stream))
            duration_s = (container.duration or 0) / av.time_base
            if not duration_s and stream.average_rate:
                duration_s = float(pictures / stream.average_rate)
            return Header(pictures, duration_s, stream.cctx.width, stream.cctx.height)
    except RoadtellError, av.FFmpegError:
        return Header()
