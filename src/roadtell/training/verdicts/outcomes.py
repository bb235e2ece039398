"""How many of a reviewer's cases a model and its thresholds get right."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roadtell.analysis.steps import Step
from roadtell.training.verdicts.cases import Case


@dataclass(frozen=True)
class Outcome:
    real: int  # cases that the reviewer stands by
    real_raised: int
    false: int
    false_raised: int

    @property
    def wrong(self) -> int:
        return self.real - self.real_raised + self.false_raised

    @classmethod
    def of(cls, cases: Iterable[Case], are_raised: Iterable[bool]) -> Outcome:
        pairs = [(case.is_real, bool(is_raised)) for case, is_raised in zip(cases, are_raised, strict=True)]
        real = sum(is_real for is_real, _ in pairs)
        return cls(real, pairs.count((True, True)), len(pairs) - real, pairs.count((False, True)))


@dataclass(frozen=True)
class Comparison:
    """On the cases that were kept aside. They are of events that had been raised, so they say nothing of misses."""

    before: Outcome
    after: Outcome
    taught: int  # cases
    split_by: str

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Comparison:
        """As a model's config.json has it."""
        return cls(Outcome(**record["before"]), Outcome(**record["after"]), record["taught"], record["split_by"])

    def __str__(self) -> str:
        before, after = self.before, self.after
        verdict = "better" if after.wrong < before.wrong else "worse" if after.wrong > before.wrong else "no better"
        return "\n".join(
            [
                f"Learnt from {self.taught} cases. On {before.real + before.false} kept aside by {self.split_by}:",
                f"  real events raised   {before.real_raised} before, {after.real_raised} after, of {before.real}",
                f"  false events raised  {before.false_raised} before, {after.false_raised} after, of {before.false}",
                f"That is {verdict}. Verdicts cannot show events that were never raised.",
            ]
        )


def level(case: Case, steps: Sequence[Step], labels: Sequence[str], confirm_steps: int) -> float:
    """The highest threshold at which the policy would raise it."""
    column, (start_s, end_s), scores = labels.index(case.label), case.span_s, []
    for step in (one for one in steps if start_s <= one.time_s <= end_s + _lag_s(case)):
        if not step.is_judged:
            scores.append(0.0)
        elif step.scene and step.vehicle_scores:
            scores.append(step.vehicle_scores.values[step.scene.ids == case.track, column].sum())
        else:  # in the cabin only the leading label can be raised
            scores.append(step.scores[column] * (case.verdict.camera == "road" or step.scores.argmax() == column))
    if len(scores) < confirm_steps:
        return 0.0
    return float(np.lib.stride_tricks.sliding_window_view(scores, confirm_steps).min(1).max())


def _lag_s(case: Case) -> float:
    return case.entry.record.scored.lag_s if case.entry.record else 0.0
