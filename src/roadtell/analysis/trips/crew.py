"""Who drove, and in which vehicle: from the caller, from the names of folders, or from a table."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np
from dateutil import parser

from roadtell.arguments import StrPath
from roadtell.datasets.names import word_key
from roadtell.datasets.tables import named_rows, openings, read_table_text, row_error
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.results import VideoResult
from roadtell.storage.paths import locate

logger = logging.getLogger(__name__)

_ROLES = ("driver", "vehicle")
_TIMES = ("from", "to")
_TIME_FORMS = ("{}", "{}date", "{}time", "{}datetime", "date{}", "valid{}", "shift{}")
_HEADINGS = {
    "path": ("path", "folder", "file", "video", "card"),
    "driver": ("driver", "drivername"),
    "vehicle": ("vehicle", "vehiclename"),
    "from": tuple(form.format(word) for word in ("from", "start", "since") for form in _TIME_FORMS),
    "to": tuple(form.format(word) for word in ("to", "end", "until") for form in _TIME_FORMS),
}


@dataclass(frozen=True)
class _Row:
    line: int
    parts: tuple[str, ...]  # of a path, in lower case; a rota has none
    driver: str
    vehicle: str
    since: datetime | None
    until: datetime | None

    def is_of_another(self, vehicle: str | None) -> bool:
        """Whether it is another vehicle's rota."""
        return bool(not self.parts and vehicle and self.vehicle and vehicle.casefold() != self.vehicle.casefold())


class _Rows:
    """Those with one path. A fleet's rota has thousands, so their times are compared all at once."""

    def __init__(self, rows: Sequence[_Row]) -> None:
        self._rows = rows
        spans = [(row.since or datetime.min, row.until or datetime.max) for row in rows]
        self._since, self._until = np.array(spans, "datetime64[us]").T

    def covering(self, started: datetime | None) -> list[_Row]:
        if started is None:
            return [row for row in self._rows if not (row.since or row.until)]
        moment = np.datetime64(started)
        return [self._rows[at] for at in np.flatnonzero((self._since <= moment) & (moment < self._until)).tolist()]


@dataclass(frozen=True)
class Crew:
    driver: str | None = None
    vehicle: str | None = None
    levels: Sequence[str] = ()  # what each level of folders below an input stands for
    rows: Mapping[tuple[str, ...], _Rows] = field(default_factory=dict)  # by their parts

    @classmethod
    def of(cls, driver: str | None, vehicle: str | None, folders: str | None, table: StrPath | None) -> Self:
        levels = re.split(r"[/\\,]", folders.casefold().strip("/\\")) if folders else []
        if not set(levels) <= {*_ROLES, "*"} or any(levels.count(role) > 1 for role in _ROLES):
            raise UsageError(
                f"--folders {folders!r} is not known; give driver, vehicle or * for each level, as in vehicle/driver"
            )
        try:
            return cls(driver, vehicle, levels, _read_table(Path(table)) if table else {})
        except RoadtellError as error:
            raise UsageError(str(error)) from error

    def named(self, video: VideoResult, path: Path, root: str | None = None) -> VideoResult:
        """`path` is absolute, and `root` is the folder that it was found in. What nothing tells stays as it was."""
        below = locate(video.path).parent.relative_to(locate(root)).parts if root and self.levels else ()
        told = dict(zip(self.levels, below, strict=False))
        vehicle, driver = self.vehicle or told.get("vehicle") or video.vehicle, told.get("driver") or video.driver
        parts, started = _parts(str(path)), datetime.fromisoformat(video.started) if video.started else None
        fitting = (row for run in _runs(parts) if run in self.rows for row in self.rows[run].covering(started))
        # The row that says most about the path has the last word, but for a rota, which needs the vehicle.
        for row in sorted(fitting, key=lambda row: (len(row.parts) or len(parts) + 1, row.line)):
            if not row.is_of_another(vehicle):
                driver, vehicle = row.driver or driver, self.vehicle or row.vehicle or vehicle
        return replace(video, driver=self.driver or driver, vehicle=vehicle)

    def warn_if_in_vain(self, videos: Sequence[VideoResult]) -> None:
        if (self.rows or self.levels) and videos and not any(video.driver or video.vehicle for video in videos):
            logger.warning("--%s names none of the videos", "drivers" if self.rows else "folders")


def _parts(path: str) -> tuple[str, ...]:
    # A Mac spells accents in file names otherwise than a spreadsheet does, which may have unbreakable spaces.
    path = unicodedata.normalize("NFKC", path).casefold()
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", "."))


def _name(cell: str) -> str:
    """So that one driver does not become two by a space, or by how an accent is stored."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _runs(parts: tuple[str, ...]) -> set[tuple[str, ...]]:
    """All that a row may call a path: any of its parts in a row, or none. A file may be named without its suffix."""
    spellings = parts, (*parts[:-1], PurePosixPath(parts[-1]).stem)
    return {(), *(own[start:stop] for own in spellings for start, stop in combinations(range(len(own) + 1), 2))}


def _columns(path: Path) -> dict[str, str]:
    """The heading of each column that the table has."""
    for _, line, cells in openings(path, read_table_text(path)):
        keys = [word_key(cell) for cell in cells]
        fits = {name: found for name, words in _HEADINGS.items() if (found := [key for key in keys if key in words])}
        if "date" in keys and not fits.keys() & _TIMES:  # a row for each day
            fits |= {name: ["date"] for name in _TIMES}
        if fits.keys() & _ROLES and len(fits) > 1:
            if split := [name for name in _TIMES if len(fits.get(name, ())) > 1]:
                raise row_error(path, line, f"two columns could be {split[0]!r}; write a date and its time in one")
            return {name: found[0] for name, found in fits.items()}
    raise RoadtellError(f"{path}: no header found; expected driver or vehicle, and some of path, from and to")


def _read_table(path: Path) -> dict[tuple[str, ...], _Rows]:
    columns = _columns(path)
    rows = [(line, dict(zip(columns, cells, strict=True))) for line, cells in named_rows(path, list(columns.values()))]
    is_day_first = _is_day_first(path, [(line, row[key]) for line, row in rows for key in _TIMES if row.get(key)])
    table: dict[tuple[str, ...], list[_Row]] = {}
    for line, row in rows:
        since, until = (
            _time(path, line, row[key], is_day_first, key == "to") if row.get(key) else None for key in _TIMES
        )
        if since and until and until <= since:
            raise row_error(path, line, "it ends before it starts")
        if not (row.get("path") or since or until or (row.get("driver") and row.get("vehicle"))):
            raise row_error(path, line, "it does not say which videos it is for")
        parts, (driver, vehicle) = _parts(row.get("path", "")), (_name(row.get(key, "")) for key in _ROLES)
        table.setdefault(parts, []).append(_Row(line, parts, driver, vehicle, since, until))
    return {parts: _Rows(own) for parts, own in table.items()}


def _is_day_first(path: Path, cells: Sequence[tuple[int, str]]) -> bool:
    """For dates such as 3/4/2026, going by the others."""
    dates = [(line, text, found) for line, text in cells if (found := re.match(r"(\d\d?)([-/.]) ?(\d\d?)\2", text))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for *_, found in dates)
    month_first = any(int(found[3]) > 12 for *_, found in dates)
    for line, text, found in dates if day_first == month_first else ():
        if int(found[1]) != int(found[3]):
            raise row_error(
                path, line, f"{text[:60]!r} could have its day or its month first; write dates as 2026-03-14"
            )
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
    except ValueError, ArithmeticError:
        raise row_error(path, line, f"{text[:60]!r} is no date; write it as 2026-03-14 or 2026-03-14 08:15") from None
    if not is_end or one.hour == other.hour:
        return one
    return datetime.combine(one, time.max)  # a whole day, which may be the last: 9999-12-31 often stands for no end
