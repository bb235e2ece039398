"""Generated cabin footage: clips that differ only in the direction of time, and videos for Drive&Act's labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from roadtell.datasets.cabin.clips import Clip
from roadtell.video.writer import write_video

MOTIONS = ("rise", "grow", "circle")


def moving_disc(
    rng: np.random.Generator, motion: str, frames: int = 16, size: tuple[int, int] = (64, 48)
) -> np.ndarray:
    """On a still background of its own, at any place and in any light colour."""
    background = cv2.resize(rng.integers(10, 130, (4, 5, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    colour, middle = rng.integers(160, 256, 3).tolist(), rng.uniform(0.35, 0.65, 2) * size
    radius, reach, angle = rng.uniform(0.08, 0.14) * size[1], rng.uniform(0.18, 0.3) * size[1], rng.uniform(0, 7)
    pictures = np.repeat(background[None], frames, 0)
    for picture, progress in zip(pictures, np.linspace(-1, 1, frames), strict=True):
        turn = angle + 2 * progress
        offset = {"rise": (0, -progress), "grow": (0, 0), "circle": (np.cos(turn), np.sin(turn))}[motion]
        scale = 1.3 + 0.7 * progress if motion == "grow" else 1
        centre = (16 * (middle + reach * np.array(offset))).astype(int).tolist()
        cv2.circle(picture, centre, int(16 * radius * scale), colour, -1, cv2.LINE_AA, 4)
    return pictures


def write_reversals(
    folder: Path, pairs: Mapping[str, int], motions: Sequence[str] = MOTIONS, size: tuple[int, int] = (64, 48)
) -> Path:
    """Class folders of `forward` clips of 2 s, and the very same pictures `reversed`."""
    rng = np.random.default_rng(0)
    for part, count in pairs.items():
        for number in range(count):
            pictures = moving_disc(rng, motions[number % len(motions)], size=size)
            write_video(folder / part / "forward" / f"{number}.mp4", pictures, 8)
            write_video(folder / part / "reversed" / f"{number}.mp4", pictures[::-1].copy(), 8)
    return folder


def write_labelled_videos(clips: Sequence[Clip], labels: Sequence[str], size: tuple[int, int] = (40, 32)) -> None:
    """Grey videos at 30 fps where the clips expect them, showing a pattern for each clip's label."""
    patterns = np.random.default_rng(0).integers(0, 256, (len(labels) + 1, 4, 5), np.uint8)
    pictures = [cv2.cvtColor(cv2.resize(pattern, size), cv2.COLOR_GRAY2BGR) for pattern in patterns]
    by_video = defaultdict(list)
    for clip in clips:
        by_video[clip.path].append(clip)

    def shown(own: Sequence[Clip]) -> Iterator[np.ndarray]:
        classes = np.full(int(max(clip.stop for clip in own)), len(labels))
        for clip in own:
            classes[int(clip.start) : int(clip.stop)] = labels.index(clip.label)
        return (pictures[one] for one in classes)

    for path, own in by_video.items():
        write_video(path, shown(own), 30, preset="ultrafast")
