"""Telling which format cabin footage is in, and reading it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roadtell.datasets.cabin import dmd, driveandact
from roadtell.datasets.cabin.class_folders import read_class_folders
from roadtell.datasets.cabin.clips import IMAGE_SUFFIXES, Clip, ClipSet
from roadtell.datasets.cabin.cvat import read_cvat_clips
from roadtell.datasets.cabin.intervals import read_interval_clips
from roadtell.datasets.cabin.people import person_in, with_parts
from roadtell.datasets.cabin.statefarm import LIST_FILE, read_statefarm
from roadtell.datasets.folders import entries, files_below
from roadtell.datasets.names import chosen
from roadtell.datasets.sources import interval_table, is_cvat
from roadtell.datasets.splits import part_named
from roadtell.errors import RoadtellError, UsageError
from roadtell.video.finding import VIDEO_SUFFIXES

_FOOTAGE = VIDEO_SUFFIXES | IMAGE_SUFFIXES
_OUR_OWN = ("config.json", "figures.json", "events.json")


def read_clips(
    path: Path, labels: Sequence[str] | None = None, split: str | None = None, view: str | None = None
) -> ClipSet:
    """The split is made before `labels` are chosen, so that choosing them moves no one to another part."""
    clips = _read(path, split, view)
    if view is not None and clips.view is None:
        raise UsageError(f"--view does not apply to {path}, which has one camera")
    kept = chosen("--labels", labels, clips.labels)
    return replace(clips, labels=kept, clips=[clip for clip in clips.clips if clip.label in kept])


def named_format(path: Path) -> bool:
    """Whether it is Drive&Act, DMD or State Farm."""
    files = _files(path) if path.is_dir() else [path]
    return any(
        file.name.casefold() == LIST_FILE or driveandact.is_label_file(file) or dmd.is_label_file(file)
        for file in files
    )


def is_unlabelled(path: Path) -> bool:
    """One video, or footage with no table and in no folders but those of parts."""
    if not path.is_dir():
        return path.suffix.lower() in _FOOTAGE
    places = [file.relative_to(path).parts[:-1] for file in _files(path) if file.suffix.lower() in _FOOTAGE]
    in_no_class = all(part_named(folder) for place in places for folder in place)
    return bool(places) and in_no_class and not named_format(path) and not interval_table(path) and not is_cvat(path)


def read_unlabelled(path: Path) -> list[Clip]:
    """Each whole file, whatever labels lie beside it. Those in a folder for testing are left for that."""
    folder, files = (path, _files(path)) if path.is_dir() else (path.parent, [path])
    for table in (file for file in files if file.name.casefold() == LIST_FILE):  # it tells whose each image is
        return read_statefarm(table, files).clips
    names = {file: file.relative_to(folder) for file in files if file.suffix.lower() in _FOOTAGE}
    clips = [
        Clip(file, name.as_posix(), "", person=person_in(name.as_posix()))
        for file, name in names.items()
        if "test" not in map(part_named, name.parts[:-1])
    ]
    if not clips:
        raise RoadtellError(f"{path}: it has no videos or images to learn from")
    return clips


def _files(folder: Path) -> list[Path]:
    """Through links to parts and classes too, and without roadtell's own results, whose pictures are no class."""
    inner = [path for path in entries(folder) if path.is_dir()]
    inner += [path for outer in inner if part_named(outer.name) for path in entries(outer) if path.is_dir()]
    roots = [folder, *(path for path in inner if path.is_symlink())]
    files = sorted({path for root in roots for path in files_below(root, _FOOTAGE | {".csv", ".json"})})
    ours = {path.parent for path in files if path.name in _OUR_OWN} - {folder}
    return [path for path in files if ours.isdisjoint(path.parents)] if ours else files


def _read(path: Path, split: str | None, view: str | None) -> ClipSet:
    if not path.exists():
        raise RoadtellError(f"{path}: No such file or directory")
    is_state_farm = path.name.casefold() == LIST_FILE
    if path.is_dir() or is_state_farm or driveandact.is_label_file(path) or dmd.is_label_file(path):
        folder = path if path.is_dir() else path.parent
        files = _files(folder)
        if any(map(driveandact.is_label_file, files)):
            return driveandact.read_driveandact(folder, files, view, split)
        if any(map(dmd.is_label_file, files)):
            return with_parts(dmd.read_dmd(folder, files, view), folder, split)
        for table in (file for file in files if file.name.casefold() == LIST_FILE):
            return with_parts(read_statefarm(table, files), folder, split)
    if is_cvat(path):
        return read_cvat_clips(path, split)
    if intervals := interval_table(path):
        return read_interval_clips(intervals, split)
    if not path.is_dir():
        raise RoadtellError(f"{path}: it has no labels; give a data set's folder, or a CSV of intervals")
    return read_class_folders(path, [file for file in files if file.suffix.lower() in _FOOTAGE], split)
