"""Scores several road models on the same steps of the same drives or videos."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from roadtell.analysis.scenes import Traffic
from roadtell.datasets.features import FeatureSet
from roadtell.datasets.labelled import Part
from roadtell.errors import RoadtellError, UsageError
from roadtell.parallel import in_parallel
from roadtell.road.behaviour.models import RoadModel, VehicleModel
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.detection.detector import load_detector
from roadtell.road.labels import LABELS, PAPER_LABELS
from roadtell.road.whole_frame.model import WholeFrameModel
from roadtell.road.whole_frame.preprocessing import differences
from roadtell.runtime.device import choose_device
from roadtell.training.data import Data, log_problems
from roadtell.training.drive_scoring import scored_drive
from roadtell.training.examples import sense_file
from roadtell.training.fit import torch_device
from roadtell.training.metrics import ScoredVideo
from roadtell.training.video_scoring import Timeline, scored_video, vehicle_scores, whole_frame_scores

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scored:
    labels: list[str]
    video_names: list[str]
    by_model: dict[str, list[ScoredVideo]]
    in_mean: list[int]  # the columns that mean AP is over
    is_meteor: bool = False


def score_drives(models: dict[str, VehicleModel], paths: Sequence[Path]) -> Scored:
    labels = _shared_labels(LABELS, models)
    by_model: dict[str, list[ScoredVideo]] = {name: [] for name in models}
    for drive in in_parallel(sense_file, paths, "evaluating"):
        for name, model in models.items():
            by_model[name].append(scored_drive(model, drive, labels))
    in_mean = [column for column, label in enumerate(labels) if label in PAPER_LABELS] or list(range(len(labels)))
    return Scored(labels, [path.stem for path in paths], by_model, in_mean)


@dataclass(frozen=True)
class VideoRun:
    models: dict[str, RoadModel]
    data: Data
    part: Part
    labelled_boxes: bool
    traffic: Traffic
    device: str

    def scored(self) -> Scored:
        """On the steps of the features if there are any, and else on those of the models that score vehicles."""
        features = self._features()
        grid = next(iter(features.values()), None)
        if grid is None and self.data.has_features:
            grid = self.data.features(None, [self.part])
        all_labels, step_s = (grid.labels, grid.step_s) if grid else (self.data.videos.labels, STEP_S)
        labels = _shared_labels(all_labels, self.models)
        scores, truths = self._vehicle_scores(log=grid is None)
        scores |= {name: self._whole_frame_scores(name, own) for name, own in features.items()}
        if grid:
            truths = {video.name: Timeline(video.times_s, video.truth) for video in grid.part(self.part)}
        names = [name for name in truths if all(name in timelines for timelines in scores.values())]
        if not any((~np.isnan(truths[name].values)).any() for name in names):
            raise RoadtellError(f"{self.data.path}: it has no labelled video in {self.part}; --part chooses another")
        by_model: dict[str, list[ScoredVideo]] = {name: [] for name in self.models}
        for video in names:
            times_s, values = vars(truths[video]).values()
            truth = Timeline(times_s, values[:, [all_labels.index(label) for label in labels]])
            for name, model in self.models.items():
                found = scores[name][video].at(times_s)
                # Counted from the end, since a whole-frame model has Background before its labels.
                own = found[:, [model.labels.index(label) - len(model.labels) for label in labels]]
                background = found[:, 0] if isinstance(model, WholeFrameModel) else 1 - own.max(1)
                by_model[name].append(scored_video(truth, own, background, thresholds_of(model, labels), step_s))
        kind = grid.source.get("kind") if grid else self.data.videos.kind
        return Scored(labels, names, by_model, list(range(len(labels))), kind == "meteor")

    def _features(self) -> dict[str, FeatureSet]:
        """For each whole-frame model."""
        found: dict[str, FeatureSet] = {}
        for name, model in self.models.items():
            if not isinstance(model, WholeFrameModel):
                continue
            made = model.config.preprocessing
            features = next((known for known in found.values() if known.preprocessing == made), None)
            features = features or self.data.features(None if self.data.has_features else model.backbone, [self.part])
            steps = {"step_s": round(model.config.step_s, 6)}, {"step_s": round(features.step_s, 6)}
            if difference := differences(made | steps[0], features.preprocessing | steps[1]):
                raise RoadtellError(
                    f"{self.data.path}: these features were not made as those of {name} were ({difference}); "
                    f"`roadtell extract --backbone {name}` makes them that way"
                )
            found[name] = features
        return found

    def _whole_frame_scores(self, name: str, features: FeatureSet) -> dict[str, Timeline]:
        model, videos = self.models[name], features.part(self.part)
        assert isinstance(model, WholeFrameModel)
        timelines = whole_frame_scores(model, videos, torch_device(self.device))
        return {video.name: timeline for video, timeline in zip(_shown(videos, name), timelines, strict=True)}

    def _vehicle_scores(self, log: bool) -> tuple[dict[str, dict[str, Timeline]], dict[str, Timeline]]:
        """The scores by model and video, and the labels at the same steps by video."""
        models = {name: model for name, model in self.models.items() if isinstance(model, VehicleModel)}
        if not models:
            return {}, {}
        labelled = self.data.videos
        if self.labelled_boxes and not labelled.has_tracks:
            raise UsageError(f"--boxes labelled does not apply to {self.data.path}, which has no boxes")
        detector = None if self.labelled_boxes else load_detector(device=choose_device(self.device))
        problems = Counter(labelled.problems)
        scores: dict[str, dict[str, Timeline]] = {name: {} for name in models}
        truths = {}
        for video in _shown([video for video in labelled.videos if video.part == self.part], ", ".join(models)):
            try:
                timelines, truths[video.name], faults = vehicle_scores(
                    list(models.values()), video, detector, self.traffic, labelled.actor_kinds
                )
            except RoadtellError as error:
                logger.warning("%s; it is left out", error)
                continue
            problems += faults
            for name, timeline in zip(models, timelines, strict=True):
                scores[name][video.name] = timeline
        if log:
            log_problems(problems)
        return scores, truths


def _shown(videos: Sequence[Any], model: str) -> Iterable[Any]:
    return tqdm(videos, model, unit="video", leave=False, disable=None)


def thresholds_of(model: RoadModel, labels: Sequence[str]) -> list[float]:
    return [model.thresholds[model.labels.index(label)] for label in labels]


def _shared_labels(labels: Sequence[str], models: dict[str, Any]) -> list[str]:
    for name, model in models.items():
        if lacking := [label for label in labels if label not in model.labels]:
            if len(lacking) == len(labels):
                raise RoadtellError(f"{name}: it knows {', '.join(model.labels)}, and none of {', '.join(labels)}")
            logger.warning("%s does not know %s, which is left out", name, ", ".join(lacking))
            labels = [label for label in labels if label not in lacking]
    return list(labels)
