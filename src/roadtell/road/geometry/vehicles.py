"""Each vehicle's place and speed in metres: an extended Kalman filter that fits a block to the edges of its box.

Fitting edges, and not the box's size, keeps working when the border, the bonnet or another vehicle hides a part.
"""

from dataclasses import dataclass

import numpy as np

from roadtell.arrays import Bools, Floats, Ints
from roadtell.road.boxes import Boxes
from roadtell.road.kinds import CAR, MOTORCYCLE, SIZES_M
from roadtell.road.mounting import Mounting

# The state: sideways place of the centre, range to the near end, their rates, the vehicle's size, and the tilt of
# the ground towards it, which also takes up any error in the horizon.
X, Z, VX, VZ, WIDTH, HEIGHT, TILT = range(7)
LEFT, TOP, RIGHT, BOTTOM = range(4)
FORGET_S = 1.6
BORDER_SHARE = 0.008

_SIZE_DOUBT = np.array([0, 0.1, 0.28, 0.15, 0.12, 0.12])  # by kind
_OUTWARD = np.array([-1, -1, 1, 1])
_SHAKE = np.kron(np.ones((2, 2)), np.diag([0.002, 0.005]) ** 2)
_GRID_Z = np.concatenate([[-3.0, -2.0, -1.0, 0.0, 0.6], np.geomspace(1.2, 160, 56)])


@dataclass(frozen=True)
class _Noise:
    """Standard deviations, fitted to simulated drives. Those that wander are per root second."""

    edge_px: float = 1.8
    edge_share: float = 0.035
    edge_off_axis: float = 0.06
    jump_share: float = 0.16  # a change of height beyond this is a correction
    jump_gain: float = 0.8
    first_sideways_mps: float = 1.5
    first_closing_mps: float = 16.0
    sideways_wander: float = 0.003
    range_wander: float = 0.02
    sideways_mps_wander: float = 0.55
    closing_mps_wander: float = 1.8
    width_wander: float = 0.3
    tilt_wander: float = 0.006
    outlier: float = 2.0  # variances, beyond which an edge counts for less
    first_share: float = 0.35  # of the ego's speed, as the first guess at closing speed


NOISE = _Noise()


@dataclass
class _Estimate:
    state: Floats
    covariance: Floats
    kind: int
    seen_s: float
    pictures: int = 0


def hidden_edges(boxes: Boxes, mounting: Mounting) -> Bools:
    """Edges past which the vehicle may go on: at the picture's border, or against a nearer vehicle."""
    left, top, right, bottom = boxes.xyxy.T
    margin = BORDER_SHARE * mounting.width_px
    hidden = np.stack([left, top, mounting.width_px - right, mounting.height_px - bottom], axis=1) < margin
    tall, wide = (bottom - top)[:, None], (right - left)[:, None]
    nearer = bottom > bottom[:, None] + 0.1 * tall
    beside = nearer & (top < top[:, None] + 0.5 * tall)
    for edge, column in ((LEFT, left[:, None]), (RIGHT, right[:, None])):
        hidden[:, edge] |= (beside & (left - 2 < column) & (column < right + 2)).any(1)
    covered = np.minimum(right, right[:, None]) - np.maximum(left, left[:, None]) > 0.8 * wide
    hidden[:, BOTTOM] |= (nearer & covered & (top - 2 < bottom[:, None])).any(1)
    return hidden


def on_the_ground(boxes: Boxes, hidden: Bools, mounting: Mounting) -> Bools:
    """False for signs, bridges and loads taken for vehicles: large, yet ending at or above the horizon."""
    tall_px = boxes.xyxy[:, BOTTOM] - boxes.xyxy[:, TOP]
    least_px = 0.5 * tall_px * mounting.height_m / SIZES_M[boxes.kinds, 1].clip(min=2)
    slack_px = 0.025 * mounting.focal_px + 2 * mounting.horizon_sigma_px
    below_px = boxes.xyxy[:, BOTTOM] - mounting.horizon_y_px
    return below_px > np.where(hidden[:, BOTTOM], 0, least_px) - slack_px


def _project(state: Floats, length_m: Floats, camera_m: float) -> tuple[Floats, Floats]:
    """A block's edges as tangents of the angles from the vanishing point, and their slopes by the state."""
    x, z, width, height = state[..., X], state[..., Z], state[..., WIDTH], state[..., HEIGHT]
    reach = np.stack([x - width / 2, camera_m - height, x + width / 2, np.full_like(x, camera_m)], axis=-1)
    # An edge on the side of the vanishing point belongs to the far end. Corners are round and roofs short.
    far = np.clip(-_OUTWARD * reach / 0.3, 0, 1) * (0.85, 0.62, 0.85, 0)
    depth = np.maximum(z[..., None] + (far + (0.04, 0.03, 0.04, 0.04) * (far == 0)) * length_m[..., None], 0.4)
    edges = reach / depth
    slopes = np.zeros((*edges.shape, 7))
    slopes[..., X] = (1, 0, 1, 0) / depth
    slopes[..., Z] = -edges / depth
    slopes[..., WIDTH] = (-0.5, 0, 0.5, 0) / depth
    slopes[..., HEIGHT] = (0, -1, 0, 0) / depth
    slopes[..., TILT] = (0, 1, 0, 1)
    return edges + state[..., TILT, None] * (0, 1, 0, 1), slopes


def _edge_noise(seen: Floats, focal_px: float) -> Floats:
    """Covariance of the four edges: their own jitter, and the shake of the picture that they share."""
    wide, tall = seen[:, RIGHT] - seen[:, LEFT], seen[:, BOTTOM] - seen[:, TOP]
    own = (
        NOISE.edge_px / focal_px
        + NOISE.edge_share * np.stack([wide, tall, wide, tall], axis=1)
        + NOISE.edge_off_axis * seen**2
    )
    return own[:, :, None] ** 2 * np.eye(4) + _SHAKE


def _may_be_cut(seen: Floats, hidden: Bools) -> Bools:
    """The bonnet hides the wheels of a near vehicle, and where it begins is not known."""
    doubtful = hidden.copy()
    doubtful[:, BOTTOM] |= seen[:, BOTTOM] > 0.2
    return doubtful


class VehicleFilter:
    def __init__(self) -> None:
        self._estimates: dict[int, _Estimate] = {}

    def ages(self, ids: Ints) -> Floats:
        """In how many pictures each vehicle has been seen."""
        return np.array([self._estimates[i].pictures if i in self._estimates else 0 for i in ids.tolist()], float)

    def remount(self, turn: float, tilt: float, rise_m: float) -> None:
        """Take up a correction of the camera's mounting, which would otherwise look like every vehicle moving."""
        for estimate in self._estimates.values():
            estimate.state[X] -= turn * max(estimate.state[Z], 0)
            estimate.state[TILT] -= tilt + rise_m / max(estimate.state[Z] + 1, 8)

    def update(
        self, time_s: float, boxes: Boxes, hidden: Bools, mounting: Mounting, yaw_rate: float, ego_mps: float
    ) -> tuple[Floats, Floats]:
        """Each box's state, and the standard deviation of each part of it."""
        self._estimates = {i: old for i, old in self._estimates.items() if time_s - old.seen_s < FORGET_S}
        if not len(boxes):
            return np.zeros((0, 7)), np.zeros((0, 7))
        seen = (boxes.xyxy - (mounting.heading_x_px, mounting.horizon_y_px) * 2) / mounting.focal_px
        noise = _edge_noise(seen, mounting.focal_px)
        estimates = []
        for row, (track, kind) in enumerate(zip(boxes.ids.tolist(), boxes.kinds.tolist(), strict=True)):
            old = self._estimates.get(track)
            if old is None or (old.kind >= MOTORCYCLE) != (kind >= MOTORCYCLE):
                self._estimates[track] = _first_estimate(seen[row], hidden[row], noise[row], kind, mounting, time_s)
                # Until it shows otherwise, a vehicle is somewhere between keeping pace and parked.
                self._estimates[track].state[VZ] = -NOISE.first_share * ego_mps * (not hidden[row].any())
            estimates.append(self._estimates[track])
        state, covariance = np.array([e.state for e in estimates]), np.array([e.covariance for e in estimates])
        dt_s = time_s - np.array([e.seen_s for e in estimates])
        kinds = np.array([e.kind for e in estimates])
        state, covariance = _predict(state, covariance, dt_s, yaw_rate, whole=hidden.sum(1) == 0, kinds=kinds)
        state, covariance = _correct(state, covariance, seen, hidden, noise, SIZES_M[kinds, 2], mounting.height_m)
        state[:, WIDTH:TILT] = np.clip(state[:, WIDTH:TILT], 0.55 * SIZES_M[kinds, :2], SIZES_M[kinds, :2] * (3, 1.8))
        state[:, Z] = np.clip(state[:, Z], 1 - 0.85 * SIZES_M[kinds, 2], 250)
        for estimate, new_state, new_covariance in zip(estimates, state, covariance, strict=True):
            estimate.state, estimate.covariance, estimate.seen_s = new_state, new_covariance, time_s
            estimate.pictures += 1
        return state, np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2)))


def _first_estimate(
    seen: Floats, hidden: Bools, noise: Floats, kind: int, mounting: Mounting, time_s: float
) -> _Estimate:
    """The best of a ladder of ranges, since the filter's linear steps need a start near the truth."""
    width, height, length = SIZES_M[kind]
    candidates = np.zeros((len(_GRID_Z), 7))
    candidates[:, Z], candidates[:, WIDTH], candidates[:, HEIGHT] = _GRID_Z, width, height
    edge = RIGHT if hidden[LEFT] or (not hidden[RIGHT] and seen[RIGHT] < -seen[LEFT]) else LEFT
    inner = seen[edge] * _OUTWARD[edge] < 0
    candidates[:, X] = seen[edge] * np.maximum(_GRID_Z + 0.85 * length * inner, 0.4) - _OUTWARD[edge] * width / 2
    error = seen - _project(candidates, np.full(len(_GRID_Z), length), mounting.height_m)[0]
    error[hidden & (error * _OUTWARD < 0)] = 0
    tilt = 0.012 + mounting.horizon_sigma_px / mounting.focal_px
    wide, tall = seen[RIGHT] - seen[LEFT], seen[BOTTOM] - seen[TOP]
    # A vehicle seen at an angle is far wider than one that follows the road.
    doubt = np.diag(np.array([0.3 * wide, 0.1 * tall, 0.3 * wide, 0.05 * tall]) ** 2)
    doubt[1::2, 1::2] += tilt**2
    cost = np.einsum("ni,ij,nj->n", error, np.linalg.inv(noise + doubt), error)
    if hidden[LEFT] or hidden[RIGHT]:
        cost += ((np.abs(candidates[:, X]) - 3) / 4) ** 2  # most likely in the next lane
    state = candidates[np.argmin(cost)]
    far = 2 + 0.3 * abs(state[Z])
    sigma = [
        0.7,
        0,
        NOISE.first_sideways_mps,
        NOISE.first_closing_mps,
        width * (0.1 + _SIZE_DOUBT[kind]),
        height * _SIZE_DOUBT[kind],
        tilt,
    ]
    along_ray = np.array([far * np.clip(state[X] / (abs(state[Z]) + length / 2), -1, 1), far, 0, 0, 0, 0, 0])
    return _Estimate(state, np.diag(sigma) ** 2 + np.outer(along_ray, along_ray), kind, time_s)


def _predict(
    state: Floats, covariance: Floats, dt_s: Floats, yaw_rate: float, whole: Bools, kinds: Ints
) -> tuple[Floats, Floats]:
    step = np.tile(np.eye(7), (len(state), 1, 1))
    step[:, X, VX] = step[:, Z, VZ] = dt_s
    step[:, X, Z], step[:, Z, X] = -yaw_rate * dt_s, yaw_rate * dt_s
    wander = np.zeros_like(state)
    wander[:, X] = 0.05 + NOISE.sideways_wander * np.abs(state[:, Z])
    wander[:, Z] = NOISE.range_wander * np.abs(state[:, Z])
    wander[:, VX] = NOISE.sideways_mps_wander + 8 * abs(yaw_rate) + 0.4 * (kinds >= MOTORCYCLE)
    wander[:, VZ] = NOISE.closing_mps_wander
    # A turning vehicle shows its side and so grows wider. That can be told from coming nearer only when it is whole.
    wander[:, WIDTH] = np.where(whole, NOISE.width_wander, 0.02) * state[:, WIDTH]
    wander[:, HEIGHT] = np.where(kinds == CAR, 0.01, 0.03)
    wander[:, TILT] = NOISE.tilt_wander
    covariance = step @ covariance @ step.transpose(0, 2, 1) + (wander**2 * dt_s[:, None])[:, :, None] * np.eye(7)
    return (step @ state[:, :, None])[:, :, 0], covariance


def _correct(
    state: Floats, covariance: Floats, seen: Floats, hidden: Bools, noise: Floats, length_m: Floats, camera_m: float
) -> tuple[Floats, Floats]:
    expected, slopes = _project(state, length_m, camera_m)
    error = seen - expected
    # A hidden edge only says that the vehicle reaches at least that far.
    beyond = error * _OUTWARD < 0
    slopes[hidden & beyond] = 0
    error[hidden & beyond] = 0
    # A box that changes size at a stroke was corrected by the detector. That moves the vehicle; it is not speed.
    tall = np.maximum(seen[:, BOTTOM] - seen[:, TOP], 1e-3)
    jump = np.clip(np.abs(error[:, BOTTOM] - error[:, TOP]) / tall - NOISE.jump_share, 0, 0.5) * ~hidden[:, 1::2].any(1)
    along_ray = np.zeros_like(state)
    along_ray[:, :VX] = NOISE.jump_gain * jump[:, None] * state[:, :VX]
    covariance = covariance + along_ray[:, :, None] * along_ray[:, None]
    spread = covariance @ slopes.transpose(0, 2, 1)
    total = slopes @ spread + noise
    variance = np.diagonal(total, axis1=1, axis2=2)
    extra = np.maximum(error**2 / NOISE.outlier - variance, 0) + (_may_be_cut(seen, hidden) & beyond) * error**2
    gain = spread @ np.linalg.inv(total + extra[:, :, None] * np.eye(4))
    covariance = covariance - gain @ spread.transpose(0, 2, 1)
    return state + (gain @ error[:, :, None])[:, :, 0], (covariance + covariance.transpose(0, 2, 1)) / 2
