import re
from dataclasses import replace

import cv2
import pytest

from footage import encode, number_in
from roadtell import Agent, Event, Results, Unknown, VideoResult
from roadtell.report import wording
from roadtell.report.page import write_report
from roadtell.report.pictures import picture_path, save_pictures

VIDEO = VideoResult(path="a.mp4", camera="road", duration_s=60, width=160, height=96, status="ok")
EGO = Agent(None, "ego", None)
CUT_IN = Event("a.mp4", "road", "cutting", 1, 1.5, 2, 0.9, "warning", Agent(7, "car", (60, 55, 120, 85)), "ego")


@pytest.fixture
def page(tmp_path):
    def page(videos, events=()):
        write_report(tmp_path / "report.html", Results(videos, list(events)), {videos[0].path: tmp_path / "my #1"})
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return page


def test_events_are_ranked_with_ours_apart_and_every_mark_leads_to_one(page):
    html = page(
        [VIDEO],
        [
            replace(CUT_IN, label="overtaking", severity="info"),
            replace(CUT_IN, label="tailgating", severity="critical", agent=EGO, target=7),
            CUT_IN,
            replace(CUT_IN, label="near_collision", severity="critical"),
        ],
    )
    assert re.findall(r"<h[23]>((?:What|A car|Our vehicle ).*?)</h", html) == [
        "What other road users did",
        "A car came close to colliding with us.",
        "A car cut in front of us.",
        "A car overtook us.",
        "What our vehicle did",
        "Our vehicle followed another vehicle too closely.",
    ]
    links = set(re.findall(r'href="(.*?)"', html))
    assert sum("event" in link for link in links) == 4
    assert links <= {f"#{anchor}" for anchor in re.findall(r'id="(.*?)"', html)}
    assert not re.search(r"https?:|<script|url\(", html)


def test_what_was_not_read_or_judged_is_never_shown_as_uneventful(page):
    dark = replace(VIDEO, unknown=[Unknown(0, 60, "too dark"), Unknown(10, 20, "lens covered")])
    bad = VideoResult(path="b.mp4", camera="road", status="failed", message="b.mp4: the file is empty")
    html = page([dark, bad])
    assert "No footage could be judged" in html and "No events" not in html
    assert "Not analysed: the file is empty" in html and "Not judged, too dark" in html


def test_names_and_messages_are_escaped(page):
    name = '"><img src=x>.mp4'
    video = replace(VIDEO, path=name, message=name, unknown=[Unknown(0, 1, name)])
    assert "<img" not in page([video], [replace(CUT_IN, video=name, label=name, evidence={name: 1})])


def test_the_picture_is_from_the_peak_with_the_actor_boxed(tmp_path, monkeypatch, page):
    monkeypatch.setattr("roadtell.report.pictures._PIXELS", 160 * 96)
    monkeypatch.setattr("roadtell.report.page.EMBEDDED_PICTURES", 1)
    video = replace(VIDEO, path=str(encode(tmp_path / "a.mp4", size=(320, 192))), width=320, height=192)
    event = replace(CUT_IN, video=video.path, agent=Agent(7, "car", (120, 110, 240, 170)))
    save_pictures(tmp_path / "my #1", video, [event])
    image = cv2.imread(picture_path(tmp_path / "my #1", event), cv2.IMREAD_COLOR)
    assert number_in(image) == 45
    assert image[55, 90, 2] > 180 > image[70, 90, 2]
    sources = re.findall(r'src="(.{0,27})', page([video], [event, event]))
    assert sources == ["data:image/jpeg;base64,/9j/", 'my%20%231/00001500-7.jpg" l']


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
