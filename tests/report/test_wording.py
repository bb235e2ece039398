from dataclasses import replace

import pytest

from roadtell import Agent, Event
from roadtell.report import wording

EGO = Agent(None, "ego", None)
CUT_IN = Event("a.mp4", "road", "cutting", 1, 1.5, 2, 0.9, "warning", Agent(7, "car", (60, 55, 120, 85)), "ego")


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"evidence": {"sideways_m": 2.5}}, "A car cut in front of us from the left."),
        ({"evidence": {"sideways_m": 0.1}}, "A car cut in front of us."),
        ({"label": "overtaking", "evidence": {"offset_m": 3}}, "A car overtook us on the right."),
        ({"label": "overtaking", "target": 4, "evidence": {"offset_m": 3}}, "A car overtook another vehicle."),
        (
            {"label": "lane_change", "agent": EGO, "evidence": {"sideways_m": -3}},
            "Our vehicle changed lane to the left.",
        ),
        ({"evidence": {"gap_m": 4.2, "headway_s": 0.4}}, "A car cut in front of us, 4 m (0.4 s) ahead."),
        (
            {"label": "near_collision", "evidence": {"ttc_s": 1.2}},
            "A car came close to colliding with us, with 1.2 s to spare.",
        ),
        ({"label": "hard_braking"}, "A car: hard braking."),
        ({"label": "phone_call", "agent": None}, "Phone call."),
    ],
)
def test_a_sentence_says_only_what_the_evidence_shows(changes, sentence):
    assert wording.sentence(replace(CUT_IN, **changes)) == sentence


def test_evidence_is_rounded_and_its_signs_are_put_in_words():
    evidence = {"gap_m": 16.54, "gap_sigma_m": 2.04, "offset_m": -1.26, "closing_mps": -2, "ego_speed_kmh": 63, "x": 1}
    values = [value for _, value in wording.evidence(replace(CUT_IN, evidence=evidence))]
    assert values == ["17 ± 2.0 m", "1.3 m left", "7 km/h, parting", "65 km/h", "1.0"]


def test_times_read_as_on_a_player():
    assert [wording.clock(5), wording.clock(59.97, 1), wording.clock(3725.3, 1)] == ["0:05", "1:00.0", "1:02:05.3"]
