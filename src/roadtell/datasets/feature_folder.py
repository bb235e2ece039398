"""The folder that `roadtell extract` writes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.datasets.features import FeatureSet, FeatureVideo, mapped_array
from roadtell.datasets.labelled import LabelChoice, Part
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path, write_json
from roadtell.runtime.model_folder import check_labels_and_step
from roadtell.storage.documents import check_format, read_arrays, read_json_object
from roadtell.storage.typed import typed

FORMAT = 1
INDEX_FILE = "features.json"


@dataclass(frozen=True)
class FeatureIndex:
    preprocessing: dict[str, Any]
    step_s: float
    labels: list[str]
    source: dict[str, Any]  # the data's path and kind, and the choice of labels, actors and split
    videos: dict[str, Part]
    finished: bool
    problems: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class _Source:
    """What is needed of an index's `source` to find the videos again."""

    path: str
    choice: LabelChoice


@dataclass(frozen=True)
class VideoSteps:
    """What is known of each row of one video's features. Written after them, so that it vouches for them."""

    steps: Ints
    times_s: Floats
    last_pictures: Ints
    video_stamp: str
    damage: str  # why the video was read only in part, or empty
    truth: Floats
    label_stamp: str
    label_problems: str  # counts, as JSON


def features_path(folder: Path, name: str) -> Path:
    return folder / "features" / f"{name}.npy"


def _steps_path(folder: Path, name: str) -> Path:
    return folder / "steps" / f"{name}.npz"


def write_features(folder: Path, name: str, rows: Iterable[Floats], width: int) -> None:
    """Row by row, so that a long video needs no more memory than a short one."""
    with atomic_path(features_path(folder, name)) as scratch, scratch.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False}
        np.lib.format.write_array_header_1_0(file, header | {"shape": (0, width)})  # it leaves room to grow
        count = sum(file.write(row.astype("<f4").tobytes()) > 0 for row in rows)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (count, width)})
        _steps_path(folder, name).unlink(missing_ok=True)


def write_steps(folder: Path, name: str, steps: VideoSteps) -> None:
    with atomic_path(_steps_path(folder, name), keeps_suffix=True) as scratch:
        np.savez(scratch, allow_pickle=False, **vars(steps))


def read_steps(folder: Path, name: str) -> VideoSteps:
    path = _steps_path(folder, name)
    try:
        steps = VideoSteps(**read_arrays(path))
        if steps.truth.ndim != 2 or not len(steps.truth) == len(steps.times_s) == len(steps.steps):
            raise ValueError("its arrays do not fit each other")
    except (RoadtellError, ValueError, TypeError, AttributeError) as error:
        raise RoadtellError(f"{path}: missing or damaged; run `roadtell extract` again to mend it") from error
    if len(mapped_array(features_path(folder, name))) != len(steps.truth):
        raise RoadtellError(f"{features_path(folder, name)}: it has not as many rows as {path}; extract it again")
    return steps


def write_index(folder: Path, index: FeatureIndex) -> None:
    write_json(folder / INDEX_FILE, {"format": FORMAT, **asdict(index)})


def read_index(folder: Path) -> FeatureIndex:
    path = folder / INDEX_FILE
    stored = read_json_object(path)
    try:
        check_format(path, stored.get("format"), FORMAT)
        index = typed(FeatureIndex, stored)
        check_labels_and_step(index.labels, index.step_s)
        if vars(typed(_Source, index.source).choice).keys() != index.source["choice"].keys():
            raise ValueError("its source has another choice than labels, actors and split")
        if any(Path(name).name != name or "\n" in name for name in index.videos):
            raise ValueError("its videos must be plain file names")
    except ValueError as error:
        raise RoadtellError(f"{path}: not written by `roadtell extract` ({error})") from error
    return index


def read_feature_folder(folder: Path) -> FeatureSet:
    index = read_index(folder)
    if not index.finished:
        raise RoadtellError(f"{folder}: `roadtell extract` has not finished here; run it again and it will go on")
    videos = []
    for name, part in index.videos.items():
        steps = read_steps(folder, name)
        if steps.truth.shape[1] != len(index.labels):
            cause = f"it has {len(index.labels)} labels, but {name} was extracted with {steps.truth.shape[1]}"
            raise RoadtellError(f"{folder / INDEX_FILE}: {cause}; extract it again")
        videos.append(FeatureVideo(name, part, (features_path(folder, name),), steps.truth, steps.times_s))
    widths = {mapped_array(video.streams[0]).shape[1] for video in videos}
    if len(widths) != 1:
        raise RoadtellError(f"{folder}: it has {'features of several widths' if widths else 'no videos'}")
    labels, problems = tuple(index.labels), Counter(index.problems)
    return FeatureSet(folder, labels, widths.pop(), index.step_s, index.preprocessing, videos, index.source, problems)
