"""Feature folders in the layout of LSTR, TeSTra and MiniROAD: a folder for each stream, and one of targets."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.arrays import Floats
from roadtell.datasets.features import FeatureSet, FeatureVideo, mapped_array
from roadtell.datasets.folders import entries
from roadtell.datasets.labelled import PARTS, LabelChoice
from roadtell.datasets.names import VideoIndex, chosen, label_names, word_key
from roadtell.datasets.splits import BY_DRIVE, Split, split_as_listed, split_videos
from roadtell.errors import RoadtellError, UsageError
from roadtell.storage.documents import read_json_object

logger = logging.getLogger(__name__)

INFO_FILE = "data_info.json"
TARGET_FOLDER = "target_perframe"
DEFAULT_STEPS_PER_S = 4
_SESSION_KEYS = {f"{part}_session_set": part for part in PARTS}
_INFO_KEYS = frozenset({"class_names", "ignore_index", "fps", *_SESSION_KEYS})


@dataclass(frozen=True)
class _Info:
    path: Path | None = None
    class_names: list[str] | None = None
    ignore_index: int | None = None
    steps_per_s: float | None = None
    sessions: dict[str, object] = field(default_factory=dict)


def is_lstr(folder: Path) -> bool:
    return folder.is_dir() and any(_is_target(path) and _arrays(path) for path in entries(folder))


def read_lstr(folder: Path, choice: LabelChoice) -> FeatureSet:
    """Reads the targets, and of the features only their shapes."""
    if choice.actors is not None:
        raise UsageError(f"--actors does not apply to {folder}, whose targets do not say who did what")
    targets, streams = _layout(folder)
    names = [name for name in targets if all(name in files for files in streams.values())]
    if not names:
        raise RoadtellError(f"{folder}: no video has targets and also a file in each of {', '.join(streams)}")
    info = _read_info(folder, choice.split, names)
    split = _split(folder, choice.split, names, info)
    problems = split.problems + Counter(
        {"videos that lack targets or a stream": len(set(targets).union(*streams.values())) - len(names)}
    )

    files = {
        name: (targets[name], *(paths[name] for paths in streams.values())) for name in names if name in split.parts
    }
    class_count, *widths = _widths(files.values())
    columns = _label_columns(info, class_count, next(iter(files.values()))[0])
    labels = chosen("--labels", choice.labels, list(columns))
    if info.steps_per_s is None:
        logger.warning("%s: no %s gives fps, so assuming %d steps a second", folder, INFO_FILE, DEFAULT_STEPS_PER_S)
    step_s = 1 / (info.steps_per_s or DEFAULT_STEPS_PER_S)
    videos = []
    for name, (target, *features) in files.items():
        truth = _truth(target, [columns[label] for label in labels], info.ignore_index)
        ends_s = step_s * np.arange(1, len(truth) + 1)
        videos.append(FeatureVideo(name, split.parts[name], tuple(features), truth, ends_s))
    preprocessing = {"streams": dict(zip(streams, widths, strict=True))}
    return FeatureSet(folder, labels, sum(widths), step_s, preprocessing, videos, problems=problems)


def _is_target(folder: Path) -> bool:
    return folder.name.lower().startswith("target")


def _arrays(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in entries(folder) if path.suffix.lower() == ".npy"} if folder.is_dir() else {}


def _layout(folder: Path) -> tuple[dict[str, Path], dict[str, dict[str, Path]]]:
    """The target files by video, and the feature files by stream and video, RGB first."""
    arrays = {path: files for path in entries(folder) if (files := _arrays(path))}
    targets = [path for path in arrays if path.name == TARGET_FOLDER] or list(filter(_is_target, arrays))
    if len(targets) != 1:
        raise RoadtellError(f"{folder}: it has {len(targets)} folders of targets; name the one to use {TARGET_FOLDER}")
    # TeSTra keeps more targets in noun_perframe and verb_perframe.
    streams = [path for path in arrays if not _is_target(path) and not path.name.lower().endswith("perframe")]
    if not streams:
        raise RoadtellError(f"{folder}: there is no folder of .npy features beside {targets[0].name}")
    streams.sort(key=lambda path: ("rgb" not in path.name.lower(), "flow" in path.name.lower()))
    return arrays[targets[0]], {path.name: arrays[path] for path in streams}


def _split(folder: Path, choice: str | None, videos: list[str], info: _Info) -> Split:
    info_is_chosen = choice is not None and Path(choice) == info.path
    if info.path and info.sessions and (info_is_chosen or choice is None):
        return split_as_listed(videos, info.path, info.sessions)
    return split_videos(videos, folder, None if info_is_chosen else choice)


def _widths(videos: Collection[tuple[Path, ...]]) -> list[int]:
    """The width of each folder's files, once all are seen to agree on it and each video's on their length."""
    first = next(iter(videos))
    widths = [mapped_array(path).shape[1] for path in first]
    for paths in videos:
        shapes = [mapped_array(path).shape for path in paths]
        for path, (rows, width), model, expected in zip(paths, shapes, first, widths, strict=True):
            if rows != shapes[0][0]:
                raise RoadtellError(f"{path} has {rows} rows, but {paths[0]} has {shapes[0][0]}; they must be equal")
            if width != expected:
                raise RoadtellError(f"{path} has {width} columns, but {model} has {expected}; they must be equal")
            if not width:
                raise RoadtellError(f"{path}: its rows are empty")
    return widths


def _label_columns(info: _Info, class_count: int, target: Path) -> dict[str, int]:
    if info.class_names is None:
        logger.warning("%s: no %s gives class_names, so the labels are class_1 and on", target.parent, INFO_FILE)
    spellings = info.class_names or [f"class_{column}" for column in range(class_count)]
    if len(spellings) != class_count or (info.ignore_index or 0) >= class_count:
        raise RoadtellError(
            f"{info.path}: its class_names or ignore_index do not fit the {class_count} columns of {target}"
        )
    names = label_names(spellings)
    columns: dict[str, int] = {}
    for column, spelling in enumerate(spellings):
        if column not in (0, info.ignore_index) and columns.setdefault(names[spelling], column) != column:
            raise RoadtellError(f"{info.path}: two classes are named {names[spelling]}; rename one")
    if not columns:
        raise RoadtellError(f"{target}: it has no column for a label; column 0 is Background")
    return columns


def _truth(path: Path, columns: list[int], ignore_index: int | None) -> Floats:
    target = mapped_array(path)
    truth = np.array(target[:, columns], np.float32)
    if (odd := truth[(truth != 0) & (truth != 1) & ~np.isnan(truth)]).size:
        raise RoadtellError(f"{path}: targets must be 0 or 1, and it has {odd[0]:g}")
    if ignore_index is not None:
        truth[target[:, ignore_index] != 0] = np.nan
    return truth


def _read_info(folder: Path, split: str | None, videos: list[str]) -> _Info:
    """From the split file if it describes a data set, else from the folder's own."""
    if split is not None and split != BY_DRIVE and (info := _info(Path(split), folder, videos)):
        return info
    if not (path := folder / INFO_FILE).exists():
        return _Info()
    if info := _info(path, folder, videos):
        return info
    raise RoadtellError(f"{path}: it has none of {', '.join(sorted(_INFO_KEYS))}")


def _info(path: Path, folder: Path, videos: list[str]) -> _Info | None:
    content = read_json_object(path)
    entry = content if _INFO_KEYS & content.keys() else _data_set(path, content, folder, videos)
    if entry is None:
        return None
    names, ignored, rate = entry.get("class_names"), entry.get("ignore_index"), entry.get("fps")
    if names is not None and not (names and _is_names(names) and all(map(word_key, names[1:]))):
        raise RoadtellError(f"{path}: class_names must be a list of names, with Background first")
    if ignored is not None and type(ignored) is not int:
        raise RoadtellError(f"{path}: ignore_index must be a whole number")
    if rate is not None and not (type(rate) in (int, float) and 0.001 <= rate <= 1000):
        raise RoadtellError(f"{path}: fps must be the steps in a second, from 0.001 to 1000")
    sessions = {str(part): entry[key] for key, part in _SESSION_KEYS.items() if key in entry}
    # A negative ignore_index, usually -100, stands for none.
    return _Info(path, names, ignored if ignored is not None and ignored >= 0 else None, rate, sessions)


def _data_set(path: Path, content: dict[str, Any], folder: Path, videos: list[str]) -> dict[str, Any] | None:
    """Of a file keyed by data set, the only entry that lists any of these videos, or that has the folder's name."""
    sets = {name: entry for name, entry in content.items() if isinstance(entry, dict) and _INFO_KEYS & entry.keys()}
    if not sets:
        return None
    index = VideoIndex(videos)
    listing = [
        name
        for name, entry in sets.items()
        if any(index.find(video) for key in _SESSION_KEYS if _is_names(entry.get(key)) for video in entry[key])
    ]
    candidates = listing or list(sets)
    if len(candidates) > 1:
        candidates = [name for name in candidates if word_key(name) == word_key(folder.resolve().name)]
    if len(candidates) != 1:
        raise RoadtellError(
            f"{path}: {folder} could be any of {', '.join(listing or sets)}; name it after its data set"
        )
    return sets[candidates[0]]


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)
