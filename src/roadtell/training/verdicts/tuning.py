"""Thresholds that keep what a reviewer confirmed and drop what they dismissed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from roadtell.analysis.review.choices import own_thresholds, usual_scores
from roadtell.arguments import StrPath
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.thresholds import CAMERAS, Thresholds, as_toml, read_thresholds
from roadtell.files import write_text
from roadtell.training.verdicts.cases import Case, Cases, read_cases
from roadtell.training.verdicts.outcomes import Comparison, Outcome, level

_MISS_COST = 2  # a real event that is lost is never seen again, and a false one costs a key press
_MIN_GAIN = 2  # false events; one alone could be chance
_MOST = 0.995


def tune(verdicts: StrPath, out: StrPath, *, results: StrPath | None = None) -> Comparison:
    """Write a file of thresholds that fit a reviewer's verdicts, and compare it with the folder's own.

    Thresholds only rise, since nothing is known of the events that a lower one would add.

    Args:
        verdicts: A file that a report saved, or the output folder that holds it.
        out: The TOML file to write.
        results: The output folder, if the file no longer says where it is.
    """
    if (path := Path(out)).exists():
        try:
            read_thresholds(path)
        except UsageError as error:
            raise UsageError(f"{error}, and tuning would overwrite it; choose another file") from error
    cases = read_cases(Path(verdicts), None if results is None else Path(results))
    before = own_thresholds(cases.output.path)
    by_label: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in cases.taught:
        by_label[case.verdict.camera, case.label].append(case)
    scores = {camera: dict(getattr(before, camera)) for camera in CAMERAS}
    for (camera, label), own in by_label.items():
        now = max(threshold_of(case, before) for case in own)
        if (best := _best(own, saved_levels(cases, own, before), now)) != now:
            scores[camera][label] = best
    after = replace(before, road=scores["road"], cabin=scores["cabin"])
    try:
        write_text(path, as_toml(after, usual_scores(cases.output)))
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror}") from error
    return Comparison(saved_outcome(cases, before), saved_outcome(cases, after), len(cases.taught), cases.split_by)


def threshold_of(case: Case, limits: Thresholds) -> float:
    assert case.entry.record is not None
    scored = case.entry.record.scored
    return limits.scores(case.verdict.camera, scored)[scored.labels.index(case.label)]


def saved_levels(cases: Cases, some: Sequence[Case], limits: Thresholds) -> list[float]:
    levels = []
    for case in some:
        assert case.entry.record is not None
        scored, (start_s, end_s) = case.entry.record.scored, case.span_s
        steps = cases.steps(case.entry, start_s, end_s + scored.lag_s + 1)
        levels.append(level(case, steps, scored.labels, limits.policy.confirm_steps))
    return levels


def saved_outcome(cases: Cases, limits: Thresholds) -> Outcome:
    """Of the saved scores, on the cases that were kept aside."""
    levels = zip(cases.aside, saved_levels(cases, cases.aside, limits), strict=True)
    return Outcome.of(cases.aside, (one >= threshold_of(case, limits) for case, one in levels))


def _best(cases: Sequence[Case], levels: Sequence[float], now: float) -> float:
    def cost(threshold: float) -> int:
        outcome = Outcome.of(cases, (one >= threshold for one in levels))
        return _MISS_COST * (outcome.real - outcome.real_raised) + outcome.false_raised

    # Halfway between two cases leaves the most room for those to come.
    between = (round((low + high) / 2, 3) for low, high in pairwise(sorted({*levels, 1.0})) if low >= now)
    best = min([now, *(one for one in between if now < one <= _MOST)], key=cost)
    return best if cost(now) - cost(best) >= _MIN_GAIN else now
