"""Activities in words, and scoring them against a driver's own neutral margins. No model runs."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell import RoadtellError, UsageError
from roadtell.cabin.activities import Look, read_activities
from roadtell.cabin.described import DescribedModel
from roadtell.cabin.encoder import View
from roadtell.cabin.labels import STATE_FARM
from roadtell.cabin.neutral import Neutral

PHONE = Look("phone", ["a phone"], lead=2, neutral=[-0.5, 0.5])
LEANING = Look("leaning", ["leaning"], lead=1.5, gain=3, neutral=[])


def verdicts(margins, looks=(PHONE, LEANING)):
    """For each step, the first letter of what leads."""
    neutral, said = Neutral(looks), ""
    for step in np.array(margins, float):
        neutral.learn(step)
        odds = neutral.odds(step)
        said += looks[odds.argmax()].label[0] if odds.max() > 1 else "d"
    return said


@pytest.mark.parametrize("posture", [-6, 0, 9])
def test_a_posture_is_judged_against_the_drivers_own(posture):
    assert verdicts([(0, posture)] * 6 + [(0, posture + 3)] * 20 + [(0, posture)] * 2) == "d" * 6 + "l" * 20 + "dd"


def test_a_phone_that_is_never_put_down_is_never_learnt_as_neutral():
    assert set(verdicts([(4, 0)] * 1200)) == {"p"}


def test_a_driver_who_never_holds_one_is_not_accused_for_having_looked_even_less_like_it():
    assert set(verdicts([(-5, 0)] * 20 + [(1, 0)] * 20)) == {"d"}


def test_the_posture_of_a_phone_call_is_not_taken_for_the_drivers_own():
    assert verdicts([(5, -3)] * 20 + [(0, 0)] * 4) == "p" * 20 + "dddd"


def test_one_odd_picture_at_the_start_does_not_make_all_the_rest_an_activity():
    assert set(verdicts([(0, -2)] + [(0, 0)] * 20)) == {"d"}


def test_a_start_in_an_odd_posture_is_put_right():
    assert verdicts([(0, 3)] * 4 + [(0, 0)] * 20 + [(0, 3)] * 4)[-5:] == "dllll"


def test_a_lasting_change_of_light_stops_being_an_activity():
    assert set(verdicts([(0, 0)] * 400 + [(0, 2)] * 200)[-80:]) == {"d"}


def test_a_look_does_not_serve_a_camera_that_always_sees_it():
    facing = Look("facing", ["facing"], neutral=[], serves_below=2)
    assert [verdicts([(at,)] * 6 + [(at + 3,)], [facing])[-1] for at in (0, 4)] == ["f", "d"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.floats(-50, 50), st.floats(-50, 50)), min_size=1, max_size=30))
def test_any_margins_give_finite_odds(margins):
    neutral = Neutral([PHONE, LEANING])
    for step in np.array(margins):
        neutral.learn(step)
        assert np.isfinite(neutral.odds(step)).all()


def test_a_closer_view_is_paid_for_only_in_doubt_and_settles_it():
    model, asked = DescribedModel(), []
    model._looks, model.labels = [PHONE, LEANING], ("driving", "phone", "leaning")
    model._directions = np.eye(2)
    score = model.scorer()

    def leader(margin, closer):
        view = View(np.array([margin, 0]), None, lambda: asked.append(margin) or View(np.array([closer, 9]), None))
        return [model.labels[score(view).argmax()] for _ in range(2)][-1]

    assert [leader(*one) for one in [(-2, 9), (-2, 9), (6, -9), (1.2, 5), (1.8, -1)]] == [
        *("driving", "driving", "phone", "phone", "driving")
    ]
    assert asked == [1.2, 1.8]


def test_the_first_run_labels_are_the_documented_ones():
    assert set(DescribedModel().labels) == {*STATE_FARM.values(), "eating", "smoking", "unknown"}


def test_words_add_an_activity_or_take_the_place_of_one():
    model = DescribedModel(activities=["Reading a map!", "Smoking = holding a pipe"])
    assert read_activities("Cafe\u0301 break").own[0].label == "caf\u00e9_break"
    assert model.labels[-3:] == ("reading_a_map", "smoking", "unknown") and model.labels.count("smoking") == 1
    assert [look.like for look in read_activities("smoking=holding a pipe").looks if look.label == "smoking"] == [
        ["holding a pipe"]
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_sets_every_key(tmp_path, encoding):
    keys = 'label = "Map"', 'like = "a map"', "neutral = [-inf, 1]", "eyes_off_road = true", "threshold = 0.8"
    text = "\r\n".join(["[[activity]]", *keys])
    (path := tmp_path / "mine.TOML").write_bytes(text.encode(encoding))
    model = DescribedModel(activities=[str(path)])
    assert (model.labels[-2], model.thresholds[-2], model.eyes_off) == ("map", 0.8, {"map"})
    assert read_activities(path).own[0].neutral == [-math.inf, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold"),
        ("label = 1 1", "not TOML"),
        ("[activity]\nlabel='a'\nlike='b'", "must hold"),
        ("activity = [1]", "activity 1: it needs a label"),
        ("[[activity]]\nlabel='a'", "what it looks like"),
        ("[[activity]]\nlabel='a'\nlike='b'\nleed=1", "'leed' is not known"),
        ("[[activity]]\nlabel='a'\nlike=[]", "lists of phrases"),
        ("[[activity]]\nlabel='a'\nlike='b'\nunlike='b'", "the same"),
        ("[[activity]]\nlabel='unknown'\nlike='b'", "a meaning of its own"),
        ("[[activity]]\nlabel='a'\nlike='b'\ngain='2'", "must be numbers"),
        ("[[activity]]\nlabel='a'\nlike='b'\nlead=nan", "must be numbers"),
        ("[[activity]]\nlabel='a'\nlike='b'\nthreshold=50", "at most 1"),
        ("[[activity]]\nlabel='a'\nlike='b'\nneutral=[2, 1]", "the least and the most"),
        pytest.param("a = " + "[" * 5000, "not TOML", id="nested"),
        pytest.param("#" * 200_000, "at most 100 kB", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(RoadtellError, match=rf"a\.toml.*{message}"):
        read_activities(tmp_path / "a.toml")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(max_size=300).filter(lambda text: not text.casefold().endswith(".toml")))
def test_any_words_give_a_plain_label_or_a_usage_error(text):
    try:
        (look,) = read_activities(text).own
    except UsageError as error:
        assert "--activity" in str(error)
    else:
        assert look.label.replace("_", "").isalnum() and look.like[0] in text
