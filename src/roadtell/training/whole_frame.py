"""Trains OadTR, Colar, the hybrid, a linear probe or the caller's own module on features."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from roadtell.datasets.features import FeatureSet, FeatureVideo
from roadtell.errors import RoadtellError, UsageError
from roadtell.nn.window import Custom, WindowModel
from roadtell.road.whole_frame.backbone import Backbone, choose_backbone
from roadtell.road.whole_frame.heads import HEADS, write_head_onnx
from roadtell.road.whole_frame.model import GRAPH_FILE
from roadtell.runtime.device import choose_device
from roadtell.runtime.model_folder import ModelConfig, write_model
from roadtell.training import holding_out
from roadtell.training.checkpoint import UNFINISHED, plain_weights
from roadtell.training.data import Data, check_labelled
from roadtell.training.fit import Recipe
from roadtell.training.metrics import best_thresholds
from roadtell.training.options import Options, finished_run, run_record, run_training
from roadtell.training.windows import WindowTask

logger = logging.getLogger(__name__)

OwnModule = nn.Module | Callable[[int, int], nn.Module]  # or what makes one from the numbers of features and classes

PAPER_FROM_STEPS = 50_000  # 3.7 hours; on less, the paper's sizes only learn the training videos by heart
_PAPER = {"window": 64, "width": 1024, "exemplars": 10}
_PAPER |= {"encoder_layers": 3, "decoder_layers": 4, "hidden_width": 512}
_SMALL = {"window": 16, "width": 128, "exemplars": 10}
_SMALL |= {"encoder_layers": 2, "decoder_layers": 1, "hidden_width": 128}
_OADTR_SETTINGS = ("window", "width", "encoder_layers", "decoder_layers", "hidden_width", "dropout")
_SETTINGS = {
    "oadtr": _OADTR_SETTINGS,
    "hybrid": (*_OADTR_SETTINGS, "exemplars"),
    "colar": ("window", "width", "exemplars"),
    "custom": ("window",),
    "probe": (),
}


def train_whole_frame(architecture: str | OwnModule, data: Data, out: Path, options: Options) -> ModelConfig:
    if options.backbone and data.has_features:
        raise UsageError(f"--backbone does not apply to {data.path}, which has features already")
    backbone = None if data.has_features else choose_backbone(options.backbone, device=choose_device(options.device))
    features = data.features(backbone, ("train", "val"))
    backbone = None if "streams" in features.preprocessing else Backbone.stored(features.preprocessing, features.folder)
    train, val = _parts(features)
    steps = check_labelled(np.concatenate([video.truth for video in train]), features.labels, data.path)
    name = architecture if isinstance(architecture, str) else "custom"
    paper = options.recipe == "paper" or (options.recipe != "small" and steps >= PAPER_FROM_STEPS)
    recipe = options.recipe_over(_recipe(name, steps, paper))
    shape = options.over({**(_PAPER if paper else _SMALL), "dropout": 0.4 if paper else 0.1})
    arguments = {"features": features.width, "classes": len(features.labels) + 1, "window": 1}
    arguments |= {setting: shape[setting] for setting in _SETTINGS[name]}
    torch.manual_seed(recipe.seed)
    network = _network(architecture, arguments)
    facts = {"recipe": "paper" if paper else "small", "videos": len(train), "steps": steps}
    facts["parameters"] = sum(parameter.numel() for parameter in network.parameters())
    logger.info("%s, %s recipe: %d videos, %d steps, %d parameters", name, *facts.values())
    made_of = [repr(network), arguments, features.preprocessing, [video.stamp for video in (*train, *val)]]
    record = run_record(recipe, facts | {"similar_weight": options.similar_weight or 0}, made_of)
    if options.reuse and (done := finished_run(out, record)):
        return done

    if name == "custom":  # so that a module which cannot be saved fails before it is trained
        write_head_onnx(network, out / UNFINISHED / GRAPH_FILE, {})
    task = WindowTask(network, train, val, 1 if paper else 0.5, 0 if paper else 0.5, options.similar_weight or 0)
    task.prepare(np.random.default_rng(recipe.seed), standardize=not paper)
    record, validation = run_training(task, recipe, options, out, record, (video.name for video in train))
    thresholds = best_thresholds(validation.truth, validation.scores)
    config = ModelConfig(
        name, arguments, list(features.labels), thresholds, features.step_s, features.preprocessing, record
    )
    if name == "custom":
        write_head_onnx(network, out / GRAPH_FILE, {})
    if backbone:
        backbone.store_in(out)
    write_model(out, config, save(plain_weights(network)))
    return config


def _recipe(name: str, steps: int, paper: bool) -> Recipe:
    # About 200 batches an epoch or more, up to the paper's 512 windows.
    batch_size = int(np.clip(2 ** math.floor(math.log2(steps / 200)), 16, 512))
    if paper:
        return Recipe(50, batch_size, 3e-4 if name == "colar" else 1e-4, 1e-4, "paper", 10, 20)
    epochs = int(np.clip(round(1500 * batch_size / steps), 4, 30))
    return Recipe(epochs, batch_size, 5e-4, 0.05, "ours", max(epochs // 2, 3), 20)


def _parts(features: FeatureSet) -> tuple[Sequence[FeatureVideo], Sequence[FeatureVideo]]:
    train, val = features.part("train"), features.part("val")
    if not train:
        raise RoadtellError(f"{features.folder}: it has no video in train")
    if val:
        return train, val
    holding_out.announce()
    return (
        [replace(video, truth=holding_out.truth_of_part(video.truth, "train")) for video in train],
        [replace(video, truth=holding_out.truth_of_part(video.truth, "val")) for video in train],
    )


def _network(architecture: str | OwnModule, arguments: dict[str, Any]) -> WindowModel:
    if isinstance(architecture, str):
        try:
            return HEADS[architecture](**arguments)
        except ValueError as error:
            raise UsageError(str(error)) from error
    width, classes, window = arguments["features"], arguments["classes"], arguments["window"]
    network = Custom(architecture if isinstance(architecture, nn.Module) else architecture(width, classes), **arguments)
    wanted = f"the module must map (batch, {window}, {width}) to (batch, {classes}) logits, Background first"
    try:
        logits = network.eval()(torch.zeros(2, window, width))
    except RuntimeError as error:
        raise UsageError(f"{wanted}, and it failed: {error}") from error
    if (found := tuple(getattr(logits, "shape", ()))) != (2, classes):
        raise UsageError(f"{wanted}, and for a batch of 2 it gave {found or type(logits).__name__}")
    return network
