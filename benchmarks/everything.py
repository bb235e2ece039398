"""Every feature, through the command line and from Python, each beside a baseline from the same run.

    python benchmarks/everything.py WORK_FOLDER --peer-python PYTHON [--size 4s|4k|hour]... [--feature NAME]...

PYTHON is described in yolo.py. An hour is set beside twelve times five minutes of the same footage, by one route.
Rows that are not run keep their last figures. Run this on an idle machine; all of it takes over an hour on two cores.
"""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from common import RESULTS, ROADTELL, machine, run_measured, save
from yolo import yolo_command

HERE = Path(__file__).parent
HELPER = [sys.executable, HERE / "everything_helpers.py"]
LENGTHS_S = {"4s": 4, "4k": 10, "5min": 300, "hour": 3600}
DRIVES = {"4s": 30, "5min": 30, "hour": 90}  # of 40 s; thirty are the fewest that fill all three parts
_BASELINES: dict[tuple[str, str], dict[str, float]] = {}  # several rows share one

Command = list[str | Path]


@dataclass(frozen=True)
class Row:
    feature: str
    cli: Command | None
    api: str | None
    baseline: str
    baseline_commands: list[Command]
    prepare: Callable[[], object] = lambda: None
    by: str = "wall_s"
    growth: int = 12  # of its input, from the baseline of an hour to the hour


def rows(size: str, work: Path, peer: str) -> Iterator[Row]:
    road, cabin, card = work / "road" / "video.mp4", work / "cabin" / "video.mp4", work / "card"
    out, saved, drives = work / "out", work / "saved", work / "drives"

    def analyze(path: Path) -> tuple[Command, str]:
        return ["analyze", path, "--out", out, "--no-report"], f"analyze({str(path)!r}, {str(out)!r}, report=False)"

    def restore() -> None:
        if not saved.exists():
            run_measured([*ROADTELL, "analyze", road, "--out", saved, "--no-report"])
        shutil.copytree(saved, out)

    yolo = "YOLO26n tracking at 10 fps", [yolo_command(peer, work.parent / "yolo", road, 3)]
    again = "analysing it again", [[*ROADTELL, *analyze(road)[0]]]
    yield Row("analyze road", *analyze(road), *yolo)
    loop = [sys.executable, HERE / "cabin_first_run_speed.py", "--plain", cabin, "loop"]
    yield Row("analyze cabin", *analyze(cabin), "a Transformers loop", [loop])
    each = [[*ROADTELL, *analyze(path)[0]] for path in sorted(card.iterdir())]
    yield Row("analyze card", *analyze(card), "a command for each file", each)
    yield Row("report", ["rebuild", out], f"rebuild({str(out)!r})", *again, restore)
    redraw = "a PyAV loop", [[*HELPER, "redraw", road, work / "redrawn.mp4"]]
    for kind in ("cvat", "openlabel", "mot", "vtt", "mp4"):
        cli, api = ["rebuild", out, "--no-report", "--export", kind], f"{str(out)!r}, report=False, export={kind!r}"
        yield Row(f"export {kind}", cli, f"rebuild({api})", *(redraw if kind == "mp4" else again), restore)
    # `watch` plays a file at its own pace, so it is judged by processor time, and an hour goes through Monitor.
    monitor = (
        f"Monitor(); import av; video = av.open({str(road)!r}); video.streams.video[0].cctx.thread_type = 'AUTO'\n"
        "for frame in video.decode(video=0): result.update(frame, frame.time)\nresult.finish()"
    )
    yield Row("watch", ["watch", road] if LENGTHS_S[size] < 60 else None, monitor, *yolo, by="cpu_s")
    at_s = LENGTHS_S[size] - 1
    yield Row("explain", ["explain", road, "--at", str(at_s), "--out", out], f"explain({str(road)!r}, {at_s})", *again)
    cli, api = ["extract", road.parent, "--out", out], f"extract({str(road.parent)!r}, {str(out)!r})"
    yield Row("extract", cli, api, "an eager torch loop", [[*HELPER, "features", road]])
    if size in DRIVES:
        yield from drive_rows(DRIVES[size], out, drives)
    if size == "4s":
        cli, api = analyze(road)
        afresh = "YOLO26n converted and tracking", [yolo_command(peer, out, road, 3)]
        yield Row("first run", cli, api, *afresh, lambda: os.environ.update(ROADTELL_CACHE=str(out / "cache")))


def drive_rows(count: int, out: Path, drives: Path) -> Iterator[Row]:
    """These read no video, and have no peer."""

    def on_one_core(cli: Command) -> tuple[str, list[Command]]:
        return "the same on one core", [["taskset", "-c", "0", *ROADTELL, *cli]]

    def simulate() -> None:
        if not drives.exists():
            run_measured([*ROADTELL, "simulate", drives, "--drives", str(count)])

    cli = ["simulate", out, "--drives", str(count)]
    yield Row("simulate", cli, None, *on_one_core(cli), growth=3)
    cli = ["train", "agents", drives, "--out", out, "--epochs", "1"]
    api = f"train('agents', {str(drives)!r}, {str(out)!r}, epochs=1)"
    yield Row("train", cli, api, *on_one_core(cli), simulate, growth=3)
    # Only the training part grows from 30 drives to 90.
    cli, api = ["evaluate", "agents", drives, "--part", "train"], f"evaluate('agents', {str(drives)!r}, part='train')"
    yield Row("evaluate", cli, api, *on_one_core(cli), simulate, growth=7)


def measured(row: Row, work: Path, commands: list[Command]) -> dict[str, float]:
    runs, environment = [], dict(os.environ)
    for command in commands:
        shutil.rmtree(work / "out", ignore_errors=True)
        row.prepare()
        runs.append(run_measured(command))
    os.environ.clear()
    os.environ.update(environment)
    if row.feature == "analyze road" and commands[0][:3] == ROADTELL:  # later rows start from its results
        shutil.copytree(work / "out", work / "saved", dirs_exist_ok=True)
    return {"s": round(sum(run[row.by] for run in runs), 2), "peak_mb": max(run["peak_mb"] for run in runs)}


def routes(row: Row) -> dict[str, Command]:
    found = {"cli": [*ROADTELL, *row.cli]} if row.cli else {}
    return found | ({"api": [sys.executable, "-c", f"import roadtell; result = roadtell.{row.api}"]} if row.api else {})


@cache
def inputs(work: Path, size: str) -> Path:
    if not (work / size / "card").exists():
        run_measured([*HELPER, "make", work / size, size])
    return work / size


def figures(row: Row, size: str, work: Path, peer: str) -> dict[str, object]:
    if size == "hour":
        route, command = next(iter(routes(row).items()))
        short = next(one for one in rows("5min", inputs(work, "5min"), peer) if one.feature == row.feature)
        baseline = measured(short, work / "5min", [routes(short)[route]])
        baseline |= {"s": round(row.growth * baseline["s"], 2), "is": f"{row.growth} times a part of it"}
        ours = {route: measured(row, work / size, [command])}
    else:
        if (key := (repr(row.baseline_commands), row.by)) not in _BASELINES:
            _BASELINES[key] = measured(row, work / size, row.baseline_commands)
        baseline = _BASELINES[key] | {"is": row.baseline}
        ours = {route: measured(row, work / size, [command]) for route, command in routes(row).items()}
    return {"ratio": round(baseline["s"] / max(one["s"] for one in ours.values()), 2), **ours, "baseline": baseline}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--size", action="append", choices=["4s", "4k", "hour"])
    parser.add_argument("--feature", action="append")
    args = parser.parse_args()
    work, last = args.work.resolve(), RESULTS / "everything.json"
    short = inputs(work, "4s")
    for warming in (
        [*ROADTELL, "analyze", short / "card", "--out", short / "out"],
        [*ROADTELL, "extract", short / "road", "--out", short / "features"],
        yolo_command(args.peer_python, work / "yolo", short / "road" / "video.mp4"),
    ):
        run_measured(warming)
    found = json.loads(last.read_bytes()) if last.exists() else {}
    found.pop("machine", None)
    for size in args.size or ["4s", "4k", "hour"]:
        for row in rows(size, inputs(work, size), args.peer_python):
            if not args.feature or row.feature in args.feature:
                name = f"{row.feature}, {size}"
                found[name] = figures(row, size, work, args.peer_python) | {"machine": machine()}
                print(name, json.dumps(found[name]), flush=True)
                save("everything", found, is_shown=False)


if __name__ == "__main__":
    main()
