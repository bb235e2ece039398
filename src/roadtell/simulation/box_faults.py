"""A stand-in for the detector and for optical flow, with their faults, driving the real tracker.

Late starts, ghosts and identity switches are not scripted: the tracker makes them here as it does on video.
benchmarks/faults.py compares the result with real footage.
"""

from collections.abc import Iterator

import numpy as np

from roadtell.arrays import Floats
from roadtell.overlap import areas, intersections, ious
from roadtell.road.boxes import Boxes
from roadtell.road.kinds import CAR, MOTORCYCLE, TRUCK
from roadtell.road.tracking.box_flow import BoxFlow
from roadtell.road.tracking.schedule import DetectionSchedule
from roadtell.road.tracking.tracker import Tracker
from roadtell.simulation.camera import Camera, View
from roadtell.simulation.noise import lasting
from roadtell.simulation.world import STEP_S, World


def through_lens(xyxy: Floats, camera: Camera, barrel: float, roll_rad: float) -> Floats:
    """Boxes as a wide, slightly crooked lens shows them. The picture's border stays where it is."""
    half = np.array([camera.width_px, camera.height_px] * 2) / 2
    centred = xyxy - half
    x = centred[..., ::2] / half[0]
    middle = x.mean(-1, keepdims=True)
    bent = centred.copy()
    bent[..., ::2] *= 1 + barrel * (1 - x**2)
    bent[..., 1::2] = centred[..., 1::2] * (1 + barrel * (1 - middle**2)) + roll_rad * middle * half[0]
    at_border = np.abs(centred) > half - 0.5
    return np.clip(np.where(at_border, centred, bent) + half, 0, 2 * half)


def _unhidden(xyxy: Floats, distance_m: Floats) -> Floats:
    """Detectors box the part that shows, so a nearer vehicle trims a side."""
    left, top, right, bottom = xyxy.T
    covers = (distance_m < distance_m[:, None]) & (top < (0.65 * top + 0.35 * bottom)[:, None])
    trimmed = xyxy.copy()
    for edge, other, side in ((0, right, left), (2, left, right)):
        over = covers & (left < side[:, None]) & (side[:, None] < right)
        trimmed[:, edge] = np.where(over.any(1), other[over.argmax(1)] if len(other) else other, side)
    return trimmed


class FaultyBoxes:
    """`severity` is 1 for a typical clip."""

    def __init__(self, rng: np.random.Generator, world: World, camera: Camera, seen: View, severity: float) -> None:
        self._rng, self._world, self._camera, self._seen, self._severity = rng, world, camera, seen, severity
        self._corner = np.array([camera.width_px, camera.height_px] * 2, float)
        self._lasting_error = lasting(rng, seen.xyxy.shape, 2.0)
        self._luck = lasting(rng, seen.in_view.shape, 1.5)
        count = len(world.kinds)
        # Vans, pick-ups and small lorries are called now one thing and now the other.
        self._confusion = np.where(rng.random(count) < np.where(world.kinds == CAR, 0.1, 0.3), rng.random(count), 0)
        self._growth_kept = 1 - severity * rng.uniform(-0.06, 0.14, count)
        self._phantoms_per_picture = severity * rng.exponential(1.0)

    def __iter__(self) -> Iterator[Boxes]:
        tracker, schedule = Tracker(self._camera.width_px, self._camera.height_px), DetectionSchedule()
        seen, rng = self._seen, self._rng
        for step in range(len(seen.xyxy)):
            if step:
                tracker.follow(self._flow(step, tracker.occupied()), STEP_S)
            new = step > 3 and (seen.in_view[step] & ~seen.in_view[step - 4] & (seen.z_m[step] < 9)).any()
            if schedule.due(
                step * STEP_S, unrest=tracker.unrest(), entering=new and rng.random() < 0.3, standing=False
            ):
                tracker.correct(self._detections(step), step * STEP_S)
            yield tracker.vehicles(step * STEP_S)

    def as_given(self) -> Iterator[Boxes]:
        """A user's own tracks: a box in every picture, and no lost identities."""
        seen = self._seen
        for step, visible in enumerate(seen.in_view & (seen.visible_share > 0.3) & (areas(seen.xyxy) > 60)):
            rows = np.flatnonzero(visible)
            xyxy = seen.xyxy[step, rows]
            noise = 0.6 * self._lasting_error[step, rows] + 0.4 * self._rng.standard_normal(xyxy.shape)
            jitter = self._severity * noise * (0.4 + 0.015 * _sizes(xyxy))
            boxes = Boxes(np.clip(xyxy + jitter, 0, self._corner), self._world.kinds[rows], np.ones(len(rows)), rows)
            yield boxes[areas(boxes.xyxy) > 0]

    def _detections(self, step: int) -> Boxes:
        seen, rng, severity = self._seen, self._rng, self._severity
        rows = np.flatnonzero(seen.in_view[step] & (seen.visible_share[step] > 0.15))
        exact = _unhidden(seen.xyxy[step, rows], np.hypot(seen.x_m, seen.z_m)[step, rows])
        sizes, kinds = _sizes(exact), self._world.kinds[rows]
        ease = np.minimum(sizes[:, 1] / 8 - 0.5, 2.2) - 3 * (1 - seen.visible_share[step, rows]) ** 2
        ease -= (
            3 * (sizes[:, 0] < 0.25 * sizes[:, 1]) + 0.7 * (exact[:, 0] < 1) + 0.7 * (exact[:, 2] > self._corner[0] - 1)
        )
        ease += 0.8 * self._luck[step, rows] + 0.5 * rng.standard_normal(len(rows)) + 0.6 * (1 - severity)
        wild = np.where(rng.random(exact.shape) < 0.03 * severity, 4, 1)
        noise = 0.7 * self._lasting_error[step, rows] + 0.7 * wild * rng.standard_normal(exact.shape)
        at_border = (exact < 1) | (exact > self._corner - 1)
        xyxy = exact + severity * noise * np.where(at_border, 0.5, np.array([1.7, 1.0] * 2) + 0.018 * sizes)
        riderless = (kinds >= MOTORCYCLE) & (rng.random(len(rows)) < 0.08 * severity)
        xyxy[:, 1] += riderless * 0.35 * sizes[:, 1]
        confused = (kinds < MOTORCYCLE) & (rng.random(len(rows)) < self._confusion[rows])
        kinds = np.where(confused, np.where(kinds == TRUCK, CAR, TRUCK), kinds)
        found = (ease > 0) & (sizes.min(1) > 3)
        phantoms, phantom_kinds = self._phantoms(xyxy[found], kinds[found])
        xyxy = np.clip(np.vstack([xyxy[found], phantoms]), 0, self._corner)
        confidence = np.append(1 - 0.5 * np.exp(-2 * ease[found]), rng.uniform(0.6, 1, len(phantoms)))
        boxes = Boxes(xyxy, np.append(kinds[found], phantom_kinds).astype(int), confidence, np.zeros(len(xyxy), int))
        return boxes[_sizes(xyxy).min(1) > 3]

    def _phantoms(self, real: Floats, kinds: Floats) -> tuple[Floats, Floats]:
        """Boxes on roadside clutter, and second boxes on a part of a vehicle or across two."""
        rng, camera = self._rng, self._camera
        count = rng.poisson(self._phantoms_per_picture)
        tall = 10 + rng.exponential(12, count)
        wide = tall * rng.uniform(0.5, 2.5, count)
        x = camera.heading_x_px + rng.normal(0, 0.25 * camera.width_px, count)
        bottom = camera.horizon_y_px + tall * camera.height_m / 1.6 * rng.uniform(0.3, 1.2, count)
        doubled = rng.random(len(real)) < 0.02 * self._severity
        seconds = real[doubled] + rng.normal(0, 0.25, real[doubled].shape) * _sizes(real[doubled])
        clutter = np.stack([x - wide / 2, bottom - tall, x + wide / 2, bottom], axis=1)
        return np.vstack([clutter, seconds]), np.append(np.where(wide < tall, MOTORCYCLE, CAR), kinds[doubled])

    def _flow(self, step: int, tracked: Floats) -> BoxFlow:
        """Each box moves with whichever vehicle fills most of it, and else with the scenery."""
        seen, rng, severity = self._seen, self._rng, self._severity
        rows = np.flatnonzero(seen.in_view[step - 1] & seen.in_view[step] & (seen.visible_share[step] > 0.25))
        before, after = seen.xyxy[step - 1, rows], seen.xyxy[step, rows]
        centres, sizes = (tracked[:, :2] + tracked[:, 2:]) / 2, _sizes(tracked)[:, :2]
        advance_m = self._world.along_m[step, 0] - self._world.along_m[step - 1, 0]
        scales = 1 + advance_m / rng.uniform(30, 120, len(tracked))
        shifts = (scales - 1)[:, None] * (centres - (self._camera.heading_x_px, self._camera.horizon_y_px))
        if len(rows) and len(tracked):
            fit = ious(tracked, before) + intersections(tracked, before) / areas(tracked).clip(1)[:, None]
            best = (fit * seen.visible_share[step, rows] ** 0.5).argmax(1)
            on_vehicle = fit.max(1) > 0.5
            old, new = before[best], after[best]
            growth = np.log(_sizes(new)[:, 1].clip(1) / _sizes(old)[:, 1].clip(1))
            cut = (old < 1) | (old > (self._corner[0] - 1, 1e9, self._corner[0] - 1, self._camera.bonnet_y_px - 1))
            depths_m = np.maximum(seen.z_m[step - 1 : step + 1, rows[best]], 2)
            growth = np.where(cut[:, 1::2].any(1), np.log(depths_m[0] / depths_m[1]), growth).clip(-0.28, 0.26)
            # The edges that show carry the texture; an edge at the border says nothing.
            moves = np.where(cut, np.roll(new - old, 2, axis=1), new - old)
            growth *= self._growth_kept[rows[best]] ** np.clip(30 / sizes[:, 1], 0.3, 2)
            scales = np.where(on_vehicle, np.exp(growth), scales)
            shifts = np.where(on_vehicle[:, None], (moves[:, :2] + moves[:, 2:]) / 2, shifts)
        speed_px = np.hypot(*shifts.T)
        lost = rng.random(len(tracked)) < severity * (0.08 + speed_px / 250 + 0.7 * np.abs(np.log(scales)))
        shifts += (
            severity
            * rng.standard_normal(shifts.shape)
            * (np.array([0.55, 0.2]) + 0.003 * sizes + 0.08 * speed_px[:, None])
        )
        scales *= np.exp(severity * rng.standard_normal(len(tracked)) * (0.004 + 0.25 / sizes[:, 1]))
        return BoxFlow(shifts, scales, ~lost)


def _sizes(xyxy: Floats) -> Floats:
    """Width, height, width, height: the size along which each edge moves."""
    sizes = xyxy[:, 2:] - xyxy[:, :2]
    return np.hstack([sizes, sizes])
