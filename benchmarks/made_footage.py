"""Real clips, encoded again as a dashcam would: no B-pictures, a keyframe each second, and a high bit rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from roadtell.video.reader import VideoReader


@dataclass(frozen=True)
class Mode:
    width: int
    height: int
    fps: int
    mbit_s: float
    codec: str = "libx264"


SMALL, FULL_HD, ULTRA_HD = Mode(640, 360, 15, 1.5), Mode(1920, 1080, 30, 15), Mode(3840, 2160, 30, 45, "libx265")


def pictures(clips: Sequence[Path], mode: Mode) -> Iterator[np.ndarray]:
    """The clips end to end for ever, with grain so that they cost what a camera's would."""
    grain = np.random.default_rng(0).integers(0, 7, (7, mode.height, mode.width, 3), np.uint8)
    for clip in cycle(clips):
        with VideoReader(clip) as reader:
            for frame in reader.frames(mode.fps if mode.fps < 30 else None):
                yield cv2.add(cv2.resize(frame.image, (mode.width, mode.height)), grain[frame.index % len(grain)])


def write_footage(path: Path, clips: Sequence[Path], mode: Mode, seconds: int) -> None:
    options = {"preset": "veryfast", "bf": "0", "g": str(mode.fps)}
    if mode.codec == "libx265":
        options |= {"preset": "ultrafast", "x265-params": "open-gop=0:log-level=error"}
    with av.open(path, "w") as video:
        stream = video.add_stream(mode.codec, mode.fps, options)
        stream.cctx.width, stream.cctx.height, stream.cctx.bit_rate = mode.width, mode.height, int(mode.mbit_s * 1e6)
        for picture in islice(pictures(clips, mode), seconds * mode.fps):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        video.mux(stream.encode())


def write_repeated(source: Path, path: Path, times: int) -> None:
    with av.open(path, "w") as video, av.open(source) as original:
        stream, length = video.add_stream_from_template(original.streams.video[0]), original.streams.video[0].duration
        for turn in range(times):
            original.seek(0)
            for packet in original.demux(video=0):
                if packet.dts is not None:
                    packet.pts = packet.dts = packet.dts + turn * length
                    packet.stream = stream
                    video.mux(packet)
