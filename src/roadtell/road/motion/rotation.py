"""The camera's turn and direction of travel, from the flow of the static scene.

Driving forward moves every static point straight away from the focus of expansion, whatever its distance. What is
left across those rays is the camera's rotation.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.road.flow import follow_points
from roadtell.road.motion.types import Point
from roadtell.road.mounting import Mounting

MIN_POINTS = 14
SCENERY_HEIGHTS = 8.0


@dataclass(frozen=True)
class SceneFlow:
    yaw_rad: float
    pitch_px: float
    expansion: Point | None
    advance_heights: float  # rough: it takes the scenery to stand a usual distance from the road
    standing: bool
    entering: bool  # something untracked beside the road ahead moves against the stream


def measure_scene_flow(before: Image, after: Image, free: Image, mounting: Mounting) -> SceneFlow | None:
    """`free` is non-zero where no vehicle is."""
    half = cv2.pyrDown(before)
    corners = cv2.goodFeaturesToTrack(half, 170, 0.002, 9, mask=np.ascontiguousarray(free[::2, ::2]))
    if corners is None:
        return None
    points = corners.reshape(-1, 2).astype(float) * 2
    moved, good = follow_points(before, after, points, points, window_px=13)
    return solve_scene_flow(points[good], (moved - points)[good], mounting)


def solve_scene_flow(points: Floats, flow: Floats, mounting: Mounting) -> SceneFlow | None:
    length = np.hypot(*flow.T)
    if len(points) < MIN_POINTS:
        return None
    if np.mean(length > 0.8) > 0.25:
        # The bonnet, dirt, reflections and burnt-in text ride with the camera and would vote for no turn.
        points, flow = points[length > 0.2], flow[length > 0.2]
        if len(points) < MIN_POINTS:
            return None
    focal = mounting.focal_px
    believed = np.array([mounting.heading_x_px, mounting.horizon_y_px])
    middle = points + flow / 2
    x, y = ((middle - (mounting.width_px / 2, mounting.height_px / 2)) / focal).T
    # Flow for one pixel's worth of yaw, pitch and roll. Barrel distortion cancels about half of the curvature.
    turning = np.stack([[-1 - x * x / 2, x * y / 2, -y], [-x * y / 2, 1 + y * y / 2, x]]).transpose(2, 0, 1)
    central = np.argsort(np.hypot(*(middle - believed).T))[: max(8, len(points) // 4)]
    state = np.array([-np.median(flow[central, 0]), np.median(flow[central, 1]), 0, *believed])
    loose = np.diag([1e-3, 1e-3, 0.1, *[1 / (20 + max(mounting.heading_sigma_px, mounting.horizon_sigma_px)) ** 2] * 2])
    anchor = np.array([0, 0, 0, *believed])
    for tolerance_px in (3, 1.5, 0.8, 0.5, 0.35, 0.35):
        rays = middle - state[3:]
        reach = np.hypot(*rays.T) + 5
        across = np.stack([-rays[:, 1], rays[:, 0]], axis=1) / reach[:, None]
        rest = flow - turning @ state[:3]
        outward, error = (rest * rays).sum(1) / reach, (rest * across).sum(1)
        slope = np.hstack([np.einsum("nk,nkj->nj", across, turning), -across * (outward / reach)[:, None]])
        variance = tolerance_px**2 + (0.04 * outward) ** 2
        weight = np.where(outward > -1 - tolerance_px, 1, 0.05) / (variance * (1 + error**2 / variance) ** 2)
        information = slope.T @ (slope * weight[:, None]) + loose
        state = state + np.linalg.solve(information, slope.T @ (weight * error) + loose @ (anchor - state))
    fits = (error**2 < 4 * variance) & (outward > -1)
    if fits.sum() < max(MIN_POINTS - 4, 0.3 * len(points)):
        return None
    covariance = np.linalg.inv(information)
    # One pair of pictures hardly tells a turn from a shifted focus; the focus learnt so far settles it.
    doubt = covariance[3:, 3:] + np.diag([mounting.heading_sigma_px**2, mounting.horizon_sigma_px**2])
    turn = state[:3] + covariance[:3, 3:] @ np.linalg.solve(doubt, believed - state[3:])
    streaming = np.mean(fits & (outward > 0.6))
    sigma_px = 3 + 2 * np.sqrt(covariance[3, 3] + covariance[4, 4]) + 4 * abs(turn[0])
    aside, below = np.abs(rays[:, 0]) / focal, rays[:, 1] / focal
    depth_heights = 1 / np.maximum(np.maximum(below, aside / SCENERY_HEIGHTS), 0.02)
    telling = fits & (reach > 0.15 * focal)
    low_side = (middle[:, 1] > believed[1]) & (np.abs(middle[:, 0] - believed[0]) > 0.15 * mounting.width_px)
    return SceneFlow(
        yaw_rad=float(turn[0] / focal),
        pitch_px=float(turn[1]),
        expansion=Point(state[3], state[4], sigma_px) if streaming > 0.25 and sigma_px < 30 else None,
        advance_heights=float(np.percentile((outward / reach * depth_heights)[telling], 65)) if telling.any() else 0.0,
        standing=bool(streaming < 0.06 and np.mean(length < 0.5) > 0.6),
        entering=bool(np.sum(low_side & (outward < -3) & (np.abs(error) < -0.6 * outward)) >= 3),
    )
