"""70mai's log of a whole card, GPSData000001.txt.

A row is: seconds, A or V for a fix or none, latitude, longitude, heading in 0.01 degrees, speed in cm/s,
three accelerations, and the name of one channel's video.
"""

import re
from contextlib import suppress
from dataclasses import replace

from roadtell.gps.log import HOUR_S, Log, Readings, Unusable, epoch_s, number
from roadtell.video.names import start_time

_BEHIND_UTC_S = 8 * HOUR_S  # wherever the camera is
_SEAM_S = 3.0  # between the last row of one recording and the first of the next
_CHANNELS_APART_S = (0, -1, 1, -2, 2)  # in the names of one recording
_RECORDING = re.compile(r"[A-Z]{2}\d{8}-\d{6}(?:-\d+)?", re.IGNORECASE)


def is_card_log(name: str) -> bool:
    return name.casefold().startswith("gpsdata") and name.casefold().endswith(".txt")


class CardLog:
    def __init__(self, content: bytes) -> None:
        self._readings: dict[str, Readings] = {}
        for line in re.finditer(rb"[^\r\n]+", content):
            fields = line[0].decode(errors="replace").strip("\0\ufeff").split(",", 10)
            if len(fields) >= 10 and (recording := _recording(fields[9])):
                fix = (number(fields[2]), number(fields[3]), number(fields[5]) / 100) if fields[1] == "A" else ()
                self._readings.setdefault(recording, Readings()).add(number(fields[0]) + _BEHIND_UTC_S, *fix)
        self._starts_s = {name: epoch_s(start) for name in self._readings if (start := start_time(name))}
        self._order = list(self._starts_s)
        self._by_start: dict[tuple[str, float], list[str]] = {}
        for name, start_s in self._starts_s.items():
            self._by_start.setdefault((name[:2], start_s), []).append(name)
        # One that has only its first line, $V02, is from a camera that has had no fix yet.
        if not self._order and content.count(b",") > 20:
            raise Unusable("none of its rows names a 70mai video")

    def __len__(self) -> int:
        return sum(map(len, self._readings.values()))

    def log_of(self, video_name: str) -> Log | None:
        """None if no row names this video or another channel of it."""
        if (recording := self._named_as(video_name)) is None:
            return None
        return replace(self._readings[recording].log(), camera_lead_s=self._camera_lead_s(recording))

    def _named_as(self, video_name: str) -> str | None:
        recording, start = _recording(video_name), start_time(video_name)
        if recording is None or start is None:
            return None
        if recording in self._starts_s:
            return recording
        keys = ((recording[:2], epoch_s(start) + apart_s) for apart_s in _CHANNELS_APART_S)
        near = (name for key in keys for name in self._by_start.get(key, ()))
        # The same time with a far-off counter is another day's, from a clock that resets.
        return next((name for name in near if abs(_counter(name) - _counter(recording)) <= 3), None)

    def _camera_lead_s(self, recording: str) -> float | None:
        """Where the rows run on from one recording into the next, the later one's first row is at its name's time."""
        index = self._order.index(recording)
        for earlier, later in ((index - 1, index), (index, index + 1)):
            if earlier >= 0 and later < len(self._order):
                with suppress(Unusable):
                    ended_s = self._readings[self._order[earlier]].log().reported_s[-1]
                    began_s = self._readings[self._order[later]].log().reported_s[0]
                    if abs(began_s - ended_s) <= _SEAM_S:
                        return self._starts_s[self._order[later]] - float(began_s)
        return None


def _recording(video_name: str) -> str | None:
    """The name without its channel."""
    match = _RECORDING.match(video_name.strip())
    return match[0].upper() if match else None


def _counter(recording: str) -> float:
    return float(recording[18:] or 0)
