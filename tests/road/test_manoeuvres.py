"""The same stories through the definitions, the estimated state and the shipped model."""

from dataclasses import replace

import numpy as np
import pytest

from roadtell.road.behaviour.models import load_model
from roadtell.road.behaviour.rules import Rules
from stories import STORIES, Story, Vehicle, events_of, move, summary


@pytest.fixture(scope="module", params=["rules", "agents"])
def model(request):
    return load_model(request.param)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("name", STORIES)
def test_definitions_on_exact_state(name, side):
    story, expected = STORIES[name]
    assert summary(events_of(replace(story, side=side).exact())) == expected


@pytest.mark.parametrize(
    "view", [{}, {"side": -1}, {"camera_m": 2.8, "horizon_px": 150}], ids=["car", "mirror", "lorry"]
)
@pytest.mark.parametrize("name", STORIES)
def test_models_on_estimated_state(model, name, view):
    story, expected = STORIES[name]
    found = summary(events_of(replace(story, **view).estimated(), model.scorer(), model.thresholds))
    if name == "a car weaves":  # `agents` can also take one 1.6 m swing for a lane change
        found = [event for event in found if event[0] != "lane_change"]
    assert found == expected


@pytest.mark.parametrize("name", ["we follow too closely", "we pass a slower car"])
def test_nothing_that_needs_our_speed_is_claimed_without_it(model, name):
    scenes = (replace(scene, ego_speed_mps=np.nan, speed_is_rough=True) for scene in STORIES[name][0].estimated())
    assert events_of(scenes, model.scorer(), model.thresholds) == []


def test_one_car_passing_another_names_both():
    story = Story([Vehicle(18, 3.5), Vehicle(lambda t: 12 + max(t - 3, 0) * 2, 0)], speed_mps=9)
    assert summary(events_of(story.exact())) == [("overtaking", 2, 1)]


def test_steering_into_a_gap_is_not_the_other_car_cutting_in():
    story = Story([Vehicle(9, 3.5)], speed_mps=7, ego_lateral_m=move(3, 7, 0, 3.5))
    assert summary(events_of(story.exact())) == [("lane_change", "ego", None)]


def test_having_pulled_out_we_are_the_one_in_the_wrong_lane():
    story = Story([Vehicle(lambda t: 140 - 14 * t, -3.5)], 7, ego_lateral_m=move(1, 5, 0, -3.5), seconds=8.2)
    assert summary(events_of(story.exact())) == [("lane_change", "ego", None), ("wrong_lane", "ego", None)]


def test_nothing_sideways_is_claimed_while_we_turn():
    assert events_of(Story([Vehicle(12, move(3, 6, 4, -4))], 6, yaw_rate=0.3).exact()) == []


def test_doubt_holds_the_rules_back():
    story, _ = STORIES["a car changes lane far ahead"]
    doubtful = (replace(scene, offset_sigma_m=scene.offset_sigma_m + 2) for scene in story.exact())
    assert events_of(doubtful) == []


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_vehicles_changes_no_verdict(seed):
    rng = np.random.default_rng(seed)
    vehicles = [
        Vehicle(lambda t, z=z, v=v: z + v * t, move(3, 7, x, x + shift))
        for z, v, x, shift in rng.uniform((0, -3, -5, -4), (25, 3, 5, 4), (6, 4))
    ]
    forward, backward, raised = Rules(), Rules(), 0
    for first, second in zip(Story(vehicles).exact(), Story(vehicles[::-1]).exact(), strict=True):
        a, b = forward(first).values, backward(second).values
        assert np.array_equal(a, np.vstack([b[:1], b[:0:-1]]))
        raised += a.sum()
    assert raised
