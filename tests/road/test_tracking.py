from itertools import pairwise

import cv2
import numpy as np
import pytest

from roadtell.overlap import ious
from roadtell.road.boxes import Boxes
from roadtell.road.detection.cleanup import PERSON
from roadtell.road.geometry.calibration import Calibration
from roadtell.road.kinds import CAR, MOTORCYCLE
from roadtell.road.perception import Perception
from roadtell.road.tracking.schedule import AVERAGE_HZ, BURST, DetectionSchedule
from roadtell.road.tracking.tracker import MAX_TRACKS, Tracker


def found(xyxy, kind=CAR, confidence=0.99):
    xyxy = np.array(xyxy, float).reshape(-1, 4)
    return Boxes(xyxy, np.full(len(xyxy), kind), np.full(len(xyxy), confidence), np.zeros(len(xyxy), int))


def texture(seed, width, height):
    noise = np.random.default_rng(seed).integers(0, 255, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize(("dx", "growth"), [(8, 1.0), (-10, 0.97), (3, 1.03)])
def test_flow_keeps_box_and_identity_between_rare_detections(dx, growth):
    background, paint, calls = texture(0, 640, 360), texture(1, 80, 64), []
    perception = Perception(lambda *_: calls.append(1) or found(box), 640, 360)
    for picture in range(20):
        width, height, left = round(80 * growth**picture), round(64 * growth**picture), 280 + dx * picture
        box, image = (left, 170, left + width, 170 + height), background.copy()
        image[170 : 170 + height, left : left + width] = cv2.resize(paint, (width, height))
        boxes, _ = perception.update(picture / 10, image, Calibration(640, 360).mounting)
        assert boxes.ids.tolist() == [1]
        assert ious(boxes.xyxy, found(box).xyxy)[0, 0] > 0.85
    assert len(calls) <= 10


def test_a_track_outlives_one_miss_and_not_many():
    tracker, shown = Tracker(640, 360), []
    for step, seen in enumerate([1, 1, 1, 0, 1, 0, 0, 0, 0, 1]):
        tracker.correct(found([(100, 150, 160, 200)] * seen), step / 2)
        shown.append(tracker.vehicles(step / 2).ids.tolist())
    assert shown[:5] == [[1]] * 5
    assert shown[-2:] == [[], [2]]


def test_a_person_becomes_a_vehicle_once_a_machine_shows():
    tracker = Tracker(640, 360)
    tracker.correct(found((400, 180, 470, 360), PERSON), 0)
    assert not len(tracker.vehicles(0))
    tracker.correct(found((395, 180, 470, 350), MOTORCYCLE), 0.3)
    tracker.correct(found((395, 180, 470, 300), PERSON), 0.6)
    assert tracker.vehicles(0.6).kinds.tolist() == [MOTORCYCLE]


def test_a_crowd_far_off_does_not_keep_a_near_vehicle_out():
    tracker, crowd = Tracker(640, 360), [(x, 170, x + 15, 185) for x in range(0, 600, 20)]
    tracker.correct(found(crowd), 0)
    tracker.correct(found([*crowd, (450, 190, 640, 350)]), 0.5)
    boxes = tracker.vehicles(0.5)
    assert len(boxes) == MAX_TRACKS
    assert boxes.xyxy[:, 3].max() == 350


def detection_times(seconds, **state):
    schedule = DetectionSchedule()
    state = {"unrest": 0, "entering": False, "standing": False} | state
    return [step / 10 for step in range(seconds * 10) if schedule.due(step / 10, **state)]


def test_detection_follows_the_action_within_a_budget():
    assert len(detection_times(2, entering=True)) > len(detection_times(2, unrest=0.3))
    assert len(detection_times(20, unrest=0.3)) > len(detection_times(20)) > len(detection_times(20, standing=True))
    assert len(detection_times(60, unrest=9, entering=True)) <= 60 * AVERAGE_HZ + BURST
    assert max(b - a for a, b in pairwise(detection_times(60, standing=True))) < 1.05
