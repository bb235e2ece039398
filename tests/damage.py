"""What a failing card does to a file, and videos in the containers and codecs that dashcams use to do it to."""

import random
from fractions import Fraction

import av
import numpy as np

from footage import numbered

FPS = 30
_OPTIONS = {
    "libx264": {"preset": "veryfast", "x264-params": "threads=1:keyint=24:scenecut=0:bframes=3:b-adapt=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:frame-threads=1:keyint=24"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8", "g": "24"},
}


def encode_as(path, codec, count=90, muxer=None):
    """Numbered pictures with some grain, so that most of the file is pictures and not headers, as in real footage."""
    grain = np.random.default_rng(0).integers(0, 120, (count, 24, 96, 1), np.uint8)
    with av.open(path, "w", options=muxer) as container:
        stream = container.add_stream(codec, FPS, _OPTIONS.get(codec, {}))
        stream.cctx.width, stream.cctx.height, stream.cctx.thread_count = 160, 96, 1
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(count):
            image = numbered(number)
            image[72:, 64:] = grain[number]
            picture = av.VideoFrame.from_ndarray(image, "bgr24")
            picture.pts, picture.time_base = number, Fraction(1, FPS)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def damaged(content, how, seed):
    """`how` is cut, zero or swap. Blocks are whole sectors, or for odd seeds whole MPEG-TS packets."""
    chance, unit = random.Random(f"{how} {seed}"), 188 if seed % 2 else 512
    data, units = bytearray(content), len(content) // unit
    size = unit * chance.randint(1, max(units // 8, 1))
    first, second = sorted(unit * chance.randrange(units - 2 * size // unit) for _ in range(2))
    second += size
    if how == "cut":
        del data[second:]
    elif how == "zero":
        start = chance.choice([first, second])
        data[start : start + size] = bytes(size)
    else:
        data[first : first + size], data[second : second + size] = data[second:][:size], data[first:][:size]
    return bytes(data)
