"""Turns a cabin model's scores into events, whose severity comes from how long they last."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from roadtell.arrays import Floats
from roadtell.cabin.labels import ACCUMULATED, EYES_OFF_LABELS, PHONE_CALL, PHONE_LABELS, meanings
from roadtell.events.glances import DistractionLimits, Glances
from roadtell.events.trigger import PolicySettings, Trigger
from roadtell.events.types import Event, Severity

_JITTER_S = 0.1  # steps fall on pictures, so six at 29.97 fps can span a little under 3 s


class CabinPolicy:
    def __init__(
        self,
        video: str,
        labels: Sequence[str],
        thresholds: Sequence[float],
        normal: Collection[str],
        lag_s: float = 0.0,
        eyes_off: Collection[str] = (),
        limits: DistractionLimits | None = None,
        settings: PolicySettings | None = None,
    ) -> None:
        """A score tells of the moment `lag_s` before it, in the middle of its window, and holds until the next.

        `normal` labels are no events. `eyes_off` adds to the labels that are known to take the eyes off the road.
        """
        self._video, self._labels, self._thresholds, self._lag_s = video, labels, thresholds, lag_s
        self._settings, self._limits = settings or PolicySettings(), limits or DistractionLimits()
        self._trigger, self._glances = Trigger(thresholds, self._settings), Glances(self._limits)
        self._watched = np.array([label not in normal for label in labels])
        self._meanings = meanings(labels)
        self._eyes_off = [label in eyes_off or self._meanings.get(label) in EYES_OFF_LABELS for label in labels]
        self._open: dict[str, Event] = {}
        self._accumulated: Event | None = None
        self._on: str | None = None  # the activity that the last step showed
        self._away_score = 0.0  # of the last step's activity, if it took the eyes off the road
        self._recent_s: list[float] = []
        self._since_s, self._numbers = math.inf, count(1)

    def update(self, time_s: float, scores: Floats) -> list[Event]:
        """Take one step, and return the events that are now over."""
        self._since_s = min(self._since_s, time_s)
        if (shown_s := time_s - self._lag_s) < self._since_s:
            return []  # the window is still mostly its first picture, held
        over = self._hold(shown_s, time_s)
        self._recent_s = [*self._recent_s, time_s][-self._settings.confirm_steps :]
        column = int(scores.argmax())  # a driver does one thing at a time
        leading = scores * self._watched * (np.arange(len(scores)) == column)
        self._on = self._labels[column] if self._trigger.update([0], leading[None]) else None
        is_seen = self._on is not None or leading[column] >= self._thresholds[column]
        self._away_score = float(leading[column]) if is_seen and self._eyes_off[column] else 0.0
        began_s = self._recent_s[0] - self._lag_s
        stale = [label for label, one in self._open.items() if began_s - one.end_s > self._settings.rejoin_s]
        over += [self._open.pop(label) for label in stale]
        if self._on is not None:
            confidence = round(float(scores[column]), 2)
            event = self._open.get(self._on) or self._new(self._on, began_s, shown_s, confidence, time_s)
            if confidence > event.confidence:
                event = replace(event, peak_s=shown_s, confidence=confidence)
            self._open[self._on] = replace(event, end_s=shown_s)
        return self._told(over)

    def ongoing(self) -> list[Event]:
        """A call is among them only once it has lasted long enough to be one."""
        return self._told([*self._open.values(), *filter(None, [self._accumulated])])

    def finish(self, end_s: float) -> list[Event]:
        """The driver cannot be seen after `end_s`. What the last step showed lasts until then."""
        over = self._hold(max([end_s, *self._recent_s]), end_s) + list(self._open.values())
        over += [self._accumulated] if self._accumulated else []
        self._open, self._accumulated, self._on, self._away_score = {}, None, None, 0.0
        self._recent_s, self._since_s = [], math.inf
        self._trigger.reset()
        return self._told(over)

    def _hold(self, until_s: float, now_s: float) -> list[Event]:
        """Let the last step last. Returns an accumulated distraction if one is over."""
        if self._on is not None:
            self._open[self._on] = replace(self._open[self._on], end_s=until_s)
        if self._away_score:
            step_s = self._recent_s[-1] - self._lag_s
            glance_s = self._glances.add(step_s, until_s)
            if self._on is not None:
                self._open[self._on] = _with_most(self._open[self._on], "eyes_off_s", glance_s)
            since_s, total_s = self._glances.accumulated()
            is_one_glance = glance_s + _JITTER_S >= min(total_s, self._limits.accumulated_s)
            if total_s + _JITTER_S >= self._limits.accumulated_s and not is_one_glance:
                event = self._accumulated or self._new(ACCUMULATED, since_s, step_s, round(self._away_score, 2), now_s)
                self._accumulated = _with_most(replace(event, end_s=until_s), "accumulated_s", total_s)
        # Any sooner, and the next could count some of the same glances.
        if (event := self._accumulated) and until_s - event.end_s >= self._limits.accumulated_within_s:  # type: ignore[assignment]
            self._accumulated = None
            return [event]
        return []

    def _new(self, label: str, start_s: float, peak_s: float, confidence: float, raised_s: float) -> Event:
        meaning = self._meanings.get(label)
        return Event(
            *(self._video, "cabin", label, start_s, peak_s, peak_s, confidence, "info", None, None),
            raised_s=round(raised_s, 3),
            meaning=None if meaning == label else meaning,
            id=str(next(self._numbers)),
        )

    def _told(self, events: list[Event]) -> list[Event]:
        return [
            self._judged(event)
            for event in events
            if self._meanings.get(event.label) != PHONE_CALL
            or event.end_s - event.start_s + _JITTER_S >= self._limits.call_s
        ]

    def _judged(self, event: Event) -> Event:
        limits, eyes_off_s = self._limits, event.evidence.get("eyes_off_s", 0.0) + _JITTER_S
        is_phone = self._meanings.get(event.label) in PHONE_LABELS
        severity: Severity = "info"
        if eyes_off_s >= limits.critical_s:
            severity = "critical"
        elif (
            eyes_off_s >= limits.long_s
            or event.label == ACCUMULATED
            or (is_phone and event.end_s - event.start_s + _JITTER_S >= limits.phone_s)
        ):
            severity = "warning"
        return replace(event, severity=severity)


def _with_most(event: Event, key: str, seconds: float) -> Event:
    return replace(event, evidence={key: max(event.evidence.get(key, 0.0), round(seconds, 1))})
