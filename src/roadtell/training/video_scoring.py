"""Runs either kind of road model over labelled videos, and sets its score for each step beside the labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from roadtell.analysis.scenes import Traffic
from roadtell.analysis.steps import Step
from roadtell.analysis.unknown import MAX_GAP_S
from roadtell.arrays import Floats
from roadtell.datasets.features import FeatureVideo
from roadtell.datasets.labelled import LabelledVideo
from roadtell.events.picture_policy import PicturePolicy
from roadtell.road.behaviour.models import VehicleModel
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.detection.detector import Detector
from roadtell.road.whole_frame.heads import load_head
from roadtell.road.whole_frame.model import WholeFrameModel
from roadtell.training.metrics import EventTally, ScoredVideo, Spell
from roadtell.training.video_scenes import labelled_vehicles, video_steps
from roadtell.training.windows import score_video

_LEAST_SHARE = 0.5


@dataclass(frozen=True)
class Timeline:
    """Values for each step of a video, by the time at which the step is complete."""

    times_s: Floats
    values: Floats

    def at(self, times_s: Floats) -> Floats:
        """The latest values at each time; zero where there are none, as nothing would be reported there."""
        rows = self.times_s.searchsorted(times_s + 1e-6) - 1
        return np.where(((rows >= 0) & (times_s - self.times_s[rows] < MAX_GAP_S))[:, None], self.values[rows], 0)


def whole_frame_scores(
    model: WholeFrameModel, videos: Sequence[FeatureVideo], device: torch.device
) -> Iterator[Timeline]:
    """With Background first."""
    network = None if model.config.architecture == "custom" else load_head(model.folder).to(device)
    for video in videos:
        steps = (video.rows(slice(step, step + 1))[0] for step in range(len(video.truth)))
        yield Timeline(
            video.times_s, score_video(network, video, device) if network else np.array([*model.stream(steps)])
        )


def vehicle_scores(
    models: Sequence[VehicleModel],
    video: LabelledVideo,
    detector: Detector | None,
    traffic: Traffic,
    actor_kinds: Sequence[int] | None,
) -> tuple[list[Timeline], Timeline, Counter[str]]:
    """For each model, the highest score of any vehicle whose manoeuvres count. Then the labels, and their faults.

    With no detector, the labelled boxes are used.
    """

    def highest(step: Step) -> Floats:
        if step.scene and step.vehicle_scores and actor_kinds is not None:
            return step.vehicle_scores.values[np.isin(step.scene.kinds, actor_kinds)].max(0, initial=0)
        return np.nan_to_num(step.scores)

    annotation = video.annotation()
    found = video_steps(video, models, detector or labelled_vehicles(video, annotation), traffic)
    rows = [(picture, steps[0].time_s, *map(highest, steps)) for picture, steps in found]
    pictures, times_s, *scores = (np.array(column) for column in zip(*rows, strict=True))
    truth = annotation.truth(np.round(times_s / STEP_S).astype(int), pictures, STEP_S)
    return [Timeline(times_s, values) for values in scores], Timeline(times_s, truth), annotation.problems


def scored_video(
    truth: Timeline, scores: Floats, background: Floats, thresholds: Sequence[float], step_s: float
) -> ScoredVideo:
    """Events are those that the policy raises from the scores, and are judged whoever made them."""
    names = [str(column) for column in range(len(thresholds))]
    policy, known = PicturePolicy("", names, thresholds), ~np.isnan(truth.values)
    steps = zip(truth.times_s.tolist(), np.where(known, scores, 0), strict=True)
    events = [event for time_s, step in steps for event in policy.update(time_s, step)] + policy.finish()
    tallies = []
    for name, on in zip(names, truth.values.T == 1, strict=True):
        reports = [Spell(0, event.peak_s, event.end_s) for event in events if event.label == name]
        # True events are joined across the same pauses as reported ones, or a perfect model would miss some.
        runs = np.split(truth.times_s[on], np.flatnonzero(np.diff(truth.times_s[on]) > policy.rejoin_s) + 1)
        tallies.append(EventTally().add([Spell(0, run[0], run[-1]) for run in runs if len(run)], reports, _LEAST_SHARE))
    return ScoredVideo(truth.values, scores, known.sum(0) * step_s / 3600, tallies, background)
