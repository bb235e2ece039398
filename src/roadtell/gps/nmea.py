"""NMEA 0183 sentences, picked out of whatever surrounds them."""

import math
import re
import statistics
from array import array
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, reduce
from operator import xor

import numpy as np

from roadtell.arrays import Floats
from roadtell.gps.log import DAY_S, KNOT_MPS, Log, Readings, Unusable, epoch_s, number

# BlackVue puts its own clock in front, in milliseconds. A talker that starts with P is a maker's private sentence.
_SENTENCE = re.compile(
    rb"(?:\[(\d{12,13})\])?\$([A-OQ-Z][A-Z](RMC|GGA|VTG),[-+\w., ]{0,200})(?:\*([0-9A-Fa-f]{2})|(?=[\r\n\0$\[]|\Z))"
)
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d)([0-5]\d(?:\.\d+)?)")

_Sentence = tuple[float, bytes, list[str]]  # the camera's time or NaN, the type, and the fields


def holds_nmea(head: bytes) -> bool:
    return _SENTENCE.search(head) is not None


def parse_nmea(content: bytes) -> Log:
    if not holds_nmea(content):
        raise Unusable("it holds no NMEA positions")
    if next(_sentences(content), None) is None:
        raise Unusable("all of its checksums are wrong")
    try:
        return _from_rmc(content)
    except Unusable:
        return _from_gga(content)


def _sentences(content: bytes) -> Iterator[_Sentence]:
    for match in _SENTENCE.finditer(content):
        camera_ms, body, kind, checksum = match.groups()
        if checksum is None or reduce(xor, body) == int(checksum, 16):
            yield int(camera_ms) / 1000 if camera_ms else math.nan, kind, body.decode().split(",")[1:]


def _from_rmc(content: bytes) -> Log:
    readings = Readings()
    leads_s, camera_times_s, undated_s = array("d"), array("d"), array("d")
    for camera_s, kind, fields in _sentences(content):
        if not math.isnan(camera_s):
            camera_times_s.append(camera_s)
        if kind != b"RMC" or len(fields) < 9:
            continue
        of_day_s = _time_of_day_s(fields[0])
        time_s = _midnight_s(fields[8]) + of_day_s
        if math.isnan(time_s):
            undated_s.append(of_day_s)
        elif fields[1] != "A" or fields[11:12] == ["N"]:
            readings.add(time_s)
        else:
            readings.add(time_s, *_position(fields[2:6]), number(fields[6]) * KNOT_MPS)
            if not math.isnan(camera_s):
                leads_s.append(camera_s - time_s)
    log = readings.log()
    # Before its first fix a receiver may know the time but not the date, or neither.
    more_s = log.times_s[0] + _within_half_a_day(np.array(undated_s) - log.times_s[0])
    lead_s = statistics.median(leads_s) if leads_s else None
    if lead_s is not None:
        more_s = np.array(camera_times_s) - lead_s
    return replace(log, reported_s=np.union1d(log.reported_s, more_s[~np.isnan(more_s)]), camera_lead_s=lead_s)


def _from_gga(content: bytes) -> Log:
    values = array("d")  # for each position: the time of day, latitude, longitude and speed
    for _, kind, fields in _sentences(content):
        if kind == b"GGA" and len(fields) > 6 and not math.isnan(of_day_s := _time_of_day_s(fields[0])):
            position = _position(fields[1:5]) if number(fields[5]) > 0 else (math.nan, math.nan)
            values.extend((of_day_s, *position, math.nan))
        elif kind == b"VTG" and len(fields) > 5 and fields[5] == "N" and values and math.isnan(values[-1]):
            values[-1] = number(fields[4]) * KNOT_MPS  # it has no time, and follows the position that it is for
    readings = Readings()
    for row in zip(np.unwrap(values[::4], period=DAY_S), values[1::4], values[2::4], values[3::4], strict=True):
        readings.add(*row)
    return replace(readings.log(), has_dates=False)


def _within_half_a_day(seconds: Floats) -> Floats:
    return (seconds + DAY_S / 2) % DAY_S - DAY_S / 2


def _time_of_day_s(text: str) -> float:
    match = _TIME.fullmatch(text)
    return int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3]) if match else math.nan


@lru_cache(maxsize=16)
def _midnight_s(date: str) -> float:
    try:
        return epoch_s(datetime.strptime(date, "%d%m%y")) if len(date) == 6 else math.nan
    except ValueError:
        return math.nan


def _position(fields: list[str]) -> tuple[float, float]:
    return _degrees(fields[0], fields[1], "N", "S"), _degrees(fields[2], fields[3], "E", "W")


def _degrees(text: str, side: str, positive: str, negative: str) -> float:
    degrees, minutes = divmod(number(text), 100)
    if side not in (positive, negative) or degrees < 0 or minutes >= 60:
        return math.nan
    return (degrees + minutes / 60) * (1 if side == positive else -1)
