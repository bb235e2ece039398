"""One camera's saved steps through the policy that suits their model."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from roadtell.analysis.steps import Step
from roadtell.analysis.store.records import Scored
from roadtell.analysis.trips.chain import Chain, Part
from roadtell.arrays import Floats
from roadtell.events.cabin_policy import CabinPolicy
from roadtell.events.picture_policy import PicturePolicy
from roadtell.events.policy import Policy
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Event
from roadtell.gps.fixes import Fixes

_Steps = Iterable[tuple[Part, Step]]


def replay(chain: Chain, limits: Thresholds, fixes: Fixes | None) -> list[Event]:
    """By the trip's clock and the chain's ids, with no video named."""
    events: list[Event] = []
    for (scored, size), steps in groupby(chain.steps(), _judged_by):
        if scored.kind == "cabin":
            events += _of_cabin(steps, scored, limits)
        elif scored.kind == "pictures":
            events += _of_pictures(_at_speed(steps, fixes), scored, limits)
        else:
            events += _of_vehicles(_at_speed(steps, fixes), scored, limits, size)
    return events


def _judged_by(item: tuple[Part, Step]) -> tuple[Scored, tuple[int, int]]:
    part = item[0]
    return part.record.scored, (part.entry.video.width or 0, part.entry.video.height or 0)


def _at_speed(steps: _Steps, fixes: Fixes | None) -> Iterator[Step]:
    """The model saw a speed that was scaled to fit its ranges. The evidence gets the true one."""
    for _, step in steps:
        if fixes and step.scene and not math.isnan(speed_mps := fixes.speed_at(step.time_s)):
            step = replace(step, scene=replace(step.scene, ego_speed_mps=speed_mps, speed_is_rough=False))
        yield step


def _of_vehicles(steps: Iterable[Step], scored: Scored, limits: Thresholds, size: tuple[int, int]) -> Iterator[Event]:
    policy = Policy("", scored.labels, limits.scores("road", scored), size, limits.policy)
    for step in steps:
        if step.is_fresh:
            yield from policy.finish()
        if step.scene and step.vehicle_scores:
            yield from policy.update(step.scene, step.vehicle_scores)
    yield from policy.finish()


def _of_pictures(steps: Iterable[Step], scored: Scored, limits: Thresholds) -> Iterator[Event]:
    policy = PicturePolicy("", scored.labels, limits.scores("road", scored), limits.policy)
    for step in steps:
        if step.is_fresh:
            yield from policy.finish()
        yield from policy.update(step.time_s, step.scores, step.scene, _masked(step))
    yield from policy.finish()


def _masked(step: Step) -> Callable[[int], Floats] | None:
    if step.masked is None or step.scene is None:
        return None
    return dict(zip(step.scene.ids.tolist(), step.masked, strict=True)).__getitem__


def _of_cabin(steps: _Steps, scored: Scored, limits: Thresholds) -> Iterator[Event]:
    policy = CabinPolicy(
        *("", scored.labels, limits.scores("cabin", scored), scored.normal_labels),
        *(scored.lag_s, scored.eyes_off_labels, limits.distraction, limits.policy),
    )
    held_s = -math.inf  # until when the last step that was judged stands
    for part, step in steps:
        if step.is_fresh:
            yield from policy.finish(held_s)
        if step.is_judged:
            yield from policy.update(step.time_s, step.scores)
            held_s = min(step.time_s + scored.step_s, part.end_s)
        else:
            held_s = min(held_s, step.time_s)
    yield from policy.finish(held_s)
