"""Finding the videos, or other files, below a folder."""

import os
from collections.abc import Collection
from pathlib import Path

# Only for walking folders: a file given by name is judged by its content.
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm"}
    | {".264", ".265", ".dav", ".h264", ".h265", ".hevc", ".mxf", ".ogv", ".wmv"}
)
_SYSTEM_FOLDERS = ("System Volume Information", "$RECYCLE.BIN", "lost+found")


def find_files(
    root: str | os.PathLike[str], suffixes: Collection[str] = VIDEO_SUFFIXES
) -> tuple[list[Path], list[OSError]]:
    """The files below a folder in order of name, and an error for each folder that could not be listed."""
    files: list[Path] = []
    errors: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=errors.append):
        subfolders[:] = sorted(filter(is_visible, subfolders))
        paths = (Path(folder, name) for name in sorted(filter(is_visible, names)))
        files += (path for path in paths if path.suffix.lower() in suffixes)
    return files, errors


def is_visible(name: str) -> bool:
    """A card that has been in a computer holds deleted videos and `._` companions with video suffixes."""
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS
