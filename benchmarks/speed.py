"""Speed, memory and start-up of the whole command, beside decoding alone and a peer.

    python benchmarks/speed.py WORK_FOLDER [--peer-python PYTHON]

PYTHON belongs to a throwaway environment with `ultralytics`, `openvino` and `lap`. Ultralytics is AGPL and never a
dependency. Run this on an idle machine.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from common import ROADTELL, data_folder, run_measured, save

from roadtell.video.reader import VideoReader

DENSE_CLIPS = ["india_scooter_cuts_in", "us_reflections", "taiwan_avenue_1", "taiwan_avenue_2", "india_junction"]
SECONDS, FPS, ROUNDS = 60, 30, 3

DECODE = """
import av, sys
video = av.open(sys.argv[1]); video.streams.video[0].cctx.thread_type = "AUTO"
for _ in video.decode(video=0): pass
"""
# The settings call keeps Ultralytics from reporting usage.
PEER = """
import os, sys
sys.modules["openvino_telemetry"] = None
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=sys.argv[1]); os.chdir(sys.argv[1])
from ultralytics import YOLO, settings
settings.update(sync=False)
if not os.path.exists("yolo26n_openvino_model"):
    YOLO("yolo26n.yaml").save("yolo26n.pt"); YOLO("yolo26n.pt").export(format="openvino")
for video in sys.argv[2:]:
    for _ in YOLO("yolo26n_openvino_model", task="detect").track(video, stream=True, verbose=False): pass
"""


def dense_pictures() -> Iterator[np.ndarray]:
    """The busiest real clips end to end, every picture kept, with grain so that they cost what a camera's would."""
    grain = np.random.default_rng(0).integers(0, 7, (7, 1080, 1920, 3), np.uint8)
    for name in cycle(DENSE_CLIPS):
        with VideoReader(data_folder() / "road" / "clips" / f"{name}.mp4") as reader:
            for frame in reader.frames():
                yield cv2.add(cv2.resize(frame.image, (1920, 1080)), grain[frame.index % len(grain)])


def write_minute(path: Path) -> None:
    with av.open(str(path), "w") as video:
        # Dashcams write no B-pictures, so none can be skipped.
        stream = video.add_stream("libx264", FPS, {"preset": "veryfast", "bf": "0", "g": str(FPS)})
        stream.cctx.width, stream.cctx.height, stream.cctx.bit_rate = 1920, 1080, 15_000_000
        for picture in islice(dense_pictures(), SECONDS * FPS):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        video.mux(stream.encode())


def write_repeated(source: Path, path: Path, times: int) -> None:
    with av.open(str(path), "w") as video, av.open(str(source)) as original:
        stream = video.add_stream_from_template(original.streams.video[0])
        for turn in range(times):
            original.seek(0)
            for packet in original.demux(video=0):
                if packet.dts is not None:
                    packet.pts = packet.dts = packet.dts + round(turn * SECONDS / packet.time_base)
                    packet.stream = stream
                    video.mux(packet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--peer-python")
    args = parser.parse_args()
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    minute, ten_minutes = work / "minute.mp4", work / "ten_minutes.mp4"
    if not ten_minutes.exists():
        write_minute(minute)
        write_repeated(minute, ten_minutes, 10)
    short = data_folder() / "road" / "clips" / "taiwan_oncoming.mp4"
    analyze = [*ROADTELL, "analyze", "--out", work / "out"]
    run_measured([*analyze, short])  # fills the cache
    commands = {
        "minute": [*analyze, minute, "--no-report"],
        "decoding alone": [sys.executable, "-c", DECODE, minute],
        "4 s at 720p": [*analyze, short, "--no-report"],
        "--help": [*ROADTELL, "--help"],
    }
    rounds = [{name: run_measured(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    rows = {name: sorted((r[name] for r in rounds), key=lambda row: row["wall_s"])[ROUNDS // 2] for name in commands}
    rows["ten minutes"] = run_measured([*analyze, ten_minutes, "--no-report"])
    if args.peer_python:
        subprocess.run([args.peer_python, "-c", PEER, work, short], check=True, stdout=subprocess.DEVNULL)
        rows["YOLO26n tracking"] = run_measured([args.peer_python, "-c", PEER, work, minute])
    ours_s = rows["minute"]["wall_s"]
    others = {name: rows[name]["wall_s"] for name in ("decoding alone", "YOLO26n tracking") if name in rows}
    ratios = {name: round(wall_s / ours_s, 2) for name, wall_s in {"real time": SECONDS, **others}.items()}
    save("speed", {"speed over": ratios, **rows})


if __name__ == "__main__":
    main()
