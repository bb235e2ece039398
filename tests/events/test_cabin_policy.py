"""Scripted drivers, with no model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.events.cabin_policy import CabinPolicy

LABELS = ("driving", "phone_call", "eating", "texting", "looking_away", "reaching")


def played(story, labels=LABELS, normal=("driving",), lag_s=0.0, step_s=0.5, **options):
    """A letter for each step: the first of the label that the model is sure of."""
    policy, found = CabinPolicy("a.mp4", labels, [0.5] * len(labels), normal, lag_s, **options), []
    for step, letter in enumerate(story):
        found += policy.update(step * step_s, np.array([0.9 if label[0] == letter else 0.02 for label in labels]))
    return sorted(found + policy.finish(len(story) * step_s), key=lambda one: (one.start_s, one.end_s))


def events(story, **options):
    return [(one.label, one.start_s, one.end_s, one.severity) for one in played(story, **options)]


def seconds(**parts):
    return "".join(name[0] * round(2 * length_s) for name, length_s in parts.items())


def test_a_driver_who_only_drives_is_not_accused_over_a_flicker():
    assert events("ddddpddddeddddtddd") == []


def test_a_hand_at_the_ear_for_a_moment_is_no_call():
    assert [len(events("dd" + "p" * steps + "dd")) for steps in (3, 4)] == [0, 1]


def test_an_event_is_dated_to_the_middle_of_its_windows():
    found = events("ddddddppppppdddddddeeeeddd", lag_s=1.0)
    assert found == [("phone_call", 2.0, 5.0, "warning"), ("eating", 8.5, 10.5, "info")]


def test_a_call_that_lasts_the_whole_video_is_one_event_despite_a_lapse():
    assert events("ppppppddpppppp", lag_s=1.0) == [("phone_call", 0.0, 7.0, "warning")]


def test_a_first_picture_that_is_held_to_fill_the_window_raises_nothing():
    assert events("ppdddddd", lag_s=1.0) == []


def test_an_activity_ends_when_another_takes_the_lead():
    assert events("ppppeeeeeeee") == [("phone_call", 0, 2, "info"), ("eating", 2, 6, "info")]


def test_two_calls_well_apart_are_two():
    assert len(events("pppppp" + "d" * 8 + "pppp")) == 2


@pytest.mark.parametrize("letter", "tlr")
@pytest.mark.parametrize(("length_s", "severity"), [(2.5, "info"), (3, "warning"), (5.5, "warning"), (6, "critical")])
def test_the_longer_the_eyes_are_off_the_road_the_worse(letter, length_s, severity):
    (event,) = played("dd" + letter * round(2 * length_s) + "dd")
    assert (event.severity, event.evidence) == (severity, {"eyes_off_s": length_s})


@pytest.mark.parametrize("step_s", [0.2, 0.375, 0.4995, 1.0])
def test_time_is_seconds_and_not_steps(step_s):
    def severity(length_s):
        return played("d" + "r" * round(length_s / step_s) + "d", step_s=step_s)[0].severity

    assert [severity(length_s) for length_s in (2, 3, 7)] == ["info", "warning", "critical"]


def test_a_long_meal_is_no_warning_and_a_long_call_is_not_critical():
    assert [one.severity for one in played(seconds(eating=60, driving=5, phone=60))] == ["info", "warning"]


def test_looking_back_and_then_reaching_is_one_long_distraction():
    assert [one.severity for one in played(seconds(looking=2, reaching=2))] == ["info", "warning"]


def test_two_glances_with_a_look_at_the_road_between_are_not_one_long_one():
    assert events(seconds(looking=2, driving=1, looking_again=2)) == [("looking_away", 0, 5, "info")]


def test_a_texter_who_keeps_looking_up_is_warned_all_the_same():
    assert events(seconds(texting=2, driving=1) * 2) == [("texting", 0, 5, "warning")]


@pytest.mark.parametrize(
    ("away_s", "back_s", "is_caught"), [(2, 4, True), (2, 6, False), (0.5, 0.5, True), (1, 3, False)]
)
def test_short_glances_add_up_within_half_a_minute(away_s, back_s, is_caught):
    found = [one for one in played(seconds(looking=away_s, driving=back_s) * 30) if one.severity != "info"]
    assert [one.label for one in found] == ["accumulated_distraction"] * is_caught
    for event in found:
        assert event.start_s == 0 and event.raised_s <= 30 and 10 <= event.evidence["accumulated_s"] <= 15.5


def test_two_spells_of_glances_a_minute_apart_are_two():
    spell = seconds(looking=2, driving=3) * 5
    found = [one for one in played(spell + seconds(driving=60) + spell) if one.severity != "info"]
    assert [(one.start_s, one.end_s) for one in found] == [(0, 22), (85, 107)]


def test_one_long_distraction_is_not_told_twice():
    assert [one.label for one in played(seconds(texting=40))] == ["texting"]


def test_a_users_label_can_take_the_eyes_off_the_road():
    labels = ("driving", "map")
    assert [played("m" * 8, labels, eyes_off=own)[0].severity for own in ((), ("map",))] == ["info", "warning"]


def test_state_farms_labels_are_told_by_their_meaning():
    policy = CabinPolicy("a.mp4", [f"c{n}" for n in range(10)], [0.5] * 10, ["c0"])
    assert not [event for step in range(8) for event in policy.update(step / 2, np.eye(10)[2])]
    assert [(one.label, one.meaning, one.severity) for one in policy.finish(4)] == [("c2", "phone_call", "warning")]


def test_time_that_is_not_seen_is_no_distraction():
    policy, found = CabinPolicy("a.mp4", LABELS, [0.5] * 6, ["driving"]), []
    for start_s in (0, 10):
        found += [one for step in range(4) for one in policy.update(start_s + step / 2, np.eye(6)[5])]
        found += policy.finish(start_s + 2)
    assert [(one.start_s, one.end_s, one.severity) for one in found] == [(0, 2, "info"), (10, 12, "info")]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("dpetlr"), st.integers(1, 14)), max_size=25), st.sampled_from([0.0, 1.0]))
def test_events_are_well_formed_and_only_tell_of_what_was_seen(runs, lag_s):
    story = "".join(letter * count for letter, count in runs)
    found = played(story, lag_s=lag_s)
    for event in found:
        assert 0 <= event.start_s <= event.peak_s <= event.end_s <= len(story) / 2
        seen = story[round(2 * (event.peak_s + lag_s))]
        assert seen in "tlr" if event.label == "accumulated_distraction" else seen == event.label[0]
        same = [other for other in found if other.label == event.label and other is not event]
        assert all(other.end_s <= event.start_s or other.start_s >= event.end_s for other in same)
    if not lag_s and any(letter in "tlr" and count >= 6 for letter, count in runs):
        assert any(event.severity != "info" for event in found)
