"""Scripted scores through the policy, with no model."""

from dataclasses import replace

import numpy as np
import pytest

from roadtell.road import labels
from roadtell.road.behaviour.scores import Scores
from roadtell.road.scene import EGO_ID
from stories import Story, Vehicle, events_of, move

BESIDE = Story([Vehicle(10, 3.5), Vehicle(10, -3.5)], seconds=20)


def scripted(score_at, label=labels.LANE_CHANGE, rows=(1,)):
    def scorer(scene):
        values = np.zeros((len(scene.ids), len(labels.LABELS)))
        values[list(rows), label] = score_at(scene.time_s)
        return Scores(values, np.full(values.shape, EGO_ID))

    return scorer


def test_one_high_step_is_no_event():
    assert events_of(BESIDE.exact(), scripted(lambda t: 3.9 < t < 4.1)) == []


def test_a_score_must_pass_the_threshold_to_start_but_not_to_go_on():
    assert events_of(BESIDE.exact(), scripted(lambda t: 0.4)) == []
    (event,) = events_of(BESIDE.exact(), scripted(lambda t: 0.9 * (2.9 < t < 4) + 0.4 * (4 <= t < 9.1)))
    assert (event.raised_s, event.end_s, event.confidence) == (3.2, 9.0, 0.9)


@pytest.mark.parametrize("seed", range(8))
def test_a_flickering_score_is_one_event(seed):
    rng = np.random.default_rng(seed)
    (event,) = events_of(BESIDE.exact(), scripted(lambda t: (3 < t < 9) * (rng.random() < 0.8)))
    assert event.start_s <= event.raised_s <= event.peak_s <= event.end_s


def test_manoeuvres_apart_in_time_or_by_two_vehicles_stay_apart():
    assert len(events_of(BESIDE.exact(), scripted(lambda t: 2 < t < 4 or 12 < t < 14))) == 2
    assert {e.agent.id for e in events_of(BESIDE.exact(), scripted(lambda t: 2 < t < 4, rows=(1, 2)))} == {1, 2}


def test_a_change_of_identity_does_not_double_the_event():
    scenes = (replace(s, ids=np.where((s.ids == 1) & (s.time_s > 5), 7, s.ids)) for s in BESIDE.exact())
    (event,) = events_of(scenes, scripted(lambda t: 3 < t < 8.1))
    assert (event.agent.id, event.end_s) == (1, 8.0)


@pytest.mark.parametrize("handed_over_s", [2.5, 3.1, 3.7])
def test_an_actor_that_drives_on_under_a_new_identity_is_still_one_event(handed_over_s):
    story = Story([Vehicle(lambda t: 4 + t, move(2, 7, 3, -3))], seconds=8)
    scenes = (replace(s, ids=np.where((s.ids == 1) & (s.time_s > handed_over_s), 7, s.ids)) for s in story.exact())
    assert len(events_of(scenes, scripted(lambda t: 1 < t < 2.3 or t > 5.5, labels.OVERTAKING))) == 1


def test_two_tracks_that_turn_out_to_be_one_vehicle_are_one_event():
    story = Story([Vehicle(10, 3), Vehicle(10, move(2, 3, 5.5, 3))], seconds=5)
    assert len(events_of(story.exact(), scripted(lambda t: t > 1, rows=(1, 2)))) == 1


def test_a_lane_change_starts_when_the_move_began():
    (event,) = events_of(Story([Vehicle(25, move(4, 8, 3.5, 0))], 10).exact())
    assert event.start_s == pytest.approx(4.4, abs=0.5)
    assert event.raised_s > 6
    assert event.evidence["sideways_m"] == pytest.approx(-3.3, abs=0.3)


@pytest.mark.parametrize(
    ("range_m", "severity"),
    [
        (lambda t: 28, "info"),
        (lambda t: 16, "warning"),
        (lambda t: 8 + 4 * (t - 3), "info"),  # close, but pulling away
        (lambda t: max(14 - 5 * (t - 4), 3), "critical"),
    ],
)
def test_the_gap_decides_how_bad_a_cut_in_is(range_m, severity):
    events = events_of(Story([Vehicle(range_m, move(3, 6, 3.5, 0))], seconds=7).exact())
    assert [event.severity for event in events if event.label == "cutting"] == [severity]


@pytest.mark.parametrize(("lateral_m", "severity"), [(3.5, "info"), (2.0, "warning")])
def test_only_a_close_fast_pass_is_a_warning(lateral_m, severity):
    (event,) = events_of(Story([Vehicle(lambda t: 6 * t - 12, lateral_m)]).exact())
    assert (event.label, event.severity) == ("overtaking", severity)


@pytest.mark.parametrize("side", [1, -1])
def test_an_overtaker_is_pictured_whole(side):
    (event,) = events_of(Story([Vehicle(lambda t: 3 * t - 10, 3.5)], side=side).exact())
    assert event.peak_s > event.raised_s
    assert 0 < event.agent.box_xyxy[0] < event.agent.box_xyxy[2] < 640


def test_evidence_is_measured_from_our_nose():
    (event,) = events_of(Story([Vehicle(11.5, 0)], 25).exact())
    assert event.severity == "critical"
    assert event.evidence.items() >= {"gap_m": 10, "headway_s": 0.4, "ego_speed_kmh": 90}.items()
