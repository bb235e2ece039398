"""Trains or fine-tunes an `agents` model, on simulated drives or on videos with labelled tracks."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from safetensors.torch import save

from roadtell.analysis.scenes import Traffic
from roadtell.errors import RoadtellError
from roadtell.nn.agents import Agents
from roadtell.parallel import in_parallel
from roadtell.road.behaviour.models import VehicleModel, load_agents, read_agents_config, road_model_folder
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.behaviour.tokens import PAIR_FEATURES, TOKEN_VERSION
from roadtell.road.labels import LABELS
from roadtell.runtime.model_folder import ModelConfig, write_model
from roadtell.runtime.weights import load_network
from roadtell.simulation.folder import drive_files
from roadtell.simulation.sensing import SensedDrive
from roadtell.training import holding_out
from roadtell.training.agents_task import BATCH_CHUNKS, AgentsTask, predict
from roadtell.training.checkpoint import UNFINISHED, plain_weights
from roadtell.training.data import Data, check_labelled
from roadtell.training.drive_scoring import score_drive, spells, true_spells
from roadtell.training.examples import Example, example_from_file, sense_file, to_example
from roadtell.training.fit import Recipe
from roadtell.training.metrics import EventTally, best_thresholds
from roadtell.training.options import Options, run_record, run_training
from roadtell.training.video_examples import cached_example

logger = logging.getLogger(__name__)

SHAPE = {"pair_features": PAIR_FEATURES, "width": 64, "blocks": 2, "heads": 4, "window": 32, "future": 8}
_AFRESH = Recipe(14, BATCH_CHUNKS, learning_rate=4e-3, weight_decay=0.03, style="ours", patience=0, seed=0)
_FINE_TUNING = replace(_AFRESH, epochs=8, learning_rate=4e-4, patience=3)
_THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7)
_LEAST_THRESHOLD = 0.5  # nothing is reported that the model holds less likely than not
_BETA = 0.8  # manoeuvres are far rarer on the road than in the simulator, so a false event costs more than a miss


def train_agents(data: Data, out: Path, options: Options, on_drives: bool) -> ModelConfig:
    start_from = options.start_from or ("scratch" if on_drives else "agents")
    start = None if start_from == "scratch" else road_model_folder(start_from)
    recipe = options.recipe_over(_FINE_TUNING if start else _AFRESH)
    start_config = read_agents_config(start) if start else None
    if on_drives:
        train_paths, val_paths = drive_files(data.path, "train"), drive_files(data.path, "val")
        logger.info("Perceiving %d drives through faulty cameras", len(train_paths) + len(val_paths))
        train = list(in_parallel(example_from_file, train_paths, "training drives"))
        drives = list(in_parallel(sense_file, val_paths, "validation drives"))
        taught, val, seen = list(LABELS), [to_example(drive) for drive in drives], [path.stem for path in train_paths]
    else:
        taught, seen = list(data.videos.labels), [video.name for video in data.videos.videos if video.part == "train"]
        train, val = _video_examples(data, out, cast(Traffic, options.traffic or "auto"))
    check_labelled(np.concatenate([example.truth for example in train]), taught, data.path)

    labels = list(dict.fromkeys([*(start_config.labels if start_config else []), *taught]))
    arguments = {"features": train[0].tokens.shape[-1], **(start_config.arguments if start_config else SHAPE)}
    arguments["labels"] = len(labels)
    torch.manual_seed(recipe.seed)
    network = Agents(**arguments)
    if start:
        teacher = load_network(start, Agents)
        network.take_over(teacher)
        columns = [labels.index(label) for label in taught]
        train = [_widened(example, columns, len(labels), teacher) for example in train]
        val = [_widened(example, columns, len(labels), None) for example in val]
    facts = {"data": "simulated drives" if on_drives else "labelled tracks", "drives": len(train)}
    record = agents_record(recipe, facts, start_from, [*train, *val])
    record, validation = run_training(AgentsTask(network, train, val), recipe, options, out, record, seen)

    kept = dict(zip(start_config.labels, start_config.thresholds, strict=True)) if start_config else {}
    found = zip(
        labels, best_thresholds(validation.truth, validation.scores), (validation.truth == 1).any(0), strict=True
    )
    thresholds = [best if measured else kept.get(label, best) for label, best, measured in found]
    config = ModelConfig("agents", arguments, labels, thresholds, STEP_S, {"token_version": TOKEN_VERSION}, record)
    if on_drives and labels == list(LABELS):
        config = replace(config, thresholds=_event_thresholds(on_trial(network, config, out), drives))
    write_model(out, config, save(plain_weights(network)))
    return config


def agents_record(
    recipe: Recipe, facts: dict[str, Any], start_from: str, examples: Sequence[Example]
) -> dict[str, Any]:
    made_of = [start_from, [zlib.crc32(one.tokens.tobytes() + one.labels.tobytes()) for one in examples]]
    return run_record(recipe, facts | {"fine_tuned": start_from != "scratch"}, made_of)


def on_trial(network: Agents, config: ModelConfig, out: Path) -> VehicleModel:
    """As `analyze` would run it, before it replaces any model in `out`."""
    write_model(out / UNFINISHED, config, save(plain_weights(network)))
    return load_agents(out / UNFINISHED)


def _video_examples(data: Data, out: Path, traffic: Traffic) -> tuple[list[Example], list[Example]]:
    if not data.videos.has_tracks:
        raise RoadtellError(
            f"{data.path}: `agents` learns from each vehicle's boxes and labels, as METEOR, CVAT and "
            "`roadtell simulate` give them; for labelled intervals, train oadtr, colar or hybrid"
        )
    videos = [video for video in data.videos.videos if video.part != "test"]
    make = partial(cached_example, data.videos.labels, traffic, out / UNFINISHED)
    train: list[Example] = []
    val: list[Example] = []
    for video, example in zip(videos, in_parallel(make, videos, "following the tracks", chunk=2), strict=True):
        if isinstance(example, str):
            logger.warning("%s; it is left out", example)
        else:
            (train if video.part == "train" else val).append(example)
    if not train:
        raise RoadtellError(f"{data.path}: no training video has labelled tracks")
    if val:
        return train, val
    holding_out.announce()
    ends = [holding_out.first_held_out(example.tracks.shape[1]) for example in train]
    return (
        [example.part(0, end, 0) for example, end in zip(train, ends, strict=True)],
        [example.part(0, example.tracks.shape[1], end) for example, end in zip(train, ends, strict=True)],
    )


def following(teacher: Agents, example: Example) -> Example:
    """With the `teacher`'s own scores wherever the example has no label."""
    told = _as_told_by(teacher, example)
    labels = np.where(example.judged, example.labels, told.labels)
    return replace(told, labels=labels, targets=np.where(labels > 0.5, told.targets, -1).astype(np.int8))


def _as_told_by(teacher: Agents, example: Example) -> Example:
    present, pointers = predict(teacher, example, torch.device("cpu"))
    labels = present.sigmoid().numpy().astype(np.float16)
    judged = np.repeat(example.tracks[..., None] > 0, teacher.labels, -1)
    targets = np.where((labels > 0.5) & judged, pointers.argmax(-1).numpy(), -1).astype(np.int8)
    return replace(example, labels=labels, judged=judged, targets=targets)


def _widened(example: Example, columns: list[int], count: int, teacher: Agents | None) -> Example:
    """With a column for every label. Those that the data lacks follow the `teacher`, so that they are not forgotten."""
    shape = (*example.tracks.shape, count)
    labels, judged, targets = np.zeros(shape, np.float16), np.zeros(shape, bool), np.full(shape, -1, np.int8)
    if teacher:
        told, known = _as_told_by(teacher, example), slice(teacher.labels)
        labels[..., known], judged[..., known], targets[..., known] = told.labels, told.judged, told.targets
    labels[..., columns], judged[..., columns], targets[..., columns] = example.labels, example.judged, example.targets
    return replace(example, labels=labels, judged=judged, targets=targets)


def _event_thresholds(model: VehicleModel, drives: Sequence[SensedDrive]) -> list[float]:
    tallies = [[EventTally() for _ in _THRESHOLDS] for _ in LABELS]
    for drive in drives:
        scores, truths = score_drive(model, drive), true_spells(drive)
        for column, threshold in enumerate(_THRESHOLDS):
            reports = spells(drive.scenes, scores, drive.vehicles, LABELS, [threshold] * len(LABELS))
            for row, label in enumerate(LABELS):
                tallies[row][column].add(truths[label], reports[label])
    merits = np.nan_to_num([[tally.f_score(_BETA) for tally in row] for row in tallies])
    return [max(_THRESHOLDS[int(np.argmax(row))], _LEAST_THRESHOLD) for row in merits]
