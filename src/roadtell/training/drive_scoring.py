"""Runs a road model over a simulated drive, as `analyze` would, and sets it beside the exact labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roadtell.arrays import Ints
from roadtell.events.policy import Policy
from roadtell.road.behaviour.models import VehicleModel
from roadtell.road.behaviour.scores import Scores
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.labels import LABELS, WRONG_LANE
from roadtell.road.scene import EGO_ID, UNKNOWN_SIDE, Scene
from roadtell.simulation.sensing import SensedDrive
from roadtell.training.examples import true_scores
from roadtell.training.metrics import EventTally, ScoredVideo, Spell


def score_drive(model: VehicleModel, drive: SensedDrive) -> list[Scores]:
    scorer = model.scorer()
    return [replace(scorer(scene), without=None) for scene in drive.scenes]  # nothing here needs explaining


def spells(
    scenes: Sequence[Scene],
    scores: Sequence[Scores],
    vehicles: Sequence[Ints],
    labels: Sequence[str],
    thresholds: Sequence[float],
) -> dict[str, list[Spell]]:
    """The policy's events for each label, with the real vehicle that each is on."""
    policy = Policy("", labels, thresholds)
    events = [event for scene, step in zip(scenes, scores, strict=True) for event in policy.update(scene, step)]
    found: dict[str, list[Spell]] = {label: [] for label in labels}
    for event in events + policy.finish():
        step = round(event.peak_s / STEP_S)
        track = EGO_ID if event.agent is None or event.agent.id is None else event.agent.id
        vehicle = int(vehicles[step][scenes[step].ids == track][0])
        found[event.label].append(Spell(vehicle, event.raised_s or event.peak_s, event.end_s))
    return found


def true_spells(drive: SensedDrive) -> dict[str, list[Spell]]:
    """Of every vehicle in sight, tracked or not. While the traffic side is unknown, nothing that needs it is due."""
    found = spells(drive.exact, drive.labels, [scene.ids for scene in drive.exact], LABELS, [0.5] * len(LABELS))
    found["wrong_lane"] = [
        spell for spell in found["wrong_lane"] if drive.scenes[round(spell.end_s / STEP_S)].traffic != UNKNOWN_SIDE
    ]
    return found


def scored_drive(model: VehicleModel, drive: SensedDrive, labels: Sequence[str]) -> ScoredVideo:
    """A row for every tracked vehicle and step."""
    scores, truths, right_targets = score_drive(model, drive), [], []
    own, defined = [model.labels.index(label) for label in labels], [LABELS.index(label) for label in labels]
    for scene, vehicles, exact, exact_scores, step in zip(*vars(drive).values(), scores, strict=True):
        truth = true_scores(vehicles, exact, exact_scores)
        if scene.traffic == UNKNOWN_SIDE:
            truth.values[:, WRONG_LANE] = np.nan
        truths.append(truth.values[:, defined])
        true_targets, targets = truth.targets[:, defined], step.targets[:, own]
        for row, label in np.argwhere((truths[-1] == 1) & (step.values[:, own] > 0.5) & (true_targets >= EGO_ID)):
            right_targets.append(true_targets[row, label] in vehicles[scene.ids == targets[row, label]])
    due, reports = true_spells(drive), spells(drive.scenes, scores, drive.vehicles, model.labels, model.thresholds)
    tallies = [EventTally().add(due[label], reports[label]) for label in labels]
    values = np.concatenate([step.values[:, own] for step in scores])
    hours = np.full(len(labels), len(scores) * STEP_S / 3600)
    return ScoredVideo(np.concatenate(truths), values, hours, tallies, right_targets=right_targets)
