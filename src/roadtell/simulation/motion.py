"""Smooth curves, for motion that a real vehicle could make."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from roadtell.arrays import Floats


def directions(heading_rad: Floats) -> Floats:
    return np.stack([np.cos(heading_rad), np.sin(heading_rad)], axis=-1)


def to_ground_frame(offset_m: Floats, heading_rad: Floats) -> tuple[Floats, Floats]:
    """How far right and how far forward a map offset is, for someone facing this way."""
    cos, sin = np.cos(heading_rad), np.sin(heading_rad)
    return offset_m[..., 0] * sin - offset_m[..., 1] * cos, offset_m[..., 0] * cos + offset_m[..., 1] * sin


def ease(progress: Floats) -> Floats:
    """Rise from 0 to 1 as `progress` does, starting and ending gently."""
    return (1 - np.cos(np.pi * np.clip(progress, 0, 1))) / 2


def sample(values: Floats, positions: Floats) -> Floats:
    """Rows of `values` at fractional positions, held beyond the ends."""
    positions = np.clip(positions, 0, len(values) - 1)
    before = positions.astype(int)
    share = (positions - before).reshape(positions.shape + (1,) * (values.ndim - 1))
    return values[before] * (1 - share) + values[np.minimum(before + 1, len(values) - 1)] * share


def smooth(values: Floats, sigma: float) -> Floats:
    """A Gaussian blur down the rows that keeps the slope at both ends."""
    margin = int(4 * sigma) + 1
    padded = np.pad(values, [(margin, margin)] + [(0, 0)] * (values.ndim - 1), "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, sigma, axis=0)[margin:-margin])


def drift(rng: np.random.Generator, positions: Floats) -> Floats:
    """Smooth noise of unit variance that takes about one unit of `positions` to change."""
    waves = np.sin(positions[:, None] * rng.uniform(0.4, 2.2, 4) + rng.uniform(0, 2 * np.pi, 4))
    return np.asarray(waves.sum(1) / np.sqrt(2))


def wander_m(rng: np.random.Generator, travelled_m: Floats, speed_mps: float, looseness: float = 1) -> Floats:
    """Imperfect lane keeping. It follows distance and not time, so that a standing vehicle does not slide."""
    return looseness * rng.uniform(0.03, 0.14) * drift(rng, travelled_m / max(speed_mps * rng.uniform(2, 4), 12))


def travelled_m(xy_m: Floats) -> Floats:
    return np.r_[0, np.cumsum(np.hypot(*np.diff(xy_m, axis=0).T))]


def evenly_spaced(xy_m: Floats) -> Floats:
    """The same path with one point a metre."""
    reached_m = travelled_m(xy_m)
    return sample(xy_m, np.interp(np.arange(reached_m[-1]), reached_m, np.arange(len(xy_m))))


def course_rad(xy_m: Floats, standing_rad: float) -> Floats:
    """The direction of travel at each point of a path, held through stops."""
    east, north = np.gradient(xy_m, axis=0).T
    moving = np.flatnonzero(np.hypot(east, north) > 0.01)
    if not len(moving):
        return np.full(len(xy_m), standing_rad)
    reached_m = travelled_m(xy_m)
    return np.interp(reached_m, reached_m[moving], np.unwrap(np.arctan2(north, east)[moving]))
