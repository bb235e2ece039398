"""The manoeuvres, defined once over metric state.

On the simulator's exact state, where every sigma is zero, these give the training labels. On estimated state they
are the `rules` model, and each sigma makes its test stricter. A comparison with NaN is false, so what is unknown
raises nothing. In the square arrays the row is the actor and the column the target.
"""

import math
from functools import cached_property

import numpy as np

from roadtell.arrays import Bools, Floats
from roadtell.road import labels
from roadtell.road.behaviour.history import History, least, most, rate, steps
from roadtell.road.behaviour.scores import Scores
from roadtell.road.behaviour.settings import STEP_S, Definitions
from roadtell.road.scene import NO_TARGET, UNKNOWN_SIDE, Scene


class Rules:
    def __init__(self, definitions: Definitions | None = None) -> None:
        self._limits = definitions or Definitions()
        self._places = History(max(self._limits.weave_s, self._limits.lane_change_s))
        self._spells = History(self._limits.tailgate_s)
        self._turned_s = -math.inf

    def __call__(self, scene: Scene) -> Scores:
        if abs(scene.yaw_rate) > self._limits.turning_rad_s:
            self._turned_s = scene.time_s
        now = _Moment(scene, self._limits, self._places, turning=scene.time_s - self._turned_s < 1.0)
        following, against = now.following_closely(), now.against_the_flow()
        followed, opposed = self._spells.add(scene.ids, following.any(1).astype(float), against.astype(float)) == 1
        done_to = {
            labels.OVERTAKING: now.overtaking(),
            labels.CUTTING: now.cutting(),
            labels.TAILGATING: following & (followed[:, 0] & (followed.mean(1) >= 0.9))[:, None],
            labels.NEAR_COLLISION: now.colliding()[:, None] & now.is_ego,
        }
        values = np.zeros((len(scene.ids), len(labels.LABELS)))
        targets = np.full(values.shape, NO_TARGET)
        for label, pairs in done_to.items():
            values[:, label] = pairs.any(1)
            targets[:, label] = np.where(pairs.any(1), scene.ids[pairs.argmax(1)], NO_TARGET)
        values[:, labels.LANE_CHANGE] = now.changing_lane()
        values[:, labels.WEAVING] = now.weaving()
        values[:, labels.WRONG_LANE] = opposed[:, -steps(0.6) :].all(1)
        return Scores(values, targets)


class _Moment:
    """One scene with its past, and the tests on it."""

    def __init__(self, scene: Scene, limits: Definitions, places: History, turning: bool) -> None:
        self.scene, self.limits, self.turning = scene, limits, turning
        self.is_ego = np.arange(len(scene.ids)) == 0
        self.width, self.length = scene.size_m.T
        # What is taken off or added to the ego's speed before calling another vehicle moving or oncoming.
        share = 0.6 if scene.speed_is_rough else limits.moving_share
        self.still_mps = np.maximum(limits.moving_mps, share * scene.ego_speed_mps) + scene.closing_sigma_mps / 2
        self.with_us = scene.speed_mps > self.still_mps
        self.ego_may_move = not scene.ego_speed_mps < limits.moving_mps
        self.with_us[0] = self.ego_may_move
        steady = ~(scene.speed_mps < limits.moving_mps) & (not turning) & (scene.range_m < limits.lane_change_range_m)
        steady &= np.abs(scene.offset_m) < limits.lane_change_reach_m
        self.ranges, self.offsets, self.laterals, self.sigmas, steadiness = places.add(
            scene.ids, scene.range_m, scene.offset_m, scene.lateral_m, scene.offset_sigma_m, steady.astype(float)
        )
        # Sideways places count only since the vehicle last stood still or the ego last turned.
        broken = np.logical_or.accumulate(steadiness[:, ::-1] == 0, axis=1)[:, ::-1]
        self.course = np.where(broken, np.nan, self.laterals)

    @cached_property
    def apart_m(self) -> Floats:
        return np.abs(self.scene.offset_m[:, None] - self.scene.offset_m)

    @cached_property
    def touching_m(self) -> Floats:
        """Closer sideways than this, one vehicle is in the other's path."""
        return (self.width[:, None] + self.width) / 2

    @cached_property
    def lead_m(self) -> Floats:
        """From the column's nose to the row's tail."""
        return self.scene.range_m[:, None] - (self.scene.range_m + self.length)

    @cached_property
    def judged(self) -> Bools:
        """Pairs with the ego, and pairs near enough for their two ranges to be compared."""
        near = self.scene.range_m < self.limits.pair_range_m
        pairs = (near[:, None] & near) | self.is_ego[:, None] | self.is_ego
        return pairs & ~np.eye(len(near), dtype=bool)

    def overtaking(self) -> Bools:
        scene, limits = self.scene, self.limits
        ranges, aside = self.ranges[:, -steps(6) :], np.abs(self.offsets[:, -steps(6) :])
        beside = (aside > self.touching_m[:, :1] - 0.3) & (aside < limits.pass_reach_m)
        # The camera loses a vehicle well before it is level with the ego, so the edge of the view stands for that.
        level = ranges < np.maximum(6, 1 + 1.4 * aside)
        just_entered = np.isnan(self.ranges[:, -steps(6) - 1 : -1]) & (ranges < 11) & (aside > 2)
        gain_m = scene.range_m - least(np.where(beside & (level | just_entered), ranges, np.nan))
        fast_mps = (3.0 if self.turning else limits.pass_speed_mps) + scene.closing_sigma_mps / 4
        passes_ego = (gain_m > limits.pass_gain_m) & (-scene.closing_mps > fast_mps)
        passes_ego &= (gain_m > 1.5 * scene.range_sigma_m) & (scene.range_m < limits.pass_ends_m) & self.ego_may_move
        passed_by_ego = self.with_us & beside[:, -1] & (scene.closing_mps > limits.pass_speed_mps) & (not self.turning)
        passed_by_ego &= (level[:, -1] | (scene.range_m < 9)) & (most(ranges) - scene.range_m > 3 * limits.pass_gain_m)

        centres = ranges + self.length[:, None] / 2
        ahead_m = centres[:, None] - centres
        doubt_m = np.hypot(scene.range_sigma_m[:, None], scene.range_sigma_m)
        pairs = (least(ahead_m) < -2 - 1.5 * doubt_m) & (ahead_m[..., -1] > doubt_m) & (self.lead_m < 3 + doubt_m)
        pairs &= (self.apart_m > self.touching_m - 0.3) & (self.apart_m < 5)
        pairs &= scene.closing_mps - scene.closing_mps[:, None] > limits.pass_speed_mps
        pairs &= self.with_us[:, None] & self.with_us & self.judged & (not self.turning)
        pairs[:, 0], pairs[0] = passes_ego, passed_by_ego
        return pairs

    def changing_lane(self) -> Bools:
        scene, limits = self.scene, self.limits
        window = slice(-steps(limits.lane_change_s), None)
        sideways_mps = rate(self.course, 1.0)
        moved_m = np.sign(sideways_mps)[:, None] * (self.course[:, -1:] - self.course[:, window])
        moved_m -= np.hypot(self.sigmas[:, -1:], self.sigmas[:, window]) * 0.8
        gentle = np.abs(sideways_mps) < limits.lane_change_slope * scene.speed_mps
        return (most(moved_m) > limits.lane_change_m) & (np.abs(sideways_mps) > 0.2) & gentle & self.with_us

    def cutting(self) -> Bools:
        scene, limits = self.scene, self.limits
        laterals = self.laterals[:, -steps(4) :]
        sides = laterals[:, None] - laterals
        clear_m = np.abs(sides) - self.touching_m[..., None]
        doubt_m = np.hypot(scene.offset_sigma_m[:, None], scene.offset_sigma_m)
        then_m = self.sigmas[:, None, -steps(4) :]
        # The actor must have closed the distance itself, and not been driven at.
        own_m = np.sign(sides) * (laterals - laterals[:, -1:])[:, None]
        came_in = (
            (clear_m > 0.3)
            & (own_m > 0.7 + np.hypot(then_m, doubt_m[..., None]))
            & (2 * own_m > clear_m - clear_m[..., -1:])
        )
        entered = (clear_m[..., -1] < -doubt_m / 2) & (most(clear_m[..., -steps(1.6) :]) > 0) & came_in.any(-1)
        room_m = np.fmax(limits.cut_gap_m, limits.cut_headway_s * scene.speed_mps)
        close = (self.lead_m > -1) & (self.lead_m < room_m - scene.range_sigma_m[:, None])
        # A parked vehicle that the ego steers round seems to slide, where the ego's own move went unmeasured.
        drives = ~(scene.speed_mps < self.still_mps) | (np.abs(rate(self.laterals, 1.0)) > 2 + scene.offset_sigma_m)
        drives &= ~(scene.speed_mps < -self.still_mps)
        if math.isnan(scene.ego_speed_mps):
            drives &= scene.closing_mps < 2
        return entered & close & drives[:, None] & self.with_us & self.judged & (not self.turning)

    def against_the_flow(self) -> Bools:
        scene = self.scene
        if scene.traffic == UNKNOWN_SIDE or self.turning:
            return np.zeros(len(scene.ids), bool)
        kerbward_m = scene.offset_m * scene.traffic
        oncoming = (scene.speed_mps < -self.still_mps) & (scene.range_m < self.limits.wrong_lane_range_m)
        on_our_side = oncoming & (kerbward_m > scene.offset_sigma_m - 1.0) & (kerbward_m < 6)
        on_our_side &= np.abs(rate(self.laterals, 1.0)) < 0.5 * np.abs(scene.speed_mps)
        # If the ego has just pulled out towards them, they are where they belong and the ego is not.
        pulled_out = most((self.laterals[0] - self.laterals[0, -1]) * scene.traffic) > self.limits.lane_change_m
        return self.is_ego & on_our_side.any() if pulled_out else on_our_side

    def following_closely(self) -> Bools:
        scene, limits = self.scene, self.limits
        speed_mps = np.full(len(scene.ids), np.nan) if scene.speed_is_rough else scene.speed_mps
        gap_m = self.lead_m.T
        close = (gap_m > 0) & (gap_m + scene.range_sigma_m < limits.tailgate_headway_s * speed_mps[:, None])
        in_line = self.apart_m < 0.7 * self.touching_m
        return close & in_line & (speed_mps > limits.tailgate_mps)[:, None] & self.with_us & self.judged

    def weaving(self) -> Bools:
        course = self.course[:, -steps(self.limits.weave_s) :]
        swing_m = self.limits.weave_m + 2 * most(self.sigmas)
        weaves = self.with_us & (most(course) - least(course) > swing_m)
        for row in np.flatnonzero(weaves):
            count, last_s = _swings(course[row], swing_m[row])
            weaves[row] = count >= self.limits.weave_swings and last_s < 2
        return weaves

    def colliding(self) -> Bools:
        scene, limits = self.scene, self.limits
        gap_m = np.maximum(self.lead_m[:, 0], 0.3)
        closing_mps = np.maximum(scene.closing_mps - scene.closing_sigma_mps, 1e-3)
        time_s = gap_m / closing_mps
        then_m = np.abs(scene.offset_m + rate(self.offsets, 0.6) * np.minimum(time_s, limits.collision_s))
        # Something beside the path that drifts towards it is far more often a bend that was misjudged.
        overlap_m = self.touching_m[:, 0] - 0.3 - scene.offset_sigma_m * (2 if scene.yaw_is_rough else 1)
        on_course = (then_m < overlap_m) & (np.abs(scene.offset_m) < overlap_m + 1 - 2 * scene.offset_sigma_m)
        urgent = (time_s < limits.collision_s) & (closing_mps / (2 * time_s) > limits.collision_braking_mps2)
        return on_course & urgent & (self.lead_m[:, 0] > -0.5) & (not self.turning)


def _swings(course: Floats, swing_m: float) -> tuple[int, float]:
    """How many alternating moves of `swing_m` there are, and how many seconds ago the last one was still growing."""
    count, direction, last = 0, 0, 0
    low, high = math.inf, -math.inf
    for step, place in enumerate(course.tolist()):
        if math.isnan(place):
            continue
        if (direction > 0 and place > high) or (direction < 0 and place < low):
            last = step
        low, high = min(low, place), max(high, place)
        if direction <= 0 and place - low > swing_m:
            count, direction, last, high = count + 1, 1, step, place
        elif direction >= 0 and high - place > swing_m:
            count, direction, last, low = count + 1, -1, step, place
    return count, (len(course) - 1 - last) * STEP_S
