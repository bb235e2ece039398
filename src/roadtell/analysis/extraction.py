"""Videos through a backbone into a folder of features, one video at a time and resumably."""

import json
import logging
import os
import queue
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from roadtell.arguments import StrPath, as_text
from roadtell.arrays import Floats
from roadtell.datasets import feature_folder
from roadtell.datasets.feature_folder import FeatureIndex, VideoSteps
from roadtell.datasets.labelled import LabelChoice, LabelledVideo, LabelledVideos, label_choice
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import held_folder
from roadtell.road.whole_frame.backbone import Backbone, choose_backbone
from roadtell.road.whole_frame.preprocessing import STEP_S, differences
from roadtell.road.whole_frame.snippets import read_snippets
from roadtell.runtime.model_folder import CONFIG_FILE
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)

_MAX_WORKERS = 8  # each holds a copy of the backbone


@dataclass
class Extraction:
    """The outcome of `extract`."""

    videos: int = 0
    steps: int = 0
    reused: int = 0  # videos whose features were already there
    failures: list[str] = field(default_factory=list)  # a message for each video that was not read whole
    problems: Counter[str] = field(default_factory=Counter)  # faults in the labels, which were masked


def extract(
    data: StrPath,
    out: StrPath,
    *,
    backbone: StrPath | None = None,
    size: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    precision: str | None = None,
    labels: Sequence[str] | None = None,
    actors: Sequence[str] | None = None,
    split: StrPath | None = None,
) -> Extraction:
    """Write a feature vector for every 8/30 s of each video, with its labels. What `out` already holds is kept.

    Args:
        data: METEOR, CVAT's files, a CSV of intervals, or videos with no labels.
        out: The folder to write.
        backbone: `inflated`, `dinov2`, `xclip`, a Kinetics I3D checkpoint, or the folder of a whole-frame model.
            The default is the one that `out` was begun with, or else `inflated`.
        size: The width and height that pictures are stretched to.
        grid: The columns and rows of cells in which the backbone's output is averaged.
        precision: `int8` or `float32`.
        labels: Which of the data's labels to use.
        actors: For METEOR or CVAT, whose manoeuvres count.
        split: `drive`, or a JSON file that lists the videos of each part.
    """
    choice, out = label_choice(labels, actors, split), Path(out)
    videos = read_labelled(Path(data), choice)
    if backbone is None and (out / feature_folder.INDEX_FILE).exists():
        backbone = out
    return extract_videos(videos, Path(data), choice, choose_backbone(as_text(backbone), size, grid, precision), out)


def extract_videos(
    videos: LabelledVideos, path: Path, choice: LabelChoice, backbone: Backbone, out: Path
) -> Extraction:
    source = {"path": str(path.resolve()), "kind": videos.kind, "choice": asdict(choice)}
    parts = {video.name: video.part for video in videos.videos}
    index = FeatureIndex(backbone.preprocessing.record, STEP_S, list(videos.labels), source, parts, finished=False)
    outcome = Extraction(problems=Counter(videos.problems))
    with held_folder(out):
        _check_fits(out, index)
        backbone.compile()
        backbone.store_in(out)
        feature_folder.write_index(out, index)
        for video, (steps, reused) in zip(videos.videos, _extract_all(videos, backbone, out), strict=True):
            if failure := steps if isinstance(steps, str) else steps.damage:
                logger.error("%s", failure)
                outcome.failures.append(failure)
            if isinstance(steps, str):
                del parts[video.name]
                outcome.problems["videos that could not be read"] += 1
                continue
            outcome.videos, outcome.steps = outcome.videos + 1, outcome.steps + len(steps.steps)
            outcome.reused += reused
            outcome.problems += Counter(json.loads(steps.label_problems))
        feature_folder.write_index(out, replace(index, finished=True, problems=dict(outcome.problems)))
    return outcome


def _check_fits(out: Path, index: FeatureIndex) -> None:
    if not (out / feature_folder.INDEX_FILE).exists():
        if any((out / name).exists() for name in ("features", "steps", CONFIG_FILE)):
            raise UsageError(f"{out}: it holds a model, or features from another program; choose another folder")
        return
    earlier = feature_folder.read_index(out)
    if difference := differences(earlier.preprocessing, index.preprocessing):
        raise UsageError(f"{out}: its features were made another way ({difference}); choose another folder")
    if earlier.source.get("path") != index.source["path"] and earlier.videos.keys() - index.videos.keys():
        raise UsageError(f"{out}: it holds the features of {earlier.source.get('path')}; choose another folder")


def _extract_all(videos: LabelledVideos, backbone: Backbone, out: Path) -> Iterator[tuple[VideoSteps | str, bool]]:
    """For each video its steps or why it failed, and whether its features were there. A core each beats sharing."""
    cores = os.cpu_count() or 1
    workers = max(min(cores, len(videos.videos), _MAX_WORKERS), 1)
    idle: queue.SimpleQueue[Backbone] = queue.SimpleQueue()
    for _ in range(workers):
        idle.put(replace(backbone, threads=cores // workers))
    stopping = threading.Event()

    def work(video: LabelledVideo) -> tuple[VideoSteps | str, bool]:
        own = idle.get()
        try:
            return _extract_one(video, videos.labels, own, out, stopping)
        except RoadtellError as error:
            return str(error), False
        finally:
            idle.put(own)

    pool = ThreadPoolExecutor(workers)
    try:
        yield from tqdm(pool.map(work, videos.videos), "extracting", len(videos.videos), unit="video", disable=None)
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _extract_one(
    video: LabelledVideo, labels: Sequence[str], backbone: Backbone, out: Path, stopping: threading.Event
) -> tuple[VideoSteps, bool]:
    try:
        status = video.path.stat()
    except OSError as error:
        raise RoadtellError(f"{video.path}: {error.strerror}") from error
    video_stamp, label_stamp = f"{status.st_size} {status.st_mtime_ns}", json.dumps([video.stamp, labels])
    try:
        steps = feature_folder.read_steps(out, video.name)
        reused = steps.video_stamp == video_stamp
    except RoadtellError:
        reused = False
    if not reused:
        steps = _write_features(video, backbone, out, stopping, video_stamp)
    if steps.label_stamp != label_stamp:
        annotation = video.annotation()
        truth = annotation.truth(steps.steps, steps.last_pictures, STEP_S)
        steps = replace(steps, truth=truth, label_stamp=label_stamp, label_problems=json.dumps(annotation.problems))
        feature_folder.write_steps(out, video.name, steps)
    return steps, reused


def _write_features(
    video: LabelledVideo, backbone: Backbone, out: Path, stopping: threading.Event, stamp: str
) -> VideoSteps:
    places: list[tuple[int, float, int]] = []

    def rows(reader: VideoReader) -> Iterator[Floats]:
        for snippet in read_snippets(reader, backbone.preprocessing):
            if stopping.is_set():
                raise KeyboardInterrupt
            places.append((snippet.step, snippet.time_s, snippet.frames[-1].index))
            yield backbone(snippet.pictures)
        if not places:
            raise RoadtellError(f"{video.path}: at {reader.duration_s:.2f} s, it is shorter than a step of 8/30 s")

    # Decoding full HD takes longer than the default backbone, so it may use all of this worker's cores too.
    with VideoReader(video.path, threads=min(backbone.threads, _MAX_WORKERS)) as reader:
        feature_folder.write_features(out, video.name, rows(reader), backbone.width)
    steps, times_s, last_pictures = (np.array(column) for column in zip(*places, strict=True))
    damage = f"{video.path}: {reader.damage}" if reader.damage else ""
    return VideoSteps(steps, times_s, last_pictures, stamp, damage, np.empty(0), "", "{}")
