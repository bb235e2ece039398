"""Turns the scores of whole pictures into events, whose actor is the vehicle that the score depends on most."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from roadtell.arrays import Floats
from roadtell.events.blame import influences
from roadtell.events.severity import measure, rounded, severity
from roadtell.events.trigger import PolicySettings, Trigger
from roadtell.events.types import Event
from roadtell.road.scene import Scene

MIN_DROP = 0.01  # a vehicle that makes less of a difference is not accused


class PicturePolicy:
    def __init__(
        self, video: str, labels: Sequence[str], thresholds: Sequence[float], settings: PolicySettings | None = None
    ) -> None:
        self._video, self._labels, self._settings = video, labels, settings or PolicySettings()
        self._trigger = Trigger(thresholds, self._settings)
        self.rejoin_s = self._settings.rejoin_s
        self._open: dict[int, Event] = {}
        self._recent_s: list[float] = []
        self._numbers = count(1)

    def update(
        self,
        time_s: float,
        scores: Floats,
        scene: Scene | None = None,
        without: Callable[[int], Floats] | None = None,
    ) -> list[Event]:
        """Take one step, and return the events that are now over. `without` scores it with a vehicle masked."""
        self._recent_s = [*self._recent_s, time_s][-self._settings.confirm_steps :]
        over = [column for column, event in self._open.items() if time_s - event.end_s > self.rejoin_s]
        events = [self._open.pop(column) for column in over]
        for _, column in self._trigger.update([0], scores[None]):
            score = float(scores[column])
            if (event := self._open.get(column)) is None:
                event = Event(
                    *(self._video, "road", self._labels[column], self._recent_s[0], time_s, time_s),
                    *(0.0, "info", None, None),
                    raised_s=round(time_s, 3),
                    id=str(next(self._numbers)),
                )
                if scene and without:
                    event = self._with_actor(event, scene, score, without, column)
            self._open[column] = replace(event, end_s=time_s, confidence=max(event.confidence, round(score, 2)))
        return events

    def ongoing(self) -> list[Event]:
        return list(self._open.values())

    def finish(self) -> list[Event]:
        events, self._open = list(self._open.values()), {}
        self._trigger.reset()
        return events

    def _with_actor(
        self, event: Event, scene: Scene, score: float, without: Callable[[int], Floats], column: int
    ) -> Event:
        ranking = influences(scene, score, lambda track: without(track)[column])
        agent = ranking[0].agent if ranking and ranking[0].drop >= MIN_DROP else None
        # Such a model cannot say whom it was done to, so the actor is measured against the ego.
        evidence = measure(scene, int(np.argmax(scene.ids == agent.id)) if agent else 0, None)
        return replace(
            event,
            agent=agent,
            evidence=rounded(evidence),
            severity=severity(event.label, evidence, True, self._settings.severity),
            influences=ranking,
        )
