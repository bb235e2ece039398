"""What every cabin training run first does with its clips."""

import logging
from collections.abc import Sequence
from pathlib import Path

from roadtell.cabin.framing import Framing
from roadtell.cabin.labels import normal_labels
from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.names import chosen
from roadtell.errors import RoadtellError
from roadtell.training.cabin.footage import Footage, load_footage
from roadtell.training.data import log_problems
from roadtell.training.options import Options

logger = logging.getLogger(__name__)


def to_learn(clips: ClipSet, data: Path) -> list[Clip]:
    """Those to train on and to validate."""
    wanted = [clip for clip in clips.clips if clip.part != "test"]
    if len(shown := {clip.label for clip in wanted if clip.part == "train"}) < 2:
        raise RoadtellError(f"{data}: training needs two classes or more, and its training part has {len(shown)}")
    return wanted


def chosen_normal(clips: ClipSet, options: Options) -> list[str]:
    given = options.normal.split(",") if isinstance(options.normal, str) else options.normal
    return normal_labels(clips.labels) if given is None else list(chosen("--normal", given, clips.labels))


def load_parts(
    wanted: Sequence[Clip], clips: ClipSet, framing: Framing, data: Path, normal: Sequence[str]
) -> tuple[list[Footage], list[Footage]]:
    """For training and for validation, with a word on whatever they lack."""
    footage, problems = load_footage(wanted, framing)
    log_problems(clips.problems + problems)
    train, val = ([one for one in footage if one.clip.part == part] for part in ("train", "val"))
    if len(shown := {one.clip.label for one in train}) < 2:
        raise RoadtellError(f"{data}: fewer than two classes of its training part can be read")
    if unseen := [label for label in clips.labels if label not in shown]:
        logger.warning("no training clip shows %s, which cannot be learnt", ", ".join(unseen))
    if not normal:
        logger.info("No label is known to mean plain driving, so each will raise events; --normal names such labels")
    if not val:
        logger.warning("%s has too few people or files to set any aside, so validation is on training clips", data)
    return train, val
