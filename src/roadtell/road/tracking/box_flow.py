"""How each box moved between two pictures, by the flow of a grid of points inside it."""

from dataclasses import dataclass

import numpy as np

from roadtell.arrays import Bools, Floats, Image, Ints
from roadtell.road.flow import follow_points

MIN_AGREEING = 4

_GRID = np.stack(np.meshgrid(np.linspace(0.2, 0.8, 4), np.linspace(0.22, 0.78, 4)), axis=-1).reshape(-1, 2)
_FIRST, _SECOND = np.triu_indices(len(_GRID), 1)


@dataclass(frozen=True)
class BoxFlow:
    shifts_px: Floats  # of the centres
    scales: Floats
    followed: Bools


def measure_box_flow(before: Image, after: Image, xyxy: Floats, expected_px: Floats) -> BoxFlow:
    if not len(xyxy):
        return BoxFlow(np.zeros((0, 2)), np.zeros(0), np.zeros(0, bool))
    centres, sizes = (xyxy[:, None, :2] + xyxy[:, None, 2:]) / 2, xyxy[:, None, 2:] - xyxy[:, None, :2]
    points = xyxy[:, None, :2] + _GRID * sizes
    guess = points + expected_px[:, None]
    moved, good = points.copy(), np.zeros(points.shape[:2], bool)
    # On a coarse level a small box is mostly background, which drags its points away.
    large = sizes.min((1, 2)) > 60
    for rows, levels in ((large, 3), (~large, 2)):
        places, found = follow_points(
            before, after, points[rows].reshape(-1, 2), guess[rows].reshape(-1, 2), 11, levels
        )
        moved[rows], good[rows] = places.reshape(-1, len(_GRID), 2), found.reshape(-1, len(_GRID))
    # A point behind a nearer vehicle moves with that vehicle.
    inside = ((points[:, :, None] > xyxy[:, :2]) & (points[:, :, None] < xyxy[:, 2:])).all(-1)
    good &= ~(inside & (xyxy[:, 3] > xyxy[:, 3, None] + 2)[:, None]).any(-1)
    shifts, scales, agreeing = _shift_and_scale(points - centres, moved - centres, good)
    return BoxFlow(shifts, scales, agreeing >= MIN_AGREEING)


def _median(values: Floats, valid: Bools) -> Floats:
    """The median of the valid values of each row; much faster than nanmedian on small arrays."""
    ordered, count = np.sort(np.where(valid, values, np.inf), axis=1), valid.sum(1)
    rows = np.arange(len(values))
    return np.where(count > 0, (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2, 0)


def _shift_and_scale(before: Floats, after: Floats, good: Bools) -> tuple[Floats, Floats, Ints]:
    """For each box, the motion that most of its points agree on, and how many do."""
    spans = [np.linalg.norm(points[:, _FIRST] - points[:, _SECOND], axis=-1) for points in (before, after)]
    reach = spans[0].max(1)
    usable = good[:, _FIRST] & good[:, _SECOND] & (spans[0] > 0.3 * reach[:, None])
    scales = (1 + _median(spans[1] / spans[0] - 1, usable)).clip(0.75, 1.3)
    moves = after - scales[:, None, None] * before
    shifts = np.stack([_median(moves[..., axis], good) for axis in (0, 1)], axis=1)
    agree = good & (np.linalg.norm(moves - shifts[:, None], axis=-1) < 1 + 0.05 * reach[:, None])
    return shifts, scales, agree.sum(1)
