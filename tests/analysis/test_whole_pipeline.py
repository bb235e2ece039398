"""The real models on real files, from a first run in an empty home folder onwards."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import av
import numpy as np
import pytest

import roadtell
from plain_install import plain_install
from roadtell.assets import DEMO_VIDEO
from roadtell.road.detection.detector import load_detector
from roadtell.video.reader import VideoReader, pictures_at
from roadtell.video.writer import write_video
from stories import STORIES

# Python imports this at start-up, in the compiling processes too. It notes each use of the network and forbids it.
WATCHER = """
import os, sys
def watch(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        with open(os.environ["NETWORK_LOG"], "a") as log:
            print(event, args, file=log)
        raise OSError("no network in this test")
sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A user who has a plain install and the detector's files, with none of the variables that hush telemetry."""
    from roadtell.road.detection.detector import DEFAULT_DETECTOR
    from roadtell.runtime.download import model_folder

    root = tmp_path_factory.mktemp("user")
    (root / "home").mkdir()
    (root / "sitecustomize.py").write_text(WATCHER)
    environment = {"HOME": str(root / "home"), "PATH": os.environ["PATH"], "PYTHONPATH": str(root)}
    environment["NETWORK_LOG"] = str(root / "network.log")
    arguments = ["analyze", str(DEMO_VIDEO), "--out", "out", "--detector", str(model_folder(DEFAULT_DETECTOR))]

    interpreter = plain_install(root / "venv")

    def python(*command):
        return subprocess.run([interpreter, *command], env=environment, cwd=root, capture_output=True, text=True)

    done = python("-m", "roadtell", *arguments)
    assert done.returncode == 0, done.stderr
    return root, python, arguments


def test_a_first_run_uses_no_network_and_leaves_only_its_cache(first_run):
    root, python, _ = first_run
    left = {path.relative_to(root / "home").parts[:2] for path in (root / "home").rglob("*") if path.is_file()}
    assert left == {(".cache", "roadtell")}
    assert not (root / "network.log").exists()
    python("-c", "import socket; socket.getaddrinfo('127.0.0.1', 9)")
    assert (root / "network.log").exists(), "the watcher would have noticed nothing"


@pytest.mark.parametrize(
    "arguments", [["train", "probe", ".", "--out", "model"], ["analyze", DEMO_VIDEO, "--out", "o", "--detector", "a/b"]]
)
def test_what_needs_torch_says_how_to_get_it(first_run, arguments):
    done = first_run[1]("-m", "roadtell", *arguments)
    assert done.returncode == 1 and '".[torch]"' in done.stderr and "Traceback" not in done.stderr


def test_a_warm_run_imports_neither_torch_nor_transformers_and_repeats_itself(first_run):
    root, python, arguments = first_run
    before = (root / "out" / "events.json").read_text()
    shutil.rmtree(root / "out")
    done = python("-c", f"import sys, roadtell.cli; roadtell.cli.main({arguments}); print(*sys.modules)")
    modules = set(done.stdout.splitlines()[-1].split())
    assert "openvino" in modules
    assert not modules & {"torch", "transformers", "nncf", "huggingface_hub"}
    assert (root / "out" / "events.json").read_text() == before


def test_the_demo_drive_is_told_as_it_was_scripted(first_run):
    events = roadtell.read_results(first_run[0] / "out" / "events.json").events
    by_label = {(event.label, event.agent.kind == "ego"): event for event in reversed(events)}
    assert set(by_label) == {("overtaking", False), ("cutting", False), ("lane_change", False), ("overtaking", True)}
    passed, cut = by_label["overtaking", False], by_label["cutting", False]
    assert (cut.agent.id, cut.target, passed.target) == (passed.agent.id, "ego", "ego")
    assert passed.peak_s < 4.4 < cut.peak_s < 6.5
    assert cut.severity == "warning" and cut.influences[0].agent == cut.agent


def test_a_monitor_ends_the_events_of_analyze_with_the_same_rankings(first_run):
    monitor = roadtell.Monitor()
    with av.open(DEMO_VIDEO) as video:
        notices = [one for frame in video.decode(video=0) for one in monitor.update(frame, frame.time)]
    ended = [one.event for one in notices + monitor.finish() if one.state == "end"]
    found = roadtell.read_results(first_run[0] / "out" / "events.json").events
    told, analysed = (sorted(repr(replace(one, id=None, video="")) for one in events) for events in (ended, found))
    assert told == analysed and len(told) > 3


def test_the_detector_finds_the_same_vehicles_on_the_gpus_path(gpu):
    ((_, image),) = pictures_at(DEMO_VIDEO, [5.0], 640 * 360)
    on_gpu, on_cpu = (load_detector(device=device)(image) for device in ("cuda", "cpu"))
    sure = on_cpu.xyxy[on_cpu.confidence > 0.9]
    assert len(sure) and np.abs(sure[:, None] - on_gpu.xyxy).max(2).min(1).max() < 6  # pixels; the CPU is in INT8


@pytest.mark.thorough
def test_the_demo_cut_in_two_during_its_cut_in_is_told_as_it_is_whole_by_two_workers(tmp_path):
    with VideoReader(DEMO_VIDEO) as video:
        pictures = [frame.image for frame in video.frames(10, 640 * 360)][:90]
    write_video(tmp_path / "whole.mp4", pictures, 10, crf=0)
    write_video(tmp_path / "card/20260314_081500_NF.mp4", pictures[:46], 10, crf=0)
    write_video(tmp_path / "card/20260314_081504_NF.mp4", pictures[40:], 10, crf=0)
    whole, card = (roadtell.analyze(tmp_path / name, camera="road", workers=2) for name in ("whole.mp4", "card"))
    assert card.videos[1].trip_s == 4 and len(card.events) == len(whole.events) == 3
    for one, other in zip(whole.events, card.events, strict=True):
        at_s = 4 * (other.video == card.videos[1].path)
        assert (one.label, one.severity, one.agent.box_xyxy) == (other.label, other.severity, other.agent.box_xyxy)
        assert one.influences[0].agent.box_xyxy == other.influences[0].agent.box_xyxy
        assert (one.start_s, one.end_s) == pytest.approx((other.start_s + at_s, other.end_s + at_s), abs=0.21)


def test_scores_use_nothing_that_comes_later(tmp_path):
    with VideoReader(DEMO_VIDEO) as video:
        pictures = [frame.image for frame in video.frames(10, 640 * 360)][:70]
    tables = []
    for name, rest in (("whole", pictures[50:]), ("changed", pictures[:20])):
        write_video(tmp_path / f"{name}.mp4", pictures[:50] + rest, 10, crf=0)
        roadtell.analyze(tmp_path / f"{name}.mp4", tmp_path / "out", report=False)
        tables.append(np.loadtxt(tmp_path / "out" / "scores" / f"{name}.csv", delimiter=",", skiprows=1))
    assert np.array_equal(tables[0][:25], tables[1][:25])
    assert not np.array_equal(tables[0][25:], tables[1][25:])


def test_darkness_is_unknown_and_not_safe(tmp_path):
    with VideoReader(DEMO_VIDEO) as video:
        pictures = [frame.image // (40 if 1 <= frame.time_s < 3 else 1) for frame in video.frames(10, 320 * 180)][:40]
    write_video(tmp_path / "tunnel.mp4", pictures, 10)
    (video,) = roadtell.analyze(tmp_path / "tunnel.mp4", tmp_path / "out").videos
    assert [(u.start_s, u.end_s, u.reason) for u in video.unknown] == [(1.0, 2.9, "too dark")]
    assert "2.0,,,,,,," in (tmp_path / "out" / video.scores).read_text().splitlines()


@pytest.mark.parametrize("size", [(1280, 720), (320, 180)])
def test_given_tracks_need_no_detector_and_no_readable_picture(tmp_path, size):
    story, scale = replace(STORIES["a car passes us"][0], seconds=7), size[0] / 640
    write_video(tmp_path / "blank.mp4", [np.zeros((size[1], size[0], 3), np.uint8)] * 70, 10)
    rows = [(n + 1, 42, *box[:2], *(box[2:] - box[:2])) for n in range(70) for box in story.boxes(n / 10).xyxy * scale]
    np.savetxt(tmp_path / "tracks.csv", rows, "%g", ",")
    results = roadtell.analyze(tmp_path / "blank.mp4", tracks=tmp_path / "tracks.csv", detector="unused")
    assert results.videos[0].unknown == [roadtell.Unknown(0, 7, "own speed unknown")]
    (event,) = results.events
    assert (event.label, event.agent.id) == ("overtaking", 42)
    np.testing.assert_allclose(event.agent.box_xyxy, story.boxes(event.peak_s).xyxy[0] * scale, atol=1)


@pytest.mark.parametrize(("size", "fps"), [((16, 16), 30), ((360, 640), 10), ((1600, 100), 10), ((320, 180), 3)])
def test_any_shape_and_rate_of_video_is_analysed(tmp_path, size, fps):
    rng = np.random.default_rng(0)
    write_video(tmp_path / "odd.mp4", (rng.integers(0, 255, (*size[::-1], 3), np.uint8) for _ in range(8)), fps)
    results = roadtell.analyze(tmp_path / "odd.mp4")
    assert (results.ok, results.events) == (True, [])


def test_a_time_lapse_cannot_be_judged(tmp_path):
    with VideoReader(DEMO_VIDEO) as video:
        write_video(tmp_path / "lapse.mp4", [frame.image for frame in video.frames(0.25)], 0.25)
    (video,) = roadtell.analyze(tmp_path / "lapse.mp4").videos
    assert video.unknown_s == video.duration_s


@pytest.mark.parametrize(
    ("clip", "expected"),
    [
        ("lorry_merge_by_day", {"overtaking", "lane_change"}),
        ("taiwan_scooter_at_dusk", {"overtaking"}),
        ("taiwan_ego_turns", set()),
        ("taiwan_standing", set()),
    ],
)
def test_real_clips(shared_data, tmp_path, clip, expected):
    roadtell.analyze(shared_data / "road" / "clips" / f"{clip}.mp4", tmp_path)
    found = {event["label"] for event in json.loads((tmp_path / "events.json").read_text())["events"]}
    assert expected <= found
    assert expected or not found
