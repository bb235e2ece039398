"""What a file boundary does to a manoeuvre: the labelled real clips, each cut in two in the middle of one.

    python benchmarks/seams.py SCORER.py WORK_FOLDER

SCORER.py is the scoring script that comes with the clips. Every version is encoded in the same way.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

from common import data_folder, save

import roadtell
from roadtell.video.reader import VideoReader
from roadtell.video.writer import write_video

OVERLAP_S = 1.3
WAYS = ("whole", "one trip", "one trip, overlapping", "two unrelated files")


def write_parts(clip: Path, cut_s: float, work: Path) -> dict[str, float]:
    """Returns when each file starts in the clip. A dashcam's name has that to the second only."""
    with VideoReader(clip) as reader:
        frames = list(reader.frames(max_pixels=1280 * 720))
    fps, starts_s = len(frames) / reader.duration_s, {}
    for way in WAYS:
        second_s = max(cut_s - OVERLAP_S, 1) if "overlapping" in way else cut_s
        for number, (start_s, end_s) in enumerate([(0, 1e9)] if way == "whole" else [(0, cut_s), (second_s, 1e9)]):
            own = [frame for frame in frames if start_s <= frame.time_s < end_s]
            name = f"20260314_0815{int(own[0].time_s):02}_NF.mp4" if "trip" in way else f"{'ab'[number]}.mp4"
            if not (path := work / way / clip.stem / name).exists():
                write_video(path, (frame.image for frame in own), fps, crf=18)
            starts_s[str(path)] = own[0].time_s
    return starts_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    clips = data_folder() / "road" / "clips"
    with (clips / "events.csv").open() as file:
        cuts_s = {row["clip"]: (float(row["start_s"]) + float(row["end_s"])) / 2 for row in csv.DictReader(file)}
    header, *rows = (clips / "clips.csv").read_text().splitlines()
    args.work.mkdir(parents=True, exist_ok=True)
    (args.work / "clips.csv").write_text("\n".join([header, *(row for row in rows if row.split(",")[0] in cuts_s)]))
    shutil.copyfile(clips / "events.csv", args.work / "events.csv")
    starts_s = {}
    for name, cut_s in cuts_s.items():
        starts_s |= write_parts(clips / f"{name}.mp4", cut_s, args.work)
    figures = {}
    for way in WAYS:
        results = roadtell.analyze(args.work / way, args.work / f"out {way}", camera="road", report=False)
        events = []
        for event in results.events:
            times_s = {key: getattr(event, key) + starts_s[event.video] for key in ("start_s", "peak_s", "end_s")}
            events.append(replace(event, video=f"{Path(event.video).parent.name}.mp4", **times_s))
        videos = {Path(one.path).parent.name: one for one in results.videos}
        whole = [
            asdict(replace(video, path=f"{name}.mp4", duration_s=starts_s[video.path] + video.duration_s))
            for name, video in videos.items()
        ]
        (scored := args.work / "scored.json").write_text(
            json.dumps({"videos": whole, "events": [*map(asdict, events)]})
        )
        at_cut = [one for one in events if one.start_s - 0.5 <= cuts_s[Path(one.video).stem] <= one.end_s + 0.5]
        figures[way] = {
            "score": subprocess.check_output([sys.executable, args.scorer, args.work, scored], text=True).splitlines(),
            "events": len(events),
            "events at the cut": len(at_cut),
            "that run across it": sum(one.start_s < cuts_s[Path(one.video).stem] < one.end_s for one in at_cut),
        }
        if "trip" in way:
            errors_s = [abs(one.trip_s - starts_s[one.path]) for one in results.videos]
            figures[way]["worst error in a file's start, s"] = round(max(errors_s), 2)
    save("seams", {"clips": len(cuts_s), **figures})


if __name__ == "__main__":
    main()
