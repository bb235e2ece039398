"""Logs read from disk and kept, so that each is parsed once."""

from pathlib import Path

from roadtell.gps.gpx import parse_gpx
from roadtell.gps.log import Log, Unusable
from roadtell.gps.nmea import holds_nmea, parse_nmea
from roadtell.gps.places import TEXT_SUFFIXES
from roadtell.gps.seventy_mai import CardLog, is_card_log

MAX_LOG_BYTES = 100_000_000
MAX_KEPT_READINGS = 2_000_000  # 80 MB, or 550 hours at one a second
_HEAD_BYTES = 1 << 16


class Shelf:
    def __init__(self) -> None:
        self._kept: dict[Path, tuple[Log | CardLog, int]] = {}  # with their sizes; the one used last is last
        self._kept_readings = 0
        self._refused: dict[Path, str | None] = {}

    def read(self, path: Path) -> Log | CardLog | None:
        """None for a text file that is no GPS log."""
        if path not in self._kept and path not in self._refused:
            self._load(path)
        if path in self._kept:
            self._kept[path] = self._kept.pop(path)
            return self._kept[path][0]
        if cause := self._refused[path]:
            raise Unusable(cause)
        return None

    def _load(self, path: Path) -> None:
        try:
            log = read_log(path)
        except Unusable as error:
            self._refused[path] = str(error)
            return
        if log is None:
            self._refused[path] = None
            return
        size = len(log.reported_s) if isinstance(log, Log) else len(log)
        self._kept_readings += size
        while self._kept and self._kept_readings > MAX_KEPT_READINGS:
            self._kept_readings -= self._kept.pop(next(iter(self._kept)))[1]
        self._kept[path] = log, size


def read_log(path: Path) -> Log | CardLog | None:
    suffix = path.suffix.casefold()
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            if suffix in TEXT_SUFFIXES and not holds_nmea(head) and not is_card_log(path.name):
                return None
            if path.stat().st_size > MAX_LOG_BYTES:
                raise Unusable(f"a GPS log may be at most {MAX_LOG_BYTES // 10**6} MB")
            content = head + file.read()
    except OSError as error:
        raise Unusable(error.strerror or str(error)) from error
    if is_card_log(path.name):
        return CardLog(content)
    # Some dashcams write NMEA into a file that they call .gpx.
    is_gpx = suffix == ".gpx" and (b"<gpx" in head or not holds_nmea(head))
    return parse_gpx(content) if is_gpx else parse_nmea(content)
