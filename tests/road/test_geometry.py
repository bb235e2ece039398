from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.road.behaviour.rules import Rules
from roadtell.road.behaviour.tokens import Tokenizer, mirror_signs
from roadtell.road.boxes import Boxes
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.kinds import CAR, MOTORCYCLE, TRUCK
from roadtell.road.motion.types import EgoMotion
from roadtell.road.scene import LEFT_HAND, RIGHT_HAND, UNKNOWN_SIDE
from stories import HEIGHT, WIDTH, Story, Vehicle


@pytest.mark.parametrize(("camera_m", "horizon_px"), [(1.15, 240), (1.5, 130), (2.2, 180), (3.0, 160)])
@pytest.mark.parametrize("kind", [CAR, TRUCK, MOTORCYCLE])
def test_range_offset_and_closing_speed_from_any_mounting(camera_m, horizon_px, kind):
    story = Story([Vehicle(lambda t: 40 - 3 * t, 2.5, kind)], camera_m=camera_m, horizon_px=horizon_px, seconds=8)
    *_, estimate = story.estimated()
    *_, exact = story.exact()
    assert estimate.range_m[1] == pytest.approx(exact.range_m[1], rel=0.1)
    assert estimate.offset_m[1] == pytest.approx(2.5, abs=0.3)
    assert estimate.closing_mps[1] == pytest.approx(3, abs=0.5)
    assert estimate.ttc_s[1] == pytest.approx(exact.ttc_s[1], rel=0.2)
    assert estimate.ego_speed_mps == pytest.approx(20, rel=0.1)


@pytest.mark.parametrize("camera_m", [1.2, 2.9])
def test_cars_alone_give_the_height_and_the_horizon(camera_m):
    story = Story([Vehicle(12, -3.5), Vehicle(20, 0), Vehicle(35, 3.5)], camera_m=camera_m, horizon_px=140)
    estimator = SceneEstimator(WIDTH, HEIGHT)
    for picture in range(100):
        estimator.update(picture / 10, story.boxes(0), EgoMotion())
    assert estimator.mounting.height_m == pytest.approx(camera_m, rel=0.2)
    assert estimator.mounting.horizon_y_px == pytest.approx(140, abs=8)


def test_a_car_cut_off_by_the_border_is_seen_to_pull_ahead():
    story = Story([Vehicle(lambda t: 2 * t - 6, 3.5)], seconds=5.2)
    *_, scene = story.estimated()
    assert scene.xyxy[1, 2] == WIDTH
    assert scene.closing_mps[1] == pytest.approx(-2, abs=0.8)


def test_a_box_in_the_sky_is_no_vehicle():
    estimator, story = SceneEstimator(WIDTH, HEIGHT), Story([Vehicle(12, 0), Vehicle(30, 3.5)])
    for picture in range(30):
        estimator.update(picture / 10, story.boxes(0), EgoMotion())
    gantry = Boxes(np.array([[200.0, 90, 400, 150]]), np.array([TRUCK]), np.ones(1), np.array([9]))
    assert len(estimator.update(3.0, gantry, EgoMotion()).ids) == 1


@pytest.mark.parametrize(("side", "expected"), [(1, RIGHT_HAND), (-1, LEFT_HAND)])
def test_the_traffic_side_is_inferred_only_after_several_oncoming_cars(side, expected):
    oncoming = [Vehicle(lambda t, z=z: z - 24 * t, -3.5) for z in (90, 160, 230, 300)]
    sides = [scene.traffic for scene in Story(oncoming, 12, traffic=0, side=side, seconds=14).estimated()]
    assert set(sides[:30]) == {UNKNOWN_SIDE}
    assert sides[-1] == expected


def test_parked_cars_say_nothing_of_the_traffic_side():
    parked = [Vehicle(lambda t, z=z: z - 12 * t, -3.5) for z in range(40, 160, 20)]
    assert {scene.traffic for scene in Story(parked, 12, traffic=0).estimated()} == {UNKNOWN_SIDE}


def test_mirroring_a_scene_only_flips_the_signed_features():
    story = Story([Vehicle(lambda t: 8 + t, lambda t: 3 * np.sin(t))], ego_lateral_m=lambda t: t / 5, yaw_rate=0.03)
    plain, mirrored = Tokenizer(), Tokenizer()
    for first, second in zip(story.exact(), replace(story, side=-1).exact(), strict=True):
        a, b = plain(first).values, mirrored(second).values
    assert np.abs(a - b).max() > 1
    np.testing.assert_allclose(a * mirror_signs(a.shape[1]), b, atol=1e-5)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), most=st.integers(1, 30), gap_s=st.sampled_from([0.001, 0.1, 1.0]))
def test_any_boxes_give_finite_state_and_tokens(seed, most, gap_s):
    rng = np.random.default_rng(seed)
    estimator, tokenizer, rules = SceneEstimator(WIDTH, HEIGHT), Tokenizer(), Rules()
    for picture in range(20):
        count = rng.integers(most + 1)
        corners = rng.uniform(-100, 700, (count, 2))
        xyxy = np.hstack([corners, corners + rng.lognormal(3, 2, (count, 2))])
        boxes = Boxes(xyxy, rng.integers(1, 6, count), rng.random(count), rng.permutation(most)[:count])
        with np.errstate(all="raise", under="ignore"):
            scene = estimator.update(picture * gap_s, boxes, EgoMotion())
        assert np.isfinite([scene.range_m, scene.offset_m, scene.closing_mps, scene.offset_sigma_m]).all()
        assert np.isfinite(tokenizer(scene).values).all()
        assert rules(scene).values.shape == (len(scene.ids), 7)
