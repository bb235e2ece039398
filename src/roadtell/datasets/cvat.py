"""Videos that were labelled or corrected in CVAT: a folder of its XML files or zips, or one such file."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from roadtell.datasets.cvat_clip import Source, read_clip
from roadtell.datasets.cvat_files import VideoFinder, cvat_files, labelled_size
from roadtell.datasets.cvat_xml import read_document
from roadtell.datasets.labelled import LabelChoice, LabelledVideo, LabelledVideos
from roadtell.datasets.names import chosen, in_usual_order, label_names, unique_names
from roadtell.datasets.splits import split_videos
from roadtell.errors import RoadtellError
from roadtell.road.kinds import KINDS
from roadtell.road.labels import HARSH_BRAKING
from roadtell.storage.stamps import stamp


@dataclass(frozen=True)
class CvatVideo:
    path: Path
    sources: tuple[Source, ...]
    shown: frozenset[str]  # the labels that are ticked anywhere in it


@dataclass(frozen=True)
class CvatSet:
    folder: Path
    labels: list[str]
    videos: dict[str, CvatVideo]  # by their paths from the folder
    problems: Counter[str]


@dataclass(frozen=True)
class _File:
    """What is kept of a document until its boxes are needed."""

    source: Source
    checkboxes: frozenset[str]
    ticked: frozenset[str]
    is_from_cvat: bool


def read_cvat(path: Path, choice: LabelChoice) -> LabelledVideos:
    found = survey(path, "road")
    learnable = [label for label in found.labels if label != HARSH_BRAKING]  # which GPS measures, and no camera
    labels = chosen("--labels", choice.labels, learnable if choice.labels is None else found.labels)
    actors = tuple(sorted(KINDS.index(actor) for actor in chosen("--actors", choice.actors, KINDS)))
    actor_kinds = None if len(actors) == len(KINDS) else actors
    shown = {key: video.shown.intersection(labels) for key, video in found.videos.items()}
    split = split_videos(list(found.videos), found.folder, choice.split, shown)
    videos = []
    for (key, video), name in zip(found.videos.items(), unique_names(list(found.videos)), strict=True):
        if key in split.parts:
            annotation = partial(read_clip, video.sources, labels, actor_kinds)
            parts = (part for source in video.sources for part in (source.path, source.pictures, source.size))
            made_of = stamp(video.path, labels, actor_kinds, *parts)
            videos.append(LabelledVideo(name, video.path, split.parts[key], annotation, made_of))
    return LabelledVideos("cvat", labels, videos, actor_kinds, split.problems + found.problems)


def survey(path: Path, camera: str) -> CvatSet:
    """Reads every file, so that a fault in any of them is told before the work starts."""
    folder, problems = path if path.is_dir() else path.parent, Counter[str]()
    finder, files = VideoFinder(folder), defaultdict(list)
    for document in map(read_document, cvat_files(path)):
        if document.camera != camera:
            problems["CVAT files of the other camera"] += 1
            continue
        video = finder.video_of(document)
        source = Source(document.path, document.pictures, labelled_size(document, video), {})
        file = _File(source, frozenset(document.checkboxes), frozenset(document.ticked), document.is_from_cvat)
        files[type(video)(os.path.normpath(video.absolute()))].append(file)  # resolving a link would rename the video
    if not files:
        raise RoadtellError(f"{path}: its CVAT files are not of the {camera} camera, which this model is for")
    kept = {video: _without_rivals(video, own, problems) for video, own in sorted(files.items())}
    spellings = label_names({name for own in kept.values() for file in own for name in file.checkboxes})
    names = {spelling: name for spelling, name in spellings.items() if name}
    videos = {
        Path(os.path.relpath(video, folder)).as_posix(): CvatVideo(
            video,
            tuple(replace(file.source, labels=names) for file in own),
            frozenset(names[name] for file in own for name in file.ticked & names.keys()),
        )
        for video, own in kept.items()
    }
    return CvatSet(folder, in_usual_order(set(names.values())), videos, +problems)


def _without_rivals(video: Path, files: list[_File], problems: Counter[str]) -> list[_File]:
    """One file for each picture. Jobs of a task share a few frames, which stay with the earlier."""
    corrected = [file for file in files if file.is_from_cvat] or files
    problems["files that an export from CVAT replaces"] += len(files) - len(corrected)
    kept: list[_File] = []
    for file in sorted(corrected, key=lambda file: file.source.pictures.start):
        own = file.source.pictures
        rest = range(max(own.start, kept[-1].source.pictures.stop), own.stop) if kept else own
        if 2 * len(rest) < len(own):
            rivals = f"{kept[-1].source.path} and {file.source.path}"
            raise RoadtellError(f"{rivals} both label the same frames of {video.name}; remove one of them")
        kept.append(replace(file, source=replace(file.source, pictures=rest)))
    return kept
