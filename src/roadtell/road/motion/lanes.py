"""Follows the lane markings: where they lead, how they bend, and how the ego moves across them.

The picture is resampled along rays from the vanishing point. When that point and the bend are right, every marking
is an upright stripe of one width, and a stripe's lean says how to correct them.
"""

import math

import cv2
import numpy as np

from roadtell.arrays import Floats, Image, Ints
from roadtell.road.motion.rotation import SceneFlow
from roadtell.road.motion.types import Lanes, Point
from roadtell.road.mounting import Mounting

CELL = 0.025  # camera heights
SIDEWAYS = np.arange(-4.5, 4.5, CELL, dtype=np.float32)
ROWS = 56
MIN_STRENGTH = 0.09
_REACH = 8  # cells on each side of a stripe that may belong to it
_MAX_SIDEWAYS_M_S = 3.0


class LaneFollower:
    def __init__(self) -> None:
        self._road: Floats | None = None  # vanishing x, vanishing y and bend; None while no marking is followed
        self._covariance: Floats = np.zeros((3, 3))
        self._pattern = np.zeros(len(SIDEWAYS))  # markings across the road, remembered over the gaps between dashes
        self._drift_heights_s = 0.0
        self._off_horizon_px = 0.0
        self._unseen_s = 0.0
        self._seen_s = 0.0

    def update(self, grey: Image, free: Image, mounting: Mounting, dt_s: float, flow: SceneFlow | None) -> Lanes | None:
        yaw_rad, pitch_px = (flow.yaw_rad, flow.pitch_px) if flow else (0.0, 0.0)
        if self._road is not None and flow and flow.expansion:
            # Stripes can line up by chance far from the true horizon. The streaming scenery knows better.
            gap_px = np.clip(self._road[1] - flow.expansion.y_px, -30, 30)
            self._off_horizon_px += min(0.2, 1 / flow.expansion.sigma_px) * (gap_px - self._off_horizon_px)
            if abs(self._off_horizon_px) > 0.03 * mounting.focal_px:
                self._road, self._off_horizon_px = None, 0.0
        unsettled = mounting.horizon_sigma_px > 0.015 * mounting.focal_px or abs(yaw_rad) > 0.12 * dt_s
        if self._road is None and (unsettled or (flow and flow.standing)):
            return None
        straight = np.array([mounting.heading_x_px, mounting.horizon_y_px, 0])
        spread = np.array([10 + mounting.heading_sigma_px, 3 + mounting.horizon_sigma_px, 500])
        if self._road is None:
            road, covariance = straight, np.diag(spread**2)
            self._pattern[:], self._seen_s, self._drift_heights_s = 0, 0.0, 0.0
        else:
            # On a bend the road turns with the ego, so only part of a turn shows as a shift.
            road = self._road + np.array([-0.5 * yaw_rad * mounting.focal_px, pitch_px, 0])
            pull = min(1.0, dt_s / 3)
            road += pull * (straight - road)
            covariance = self._covariance + dt_s * np.diag([5.0, 3.0, 90.0]) ** 2
        below = np.geomspace(
            0.035 * mounting.focal_px, max(mounting.height_px - road[1], 0.1 * mounting.focal_px), ROWS
        )
        stripes = _stripes(grey, free, road, below)
        if self._road is None or self._unseen_s > 0.3:
            road = road + _sharpest_turn(stripes, below)
            stripes = _stripes(grey, free, road, below)
        fitted = _fit(stripes, below, covariance)
        if fitted is None or np.any(np.abs(road + fitted[0] - straight) > 4 * spread):
            self._unseen_s += dt_s
            keep = self._road is not None and self._unseen_s < 1.0
            self._road, self._covariance = road if keep else None, covariance
            return None
        self._road, self._covariance = road + fitted[0], fitted[1]
        profile = _profile(_stripes(grey, free, self._road, below))
        shift = self._shift(profile, dt_s + self._unseen_s, mounting.height_m)
        self._unseen_s, self._seen_s = 0.0, self._seen_s + dt_s
        if self._seen_s < 0.35:
            return None
        sigma_px = 2 + 2 * math.sqrt(self._covariance[0, 0] + self._covariance[1, 1])
        return Lanes(Point(self._road[0], self._road[1], sigma_px), self._road[2], shift, self._lane_width())

    def _shift(self, profile: Floats, dt_s: float, height_m: float) -> float:
        """How far right the ego moved, by sliding the remembered markings over the ones seen now."""
        reach = min(40, 1 + int(_MAX_SIDEWAYS_M_S * dt_s / height_m / CELL))
        expected = self._drift_heights_s * dt_s
        sides = [_slide(self._pattern * side, profile, reach, expected) for side in (SIDEWAYS < 0, SIDEWAYS >= 0)]
        shifts = [shift for shift in sides if shift is not None] or [0.0]
        # Where one edge peels off to an exit, the ego has moved no more than the other edge says.
        agree = abs(shifts[0] - shifts[-1]) < 0.3 * dt_s
        shift = float(np.mean(shifts)) if agree else min(shifts, key=abs)
        self._drift_heights_s += 0.3 * (shift / dt_s - self._drift_heights_s)
        self._pattern = 0.75 * np.interp(SIDEWAYS + shift, SIDEWAYS, self._pattern, 0, 0) + 0.25 * profile
        return shift

    def _lane_width(self) -> float:
        marks = SIDEWAYS[_peaks(self._pattern, max(0.6 * MIN_STRENGTH, 0.2 * self._pattern.max()))]
        left, right = marks[marks < -0.2], marks[marks > 0.2]
        return float(right.min() - left.max()) if len(left) and len(right) else math.nan


def _slide(pattern: Floats, profile: Floats, reach: int, expected: float) -> float | None:
    """The move to the right, within `reach` cells, that brings `pattern` onto `profile`."""
    moves = np.arange(reach, -reach - 1, -1) * CELL
    match = np.correlate(np.pad(profile, reach), pattern, "valid")
    best = int(np.argmax(match * np.exp(-0.5 * ((moves - expected) / (reach * CELL)) ** 2)))
    if pattern.max() < 0.4 * MIN_STRENGTH or match[best] < 0.3 * pattern @ pattern or not 0 < best < 2 * reach:
        return None
    left, peak, right = match[best - 1 : best + 2]
    return float(moves[best] - CELL * np.clip((right - left) / max(2 * (2 * peak - left - right), 1e-9), -1, 1))


def _stripes(grey: Image, free: Image, road: Floats, below: Floats) -> Floats:
    """From 0 to 1, how much each cell is brighter than the road on both sides of it."""
    x = (road[0] + road[2] / below)[:, None].astype(np.float32) + SIDEWAYS * below[:, None].astype(np.float32)
    y = np.repeat((road[1] + below).astype(np.float32)[:, None], len(SIDEWAYS), axis=1)
    rays = cv2.blur(cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32), (3, 1))
    gap = 7
    ridge = np.zeros_like(rays)
    ridge[:, gap:-gap] = rays[:, gap:-gap] - np.maximum(rays[:, : -2 * gap], rays[:, 2 * gap :])
    ridge *= cv2.remap(free, x, y, cv2.INTER_NEAREST) > 0
    # Soft saturation keeps the centre of a bright marking its highest point.
    paint = np.maximum(ridge - 3, 0, dtype=np.float32)
    return paint / (paint + 12)


def _profile(stripes: Floats) -> Floats:
    profile = stripes.mean(0)
    return np.maximum(profile - cv2.blur(profile[None], (41, 1))[0], 0)


def _peaks(profile: Floats, least: float) -> Ints:
    highest = cv2.dilate(profile[None], np.ones((1, 2 * _REACH + 1), np.uint8))[0]
    found = np.flatnonzero((profile >= highest) & (profile > least))
    return found[(found >= _REACH) & (found < len(profile) - _REACH)]


def _sharpest_turn(stripes: Floats, below: Floats) -> Floats:
    """The coarse change of vanishing point that stands the stripes most upright."""
    rows, columns = np.nonzero(stripes > 0.25)
    turns = np.stack(np.meshgrid(np.arange(-24, 25, 3.0), np.arange(-9, 10, 3.0)), axis=-1).reshape(-1, 2)
    sideways = (SIDEWAYS[columns] * below[rows] - turns[:, :1]) / (below[rows] - turns[:, 1:])
    bins = np.clip((sideways + 6) / (3 * CELL), 0, 159).astype(int) + 160 * np.arange(len(turns))[:, None]
    counts = np.bincount(bins.ravel(), minlength=160 * len(turns)).reshape(-1, 160)[:, 1:-1]
    sharpness = (np.diff(counts, axis=1) ** 2).sum(1) * np.exp(-((turns / (60, 30)) ** 2).sum(1))
    return np.array([*turns[np.argmax(sharpness)], 0]) if sharpness.any() else np.zeros(3)


def _fit(stripes: Floats, below: Floats, covariance: Floats) -> tuple[Floats, Floats] | None:
    """The correction to the road, and its covariance, from the lean of each stripe."""
    profile = _profile(stripes)
    peaks = _peaks(profile, 0.5 * MIN_STRENGTH)
    if not len(peaks) or profile[peaks].max() < MIN_STRENGTH:
        return None
    peaks = peaks[np.argsort(-profile[peaks])[:6]]
    cells = np.arange(-_REACH, _REACH + 1)
    windows = stripes[:, peaks[:, None] + cells].transpose(1, 0, 2)  # stripe, row, cell
    mass = windows**3
    lean = CELL * (mass @ cells) / (mass.sum(-1) + 1e-9)
    slope = np.stack(np.broadcast_arrays(1 / below, -SIDEWAYS[peaks, None] / below, 1 / below**2), axis=-1)
    variance = (1.0 / below) ** 2 * (1 + SIDEWAYS[peaks, None] ** 2) + 0.025**2
    trust = windows.max(-1) ** 2 / variance
    trust /= np.sqrt(1 + (windows.max(-1) ** 2).sum(1, keepdims=True) / 4)  # one bold line must not outvote the dashes
    weight, error = trust, lean
    for _ in range(3):
        # Each stripe's own place across the road is free, so only differences along it count.
        share = weight / (weight.sum(1, keepdims=True) + 1e-9)
        slopes = slope - np.einsum("sr,srk->sk", share, slope)[:, None]
        leans = lean - (share * lean).sum(1, keepdims=True)
        information = np.einsum("sr,srj,srk->jk", weight, slopes, slopes) + np.linalg.inv(covariance)
        correction = np.linalg.solve(information, np.einsum("sr,srk->k", weight * leans, slopes))
        error = leans - slopes @ correction
        weight = trust / (1 + error**2 / variance)
    # Clutter makes peaks too, but its cells do not line up.
    lined_up = (windows.max(-1) > 0.2) & (np.abs(error) < 0.03 + 0.5 / below)
    if lined_up.sum(1).max() < 0.2 * ROWS:
        return None
    return correction, np.linalg.inv(information)
