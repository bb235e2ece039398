"""Which clips were filmed on one drive, going by the date and time in their names."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import PurePosixPath

DRIVE_GAP_S = 30 * 60  # between the starts of two clips

_STAMPS = (
    # REC_2020_10_11_04_17_37_F, 20201011_041737_NF, 2020_1011_041737_001, 2020-10-11_04-17-37-front
    re.compile(
        r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_./ T]| at )?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?"
    ),
    # 201011_041737_001_FH, FILE201011-041737
    re.compile(r"(?<!\d)(\d\d)(\d\d)(\d\d)[-_](\d\d)(\d\d)(\d\d)(?!\d)"),
)


def group_drives(paths: Iterable[str], gap_s: float = DRIVE_GAP_S) -> list[list[str]]:
    """Clips that start within `gap_s` of each other share a drive. A clip with no time is a drive of its own."""
    starts = {path: _start(PurePosixPath(path).name) or _start(path) for path in sorted(paths)}
    drives: list[list[str]] = []
    previous = None
    for start, path in sorted((start, path) for path, start in starts.items() if start):
        if previous is None or start - previous > timedelta(seconds=gap_s):
            drives.append([])
        drives[-1].append(path)
        previous = start
    return drives + [[path] for path, start in starts.items() if start is None]


def _start(name: str) -> datetime | None:
    for match in (match for pattern in _STAMPS for match in pattern.finditer(name)):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        try:
            return datetime(year + 2000 * (year < 100), month, day, hour, minute, second)
        except ValueError:
            continue  # some other number
    return None
