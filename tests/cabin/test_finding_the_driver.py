"""Drawn cabins, in which a red block is a person, and a green bar under one is a steering wheel."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.cabin.changes import Changes
from roadtell.cabin.driver import NO_CABIN, NO_DRIVER, DriverFinder
from roadtell.cabin.encoder import fitted
from roadtell.cabin.seats import Seats, crop_box, cut

LEFT, RIGHT = (20, 30, 140, 170), (180, 30, 300, 170)


def cabin(*people, wheel=None, seed=0, is_cabin=True):
    image = cv2.resize(np.random.default_rng(seed).integers(20, 120, (9, 16, 1), np.uint8).repeat(3, 2), (320, 180))
    image[..., 0] = image[..., 0] if is_cabin else 255
    for left, top, right, bottom in people:
        image[top:bottom, left:right] = (0, 150, 255)
    if wheel:
        image[wheel[3] - 20 : wheel[3] - 10, wheel[0] + 20 : wheel[2] - 20] = (0, 255, 255)
    return image


class Eyes:
    """The detector and SigLIP."""

    def __init__(self):
        self.looks, self.is_blind = 0, False

    def detect(self, image):
        self.looks += 1
        stats = cv2.connectedComponentsWithStats((image[..., 2] > 200).astype(np.uint8))[2][1:, :4].astype(float)
        return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:]])[: 0 if self.is_blind else None]

    def fits(self, image):
        people = (image[..., 2] > 200).mean()
        return {"occupied": 14 if people > 0.1 else 7, "empty": 9, "road": 3, "other": 20 * (image[..., 0] > 200).any()}

    def driver_log_odds(self, image):
        return 4.0 * (image[..., 1] > 200).any()


def watch(pictures, **options):
    eyes = Eyes()
    finder = DriverFinder(Seats(eyes.detect, eyes, **options))
    seen = []
    for step, picture in enumerate(pictures):
        finder.update(step / 2, picture)
        seen.append(finder.absence or ("left" if finder.crop[::2].mean() < 160 else "right"))
    return SimpleNamespace(seen=seen, finder=finder, eyes=eyes)


@pytest.mark.parametrize(
    ("wheel", "options", "expected"),
    [
        (LEFT, {}, "left"),
        (RIGHT, {"likely_side": "left"}, "right"),
        (None, {}, "right"),
        (None, {"likely_side": "left"}, "left"),
        (RIGHT, {"side": "left"}, "left"),
    ],
)
def test_the_driver_is_told_from_a_passenger_who_is_then_cropped_out(wheel, options, expected):
    run = watch([cabin(LEFT, RIGHT, wheel=wheel)], **options)
    left, _, right, _ = run.finder.crop
    assert run.seen == [expected] and (right <= RIGHT[0] if expected == "left" else left >= LEFT[2])
    assert run.finder.chosen_among[0] == 2


def test_a_passenger_does_not_stand_in_for_a_driver_who_has_left():
    both, alone = cabin(LEFT, RIGHT), cabin(LEFT)
    assert watch([both] * 4 + [alone] * 30 + [both] * 8).seen[:34] == ["right"] * 4 + [NO_DRIVER] * 30
    assert watch([both] * 4 + [alone] * 30 + [both] * 8).seen[-1] == "right"
    assert watch([alone], side="right").seen == [NO_DRIVER]


def test_a_passenger_who_got_in_first_gives_way_to_the_driver():
    assert watch([cabin(LEFT)] * 4 + [cabin(LEFT, RIGHT, wheel=RIGHT)] * 42).seen[-1] == "right"


def test_legs_in_the_back_and_people_outside_are_no_passengers():
    run = watch([cabin(RIGHT, (0, 100, 120, 180), (150, 20, 165, 60))])
    assert run.seen == ["right"] and run.finder.chosen_among is None


def test_someone_much_smaller_never_takes_the_drivers_place():
    small = (20, 30, 65, 170)
    run = watch([cabin(RIGHT)] * 3 + [cabin(small, RIGHT, wheel=(0, 30, 85, 170))] * 50, likely_side="left")
    assert set(run.seen) == {"right"} and run.finder.chosen_among is None


def test_an_empty_seat_and_another_place_are_told_apart_and_noticed_at_once():
    pictures = [cabin()] * 3 + [cabin(RIGHT)] * 7 + [cabin()] * 4 + [cabin(RIGHT, seed=1, is_cabin=False)] * 4
    assert watch(pictures).seen == [NO_DRIVER] * 3 + ["right"] * 7 + [NO_DRIVER] * 4 + [NO_CABIN] * 4


def test_a_coat_that_the_detector_takes_for_the_driver_is_found_out():
    run = watch([cabin(RIGHT)])
    run.eyes.fits = run.eyes.fits_of = lambda _: {"occupied": 7, "empty": 9, "road": 3, "other": 0}
    run.finder.check(1, cabin(RIGHT), None)
    assert run.finder.absence == NO_DRIVER


def test_a_driver_whom_the_detector_misses_is_judged_on_the_whole_picture():
    eyes = Eyes()
    eyes.is_blind = True
    finder = DriverFinder(Seats(eyes.detect, eyes))
    finder.update(0, cabin(RIGHT))
    assert finder.absence is None and finder.crop.tolist() == [0, 0, 320, 180]


def test_a_fidgeting_driver_costs_few_detections_and_does_not_move_the_crop():
    shifts = np.random.default_rng(0).integers(-6, 7, 120)
    run = watch(cabin(np.array(RIGHT) + shift) for shift in shifts)
    assert set(run.seen) == {"right"} and run.eyes.looks <= 15 and run.finder.cameras == 1
    assert watch([cabin(RIGHT)] * 120).eyes.looks == 1


boxes = st.tuples(st.integers(0, 300), st.integers(0, 160), st.integers(8, 320), st.integers(8, 180)).map(
    lambda one: (one[0], one[1], min(one[0] + one[2], 320), min(one[1] + one[3], 180))
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(boxes, st.lists(boxes, max_size=3))
def test_a_crop_is_inside_the_picture_and_has_all_of_its_driver_whoever_else_is_seen(driver, others):
    image = cabin()
    left, top, right, bottom = crop = crop_box(np.array(driver, float), np.array(others, float).reshape(-1, 4), image)
    assert 0 <= left <= driver[0] < driver[2] <= right <= 320 and 0 <= top <= driver[1] < driver[3] <= bottom <= 180
    assert fitted(cut(image, crop)).shape == (224, 224, 3)


def test_levels_undo_a_loss_of_contrast():
    image = cabin(RIGHT)[..., 1:2].repeat(3, 2)
    assert np.abs(fitted(image).astype(int) - fitted((image * 0.5 + 60).astype(np.uint8))).mean() < 3


def due(pictures, wait_s=1.0):
    changes = Changes()
    return "".join("x" if changes.is_due(step / 2, one, wait_s) else "." for step, one in enumerate(pictures))


def with_patch(level, box, seed=0):
    image = cv2.resize(cabin(), (224, 224)) + np.random.default_rng(seed).integers(0, 4, (224, 224, 3), np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = level
    return image


def test_noise_is_never_scored_a_hand_at_once_and_a_slight_change_within_a_second():
    hand, finger = (100, 100, 150, 170), (100, 100, 112, 112)
    assert due([with_patch(0, hand, seed) for seed in range(8)], wait_s=0) == "x......."
    assert due([with_patch(0, hand), with_patch(255, hand), with_patch(255, hand)]) == "xx."
    assert due([with_patch(0, finger)] + [with_patch(255, finger)] * 3) == "x.x."
    assert due([with_patch(0, finger), with_patch(255, finger)], wait_s=0) == "xx"


def test_scenery_in_a_window_is_soon_no_reason_to_score_every_picture():
    levels = np.random.default_rng(0).integers(100, 256, 60)
    assert due([with_patch(level, (0, 0, 224, 60)) for level in levels])[20:].count("x") <= 22
