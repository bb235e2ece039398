"""A folder of videos or images for each class, with or without train, val and test above them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.cabin.people import person_in, with_parts
from roadtell.datasets.intervals import MAX_LABELS
from roadtell.datasets.names import word_key
from roadtell.datasets.splits import part_named
from roadtell.errors import RoadtellError


def read_class_folders(folder: Path, files: Sequence[Path], split: str | None) -> ClipSet:
    places = {path: path.relative_to(folder).parts for path in files}
    has_parts = any(len(place) > 2 and part_named(place[0]) for place in places.values())
    clips: list[Clip] = []
    labels: dict[str, str] = {}
    for path, place in places.items():
        part = part_named(place[0]) if has_parts else "train"
        label, *below = place[has_parts:] or ("",)
        if part and below:
            label = labels.setdefault(word_key(label) or label, label)
            clips.append(Clip(path, "/".join(place), label, person=person_in("/".join(below)), part=part))
    if not labels:
        raise RoadtellError(
            f"{folder}: no labelled cabin footage here; give Drive&Act, DMD, State Farm, a CSV of "
            "video,label,start_s,end_s, or a folder of videos or images for each class"
        )
    if len(labels) > MAX_LABELS:
        raise RoadtellError(f"{folder}: it has {len(labels)} class folders, and the limit is {MAX_LABELS}")

    def kin(clip: Clip) -> str:
        """The same name in several classes is likely one person or one recording, and so is a subfolder."""
        below = PurePosixPath(clip.name).parts[has_parts + 1 :]
        return (below[0] if len(below) > 1 else PurePosixPath(below[0]).stem).casefold()

    problems = +Counter({"files in no class folder": len(files) - len(clips)})
    found = ClipSet("class folders", tuple(sorted(labels.values())), clips, problems=problems)
    return with_parts(found, folder, split, has_parts, kin)
