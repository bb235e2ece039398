"""Two workers against one, a core each, on one trip of twenty one-minute files.

    python benchmarks/scale.py WORK_FOLDER

One trip is the harder case, since it has to be split. Run this on an idle Linux machine with at least two cores.
"""

import argparse
import filecmp
import os
from pathlib import Path

from common import ROADTELL, run_measured, save
from speed import SECONDS, write_minute

from roadtell import read_results

FILES = 20


def write_trip(minute: Path, folder: Path, files: int) -> Path:
    folder.mkdir(exist_ok=True)
    for number in range(files):
        if not (path := folder / f"2026_0314_08{number:02}00_{number:04}F.MP4").exists():
            os.link(minute, path)
    return folder


def are_alike(one: Path, other: Path) -> bool:
    names, other_names = ({p.relative_to(top) for p in top.rglob("*") if p.is_file()} for top in (one, other))
    return names == other_names and all(filecmp.cmp(one / name, other / name, shallow=False) for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    if not (minute := work / "minute.mp4").exists():
        write_minute(minute)
    trip, rows = write_trip(minute, work / "trip", FILES), {}
    for name, cores, workers in (("two workers", "0,1", "2"), ("one worker", "0", "1")):
        analyze = [*ROADTELL, "analyze", trip, "--out", work / workers, "--no-report", "--workers", workers]
        rows[name] = run_measured(["taskset", "-c", cores, *analyze])
    out = work / "2"
    save(
        "scale",
        {
            "two over one": round(rows["one worker"]["wall_s"] / rows["two workers"]["wall_s"], 2),
            "core-hours an hour of footage": round(2 * rows["two workers"]["wall_s"] / (FILES * SECONDS), 2),
            "every file is the same": are_alike(work / "1", out),
            "events": len(read_results(out / "events.json").events),
            "results_mb an hour": round(sum(p.stat().st_size for p in out.rglob("*")) / 1e6 * 3600 / (FILES * SECONDS)),
            **rows,
        },
    )


if __name__ == "__main__":
    main()
