"""From a detector's raw guesses to one box for each vehicle."""

import numpy as np

from roadtell.arrays import Bools, Floats
from roadtell.overlap import areas, intersections, ious
from roadtell.road.boxes import Boxes
from roadtell.road.kinds import BICYCLE, MOTORCYCLE

# Detectors' names for each of KINDS. No detector sees the ego, so its place holds people.
CLASS_NAMES = (
    ("person", "pedestrian", "rider"),
    ("car", "van", "vehicle"),
    ("truck", "lorry"),
    ("bus",),
    ("motorcycle", "motorbike", "scooter"),
    ("bicycle", "bike", "cyclist"),
)
PERSON = 0
MIN_CONFIDENCE, MIN_PERSON_CONFIDENCE = 0.4, 0.6


def road_users(scores: Floats, xyxy: Floats, width: int, height: int) -> Boxes:
    """Vehicles, and people on none, from each query's class probabilities and box in pixels."""
    # Doubt between car and truck is no doubt that there is a vehicle.
    families = np.stack([scores[:, PERSON], scores[:, 1:MOTORCYCLE].sum(1), scores[:, MOTORCYCLE:].sum(1)], axis=1)
    xyxy = np.clip(xyxy, 0, [width, height, width, height]).astype(float)
    found = Boxes(xyxy, scores.argmax(1), families.max(1).clip(max=1).astype(float), np.zeros(len(xyxy), int))
    sized = (xyxy[:, 2:] - xyxy[:, :2]).min(1) >= 3
    found = found[(found.confidence >= MIN_CONFIDENCE) & sized & ~_is_own_bonnet(xyxy, width, height)]
    return _without_duplicates(_with_riders(_without_duplicates(found)))


def people(scores: Floats, xyxy: Floats) -> Floats:
    found = Boxes(xyxy, np.full(len(xyxy), PERSON), scores[:, PERSON], np.zeros(len(xyxy), int))
    return _without_duplicates(found[found.confidence >= MIN_PERSON_CONFIDENCE]).xyxy


def _is_own_bonnet(xyxy: Floats, width: int, height: int) -> Bools:
    """Wide, flat and along the bottom edge; or the whole picture, which is our cabin seen from inside."""
    wide, tall = xyxy[:, 2] - xyxy[:, 0], xyxy[:, 3] - xyxy[:, 1]
    at_bottom = xyxy[:, 3] > 0.88 * height
    across_middle = (xyxy[:, 0] < 0.4 * width) & (xyxy[:, 2] > 0.6 * width)
    return at_bottom & ((wide > 0.85 * width) | (across_middle & (wide > 0.45 * width) & (wide > 2.8 * tall)))


def _without_duplicates(found: Boxes) -> Boxes:
    found = found[np.argsort(-found.confidence, kind="stable")]
    family = (found.kinds != PERSON).astype(int) + (found.kinds >= MOTORCYCLE)
    area = areas(found.xyxy)
    nested = intersections(found.xyxy, found.xyxy) / np.maximum(np.minimum(area[:, None], area), 1)
    overlap = ious(found.xyxy, found.xyxy)
    same = (family[:, None] == family) & ((overlap > 0.6) | ((nested > 0.9) & (overlap > 0.3)))
    keep = np.ones(len(found), bool)
    for row in range(len(found)):
        if keep[row]:
            keep[row + 1 :] &= ~same[row, row + 1 :]
    return found[keep]


def _with_riders(found: Boxes) -> Boxes:
    """Grow each two-wheeler's box over the people who sit on it."""
    xyxy, confidence = found.xyxy.copy(), found.confidence.copy()
    machines = np.flatnonzero((found.kinds == MOTORCYCLE) | (found.kinds == BICYCLE))
    keep = np.ones(len(found), bool)
    left, top, right, bottom = found.xyxy[machines].T
    for person in np.flatnonzero(found.kinds == PERSON) if len(machines) else ():
        x1, y1, x2, y2 = found.xyxy[person]
        shared_width = (np.minimum(x2, right) - np.maximum(x1, left)) / np.minimum(x2 - x1, right - left)
        seated = (shared_width > 0.55) & (y2 > top) & (y2 < bottom + 0.25 * (bottom - top)) & (y1 < (top + bottom) / 2)
        seated &= (y2 - y1 > 0.45 * (bottom - top)) & (y2 - y1 < 3.5 * (bottom - top))
        if seated.any():
            machine = machines[np.argmin(np.where(seated, np.abs(left + right - x1 - x2), np.inf))]
            xyxy[machine, :2] = np.minimum(xyxy[machine, :2], (x1, y1))
            xyxy[machine, 2:] = np.maximum(xyxy[machine, 2:], (x2, y2))
            confidence[machine] = max(confidence[machine], (confidence[machine] + confidence[person]) / 2)
            keep[person] = False
    return Boxes(xyxy, found.kinds, confidence, found.ids)[keep]
