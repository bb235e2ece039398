"""From the paths that the user gave to the files to analyse."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from roadtell.video.finding import VIDEO_SUFFIXES, find_files
from roadtell.video.makes import PROXY_SUFFIXES


@dataclass(frozen=True)
class Input:
    path: str  # as the user wrote it, which is how results name it
    root: str | None = None  # the folder that it was found in; None if it was named itself
    problem: str | None = None  # why a folder gave no videos


def identity(path: str | os.PathLike[str]) -> str:
    """The same for every way of naming one file."""
    return os.path.normcase(os.path.realpath(path))


def placed(path: str) -> Path:
    """With its folder made absolute, and its own name kept even if it is a link."""
    return Path(identity(Path(path).parent), Path(path).name)


def find_inputs(paths: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """Each file once, in the order given, with folders replaced by their videos in order of name."""
    found: dict[str, Input] = {}
    for path in (os.fspath(path) for path in paths):
        # Unlike Path.is_dir, this neither raises nor takes an empty string for the current folder.
        for item in _walk(path) if os.path.isdir(path) else [Input(path)]:  # noqa: PTH112
            found.setdefault(identity(item.path), item)
    return list(found.values())


def _walk(root: str) -> list[Input]:
    videos, errors = find_files(root, VIDEO_SUFFIXES | PROXY_SUFFIXES)
    inputs = [Input(str(video), root) for video in videos]
    inputs += [Input(error.filename, root, error.strerror) for error in errors]
    return inputs or [Input(root, problem="the folder has no videos")]
