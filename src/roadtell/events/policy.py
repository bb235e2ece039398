"""Turns each vehicle's scores into events: one for each manoeuvre, however the score or the track flickers."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

import numpy as np

from roadtell.arrays import Floats
from roadtell.events.blame import agent_at, influences
from roadtell.events.severity import measure, rounded, severity
from roadtell.events.trigger import PolicySettings, Trigger
from roadtell.events.types import Agent, Event, Influence
from roadtell.overlap import areas, intersections, ious
from roadtell.road.behaviour.scores import Scores
from roadtell.road.geometry.vehicles import BORDER_SHARE
from roadtell.road.scene import EGO_ID, NO_TARGET, Scene

_LOOK_BACK_S = {"overtaking": 1.0, "lane_change": 5.0, "cutting": 2.0, "tailgating": 5.0, "weaving": 6.0}
# The moment that shows a manoeuvre best is where this is least; for the other labels it is the moment it became clear.
_PEAK_BY = {"cutting": "gap_m", "wrong_lane": "gap_m", "tailgating": "headway_s", "near_collision": "ttc_s"}
_WAIT_FOR_WHOLE_S = 3.0
_HAND_OVER_S = 1.1


@dataclass
class _Moment:
    time_s: float
    agent: Agent
    target: int
    evidence: dict[str, float]
    influences: Callable[[], list[Influence]]  # worked out only for the moment that ends up as the peak


@dataclass(eq=False)
class _Manoeuvre:
    number: int
    label: str
    ids: set[int]  # more than one when the tracker lost the actor and found it again
    start_s: float
    start_lateral_m: float
    raised_s: float
    peak: _Moment
    end_s: float = 0.0
    confidence: float = 0.0
    sideways_m: float = 0.0
    xyxy: Floats = field(default_factory=lambda: np.full(4, np.nan))
    seen_s: float = 0.0


class Policy:
    def __init__(
        self,
        video: str,
        labels: Sequence[str],
        thresholds: Sequence[float],
        picture_size: tuple[int, int] | None = None,
        settings: PolicySettings | None = None,
    ) -> None:
        self._video, self._labels, self._picture_size = video, labels, picture_size
        self._settings = settings or PolicySettings()
        self._recent: deque[Scene] = deque()
        self._trigger = Trigger(thresholds, self._settings)
        self._open: list[_Manoeuvre] = []
        self._numbers = count(1)

    def update(self, scene: Scene, scores: Scores) -> list[Event]:
        """Take one step, with boxes in pixels as displayed. Returns the events that are now over."""
        self._recent.append(scene)
        while scene.time_s - self._recent[0].time_s > max(_LOOK_BACK_S.values()):
            self._recent.popleft()
        over = [m for m in self._open if scene.time_s - m.end_s > self._rejoin_s(m)]
        self._open = [m for m in self._open if scene.time_s - m.end_s <= self._rejoin_s(m)]
        for manoeuvre in self._open:
            self._follow_actor(manoeuvre, scene)
        for row, column in self._trigger.update(scene.ids.tolist(), scores.values):
            self._extend(scene, scores, row, column)
        return [self._event(manoeuvre) for manoeuvre in over]

    def ongoing(self) -> list[Event]:
        """As they stand, each with the `id` that it will end with, and no vehicles ranked yet."""
        return [self._event(manoeuvre, is_over=False) for manoeuvre in self._open]

    def finish(self) -> list[Event]:
        """End whatever is still going on."""
        over, self._open = self._open, []
        self._trigger.reset()
        self._recent.clear()
        return [self._event(manoeuvre) for manoeuvre in over]

    def _follow_actor(self, manoeuvre: _Manoeuvre, scene: Scene) -> None:
        """When the actor's track ends, a young track in its place is the same vehicle."""
        rows = [row for track in manoeuvre.ids if (row := _row(scene, track)) is not None]
        if not rows and scene.time_s - manoeuvre.seen_s < _HAND_OVER_S:
            old = {
                i for past in self._recent if past.time_s < manoeuvre.seen_s - _HAND_OVER_S for i in past.ids.tolist()
            }
            shared = intersections(manoeuvre.xyxy[None], scene.xyxy)[0]
            nested = shared > 0.45 * np.minimum(areas(manoeuvre.xyxy), areas(scene.xyxy))
            taller = (scene.xyxy[:, 3] - scene.xyxy[:, 1]) / max(manoeuvre.xyxy[3] - manoeuvre.xyxy[1], 1)
            rows = [
                int(r) for r in np.flatnonzero(nested & (taller > 0.65) & (taller < 1.55)) if scene.ids[r] not in old
            ]
        if rows:
            manoeuvre.ids.add(int(scene.ids[rows[0]]))
            manoeuvre.xyxy, manoeuvre.seen_s = scene.xyxy[rows[0]], scene.time_s

    def _rejoin_s(self, manoeuvre: _Manoeuvre) -> float:
        passing = manoeuvre.label == "overtaking" and EGO_ID not in manoeuvre.ids
        return self._settings.rejoin_pass_s if passing else self._settings.rejoin_s

    def _extend(self, scene: Scene, scores: Scores, row: int, column: int) -> None:
        track, label, without = int(scene.ids[row]), self._labels[column], scores.without
        score, target = float(scores.values[row, column]), int(scores.targets[row, column])

        def ranking() -> list[Influence]:
            return influences(scene, score, lambda other: without([other])[row, column]) if without else []

        moment = _Moment(scene.time_s, agent_at(scene, row), target, measure(scene, row, _row(scene, target)), ranking)
        matches = [m for m in self._open if m.label == label and _same_actor(m, scene, row)]
        manoeuvre = matches[0] if matches else None
        for double in matches[1:]:  # two parts of one vehicle, such as rider and machine, that have now met
            self._open.remove(double)
        if manoeuvre is None:
            manoeuvre = _Manoeuvre(
                next(self._numbers), label, set(), *self._beginning(scene, row, label), scene.time_s, moment
            )
            self._open.append(manoeuvre)
        elif self._shows_better(moment, manoeuvre):
            manoeuvre.peak = moment
        manoeuvre.ids.add(track)
        manoeuvre.end_s = manoeuvre.seen_s = scene.time_s
        manoeuvre.xyxy, manoeuvre.confidence = scene.xyxy[row], max(manoeuvre.confidence, score)
        manoeuvre.sideways_m = float(scene.lateral_m[row]) - manoeuvre.start_lateral_m

    def _shows_better(self, moment: _Moment, manoeuvre: _Manoeuvre) -> bool:
        peak, key = manoeuvre.peak, _PEAK_BY.get(manoeuvre.label)
        if manoeuvre.label == "overtaking" and self._picture_size and peak.agent.box_xyxy:
            # An overtaker is recognised from its nose; wait until the rest of it is in the picture.
            (left, _, right, bottom), (width, height) = peak.agent.box_xyxy, self._picture_size
            cut_off = min(left, width - right, height - bottom) < BORDER_SHARE * width
            return cut_off and moment.time_s - manoeuvre.raised_s < _WAIT_FOR_WHOLE_S
        if key is None or moment.evidence.get("gap_m", math.inf) < 1:  # any nearer and the actor leaves the picture
            return False
        return moment.evidence.get(key, math.inf) < peak.evidence.get(key, math.inf)

    def _beginning(self, scene: Scene, row: int, label: str) -> tuple[float, float]:
        """A manoeuvre is recognised part of the way through. Returns when, and where across the road, it began."""
        track = int(scene.ids[row])
        earliest_s = scene.time_s - _LOOK_BACK_S.get(label, 0.4)
        sightings = [(old, _row(old, track)) for old in self._recent if old.time_s >= earliest_s]
        times_s, laterals_m = np.array([(old.time_s, old.lateral_m[at]) for old, at in sightings if at is not None]).T
        first = 0
        if label in ("lane_change", "cutting"):
            away_m = np.abs(laterals_m - laterals_m[-1])
            first = int(np.flatnonzero(away_m >= 0.9 * away_m.max())[-1])
        return float(times_s[first]), float(laterals_m[first])

    def _event(self, manoeuvre: _Manoeuvre, is_over: bool = True) -> Event:
        peak = manoeuvre.peak
        evidence = dict(peak.evidence)
        if manoeuvre.label in ("lane_change", "cutting"):
            evidence["sideways_m"] = manoeuvre.sideways_m
        target: int | Literal["ego"] | None = peak.target
        if peak.target in (EGO_ID, NO_TARGET):
            target = "ego" if peak.target == EGO_ID else None
        involves_ego = target == "ego" or peak.agent.id is None
        return Event(
            video=self._video,
            camera="road",
            label=manoeuvre.label,
            start_s=round(manoeuvre.start_s, 3),
            peak_s=round(peak.time_s, 3),
            end_s=round(manoeuvre.end_s, 3),
            confidence=round(manoeuvre.confidence, 2),
            severity=severity(manoeuvre.label, evidence, involves_ego, self._settings.severity),
            agent=peak.agent,
            target=target,
            evidence=rounded(evidence),
            raised_s=round(manoeuvre.raised_s, 3),
            influences=peak.influences() if is_over else [],
            id=str(manoeuvre.number),
        )


def _row(scene: Scene, track: int) -> int | None:
    rows = np.flatnonzero(scene.ids == track)
    return int(rows[0]) if len(rows) else None


def _same_actor(manoeuvre: _Manoeuvre, scene: Scene, row: int) -> bool:
    """By id, or by a second box on the same vehicle."""
    if int(scene.ids[row]) in manoeuvre.ids:
        return True
    return (
        scene.time_s - manoeuvre.seen_s < _HAND_OVER_S
        and ious(manoeuvre.xyxy[None], scene.xyxy[row, None])[0, 0] > 0.35
    )
