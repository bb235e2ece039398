"""Labelled videos through the vehicle stages, with the detector's boxes or the labelled ones."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from roadtell.analysis.judges import VehicleJudge
from roadtell.analysis.scenes import SceneStream, Traffic
from roadtell.analysis.steps import Step
from roadtell.datasets.labelled import Annotation, LabelledVideo, VehicleLabels
from roadtell.errors import RoadtellError
from roadtell.road.behaviour.models import VehicleModel
from roadtell.road.boxes import Boxes
from roadtell.road.detection.detector import Detector
from roadtell.road.kinds import EGO
from roadtell.video.reader import VideoReader


def labelled_vehicles(video: LabelledVideo, annotation: Annotation | None = None) -> VehicleLabels:
    """Give the video's `annotation` if it has been read, since that means parsing a file for every picture."""
    if (vehicles := (annotation or video.annotation()).vehicles) is None:
        raise RoadtellError(f"{video.path}: it has no labelled tracks")
    return vehicles


def rows_of(vehicles: VehicleLabels, picture: int) -> slice:
    return slice(*vehicles.pictures.searchsorted([picture, picture + 1]))


def labelled_boxes(vehicles: VehicleLabels, width: int, height: int) -> Callable[[int], Boxes]:
    """By picture. One that was not labelled has the boxes of the last that was, if that is just before."""
    xyxy = vehicles.xyxy * (width, height, width, height)
    boxes = Boxes(xyxy, vehicles.kinds, np.ones(len(xyxy)), vehicles.ids)

    def at(picture: int) -> Boxes:
        known = np.flatnonzero(vehicles.known[max(picture - 3, 0) : picture + 1])
        found = boxes[np.r_[rows_of(vehicles, max(picture - 3, 0) + known[-1] if len(known) else picture)]]
        return found[(found.kinds != EGO) & (found.xyxy[:, 2:] > found.xyxy[:, :2]).all(1)]

    return at


def video_steps(
    video: LabelledVideo, models: Sequence[VehicleModel], boxes: Detector | VehicleLabels, traffic: Traffic
) -> Iterator[tuple[int, tuple[Step, ...]]]:
    """The number of each step's picture, and each model's step as `analyze` would take it. They share the scenes."""
    with VideoReader(video.path) as reader:
        size = reader.width, reader.height
        scenes = SceneStream(boxes if isinstance(boxes, Detector) else None, *size, traffic)
        boxes_at = None if isinstance(boxes, Detector) else labelled_boxes(boxes, *size)
        judges = [VehicleJudge(model) for model in models]
        for frame in reader.frames(VehicleJudge.rate_hz, VehicleJudge.pixels):
            sight = scenes.update(frame, boxes_at(frame.index) if boxes_at else None)
            for steps in zip(*(judge.update(frame, sight) for judge in judges), strict=True):
                yield frame.index, steps
