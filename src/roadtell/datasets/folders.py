"""Listing a data set's files, with errors that name them."""

import logging
from collections.abc import Collection
from pathlib import Path

from roadtell.errors import RoadtellError
from roadtell.video.finding import VIDEO_SUFFIXES, find_files, is_visible

logger = logging.getLogger(__name__)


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
