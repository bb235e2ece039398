"""An output folder over time: reruns, reused cards, kills, full disks and other thresholds."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import roadtell
from cards import blackvue
from footage import encode
from roadtell import UsageError, read_results
from roadtell.cli import main


@pytest.fixture(autouse=True)
def card(script):
    script.road, script.dark = [(range(40, 80), "cutting", 0.9), (range(140, 170), "lane_change", 0.6)], ()
    return [blackvue("card", start_s, 2) for start_s in (0, 2, 4)]


def files(folder):
    return {
        path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"
    }


def test_a_rerun_measures_nothing_loads_nothing_and_writes_nothing(script):
    inputs = files("card")
    first = roadtell.analyze("card", "out", export="vtt,mot")
    written, script.loads, script.measured = files("out"), [], []
    assert roadtell.analyze("card", "out", export="vtt,mot") == first
    assert (script.loads, script.measured, files("out"), files("card")) == ([], [], written, inputs)


def test_only_new_files_and_other_settings_are_measured(script, card):
    roadtell.analyze("card", "out", report=False)
    script.measured.clear()
    os.utime(card[0], (1e9, 1e9))  # as when a card is mounted in another time zone
    new = blackvue("card", 6, 2)
    added = roadtell.analyze(Path("card").resolve(), "out", report=False)
    assert [Path(one).name for one in script.measured] == [Path(new).name]
    assert added == roadtell.analyze(Path("card").resolve())
    for options in ({"traffic": "left"}, {"traffic": "left", "road_model": "rules"}):
        script.measured.clear()
        roadtell.analyze("card", "out", report=False, **options)
        assert len(script.measured) == 4
    assert len(read_results("out/events.json").videos) == len(list(Path("out/steps").glob("*.npz"))) == 4


def test_a_card_that_has_moved_is_known_again(script):
    first = roadtell.analyze("card", "out")
    Path("card").rename("archive")
    script.measured.clear()
    again = roadtell.analyze("archive", "out")
    assert not script.measured and [one.id for one in again.events] == [one.id for one in first.events]
    assert read_results("out/events.json") == again


def test_other_footage_under_the_same_path_does_not_replace_the_earlier(script):
    first = roadtell.analyze(encode(Path("GRMN0001.MP4"), 90), "out")
    second = roadtell.analyze(encode(Path("GRMN0001.MP4"), 90, first=120), "out")
    saved = read_results("out/events.json")
    assert [one.path for one in saved.videos] == ["GRMN0001.MP4 (earlier)", "GRMN0001.MP4"]
    assert [one.id for one in saved.events] == [first.events[0].id, second.events[0].id]
    assert len(list(Path("out/clips").glob("*/*.mp4"))) == 2
    Path("GRMN0001.MP4").write_bytes(b"broken")
    assert not roadtell.analyze("GRMN0001.MP4", "out").ok
    assert len(read_results("out/events.json").events) == 2


def test_one_relative_path_from_two_working_folders_is_two_videos(monkeypatch, tmp_path):
    for number, folder in enumerate(("monday", "tuesday")):
        encode(tmp_path / folder / "a.mp4", 90, first=120 * number)
        monkeypatch.chdir(tmp_path / folder)
        roadtell.analyze("a.mp4", tmp_path / "out", report=False)
    assert [one.video for one in read_results(tmp_path / "out/events.json").events] == [
        str(tmp_path / "monday/a.mp4"),
        "a.mp4",
    ]


def test_a_file_that_has_grown_replaces_its_beginning():
    whole = encode(Path("a.ts"), 900, size=(320, 192), x264="qp=1").read_bytes()
    Path("a.ts").write_bytes(whole[: len(whole) // 188 * 9 // 10 * 188])
    assert len(whole) > 80_000
    roadtell.analyze("a.ts", "out", report=False)
    Path("a.ts").write_bytes(whole)
    roadtell.analyze("a.ts", "out", report=False)
    assert [one.duration_s for one in read_results("out/events.json").videos] == [30]


def test_results_inside_the_card_are_not_taken_for_footage():
    first = roadtell.analyze("card", "card/results", export="mp4")
    assert roadtell.analyze("card", "card/results") == first == roadtell.analyze("card", "elsewhere")
    assert len(roadtell.analyze(shutil.copytree("card", "clips", ignore=lambda *_: ["results"]), ".").videos) == 3


def test_thresholds_rebuild_the_events_with_no_video_and_stay_with_the_folder(script, capsys):
    first = roadtell.analyze("card", "out")
    clips = files("out/clips")
    shutil.move("card", "unplugged")
    Path("strict.toml").write_text("[road]\nlane_change = 0.7\n\n[severity]\ncritical_ttc_s = 2\nwarning_gap_m = 1\n")
    assert main(["rebuild", "out", "--thresholds", "strict.toml"]) == 0
    assert [one.label for one in read_results("out/events.json").events] == ["cutting"]
    script.road = [(range(10, 40), "lane_change", 0.6)]
    assert not roadtell.analyze(encode(Path("b.mp4")), "out").events
    Path("out/thresholds.toml").unlink()
    back = roadtell.rebuild("out")
    assert back.events[:2] == first.events and len(back.events) == 3
    assert files("out/clips").items() >= clips.items()
    assert all(
        path.relative_to("out").as_posix() in Path("out/report.html").read_text()
        for path in clips
        if path.suffix == ".mp4"
    )


def test_thresholds_that_someone_wrote_into_the_folder_are_not_lost_to_others():
    roadtell.analyze("card", "out", report=False)
    Path("out/thresholds.toml").write_text(mine := "[road]\ncutting = false\n")
    assert [one.label for one in roadtell.analyze("card", "out", report=False).events] == ["lane_change"]
    Path("other.toml").write_text("[policy]\nrejoin_s = 1\n")
    assert len(roadtell.rebuild("out", thresholds="other.toml", report=False).events) == 2
    assert Path("out/thresholds-earlier-1.toml").read_text() == mine


def test_a_misspelt_label_stops_the_run_before_any_work(script):
    Path("t.toml").write_text("[road]\ncuting = 0.7\n")
    with pytest.raises(
        UsageError, match=r"t.toml: in \[road\], the label 'cuting' is not known; did you mean 'cutting'"
    ):
        roadtell.analyze("card", "out", thresholds="t.toml")
    assert not script.measured and not Path("out/thresholds.toml").exists()


def test_verdicts_are_gathered_and_outlive_a_file_that_is_saved_over_them():
    results = roadtell.analyze("card", "out")

    def save(path, event, verdict, decided):
        moment = {key: getattr(event, key) for key in ("video", "camera", "label", "start_s", "peak_s", "end_s")}
        entry = {**moment, "event": event.id, "recording": "r", "agent": None, "verdict": verdict, "decided": decided}
        Path(path).write_text(json.dumps({"format": 1, "verdicts": [entry]}))

    save("download.json", results.events[0], "confirmed", "2026-03-15T10:00:00Z")
    roadtell.rebuild("out", verdicts="download.json")
    save("out/verdicts.json", results.events[1], "dismissed", "2026-03-15T11:00:00Z")
    save("out/verdicts (1).json", results.events[1], "confirmed", "2026-03-15T09:00:00Z")
    roadtell.analyze("card", "out", traffic="left")
    assert [one["verdict"] for one in json.loads(Path("out/verdicts.json").read_text())["verdicts"]] == [
        "confirmed",
        "dismissed",
    ]
    Path("out/verdicts.json").write_text("{")
    with pytest.raises(UsageError, match="not JSON"):
        roadtell.rebuild("out")
    assert Path("out/verdicts.json").read_text() == "{"


def test_an_export_follows_its_events_unless_someone_has_corrected_it(caplog):
    roadtell.analyze("card", "out", export=["vtt", "cvat"], report=False)
    first, second, third = sorted(Path("out/exports").glob("*.vtt"))
    assert "cut in" in first.read_text() and "cut in" in second.read_text() and "changed lane" in third.read_text()
    (corrected := first.with_suffix(".cvat.xml")).write_text("mine")
    Path("t.toml").write_text("[road]\ncutting = false\n")
    roadtell.rebuild("out", thresholds="t.toml", report=False)
    assert "cut in" not in first.read_text() and corrected.read_text() == "mine" and corrected.name in caplog.text


def test_lost_files_of_the_folder_are_made_again(script):
    first = roadtell.analyze("card", "out")
    shutil.rmtree("out/clips"), Path("out/events.json").unlink(), Path("out", first.videos[1].scores).unlink()
    script.measured.clear()
    assert roadtell.analyze("card", "out") == first == read_results("out/events.json")
    assert len(script.measured) == 1 and len(list(Path("out/clips").glob("*/*.mp4"))) == 2


def test_damaged_steps_are_named_and_can_be_deleted_without_losing_the_events(card):
    first = roadtell.analyze("card", "out", report=False)
    (steps := Path("out", first.videos[2].steps)).write_bytes(steps.read_bytes()[:500])
    Path("out/thresholds.toml").write_text("[policy]\nrejoin_s = 1\n")
    with pytest.raises(roadtell.RoadtellError, match=f"{steps.name}: the saved steps cannot be read"):
        roadtell.rebuild("out", report=False)
    steps.unlink()
    assert roadtell.rebuild("out", report=False).events == first.events
    assert roadtell.analyze("card", "out", report=False).videos == first.videos


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it kills forks of one process")
@pytest.mark.parametrize(
    ("mishap", "every"),
    [("kill", 4), ("full", 7), *(pytest.param(*one, marks=pytest.mark.thorough) for one in (("kill", 1), ("full", 3)))],
)
def test_after_a_kill_or_a_full_disk_at_any_point_all_is_whole_and_resumes_to_the_same_events(mishap, every):
    blackvue("card", 0, 2, "NI"), blackvue("card", 2, 2, "NI")
    tests = Path(__file__).parents[1]
    done = subprocess.run(
        [sys.executable, tests / "mishaps.py", mishap, str(every)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 30
