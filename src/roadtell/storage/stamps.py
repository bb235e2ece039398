"""Telling whether what a result was made from has changed, without opening it."""

import hashlib
from pathlib import Path

from roadtell.storage.paths import RemotePath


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
