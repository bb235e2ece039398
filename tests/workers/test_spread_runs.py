"""A card through real processes and a real Ray cluster, with scripted monitors in each worker."""

import ipaddress
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import roadtell
from cards import blackvue, write_gpx
from footage import cut_off, encode
from roadtell.analysis.lead_in import Tail, read_tail
from roadtell.cli import main
from roadtell.video.reader import VideoReader
from scripted_monitor import DEADLY, Script, scripted_measurer
from servers import RAY_ON_LOOPBACK, free_port, ray_cluster, wait_until

TESTS = str(Path(__file__).parents[1])
# No guard around it, as in a script that follows the README.
PROGRAM = """
import sys, roadtell, roadtell.analysis.run, scripted_monitor
roadtell.analysis.run.Measurer = scripted_monitor.scripted_measurer
if sys.argv[1] == "local":
    with roadtell.workers.spread.open_spread("cpu", 1, "local"):
        pass  # an earlier call of the same program
print(roadtell.analyze("card", "spread", ray=sys.argv[1] or None, workers=2, export="vtt").ok)
"""


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """One trip whose cut-in crosses two boundaries, its cabin, a namesake on another trip, and a file that is bad."""
    os.chdir(folder := tmp_path_factory.mktemp("card"))
    for start_s in (0, 2, 4, 6, 8):
        blackvue("card", start_s, 2.5)
    blackvue("card", 0, 9, "NI")
    shutil.copy(blackvue("card/other", 0, 1), "card/other/road.mp4")
    Path("card/road.mp4").write_text("no video")
    write_gpx("card/drive.gpx", [12] * 12)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("roadtell.analysis.run.Measurer", lambda *given: scripted_measurer(*given, patch=patch))
        results = roadtell.analyze("card", "alone", workers=1, export="vtt")
    _, cut_in = results.events
    assert (cut_in.label, cut_in.severity, cut_in.end_s - cut_in.start_s > 3) == ("cutting", "critical", True)
    assert cut_in.position
    os.chdir(Path(TESTS).parent)
    return folder


@pytest.fixture
def card(alone, monkeypatch):
    monkeypatch.chdir(alone)
    for name in ("spread", DEADLY):
        shutil.rmtree(name, ignore_errors=True)
    Path(DEADLY).mkdir()
    Path("workers.log").write_text("")
    Path("program.py").write_text(PROGRAM)
    monkeypatch.setenv("PYTHONPATH", TESTS)


def start(ray=""):
    return psutil.Popen([sys.executable, "program.py", ray], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_processes_write_the_same_folder_though_one_dies(card):
    Path(DEADLY, "20260314_081502_NF.mp4").touch()
    said, complained = start().communicate()
    assert (said, complained.count("its worker died"), "leaked" in complained) == ("False\n", 1, False)
    assert len({line.split()[0] for line in Path("workers.log").read_text().splitlines()}) >= 2
    assert contents("spread") == contents("alone")


def test_a_file_that_kills_every_worker_fails_alone_and_a_rerun_mends_the_folder(card, monkeypatch):
    for attempt in range(3):
        Path(DEADLY, f"20260314_081504_NF.mp4.{attempt}").touch()
    Script().install(monkeypatch.setattr)  # a lone job is done in this process, and its patches must be undone
    monkeypatch.setattr("roadtell.analysis.run.Measurer", scripted_measurer)
    failed = [one for one in roadtell.analyze("card", "spread", workers=2).videos if "died 3 times" in str(one.message)]
    assert [one.path for one in failed] == ["card/20260314_081504_NF.mp4"]
    monkeypatch.setattr("roadtell.analysis.run.Measurer", lambda *given: scripted_measurer(*given, patch=monkeypatch))
    mended = roadtell.analyze("card", "spread", workers=1).events
    assert sorted(mended, key=str) == sorted(roadtell.read_results("alone/events.json").events, key=str)


def test_no_worker_or_file_of_theirs_outlives_a_killed_run(card, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    program = start()
    wait_until(Path("workers.log").read_text)
    children = program.children(recursive=True)
    program.kill()
    program.communicate()  # returns only once they have closed its pipes too
    wait_until(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in children))
    assert not list(tmp_path.glob("roadtell-*"))


def test_a_ray_cluster_writes_the_same_folder_though_a_worker_is_killed(card, monkeypatch):
    pytest.importorskip("ray")
    Path(DEADLY, "20260314_081502_NF.mp4").touch()
    for name, value in RAY_ON_LOOPBACK.items():
        monkeypatch.setenv(name, value)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short, ray_cluster(short, 2) as (address, _):
        said, complained = start(address).communicate(timeout=120)
    assert (said, complained.count("its worker died")) == ("False\n", 1), complained
    assert contents("spread") == contents("alone")


def test_local_ray_keeps_to_loopback_and_leaves_nothing_at_home(card, monkeypatch, tmp_path):
    pytest.importorskip("ray")
    monkeypatch.setenv("HOME", str(tmp_path))
    program, addresses, commands = start("local"), set(), set()
    while program.poll() is None:
        with suppress(psutil.Error):
            for process in [program, *program.children(recursive=True)]:
                commands.add(" ".join(process.cmdline()))
                addresses |= {end.ip for one in process.net_connections() for end in (one.laddr, one.raddr) if end}
        with suppress(psutil.TimeoutExpired):
            program.wait(0.3)
    assert program.communicate()[0] == "False\n"
    assert addresses and all(ipaddress.ip_address(one.removeprefix("::ffff:")).is_loopback for one in addresses)
    assert any("gcs_server" in one for one in commands) and not any("UsageStatsHead" in one for one in commands)
    assert contents("spread") == contents("alone") and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--ray", "cluster"], 2, "give local, auto or HOST:PORT"),
        (["--ray", "127.0.0.1:PORT"], 1, "cannot be reached"),
        (["--workers", "0"], 2, "whole number from 1"),
    ],
)
def test_a_wrong_place_to_run_is_refused_at_once(card, capsys, options, status, cause):
    pytest.importorskip("ray")
    options = [one.replace("PORT", str(free_port())) for one in options]
    assert main(["analyze", "card", "--out", "spread", *options]) == status
    assert cause in capsys.readouterr().err and not Path("spread").exists()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "cut.mp4", "cut.mkv"])
@pytest.mark.parametrize("rate_hz", [2, 10, 30])
def test_the_end_of_a_file_is_the_same_whether_or_not_the_rest_is_decoded(tmp_path, name, rate_hz):
    times_s = [0.5 + number / 29.97 + 0.2 * (number > 500) for number in range(700)]
    path = encode(tmp_path / name, times_s=times_s, muxer={"movflags": "faststart"} if "mp4" in name else None)
    whole, quick = VideoReader(cut_off(path, 0.4) if "cut" in name else path), VideoReader(path)
    list((expected := Tail()).keeping(whole.frames(rate_hz, 4000)))
    found = read_tail(quick, rate_hz, 4000)
    assert [(one.time_s, one.image.tobytes()) for one in found.frames] == [
        (one.time_s, one.image.tobytes()) for one in expected.frames
    ]
    assert quick.duration_s == whole.duration_s
    assert (quick.picture_count < 500) == (name != "a.ts")


def test_the_documented_query_finds_the_close_cut_ins_of_every_folder(script):
    duckdb = pytest.importorskip("duckdb")
    script.dark = ()
    found = roadtell.analyze(blackvue("card", 0), "results/=van 1", driver="Zoë").events
    script.road = []
    roadtell.analyze(blackvue("card", 0), "results/van 2")
    query = (Path(TESTS).parent / "docs" / "scale.md").read_text().split("```sql")[1].split("```")[0]
    (row,) = duckdb.sql(query.replace("s3://fleet/", "")).fetchall()
    assert (row[0].isoformat(), row[1], row[-1]) == (found[0].time, "Zoë", found[0].evidence["gap_m"])
    table = duckdb.sql("FROM 'results/*/events.parquet'")
    assert table.columns == Path("results/van 2/events.csv").read_text().strip().split(",")
    assert len(table) == len(json.loads(Path("results/=van 1/events.json").read_text())["events"]) == 2
