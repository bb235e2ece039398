"""CVAT files with a `driver` track, as clips that each show one activity."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from roadtell.cabin.labels import ACCUMULATED, DRIVING, UNKNOWN, normal_labels
from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.cabin.people import person_in, with_parts
from roadtell.datasets.cvat import survey
from roadtell.datasets.cvat_clip import read_clip


def read_cvat_clips(path: Path, split: str | None) -> ClipSet:
    """Pictures with nothing ticked are normal driving, since that raises no event and is never exported as ticked."""
    found = survey(path, "cabin")
    labels = tuple(label for label in found.labels if label != ACCUMULATED)  # a sum of glances, and no activity
    normal, problems, clips = normal_labels(labels), found.problems.copy(), []
    for name, video in found.videos.items():
        annotation = read_clip(video.sources, labels, None)
        problems.update(annotation.problems)
        states = np.nan_to_num(annotation.by_picture, nan=-1)
        changes = np.flatnonzero(np.diff(states, axis=0).any(axis=1)) + 1
        for start, stop in pairwise([0, *changes.tolist(), len(states)]):
            ticked = {label for label, state in zip(labels, states[start], strict=True) if state == 1}
            activities = ticked.difference(normal) or ticked
            if UNKNOWN in ticked or (states[start] == -1).all():
                continue
            if len(activities) > 1:
                problems["stretches with two labels at once"] += 1
                continue
            label = min(activities or normal, default=DRIVING)
            clips.append(Clip(video.path, name, label, start, stop, "pictures", person_in(name)))
    labelled = ClipSet("CVAT", tuple(sorted({clip.label for clip in clips})), clips, problems=+problems)
    return with_parts(labelled, found.folder, split)
