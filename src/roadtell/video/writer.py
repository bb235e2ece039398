"""Writing H.264 video, which never has sound."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from os import PathLike
from pathlib import Path

import av
import cv2

from roadtell.arrays import Image
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path

_TICK_S = Fraction(1, 90_000)


def write_video(
    path: str | PathLike[str], frames: Iterable[Image], fps: float, *, crf: int = 23, preset: str = "veryfast"
) -> None:
    """Encode BGR images atomically, at a constant rate, in the container that the suffix names.

    `crf` is x264's quality, from 0 (best) to 51; 6 more halves the size. A slower `preset` gives a smaller file.
    """
    with open_writer(Path(path), fps, crf=crf, preset=preset) as write:
        for image in frames:
            write(image, None)


@contextmanager
def open_writer(
    path: Path, fps: float, *, crf: int = 23, preset: str = "veryfast"
) -> Iterator[Callable[[Image, float | None], None]]:
    """Yield a function that takes an image and its time, or None throughout for a constant rate."""
    rate, count = Fraction(fps).limit_denominator(1001), 0
    kind = "mp4" if path.suffix == ".mp4" else None
    with atomic_path(path, keeps_suffix=not kind) as scratch, av.open(scratch, "w", kind) as container:
        stream = container.add_stream("libx264", rate, {"crf": str(crf), "preset": preset})
        stream.cctx.thread_type = "AUTO"  # the default splits each picture, and takes a third longer

        def write(image: Image, time_s: float | None) -> None:
            nonlocal count
            time_base = 1 / rate if time_s is None else _TICK_S
            if count == 0:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
                # Halved colour planes, which every player takes, need even sides.
                stream.cctx.pix_fmt = "yuv444p" if stream.cctx.width % 2 or stream.cctx.height % 2 else "yuv420p"
                stream.cctx.time_base = time_base
            if stream.cctx.pix_fmt == "yuv420p" and not (image.shape[0] % 2 or image.shape[1] % 2):
                # OpenCV converts several times as fast as the encoder would.
                planes: Image = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
                picture = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
            else:
                picture = av.VideoFrame.from_ndarray(image, "bgr24")
            picture.pts, picture.time_base = count if time_s is None else round(time_s / time_base), time_base
            container.mux(stream.encode(picture))
            count += 1

        yield write
        if count == 0:
            raise RoadtellError(f"{path}: there are no pictures to write")
        container.mux(stream.encode())


def with_even_sides(image: Image) -> Image:
    """Browsers play no others."""
    return image[: max(image.shape[0] & ~1, 1), : max(image.shape[1] & ~1, 1)]
