import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import roadtell
from footage import encode
from roadtell import RoadtellError, UsageError
from roadtell.cli import main
from roadtell.road.kinds import CAR, KINDS, MOTORCYCLE
from roadtell.video.writer import write_video
from stories import Story, Vehicle


def save_verdicts(path, out, decide):
    """As the page does. `decide` gives an event's verdict, or its new label."""
    results = roadtell.read_results(Path(out, "events.json"))
    recordings, verdicts = {video.path: video.recording for video in results.videos}, []
    for event in results.events:
        is_label = (decision := decide(event)) not in ("confirmed", "dismissed", "undecided")
        moment = {
            key: value
            for key, value in asdict(event).items()
            if key.endswith("_s") or key in ("video", "camera", "label", "agent")
        }
        decided = {
            "verdict": "relabelled" if is_label else decision,
            "new_label": decision,
            "decided": "2026-03-15T10:00:00.000Z",
        }
        verdicts.append({"event": event.id, "recording": recordings[event.video], **moment, **decided})
    Path(path).write_text(json.dumps({"format": 1, "results": str(Path(out).resolve()), "verdicts": verdicts}))
    return path


@pytest.fixture
def reviewed(script):
    """Ten videos, each with a cut-in that is false if its score is under 0.7, and a lane change."""
    source, script.dark = encode(Path("source.mp4")), ()
    for number, score in enumerate([0.55, 0.95, 0.6, 0.9, 0.62, 0.85, 0.58, 0.88, 0.61, 0.92]):
        script.road = [(range(6, 28), "cutting", score), (range(30, 43), "lane_change", 0.6)]
        roadtell.analyze(shutil.copy(source, f"{number}.mp4"), "out", report=False)
    return lambda event: "dismissed" if event.label == "cutting" and event.confidence < 0.7 else "confirmed"


def test_tuned_thresholds_drop_the_dismissed_on_videos_that_they_were_not_tuned_on(reviewed, capsys):
    Path("downloads").mkdir()
    assert (
        main(["train", "thresholds", save_verdicts("downloads/verdicts.json", "out", reviewed), "--out", "t.toml"]) == 0
    )
    assert "On 6 kept aside by trip" in capsys.readouterr().out
    comparison = roadtell.tune("downloads/verdicts.json", "t.toml")
    assert comparison.before.false_raised == comparison.before.false > 0 and comparison.after.wrong == 0
    assert comparison.after.real_raised == comparison.after.real
    events = roadtell.rebuild("out", thresholds="t.toml", report=False).events
    assert len(events) == 15 and "dismissed" not in map(reviewed, events)


def test_verdicts_that_no_threshold_explains_change_none(reviewed):
    path = save_verdicts("v.json", "out", lambda event: "dismissed" if event.confidence > 0.9 else "confirmed")
    comparison = roadtell.tune(path, "t.toml")
    assert comparison.after == comparison.before and "no better" in str(comparison)
    assert len(roadtell.rebuild("out", thresholds="t.toml", report=False).events) == 20


def test_what_was_kept_aside_has_no_say(reviewed):
    from roadtell.training.verdicts.cases import read_cases

    aside = {case.verdict.video for case in read_cases(Path(save_verdicts("v.json", "out", reviewed)), None).aside}
    save_verdicts("v.json", "out", lambda event: "dismissed" if event.video in aside else "confirmed")
    assert roadtell.tune("v.json", "t.toml").after.false_raised == 6


def test_too_few_verdicts_moved_results_and_files_that_are_not_ours_are_refused(reviewed):
    save_verdicts("few.json", "out", lambda event: "confirmed" if event.video < "3" else "undecided")
    with pytest.raises(RoadtellError, match="6 of its verdicts can be learnt from, and it takes 8"):
        roadtell.tune("few.json", "t.toml")
    save_verdicts("v.json", "out", reviewed)
    with pytest.raises(UsageError, match="would overwrite it"):
        roadtell.tune("v.json", "0.mp4")
    with pytest.raises(RoadtellError, match="not the verdicts of a report"):
        roadtell.tune("out/events.json", "t.toml")
    Path("out").rename("moved")
    with pytest.raises(UsageError, match="give their folder as --results"):
        roadtell.tune("v.json", "t.toml")
    assert roadtell.tune("v.json", "t.toml", results="moved").taught == 14


def test_fine_tuning_learns_what_no_threshold_could_and_keeps_the_rest(tmp_path, monkeypatch):
    """The reviewer wants to hear of cars that pass, and not of motorcycles."""
    monkeypatch.chdir(tmp_path)
    write_video("blank.mp4", [np.zeros((360, 640, 3), np.uint8)] * 70, 10)
    rng, kinds = np.random.default_rng(0), {}
    for number in range(14):
        kind, faster_mps, side_m = (
            (CAR, MOTORCYCLE)[number % 2],
            rng.uniform(3, 5),
            rng.choice([-1, 1]) * rng.uniform(2.8, 3.8),
        )
        story = Story([Vehicle(lambda t, mps=faster_mps: mps * (t - 1.5), side_m, kind)])
        boxes = ((n + 1, box) for n in range(70) for box in story.boxes(n / 10).xyxy)
        Path(f"{number}.csv").write_text(
            "".join(f"{n},1,{x},{y},{x2 - x},{y2 - y},1,{KINDS[kind]}\n" for n, (x, y, x2, y2) in boxes)
        )
        kinds[shutil.copy("blank.mp4", f"{number}.mp4")] = kind
        if number < 12:
            roadtell.analyze(f"{number}.mp4", "out", tracks=f"{number}.csv", report=False)
    save_verdicts("out/verdicts.json", "out", lambda event: "confirmed" if kinds[event.video] == CAR else "dismissed")
    record = roadtell.train("agents", "out", "model").training["verdicts"]
    before, after = record["before"], record["after"]
    assert before["false_raised"] > after["false_raised"] == 0 and after["real_raised"] == before["real"] > 0
    for number, expected in ((12, ["overtaking"]), (13, [])):
        found = roadtell.analyze(f"{number}.mp4", tracks=f"{number}.csv", road_model="model").events
        assert [event.label for event in found] == expected
    assert {"overtaking", "cutting", "lane_change"} <= {
        event.label for event in roadtell.analyze(roadtell.assets.DEMO_VIDEO, road_model="model").events
    }
