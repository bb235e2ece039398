"""Tiny stand-ins for the files that the manual's examples name, each made when an example first needs it."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from pages import ROOT

import roadtell
from cards import blackvue
from footage import encode
from roadtell.assets import SHIPPED_AGENTS

STORED = ROOT / "tests/stored/format_1"


def _card(folder):
    """Four trips, which give the eight verdicts that can be learnt from."""
    for trip in range(4):
        Path(blackvue(folder, 0, 1.5 + trip / 30)).rename(Path(folder, f"20260314_1{trip}0000_NF.mp4"))


def _features(folder):
    shutil.copytree(STORED / "features", folder)
    shutil.copy(Path(folder, "features/a.npy"), Path(folder, "features/monday.npy"))


def _verdicts(path):
    """As a reviewer who confirms everything would save them."""
    results = roadtell.read_results("results/events.json")
    recordings = {video.path: video.recording for video in results.videos}
    decision = {"verdict": "confirmed", "new_label": None, "decided": "2026-03-15T10:00:00.000Z"}
    verdicts = [
        asdict(one) | decision | {"event": one.id, "recording": recordings[one.video]} for one in results.events
    ]
    Path(path).write_text(json.dumps({"format": 1, "results": "results", "verdicts": verdicts}))


MAKERS = {
    "drive.mp4": lambda path: encode(path, 54),
    "road.mp4": lambda path: encode(path, 45),
    "cabin.mp4": lambda path: encode(path, 46),
    "media/card": _card,
    "fleet": lambda folder: blackvue(f"{folder}/Van 3/Driver 2", 1, 1),
    "recordings": lambda folder: blackvue(folder, 0, 2),
    "tracks.csv": lambda path: Path(path).write_text("".join(f"{frame},7,60,55,60,30\n" for frame in range(1, 55))),
    "results": lambda folder: roadtell.analyze(encode("earlier.mp4", 30), folder),
    "results/verdicts.json": _verdicts,
    "features": _features,
    "my-model": lambda folder: shutil.copytree(STORED / "colar", folder),
    "tuned-model": lambda folder: shutil.copytree(SHIPPED_AGENTS, folder),
}


def provide(names):
    for name in names:
        if name in MAKERS and not Path(name).exists():
            MAKERS[name](name)
