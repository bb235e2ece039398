"""The curve and the traces of one event, from the steps around it."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from roadtell.analysis.review.clips import Followed
from roadtell.analysis.steps import Step
from roadtell.analysis.trips.chain import Chain, Part
from roadtell.events.types import Agent, Event
from roadtell.gps.fixes import Fixes
from roadtell.report import wording
from roadtell.report.exhibit import Trace
from roadtell.road.kinds import KINDS
from roadtell.road.scene import EGO_ID

_MAX_OTHERS, _NEAR_M, _BESIDE_M = 4, 40.0, 9.0


class Surroundings:
    """Of an event in the part at `place`. Times and ids are that part's own, unless said otherwise."""

    def __init__(self, chain: Chain, place: int, event: Event, steps: Sequence[tuple[Part, Step]]) -> None:
        self._chain, self._place, self._event, self._steps = chain, place, event, steps
        self._at_s = chain.parts[place].at_s
        self._sightings: dict[int, list[tuple[Step, int]]] = defaultdict(list)  # by the chain's id
        for _, step in steps:
            for row, track in enumerate(step.scene.ids.tolist() if step.scene else ()):
                self._sightings[track].append((step, row))

    def scores(self) -> list[tuple[float, float]]:
        """The actor's, if the model scores vehicles."""
        label, agent = self._event.label, self._event.agent
        rows = {id(step): row for step, row in self._seen(agent.id if agent else None)}
        curve = []
        for part, step in self._steps:
            if step.is_judged and label in (labels := part.record.scored.labels):
                if step.vehicle_scores is None:
                    curve.append((self._time_s(step), round(float(step.scores[labels.index(label)]), 2)))
                elif id(step) in rows:
                    score = step.vehicle_scores.values[rows[id(step)], labels.index(label)]
                    curve.append((self._time_s(step), round(float(score), 2)))
        return curve

    def speeds_kmh(self, fixes: Fixes) -> list[tuple[float, float]]:
        speeds = ((self._time_s(step), fixes.speed_at(step.time_s)) for _, step in self._steps)
        return [(time_s, round(3.6 * speed_mps, 1)) for time_s, speed_mps in speeds if not math.isnan(speed_mps)]

    def followed(self) -> list[Followed]:
        """Those to box, by the trip's clock: the actor or else its target, then others that the score depends on."""
        event = self._event
        first = event.agent if event.agent and event.agent.id is not None else None
        if first is None and isinstance(event.target, int):
            first = Agent(event.target, "", None)
        others = [one.agent for one in wording.telling_influences(event) if not first or one.agent.id != first.id]
        boxed = []
        for agent in (first or Agent(None, "", None), *others):
            seen = [] if agent.id is None else self._seen(agent.id)
            xyxy = np.array([step.scene.xyxy[row] for step, row in seen if step.scene]).reshape(-1, 4)
            boxed.append(Followed(agent, np.array([step.time_s for step, _ in seen]), xyxy))
        return boxed

    def traces(self) -> list[Trace]:
        event, roles = self._event, {}
        for role, track in (("target", event.target), ("actor", event.agent and event.agent.id)):
            if isinstance(track, int):
                roles[self._chain.chain_id(self._place, track)] = role
        traces = [self._trace(track, roles.get(track, "other")) for track in self._sightings if track != EGO_ID]

        def nearness(trace: Trace) -> float:
            time_s, right_m, ahead_m = min(trace.points, key=lambda point: abs(point[0] - event.peak_s))
            is_near = abs(time_s - event.peak_s) < 0.5 and ahead_m < _NEAR_M and abs(right_m) < _BESIDE_M
            return ahead_m + 2 * abs(right_m) if is_near else math.inf

        others = sorted((one for one in traces if one.role == "other" and nearness(one) < math.inf), key=nearness)
        return [one for one in traces if one.role != "other"] + others[:_MAX_OTHERS]

    def ego_lateral_m(self) -> list[tuple[float, float]]:
        seen = [(self._time_s(step), step.scene.ego_lateral_m) for _, step in self._steps if step.scene]
        return [(time_s, round(lateral_m - seen[0][1], 1) + 0.0) for time_s, lateral_m in seen[::2]]

    def _trace(self, track: int, role: str) -> Trace:
        seen = [(step, step.scene, row) for step, row in self._sightings[track] if step.scene]
        points = [
            (self._time_s(step), round(float(scene.offset_m[row]), 1), round(float(scene.range_m[row]), 1))
            for step, scene, row in seen[:: 3 if role == "other" else 1]
        ]
        return Trace(self._chain.own_id(self._place, track), KINDS[seen[-1][1].kinds[seen[-1][2]]], role, points)  # type: ignore[arg-type]

    def _seen(self, own_id: int | None) -> list[tuple[Step, int]]:
        return self._sightings.get(EGO_ID if own_id is None else self._chain.chain_id(self._place, own_id), [])

    def _time_s(self, step: Step) -> float:
        return round(step.time_s - self._at_s, 2) + 0.0
