"""A stand-in for ego-motion and lane following, with their faults. benchmarks/faults.py compares it with video."""

import math
from collections.abc import Iterator

import numpy as np

from roadtell.arrays import Bools, Floats
from roadtell.road.motion.types import EgoMotion, Lanes, Point
from roadtell.road.mounting import FOCAL_SHARE
from roadtell.simulation.camera import Camera
from roadtell.simulation.motion import smooth
from roadtell.simulation.noise import lasting, spells
from roadtell.simulation.truth import road_heading_rad
from roadtell.simulation.world import STEP_S, World


def random_pitch_rad(rng: np.random.Generator, world: World) -> Floats:
    """Bumps, changes of slope, and the dip of the nose under braking."""
    speed_mps = np.gradient(world.along_m[:, 0], STEP_S)
    steps = len(speed_mps)
    bumps = rng.uniform(0.001, 0.005) * lasting(rng, steps, 0.3) + rng.uniform(0, 0.01) * smooth(
        lasting(rng, steps, 6), 8
    )
    return bumps * np.clip(speed_mps / 5, 0, 1) - 0.003 * smooth(np.gradient(speed_mps, STEP_S), 3)


def faulty_motion(
    rng: np.random.Generator, world: World, camera: Camera, pitch_rad: Floats, severity: float
) -> Iterator[EgoMotion]:
    steps = len(pitch_rad)

    def error(memory_s: float) -> Floats:
        return severity * lasting(rng, steps, memory_s)

    # The estimators measure pixels, and turn them into angles and lengths with the focal length they assume.
    assumed_px = FOCAL_SHARE * camera.width_px
    heading_rad = np.unwrap(world.heading_rad[:, 0])
    turn_rad = -np.diff(heading_rad, prepend=heading_rad[0])
    speed_mps = np.abs(np.gradient(world.along_m[:, 0], STEP_S))
    shake = np.clip(speed_mps / 4, 0.15, 1)
    horizon_px = camera.horizon_y_px - camera.focal_px * pitch_rad
    yaw_px = turn_rad * camera.focal_px * (1 + 0.08 * error(3)) + shake * (
        0.25 * error(0.05) + 0.15 * error(0.8) + 0.15 * error(4)
    )
    pitch_px = np.diff(horizon_px, prepend=horizon_px[0]) + shake * (0.2 * error(0.05) + 0.08 * error(3))
    flow_lost = spells(rng, steps, float(rng.choice([0.01, 0.06, 0.4], p=[0.8, 0.16, 0.04])), 0.6)

    rough = spells(rng, steps, float(rng.choice([0.03, 0.3, 0.9], p=[0.7, 0.22, 0.08])), 3) | (speed_mps < 1.5)
    rough[: rng.integers(4, 12)] = True
    speed_error = np.where(rough, 0.4 * error(3) - 0.15, 0.06 * error(1.5) + rng.normal(0, 0.06))
    speed_error += spells(rng, steps, 0.03 * severity, 1.5) * rng.normal(-0.4, 0.4)
    speed = np.where(
        speed_mps < 0.4, 0, speed_mps / camera.height_m * assumed_px / camera.focal_px * np.exp(speed_error)
    )
    rough &= speed_mps > 0.4

    expansion_sigma_px = rng.uniform(4, 9) + 4 * np.abs(yaw_px) + 25 / (1 + speed_mps)
    expansion_x = camera.heading_x_px + expansion_sigma_px * (0.5 * error(0.05) + 0.45 * error(5))
    expansion_y = horizon_px + expansion_sigma_px * (0.4 * error(0.05) + 0.3 * error(5))
    streams = (speed_mps > 2) & (expansion_sigma_px < 30) & (rng.random(steps) < rng.uniform(0.5, 1))

    lanes = _faulty_lanes(
        rng, world, camera, horizon_px, severity, followable=(speed_mps > 2) & (abs(turn_rad) < 0.014)
    )
    yield EgoMotion()
    for step in range(1, steps):
        measured = not flow_lost[step]
        yield EgoMotion(
            yaw_rad=yaw_px[step] / assumed_px if measured else math.nan,
            pitch_px=pitch_px[step] if measured else 0.0,
            speed_heights_s=math.nan if rough[step] and flow_lost[max(step - 15, 0) : step + 1].all() else speed[step],
            speed_is_rough=bool(rough[step]),
            expansion=Point(expansion_x[step], expansion_y[step], expansion_sigma_px[step])
            if measured and streams[step]
            else None,
            lanes=lanes[step],
        )


def _faulty_lanes(
    rng: np.random.Generator, world: World, camera: Camera, horizon_px: Floats, severity: float, followable: Bools
) -> list[Lanes | None]:
    steps = len(horizon_px)
    along_m, lateral_m = world.along_m[:, 0], world.lateral_m[:, 0]
    share = float(rng.choice([0.99, 0.8, 0.35], p=[0.6, 0.25, 0.15])) if world.marked else 0.06
    found = spells(rng, steps, share, 2.5) & followable
    found[: rng.integers(5, 18)] = False
    for junction_m in world.junctions_m:
        found &= np.abs(along_m + 6 - junction_m) > 10
    # Markings that are hard to find are hard to follow too, and on a bare road they are kerbs and shadows.
    poor = severity * (1 if share > 0.9 else 1.5 if world.marked else 3.5) * rng.lognormal(0, 0.25)
    near_rad, far_rad = road_heading_rad(world, along_m + 3), road_heading_rad(world, along_m + 23)
    curvature = (near_rad - far_rad) / 20
    leads_rad = np.angle(np.exp(1j * (world.heading_rad[:, 0] - near_rad))) - 3 * curvature
    slip = smooth(lasting(rng, steps, 3), 4)  # a stripe's lean can be put down to heading or to bend
    x_px = camera.heading_x_px + camera.focal_px * leads_rad + poor * (1.5 * slip + 1.1 * lasting(rng, steps, 0.8))
    y_px = horizon_px + poor * 1.3 * lasting(rng, steps, 2)
    bend_px2 = camera.focal_px**2 * camera.height_m * curvature / 2 * rng.lognormal(0.1, 0.2)
    bend_px2 += poor * (25 * smooth(lasting(rng, steps, 4), 3) - 30 * slip)
    moved_m = np.diff(lateral_m, prepend=lateral_m[0]) * rng.uniform(0.75, 1.05)
    moved_m += poor * (0.018 * rng.standard_normal(steps) + 0.004 * lasting(rng, steps, 2))
    widths_m = np.diff(world.lane_edges_m)
    width_m = np.median(widths_m) if len(widths_m) else 3.4
    widths = width_m / camera.height_m * (1 + 0.04 * lasting(rng, steps, 3))
    widths *= np.where(spells(rng, steps, 0.08 * poor, 2), rng.uniform(0.5, 2), 1)
    widths[spells(rng, steps, 0.15 * poor, 2)] = np.nan
    sigma_px = rng.uniform(3.5, 5.5) + poor * (1.5 + 0.5 * lasting(rng, steps, 1)).clip(0.3)
    return [
        Lanes(
            Point(x_px[step], y_px[step], sigma_px[step]), bend_px2[step], moved_m[step] / camera.height_m, widths[step]
        )
        if found[step]
        else None
        for step in range(steps)
    ]
