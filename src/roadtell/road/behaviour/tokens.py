"""The `agents` model's view of a scene: a row of numbers for each of the nearest vehicles, in a lasting slot."""

from dataclasses import dataclass

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.road.behaviour.history import History, least, most, steps
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.kinds import BUS, EGO, MOTORCYCLE, TRUCK
from roadtell.road.scene import Scene

TOKEN_VERSION = 1  # raise when a feature changes; a model is refused tokens other than those it was trained on
SLOTS = 10  # the ego and nine others
PAIR_FEATURES = 6
MAX_RANGE_M, MAX_OFFSET_M = 60.0, 14.0
_KEEP_SLOT_STEPS = 6
_SIGNED_TAIL = 19
_LAGS = [steps(seconds) for seconds in (0.4, 1, 2, 4, 8)]


@dataclass(frozen=True)
class Tokens:
    values: Floats  # (SLOTS, features)
    tracks: Ints  # (SLOTS,) a positive number that stays with the vehicle; 0 for an empty slot
    rows: Ints  # (SLOTS,) each slot's row in the scene, or -1


class Tokenizer:
    def __init__(self) -> None:
        self._history = History(8.0)
        self._owners: list[int | None] = [None] * SLOTS
        self._idle = np.full(SLOTS, _KEEP_SLOT_STEPS)
        self._numbers = np.zeros(SLOTS, int)

    def __call__(self, scene: Scene) -> Tokens:
        rows = self._assign(scene)
        values = np.where(rows[:, None] >= 0, self._features(scene)[rows], 0).astype(np.float32)
        return Tokens(values, np.where(rows >= 0, self._numbers, 0), rows)

    def pass_over(self, scene: Scene) -> None:
        """Take a scene whose own tokens are not needed."""
        self._assign(scene)
        self._remembered(scene)

    def _remembered(self, scene: Scene) -> Floats:
        log_sides = np.log(np.fmax(scene.xyxy[:, 2:] - scene.xyxy[:, :2], 1)).T
        state = scene.range_m, scene.offset_m, scene.lateral_m, scene.offset_sigma_m
        return self._history.add(scene.ids, *state, np.full(len(scene.ids), scene.yaw_rate), *log_sides)

    def _assign(self, scene: Scene) -> Ints:
        ids = scene.ids.tolist()
        # A vehicle that has a slot keeps it against one that is only a little nearer.
        remoteness = scene.range_m + 3 * np.abs(scene.offset_m) - 5 * np.array([i in self._owners for i in ids])
        remoteness[0] = -np.inf
        near = (scene.range_m < MAX_RANGE_M) & (np.abs(scene.offset_m) < MAX_OFFSET_M)
        chosen = [row for row in np.argsort(remoteness).tolist() if near[row]][:SLOTS]
        rows = np.full(SLOTS, -1)
        for row in sorted(chosen, key=lambda row: ids[row] not in self._owners):
            if ids[row] in self._owners:
                rows[self._owners.index(ids[row])] = row
                continue
            # The lowest slot that has long been free, so that training batches stay narrow.
            slot = int(np.argmax(np.where(rows < 0, np.minimum(self._idle, _KEEP_SLOT_STEPS), -1)))
            rows[slot], self._owners[slot] = row, ids[row]
            self._numbers[slot] += 1
        self._idle = np.where(rows >= 0, 0, self._idle + 1)
        return rows

    def _features(self, scene: Scene) -> Floats:
        one = np.ones(len(scene.ids))
        known = not np.isnan(scene.ego_speed_mps)
        ego_mps = scene.ego_speed_mps if known else 0.0
        speed_mps, gap_m = np.nan_to_num(scene.speed_mps), scene.range_m - scene.range_m[0] - scene.size_m[0, 1]
        past = self._remembered(scene)
        log_sides = past[5:, :, -1]
        ranges, offsets, laterals, sigmas, yaw_rates = past[:5]
        # Before a vehicle was first seen it is taken to have been where it was then.
        seen = ~np.isnan(ranges)
        length = seen.shape[1]
        next_seen = np.minimum.accumulate(np.where(seen, np.arange(length), length)[:, ::-1], axis=1)[:, ::-1]
        then = np.take_along_axis(past, next_seen[None][..., [-1 - lag for lag in _LAGS]], axis=2)
        moved = past[..., -1:] - then
        first_range_m = ranges[np.arange(len(one)), next_seen[:, 0]]
        sideways_mps = moved[2, :, 1]
        rightward_m, leftward_m = scene.lateral_m - least(laterals), most(laterals) - scene.lateral_m
        heading_rad = STEP_S * np.nancumsum(yaw_rates[0])
        # The box's own growth shows a change of speed before the filter does.
        spans_s = STEP_S * np.maximum(length - 1 - next_seen[:, [-1 - lag for lag in _LAGS[:3]]], 1)
        looming_mps = moved[6, :, :3] / spans_s * np.maximum(scene.range_m, 1)[:, None]
        # Mirroring a scene negates the first group, and leaves the second as it is.
        signed = [
            np.clip(scene.offset_m / 2, -6, 6),
            np.clip(sideways_mps, -4, 4),
            np.tanh(scene.offset_m / 1.5),
            scene.traffic * one,
            *np.arcsinh(moved[2].T * [[3], [2], [1], [1], [1]]),
            *np.arcsinh(moved[1].T[1:4]),
            np.arcsinh(rightward_m - leftward_m),
            np.arcsinh(20 * scene.yaw_rate) * one,
            *np.arcsinh(20 * then[4].T[1:4]),
            *(np.arcsinh(20 * (heading_rad[-1] - heading_rad[-1 - lag])) * one for lag in _LAGS[2:4]),
            *(np.arcsinh(ego_mps * _swerve(heading_rad[-steps(seconds) :])) * one for seconds in (3, 6)),
        ]
        unsigned = [
            scene.range_m / 8,
            (scene.range_m + scene.size_m[:, 1]) / 8,
            np.arcsinh(scene.closing_mps / 2),
            np.arcsinh(scene.range_m / 3),
            *np.arcsinh(moved[0].T / [[1], [1], [2], [3], [4]]),
            np.arcsinh((scene.range_m - least(ranges)) / 2),
            np.arcsinh((most(ranges) - scene.range_m) / 2),
            np.arcsinh(first_range_m / 5),
            np.arcsinh(np.abs(scene.offset_m)),
            np.arcsinh(least(np.abs(offsets))),
            np.arcsinh(most(np.abs(offsets[:, -steps(4) :]))),
            np.arcsinh(np.where(sideways_mps > 0, rightward_m, leftward_m)),
            np.arcsinh(np.minimum(rightward_m, leftward_m)),
            np.arcsinh(3 * np.abs(sideways_mps)),
            np.arcsinh(np.nansum(np.abs(np.diff(laterals[:, ::4])), axis=1)),
            np.tanh(np.sign(scene.offset_m) * moved[2, :, 2]),
            np.tanh(scene.offset_m * scene.traffic / 2),
            *np.arcsinh(5 * moved[5:, :, 1]),
            log_sides[0] - log_sides[1],
            *np.clip((ego_mps - looming_mps.T) / (ego_mps + 2), -2, 2),
            np.arcsinh(speed_mps / 3),
            np.clip(speed_mps / (ego_mps + 2), -2, 2),
            np.arcsinh(ego_mps / 3) * one,
            np.clip(np.arcsinh(gap_m / (ego_mps + 0.5)), 0, 3),
            np.clip(scene.closing_mps / np.maximum(gap_m, 1), -2, 2),
            np.arcsinh(2 * scene.offset_sigma_m),
            np.arcsinh(2 * most(sigmas)),
            np.arcsinh(scene.range_sigma_m),
            np.arcsinh(scene.closing_sigma_mps),
            np.arcsinh(10 * most(np.abs(yaw_rates[:, -steps(2) :]))),
            np.log(seen.sum(1)) / 2,
            # A detector is never quite sure and a user's boxes always are, which must not tell them apart.
            2 * np.minimum(scene.confidence, 0.9) - 1,
            *(scene.kinds == kind for kind in (EGO, TRUCK, BUS)),
            scene.kinds >= MOTORCYCLE,
            *(flag * one for flag in (known, scene.speed_is_rough, scene.yaw_is_rough, scene.on_lanes)),
            abs(scene.traffic) * one,
        ]
        return np.array([*signed[:2], *unsigned, *signed[2:]]).T


def _swerve(heading_rad: Floats) -> float:
    """Metres moved sideways for each metre a second, against a steady bend: a lane change, felt with no markings."""
    return STEP_S * float(heading_rad.sum() - len(heading_rad) * (heading_rad[0] + heading_rad[-1]) / 2)


def mirror_signs(features: int) -> Floats:
    """What each feature is multiplied by when left and right are swapped."""
    return np.array([-1] * 2 + [1] * (features - 2 - _SIGNED_TAIL) + [-1] * _SIGNED_TAIL, np.float32)
