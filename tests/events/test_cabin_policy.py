import numpy as np

from roadtell.events.cabin_policy import CabinPolicy

LABELS = ("driving", "phone_call", "eating")


def events(story, labels=LABELS, normal=("driving",)):
    """A letter for each half second: the first of the label that the model is sure of."""
    policy, found = CabinPolicy("a.mp4", labels, [0.5] * len(labels), normal, lag_s=1.0), []
    for step, letter in enumerate(story):
        found += policy.update(step / 2, np.array([0.9 if label[0] == letter else 0.05 for label in labels]))
    return [(one.label, one.start_s, one.end_s, one.severity) for one in found + policy.finish()]


def test_a_driver_who_only_drives_is_not_accused_over_a_flicker():
    assert events("ddddpddddedddd") == []


def test_an_event_is_dated_to_the_middle_of_its_windows():
    assert events("ddddddppppppdddddddeeeeddd") == [("phone_call", 2.0, 4.5, "warning"), ("eating", 8.5, 10.0, "info")]


def test_a_call_that_lasts_the_whole_video_is_one_event_despite_a_lapse():
    assert events("ppppppddpppppp") == [("phone_call", 0.0, 6.5, "warning")]


def test_a_first_picture_that_is_held_to_fill_the_window_raises_nothing():
    assert events("ppdddddd") == []


def test_an_activity_ends_when_another_takes_the_lead():
    policy = CabinPolicy("a.mp4", LABELS, [0.5] * 3, (), lag_s=0)
    steps = [[0, 0.9, 0.1]] * 4 + [[0, 0.4, 0.6]] * 8
    found = [event for step, scores in enumerate(steps) for event in policy.update(step / 2, np.array(scores))]
    assert [(one.start_s, one.end_s) for one in found + policy.finish()] == [(0, 1.5), (2, 5.5)]


def test_two_calls_well_apart_are_two():
    assert len(events("pppppp" + "d" * 8 + "pppp")) == 2
