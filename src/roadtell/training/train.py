"""The entry to training, for every architecture."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from roadtell.arguments import StrPath, as_text, check_choice
from roadtell.datasets.feature_folder import INDEX_FILE
from roadtell.datasets.labelled import LabelChoice, label_choice
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import held_folder
from roadtell.runtime.model_folder import CONFIG_FILE, ModelConfig, read_config
from roadtell.training.agents import train_agents
from roadtell.training.backbone import train_backbone
from roadtell.training.checkpoint import discard
from roadtell.training.data import Data
from roadtell.training.fit import choose_device
from roadtell.training.options import Options
from roadtell.training.whole_frame import OwnModule, train_whole_frame

ARCHITECTURES = ("agents", "oadtr", "colar", "hybrid", "probe", "backbone")


def train(
    architecture: str | OwnModule,
    data: StrPath,
    out: StrPath,
    *,
    labels: Sequence[str] | None = None,
    actors: Sequence[str] | None = None,
    split: StrPath | None = None,
    **options: Any,
) -> ModelConfig:
    """Train a road model and write its folder. The same call goes on from where a stopped one was.

    Args:
        architecture: One of ARCHITECTURES, or a torch module from (batch, window, features) to (batch, classes)
            logits with Background first, or a function that makes one from the numbers of features and classes.
        data: Features, METEOR, a CSV of intervals, or simulated drives.
        out: The model folder.
        labels: Which of the data's labels to use.
        actors: For METEOR, whose manoeuvres count.
        split: `drive`, or a JSON file that lists the videos of each part.
        **options: Those of `roadtell train`, such as `epochs` and `learning_rate`.
    """
    settings = checked_options(architecture, options)
    source, out = Data(Path(data), label_choice(labels, actors, split)), Path(out)
    if not source.path.exists():
        raise RoadtellError(f"{source.path}: No such file or directory")
    if (out / INDEX_FILE).exists():
        raise UsageError(f"{out}: it holds features; choose another folder for the model")
    if (out / CONFIG_FILE).exists():
        try:
            read_config(out)
        except RoadtellError as error:
            raise UsageError(f"{error}, and training would overwrite it; choose another folder") from error
    with held_folder(out):
        if architecture == "agents":
            on_drives = source.has_drives and source.choice == LabelChoice() and settings.traffic is None
            config = train_agents(source, out, settings, on_drives)
        elif architecture == "backbone":
            config = train_backbone(source, out, settings)
        else:
            config = train_whole_frame(architecture, source, out, settings)
        discard(out)
    return config


def checked_options(architecture: str | OwnModule, options: dict[str, Any]) -> Options:
    if isinstance(architecture, str):
        check_choice("architecture", architecture, ARCHITECTURES)
    for name in options:
        check_choice("option", name, [option.name for option in fields(Options)])
    options = options | {name: as_text(options.get(name)) for name in ("backbone", "start_from")}
    settings = Options(**options)
    settings.check(architecture if isinstance(architecture, str) else "custom")
    choose_device(settings.device)
    return settings
