"""Who drove, and in which vehicle: from the caller, from the names of folders, or from a table."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import Self

from dateutil import parser

from roadtell.arguments import StrPath
from roadtell.datasets.names import word_key
from roadtell.datasets.tables import named_rows, openings, read_table_text, row_error
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.results import VideoResult
from roadtell.storage.paths import locate

logger = logging.getLogger(__name__)

_ROLES = ("driver", "vehicle")
_HEADINGS = {
    "path": ("path", "folder", "file", "video", "card"),
    "driver": ("driver", "drivername"),
    "vehicle": ("vehicle", "vehiclename"),
    "from": ("from", "start"),
    "to": ("to", "end", "until"),
}


@dataclass(frozen=True)
class _Row:
    parts: tuple[str, ...]  # of a path, in lower case
    driver: str
    vehicle: str
    since: datetime | None
    until: datetime | None

    def fits(self, parts: tuple[str, ...], started: datetime | None, vehicle: str | None) -> bool:
        if (self.since and not (started and started >= self.since)) or (
            self.until and not (started and started < self.until)
        ):
            return False
        if not self.parts:  # a rota
            return not (vehicle and self.vehicle) or vehicle.casefold() == self.vehicle.casefold()
        # A file may be named without its suffix.
        spellings = parts, (*parts[:-1], PurePosixPath(parts[-1]).stem)
        return any(own[at : at + len(self.parts)] == self.parts for own in spellings for at in range(len(own)))


@dataclass(frozen=True)
class Crew:
    driver: str | None = None
    vehicle: str | None = None
    levels: Sequence[str] = ()  # what each level of folders below an input stands for
    rows: Sequence[_Row] = ()

    @classmethod
    def of(cls, driver: str | None, vehicle: str | None, folders: str | None, table: StrPath | None) -> Self:
        levels = re.split(r"[/\\,]", folders.casefold().strip("/\\")) if folders else []
        if not set(levels) <= {*_ROLES, "*"} or any(levels.count(role) > 1 for role in _ROLES):
            raise UsageError(
                f"--folders {folders!r} is not known; give driver, vehicle or * for each level, as in vehicle/driver"
            )
        try:
            return cls(driver, vehicle, levels, _read_table(Path(table)) if table else ())
        except RoadtellError as error:
            raise UsageError(str(error)) from error

    def named(self, video: VideoResult, path: Path, root: str | None = None) -> VideoResult:
        """`path` is absolute, and `root` is the folder that it was found in. What nothing tells stays as it was."""
        below = locate(video.path).parent.relative_to(locate(root)).parts if root and self.levels else ()
        told = dict(zip(self.levels, below, strict=False))
        vehicle, driver = self.vehicle or told.get("vehicle") or video.vehicle, told.get("driver") or video.driver
        parts, started = _parts(str(path)), datetime.fromisoformat(video.started) if video.started else None
        # The row that says most about the path has the last word, but for a rota, which needs the vehicle.
        for row in sorted(self.rows, key=lambda row: len(row.parts) or len(parts) + 1):
            if row.fits(parts, started, vehicle):
                driver, vehicle = row.driver or driver, self.vehicle or row.vehicle or vehicle
        return replace(video, driver=self.driver or driver, vehicle=vehicle)

    def warn_if_in_vain(self, videos: Sequence[VideoResult]) -> None:
        if (self.rows or self.levels) and videos and not any(video.driver or video.vehicle for video in videos):
            logger.warning("--%s names none of the videos", "drivers" if self.rows else "folders")


def _parts(path: str) -> tuple[str, ...]:
    # A Mac spells accents in file names otherwise than a spreadsheet does, which may have unbreakable spaces.
    path = unicodedata.normalize("NFKC", path).casefold()
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", "."))


def _read_table(path: Path) -> list[_Row]:
    for _, _, cells in openings(path, read_table_text(path)):
        keys = [word_key(cell) for cell in cells]
        columns = {
            name: found[0] for name, words in _HEADINGS.items() if (found := [key for key in keys if key in words])
        }
        if columns.keys() & _ROLES and len(columns) > 1:
            break
    else:
        raise RoadtellError(f"{path}: no header found; expected driver or vehicle, and some of path, from and to")
    rows = [(line, dict(zip(columns, cells, strict=True))) for line, cells in named_rows(path, list(columns.values()))]
    is_day_first = _is_day_first(
        path, [(line, row[key]) for line, row in rows for key in ("from", "to") if row.get(key)]
    )
    table = []
    for line, row in rows:
        since, until = (
            _time(path, line, row[key], is_day_first, key == "to") if row.get(key) else None for key in ("from", "to")
        )
        if since and until and until <= since:
            raise row_error(path, line, "it ends before it starts")
        if not (row.get("path") or since or until or (row.get("driver") and row.get("vehicle"))):
            raise row_error(path, line, "it does not say which videos it is for")
        table.append(_Row(_parts(row.get("path", "")), row.get("driver", ""), row.get("vehicle", ""), since, until))
    return table


def _is_day_first(path: Path, cells: Sequence[tuple[int, str]]) -> bool:
    """For dates such as 3/4/2026, going by the others."""
    dates = [(line, text, found) for line, text in cells if (found := re.match(r"(\d\d?)([-/.]) ?(\d\d?)\2", text))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for *_, found in dates)
    month_first = any(int(found[3]) > 12 for *_, found in dates)
    for line, text, found in dates if day_first == month_first else ():
        if int(found[1]) != int(found[3]):
            raise row_error(path, line, f"{text!r} could have its day or its month first; write dates as 2026-03-14")
    return day_first


def _time(path: Path, line: int, text: str, is_day_first: bool, is_end: bool) -> datetime:
    day_first = is_day_first and not re.match(r"\d{4}", text)
    try:
        # What the text leaves out shows as a difference between these.
        one, other = (
            parser.parse(text, default=default, ignoretz=True, dayfirst=day_first)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2, 1))
        )
        if one.date() != other.date():
            raise ValueError
    except ValueError, OverflowError:
        raise row_error(path, line, f"{text!r} is no date; write it as 2026-03-14 or 2026-03-14 08:15") from None
    return one + timedelta(days=1) if is_end and one.hour != other.hour else one
