"""Speed, memory and start-up of the whole command, beside decoding alone and a peer.

    python benchmarks/speed.py WORK_FOLDER [--peer-python PYTHON]

PYTHON is described in yolo.py. Run this on an idle machine.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import ROADTELL, data_folder, run_measured, save
from made_footage import FULL_HD, write_footage
from yolo import yolo_command

DENSE_CLIPS = ["india_scooter_cuts_in", "us_reflections", "taiwan_avenue_1", "taiwan_avenue_2", "india_junction"]
SECONDS, ROUNDS = 60, 3

DECODE = """
import av, sys
video = av.open(sys.argv[1]); video.streams.video[0].cctx.thread_type = "AUTO"
for _ in video.decode(video=0): pass
"""


def write_minute(path: Path) -> None:
    write_footage(path, [data_folder() / "road" / "clips" / f"{name}.mp4" for name in DENSE_CLIPS], FULL_HD, SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--peer-python")
    args = parser.parse_args()
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    if not (minute := work / "minute.mp4").exists():
        with ProcessPoolExecutor(1) as apart:  # or its memory would count as that of every command
            apart.submit(write_minute, minute).result()
    short = data_folder() / "road" / "clips" / "taiwan_oncoming.mp4"
    analyze = [*ROADTELL, "analyze", "--out", work / "out"]
    run_measured([*analyze, short])  # fills the cache
    commands = {
        "minute": [*analyze, minute, "--no-report"],
        "decoding alone": [sys.executable, "-c", DECODE, minute],
        "--help": [*ROADTELL, "--help"],
    }
    rounds = [{name: run_measured(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    rows = {name: sorted((r[name] for r in rounds), key=lambda row: row["wall_s"])[ROUNDS // 2] for name in commands}
    if args.peer_python:
        subprocess.run(yolo_command(args.peer_python, work, short), check=True, stdout=subprocess.DEVNULL)
        rows["YOLO26n at 10 fps"] = run_measured(yolo_command(args.peer_python, work, minute, 3))
    ours_s = rows["minute"]["wall_s"]
    others = {
        name: rows[name]["wall_s"]
        for name in ("decoding alone", "YOLO26n tracking", "YOLO26n at 10 fps")
        if name in rows
    }
    ratios = {name: round(wall_s / ours_s, 2) for name, wall_s in {"real time": SECONDS, **others}.items()}
    save("speed", {"speed over": ratios, **rows})


if __name__ == "__main__":
    main()
