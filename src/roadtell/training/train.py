"""The entry to training, for every architecture."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from roadtell.arguments import StrPath, as_text, check_choice, refuse_options
from roadtell.datasets.cabin.sources import is_unlabelled
from roadtell.datasets.feature_folder import INDEX_FILE
from roadtell.datasets.labelled import LabelChoice, label_choice
from roadtell.datasets.sources import is_cvat
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import held_folder
from roadtell.runtime.model_folder import CABIN_PROBE, CONFIG_FILE, WINDOW_ARCHITECTURES, ModelConfig, read_config
from roadtell.training.agents import train_agents
from roadtell.training.backbone import train_backbone
from roadtell.training.cabin.camera import camera_of
from roadtell.training.cabin.probe import train_probe
from roadtell.training.cabin.train import EVERY_SPLIT, distil, sets_to_train, train_cabin
from roadtell.training.checkpoint import discard
from roadtell.training.data import Data
from roadtell.training.fit import torch_device
from roadtell.training.options import Options
from roadtell.training.verdicts.cases import holds_verdicts
from roadtell.training.verdicts.fine_tuning import fine_tune
from roadtell.training.whole_frame import OwnModule, train_whole_frame

ARCHITECTURES = ("agents", "oadtr", "colar", "hybrid", "probe", "backbone", *WINDOW_ARCHITECTURES)


def train(
    architecture: str | OwnModule,
    data: StrPath,
    out: StrPath,
    *,
    labels: Sequence[str] | None = None,
    actors: Sequence[str] | None = None,
    split: StrPath | int | None = None,
    **options: Any,
) -> ModelConfig:
    """Train a model and write its folder. The same call goes on from where a stopped one was.

    Args:
        architecture: One of ARCHITECTURES, or a torch module from (batch, window, features) to (batch, classes)
            logits with Background first, or a function that makes one from the numbers of features and classes.
        data: CVAT's files, or a CSV of intervals. For the road also features, METEOR or simulated drives, and for
            `agents` a report's verdicts. For the cabin also Drive&Act, DMD, State Farm or class folders, and for
            `a2stnet` footage with no labels.
        out: The model folder.
        labels: Which of the data's labels to use.
        actors: For METEOR, whose manoeuvres count.
        split: `drive` or `person`, or a JSON file that lists the videos or people of each part. For Drive&Act, the
            number of one of its splits, or `all` for a model of each inside `out`, of which the last is returned.
        **options: Those of `roadtell train`, such as `epochs` and `learning_rate`.
    """
    split = None if split is None else str(split)
    source = Data(Path(data), label_choice(labels, actors, split))
    if (camera := options.get("camera") or "auto") == "auto" and architecture == "probe" and source.path.exists():
        camera = camera_of(source)
    is_cabin_probe = architecture == "probe" and camera == "cabin"
    settings = checked_options(architecture, options, is_cabin_probe)
    if not source.path.exists():
        raise RoadtellError(f"{source.path}: No such file or directory")
    if is_cabin_probe or architecture in WINDOW_ARCHITECTURES:
        return _train_for_cabin(str(architecture), source, Path(out), split, settings)
    with _model_folder(out := Path(out)):
        if architecture == "agents" and (settings.results or holds_verdicts(source.path)):
            if source.path.is_dir() and is_cvat(source.path):
                raise UsageError(f"{source.path}: it has both verdicts and CVAT files; give verdicts.json or exports")
            refuse_options("verdicts", labels=labels, actors=actors, split=split, traffic=settings.traffic)
            return fine_tune(source.path, out, settings)
        if architecture == "agents":
            on_drives = source.has_drives and source.choice == LabelChoice() and settings.traffic is None
            return train_agents(source, out, settings, on_drives)
        if architecture == "backbone":
            return train_backbone(source, out, settings)
        return train_whole_frame(architecture, source, out, settings)


def _train_for_cabin(architecture: str, source: Data, out: Path, split: str | None, options: Options) -> ModelConfig:
    if architecture != "probe" and (options.teacher or options.activities or is_unlabelled(source.path)):
        choice = source.choice
        refuse_options(
            "learning from a teacher", labels=choice.labels, actors=choice.actors, split=split, view=options.view
        )
        with _model_folder(out):
            return distil(architecture, source.path, out, options)
    for clips, folder in sets_to_train(source.path, out, source.choice, split, options.view):
        with _model_folder(folder):
            if architecture == "probe":
                config = train_probe(clips, source.path, folder, options)
            else:  # the splits that a stopped run had finished are not trained again
                config = train_cabin(
                    architecture, clips, source.path, folder, replace(options, reuse=split == EVERY_SPLIT)
                )
    return config


@contextmanager
def _model_folder(out: Path) -> Iterator[None]:
    if (out / INDEX_FILE).exists():
        raise UsageError(f"{out}: it holds features; choose another folder for the model")
    if (out / CONFIG_FILE).exists():
        try:
            read_config(out)
        except RoadtellError as error:
            raise UsageError(f"{error}, and training would overwrite it; choose another folder") from error
    with held_folder(out):
        yield
        discard(out)


def checked_options(architecture: str | OwnModule, options: dict[str, Any], is_cabin_probe: bool = False) -> Options:
    if isinstance(architecture, str):
        check_choice("architecture", architecture, ARCHITECTURES)
    for name in options:
        check_choice("option", name, [option.name for option in fields(Options)])
    options = options | {name: as_text(options.get(name)) for name in ("backbone", "start_from", "teacher", "results")}
    settings = Options(**options)
    settings.check(CABIN_PROBE if is_cabin_probe else architecture if isinstance(architecture, str) else "custom")
    torch_device(settings.device)
    return settings
