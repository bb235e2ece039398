"""Fine-tunes `agents` on verdicts. All that they do not speak of is held to what the model said before."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from roadtell.analysis.judges import VehicleJudge
from roadtell.analysis.review.choices import own_thresholds
from roadtell.analysis.steps import Step
from roadtell.analysis.store.records import Entry
from roadtell.errors import UsageError
from roadtell.events.thresholds import Thresholds
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.models import VehicleModel, read_agents_config, road_model_folder
from roadtell.road.behaviour.scores import Scores
from roadtell.road.scene import NO_TARGET
from roadtell.runtime.model_folder import ModelConfig, write_model
from roadtell.runtime.weights import load_network
from roadtell.training.agents import agents_record, following, on_trial
from roadtell.training.agents_task import AgentsTask
from roadtell.training.checkpoint import plain_weights
from roadtell.training.examples import Example, Lesson, example_of
from roadtell.training.fit import Recipe
from roadtell.training.options import Options, run_training
from roadtell.training.verdicts.cases import Case, Cases, read_cases
from roadtell.training.verdicts.outcomes import Comparison, Outcome, level
from roadtell.training.verdicts.tuning import saved_outcome

_RECIPE = Recipe(20, 8, learning_rate=2e-4, weight_decay=0.0, style="ours", patience=0, seed=0, kept_from=0.99)
_LEAST_STEPS = 4000  # in an epoch; a few verdicts are gone through several times, or there would be too few updates
_BEFORE_S, _AFTER_S = 12.0, 4.0  # of footage around each verdict


def fine_tune(verdicts: Path, out: Path, options: Options) -> ModelConfig:
    results = None if options.results is None else Path(options.results)
    cases = read_cases(verdicts, results, lambda entry: bool(entry.record and entry.record.scored.kind == "vehicles"))
    used = {case.entry.record.model for case in cases.taught if case.entry.record} - {"rules"}
    if options.start_from == "scratch" or (len(used) > 1 and not options.start_from):
        raise UsageError(f"{verdicts}: verdicts can only adjust one trained model; name it with --start-from")
    start = road_model_folder(options.start_from or min(used, default="agents"))
    config, limits = read_agents_config(start), own_thresholds(cases.output.path)
    if missing := {case.label for case in (*cases.taught, *cases.aside)} - {*config.labels}:
        raise UsageError(f"{start}: it has no label {min(missing)!r}, which the verdicts speak of")

    recipe = options.recipe_over(_RECIPE)
    torch.manual_seed(recipe.seed)
    teacher, network = load_network(start, Agents), Agents(**config.arguments)
    network.take_over(teacher)
    stated = list(_examples(cases, config.labels))
    taught = [following(teacher, example) for example in stated]
    record = agents_record(recipe, {"data": "verdicts", "drives": len(taught)}, str(start), taught)
    # The last epoch is kept, so what is validated here only draws the curves. The cases kept aside choose nothing.
    task = AgentsTask(network, taught * math.ceil(_LEAST_STEPS / sum(one.tracks.shape[1] for one in taught)), stated)
    record, _ = run_training(task, recipe, options, out, record, [])

    after = _outcome(cases, on_trial(network, config, out), limits)
    comparison = Comparison(saved_outcome(cases, limits), after, len(cases.taught), cases.split_by)
    config = replace(config, training=record | {"verdicts": asdict(comparison)})
    write_model(out, config, save(plain_weights(network)))
    return config


def _by_entry(cases: Sequence[Case]) -> dict[Entry, list[Case]]:
    groups: dict[Entry, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.entry].append(case)
    return groups


def _examples(cases: Cases, labels: Sequence[str]) -> Iterator[Example]:
    """A stretch around each verdict, or around several that lie close."""
    for entry, own in _by_entry(cases.taught).items():
        spans_s: list[list[float]] = []
        for start_s, end_s in sorted(case.span_s for case in own):
            if spans_s and start_s - _BEFORE_S <= spans_s[-1][1]:
                spans_s[-1][1] = max(spans_s[-1][1], end_s + _AFTER_S)
            else:
                spans_s.append([start_s - _BEFORE_S, end_s + _AFTER_S])
        for span_s in spans_s:
            yield example_of(_lessons(cases.steps(entry, *span_s), own, labels), labels)


def _lessons(steps: Sequence[Step], cases: Sequence[Case], labels: Sequence[str]) -> Iterator[Lesson]:
    shown = {id(case): _shown_s(case, steps) for case in cases if case.is_real}
    for step in steps:
        if scene := step.scene:
            values = np.full((len(scene.ids), len(labels)), np.nan)
            for case in sorted(cases, key=lambda case: case.is_real):
                start_s, end_s = shown.get(id(case), case.span_s)
                if start_s <= step.time_s <= end_s:
                    values[scene.ids == case.track, labels.index(case.label)] = case.is_real
            yield Lesson(scene, scene.ids, Scores(values, np.full(values.shape, NO_TARGET)))


def _shown_s(case: Case, steps: Sequence[Step]) -> tuple[float, float]:
    """An event's start looks back to before anything could be seen of it. This is from when its score rose."""
    assert case.entry.record is not None
    column, (start_s, end_s) = case.entry.record.scored.labels.index(case.verdict.label), case.span_s
    scores = {
        step.time_s: step.vehicle_scores.values[step.scene.ids == case.track, column].sum()
        for step in steps
        if step.scene and step.vehicle_scores and start_s <= step.time_s <= end_s
    }
    high_s = [time_s for time_s, score in scores.items() if score >= max(scores.values()) / 2]
    return (high_s[0], high_s[-1]) if high_s else (np.inf, np.inf)


def _outcome(cases: Cases, model: VehicleModel, limits: Thresholds) -> Outcome:
    thresholds, order, raised = dict(zip(model.labels, limits.scores("road", model), strict=True)), [], []
    for entry, own in _by_entry(cases.aside).items():
        steps = list(VehicleJudge(model).again(cases.steps(entry, end_s=max(case.span_s[1] for case in own) + 1)))
        order += own
        raised += [
            level(case, steps, model.labels, limits.policy.confirm_steps) >= thresholds[case.label] for case in own
        ]
    return Outcome.of(order, raised)
