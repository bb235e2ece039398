"""Measures cabin models as the paper does: by the accuracy of each class, on people that they have not seen."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.analysis.models import is_cabin_model
from roadtell.arrays import Floats, Image
from roadtell.cabin.labels import DRIVING
from roadtell.cabin.loading import AnyCabinModel, load_cabin_model, siglip_source
from roadtell.cabin.model import CabinModel
from roadtell.cabin.networks import load_cabin_network
from roadtell.cabin.trained import TrainedModel
from roadtell.datasets.cabin.clips import ClipSet
from roadtell.datasets.cabin.sources import read_clips
from roadtell.datasets.labelled import Part
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import held_folder, write_json
from roadtell.runtime.model_folder import CONFIG_FILE
from roadtell.training import bootstrap
from roadtell.training.cabin import published
from roadtell.training.cabin.figures import class_figures, mean_over_splits
from roadtell.training.cabin.footage import Footage, load_footage
from roadtell.training.cabin.label_map import COMMON, shared_classes
from roadtell.training.cabin.plots import save_class_bars, save_confusion
from roadtell.training.cabin.task import torch_scorer, window_scores
from roadtell.training.cabin.train import EVERY_SPLIT, SPLIT_FOLDER
from roadtell.training.cabin.views import PICTURES, clip_scores
from roadtell.training.cost import cabin_cost
from roadtell.training.data import log_problems, warn_of_leaks
from roadtell.training.fit import torch_device

logger = logging.getLogger(__name__)


def cabin_folders(model: str) -> list[str]:
    """A cabin model's name or folder, or the one of each split inside it. Empty for any other model."""
    if siglip_source(model):
        return [model]
    folder = Path(model)
    folders = [folder] if (folder / CONFIG_FILE).exists() else sorted(folder.glob(SPLIT_FOLDER.format("[0-9]")))
    return list(map(str, folders)) if folders and is_cabin_model(folders[0]) else []


@dataclass(frozen=True)
class CabinRun:
    data: Path
    part: Part
    labels: Sequence[str] | None
    split: str | None
    view: str | None
    label_map: str | None
    device: str
    compiled: bool

    def compare(self, models: Sequence[str], with_cost: bool, out: Path | None) -> dict[str, Any]:
        """The first model's figures, with the others' and their differences from it."""
        (result, resampled), *others = (self._figures(name, with_cost) for name in models)
        result = {"model": models[0], **result}
        for name, (other, other_resampled) in zip(models[1:], others, strict=True):
            paired = all(other[key] == result[key] for key in ("clips", "split", "view"))
            if not paired:
                logger.warning("%s and %s were scored on different clips", models[0], name)
            result.setdefault("against", {})[name] = other | {
                "difference": round(other["mean_class_accuracy"] - result["mean_class_accuracy"], 4),
                "difference_interval": bootstrap.interval(other_resampled - resampled, paired * result["groups"]),
            }
        if result["data"] == "Drive&Act":
            result["published"] = published.FIGURES
        if out is not None:
            with held_folder(out):
                write_json(out / "figures.json", result)
                save_class_bars(out / "per_class.png", {models[0]: result, **result.get("against", {})})
                save_confusion(out / "confusion.png", models[0], result)
        return result

    def _figures(self, name: str, with_cost: bool) -> tuple[dict[str, Any], Floats]:
        folders = cabin_folders(name) or [name]
        if (self.split == EVERY_SPLIT) != (len(folders) > 1) and self.split is not None:
            raise UsageError(
                f"--split {self.split} does not fit {name}, which holds {len(folders)} of the splits' models"
            )
        models = [load_cabin_model(folder) for folder in folders]
        results, resampled = zip(*map(self._one_split, folders, models, strict=True), strict=True)
        result = results[0] if len(results) == 1 else mean_over_splits(results)
        return result | ({"cost": cabin_cost(models[0])} if with_cost else {}), np.mean(resampled, 0)

    def _one_split(self, name: str, model: AnyCabinModel) -> tuple[dict[str, Any], Floats]:
        clips = self._clips(model)
        classes = shared_classes(clips.labels, model.labels, self.label_map or _own_map(model))
        own = [clip for clip in clips.clips if clip.part == self.part]
        if not (matched := [clip for clip in own if clip.label in classes.of_data]):
            raise RoadtellError(f"{self.data}: it has no clip in {self.part} with a label of {name}")
        footage, problems = load_footage(matched, model.framing if isinstance(model, CabinModel) else PICTURES)
        problems += clips.problems + Counter({"clips whose label the model lacks": len(own) - len(matched)})
        log_problems(problems)
        if not footage:
            raise RoadtellError(f"{self.data}: none of its clips in {self.part} can be read")
        groups = [one.clip.person or one.clip.name for one in footage]
        if self.part != "train" and isinstance(model, TrainedModel):
            warn_of_leaks(name, model.config, sorted(set(groups)), "people or files")
        windows, scores = self._scores(model, footage)
        truth = np.array([classes.of_data[one.clip.label] for one in footage])
        figures, resampled = class_figures(classes.names, truth, np.array(windows), scores @ classes.of_model, groups)
        facts = {"data": clips.kind, "part": self.part, "view": clips.view, "split": clips.split}
        return facts | figures | {"left_out": dict(problems)}, resampled

    def _scores(self, model: AnyCabinModel, footage: Sequence[Footage]) -> tuple[list[int], Floats]:
        """How many windows each clip has, and the scores of them all."""
        if not isinstance(model, CabinModel):
            scores = clip_scores(model, footage, "scoring")
            return list(map(len, scores)), np.concatenate(scores)
        networks = model.networks if self.compiled else None

        def one_by_one(windows: Image) -> Floats:
            assert networks is not None
            return np.stack([networks.score(window) for window in windows])

        device = torch_device(self.device)
        score = one_by_one if self.compiled else torch_scorer(load_cabin_network(model.folder).to(device), device)
        return [one.windows for one in footage], window_scores(score, footage, "scoring")

    def _clips(self, model: AnyCabinModel) -> ClipSet:
        """Of the view and the split that the model was trained on, if this is that kind of data."""
        split = None if self.split == EVERY_SPLIT else self.split
        trained = model.config.training if isinstance(model, TrainedModel) else {}
        clips = read_clips(self.data, self.labels, split, self.view)
        split, view = split or trained.get("split"), self.view or trained.get("view")
        if trained.get("data") == clips.kind and (view, split if clips.splits else None) != (clips.view, clips.split):
            return read_clips(self.data, self.labels, split, view)
        return clips


def _own_map(model: AnyCabinModel) -> str | None:
    """`siglip` and its pupils have no data set's labels, so what those mean is the only match that they have."""
    is_from_labels = isinstance(model, TrainedModel) and not (
        model.config.training.get("teacher") and DRIVING in model.labels
    )
    return None if is_from_labels else COMMON
