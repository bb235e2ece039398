"""Trains A²STNet, or I3D as a baseline, on cabin footage that has labels or a teacher."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from roadtell.cabin.networks import NETWORKS
from roadtell.datasets.cabin.clips import ClipSet
from roadtell.datasets.cabin.sources import read_clips
from roadtell.datasets.labelled import LabelChoice
from roadtell.errors import UsageError
from roadtell.nn.i3d import MIN_FRAMES as I3D_MIN_FRAMES
from roadtell.runtime.model_folder import CONFIG_FILE, ModelConfig, write_model
from roadtell.training.cabin.int8 import choose_int8
from roadtell.training.cabin.parts import chosen_normal, load_parts, to_learn
from roadtell.training.cabin.recipes import choose_plan
from roadtell.training.cabin.start import read_start
from roadtell.training.cabin.survey import survey
from roadtell.training.cabin.task import CabinTask
from roadtell.training.cabin.teacher import Teacher
from roadtell.training.checkpoint import plain_weights
from roadtell.training.fit import torch_device
from roadtell.training.memory import memory_kept
from roadtell.training.options import Options, finished_run, run_record, run_training

logger = logging.getLogger(__name__)

EVERY_SPLIT, SPLIT_FOLDER = "all", "split_{}"
_THRESHOLD, _PUPIL_WINDOW_S = 0.5, 0.5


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


def distil(architecture: str, data: Path, out: Path, options: Options) -> ModelConfig:
    """A teacher sees one picture at a time, so by default its pupil does too."""
    teacher = Teacher.named(options.teacher, options.activities or (), options.device)
    frames = options.frames or (I3D_MIN_FRAMES if architecture == "i3d" else 1)
    options = replace(options, frames=frames, window_s=options.window_s or _PUPIL_WINDOW_S * (1 + (frames > 1)))
    assert options.window_s is not None
    clips = teacher.label(data, options.window_s * (frames - 1) / frames)
    return train_cabin(architecture, clips, data, out, options, teacher)


def train_cabin(
    architecture: str, clips: ClipSet, data: Path, out: Path, options: Options, teacher: Teacher | None = None
) -> ModelConfig:
    wanted, taken_over = to_learn(clips, data), teacher.facts if teacher else {}
    normal = taken_over["normal_labels"] if teacher and options.normal is None else chosen_normal(clips, options)
    start = read_start(architecture, options.start_from, clips.labels)
    plan = choose_plan(architecture, clips, survey(wanted), options, start.arguments)
    torch.manual_seed(options.recipe_over(plan.recipe(architecture, 1)).seed)
    start.load(network := NETWORKS[architecture](**plan.arguments))

    train, val = load_parts(wanted, clips, plan.framing, data, normal)
    windows = sum(one.windows for one in train)
    recipe = options.recipe_over(plan.recipe(architecture, windows, torch_device(options.device).type))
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
    facts |= taken_over | {"clips": len(train), "windows": windows, "start_from": start.digest, "normal_labels": normal}
    made_of = [
        architecture,
        asdict(plan),
        [(one.reel.entry.name, one.clip.label, one.clip.part) for one in train + val],
    ]
    record = run_record(recipe, facts | {"balance": plan.balance, "mirror": plan.mirror, "still": plan.still}, made_of)
    if options.reuse and (done := finished_run(out, record)):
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
        teacher.thresholds if teacher else [_THRESHOLD] * len(clips.labels),
        plan.framing.step_s,
        asdict(plan.framing) | rounding,
        record | trial,
    )
    write_model(out, config, save(plain_weights(network)))
    return config
