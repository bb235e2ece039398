"""Which clips were filmed on one drive, going by the date and time in their names."""

from collections.abc import Iterable
from datetime import timedelta
from pathlib import PurePosixPath

from roadtell.video.names import start_time

DRIVE_GAP_S = 30 * 60  # between the starts of two clips


def group_drives(paths: Iterable[str], gap_s: float = DRIVE_GAP_S) -> list[list[str]]:
    """Clips that start within `gap_s` of each other share a drive. A clip with no time is a drive of its own."""
    starts = {path: start_time(PurePosixPath(path).name) or start_time(path) for path in sorted(paths)}
    drives: list[list[str]] = []
    previous = None
    for start, path in sorted((start, path) for path, start in starts.items() if start):
        if previous is None or start - previous > timedelta(seconds=gap_s):
            drives.append([])
        drives[-1].append(path)
        previous = start
    return drives + [[path] for path, start in starts.items() if start is None]
