"""The Driver Monitoring Dataset (Ortega et al., 2020): its OpenLABEL files of distraction, and their older VCD form."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.names import word_key
from roadtell.errors import RoadtellError, UsageError
from roadtell.storage.documents import read_json_object
from roadtell.video.finding import VIDEO_SUFFIXES

MAX_LABEL_BYTES = 200_000_000  # they hold an entry for every frame
_MAX_FRAME = 10**9
_LABEL_FILE = re.compile(r"((g[a-z]_\d+)_s\d+_.*?)(?:_rgb)?_ann(?:_distraction)?\.json", re.IGNORECASE)
_CAMERAS = ("body", "face", "hands")
_VIEWS = tuple(f"{channel}_{camera}" for camera in _CAMERAS for channel in ("rgb", "ir", "depth"))
_LEVEL, _NO_LABEL = "driver_actions", "unclassified"


def is_label_file(path: Path) -> bool:
    return bool(_LABEL_FILE.fullmatch(path.name))


def read_dmd(folder: Path, files: Sequence[Path], view: str | None) -> ClipSet:
    videos = {word_key(path.stem): path for path in files if path.suffix.lower() in VIDEO_SUFFIXES}
    recordings = {match[1]: (path, match[2]) for path in files if (match := _LABEL_FILE.fullmatch(path.name))}
    filmed = [one for one in _VIEWS if any(word_key(stem + one) in videos for stem in recordings)]
    if not filmed:
        raise RoadtellError(
            f"{folder}: it has DMD's labels and none of their videos, such as {min(recordings)}_rgb_body.mp4"
        )
    fitting = [one for one in filmed if view is None or word_key(view) in (word_key(one), one.partition("_")[2])]
    if not fitting:
        raise UsageError(f"{folder}: it has no videos of the view {view!r}; choose from {', '.join(filmed)}")
    clips: list[Clip] = []
    problems: Counter[str] = Counter()
    for stem, (path, person) in recordings.items():
        if (video := videos.get(word_key(stem + fitting[0]))) is None:
            problems["label files with no video"] += 1
            continue
        try:
            for label, start, stop in _actions(read_json_object(path, MAX_LABEL_BYTES), fitting[0].partition("_")[2]):
                clips.append(Clip(video, video.name, label, start, stop, "pictures", word_key(person)))
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise RoadtellError(f"{path}: not DMD's OpenLABEL ({type(error).__name__}: {error})") from error
    if not clips:
        raise RoadtellError(f"{folder}: its label files have no {_LEVEL}")
    return ClipSet("DMD", tuple(sorted({clip.label for clip in clips})), clips, fitting[0], problems=problems)


def _actions(document: dict[str, Any], camera: str) -> Iterator[tuple[str, int, int]]:
    """Each with its pictures in that camera's video."""
    root = document["vcd"] if "vcd" in document else document["openlabel"]
    streams = root.get("streams") or root["metadata"]["streams"]
    shifts = {"face": 0} | {
        name: int(streams[f"{name}_camera"]["stream_properties"]["sync"]["frame_shift"]) for name in ("body", "hands")
    }
    first = shifts[camera] - min(shifts.values())  # labels count from whichever camera started first
    actions = root.get("actions", [])
    for action in actions.values() if isinstance(actions, dict) else actions:
        level, _, label = action["type"].partition("/")
        if level == _LEVEL and label.strip() and label != _NO_LABEL:
            for span in action.get("frame_intervals", []):
                start, stop = max(int(span["frame_start"]) - first, 0), int(span["frame_end"]) + 1 - first
                if stop > _MAX_FRAME or not label.isprintable():
                    raise ValueError(f"the action {label[:60]!r} has a damaged name or frame")
                if stop > start:
                    yield label, start, stop
