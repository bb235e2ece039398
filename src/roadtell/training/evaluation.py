"""Runs a road model over simulated drives, as `analyze` would, and compares it with the exact labels."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.events.policy import Policy
from roadtell.road.behaviour.models import RoadModel, load_road_model
from roadtell.road.behaviour.scores import Scores
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.labels import LABELS, PAPER_LABELS, WRONG_LANE
from roadtell.road.scene import EGO_ID, UNKNOWN_SIDE, Scene
from roadtell.simulation.folder import drive_files, in_parallel
from roadtell.simulation.sensing import SensedDrive
from roadtell.training.examples import sense_file, true_scores
from roadtell.training.metrics import EventTally, Spell, average_precisions


def score_drive(model: RoadModel, drive: SensedDrive) -> list[Scores]:
    scorer = model.scorer()
    return [scorer(scene) for scene in drive.scenes]


def spells(
    scenes: Sequence[Scene], scores: Sequence[Scores], vehicles: Sequence[Ints], thresholds: Sequence[float]
) -> dict[str, list[Spell]]:
    """The policy's events for each label, with the real vehicle that each is on."""
    policy = Policy("", LABELS, thresholds)
    events = [event for scene, step in zip(scenes, scores, strict=True) for event in policy.update(scene, step)]
    found: dict[str, list[Spell]] = {label: [] for label in LABELS}
    for event in events + policy.finish():
        step = round(event.peak_s / STEP_S)
        track = EGO_ID if event.agent is None or event.agent.id is None else event.agent.id
        vehicle = int(vehicles[step][scenes[step].ids == track][0])
        found[event.label].append(Spell(vehicle, event.raised_s or event.peak_s, event.end_s))
    return found


def true_spells(drive: SensedDrive) -> dict[str, list[Spell]]:
    """Of every vehicle in sight, tracked or not. While the traffic side is unknown, nothing that needs it is due."""
    found = spells(drive.exact, drive.labels, [scene.ids for scene in drive.exact], [0.5] * len(LABELS))
    found["wrong_lane"] = [
        spell for spell in found["wrong_lane"] if drive.scenes[round(spell.end_s / STEP_S)].traffic != UNKNOWN_SIDE
    ]
    return found


def _step_rows(drive: SensedDrive, scores: Sequence[Scores]) -> tuple[Floats, Floats, list[bool]]:
    """Labels and scores of every tracked vehicle and step, and whether each named target is the right one."""
    truths, right_targets = [], []
    for scene, vehicles, exact, labels, step in zip(*vars(drive).values(), scores, strict=True):
        truth = true_scores(vehicles, exact, labels)
        if scene.traffic == UNKNOWN_SIDE:
            truth.values[:, WRONG_LANE] = np.nan
        truths.append(truth.values)
        for row, label in np.argwhere((truth.values == 1) & (step.values > 0.5) & (truth.targets >= EGO_ID)):
            right_targets.append(truth.targets[row, label] in vehicles[scene.ids == step.targets[row, label]])
    return np.concatenate(truths), np.concatenate([step.values for step in scores]), right_targets


def evaluate_drives(model: RoadModel, drives: Iterable[SensedDrive]) -> dict[str, Any]:
    tallies = {label: EventTally() for label in LABELS}
    rows, hours = [], 0.0
    for drive in drives:
        scores = score_drive(model, drive)
        rows.append(_step_rows(drive, scores))
        truths, reports = true_spells(drive), spells(drive.scenes, scores, drive.vehicles, model.thresholds)
        for label, tally in tallies.items():
            tally.add(truths[label], reports[label])
        hours += len(scores) * STEP_S / 3600
    truth, values, right_targets = (np.concatenate(column) for column in zip(*rows, strict=True))
    precisions = average_precisions(truth, values)
    return {
        "hours": _figure(hours),
        "vehicle_steps": len(truth),
        "mean_ap": _mean([ap for ap in precisions[: len(PAPER_LABELS)] if not math.isnan(ap)]),
        "median_delay_s": _median([delay_s for tally in tallies.values() for delay_s in tally.delays_s]),
        "target_accuracy": _mean(right_targets.tolist()),
        "labels": {
            label: {
                "ap": _figure(precisions[column]),
                "chance_ap": _mean(truth[~np.isnan(truth[:, column]), column].tolist()),
                "events": len(tally.delays_s) + tally.missed,
                "found": len(tally.delays_s),
                "false": tally.false,
                "event_f1": _figure(tally.f_score()),
                "median_delay_s": _median(tally.delays_s),
            }
            for column, (label, tally) in enumerate(tallies.items())
        },
    }


def evaluate(model: str, data: Path) -> dict[str, Any]:
    """Figures for a road model on the test part of a folder of simulated drives."""
    paths = drive_files(data, "test")
    return evaluate_drives(load_road_model(model), in_parallel(sense_file, paths, "evaluating"))


def _figure(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 3)


def _mean(values: Sequence[float]) -> float | None:
    return _figure(float(np.mean(values))) if values else None


def _median(values: Sequence[float]) -> float | None:
    return _figure(float(np.median(values))) if values else None
