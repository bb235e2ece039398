"""The labels of one METEOR clip, from whichever of its zips can be trusted."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from roadtell.arrays import Bools, Floats, Ints
from roadtell.datasets.extent import Extent, read_extent
from roadtell.datasets.labelled import VehicleLabels
from roadtell.datasets.meteor_terms import (
    CLASS_KINDS,
    CLASSES,
    METEOR_LABELS,
    NOT_A_VEHICLE,
    UNCLEAR_SHIFT,
    UNKNOWN_CLASS,
)
from roadtell.datasets.meteor_xml import NO_TRACK, Misplaced, Objects, read_frame_zip, read_video_zip
from roadtell.datasets.zipped_xml import Refused, Unreadable
from roadtell.road.kinds import EGO

logger = logging.getLogger(__name__)

_KINDS = np.array([*CLASS_KINDS.values(), NOT_A_VEHICLE])  # the last is for UNKNOWN_CLASS
_FAULTS: dict[type[Exception], str] = {
    Unreadable: "unreadable {} zips",
    Refused: "{} zips past a limit",
    Misplaced: "{} zips that cannot be placed in the video",
}


@dataclass(frozen=True)
class ClipLabels:
    by_picture: Floats  # (pictures, labels) of 1, 0 or NaN
    vehicles: VehicleLabels | None
    problems: Counter[str]

    def truth(self, steps: Ints, last_pictures: Ints, step_s: float) -> Floats:
        truth = np.full((len(steps), self.by_picture.shape[1]), np.nan, np.float32)
        inside = (last_pictures >= 0) & (last_pictures < len(self.by_picture))
        truth[inside] = self.by_picture[last_pictures[inside]]
        return truth


def read_clip(
    video: Path, frame_zip: Path | None, video_zip: Path | None, labels: tuple[str, ...], actors: tuple[str, ...]
) -> ClipLabels:
    """Whatever is wrong with the zips is counted, and leaves labels unknown."""
    extent = read_extent(video)
    problems: Counter[str] = Counter()

    @cache
    def from_video_xml() -> Objects | None:
        return _attempt(read_video_zip, "video", video_zip, extent, problems)

    objects = _attempt(read_frame_zip, "frame", frame_zip, extent, problems)
    if objects is None or objects.known.mean() < 0.5:
        objects = from_video_xml() or objects
    if objects is None or not objects.known.any():
        problems["clips with no usable labels"] += 1
        return ClipLabels(np.empty((0, len(labels)), np.float32), None, problems)

    columns = np.array([METEOR_LABELS.index(label) for label in labels])
    problems["objects of an unknown class"] += int((objects.classes == UNKNOWN_CLASS).sum())
    problems["objects with an unknown attribute value"] += int(
        _bits(objects, columns + UNCLEAR_SHIFT).any(axis=1).sum()
    )
    tracked = objects if _is_tracked(objects) else from_video_xml()
    vehicles = _vehicles(tracked, columns, problems) if tracked and _is_tracked(tracked) else None
    return ClipLabels(_by_picture(objects, columns, actors), vehicles, +problems)


def _attempt(
    read: Callable[[Path, Extent], Objects], kind: str, path: Path | None, extent: Extent, problems: Counter[str]
) -> Objects | None:
    if path is None:
        return None
    try:
        objects = read(path, extent)
    except (Unreadable, Refused, Misplaced) as error:
        logger.warning("%s is not used: %s", path, error)
        problems[_FAULTS[type(error)].format(kind)] += 1
        return None
    problems.update(objects.problems)
    return objects


def _bits(objects: Objects, places: Ints) -> Bools:
    return (objects.bits[:, None] >> places & 1).astype(bool)


def _by_picture(objects: Objects, columns: Ints, actors: tuple[str, ...]) -> Floats:
    table = np.zeros((len(objects.known), len(columns)), np.float32)
    is_actor = np.isin(objects.classes, [CLASSES.index(actor) for actor in actors])
    # One actor that clearly shows a label settles it, whatever the others' values are.
    for places, value in ((columns + UNCLEAR_SHIFT, np.nan), (columns, 1)):
        rows, labels = np.nonzero(_bits(objects, places) & is_actor[:, None])
        table[objects.pictures[rows], labels] = value
    table[~objects.known] = np.nan
    return table


def _is_tracked(objects: Objects) -> bool:
    """Whether most other vehicles have a track. The ego needs none, as there is only one."""
    tracks = objects.tracks[~np.isin(_KINDS[objects.classes], (EGO, NOT_A_VEHICLE))]
    return 2 * int((tracks != NO_TRACK).sum()) >= len(tracks)


def _vehicles(objects: Objects, columns: Ints, problems: Counter[str]) -> VehicleLabels:
    kinds = _KINDS[objects.classes]
    is_vehicle = kinds != NOT_A_VEHICLE
    ids = np.where((kinds == EGO) & (objects.tracks == NO_TRACK), objects.tracks.max(initial=-1) + 1, objects.tracks)
    xyxy = objects.xyxy.clip(0, 1).astype(np.float32)
    sound = (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1) & (ids != NO_TRACK)
    rows = np.flatnonzero(is_vehicle & sound)
    _, firsts = np.unique(np.column_stack([objects.pictures[rows], ids[rows]]), axis=0, return_index=True)
    problems["vehicles with no box or no track"] += int((is_vehicle & ~sound).sum())
    problems["boxes that repeat a track in one picture"] += len(rows) - len(firsts)
    rows = rows[firsts]
    known = objects.known.copy()
    known[objects.pictures[is_vehicle & _bits(objects, columns + UNCLEAR_SHIFT).any(axis=1)]] = False
    return VehicleLabels(
        objects.pictures[rows], ids[rows], kinds[rows], xyxy[rows], _bits(objects, columns)[rows], known
    )
