"""A large card's rerun, rebuild and page; and what the report and the lead-in add to the analysis.

    python benchmarks/card.py WORK_FOLDER

Analysing the large card would take hours, so its steps are real ones played back: in each minute the demo drive with
its four events, then dense traffic with its scores put to 0. Its videos are thumbnails, and its pictures are real.
All else is the product. Run this on an idle machine.
"""

import argparse
import os
import shutil
import sys
import time
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from cabin_first_run_speed import enlarged
from common import ROADTELL, data_folder, run_measured, save
from playwright.sync_api import sync_playwright
from speed import write_minute

import roadtell
from roadtell.analysis.road_monitor import RoadModels, RoadMonitor
from roadtell.analysis.store.step_file import read_steps
from roadtell.assets import DEMO_VIDEO
from roadtell.road.labels import LABELS
from roadtell.video.writer import write_video

SIZES, TRIP_FILES, ROUNDS = (200, 500, 2000), 20, 3


def seconds(*arguments: str | Path) -> float:
    """Of a command whose output folder is left as it is."""
    return run_measured([*ROADTELL, *arguments], is_afresh=False)["wall_s"]


def link_card(source: Path, card: Path, files: int) -> None:
    for number in range(files):
        trip, minute = divmod(number, TRIP_FILES)
        start = datetime(2026, 3, 2, 8) + timedelta(hours=7 * trip, minutes=minute)
        (path := card / f"driver {trip % 5}" / f"{start:%Y%m%d_%H%M%S}_NF.mp4").parent.mkdir(
            parents=True, exist_ok=True
        )
        os.link(source, path)


def played_back(work: Path, minute: Path) -> type[RoadMonitor]:
    videos = roadtell.analyze([DEMO_VIDEO, minute], work / "real", camera="road").videos
    demo, dense = (list(read_steps(work / "real" / video.steps)) for video in videos)
    quiet = [
        replace(one, vehicle_scores=replace(one.vehicle_scores, values=0 * one.vehicle_scores.values)) for one in dense
    ]
    steps = demo + [replace(one, scores=0 * one.scores) for one in quiet[len(demo) :]]

    class Playback(RoadMonitor):
        def update(self, frame, *_):
            step = steps[frame.index % len(steps)]
            scores = replace(step.vehicle_scores, without=list)  # only to say that its model can explain
            return [
                replace(
                    step,
                    time_s=frame.time_s,
                    scene=replace(step.scene, time_s=frame.time_s),
                    vehicle_scores=scores,
                    is_fresh=False,
                )
            ]

    return Playback


def large_card(work: Path, files: int, monitor: type[RoadMonitor]) -> dict[str, object]:
    card, out = work / f"card {files}", work / f"out {files}"
    if not card.exists():
        link_card(work / "thumbnail.mp4", card, files)
    models = SimpleNamespace(RoadMonitor=monitor, RoadModels=RoadModels)
    with patch("roadtell.analysis.pipeline.road_monitor", models):
        results = roadtell.analyze(card, out, folders="driver")
    real = next((work / "real").glob("clips/minute/*.jpg"))
    for picture in out.glob("clips/*/*.jpg"):
        picture.unlink()
        os.link(real, picture)
    seconds("rebuild", out)
    figures = {"events": len(results.events), "page_mb": round((out / "report.html").stat().st_size / 1e6, 1)}
    figures["rerun_s"] = median(seconds("analyze", card, "--out", out) for _ in range(ROUNDS))
    figures |= page_seconds(out / "report.html")
    (changed := work / "changed.toml").write_text("[road]\novertaking = 0.7\n\n[severity]\nwarning_gap_m = 6\n")
    figures["rebuild_with_other_thresholds_s"] = seconds("rebuild", out, "--thresholds", changed)
    (out / "thresholds.toml").unlink()
    return figures


def page_seconds(path: Path) -> dict[str, float]:
    """Until a key has opened the second event, from a new tab; then what a verdict and a search take."""
    rounds = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for _ in range(ROUNDS):
            page, times_s = browser.new_page(), [time.perf_counter()]
            page.goto(path.resolve().as_uri())
            for action in (
                lambda page: page.keyboard.press("j"),
                lambda page: page.keyboard.press("c"),
                lambda page: page.fill("[name=words]", "cut"),
            ):
                action(page)
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
                times_s.append(time.perf_counter())
            if not page.inner_text("#progress").startswith("1 of"):
                sys.exit("the page did not take the verdict")
            rounds.append(np.diff(times_s))
            page.close()
    return dict(zip(("page_usable_s", "verdict_s", "search_s"), np.median(rounds, 0).round(2).tolist(), strict=True))


def thresholds_for_one_event(work: Path, minute: Path) -> Path:
    """With a whole clip, in the middle of the file."""
    path = work / "one.toml"
    roadtell.analyze(minute, work / "search", camera="road", report=False)
    for score, kept in product(np.arange(0.99, 0.5, -0.01), LABELS):
        scores = (f"{label} = {score.round(2) if label == kept else 'false'}" for label in LABELS)
        path.write_text("\n".join(["[road]", *scores, "[cabin]", "eating = false"]))
        events = roadtell.rebuild(work / "search", thresholds=path, report=False).events
        if len(events) == 1 and 4 < events[0].peak_s < 56:
            return path
    sys.exit("no threshold leaves one event")


def added_costs(work: Path, minute: Path) -> dict[str, object]:
    one = thresholds_for_one_event(work, minute)
    if not (work / "trip").exists():
        link_card(minute, work / "trip", 3)
        for name in "abc":
            (work / "apart").mkdir(exist_ok=True)
            shutil.copy(minute, work / "apart" / f"{name}.mp4")
    cabin = enlarged(data_folder() / "cabin" / "clips" / "front_eating.mp4", work / "cabin.mp4")
    analyze = [*ROADTELL, "analyze", "--out", work / "timed"]
    commands = {
        "minute": [minute, "--no-report", "--thresholds", one],
        "minute, report of one event": [minute, "--thresholds", one],
        "minute, report of one event, blurred": [minute, "--thresholds", one, "--blur"],
        "minute, report of all events": [minute],
        "minute and cabin": [minute, cabin, "--no-report", "--thresholds", one],
        "minute and cabin, report of one event": [minute, cabin, "--thresholds", one],
        "three minutes apart": [work / "apart", "--no-report", "--camera", "road"],
        "three minutes of one trip": [work / "trip", "--no-report", "--camera", "road"],
    }
    rounds: dict[str, list[float]] = {name: [] for name in commands}
    counts = {}
    for name in [*commands] * ROUNDS:
        rounds[name].append(run_measured([*analyze, *commands[name]])["wall_s"])
        counts[name] = len(roadtell.read_results(work / "timed" / "events.json").events)
    return {name: {"wall_s": median(times_s), "events": counts[name]} for name, times_s in rounds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    (work := parser.parse_args().work.resolve()).mkdir(parents=True, exist_ok=True)
    if not (minute := work / "minute.mp4").exists():
        write_minute(minute)
        write_video(work / "thumbnail.mp4", [np.full((18, 32, 3), 90, np.uint8)] * 300, 5)
    figures, monitor = added_costs(work, minute), played_back(work, minute)
    save("card", figures | {f"{files} files": large_card(work, files, monitor) for files in SIZES})


if __name__ == "__main__":
    main()
