"""Labelled scenes as arrays for the `agents` network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roadtell.arrays import Bools, Floats, Ints
from roadtell.road.behaviour.scores import Scores
from roadtell.road.behaviour.tokens import SLOTS, Tokenizer
from roadtell.road.labels import LABELS
from roadtell.road.scene import NO_TARGET, UNKNOWN_SIDE, Scene
from roadtell.simulation.folder import drive_rng
from roadtell.simulation.sensing import SensedDrive, sense
from roadtell.simulation.world import load_world


@dataclass(frozen=True)
class Example:
    """Arrays are (slots, steps, ...)."""

    tokens: Floats
    tracks: Ints
    labels: Floats
    judged: Bools  # per label: a vehicle is there, and the label can be known
    targets: Ints  # per label: the target's slot, or -1

    @property
    def truth(self) -> Floats:
        """(vehicle steps, labels), NaN where not judged."""
        return np.where(self.judged, self.labels, np.nan)[self.tracks > 0]

    def part(self, start: int, stop: int, unjudged: int) -> Example:
        """These steps alone, without the slots that are empty throughout."""
        used = np.flatnonzero(self.tracks[:, start:stop].any(1))
        new_slot = np.full(SLOTS + 1, -1, np.int8)
        new_slot[used] = np.arange(len(used))
        tokens, tracks, labels, judged, targets = (array[used, start:stop] for array in vars(self).values())
        judged[:, :unjudged] = False
        return Example(tokens, tracks, labels, judged, new_slot[targets])


def sense_file(path: Path) -> SensedDrive:
    return sense(load_world(path), drive_rng(path))


def true_scores(vehicles: Ints, exact: Scene, labels: Scores) -> Scores:
    """The labels of the real vehicle under each track; a phantom has none. Targets stay ids of the exact scene."""
    same = vehicles[:, None] == exact.ids
    real, rows = same.any(1)[:, None], same.argmax(1)
    return Scores(labels.values[rows] * real, np.where(real, labels.targets[rows], NO_TARGET))


class Lesson(NamedTuple):
    """One step, with each row's labels. They are NaN where unknown, and their targets are among `vehicles`."""

    scene: Scene
    vehicles: Ints
    truth: Scores


def example_of(lessons: Iterable[Lesson], labels: Sequence[str]) -> Example:
    tokenizer, steps = Tokenizer(), []
    for scene, vehicles, truth in lessons:
        tokens = tokenizer(scene)
        filled, values, targets = tokens.rows >= 0, truth.values[tokens.rows], truth.targets[tokens.rows][..., None]
        judged = filled[:, None] & ~np.isnan(values)
        judged[:, np.array(labels) == "wrong_lane"] &= scene.traffic != UNKNOWN_SIDE
        is_target = (targets == vehicles[tokens.rows]) & filled & (targets != NO_TARGET)
        slots = np.where(is_target.any(-1) & judged, is_target.argmax(-1), -1).astype(np.int8)
        on = (values > 0.5).astype(np.float16)
        steps.append((tokens.values.astype(np.float16), tokens.tracks.astype(np.int16), on, judged, slots))
    return Example(*(np.stack(column, axis=1) for column in zip(*steps, strict=True)))


def to_example(drive: SensedDrive) -> Example:
    steps = zip(drive.scenes, drive.vehicles, drive.exact, drive.labels, strict=True)
    return example_of((Lesson(scene, ids, true_scores(ids, exact, on)) for scene, ids, exact, on in steps), LABELS)


def example_from_file(path: Path) -> Example:
    return to_example(sense_file(path))


def stacked(examples: Sequence[Example]) -> Example:
    """A batch, padded with empty slots and steps."""
    slots, steps = np.max([example.tracks.shape for example in examples], axis=0)

    def padded(array: Any, fill: int) -> Any:
        whole = np.full((slots, steps, *array.shape[2:]), fill, array.dtype)
        whole[: array.shape[0], : array.shape[1]] = array
        return whole

    return Example(
        **{
            name: np.stack([padded(getattr(example, name), -(name == "targets")) for example in examples])
            for name in vars(examples[0])
        }
    )
