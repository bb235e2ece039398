"""Turns the scores of a cabin model's windows into events."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from roadtell.arrays import Floats
from roadtell.cabin.labels import PHONE_LABELS, meanings
from roadtell.events.trigger import PolicySettings, Trigger
from roadtell.events.types import Event


class CabinPolicy:
    def __init__(
        self,
        video: str,
        labels: Sequence[str],
        thresholds: Sequence[float],
        normal: Collection[str],
        lag_s: float,
        settings: PolicySettings | None = None,
    ) -> None:
        """A score tells of the moment `lag_s` before it, in the middle of its window. `normal` labels are no events."""
        self._video, self._labels, self._lag_s = video, labels, lag_s
        self._settings = settings or PolicySettings()
        self._trigger = Trigger(thresholds, self._settings)
        self._watched = np.array([label not in normal for label in labels])
        self._phones = {label for label, meaning in meanings(labels).items() if meaning in PHONE_LABELS}
        self._open: dict[int, Event] = {}
        self._recent_s: list[float] = []
        self._since_s = math.inf

    def update(self, time_s: float, scores: Floats) -> list[Event]:
        """Take one step, and return the events that are now over."""
        self._since_s = min(self._since_s, time_s)
        if time_s - self._lag_s < self._since_s:
            return []  # the window is still mostly its first picture, held
        self._recent_s = [*self._recent_s, time_s][-self._settings.confirm_steps :]
        shown_s = time_s - self._lag_s
        leading = scores * self._watched * (scores == scores.max())  # a window has one activity
        on = [column for _, column in self._trigger.update([0], leading[None])]
        stale = [column for column, event in self._open.items() if shown_s - event.end_s > self._settings.rejoin_s]
        events = [self._open.pop(column) for column in stale if column not in on]
        for column in on:
            label, confidence = self._labels[column], round(float(scores[column]), 2)
            event = self._open.get(column) or Event(
                *(self._video, "cabin", label, self._recent_s[0] - self._lag_s, shown_s, shown_s, confidence),
                *("warning" if label in self._phones else "info", None, None),
                raised_s=round(time_s, 3),
            )
            if confidence > event.confidence:
                event = replace(event, peak_s=shown_s, confidence=confidence)
            self._open[column] = replace(event, end_s=shown_s)
        return events

    def finish(self) -> list[Event]:
        """What was still going on at the last step lasts up to it."""
        last_s = self._recent_s[-1] if self._recent_s else 0.0
        events = [
            replace(event, end_s=last_s) if event.end_s == last_s - self._lag_s else event
            for event in self._open.values()
        ]
        self._open, self._recent_s, self._since_s = {}, [], math.inf
        self._trigger.reset()
        return events
