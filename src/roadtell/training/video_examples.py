"""Videos with labelled tracks as arrays for the `agents` network."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roadtell.analysis.scenes import Traffic
from roadtell.datasets.labelled import LabelledVideo
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path
from roadtell.road.behaviour.models import RULES
from roadtell.road.behaviour.scores import Scores
from roadtell.road.kinds import EGO
from roadtell.road.labels import LABELS
from roadtell.road.scene import EGO_ID, NO_TARGET
from roadtell.runtime.cache import entry_name
from roadtell.training.examples import Example, Lesson, example_of
from roadtell.training.video_scenes import labelled_vehicles, rows_of, video_steps


def cached_example(labels: Sequence[str], traffic: Traffic, folder: Path, video: LabelledVideo) -> Example | str:
    """The example, or why there is none. Making it means decoding the video, so a resumed run finds it on disk."""
    try:
        made_of = json.dumps([labels, traffic, video.stamp, video.path.stat().st_mtime_ns])
        path = folder / f"{entry_name(video.name, [made_of])}.npz"
        if not path.exists():
            with atomic_path(path, keeps_suffix=True) as scratch:
                np.savez(scratch, allow_pickle=False, **vars(_example(video, labels, traffic)))
    except (RoadtellError, OSError) as error:
        return str(error)
    with np.load(path) as stored:
        return Example(**stored)


def _example(video: LabelledVideo, labels: Sequence[str], traffic: Traffic) -> Example:
    vehicles, lessons = labelled_vehicles(video), []
    ids = np.where(vehicles.kinds == EGO, EGO_ID, vehicles.ids)
    for picture, (step,) in video_steps(video, [RULES], vehicles, traffic):
        scene, defined, rows = step.scene, step.vehicle_scores, rows_of(vehicles, picture)
        assert scene and defined  # with given boxes, every picture is judged
        values = np.full((len(scene.ids), len(labels)), np.nan)
        in_scene, in_labels = np.nonzero(scene.ids[:, None] == ids[rows])
        values[in_scene] = vehicles.labels[rows][in_labels]
        # The data does not say whom a manoeuvre was done to. Where the definitions agree that it was made, they do.
        targets = np.full(values.shape, NO_TARGET)
        for column, label in enumerate(labels):
            if label in LABELS:
                targets[:, column] = np.where(
                    values[:, column] == 1, defined.targets[:, LABELS.index(label)], NO_TARGET
                )
        lessons.append(Lesson(scene, scene.ids, Scores(values, targets)))
    return example_of(lessons, labels)
