"""Events on the labelled real clips: as they are, mirrored, at 10 fps, and darkened at half size.

    python benchmarks/real_clips.py SCORER.py WORK_FOLDER [--road-model M]...

SCORER.py is the scoring script that comes with the clips.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import cv2
from common import ROADTELL, data_folder, run_measured, save

from roadtell.video.reader import VideoReader
from roadtell.video.writer import write_video

CHANGES = {
    "mirrored": lambda image: cv2.flip(image, 1),
    "10fps": lambda image: image,
    "dark_half_size": lambda image: cv2.convertScaleAbs(
        cv2.resize(image, (image.shape[1] // 4 * 2, image.shape[0] // 4 * 2), interpolation=cv2.INTER_AREA), alpha=0.6
    ),
}


def changed_copy(clips: Path, folder: Path, change: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for clip in sorted(clips.glob("*.mp4")):
        if (folder / clip.name).exists():
            continue
        with VideoReader(clip) as reader:
            count = sum(1 for _ in reader.frames(max_pixels=64 * 36))
            fps = 10 if change == "10fps" else count / reader.duration_s
        with VideoReader(clip) as reader:
            frames = reader.frames(rate_hz=10 if change == "10fps" else None)
            write_video(folder / clip.name, (CHANGES[change](frame.image) for frame in frames), fps)
    (folder / "clips.csv").write_bytes((clips / "clips.csv").read_bytes())
    with (clips / "events.csv").open() as source, (folder / "events.csv").open("w") as copy:
        rows = list(csv.DictReader(source))
        for row in rows if change == "mirrored" else ():
            row["x_min"], row["x_max"] = 1 - float(row["x_max"]), 1 - float(row["x_min"])
        writer = csv.DictWriter(copy, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def repeats(events: list[dict]) -> int:
    """Events that follow one of the same actor and label within three seconds."""
    spans = defaultdict(list)
    for event in events:
        spans[event["video"], event["label"], event["agent"]["id"]].append((event["start_s"], event["end_s"]))
    return sum(later[0] - earlier[1] < 3 for group in spans.values() for earlier, later in pairwise(sorted(group)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--road-model", action="append")
    args = parser.parse_args()
    clips = data_folder() / "road" / "clips"
    for change in CHANGES:
        changed_copy(clips, args.work / change, change)
    figures = {}
    for model in args.road_model or ["agents", "rules"]:
        for name, folder in {"original": clips, **{change: args.work / change for change in CHANGES}}.items():
            out = args.work / f"out-{Path(model).name}-{name}"
            run_measured([*ROADTELL, "analyze", folder, "--out", out, "--road-model", model, "--no-report"])
            scored = subprocess.check_output([sys.executable, args.scorer, folder, out / "events.json"], text=True)
            events = json.loads((out / "events.json").read_bytes())["events"]
            figures[f"{Path(model).name}, {name}"] = {"score": scored.splitlines(), "repeats": repeats(events)}
    save("real_clips", figures)


if __name__ == "__main__":
    main()
