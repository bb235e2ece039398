"""From the paths that the user gave to the files to analyse."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roadtell.storage.paths import check_url, identity, locate
from roadtell.video.finding import VIDEO_SUFFIXES, find_files
from roadtell.video.makes import PROXY_SUFFIXES


@dataclass(frozen=True)
class Input:
    path: str  # as the user wrote it, which is how results name it
    root: str | None = None  # the folder that it was found in; None if it was named itself
    problem: str | None = None  # why a folder gave no videos

    @property
    def where(self) -> tuple[Path, Path]:
        """The file, and the folder up to which its logs are looked for."""
        path = locate(self.path)
        return path, locate(self.root) if self.root else path.parent


def placed(path: str) -> Path:
    """With its folder made absolute, and its own name kept even if it is a link."""
    return locate(identity(locate(path).parent)) / locate(path).name


def find_inputs(paths: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """Each file once, in the order given, with folders replaced by their videos in order of name."""
    found: dict[str, Input] = {}
    for path in (os.fspath(path) for path in paths):
        check_url(path)
        for item in _walk(path) if _is_folder(path) else [Input(path)]:
            found.setdefault(identity(item.path), item)
    return list(found.values())


def _is_folder(path: str) -> bool:
    with suppress(OSError):  # opening it as a video will say why
        return bool(path) and locate(path).is_dir()
    return False


def _walk(root: str) -> list[Input]:
    videos, errors = find_files(root, VIDEO_SUFFIXES | PROXY_SUFFIXES)
    inputs = [Input(str(video), root) for video in videos]
    inputs += [Input(error.filename, root, error.strerror) for error in errors]
    return inputs or [Input(root, problem="the folder has no videos")]
