"""A dashcam on the ego, and the exact boxes it sees."""

from dataclasses import dataclass

import numpy as np

from roadtell.arrays import Bools, Floats
from roadtell.overlap import areas
from roadtell.simulation.hulls import Hull, hull
from roadtell.simulation.motion import directions, to_ground_frame
from roadtell.simulation.world import World

NEAR_M = 0.2
_LORRY_HEIGHT_M = 2.9
_CELLS = 8  # across and down each box, so that the cells hidden in it fit one 64-bit mask


@dataclass(frozen=True)
class Camera:
    """A level pinhole camera whose principal point is where the road ahead vanishes."""

    width_px: int
    height_px: int
    focal_px: float
    height_m: float
    horizon_y_px: float
    heading_x_px: float  # the column of straight ahead
    offset_m: float  # to the right of the ego's centre line
    bonnet_y_px: float  # the first row hidden by the bonnet or dashboard; height_px when there is none
    setback_m: float = 1.5  # behind the ego's nose

    def matrix(self, pitch_rad: Floats | float = 0.0) -> Floats:
        """(..., 3, 3), from right, down and forward of the lens to homogeneous pixels. Nose down is positive pitch."""
        matrix = np.zeros((*np.shape(pitch_rad), 3, 3))
        matrix[:] = np.diag([self.focal_px, self.focal_px, 1])
        matrix[..., :2, 2] = self.heading_x_px, self.horizon_y_px
        matrix[..., 1, 2] -= self.focal_px * np.tan(pitch_rad)
        return matrix

    def position_m(self, ego_xy_m: Floats, ego_heading_rad: Floats, ego_length_m: float) -> Floats:
        ahead_m = (ego_length_m / 2 - self.setback_m) * directions(ego_heading_rad)
        return ego_xy_m + ahead_m + self.offset_m * directions(ego_heading_rad - np.pi / 2)


@dataclass(frozen=True)
class View:
    """Arrays are (steps, vehicles). Boxes and shares are zero where a vehicle is not in view, as the ego never is."""

    xyxy: Floats  # (steps, vehicles, 4) around the part inside the picture, whether or not others hide it
    in_view: Bools
    visible_share: Floats  # of the box, not covered by the boxes of nearer vehicles
    x_m: Floats  # centre of the footprint, to the right of the camera
    z_m: Floats  # and ahead of it


def random_camera(rng: np.random.Generator, world: World) -> Camera:
    """A camera 640 pixels wide, mounted as it might be in this world's ego."""
    width_m, height_m, _ = world.sizes_m[0]
    height_px = int(rng.choice([360, 480, 400, 270, 194], p=[0.8, 0.08, 0.04, 0.04, 0.04]))
    horizon_y_px = height_px * rng.triangular(0.35, 0.52, 0.75)
    below_px = height_px - horizon_y_px
    return Camera(
        width_px=640,
        height_px=height_px,
        focal_px=640 * rng.uniform(0.42, 0.85),
        height_m=float(np.clip(height_m * rng.uniform(0.64 if height_m > 2 else 0.76, 0.92), 1.1, 3.2)),
        horizon_y_px=horizon_y_px,
        heading_x_px=640 * rng.triangular(0.42, 0.5, 0.58),
        offset_m=float(width_m * rng.triangular(-0.25, 0, 0.25)),
        bonnet_y_px=height_px - below_px * rng.uniform(0.05, 0.5) * (rng.random() < 0.65),
        setback_m=rng.uniform(0, 0.3) if height_m > _LORRY_HEIGHT_M else rng.uniform(1.2, 1.8),
    )


def placement(camera: Camera, x_m: Floats, z_m: Floats, yaw_rad: Floats, sizes_m: Floats) -> Floats:
    """(n, 3, 4), from a vehicle's unit box to right, down and forward of the lens. Yaw is to the left of the ego's."""
    cos, sin, zero = np.cos(yaw_rad), np.sin(yaw_rad), np.zeros_like(x_m)
    width, height, length = sizes_m.T
    rows = [
        [cos * width, zero, -sin * length, x_m],
        [zero, -height, zero, zero + camera.height_m],
        [sin * width, zero, cos * length, z_m],
    ]
    return np.array(rows).transpose(2, 0, 1)


def nearest_m(x_m: Floats, z_m: Floats, yaw_rad: Floats, sizes_m: Floats) -> Floats:
    """From the camera to the nearest point of each footprint, which decides who hides whom."""
    aside_m, ahead_m = to_ground_frame(np.stack([x_m, z_m], axis=-1), yaw_rad + np.pi / 2)
    return np.hypot((np.abs(aside_m) - sizes_m[..., 0] / 2).clip(0), (np.abs(ahead_m) - sizes_m[..., 2] / 2).clip(0))


def _bounds(points: Floats, counted: Bools | bool = True) -> Floats:
    """The box around the counted ones of (n, 3, points) homogeneous pixels."""
    pixels = points[:, :2] / np.maximum(points[:, 2:], NEAR_M / 2)
    return np.hstack([pixels.min(2, where=counted, initial=1e9), pixels.max(2, where=counted, initial=-1e9)])


def _clipped_boxes(shape: Hull, to_picture: Floats, points: Floats, inside: Floats, limit_px: Floats) -> Floats:
    """Boxes of shapes that cross the picture's border: around what is left of their edges and any corner covered."""
    first, second = inside[..., shape.edges[:, 0]], inside[..., shape.edges[:, 1]]
    with np.errstate(divide="ignore", invalid="ignore"):
        crossing = first / (first - second)
    enter, leave = np.where(first < 0, crossing, 0).max(1), np.where(second < 0, crossing, 1).min(1)
    kept = (enter <= leave) & ~((first < 0) & (second < 0)).any(1)
    start, end = points[..., shape.edges[:, 0]], points[..., shape.edges[:, 1]]
    ends = [start + (end - start) * np.where(kept, share, 0)[:, None] for share in (enter, leave)]

    corners = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]]) * np.r_[limit_px, 1][:, None]
    planes = shape.planes[:, :3] @ np.linalg.inv(to_picture[..., :3])
    outside, rate = shape.planes[:, 3:] - planes @ to_picture[..., 3:], planes @ corners
    with np.errstate(divide="ignore", invalid="ignore"):
        depth_m = -outside / rate
    covered = depth_m.max(1, where=rate < 0, initial=NEAR_M) < depth_m.min(1, where=rate >= 0, initial=np.inf)
    candidates = np.concatenate([*ends, np.broadcast_to(corners, (len(points), 3, 4))], axis=2)
    return _bounds(candidates, np.hstack([kept, kept, covered])[:, None])


def _boxes(shape: Hull, to_picture: Floats, limit_px: Floats) -> Floats:
    points = to_picture[..., :3] @ shape.corners.T + to_picture[..., 3:]
    x, y, depth = points.transpose(1, 0, 2)
    # How far each corner is inside each side of the field of view.
    inside = np.stack([x, y, limit_px[0] * depth - x, limit_px[1] * depth - y, depth - NEAR_M], axis=1)
    missed = (inside.max(2) < 0).any(1)
    cut = (inside.min((1, 2)) < 0) & ~missed
    xyxy = np.where(missed[:, None], 0, _bounds(points))
    xyxy[cut] = _clipped_boxes(shape, to_picture[cut], points[cut], inside[cut], limit_px)
    return xyxy.clip(0, np.tile(limit_px, 2))


def _visible_share(xyxy: Floats, in_view: Bools, distance_m: Floats) -> Floats:
    order = np.argsort(np.where(in_view, distance_m, np.inf), axis=1)[:, : in_view.sum(1).max()]
    left, top, right, bottom = np.take_along_axis(xyxy, order[..., None], axis=1).transpose(2, 0, 1)
    overlap = np.tri(order.shape[1], k=-1, dtype=bool) & (left[:, :, None] < right[:, None])
    step, far, near = np.nonzero(overlap & (right[:, :, None] > left[:, None]))

    def covered_cells(low: Floats, high: Floats) -> Floats:
        scale = _CELLS / np.maximum(high[step, far] - low[step, far], 1e-6)
        return np.rint((np.stack([low[step, near], high[step, near]]) - low[step, far]) * scale).clip(0, _CELLS)

    columns, rows = covered_cells(left, right).astype(int), covered_cells(top, bottom).astype(int)
    first_columns = np.array([2**n - 1 for n in range(_CELLS + 1)], np.uint64)
    first_rows = np.array([sum(2 ** (_CELLS * row) for row in range(n)) for n in range(_CELLS + 1)], np.uint64)
    masks = (first_columns[columns[1]] - first_columns[columns[0]]) * (first_rows[rows[1]] - first_rows[rows[0]])
    hidden = np.zeros(in_view.shape, np.uint64)
    np.bitwise_or.at(hidden, (step, order[step, far]), masks)
    return np.where(in_view, 1 - np.bitwise_count(hidden) / _CELLS**2, 0)


def view(world: World, camera: Camera, pitch_rad: Floats | None = None) -> View:
    """What the camera sees at every step. `pitch_rad` is (steps,), positive when the ego's nose dips."""
    ego_rad = world.heading_rad[:, :1]
    x_m, z_m = to_ground_frame(world.xy_m - camera.position_m(world.xy_m[:, :1], ego_rad, world.sizes_m[0, 2]), ego_rad)
    yaw_rad = world.heading_rad - ego_rad
    matrices = camera.matrix(np.zeros(len(x_m)) if pitch_rad is None else pitch_rad)
    limit_px = np.array([camera.width_px, min(camera.bonnet_y_px, camera.height_px)], float)

    xyxy = np.zeros((*x_m.shape, 4))
    candidates = world.present & (z_m > -world.sizes_m[:, 2] / 2)
    candidates[:, 0] = False
    for kind in np.unique(world.kinds[1:]):
        rows = np.nonzero(candidates & (world.kinds == kind))
        to_lens = placement(camera, x_m[rows], z_m[rows], yaw_rad[rows], world.sizes_m[rows[1]])
        xyxy[rows] = _boxes(hull(int(kind)), matrices[rows[0]] @ to_lens, limit_px)
    in_view = areas(xyxy) >= 1
    xyxy[~in_view] = 0
    share = _visible_share(xyxy, in_view, nearest_m(x_m, z_m, yaw_rad, world.sizes_m))
    return View(xyxy, in_view, share, x_m, z_m)
