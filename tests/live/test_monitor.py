"""`roadtell.Monitor` and the policies' word of events that are going on."""

from dataclasses import replace
from itertools import islice

import av
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import roadtell
from footage import encode, numbered
from roadtell.analysis.scenes import SceneStream
from roadtell.assets import DEMO_VIDEO
from roadtell.events.cabin_policy import CabinPolicy
from roadtell.events.policy import Policy
from roadtell.road.behaviour.scores import Scores
from roadtell.road.boxes import Boxes
from roadtell.road.kinds import CAR
from roadtell.video.frame import Frame
from roadtell.video.reader import VideoReader
from stories import Story, Vehicle

SPANS = st.lists(st.tuples(st.integers(0, 280), st.integers(1, 120)), max_size=3).map(
    lambda spans: {number for first, length in spans for number in range(first, first + length)}
)


def notices_of(monitor, count=90, fps=30, from_s=0.0):
    return [one for number in range(count) for one in monitor.update(numbered(number), from_s + number / fps)]


@pytest.fixture(scope="module")
def ten_seconds(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("monitor") / "drive.mp4", 300)


@pytest.mark.parametrize("camera", ["road", "cabin"])
@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cutting=SPANS, changing=SPANS, dark=SPANS)
def test_it_ends_the_events_that_analyze_finds_and_starts_each_first(
    script, monkeypatch, ten_seconds, camera, cutting, changing, dark
):
    monkeypatch.setenv("PATH", "")
    script.road = [(cutting, "cutting", 0.9), (changing, "lane_change", 0.7)]
    script.dark, script.on_the_phone = dark, cutting
    monitor = roadtell.Monitor(camera)
    with av.open(ten_seconds) as video:
        notices = [one for frame in video.decode(video=0) for one in monitor.update(frame, frame.time)]
    notices += monitor.finish()
    ended = sorted((one.event for one in notices if one.state == "end"), key=lambda one: (one.start_s, one.peak_s))
    found = roadtell.analyze(ten_seconds, camera=camera).events
    assert [replace(one, id=None) for one in ended] == [replace(one, id=None, video="") for one in found]
    for event in ended:
        assert [one.state for one in notices if one.event.id == event.id] == ["start", "end"]
    assert len(notices) == 2 * len(ended) and not monitor.ongoing


def test_an_event_starts_as_it_is_recognised_and_ends_soon_after_the_lens_is_covered(script):
    script.road, script.dark, monitor, told = [(range(6, 99), "cutting", 0.9)], range(30, 99), roadtell.Monitor(), []
    for number in range(90):
        told += [(one.state, number, monitor.reason) for one in monitor.update(numbered(number), number / 30)]
    assert told == [("start", 9, None), ("end", 63, "too dark")]


def test_events_are_by_the_callers_clock_and_speed(script):
    own, later = (notices_of(roadtell.Monitor(), from_s=from_s)[0].event for from_s in (0, 1_800_000_000.25))
    assert later.peak_s - own.peak_s == pytest.approx(1_800_000_000.25, abs=1e-3) and later.evidence == own.evidence
    monitor = roadtell.Monitor()
    (started,) = [one for number in range(20) for one in monitor.update(numbered(number), number / 30, speed_mps=20)]
    assert started.event.evidence["headway_s"] == pytest.approx(own.evidence["headway_s"] / 2, abs=0.06)


def test_a_frame_is_not_kept_and_may_be_grey_or_change_its_size(script):
    monitor, image = roadtell.Monitor(), numbered(7)
    monitor.update(image, 0)
    assert not np.shares_memory(monitor.frame.image, image)
    monitor.update(numbered(8, 320, 200)[..., 1], 0.1)
    assert monitor.frame.image.shape == image.shape and monitor.scores.keys() == {"cutting", "lane_change"}


@pytest.mark.parametrize(
    ("image", "time_s", "cause"),
    [
        (None, 2, "not NoneType"),
        (np.zeros((96, 160, 3)), 2, "not float64"),
        (np.zeros((3, 96, 160), np.uint8), 2, r"as \(3, 96, 160\)"),
        (np.zeros((0, 160, 3), np.uint8), 2, "pixels"),
        (numbered(1), 0.5, "may not go back"),
        (numbered(1), None, "must be a number"),
        (numbered(1), float("nan"), "must be a number"),
    ],
)
def test_a_wrong_frame_is_refused_and_does_no_harm(script, image, time_s, cause):
    monitor = roadtell.Monitor()
    monitor.update(numbered(0), 1)
    with pytest.raises(roadtell.UsageError, match=cause):
        monitor.update(image, time_s)
    assert notices_of(monitor, from_s=1.1)


def test_two_parts_of_one_vehicle_start_twice_and_one_is_withdrawn(script):
    monitor, scene = roadtell.Monitor(), next(Story([Vehicle(8, 0), Vehicle(8, 3)], speed_mps=10).exact())
    monitor.update(numbered(0), 0)
    monitor._referee.policy = policy = Policy("", ["cutting"], [0.5])
    scores, notices = Scores(np.array([[0], [0.9], [0.9]]), np.full((3, 1), -1)), []
    for step, left in enumerate([200, 200, 200, 0, 0]):
        xyxy = np.array([[np.nan] * 4, [0, 0, 50, 50], [left, 0, left + 50, 50]])
        notices += monitor._notices(policy.update(replace(scene, time_s=step / 5, xyxy=xyxy), scores))
    told = [(one.state, one.event.id, one.is_withdrawn) for one in notices + monitor.finish()]
    assert told == [("start", "road-1", 0), ("start", "road-2", 0), ("end", "road-2", 1), ("end", "road-1", 0)]


def test_a_hand_at_the_ear_is_not_announced_until_it_is_a_call():
    policy, going_on = CabinPolicy("", ["driving", "phone_call"], [0.5, 0.5], ["driving"]), []
    for step in range(6):
        policy.update(step / 2, np.array([0.1, 0.9]))
        going_on.append(len(policy.ongoing()))
    assert going_on == [0, 0, 0, 0, 1, 1]


def test_how_a_caller_works_out_its_times_makes_no_difference_to_what_is_seen():
    with VideoReader(DEMO_VIDEO) as video:
        images = [frame.image for frame in islice(video.frames(10, 640 * 360), 20)]
    car, seen = Boxes(np.array([[280.0, 170, 360, 230]]), np.array([CAR]), np.array([0.9]), np.array([-1])), []
    for time_s in (lambda n: n / 10, lambda n: n * 9000 * (1 / 90_000), lambda n: (1.8e9 + n / 10) - 1.8e9):
        stream = SceneStream(lambda *_: car, 640, 360, "right")
        scenes = [stream.update(Frame(time_s(n), n, image)).scene for n, image in enumerate(images)]
        seen.append([(one.time_s, one.range_m.tobytes(), one.closing_mps.tobytes()) for one in scenes])
    assert seen[0] == seen[1] == seen[2] and len(scenes[-1].ids) > 1
