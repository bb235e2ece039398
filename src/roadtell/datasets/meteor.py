"""The METEOR data set as it is downloaded: a folder of videos, and one or two of annotation zips."""

from collections import Counter
from functools import partial
from pathlib import Path

from roadtell.datasets.folders import entries, files_below
from roadtell.datasets.labelled import LabelChoice, LabelledVideo, LabelledVideos
from roadtell.datasets.meteor_clip import read_clip
from roadtell.datasets.meteor_terms import (
    CLASS_ALIASES,
    CLASS_KINDS,
    CLASSES,
    DEFAULT_ACTORS,
    FLAGS,
    METEOR_LABELS,
    NOT_A_VEHICLE,
)
from roadtell.datasets.names import VideoIndex, chosen, unique_names, word_key
from roadtell.datasets.splits import split_videos
from roadtell.errors import RoadtellError
from roadtell.road.labels import PAPER_LABELS
from roadtell.storage.stamps import stamp

VIDEO_FOLDER = "Raw Videos"
ZIP_FOLDERS = {"frame": "Frame XML Annotations", "video": "Video XML Annotations"}


def is_meteor(folder: Path) -> bool:
    return any(_subfolder(folder, name) for name in ZIP_FOLDERS.values())


def read_meteor(folder: Path, choice: LabelChoice) -> LabelledVideos:
    """Only lists the files: a clip's zips are opened when its annotation is asked for."""
    labels = chosen("--labels", PAPER_LABELS if choice.labels is None else choice.labels, METEOR_LABELS, FLAGS)
    actors = chosen("--actors", DEFAULT_ACTORS if choice.actors is None else choice.actors, CLASSES, CLASS_ALIASES)
    root = _subfolder(folder, VIDEO_FOLDER)
    paths = {path.relative_to(root).as_posix(): path for path in files_below(root)} if root else {}
    if not paths:
        raise RoadtellError(f"{folder}: it has METEOR's annotations, but no videos in a folder named {VIDEO_FOLDER!r}")
    split = split_videos(list(paths), folder, choice.split)
    problems = split.problems.copy()
    zips = [_zips(folder, kind, list(paths), problems) for kind in ZIP_FOLDERS]
    videos = []
    for (key, path), name in zip(paths.items(), unique_names(list(paths)), strict=True):
        if key in split.parts:
            sources = (path, zips[0].get(key), zips[1].get(key), labels, actors)
            videos.append(LabelledVideo(name, path, split.parts[key], partial(read_clip, *sources), stamp(*sources)))
    kinds = tuple(sorted({CLASS_KINDS[actor] for actor in actors} - {NOT_A_VEHICLE}))
    return LabelledVideos("meteor", labels, videos, None if len(actors) == len(CLASSES) else kinds, +problems)


def _subfolder(folder: Path, name: str) -> Path | None:
    return next((path for path in entries(folder) if word_key(path.name) == word_key(name) and path.is_dir()), None)


def _zips(folder: Path, kind: str, videos: list[str], problems: Counter[str]) -> dict[str, Path]:
    """Each video's zip of one kind. A folder that was not downloaded at all is no fault."""
    if (root := _subfolder(folder, ZIP_FOLDERS[kind])) is None:
        return {}
    paths = {path.relative_to(root).with_suffix("").as_posix(): path for path in files_below(root, {".zip"})}
    index = VideoIndex(paths)
    zips = {video: paths[found[0]] for video in videos if (found := index.find(video))}
    problems[f"missing {kind} zips"] += len(videos) - len(zips)
    problems[f"{kind} zips with no video"] += len(paths) - len(set(zips.values()))
    return zips
