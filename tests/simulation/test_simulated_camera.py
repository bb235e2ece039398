from dataclasses import replace
from importlib.resources import files
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from roadtell.overlap import ious
from roadtell.road.kinds import BICYCLE, BUS, CAR, EGO, MOTORCYCLE, SIZES_M, TRUCK
from roadtell.simulation.camera import Camera, random_camera, view
from roadtell.simulation.demo import demo_camera, demo_world
from roadtell.simulation.hulls import hull
from roadtell.simulation.render import render_frames
from roadtell.simulation.world import STEP_S, World

CAMERA = Camera(640, 360, 400, 1.3, horizon_y_px=170, heading_x_px=330, offset_m=0, bonnet_y_px=330, setback_m=2.2)


def scene(*vehicles, ego_mps=0):
    """Two steps on a road that runs north. Each vehicle is its kind, x_m, z_m and yaw to the left."""
    kinds, x_m, z_m, yaw_rad = np.array([(EGO, 0, 0, 0), *vehicles]).T
    along_m = np.stack([z_m, z_m + ego_mps * STEP_S * (kinds == EGO)]) + 50
    lateral_m = np.stack([x_m, x_m])
    return World(
        layout="straight",
        traffic="right",
        kinds=kinds.astype(int),
        sizes_m=SIZES_M[kinds.astype(int)],
        present=np.ones(along_m.shape, bool),
        xy_m=np.stack([lateral_m, along_m], axis=-1),
        heading_rad=np.stack([yaw_rad, yaw_rad]) + np.pi / 2,
        along_m=along_m,
        lateral_m=lateral_m,
        route_xy_m=np.column_stack([np.zeros(200), np.arange(200)]),
        lane_edges_m=np.array([-5.25, -1.75, 1.75, 5.25]),
        lane_flows=np.ones(3, int),
    )


def test_a_car_ahead_has_the_box_of_a_pinhole_camera():
    seen = view(scene((CAR, 0, 20, 0), (CAR, 0, -10, 0), (CAR, 30, 5, 0)), CAMERA)
    assert seen.in_view[0].tolist() == [False, True, False, False]
    assert (seen.x_m[0, 3], seen.z_m[0, 3]) == pytest.approx((30, 5))
    left, top, right, bottom = seen.xyxy[0, 1]
    assert (left + right) / 2 == pytest.approx(330)
    assert right - left == pytest.approx(400 * 1.8 / 18.3, rel=0.03)
    assert bottom - 170 == pytest.approx(400 * 1.3 / 18.5, rel=0.03)
    assert top < 170


def test_a_dipping_nose_lifts_the_boxes():
    seen = view(scene((CAR, 2, 20, 0)), CAMERA, np.array([0, 0.01]))
    assert seen.xyxy[1, 1] - seen.xyxy[0, 1] == pytest.approx([0, -4, 0, -4], abs=0.01)


@pytest.mark.parametrize(
    "vehicle",
    [
        (CAR, -3, 2, 0),  # entering from the side
        (BUS, 2.6, 0, 0),  # alongside, from behind the lens to well ahead, covering two corners of the picture
        (BUS, 0, 2.5, np.pi / 2),  # filling the picture
        (MOTORCYCLE, 1.3, 1.6, 0.4),
        (CAR, 0, 4.5, 0),  # wheels behind the bonnet
    ],
)
def test_a_cut_off_box_is_tight_around_what_is_in_the_picture(vehicle):
    kind, x_m, z_m, yaw_rad = vehicle
    corners, rng = hull(kind).corners * SIZES_M[kind], np.random.default_rng(0)
    right, up, forward = (rng.dirichlet(np.full(len(corners), 0.05), 100_000) @ corners).T
    place = (right + 1j * forward) * np.exp(1j * yaw_rad) + x_m + 1j * z_m
    pixels = np.column_stack([place.real, 1.3 - up]) * 400 / place.imag[:, None] + (330, 170)
    pixels = pixels[(place.imag > 0.2) & (pixels >= 0).all(1) & (pixels <= (640, 330)).all(1)]
    assert view(scene(vehicle), CAMERA).xyxy[0, 1] == pytest.approx([*pixels.min(0), *pixels.max(0)], abs=4)


def test_nearer_vehicles_hide_farther_ones():
    seen = view(scene((CAR, 0, 40, 0), (TRUCK, 0, 12.75, 0), (CAR, 4.2, 40, 0), (CAR, -8, 30, 0)), CAMERA)
    assert seen.visible_share[0, 1:] == pytest.approx([0, 1, 0.5, 1], abs=0.13)


def test_random_cameras_suit_the_ego():
    car, rng = scene(), np.random.default_rng(0)
    lorry = replace(car, sizes_m=np.array([(2.5, 3.6, 11)]))
    for _ in range(50):
        low, high = random_camera(rng, car), random_camera(rng, lorry)
        assert 1.1 <= low.height_m < 1.5 < 2.2 < high.height_m <= 3.2
        assert high.setback_m < 0.5 < 1 < low.setback_m
        assert low.horizon_y_px < low.bonnet_y_px <= low.height_px
    assert not view(car, low).in_view.any()


@pytest.mark.parametrize(("kind", "yaw_rad"), [(CAR, 0), (TRUCK, 3), (BUS, 1.2), (MOTORCYCLE, 0.6), (BICYCLE, -1.5)])
def test_a_vehicle_is_drawn_where_its_box_is(kind, yaw_rad):
    world = scene((kind, 1, 12, yaw_rad))
    gone = replace(world, present=world.present & (world.kinds == EGO))
    with_it, without = (next(render_frames(each, CAMERA, 10, seed=0)) for each in (world, gone))
    x, y, width, height = cv2.boundingRect((cv2.absdiff(with_it, without).max(2) > 12).astype(np.uint8))
    assert ious(view(world, CAMERA).xyxy[0, 1:], np.array([[x, y, x + width, y + height]])) > 0.75


def test_the_road_moves_as_the_ground_would_between_steps():
    frames = render_frames(scene(ego_mps=8), CAMERA, 20, seed=0)
    before, after = (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in islice(frames, 2))
    ground = np.array([(x_m, 1.3, z_m) for x_m in (-1, -0.3, 0.5, 1.2) for z_m in (5, 6, 7)])
    start, end = ((points[:, :2] / points[:, 2:] * 400 + (329.5, 169.5)) for points in (ground, ground - (0, 0, 0.4)))
    followed = cv2.calcOpticalFlowPyrLK(before, after, start.astype(np.float32), None, winSize=(15, 15))[0]
    assert np.median(np.linalg.norm(followed - end, axis=1)) < 0.6


def test_any_size_renders_the_same_for_a_seed():
    camera = Camera(161, 203, 90, 2.8, horizon_y_px=80.5, heading_x_px=80, offset_m=0.4, bonnet_y_px=203)
    first, second = (list(render_frames(scene((BUS, 3, 0, 0)), camera, 30, seed=1)) for _ in range(2))
    assert [(frame.shape, frame.dtype) for frame in first] == [((203, 161, 3), np.uint8)] * 4
    assert np.array_equal(first, second)


def test_the_demo_has_an_overtake_a_close_cut_in_and_a_slower_van():
    seen = view(demo_world(), demo_camera())
    assert seen.z_m[0, 1] < 0 < seen.z_m[-1, 1]
    enters_lane = np.argmax(seen.x_m[:, 1] > -1.8)
    assert 5 < seen.z_m[enters_lane, 1] < 14
    assert seen.z_m[0, 2] > 0 > seen.z_m[-1, 2]


def test_the_demo_video_ships_with_the_package():
    clip = files("roadtell") / "assets" / "demo.mp4"
    assert len(clip.read_bytes()) < 1_500_000
    with av.open(str(clip)) as container:
        stream = container.streams.video[0]
        assert (stream.cctx.width, stream.cctx.height, stream.average_rate) == (960, 540, 20)
