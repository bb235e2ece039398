"""Everything that stands still: the road's surface and paint, and what lines it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from roadtell.arrays import Floats
from roadtell.simulation.meshes import Colour, Mesh, Part, ring
from roadtell.simulation.motion import evenly_spaced
from roadtell.simulation.roads import Route
from roadtell.simulation.world import World

_SEGMENT_M = 3
_DASH_PERIOD = 4  # segments, of which one is painted
_SHOULDER_M = 2.4
_JUNCTION_M = 14  # no paint this near the middle of a crossroads
_PAINT = (228, 230, 230)


@dataclass(frozen=True)
class Surface:
    """Coloured patches of ground, in the order to paint them."""

    quads_m: Floats  # (n, 4, 2) on the map
    colours: Floats


@dataclass(frozen=True)
class Scenery:
    meshes: list[Mesh]
    xy_m: Floats
    heading_rad: Floats
    sizes_m: Floats


def _strip(route: Route, left_m: float, right_m: float) -> Floats:
    along_m = np.arange(0, len(route.xy_m), _SEGMENT_M, dtype=float)
    left, right = (route.to_map(along_m, np.full_like(along_m, side)) for side in (left_m, right_m))
    return np.stack([left[:-1], right[:-1], right[1:], left[1:]], axis=1)


def _side_roads(world: World) -> list[Floats]:
    """Asphalt under each vehicle that leaves the ego's road."""
    strips = []
    away = (world.lateral_m < world.lane_edges_m[0] - 4) | (world.lateral_m > world.lane_edges_m[-1] + 4)
    for vehicle in np.flatnonzero((away & world.present).any(0)):
        path_m = evenly_spaced(world.xy_m[world.present[:, vehicle], vehicle])
        if len(path_m) > _SEGMENT_M:
            strips.append(_strip(Route(path_m), -3.2, 3.2))
    return strips


def road_surface(rng: np.random.Generator, world: World, verge: Colour) -> Surface:
    route, edges_m, flows = Route(world.route_xy_m), world.lane_edges_m, world.lane_flows
    asphalt = rng.uniform(88, 122) + np.array([3, 1, 0])
    left_m, right_m = edges_m[0] - _SHOULDER_M, edges_m[-1] + _SHOULDER_M
    patches: list[tuple[Floats, Colour]] = [(_strip(route, left_m - 1.2, right_m + 1.2), (150, 158, 162))]
    patches += [(strip, asphalt) for strip in [*_side_roads(world), _strip(route, left_m, right_m)]]
    for flow, (start_m, end_m) in zip(flows, pairwise(edges_m), strict=True):
        if flow == 0:
            patches.append((_strip(route, start_m + 0.3, end_m - 0.3), verge))

    segments = np.arange(len(patches[0][0]))
    open_road = (np.abs(segments[:, None] * _SEGMENT_M - world.junctions_m) > _JUNCTION_M).all(1)
    centre_paint = (70, 200, 228) if rng.random() < 0.5 else _PAINT
    for edge_m, (left, right) in zip(edges_m, pairwise([0, *flows, 0]), strict=True):
        painted = open_road & world.marked & ((segments % _DASH_PERIOD == 0) | (left != right))
        line = _strip(route, edge_m - 0.07, edge_m + 0.07)
        patches.append((line[painted], centre_paint if left * right < 0 else _PAINT))
    colours = np.repeat(np.array([colour for _, colour in patches], float), [len(quads) for quads, _ in patches], 0)
    return Surface(np.concatenate([quads for quads, _ in patches]), colours)


def _tree(rng: np.random.Generator) -> Mesh:
    height_m, green = rng.uniform(5, 10), np.array([48, 104, 62]) + rng.normal(0, 8, 3)
    parts = [Part.rod((0, 0, 0), (0, 0.6 * height_m, 0), 0.18, (44, 58, 74), layer=0)]
    for _ in range(22):
        x, y, z = height_m * (rng.normal(0, 0.11, 3) + np.array([0, 0.66, 0]))
        size = height_m * rng.uniform(0.06, 0.13)
        levels = [(-1, 0.5), (0, 1), (1, 0.4)]
        outline = rng.normal(1, 0.2, (5, 1)) * np.array([(np.cos(a), 0, np.sin(a)) for a in np.arange(5) * 1.257])
        rings = [outline * size * wide + (x, y + up * size * 0.8, z) for up, wide in levels]
        parts.append(Part(rings, green * rng.uniform(0.65, 1.35)))
    return Mesh.of(parts)


def _pole(rng: np.random.Generator) -> Mesh:
    height_m, grey = rng.uniform(6, 9), np.full(3, rng.uniform(80, 150))
    arm = Part.rod((-0.8, height_m - 0.4, 0), (0.8, height_m - 0.4, 0), 0.05, grey)
    return Mesh.of([Part.rod((0, 0, 0), (0, height_m, 0), 0.1, grey), arm])


def _building(rng: np.random.Generator) -> Mesh:
    width_m, length_m, floors = rng.uniform(8, 12), rng.uniform(9, 18), int(rng.integers(2, 6))
    wall = rng.uniform(130, 215) * np.array([rng.uniform(0.7, 1), rng.uniform(0.85, 1), 1])
    block = Part([ring(3.1 * floor, width_m, -length_m / 2, length_m / 2) for floor in range(floors + 1)], wall)
    for side in (0, 2, 4, 6):
        bays = int((length_m if side % 4 else width_m) / 2.6)
        for floor, bay in np.ndindex(floors, bays):
            glass = np.array([84, 70, 60]) * rng.uniform(0.6, 1.5)
            block.panel(floor, side, ((bay + 0.28) / bays, (bay + 0.72) / bays), (0.3, 0.78), glass)
    return Mesh.of([block])


def roadside(rng: np.random.Generator, world: World) -> Scenery:
    """Trees, poles and buildings along both sides, clear of the road and of wherever a vehicle goes."""
    route, edges_m = Route(world.route_xy_m), world.lane_edges_m
    centre_line_m = route.to_map(np.arange(len(route.xy_m), dtype=float), np.full(len(route.xy_m), edges_m.mean()))
    road, traffic = KDTree(centre_line_m), KDTree(world.xy_m[world.present])
    # What to build, the mean distance between two of them, and how far beyond the shoulder they stand.
    rows = [(_pole, 38, 0.8, 1.2), (_tree, rng.uniform(12, 26), 4, 16), (_building, rng.uniform(26, 90), 12, 24)]
    meshes, poses = [], []
    for build, spacing_m, nearest_m, farthest_m in rows:
        models = [build(rng) for _ in range(5)]
        for side, edge_m in ((-1, edges_m[0]), (1, edges_m[-1])):
            along_m = np.cumsum(rng.uniform(0.7, 1.3, int(len(route.xy_m) / spacing_m)) * spacing_m)
            lateral_m = edge_m + side * (_SHOULDER_M + rng.uniform(nearest_m, farthest_m, len(along_m)))
            xy_m = route.to_map(along_m, lateral_m)
            clear = road.query(xy_m)[0] > np.ptp(edges_m) / 2 + nearest_m
            clear &= traffic.query(xy_m)[0] > nearest_m + 1
            meshes += [models[index] for index in rng.integers(len(models), size=clear.sum())]
            poses.append(np.column_stack([xy_m, route.heading_rad(along_m)])[clear])
    pose = np.concatenate(poses)
    sizes_m = np.array([np.ptp(mesh.bounds, axis=(0, 1)) for mesh in meshes]).reshape(-1, 3)
    return Scenery(meshes, pose[:, :2], pose[:, 2], sizes_m)
