"""Ego-motion from flow made by formula, and from rendered video whose true motion is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from roadtell.road.boxes import Boxes
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.motion.rotation import solve_scene_flow
from roadtell.road.mounting import Mounting
from roadtell.road.perception import Perception
from roadtell.road.picture import analysis_size
from roadtell.simulation.camera import Camera
from roadtell.simulation.demo import demo_world
from roadtell.simulation.render import render_frames
from roadtell.video.legibility import NO_PICTURE, TOO_DARK, why_unreadable

MOUNTING = Mounting(640, 360, 320, 2, 180, 2, 1.3)


def scene_flow(seed, yaw_rad, advance_m):
    rng = np.random.default_rng(seed)
    points = rng.uniform((60, 40), (580, 200), (120, 2))
    rays = np.column_stack([(points - (320, 180)) / 384, np.ones(120)]) * rng.uniform(15, 90, (120, 1))
    moved = (rays - (0, 0, advance_m)) @ cv2.Rodrigues(np.array([0, yaw_rad, 0.0]))[0]
    return points, moved[:, :2] / moved[:, 2:] * 384 + (320, 180) - points + rng.normal(0, 0.1, (120, 2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("yaw_rad", [-0.03, 0, 0.004])
def test_yaw_is_found_despite_a_bonnet_and_moving_things(seed, yaw_rad):
    points, flow = scene_flow(seed, yaw_rad, 1.5)
    flow[:30] = 0
    flow[30:45] = (6, -1)
    assert solve_scene_flow(points, flow, MOUNTING).yaw_rad == pytest.approx(yaw_rad, rel=0.12, abs=6e-4)


def test_standing_is_told_from_driving():
    assert solve_scene_flow(*scene_flow(0, 0, 0), MOUNTING).standing
    assert not solve_scene_flow(*scene_flow(0, 0, 0.6), MOUNTING).standing


@pytest.mark.parametrize(("height_m", "horizon_px", "moved_m"), [(1.3, 200, -3.4), (2.8, 150, 3.4), (1.3, 170, 0)])
def test_speed_mounting_and_our_own_lane_change_from_rendered_video(height_m, horizon_px, moved_m):
    world = demo_world()
    steps = 75
    aside_m = moved_m * (1 - np.cos(np.pi * np.clip((np.arange(len(world.present)) - 25) / 40, 0, 1))) / 2
    heading_rad, xy_m, present = world.heading_rad.copy(), world.xy_m.copy(), world.present.copy()
    xy_m[:, 0] += aside_m[:, None] * np.column_stack([np.sin(heading_rad[:, 0]), -np.cos(heading_rad[:, 0])])
    heading_rad[:, 0] -= np.gradient(aside_m) / np.gradient(world.along_m[:, 0])
    present[:, 1:] = False
    world = replace(world, xy_m=xy_m, heading_rad=heading_rad, present=present)
    camera = Camera(640, 360, 384, height_m, horizon_px, 330, 0, 360)
    perception, geometry = Perception(None, 640, 360), SceneEstimator(640, 360)
    for step, image in zip(range(steps), render_frames(world, camera, 10, seed=1), strict=False):
        scene = geometry.update(step / 10, *perception.update(step / 10, image, geometry.mounting, Boxes.empty()))
    assert geometry.mounting.horizon_y_px == pytest.approx(horizon_px, abs=4)
    assert geometry.mounting.height_m == pytest.approx(height_m, rel=0.12)
    assert not scene.speed_is_rough
    assert scene.ego_speed_mps == pytest.approx(10 * np.diff(world.along_m[:, 0])[steps], rel=0.15)
    assert scene.ego_lateral_m == pytest.approx(moved_m, abs=0.7)


def test_dark_and_blank_pictures_are_unreadable_whatever_is_burnt_in():
    road = np.random.default_rng(0).integers(10, 70, (360, 640, 3), np.uint8)
    assert why_unreadable(road) is None
    for picture, reason in ((road // 8, TOO_DARK), (np.full_like(road, 120), NO_PICTURE)):
        picture[335:, 400:] = 255
        assert why_unreadable(picture) == reason


@pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920), (1242, 375), (160, 96)])
def test_analysis_keeps_the_shape_of_the_picture(size):
    width, height = analysis_size(*size)
    assert width / height == pytest.approx(size[0] / size[1], rel=0.01)
    assert width * height == pytest.approx(640 * 360, rel=0.01)
