"""Trains an `agents` model on a folder of simulated drives."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from roadtell.errors import UsageError
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.models import RoadModel, load_road_model
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.behaviour.tokens import PAIR_FEATURES, TOKEN_VERSION
from roadtell.road.labels import LABELS
from roadtell.runtime.model_folder import ModelConfig, write_model
from roadtell.simulation.folder import drive_files, in_parallel
from roadtell.simulation.sensing import SensedDrive
from roadtell.training.evaluation import score_drive, spells, true_spells
from roadtell.training.examples import Example, example_from_file, sense_file, to_example
from roadtell.training.fit import fit
from roadtell.training.metrics import EventTally

logger = logging.getLogger(__name__)

SHAPE = {"width": 64, "blocks": 2, "heads": 4, "window": 32, "future": 8}
_THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7)
_LEAST_THRESHOLD = 0.5  # nothing is reported that the model holds less likely than not
_BETA = 0.8  # manoeuvres are far rarer on the road than in the simulator, so a false event costs more than a miss


def train_agents(data: Path, out: Path, epochs: int, seed: int = 0) -> ModelConfig:
    if epochs < 1:
        raise UsageError(f"training needs at least 1 epoch, not {epochs}")
    train_paths, val_paths = drive_files(data, "train"), drive_files(data, "val")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{out}: cannot hold a model ({error.strerror})") from error
    logger.info("Perceiving %d drives through faulty cameras", len(train_paths) + len(val_paths))
    train = list(in_parallel(example_from_file, train_paths, "training drives"))
    val = list(in_parallel(sense_file, val_paths, "validation drives"))
    return train_on(train, val, out, epochs, seed)


def train_on(train: Sequence[Example], val: Sequence[SensedDrive], out: Path, epochs: int, seed: int) -> ModelConfig:
    torch.manual_seed(seed)
    arguments = {"features": train[0].tokens.shape[-1], "pair_features": PAIR_FEATURES, "labels": len(LABELS), **SHAPE}
    network = Agents(**arguments)
    mean_ap = fit(network, train, [to_example(drive) for drive in val], epochs, seed)
    config = ModelConfig(
        architecture="agents",
        arguments=arguments,
        labels=list(LABELS),
        thresholds=[0.5] * len(LABELS),
        step_s=STEP_S,
        preprocessing={"token_version": TOKEN_VERSION},
        training={
            "data": "simulated drives",
            "drives": len(train),
            "epochs": epochs,
            "seed": seed,
            "validation_mean_ap": round(mean_ap, 3),
        },
    )
    weights = save(network.state_dict())
    with tempfile.TemporaryDirectory() as scratch:
        write_model(Path(scratch), config, weights)
        config = replace(config, thresholds=best_thresholds(load_road_model(scratch), val))
    write_model(out, config, weights)
    return config


def best_thresholds(model: RoadModel, drives: Sequence[SensedDrive]) -> list[float]:
    tallies = [[EventTally() for _ in _THRESHOLDS] for _ in LABELS]
    for drive in drives:
        scores, truths = score_drive(model, drive), true_spells(drive)
        for column, threshold in enumerate(_THRESHOLDS):
            reports = spells(drive.scenes, scores, drive.vehicles, [threshold] * len(LABELS))
            for row, label in enumerate(LABELS):
                tallies[row][column].add(truths[label], reports[label])
    merits = np.nan_to_num([[tally.f_score(_BETA) for tally in row] for row in tallies])
    return [max(_THRESHOLDS[int(np.argmax(row))], _LEAST_THRESHOLD) for row in merits]
