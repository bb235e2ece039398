"""State Farm's frames as videos, each frame held for 2 s."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from common import data_folder

import roadtell
from roadtell.cabin.labels import DRIVING, STATE_FARM
from roadtell.datasets.cabin.clips import Clip
from roadtell.datasets.cabin.sources import read_clips
from roadtell.video.writer import write_video

HOLD_S, FPS = 2, 4
LABELS = list(dict.fromkeys(STATE_FARM.values()))


def by_driver(half: str) -> dict[str, list[Clip]]:
    """Every other driver. Prompts and settings were chosen on `tuning`, and figures come from `test`."""
    clips = read_clips(data_folder() / "cabin" / "statefarm").clips
    drivers = sorted({clip.person for clip in clips}, key=lambda person: int(person[1:]))
    return {one: [clip for clip in clips if clip.person == one] for one in drivers[half == "test" :: 2]}


def of(clips: Sequence[Clip], *labels: str) -> list[Clip]:
    return [clip for clip in clips if STATE_FARM[clip.label] in labels]


def drive(clips: Sequence[Clip], seed: int) -> list[Clip]:
    """The activities in random order, each after three frames of normal driving."""
    normal, classes = cycle(of(clips, DRIVING)), sorted({clip.label for clip in clips} - {"c0"})
    order = np.random.default_rng(seed).permutation(classes)
    return [clip for label in order for clip in (*islice(normal, 3), *(one for one in clips if one.label == label))]


def grey(image: np.ndarray) -> np.ndarray:
    """With six tenths of the contrast."""
    return cv2.cvtColor(cv2.convertScaleAbs(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), None, 0.6, 40), cv2.COLOR_GRAY2BGR)


def write_held(path: Path, clips: Sequence[Clip], change: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Path:
    if not path.exists():
        pictures = (change(cv2.imread(str(clip.path))) for clip in clips)
        write_video(path, (picture for picture in pictures for _ in range(HOLD_S * FPS)), FPS, preset="ultrafast")
    return path


def analysed(
    folder: Path, shown: dict[str, list[Clip]], out: Path, **options: object
) -> tuple[roadtell.Results, dict[str, np.ndarray]]:
    """The results, and for each label the mean score of each frame of each video. Time not judged scores nothing."""
    videos = [folder / f"{name}.mp4" for name in shown]
    results = roadtell.analyze(videos, out, camera="cabin", report=False, **options)
    tables = [
        np.genfromtxt(out / video.scores, delimiter=",", names=True, filling_values=0) for video in results.videos
    ]
    places = [(table["time_s"] // HOLD_S).astype(int) for table in tables]
    return results, {
        label: np.concatenate(
            [np.bincount(at, table[label]) / np.bincount(at) for table, at in zip(tables, places, strict=True)]
        )
        for label in tables[0].dtype.names[1:]
    }


def truth_of(shown: dict[str, list[Clip]]) -> np.ndarray:
    return np.array([STATE_FARM[clip.label] for clips in shown.values() for clip in clips])


def accuracies(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    own = {label: float((predicted[truth == label] == label).mean()) for label in LABELS}
    return {name: round(value, 3) for name, value in ({"mean": sum(own.values()) / len(own)} | own).items()}


def leaders(scores: dict[str, np.ndarray]) -> np.ndarray:
    table = np.array(list(scores.values()))
    return np.where(table.max(0) > 0, np.array(list(scores))[table.argmax(0)], "unknown")
