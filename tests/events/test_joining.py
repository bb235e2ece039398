"""Scripted events of two cameras, with no model."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.analysis.pairing import Pair, find_pairs
from roadtell.analysis.standing import Standing
from roadtell.events.joining import alone, joined
from roadtell.events.results import Results, VideoResult, read_results, write_results
from roadtell.events.types import Agent, Doing, Event, Stretch, Unknown
from roadtell.video.names import channel

CAR = Agent(7, "car", (1, 2, 3, 4))


def video(path, camera, duration_s=60.0, **more):
    return VideoResult(path=path, camera=camera, duration_s=duration_s, status="ok", **more)


def road(label="cutting", severity="warning", target="ego", agent=CAR, standing=()):
    event = Event("road.mp4", "road", label, 10, 11, 12, 0.9, severity, agent, target)
    return video("road.mp4", "road", standing=[Stretch(*one) for one in standing]), [event]


def cabin(*spans, label="phone_in_hand", severity="warning", **more):
    events = [Event("cabin.mp4", "cabin", label, start, start, end, 0.9, severity, None, None) for start, end in spans]
    return video("cabin.mp4", "cabin", **more), events


def severities(on_road, in_cabin, offset_s=0.0):
    return [event.severity for _, events in joined(on_road, in_cabin, offset_s) for event in events]


def test_a_road_event_lists_what_the_driver_was_doing_and_when_they_were_not_seen():
    (_, (event,)), _ = joined(road(), cabin((4, 8), unknown=[Unknown(9.5, 20, "too dark")]), 2)
    assert event.driver == [Doing("phone_in_hand", 9, 10), Doing("driving", 10, 11.5), Doing("unknown", 11.5, 12)]


def test_a_cabin_video_that_has_ended_does_not_vouch_for_the_driver():
    (_, (event,)), _ = joined(road(), cabin(duration_s=5), 0)
    assert event.driver == [Doing("unknown", 9, 12)] and event.severity == "warning"


@pytest.mark.parametrize("label", ["cutting", "tailgating", "near_collision"])
def test_distraction_during_a_hazard_raises_both(label):
    assert severities(road(label), cabin((8, 14))) == ["critical", "critical"]
    assert severities(road(label, "critical"), cabin((8, 14), label="eating", severity="info")) == [
        "critical",
        "warning",
    ]


@pytest.mark.parametrize(
    ("on_road", "in_cabin", "offset_s"),
    [
        (road("overtaking"), cabin((8, 14)), 0),
        (road(target=3), cabin((8, 14)), 0),  # between two others
        (road(), cabin((2, 8)), 0),
        (road(), cabin((11.8, 20)), 0),
        (road(), cabin((8, 14)), 10),
        (road(), cabin((0, 30), label="accumulated_distraction"), 0),
    ],
)
def test_other_coincidences_change_nothing(on_road, in_cabin, offset_s):
    assert severities(on_road, in_cabin, offset_s) == ["warning", "warning"]


def test_our_own_tailgating_counts():
    assert severities(road("tailgating", target=3, agent=Agent(None, "ego", None)), cabin((0, 11)))[0] == "critical"


def test_standing_still_lowers_a_distraction_unless_it_goes_on_after_moving_off():
    waiting = road(standing=[(5, 30)])
    assert severities(waiting, cabin((8, 14), (25, 35))) == ["warning", "info", "warning"]
    assert severities(waiting, cabin((0, 4)), 6) == ["warning", "info"]


def test_standing_is_a_known_low_speed_that_lasts():
    standing = Standing()
    for step, speed_mps in enumerate([float("nan"), *[0] * 19, *[8] * 10, 0, 0, *[float("nan")] * 18, *[0.3] * 20]):
        standing.update(step / 10, speed_mps)
    assert standing.stretches() == [Stretch(0, 1.9), Stretch(5, 6.9)]


spans = st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8)).map(lambda one: (one[0], sum(one))), max_size=4)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(spans, spans, st.integers(-15, 15))
def test_joining_can_be_undone_and_redone_and_accounts_for_every_moment(distractions, stops, offset_s):
    pair = road(standing=stops[:1]), cabin(*distractions)
    once = joined(*pair, offset_s)
    assert tuple(map(alone, once)) == pair and joined(*once, offset_s) == once
    doings = once[0][1][0].driver
    assert (doings[0].start_s, doings[-1].end_s) == (9, 12)
    assert all(one.end_s == other.start_s and one.label != other.label for one, other in pairwise(doings))


def test_joined_results_are_stored_whole(tmp_path):
    (one, first), (other, second) = joined(road(standing=[(30, 50)]), cabin((8, 14), (35, 40), label="<b>"), 1.5)
    results = Results([one, other], first + second)
    write_results(tmp_path / "events.json", results)
    assert read_results(tmp_path / "events.json") == results


def pairs(roads, cabins, offset_s=None, cabin_s=60.0, named=()):
    videos = [video(path, "road") for path in roads] + [video(path, "cabin", cabin_s) for path in cabins]
    return find_pairs(videos, offset_s, named)


@pytest.mark.parametrize(
    ("front", "interior", "offset_s"),
    [
        ("2026_0314_081500_0042F.MP4", "2026_0314_081501_0043I.MP4", 1),
        ("20260314_081500_NF.mp4", "20260314_081459_NI.mp4", -1),
        ("Normal/Front/NO20260314-081500-000042F.MP4", "Normal/Interior/NO20260314-081500-000042I.MP4", 0),
        ("20260314_081500_0042_N_A.MP4", "20260314_081500_0043_N_B.MP4", 0),
        ("trip 7 road.mp4", "Trip_7_Cabin.MOV", 0),
        ("road/monday.mp4", "cabin/monday.mp4", 0),
        ("van3_2026-03-14_08-15-00_front.mp4", "van3_2026-03-14_08-15-02_cabin.mp4", 2),
    ],
)
def test_channels_are_paired_by_name_among_others(front, interior, offset_s):
    others = ["2026_0314_081600_0044F.MP4", "2026_0314_081500_0042R.MP4", "van4_2026-03-14_08-15-02_front.mp4"]
    assert pairs([*others, front, "trip 8 road.mp4"], [interior, "b.mp4"]) == [Pair(front, interior, offset_s)]


def test_videos_of_different_drives_stay_apart():
    assert not pairs(["van1/20260314_081500_NF.mp4", "a.mp4"], ["van2/20260314_081500_NI.mp4"])
    hour_apart = ["20260314_081500_NF.mp4", "20260314_091500_NI.mp4"]
    assert not pairs(hour_apart[:1], hour_apart[1:], named=hour_apart)
    assert not pairs(["20260314_081500_NR.mp4"], ["20260314_081500_NI.mp4"])
    assert not pairs(["a.mp4"], ["b.mp4"], cabin_s=20)
    assert not pairs(["a.mp4", "c.mp4"], ["b.mp4"])
    assert not pairs(["a_road.mp4", "a_front.mp4"], ["a_cabin.mp4"])


def test_the_only_two_are_paired_if_they_are_as_long_or_the_user_says_so():
    assert pairs(["a.mp4"], ["b.mp4"]) == [Pair("a.mp4", "b.mp4", 0)]
    assert pairs(["a.mp4"], ["b.mp4"], 4.5, cabin_s=20) == [Pair("a.mp4", "b.mp4", 4.5)]
    assert pairs(["a.mp4"], ["b.mp4"], cabin_s=20, named=["a.mp4", "b.mp4"]) == [Pair("a.mp4", "b.mp4", 0)]
    failed = replace(video("b.mp4", "cabin"), status="failed")
    assert not find_pairs([video("a.mp4", "road"), failed], 0, ())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2026_0314_081500_0042PF.MP4", "road"),
        ("20260314_081500_ei.mp4", "cabin"),
        ("260314_081500_042_RH.MP4", "other"),
        ("REC_2026_03_14_08_15_00_F.MP4", "road"),
        ("2026-03-14_08-15-00-left_repeater.mp4", "other"),
        ("Cabin 2.mov", "cabin"),
        ("road.mp4", "road"),
        *((name, None) for name in ("front_eating.mp4", "eyes_off_road.mp4", "cabin/GRMN0042.MP4", "cabinet.mp4")),
    ],
)
def test_a_name_tells_the_camera_only_when_it_is_plain(name, expected):
    assert channel(name) == expected
