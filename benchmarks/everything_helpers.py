"""The steps of everything.py that need a process of their own: making its inputs, and its plain baselines."""

import os
import sys
from pathlib import Path

from common import data_folder

# None of these was timed while the product was tuned for speed.
ROAD = ["lorry_merge_by_day", "us_suv_overtakes", "us_overtake_on_bend"]
CABIN = ["lorry_from_behind"]


def make(work: str, size: str) -> None:
    from made_footage import FULL_HD, SMALL, ULTRA_HD, write_footage, write_repeated

    mode, seconds, times = {
        "4s": (FULL_HD, 4, 1),
        "4k": (ULTRA_HD, 10, 1),
        "5min": (SMALL, 30, 10),
        "hour": (SMALL, 30, 120),
    }[size]
    (card := Path(work, "card")).mkdir(parents=True, exist_ok=True)
    for camera, names, letter in (("road", ROAD, "F"), ("cabin", CABIN, "I")):
        clips = [data_folder() / camera / "clips" / f"{name}.mp4" for name in names]
        write_footage(piece := Path(work, f"{camera}-piece.mp4"), clips, mode, seconds)
        Path(work, camera).mkdir(exist_ok=True)
        write_repeated(piece, Path(work, camera, "video.mp4"), times)
        for number in range(max(times // 2, 2)):  # the two cameras together make up the length
            minute, second = divmod(number * seconds, 60)
            os.link(piece, card / f"2026_0314_08{minute:02}{second:02}_{number:04}{letter}.MP4")


def redraw(video: str, out: str) -> None:
    """Decode, draw a box, and encode at the export's size and settings."""
    import av
    import cv2

    with av.open(video) as source, av.open(out, "w") as copy:
        source.streams.video[0].cctx.thread_type = "AUTO"
        stream = copy.add_stream("libx264", source.streams.video[0].average_rate, {"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = 1920, 1080
        for frame in source.decode(video=0):
            image = cv2.rectangle(frame.to_ndarray(format="bgr24", width=1920, height=1080), (9, 9), (99, 99), 255)
            copy.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        copy.mux(stream.encode())


def features(video: str) -> None:
    import torch
    from paper_speed import choose_backbone, eager, plain_snippets

    backbone = choose_backbone("inflated")
    encode = eager(backbone)
    with torch.inference_mode():
        for snippet in plain_snippets(Path(video), backbone.preprocessing.size):
            encode(snippet)


if __name__ == "__main__":
    {"make": make, "redraw": redraw, "features": features}[sys.argv[1]](*sys.argv[2:])
