import csv
import json
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import roadtell
from footage import cut_off, encode
from roadtell import RoadtellError, UsageError, read_results


@pytest.fixture(autouse=True)
def drive(script):
    return encode(Path("a.mp4"))


def copy(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy("a.mp4", name)


def rows(path):
    return list(csv.reader(Path(path).read_text(encoding="utf-8").splitlines()))


def write_tracks(frames, path="t.csv"):
    Path(path).write_text("".join(f"{frame},4,{frame},50,30,20\n" for frame in frames))
    return path


def test_events_json_keeps_the_contract_and_equals_what_python_gets():
    results = roadtell.analyze("a.mp4", "out", traffic="left")
    document = json.loads(Path("out/events.json").read_text())
    assert document["format"] == 1
    assert document["videos"] == [
        {
            "path": "a.mp4",
            "camera": "road",
            "duration_s": 2.0,
            "width": 160,
            "height": 96,
            "status": "ok",
            "message": None,
            "scores": "scores/a.csv",
            "tracks": "tracks/a.csv",
            "traffic": "left",
            "camera_height_m": 1.3,
            "unknown": [{"start_s": 1.5, "end_s": 2.0, "reason": "too dark"}],
            "standing": [],
            "partner": None,
            "recording": results.videos[0].recording,
            "trip": results.trips[0].id,
            "trip_s": 0.0,
            "steps": results.videos[0].steps,
            **dict.fromkeys(["started", "driver", "vehicle", "gps"]),
        }
    ]
    assert document["events"][0] == {
        "video": "a.mp4",
        "camera": "road",
        "label": "cutting",
        "start_s": 0.0,
        "peak_s": 0.3,
        "end_s": 0.9,
        "confidence": 0.93,
        "severity": "warning",
        "agent": {"id": 7, "kind": "car", "box_xyxy": [60, 55, 120, 85]},
        "target": "ego",
        "evidence": {
            "ego_speed_kmh": 36.0,
            "gap_m": 6.5,
            "gap_sigma_m": 0.7,
            "offset_m": 1.0,
            "closing_mps": 0.0,
            "headway_s": 0.7,
            "sideways_m": -1.9,
        },
        "raised_s": 0.3,
        "influences": [],
        "id": results.events[0].id,
        **dict.fromkeys(["meaning", "driver", "severity_alone", "severity_reason", "time", "position"]),
    }
    assert document["events"][1]["agent"] == {"id": None, "kind": "ego", "box_xyxy": None}
    assert read_results("out/events.json") == results


def test_tables_have_a_row_a_step_and_empty_cells_where_nothing_could_be_judged():
    roadtell.analyze("a.mp4", "out")
    scores = rows("out/scores/a.csv")
    assert (scores[0], scores[3]) == (["time_s", "cutting", "lane_change"], ["0.2", "0.93", "0.0"])
    assert (len(scores), scores[-1]) == (21, ["1.9", "", ""])
    header, ego, car = rows("out/tracks/a.csv")[:3]
    assert (ego[:4], car[:4], car[header.index("offset_m")]) == (
        ["0.0", "ego", "ego", ""],
        ["0.0", "7", "car", "60.0"],
        "1.9",
    )


def test_events_csv_defuses_formulas_and_leaves_negative_numbers_alone():
    roadtell.analyze(copy("=1+1.mp4"), "out")
    first = dict(zip(*rows("out/events.csv")[:2], strict=True))
    assert (first["video"], first["sideways_m"], first["box_left"], first["ttc_s"]) == ("'=1+1.mp4", "-1.9", "60", "")


def test_without_an_output_folder_nothing_is_written(drive):
    assert len(roadtell.analyze(drive).events) == 2
    assert list(Path().iterdir()) == [drive]


def test_a_card_is_walked_once_and_same_names_are_kept_apart(script):
    for name in ("front/x.mp4", "rear/X.MP4", "front/._x.mp4", ".Trashes/y.mp4", "front/x.gpx"):
        copy(f"card/{name}")
    results = roadtell.analyze(["card", "./card/front/x.mp4"], "out")
    assert [(video.path, video.scores) for video in results.videos] == [
        ("card/front/x.mp4", "scores/x.csv"),
        ("card/rear/X.MP4", "scores/X-2.csv"),
    ]
    assert script.loads == [(None, None, True, "cpu")]


def test_bad_inputs_do_not_stop_the_others(script):
    Path("nothing").mkdir()
    script.faults["crash.mp4"] = ZeroDivisionError()
    inputs = ["missing.mp4", "nothing", copy("crash.mp4"), cut_off(encode(Path("cut.mkv"), 240)), "a.mp4"]
    results = roadtell.analyze(inputs, "out")
    assert [video.status for video in results.videos] == ["failed", "failed", "failed", "partial", "ok"]
    assert all(video.message.startswith(f"{video.path}: ") for video in results.videos[:4])
    assert {event.video for event in results.events} == {"cut.mkv", "a.mp4"}
    assert sorted(path.name for path in Path("out/scores").iterdir()) == ["a.csv", "cut.csv"]


def test_models_load_only_for_a_video_that_opens_and_their_failure_ends_the_run(script):
    script.faults["load"] = RoadtellError("no such model")
    assert not roadtell.analyze("missing.mp4").ok
    with pytest.raises(RoadtellError, match="no such model"):
        roadtell.analyze(["a.mp4", copy("b.mp4")])
    assert len(script.loads) == 1


def test_a_later_run_adds_to_the_folder_and_replaces_only_its_own_videos():
    roadtell.analyze(["a.mp4", copy("b.mp4")], "out")
    Path("b.mp4").unlink()
    latest = roadtell.analyze([copy("other/b.mp4"), "./a.mp4"], "out")
    saved = read_results("out/events.json")
    assert [video.path for video in latest.videos] == ["other/b.mp4", "./a.mp4"]
    assert {video.path: video.scores for video in saved.videos} == {
        "./a.mp4": "scores/a.csv",
        "b.mp4": "scores/b.csv",
        "other/b.mp4": "scores/b-2.csv",
    }
    assert len(saved.events) == len(rows("out/events.csv")) - 1 == 6
    assert Path("out/report.html").read_text(encoding="utf-8").count("data:image/jpeg") == 6


def test_rerunning_without_the_card_keeps_its_results():
    first = roadtell.analyze(copy("card/b.mp4"), "out")
    Path("card/b.mp4").unlink()
    assert not roadtell.analyze("card/b.mp4", "out").ok
    assert read_results("out/events.json") == first


def test_a_report_fetches_the_clips_that_an_earlier_run_left_out():
    roadtell.analyze(["a.mp4", copy("gone.mp4")], "out", report=False)
    assert not Path("out/report.html").exists()
    Path("gone.mp4").unlink()
    roadtell.analyze(copy("b.mp4"), "out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert (page.count("data:image/jpeg"), page.count('"clip":null')) == (4, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 2}', "format 2.*reads format 1"), ("[1]", "not an events.json"), ("{", "not an events.json")],
)
def test_an_events_file_that_cannot_be_kept_is_not_overwritten(script, content, message):
    Path("events.json").write_text(content)
    with pytest.raises(UsageError, match=message):
        roadtell.analyze("a.mp4", ".")
    assert (Path("events.json").read_text(), script.loads) == (content, [])


def test_an_unusable_output_folder_fails_before_the_work(script):
    with pytest.raises(UsageError, match="output folder"):
        roadtell.analyze("a.mp4", "a.mp4/out")
    with FileLock(".lock"), pytest.raises(UsageError, match="another run"):
        roadtell.analyze("a.mp4", ".")
    assert not script.loads


def test_inputs_inside_the_output_folder_are_not_written_to():
    Path("tracks").mkdir()
    before = Path(write_tracks(range(1, 61), "tracks/a.csv")).read_text()
    assert roadtell.analyze("a.mp4", ".", tracks="tracks/a.csv").videos[0].tracks == "tracks/a-2.csv"
    assert Path("tracks/a.csv").read_text() == before
    with pytest.raises(UsageError, match="would be overwritten"):
        roadtell.analyze("a.mp4", ".", tracks=write_tracks([1], "events.csv"))


def test_with_tracks_an_unreadable_second_video_fails_alone():
    Path("cabin.mp4").write_bytes(b"broken")
    results = roadtell.analyze(["cabin.mp4", "a.mp4"], tracks=write_tracks(range(1, 61)))
    assert [video.status for video in results.videos] == ["failed", "ok"]


@pytest.mark.parametrize("frames", [range(1, 61), range(2, 61, 3), range(1, 62, 10)])
def test_given_boxes_reach_each_analysed_picture_even_from_every_nth(script, frames):
    roadtell.analyze("a.mp4", tracks=write_tracks(frames))
    assert [script.boxes[index].xyxy[0, 0] for index in range(3, 58, 3)] == pytest.approx(range(4, 59, 3))
    assert script.loads == [(None, None, False, "cpu")]


def test_a_vehicle_is_not_invented_where_the_file_has_none(script):
    roadtell.analyze("a.mp4", tracks=write_tracks([*range(1, 11), *range(31, 61)]))
    assert [index for index, boxes in script.boxes.items() if not len(boxes)] == list(range(12, 30, 3))


@pytest.mark.parametrize(
    ("frames", "status", "message"),
    [
        (range(1, 100), "ok", "past the end"),
        (range(1, 20), "ok", "taken to show no vehicles"),
        (range(1, 300), "ok", "outside the 160x96 picture"),
        (range(100, 120), "failed", "none of its boxes"),
    ],
)
def test_tracks_that_do_not_fit_the_video_are_pointed_out(caplog, frames, status, message):
    [video] = roadtell.analyze("a.mp4", tracks=write_tracks(frames)).videos
    assert video.status == status
    assert message in video.message and message in caplog.text
