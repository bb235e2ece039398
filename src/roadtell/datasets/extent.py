"""A video's length and size, found without decoding it, to check its labels against."""

from dataclasses import dataclass
from pathlib import Path

import av

from roadtell.errors import RoadtellError
from roadtell.video.container import open_video, stated_duration_s


@dataclass(frozen=True)
class Extent:
    """Zero stands for unknown."""

    pictures: int = 0
    duration_s: float = 0.0
    width: int = 0
    height: int = 0


def read_extent(path: Path) -> Extent:
    """Pictures are counted if the header does not give them. A fault gives zeros: whoever decodes it reports that."""
    try:
        container, stream = open_video(path)
        with container:
            pictures = stream.frames or sum(packet.size > 0 for packet in container.demux(stream))
            duration_s = stated_duration_s(container)
            if not duration_s and stream.average_rate:
                duration_s = float(pictures / stream.average_rate)
            return Extent(pictures, duration_s, stream.cctx.width, stream.cctx.height)
    except RoadtellError, av.FFmpegError:
        return Extent()
