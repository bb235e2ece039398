"""Finding the videos, or other files, below a folder."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from roadtell.storage.paths import locate, walk

# Only for walking folders: a file given by name is judged by its content.
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm"}
    | {".264", ".265", ".dav", ".h264", ".h265", ".hevc", ".mxf", ".ogv", ".wmv"}
)
EXPORT_NOTES = ".written"  # a folder beside the exports, with a NAME.note for each
_CLIP_NAME = re.compile(r"(road|cabin)-[0-9a-f]{10}\.mp4")
_SYSTEM_FOLDERS = ("System Volume Information", "$RECYCLE.BIN", "lost+found")


def find_files(
    root: str | os.PathLike[str], suffixes: Collection[str] = VIDEO_SUFFIXES
) -> tuple[list[Path], list[OSError]]:
    """The files below a folder in order of name, and an error for each folder that could not be listed."""
    files: list[Path] = []
    errors: list[OSError] = []
    for folder, subfolders, names in walk(locate(root), errors.append):
        exported = {note.stem for note in (folder / EXPORT_NOTES).iterdir()} if EXPORT_NOTES in subfolders else ()
        subfolders[:] = sorted(filter(is_visible, subfolders))
        paths = (folder / name for name in sorted(filter(is_visible, names)))
        # Results may lie among the footage, and their clips and annotated videos are none.
        paths = (path for path in paths if path.name not in exported and not _CLIP_NAME.fullmatch(path.name))
        files += (path for path in paths if path.suffix.lower() in suffixes)
    return files, errors


def is_visible(name: str) -> bool:
    """A card that has been in a computer holds deleted videos and `._` companions with video suffixes."""
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS
