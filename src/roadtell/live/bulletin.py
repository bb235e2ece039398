"""What a watch says of its cameras' events, once each has been weighed against the other camera."""

from collections import deque
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any

from roadtell.events.joining import LEAD_S, joined
from roadtell.events.results import SEVERITIES, Analysed, VideoResult
from roadtell.events.types import Event, Stretch, Unknown
from roadtell.live.lookout import Lookout
from roadtell.live.monitor import Notice
from roadtell.report import wording

Line = dict[str, Any]

_KEPT_EVENTS = 200
_LAG_S = 1.0  # the other camera's last word stands for this long


class Bulletin:
    def __init__(self, lookouts: Mapping[str, Lookout], started: datetime | None) -> None:
        self._lookouts, self._started = lookouts, started
        self._ended: deque[Event] = deque(maxlen=_KEPT_EVENTS)
        self._severities: dict[str | None, str] = {}  # the worst that has been told of each event that is going on

    def line(self, notice: Notice) -> Line:
        event = self._weighed(notice.event)
        if notice.state == "start":
            self._severities[event.id] = event.severity
        else:
            del self._severities[event.id]
            self._ended.extend([] if notice.is_withdrawn else [notice.event])
        return self._line(notice.state, event, notice.is_withdrawn)

    def updates(self, ongoing: list[Event]) -> list[Line]:
        """For those that have become more serious."""
        lines = []
        for event in map(self._weighed, ongoing):
            if SEVERITIES.index(event.severity) < SEVERITIES.index(self._severities[event.id]):
                self._severities[event.id] = event.severity
                lines.append(self._line("update", event))
        return lines

    def _line(self, state: str, event: Event, is_withdrawn: bool = False) -> Line:
        started = self._started
        time = (started + timedelta(seconds=event.peak_s)).isoformat(timespec="seconds") if started else None
        event = replace(event, video=self._lookouts[event.camera].feed.source.name, time=time)
        leading = {"state": state, "camera": event.camera, "label": event.label, "severity": event.severity}
        return leading | {"text": wording.sentence(event)} | asdict(event) | {"withdrawn": is_withdrawn}

    def _weighed(self, event: Event) -> Event:
        if len(self._lookouts) < 2:
            return event
        road, cabin = (self._so_far(self._lookouts[camera], event) for camera in ("road", "cabin"))
        (_, on_road), (_, in_cabin) = joined(road, cabin, 0.0)
        return next(one for one in (*on_road, *in_cabin) if one.id == event.id)

    def _so_far(self, lookout: Lookout, event: Event) -> Analysed:
        """As much of it as bears on the event."""
        monitor, from_s = lookout.monitor, event.start_s - LEAD_S
        video = VideoResult(path="", camera=monitor.camera, status="ok")
        if monitor.camera == event.camera:
            events = [event]
        else:
            known = {one.id: one for one in (*monitor.ongoing, *self._ended) if one.camera == monitor.camera}
            events = [one for one in known.values() if one.end_s >= from_s]
        with lookout.lock:
            if (measuring := monitor.measuring) is None:
                return video, events
            by_s = monitor.origin_s
            unknown = [Unknown(one.start_s + by_s, one.end_s + by_s, "") for one in measuring.unknown]
            still = measuring.scenes.standing.stretches() if measuring.camera == "road" else []
        return replace(
            video,
            duration_s=lookout.time_s + _LAG_S * (monitor.reason is None),
            unknown=[Unknown(0, by_s, ""), *(one for one in unknown if one.end_s >= from_s)],
            standing=[Stretch(one.start_s + by_s, one.end_s + by_s) for one in still if one.end_s + by_s >= from_s],
        ), events
