"""`roadtell watch` on files, pipes and real servers on loopback, with scripted monitors."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
import pytest

import roadtell
from footage import cut_off, encode, numbered
from roadtell.cli import main
from roadtell.live.watching import watch
from roadtell.video.pacing import Pace
from roadtell.video.reader import VideoReader
from servers import PASSWORD, free_port, rtsp_camera, wait_until

PROGRAM = """
import sys, pytest, roadtell.cli, scripted_monitor
script = scripted_monitor.Script()
script.road, script.dark = [(range(6, 1000), "cutting", 0.9)], ()
script.install(pytest.MonkeyPatch().setattr)
sys.exit(roadtell.cli.main(sys.argv[1:]))
"""


@pytest.fixture(autouse=True)
def patient(monkeypatch, caplog):
    """Other tests may be keeping both cores busy."""
    monkeypatch.setattr("roadtell.live.lookout._MAX_WAIT_S", 5)
    monkeypatch.setattr("roadtell.video.feed._MAX_WAIT_S", 5)
    caplog.set_level("INFO")


@contextmanager
def watching(*sources, **options):
    lines, stopping = [], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(watch, sources, lines.append, stopping=stopping, **options)
        try:
            yield lines
        finally:
            stopping.set()
            future.result()


@contextmanager
def http_camera(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            answer(self)

        def log_message(self, *_):
            pass

    asked = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}", asked
        server.shutdown()


def send(handler, content, status=200):
    handler.send_response(status)
    handler.send_header("Content-Length", str(len(content)))
    handler.end_headers()
    handler.wfile.write(content)


def states(lines):
    return [(line["state"], line["label"]) for line in lines]


def test_a_file_plays_at_its_own_speed_and_ends_the_events_of_analyze(script, capsys):
    video, began_s = encode("20260314_081500_NF.mp4", 75), time.monotonic()
    assert main(["watch", video]) == 0
    assert time.monotonic() - began_s > 2.4
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert states(lines) == [(state, label) for state in ("start", "end") for label in ("cutting", "lane_change")]
    keys = "video", "camera", "label", "start_s", "peak_s", "end_s", "severity", "evidence", "time"
    found = roadtell.analyze(video).events
    assert [[line[key] for key in keys] for line in lines[2:]] == [[getattr(one, key) for key in keys] for one in found]


@pytest.mark.parametrize("slow", ["models", "decoder"])
def test_a_watch_that_falls_behind_drops_frames_and_says_so_and_its_delay_stays(script, monkeypatch, caplog, slow):
    monkeypatch.setattr("roadtell.live.lookout._MAX_WAIT_S", 0.3)
    monkeypatch.setattr("roadtell.video.feed._MAX_WAIT_S", 0.8)
    if slow == "models":
        script.takes_s = 0.3
    else:
        monkeypatch.setattr("roadtell.video.losses.Losses.see_picture", lambda _: time.sleep(0.1))
    tally = watch([encode("road.mp4", 120)], print).tallies["road"]  # with none dropped, the last would be 8 s late
    assert 10 < tally.dropped <= 41 - tally.delays.total() and tally.delay_s(1) < 2.5
    assert "to keep up" in caplog.text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_open_events_and_saves_them_though_the_pipe_is_silent(tmp_path, number):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", PROGRAM, "watch", "-", "--save", tmp_path / "out"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as program:
        program.stdin.write(encode(tmp_path / "a.ts", 60).read_bytes())
        program.stdin.flush()
        first = json.loads(program.stdout.readline())
        os.killpg(program.pid, number)
        lines, complained = [first, *map(json.loads, program.stdout)], program.stderr.read().decode()
        assert program.wait() == 0 and "Traceback" not in complained
    assert states(lines) == [("start", "cutting"), ("end", "cutting")] and lines[0]["id"] == lines[1]["id"]
    assert [one.label for one in roadtell.read_results(tmp_path / "out" / "events.json").events] == ["cutting"]
    assert not list(tmp_path.glob("roadtell-*"))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.h264"])
def test_a_recording_poured_into_a_pipe_loses_no_frame(script, name):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[Path(encode(name, 45)).read_bytes()], daemon=True).start()
    watched = watch(["pipe"], (lines := []).append)
    assert (watched.ok, watched.tallies["road"].delays.total(), len(lines)) == (True, 15, 4)


def test_a_stalled_or_covered_camera_is_reported_and_its_events_end(script, monkeypatch, caplog):
    monkeypatch.setattr("roadtell.live.lookout._STALL_S", 0.7)
    script.road, script.dark, go_on = [(range(500), "cutting", 0.9)], range(500, 1024), threading.Event()

    def answer(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "multipart/x-mixed-replace;boundary=b")
        handler.end_headers()
        for number in range(400):
            picture = cv2.imencode(".jpg", numbered(number if number < 25 else 600))[1].tobytes()
            heading = f"--b\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
            handler.wfile.write(heading.encode() + picture + b"\r\n")
            go_on.wait() if number == 24 else time.sleep(0.08)

    with http_camera(answer) as (address, _), watching(f"{address}/video?pwd={PASSWORD}") as lines:
        wait_until(lambda: len(lines) == 2)
        assert "has stalled" in caplog.text
        go_on.set()
        wait_until(lambda: "cannot be judged: too dark" in caplog.text)
    assert states(lines) == [("start", "cutting"), ("end", "cutting")] and PASSWORD not in f"{lines}{caplog.text}"


def test_a_file_over_http_is_played_once_and_a_playlist_only_if_it_is_named_as_one(script, capsys):
    content = Path(encode("a.mkv", 30)).read_bytes()
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nb.ts\n#EXT-X-ENDLIST\n"
    files = {"/a.mkv": content, "/b.ts": Path(encode("b.ts", 30)).read_bytes()}
    with http_camera(lambda handler: send(handler, files.get(handler.path, playlist))) as (address, asked):
        assert main(["watch", f"{address}/drive.mp4", "--retry-for", "0"]) == 1 and asked == ["/drive.mp4"]
        for name in ("a.mkv", "a.m3u8"):
            assert main(["watch", f"{address}/{name}"]) == 0
            assert len(capsys.readouterr().out.splitlines()) == 2


def test_an_rtsp_server_that_is_killed_is_watched_again_soon_after_its_return(script, tmp_path, capsys, caplog):
    if not shutil.which("mediamtx"):
        pytest.skip("install MediaMTX to test against an RTSP server")
    script.road, script.dark = [(range(1024), "cutting", 0.9)], ()
    video, port = encode(tmp_path / "a.mp4", 72, x264="bframes=0"), free_port()
    with watching(f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/cam", camera="road", retry_s=60, save="out") as lines:
        with rtsp_camera(video, port, tmp_path) as address:
            wait_until(lambda: lines)
            assert main(["watch", address.replace("secret", "secret-not")]) == 1
        wait_until(lambda: len(lines) == 2)
        with rtsp_camera(video, port, tmp_path):
            wait_until(lambda: len(lines) == 3)
    assert [line["state"] for line in lines] == ["start", "end"] * 2 and lines[1]["end_s"] < lines[2]["start_s"]
    said = str(capsys.readouterr()) + caplog.text
    assert "password was refused" in said and "trying again" in said and "hunter2" not in said + str(lines)
    assert not [path for path in Path("out").rglob("*.*") if b"hunter2" in path.read_bytes()]
    assert len((results := roadtell.read_results("out/events.json")).events) == 2 and len(results.trips) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["none.mp4"], 1, "none.mp4: no such file"),
        (["cut.mkv"], 1, "cut.mkv: the file is cut off"),
        (["/dev/video97"], 1, "/dev/video97: no such camera"),
        ([f"rtsp://me:{PASSWORD}@127.0.0.1:PORT/a"], 1, "/a: Connection refused"),
        ([f"me:{PASSWORD}@127.0.0.1/a"], 1, "begins with rtsp://"),
        (["a.mp4", "--show", f"rtsp://me:{PASSWORD}@127.0.0.1"], 2, "unrecognized arguments"),
        (["a.mp4", "a.mp4"], 2, "both sources seem to show the road"),
        (["a.mp4", "a.mp4", "--camera", "road"], 2, "a different camera for each"),
        (["a.mp4", "--camera", "cabin", "--road-model", "rules"], 2, "does not apply to the cabin"),
        (["a.mp4", "--blur"], 2, "no --save"),
        (["a.mp4", "--port", "70000"], 2, "cannot use port"),
    ],
)
def test_what_cannot_be_watched_gets_one_line_and_no_password(script, capsys, arguments, status, cause):
    encode("a.mp4", 9), cut_off(encode(Path("cut.mkv"), 90), 0.4)
    try:
        found = main(["watch", *(one.replace("PORT", str(free_port())) for one in arguments), "--retry-for", "0"])
    except SystemExit as stop:
        found = stop.code
    complained = capsys.readouterr().err
    assert found == status and cause in complained and PASSWORD not in complained


def test_two_cameras_change_each_others_severity_and_are_saved_as_one_trip(script, monkeypatch):
    monkeypatch.setattr("roadtell.live.recorder._LONGEST_S", 1.5)
    script.road = [(range(30, 80), "cutting", 0.9), (range(10, 25), "lane_change", 0.7)]
    script.dark, script.on_the_phone = (), range(15, 130)
    road, cabin, lines = encode("road.mp4", 135), encode("cabin.mp4", 135), []
    assert watch([road, cabin], lines.append, save="out", updates=True, driver="Zoë").ok
    expected = {one.label: (one.severity, one.severity_reason) for one in roadtell.analyze([road, cabin]).events}
    assert {
        one["label"]: (one["severity"], one["severity_reason"]) for one in lines if one["state"] == "end"
    } == expected
    assert expected["cutting"][0] == "critical" and ("update", "phone_in_hand") in states(lines)
    saved = roadtell.read_results("out/events.json")
    assert {one.label: (one.severity, one.severity_reason) for one in saved.events} == expected
    assert len(saved.videos) == 6 and [(one.driver, round(one.duration_s, 1)) for one in saved.trips] == [("Zoë", 4.5)]
    clips = [one for path in Path("out").glob("clips/*/*.json") for one in json.loads(path.read_text())["exhibits"]]
    filmed = {one["label"] for one in clips if one["exhibit"]["clip"] and one["exhibit"]["beside"]}
    assert filmed == {"cutting", "phone_in_hand"}
    before = {path: path.read_bytes() for path in Path("out").rglob("*.mp4")}
    assert roadtell.rebuild("out", export="vtt").events == saved.events
    assert {path: path.read_bytes() for path in Path("out").rglob("*.mp4")} == before


def test_the_oldest_that_a_watch_saved_goes_to_keep_the_budget_and_nothing_else_does(script, monkeypatch):
    monkeypatch.setattr("roadtell.live.recorder._LONGEST_S", 0.3)
    mine = roadtell.analyze(encode("mine.mp4"), "out")
    Path("out/notes.txt").write_text("mine")
    before = {path for path in Path("out").rglob("*") if path.is_file() and path.parent.name != "out"}
    script.road, script.dark = [], ()
    budget = sum(path.stat().st_size for path in Path("out").glob("[er]*.*")) + 20_000
    assert watch([encode("road.mp4", 90)], print, save="out", budget_mb=budget / 1e6).ok
    results = roadtell.read_results("out/events.json")
    assert results.events == mine.events and 2 < len(results.videos) < 9
    after = {path for path in Path("out").rglob("*") if path.is_file()} - before
    assert all(path.exists() for path in before) and len(list(Path("out/steps").glob("*.npz"))) == len(results.videos)
    assert sum(path.stat().st_size for path in after if path.suffix != ".toml") <= budget + 4


def test_a_full_disk_is_reported_and_the_watch_goes_on(script, monkeypatch, caplog):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("roadtell.live.recorder.open_writer", full)
    assert not watch([encode("road.mp4", 30)], (lines := []).append, save="out").ok
    assert len(lines) == 2 and caplog.text.count("No space left") == 1 and not list(Path("out/steps").iterdir())


def test_the_live_view_shows_boxes_scores_and_events_to_who_has_its_address(script, caplog, chromium):
    script.road, script.dark = [(range(1024), "cutting", 0.9)], ()
    with watching(encode("<b>road.mp4", 600), show=True):
        address = wait_until(lambda: "".join(caplog.text.partition("http://")[1:]).split())[0]
        port = int(address.split(":")[2].partition("/")[0])
        listening = [one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"]
        assert [one.ip for one in listening if one.port == port] == ["127.0.0.1"]
        for path in ("", "state", "x" * 16 + "/state", address.split("/")[3] + "/../view.py"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}")
        (page := chromium.new_page()).goto(address)
        assert "cutting: car 7" in page.wait_for_selector(".box.acting").inner_text()
        assert "Going on" in page.wait_for_selector("#events li").inner_text()
        assert "<b>road.mp4" in page.inner_text("#cameras h2") and "0.90" in page.inner_text(".scores")
        assert page.evaluate("document.querySelector('img').naturalWidth") == 160
    assert page.wait_for_selector(".trouble").inner_text() == "Not live"


def test_a_frozen_picture_is_reported_and_ends_events_until_it_moves_again(script, monkeypatch, caplog):
    monkeypatch.setattr("roadtell.live.lookout._FROZEN_S", 0.3)
    script.road, script.dark = [(range(1024), "cutting", 0.9)], ()
    with av.open("a.mkv", "w") as video:
        stream = video.add_stream("mjpeg", 10, width=160, height=96, pix_fmt="yuvj420p", options={"qmax": "2"})
        for number in [*range(6), *[6] * 18, *range(7, 12)]:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number), "bgr24")))
    monkeypatch.setattr("roadtell.video.feed._CATCHING_UP", 10)
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[Path("a.mkv").read_bytes()], daemon=True).start()
    assert watch(["pipe"], (lines := []).append, camera="road").ok
    assert [line["state"] for line in lines] == ["start", "end"] * 2 and lines[1]["end_s"] < 1 < 2.3 < lines[2][
        "start_s"
    ]
    assert caplog.text.count("its picture is frozen") == 1 and "is being judged again" in caplog.text


def test_a_watch_that_blurs_saves_nothing_sharp(script, monkeypatch):
    def striped(*arguments):
        image = numbered(*arguments)
        image[48:68, :44:2], image[48:68, 1:44:2] = 255, 0
        return image

    def sharpness(path):
        return max(
            np.abs(np.diff(one.image[50:66, 4:40].astype(int), axis=1)).mean() for one in VideoReader(path).frames()
        )

    monkeypatch.setattr("footage.numbered", striped)
    monkeypatch.setattr("roadtell.video.feed.Pace", lambda speed, interval_s: Pace(20, interval_s))
    script.on_the_phone = range(1024)  # the cabin needs no detector, and the process that saves has no script
    assert watch([video := encode("cabin.mp4", 150)], print, save="out", blur=True).ok
    (clip,), (picture,) = Path("out").rglob("*.mp4"), Path("out").rglob("*.jpg")
    assert sharpness(video) > 200 and sharpness(clip) < 30 and Path("out/blurred.txt").exists()
    assert np.abs(np.diff(cv2.imread(picture)[50:66, 4:40].astype(int), axis=1)).mean() < 30
