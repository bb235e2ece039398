"""Writing H.264 video."""

from collections.abc import Iterable
from fractions import Fraction
from os import PathLike
from pathlib import Path

import av

from roadtell.arrays import Image
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path


def write_video(
    path: str | PathLike[str], frames: Iterable[Image], fps: float, *, crf: int = 23, preset: str = "veryfast"
) -> None:
    """Encode BGR images atomically, at a constant rate, in the container that the suffix names.

    `crf` is x264's quality, from 0 (best) to 51; 6 more halves the size. A slower `preset` gives a smaller file.
    """
    path = Path(path)
    rate = Fraction(fps).limit_denominator(1001)
    with atomic_path(path) as scratch, av.open(f"file:{scratch}", "w") as container:
        stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": preset})
        index = -1
        for index, image in enumerate(frames):
            if index == 0:
                stream.height, stream.width = image.shape[:2]
                # Halved colour planes, which every player takes, need even sides.
                stream.pix_fmt = "yuv444p" if stream.width % 2 or stream.height % 2 else "yuv420p"
            picture = av.VideoFrame.from_ndarray(image, "bgr24")
            picture.pts, picture.time_base = index, 1 / rate
            container.mux(stream.encode(picture))
        if index < 0:
            raise RoadtellError(f"{path}: there are no pictures to write")
        container.mux(stream.encode())
