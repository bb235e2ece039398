"""Trains A²STNet, or I3D as a baseline, on labelled cabin footage."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from roadtell.cabin.labels import normal_labels
from roadtell.cabin.networks import NETWORKS
from roadtell.datasets.cabin.clips import ClipSet
from roadtell.datasets.cabin.sources import read_clips
from roadtell.datasets.labelled import LabelChoice
from roadtell.datasets.names import chosen
from roadtell.errors import RoadtellError, UsageError
from roadtell.runtime.model_folder import CONFIG_FILE, ModelConfig, read_config, write_model
from roadtell.training.cabin.footage import load_footage
from roadtell.training.cabin.int8 import choose_int8
from roadtell.training.cabin.recipes import choose_plan
from roadtell.training.cabin.start import read_start
from roadtell.training.cabin.survey import survey
from roadtell.training.cabin.task import CabinTask
from roadtell.training.checkpoint import plain_weights
from roadtell.training.data import log_problems
from roadtell.training.fit import choose_device
from roadtell.training.memory import memory_kept
from roadtell.training.options import Options, run_record, run_training

logger = logging.getLogger(__name__)

EVERY_SPLIT, SPLIT_FOLDER = "all", "split_{}"
_THRESHOLD = 0.5


def sets_to_train(
    data: Path, out: Path, choice: LabelChoice, split: str | None, view: str | None
) -> Iterator[tuple[ClipSet, Path]]:
    """Each with the folder for its model."""
    if choice.actors is not None:
        raise UsageError("--actors does not apply to cabin footage")
    if split != EVERY_SPLIT:
        yield read_clips(data, choice.labels, split, view), out
        return
    if not (numbers := read_clips(data, choice.labels, None, view).splits):
        raise UsageError(f"--split {EVERY_SPLIT} is for Drive&Act, and {data} has one split")
    if (out / CONFIG_FILE).exists():
        raise UsageError(f"{out}: it holds one model, which would hide those of the splits; choose another folder")
    for number in numbers:
        logger.info("Split %s", number)
        yield read_clips(data, choice.labels, number, view), out / SPLIT_FOLDER.format(number)


def train_cabin(architecture: str, clips: ClipSet, data: Path, out: Path, options: Options) -> ModelConfig:
    wanted = [clip for clip in clips.clips if clip.part != "test"]
    if len(shown := {clip.label for clip in wanted if clip.part == "train"}) < 2:
        raise RoadtellError(f"{data}: training needs two classes or more, and its training part has {len(shown)}")
    given = options.normal.split(",") if isinstance(options.normal, str) else options.normal
    normal = normal_labels(clips.labels) if given is None else list(chosen("--normal", given, clips.labels))
    start = read_start(architecture, options.start_from, clips.labels)
    plan = choose_plan(architecture, clips, survey(wanted), options, start.arguments)
    torch.manual_seed(options.recipe_over(plan.recipe(architecture, 1)).seed)
    start.load(network := NETWORKS[architecture](**plan.arguments))

    footage, problems = load_footage(wanted, plan.framing)
    log_problems(clips.problems + problems)
    train, val = ([one for one in footage if one.clip.part == part] for part in ("train", "val"))
    if len(counts := Counter(one.clip.label for one in train)) < 2:
        raise RoadtellError(f"{data}: fewer than two classes of its training part can be read")
    if unseen := [label for label in clips.labels if label not in counts]:
        logger.warning("no training clip shows %s, which cannot be learnt", ", ".join(unseen))
    if not normal:
        logger.info("No label is known to mean plain driving, so each will raise events; --normal names such labels")
    if not val:
        logger.warning("%s has too few people or files to set any aside, so validation is on training clips", data)
    windows = sum(one.windows for one in train)
    recipe = options.recipe_over(plan.recipe(architecture, windows, choose_device(options.device).type))
    if recipe.batch_size < 2 and max(plan.framing.frames * 2, *plan.framing.size) <= 32:
        raise UsageError("--batch-size must be at least 2 for so small a window, or batch norm has nothing to measure")
    if plan.is_paper and options.start_from is None:
        logger.warning("The paper starts from Kinetics weights, which --start-from takes; this run starts from scratch")
    logger.info(
        "%s: %d classes, %d clips to train on and %d to validate, as %d frames of %dx%d in %g s; the %s recipe",
        *(clips.kind, len(clips.labels), len(train), len(val), plan.framing.frames, *plan.framing.size),
        *(plan.framing.window_s, plan.name),
    )

    facts: dict[str, Any] = {"data": clips.kind, "view": clips.view, "split": clips.split, "recipe": plan.name}
    facts |= {"clips": len(train), "windows": windows, "start_from": start.digest, "normal_labels": normal}
    made_of = [architecture, asdict(plan), [(one.reel.entry.name, one.clip.label, one.clip.part) for one in footage]]
    record = run_record(recipe, facts | {"balance": plan.balance, "mirror": plan.mirror, "still": plan.still}, made_of)
    if (
        options.reuse
        and (out / CONFIG_FILE).exists()
        and (done := read_config(out)).training.get("run") == record["run"]
    ):
        logger.info("%s is trained already", out)
        return done
    task = CabinTask(network, plan, clips.labels, train, val or train)
    seen = (one.clip.person or one.clip.name for one in train)
    with memory_kept():
        record, validation = run_training(task, recipe, options, out, record, seen)

    rounding, trial = choose_int8(network, clips.labels, train, val or train, validation.scores)
    config = ModelConfig(
        architecture,
        plan.arguments,
        list(clips.labels),
        [_THRESHOLD] * len(clips.labels),
        plan.framing.step_s,
        asdict(plan.framing) | rounding,
        record | trial,
    )
    write_model(out, config, save(plain_weights(network)))
    return config
