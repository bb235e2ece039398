"""GPX 1.0 and 1.1 tracks."""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from xml.parsers import expat

from roadtell.gps.log import Log, Readings, Unusable, epoch_s, number

MAX_DEPTH = 32
MAX_NAMES = 1000
_CHUNK_BYTES = 1_000_000


def parse_gpx(content: bytes) -> Log:
    track = _Track()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_dtd
    parser.StartElementHandler = track.open
    parser.CharacterDataHandler = track.text.append
    parser.EndElementHandler = track.close
    try:
        # A logger that loses power writes no end, or zeros in its place.
        content = content.rstrip(b"\0")
        for start in range(0, len(content), _CHUNK_BYTES):
            parser.Parse(content[start : start + _CHUNK_BYTES], False)
            # Either takes many times its size in memory.
            if start - parser.CurrentByteIndex > _CHUNK_BYTES or len(parser.intern) > MAX_NAMES:
                raise Unusable(f"its XML has a tag of over 1 MB, or over {MAX_NAMES} kinds of element and attribute")
        if not track.points:
            parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two are for its encoding
        raise Unusable(f"not XML ({error})") from error
    if not track.points:
        raise Unusable("it holds no track points")
    if not track.readings:
        raise Unusable("its points have no times, such as 2026-03-14T08:15:00Z")
    # +00:00 is often just a way to write Z, and says nothing about local time.
    zone = track.zones.pop() if len(track.zones) == 1 else None
    return replace(track.readings.log(), zone_s=zone.total_seconds() if zone else None)


def _refuse_dtd(*_: object) -> None:
    """Entities, which can swell without end or name other files, can be declared only in a DTD."""
    raise Unusable("its XML has a DTD, which GPX does not use")


class _Track:
    def __init__(self) -> None:
        self.readings = Readings()
        self.points = 0
        self.zones: set[timedelta | None] = set()
        self.text: list[str] = []
        self._depth = 0
        self._point: dict[str, str] = {}

    def open(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Unusable(f"its XML is nested more than {MAX_DEPTH} deep")
        self.text.clear()
        if _local_name(tag) == "trkpt":
            self._point = attributes

    def close(self, tag: str) -> None:
        self._depth -= 1
        name = _local_name(tag)
        if name in ("time", "speed"):  # every extension that has a speed calls it so
            self._point.setdefault(name, "".join(self.text).strip())
        elif name == "trkpt":
            self.points += 1
            self._add(self._point)

    def _add(self, point: dict[str, str]) -> None:
        try:
            moment = datetime.fromisoformat(point.get("time", ""))
        except ValueError:
            return
        self.zones.add(moment.utcoffset())
        values = (number(point[key]) if key in point else math.nan for key in ("lat", "lon", "speed"))
        self.readings.add(epoch_s(moment), *values)


def _local_name(tag: str) -> str:
    return tag.rpartition(":")[2].lower()
