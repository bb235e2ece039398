"""From the paths that the user gave to the files to analyse."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from roadtell.video.finding import find_files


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
        for item in _walk(path) if os.path.isdir(path) else [Input(path)]:  # noqa: PTH112
            found.setdefault(identity(item.path), item)
    return list(found.values())


def _walk(root: str) -> list[Input]:
    videos, errors = find_files(root)
    inputs = [Input(str(video)) for video in videos] + [Input(error.filename, error.strerror) for error in errors]
    return inputs or [Input(root, "the folder has no videos")]
