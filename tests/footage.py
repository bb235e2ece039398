"""Tiny videos whose pictures carry their own number, so a test can tell which one it was given."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

BITS = 10


def numbered(number, width=160, height=96):
    """The number in binary as stripes along the top, and a red block in the bottom left corner."""
    image = np.full((height, width, 3), 90, np.uint8)
    image[: height // 2] = (255 * (number >> (np.arange(width) * BITS // width) & 1))[:, None]
    image[-height // 4 :, : width // 4] = (0, 0, 255)
    return image


def number_in(image):
    height, width = image.shape[:2]
    return sum(int(image[height // 4, int((bit + 0.5) * width / BITS), 1] > 127) << bit for bit in range(BITS))


def encode(
    path, count=60, fps=30, *, first=0, times_s=None, size=(160, 96), sound_s=0, prepare=None, muxer=None, x264=""
):
    """H.264 with B-pictures. `prepare` may change the stream before anything is written."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rate = Fraction(fps).limit_denominator(1001)
    time_base = 1 / rate if times_s is None else Fraction(1, 1000)
    stamps = range(count) if times_s is None else [round(time_s * 1000) for time_s in times_s]
    options = {"preset": "veryfast", "x264-params": f"threads=1:keyint=24:scenecut=0:bframes=3:b-adapt=0:{x264}"}
    with av.open(f"file:{path}", "w", options=muxer) as container:
        stream = container.add_stream("libx264", rate, options)
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.time_base = time_base
        if prepare:
            prepare(stream)
        if sound_s:
            add_silence(container, sound_s)
        for number, stamp in enumerate(stamps, first):
            picture = av.VideoFrame.from_ndarray(numbered(number, *size), "bgr24")
            picture.pts, picture.time_base = stamp, time_base
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def add_silence(container, seconds):
    stream = container.add_stream("aac", 8000, layout="mono")
    sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    sound.sample_rate, sound.pts = 8000, 0
    container.mux(stream.encode(sound) + stream.encode())


def cut_off(path, share=0.7):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share) | 1])
    return path
