"""Scores against labels: step by step, and event by event."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.metrics import average_precision_score

from roadtell.arrays import Floats

SLACK_S = 1.0


def average_precisions(truth: Floats, scores: Floats) -> list[float]:
    """For each column, over the rows where `truth` is not NaN. NaN for a label that never occurs."""
    return [
        float(average_precision_score(labels[~np.isnan(labels)], values[~np.isnan(labels)]))
        if (labels == 1).any()
        else math.nan
        for labels, values in zip(truth.T, scores.T, strict=True)
    ]


@dataclass(frozen=True)
class Spell:
    """One manoeuvre of one vehicle, from the step at which it was raised to its last."""

    vehicle: int
    raised_s: float
    end_s: float


@dataclass
class EventTally:
    delays_s: list[float] = field(default_factory=list)  # one for each manoeuvre found
    missed: int = 0
    false: int = 0

    def add(self, truths: Sequence[Spell], reports: Sequence[Spell]) -> None:
        """Pair them one to one: the same vehicle, overlapping in time. A second report of a manoeuvre is false."""
        unused = sorted(reports, key=lambda spell: spell.raised_s)
        for truth in sorted(truths, key=lambda spell: spell.raised_s):
            for report in unused:
                overlap = report.raised_s <= truth.end_s + SLACK_S and report.end_s >= truth.raised_s - SLACK_S
                if report.vehicle == truth.vehicle and overlap:
                    unused.remove(report)
                    self.delays_s.append(report.raised_s - truth.raised_s)
                    break
            else:
                self.missed += 1
        self.false += len(unused)

    def f_score(self, beta: float = 1.0) -> float:
        """With `beta` under 1, a false event costs more than a missed one."""
        found = (1 + beta**2) * len(self.delays_s)
        return found / total if (total := found + beta**2 * self.missed + self.false) else math.nan
