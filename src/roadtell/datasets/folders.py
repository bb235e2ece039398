"""Looking at a data set's files, with errors that name them."""

import hashlib
import json
import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from roadtell.errors import RoadtellError
from roadtell.storage.paths import RemotePath
from roadtell.video.finding import VIDEO_SUFFIXES, find_files, is_visible

logger = logging.getLogger(__name__)

MAX_TEXT_BYTES = 20_000_000


def entries(folder: Path) -> list[Path]:
    """The files and folders directly in a folder, in order of name."""
    try:
        return sorted(path for path in folder.iterdir() if is_visible(path.name))
    except OSError as error:
        raise RoadtellError(f"{folder}: {error.strerror}") from error


def files_below(folder: Path, suffixes: Collection[str] = VIDEO_SUFFIXES) -> list[Path]:
    files, errors = find_files(folder, suffixes)
    for error in errors:
        logger.warning("%s: %s", error.filename, error.strerror)
    return files


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if not path.is_file():
            raise RoadtellError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
        if path.stat().st_size > max_bytes:
            raise RoadtellError(f"{path}: such a file may be at most {max_bytes // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error


def read_text(path: Path, max_bytes: int | None = None) -> str:
    return read_bytes(path, max_bytes or MAX_TEXT_BYTES).decode("utf-8-sig", errors="replace")


def read_json_object(path: Path, max_bytes: int | None = None) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path, max_bytes))
    except (ValueError, RecursionError) as error:
        raise RoadtellError(f"{path}: not JSON in UTF-8 ({error})") from error
    if not isinstance(content, dict):
        raise RoadtellError(f"{path}: expected a JSON object, in braces")
    return content


def stamp(*sources: object) -> str:
    """A short text that changes with any of the values, or with the size or time of any that is a file."""
    states = [_state(source) if isinstance(source, Path | RemotePath) else source for source in sources]
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def _state(path: Path | RemotePath) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
