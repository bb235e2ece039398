"""The labels of one video, picture by picture, from the CVAT files of its task or its jobs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.datasets.cvat_xml import Document, Track, read_document
from roadtell.datasets.labelled import VehicleLabels
from roadtell.datasets.meteor_clip import ClipLabels
from roadtell.datasets.meteor_terms import CLASS_KINDS, CLASSES, NOT_A_VEHICLE, UNKNOWN_CLASS, class_number
from roadtell.datasets.mot import KINDS_BY_WORD
from roadtell.datasets.names import word_key
from roadtell.road.interchange import DRIVER_TRACK, EGO_TRACK, IGNORE_TRACK, SCENE_TRACK
from roadtell.road.kinds import EGO


@dataclass(frozen=True)
class Source:
    """A file, and the part of the video that is taken from it."""

    path: Path
    pictures: range
    size: tuple[int, int]
    labels: Mapping[str, str]  # by the name of their checkbox


def read_clip(sources: Sequence[Source], labels: tuple[str, ...], actor_kinds: tuple[int, ...] | None) -> ClipLabels:
    """A label is unknown where no file reaches, where its file has no such checkbox, and under an `ignore` track."""
    count = max(source.pictures.stop for source in sources)
    by_picture = np.full((count, len(labels)), np.nan, np.float32)
    covered, ignored, actorless = np.zeros(count, bool), np.zeros(count, bool), np.zeros(by_picture.shape, bool)
    problems: Counter[str] = Counter()
    vehicles: list[tuple[Ints, Ints, Ints, Floats, Floats]] = []
    for source in sources:
        document = read_document(source.path)
        bits = _bits(document, source, labels)
        problems.update(document.problems)
        covered[source.pictures] = True
        by_picture[source.pictures] = [0 if bit else np.nan for bit in bits]
        for track in document.tracks:
            pictures, xyxy, values = _filled(track, source.pictures, bits)
            word, kind = word_key(track.label), _kind(track.label)
            if word == IGNORE_TRACK:
                ignored[pictures] = True
                continue
            if kind == NOT_A_VEHICLE:
                actorless[pictures] |= values == 1
                problems["tracks that are not of a vehicle"] += word not in (SCENE_TRACK, DRIVER_TRACK)
            else:
                ids, kinds = (np.full(len(pictures), number) for number in (len(vehicles), kind))
                vehicles.append((pictures, ids, kinds, (xyxy / np.tile(source.size, 2)).clip(0, 1), values))
            if actor_kinds is None or kind in actor_kinds:
                by_picture[pictures] = np.where(values == 1, 1, by_picture[pictures])
    by_picture[actorless & (by_picture == 0)] = np.nan  # it may have been one of the chosen actors
    by_picture[ignored] = np.nan
    problems["pictures under an ignore track"] += int(ignored.sum())
    if not vehicles:
        return ClipLabels(by_picture, None, +problems)
    pictures, ids, kinds, xyxy, values = (np.concatenate(column) for column in zip(*vehicles, strict=True))
    values[ignored[pictures, None] | actorless[pictures] & (values == 0)] = np.nan
    order = np.lexsort((ids, pictures))
    rows = VehicleLabels(pictures[order], ids[order], kinds[order], xyxy[order], values[order], covered)
    return ClipLabels(by_picture, rows, +problems)


def _bits(document: Document, source: Source, labels: Sequence[str]) -> list[int]:
    """For each label, those of its checkboxes; two objects may spell it differently."""
    checkboxes = document.checkboxes.items()
    return [sum(bit for name, bit in checkboxes if source.labels.get(name) == label) for label in labels]


def _kind(label: str) -> int:
    if (word := word_key(label)) == EGO_TRACK:
        return EGO
    number = class_number(label)
    return KINDS_BY_WORD.get(word, NOT_A_VEHICLE if number == UNKNOWN_CLASS else CLASS_KINDS[CLASSES[number]])


def _filled(track: Track, within: range, bits: Sequence[int]) -> tuple[Ints, Floats, Floats]:
    """Its pictures in view, with a box and labels for each as CVAT shows them."""
    pictures = np.concatenate(
        [np.zeros(0, int), *(np.arange(span.start, span.stop) for _, span in track.spans(within))]
    )
    listed = np.array([box.picture for box in track.boxes])
    xyxy = np.column_stack([np.interp(pictures, listed, side) for side in np.array([b.xyxy for b in track.boxes]).T])
    values, stated, ticked = np.empty((len(listed), len(bits)), np.float32), 0, 0
    for row, box in enumerate(track.boxes):
        stated, ticked = stated | box.stated, ticked & ~box.stated | box.ticked
        values[row] = [bool(ticked & bit) if stated & bit else np.nan for bit in bits]
    return pictures, xyxy, values[listed.searchsorted(pictures, "right") - 1]
