import numpy as np
import pytest

from roadtell.events.picture_policy import PicturePolicy
from stories import Story, Vehicle


@pytest.fixture(scope="module")
def scene():
    return next(iter(Story([Vehicle(5, 0.5), Vehicle(20, 3.5), Vehicle(30, -3.5)]).exact()))


def events_of(scores, scene=None, without=None):
    policy = PicturePolicy("a.mp4", ["cutting", "swerve"], [0.5, 0.8])
    steps = enumerate(np.array(scores, float))
    return [event for n, step in steps for event in policy.update(n / 4, step, scene, without)] + policy.finish()


def test_a_flicker_is_no_event_and_a_dip_does_not_split_one():
    cutting = [0, 0.9, 0, 0, 0.6, 0.9, 0.4, 0.1, 0.7, 0.7, *[0] * 12, 0.6, 0.6]
    events = events_of(np.c_[cutting, np.full(len(cutting), 0.7)])
    assert [(e.label, e.start_s, e.peak_s, e.end_s, e.confidence) for e in events] == [
        ("cutting", 1.0, 1.25, 2.25, 0.9),
        ("cutting", 5.5, 5.75, 5.75, 0.6),
    ]


def test_steps_that_cannot_be_judged_raise_nothing():
    assert events_of([[0.9, 0], [np.nan, np.nan], [0.9, 0]]) == []


def test_labels_that_coincide_each_get_the_vehicle_that_their_score_depends_on(scene):
    without = {1: [0.2, 0.95], 2: [0.9, 0.9], 3: [0.8, 0.3]}
    cutting, swerve = events_of([[0.9, 0.9]] * 3, scene, lambda track: np.array(without[track]))
    assert [(one.agent.id, one.drop) for one in cutting.influences] == [(1, 0.7), (3, 0.1), (2, 0)]
    assert (cutting.agent.id, cutting.target, cutting.severity) == (1, None, "warning")
    assert (swerve.agent.id, swerve.severity) == (3, "info")


def test_no_vehicle_is_accused_when_none_makes_a_difference(scene):
    (event,) = events_of([[0.9, 0]] * 3, scene, lambda track: np.array([0.897, 0]))
    assert event.agent is None and event.severity == "info" and len(event.influences) == 3
