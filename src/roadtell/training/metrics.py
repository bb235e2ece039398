"""Scores against labels: step by step, and event by event."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from roadtell.arrays import Bools, Floats

SLACK_S = 1.0


class Epoch(NamedTuple):
    loss: float
    validation_loss: float
    validation_merit: float  # higher is better; NaN if there is nothing to measure


def known_columns(truth: Floats, scores: Floats) -> list[tuple[Bools, Floats]]:
    """Each label's truth and scores, over the rows where its truth is not NaN."""
    return [(on[~np.isnan(on)] == 1, values[~np.isnan(on)]) for on, values in zip(truth.T, scores.T, strict=True)]


def average_precisions(truth: Floats, scores: Floats) -> list[float]:
    """For each column. NaN for a label that never occurs."""
    return [
        average_precision_score(on, values) if on.any() else math.nan for on, values in known_columns(truth, scores)
    ]


def calibrated_ap(on: Bools, scores: Floats) -> float:
    """AP as if there were as many negatives as positives (De Geest et al., 2016), so that chance is 0.5."""
    if on.all() or not on.any():
        return math.nan
    return average_precision_score(on, scores, sample_weight=np.where(on, 1, on.sum() / (~on).sum()))


def mean_of_known(values: Iterable[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.mean(known)) if known else math.nan


def best_thresholds(truth: Floats, scores: Floats) -> list[float]:
    """For each column, the one with the best F1 over steps; 0.5 for a label that never occurs."""
    thresholds = []
    for on, values in known_columns(truth, scores):
        if on.all() or not on.any():
            thresholds.append(0.5)
            continue
        precision, recall, candidates = precision_recall_curve(on, values)
        best = int(np.argmax((precision * recall / np.maximum(precision + recall, 1e-9))[:-1]))
        # Midway to the next score down, which on clean data is the middle of the gap and not its edge.
        thresholds.append(float(np.clip(round(float(candidates[max(best - 1, 0) : best + 1].mean()), 4), 0.01, 0.999)))
    return thresholds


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

    def add(self, truths: Sequence[Spell], reports: Sequence[Spell], least_share: float = 0.0) -> Self:
        """Pair them one to one: the same vehicle, overlapping in time. A second report of a manoeuvre is false.

        At least `least_share` of a report must lie on the manoeuvre, or one that never ends would be sure to find one.
        """
        unused = sorted(reports, key=lambda spell: spell.raised_s)
        for truth in sorted(truths, key=lambda spell: spell.raised_s):
            for report in unused:
                shared_s = min(report.end_s, truth.end_s + SLACK_S) - max(report.raised_s, truth.raised_s - SLACK_S)
                if report.vehicle == truth.vehicle and shared_s >= least_share * (report.end_s - report.raised_s):
                    unused.remove(report)
                    self.delays_s.append(report.raised_s - truth.raised_s)
                    break
            else:
                self.missed += 1
        self.false += len(unused)
        return self

    def __add__(self, other: EventTally) -> EventTally:
        return EventTally(self.delays_s + other.delays_s, self.missed + other.missed, self.false + other.false)

    def f_score(self, beta: float = 1.0) -> float:
        """With `beta` under 1, a false event costs more than a missed one."""
        found = (1 + beta**2) * len(self.delays_s)
        return found / total if (total := found + beta**2 * self.missed + self.false) else math.nan


@dataclass(frozen=True)
class ScoredVideo:
    """One model's scores for one video, beside its labels."""

    truth: Floats  # (rows, labels), NaN where unknown
    scores: Floats
    hours: Floats  # that are labelled, for each label
    tallies: list[EventTally]
    background: Floats | None = None  # the scores of the absence of every label
    right_targets: list[bool] = field(default_factory=list)
