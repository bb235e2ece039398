"""Flat-shaded polygon models and a painter for them. Model coordinates are metres right, up and forward."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from roadtell.arrays import Floats, Image, Ints
from roadtell.simulation.camera import NEAR_M

Colour = Sequence[float] | Floats  # BGR, 0 to 255
CORNERS = 12  # every polygon is padded to this many, so that a whole model is projected at once
_SUBPIXEL_BITS = 3
_CLEAR_M = 10  # further ahead, looking for polygons outside the picture costs more than painting them


def ring(up: float, width: float, back: float, front: float, rounding: float = 0, right: float = 0) -> Floats:
    """A level rectangle with its corners cut off, as eight points. Lofted, sides 0, 2, 4 and 6 face front, right,
    back and left.
    """
    x, inner = width / 2, width / 2 - rounding
    half = np.array([(inner, up, front), (x, up, front - rounding), (x, up, back + rounding), (inner, up, back)])
    return np.roll(np.vstack([half, half[::-1] * (-1, 1, 1)]), 1, axis=0) + np.array([right, 0, 0])


def disc(centre: ArrayLike, first_axis: ArrayLike, second_axis: ArrayLike) -> Floats:
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)[:, None]
    return np.asarray(centre) + np.cos(angles) * np.asarray(first_axis) + np.sin(angles) * np.asarray(second_axis)


class Part:
    """A convex solid and the things painted on it. Parts are drawn by layer, and within one from far to near."""

    def __init__(self, rings: Sequence[Floats], colour: Colour, layer: int = 1) -> None:
        self.rings = np.array(rings)
        self.layer = layer
        self.faces: list[tuple[Floats, Colour]] = [(rings[0], colour), (rings[-1], colour)]
        for lower, upper in pairwise(rings):
            sides = np.stack([lower, np.roll(lower, -1, 0), np.roll(upper, -1, 0), upper], axis=1)
            self.faces += [(side, colour) for side in sides]

    @classmethod
    def rod(cls, start: ArrayLike, end: ArrayLike, radius: float, colour: Colour, layer: int = 1) -> Self:
        axis = np.subtract(end, start)
        first = np.cross(axis, (0.31, 0.17, 0.93))
        first, second = (radius * a / np.linalg.norm(a) for a in (first, np.cross(axis, first)))
        return cls([disc(point, first, second)[::2] for point in (start, end)], colour, layer)

    @classmethod
    def ball(cls, centre: ArrayLike, radii: tuple[float, float, float], colour: Colour, layer: int = 1) -> Self:
        x, y, z = radii
        levels = [(np.sin(angle), np.cos(angle)) for angle in (-1.2, -0.45, 0.45, 1.2)]
        rings = [disc(np.add(centre, (0, y * up, 0)), (x * size, 0, 0), (0, 0, z * size)) for up, size in levels]
        return cls(rings, colour, layer)

    def panel(
        self, level: int, side: int, across: tuple[float, float], up: tuple[float, float], colour: Colour
    ) -> None:
        """Paint a rectangle on one side between two rings, given as shares of that side."""
        (a, b), (c, d) = np.roll(self.rings[level : level + 2], -side, axis=1)[:, :2]
        u, v = np.array(across)[[0, 1, 1, 0], None], np.array(up)[[0, 0, 1, 1], None]
        self.faces.append(((a + (b - a) * u) * (1 - v) + (c + (d - c) * u) * v, colour))

    def pair(self, level: int, side: int, across: tuple[float, float], up: tuple[float, float], colour: Colour) -> None:
        """A panel and its mirror image: on the same side if that is the front or the back, else on the opposite one."""
        self.panel(level, side, across, up, colour)
        self.panel(level, -side % 8, (1 - across[1], 1 - across[0]), up, colour)


def padded(polygon: Floats) -> Floats:
    return polygon[np.minimum(np.arange(CORNERS), len(polygon) - 1)]


@dataclass(frozen=True)
class Mesh:
    polygons: Floats  # (faces, corners, 3)
    normals: Floats
    planes_m: Floats  # how far along its normal each face lies
    colours: Floats
    parts: Ints  # of each face
    layers: Ints  # of each part
    bounds: Floats  # (parts, 2, 3) least and greatest coordinates

    @classmethod
    def of(cls, parts: Sequence[Part]) -> Self:
        polygons = np.array([padded(polygon) for part in parts for polygon, _ in part.faces])
        colours = np.array([colour for part in parts for _, colour in part.faces], float)
        owners = np.repeat(np.arange(len(parts)), [len(part.faces) for part in parts])
        normals = np.cross(polygons, np.roll(polygons, -1, axis=1)).sum(1)
        sizes = np.linalg.norm(normals, axis=1)
        centres = np.array([part.rings.mean((0, 1)) for part in parts])
        outwards = np.where((normals * (polygons[:, 0] - centres[owners])).sum(1) < 0, -1, 1)
        normals *= (outwards / np.maximum(sizes, 1e-9))[:, None]
        bounds = np.array([(part.rings.min((0, 1)), part.rings.max((0, 1))) for part in parts])
        real = sizes > 1e-6
        layers = np.array([part.layer for part in parts])
        planes_m = (normals * polygons[:, 0]).sum(1)
        # Most models have no face that needs every corner.
        polygons = polygons[:, : max(len(polygon) for part in parts for polygon, _ in part.faces)]
        return cls(polygons[real], normals[real], planes_m[real], colours[real], owners[real], layers, bounds)

    def facing(self, eye: Floats) -> Ints:
        """The faces turned towards a point, in the order to paint them."""
        faces = np.flatnonzero(self.normals @ eye > self.planes_m)
        distances = np.linalg.norm(eye - eye.clip(self.bounds[:, 0], self.bounds[:, 1]), axis=1)
        parts = self.parts[faces]
        return faces[np.lexsort((parts, -distances[parts], self.layers[parts]))]


def _in_front(polygon: Floats) -> Floats:
    """The part of a polygon of homogeneous pixels that is beyond the near plane."""
    kept = []
    for start, end in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
        if start[2] >= NEAR_M:
            kept.append(start)
        if (start[2] >= NEAR_M) != (end[2] >= NEAR_M):
            kept.append(start + (end - start) * (NEAR_M - start[2]) / (end[2] - start[2]))
    return np.array(kept)


def _fixed_point(points: Floats) -> Ints:
    # OpenCV counts from the centre of the first pixel, and boxes from its corner.
    pixels = points[..., :2] / np.maximum(points[..., 2:], NEAR_M) - 0.5
    return np.rint(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)


def paint(canvas: Image, polygons: Floats, colours: Floats) -> None:
    """Fill convex polygons, given as (n, corners, 3) homogeneous pixels, in order."""
    x, y, depth = polygons.transpose(2, 0, 1)
    cut: list[int] = []
    if depth.min(initial=np.inf) < _CLEAR_M:
        inside = np.stack([x, y, canvas.shape[1] * depth - x, canvas.shape[0] * depth - y, depth - NEAR_M])
        seen = (inside.max(2) > 0).all(0)
        polygons, colours, cut = polygons[seen], colours[seen], np.flatnonzero(depth[seen].min(1) < NEAR_M).tolist()
    outlines = list(_fixed_point(polygons))
    for index in cut:
        outlines[index] = _fixed_point(_in_front(polygons[index]))
    for outline, colour in zip(outlines, colours.tolist(), strict=True):
        cv2.fillConvexPoly(canvas, outline, colour, cv2.LINE_8, _SUBPIXEL_BITS)
