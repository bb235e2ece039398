"""From the paths that the user gave to the files to analyse."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Only for walking folders: a file given by name is judged by its content.
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm"}
    | {".264", ".265", ".dav", ".h264", ".h265", ".hevc", ".mxf", ".ogv", ".wmv"}
)
_SYSTEM_FOLDERS = ("System Volume Information", "$RECYCLE.BIN", "lost+found")


@dataclass(frozen=True)
class Input:
    path: str  # as the user wrote it, which is how results name it
    problem: str | None = None  # why a folder gave no videos


def identity(path: str | os.PathLike[str]) -> str:
    """The same for every way of naming one file."""
    return os.path.normcase(os.path.realpath(path))


def find_inputs(paths: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """Each file once, in the order given, with folders replaced by their videos in order of name."""
    found: dict[str, Input] = {}
    for path in (os.fspath(path) for path in paths):
        # Unlike Path.is_dir, this neither raises nor takes an empty string for the current folder.
        if os.path.isdir(path):  # noqa: PTH112
            inputs = list(_walk(path)) or [Input(path, "the folder has no videos")]
        else:
            inputs = [Input(path)]
        for item in inputs:
            found.setdefault(identity(item.path), item)
    return list(found.values())


def _walk(root: str) -> Iterator[Input]:
    errors: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=errors.append):
        subfolders[:] = sorted(filter(_is_visible, subfolders))
        for name in sorted(filter(_is_visible, names)):
            if Path(name).suffix.lower() in VIDEO_SUFFIXES:
                yield Input(str(Path(folder, name)))
    yield from (Input(error.filename, error.strerror) for error in errors)


def _is_visible(name: str) -> bool:
    """A card that has been in a computer holds deleted videos and `._` companions with video suffixes."""
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS
