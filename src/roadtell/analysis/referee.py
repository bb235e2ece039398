"""Gives one camera's steps to the policy that suits their model, whether they are saved or live."""

import math
from collections.abc import Callable
from dataclasses import replace

from roadtell.analysis.steps import Scored, Step
from roadtell.arrays import Floats
from roadtell.events.cabin_policy import CabinPolicy
from roadtell.events.picture_policy import PicturePolicy
from roadtell.events.policy import Policy
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Event


class Referee:
    def __init__(self, scored: Scored, limits: Thresholds, size: tuple[int, int]) -> None:
        self.policy: Policy | PicturePolicy | CabinPolicy
        if scored.kind == "cabin":
            self.policy = CabinPolicy(
                *("", scored.labels, limits.scores("cabin", scored), scored.normal_labels),
                *(scored.lag_s, scored.eyes_off_labels, limits.distraction, limits.policy),
            )
        elif scored.kind == "pictures":
            self.policy = PicturePolicy("", scored.labels, limits.scores("road", scored), limits.policy)
        else:
            self.policy = Policy("", scored.labels, limits.scores("road", scored), size, limits.policy)
        self._step_s = scored.step_s
        self._held_s = -math.inf  # until when the last step that was judged stands

    def update(self, step: Step, speed_mps: float = math.nan, end_s: float = math.inf) -> list[Event]:
        """Returns the events that are now over. `speed_mps` is by GPS, and the footage ends at `end_s`."""
        over, policy = self.finish() if step.is_fresh else [], self.policy
        if isinstance(policy, CabinPolicy):
            self._held_s = min(step.time_s + self._step_s, end_s) if step.is_judged else min(self._held_s, step.time_s)
            return over + (policy.update(step.time_s, step.scores) if step.is_judged else [])
        scene = step.scene
        if scene and not math.isnan(speed_mps):
            # The model saw a speed that was scaled to fit its ranges. The evidence gets the true one.
            scene = replace(scene, ego_speed_mps=speed_mps, speed_is_rough=False)
        if isinstance(policy, PicturePolicy):
            return over + policy.update(step.time_s, step.scores, scene, _masked(step))
        return over + (policy.update(scene, step.vehicle_scores) if scene and step.vehicle_scores else [])

    def finish(self, end_s: float = math.inf) -> list[Event]:
        """End whatever is still going on."""
        policy = self.policy
        return policy.finish(min(self._held_s, end_s)) if isinstance(policy, CabinPolicy) else policy.finish()


def _masked(step: Step) -> Callable[[int], Floats] | None:
    if step.masked is None or step.scene is None:
        return None
    return dict(zip(step.scene.ids.tolist(), step.masked, strict=True)).__getitem__
