import subprocess
import sys
from pathlib import Path

import pytest

import roadtell
from footage import encode
from roadtell.cli import main


def test_results_go_to_stdout_and_messages_to_stderr(script, capsys):
    encode(Path("a.mp4"))
    assert main(["analyze", "a.mp4", "--out", "out", "--road-model", "rules", "--detector", "mine"]) == 0
    assert script.loads == [("rules", "mine", True, "cpu")]
    out = capsys.readouterr().out
    assert "A car cut in front of us from the right, 6 m (0.7 s) ahead." in out and "not judged (too dark)" in out

    assert main(["analyze", "missing.mp4", "a.mp4", "--out", "out"]) == 1
    out, err = capsys.readouterr()
    assert [line for line in err.splitlines() if "missing" in line] == ["roadtell: error: missing.mp4: no such file"]
    assert "2 events (1 warning, 1 info) in 1 video." in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--camera", "road", "--activity", "yawning"], "does not apply to the road camera"),
        (["--driver-side", "middle"], "auto, left, right"),
        (["--cabin-offset", "nan"], "a number of seconds"),
        (["--activity", "driving"], "a meaning of its own"),
        (["--device", "cuda"], "there is no GPU to use"),
        (["--traffic", "middle"], "auto, right, left"),
        (["--export", "vtt,coco"], "cvat, openlabel, mot, vtt, mp4"),
        (["--thresholds", "t.toml"], "t.toml: no such file"),
        (["--verdicts", "v.json"], "v.json: no such file"),
        (["--drivers", "d.csv"], "d.csv: no such file"),
        (["b.mp4", "--tracks", "t.csv"], "exactly one video"),
    ],
)
def test_a_wrong_call_exits_with_2_and_writes_nothing(script, capsys, arguments, message):
    assert main(["analyze", "a.mp4", *arguments, "--out", "out"]) == 2
    out, err = capsys.readouterr()
    assert (out, list(Path().iterdir())) == ("", [])
    assert message in err


def test_ctrl_c_keeps_the_finished_videos(script, capsys):
    script.faults["b.mp4"] = KeyboardInterrupt()
    assert main(["analyze", str(encode(Path("a.mp4"))), str(encode(Path("b.mp4"))), "--out", "out"]) == 130
    assert "Traceback" not in capsys.readouterr().err
    assert [video.path for video in roadtell.read_results("out/events.json").videos] == ["a.mp4"]
    assert [path.name for path in Path("out/scores").iterdir()] == ["a.csv"]
    assert Path("out/report.html").exists()


def test_the_demo_says_that_it_is_simulated(script, capsys, monkeypatch):
    Path("roadtell/assets").mkdir(parents=True)
    monkeypatch.setattr("roadtell.assets.DEMO_VIDEO", encode(Path("roadtell/assets/demo.mp4")))
    assert main(["demo"]) == 0
    assert "simulated" in capsys.readouterr().out
    assert "simulated" in Path("demo-results/report.html").read_text(encoding="utf-8")


def test_the_demo_ends_with_a_command_that_can_be_typed(script, capsys, monkeypatch):
    monkeypatch.setattr("roadtell.assets.DEMO_VIDEO", encode(Path("demo.mp4"), 6))
    monkeypatch.setattr("sys.argv", [".venv/bin/roadtell", "demo"])
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    assert main(["demo"]) == 0
    assert ": .venv/bin/roadtell analyze" in capsys.readouterr().out
    Path("bin").mkdir()
    Path("bin/roadtell").touch(0o755)
    assert main(["demo"]) == 0
    assert ": roadtell analyze" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"numpy", "av", "cv2", "openvino", "torch"}),
        (["analyze", "missing.mp4", "--out", "out"], {"torch", "transformers"}),
        (["train", "thresholds", ".", "--out", "t.toml"], {"torch", "transformers"}),
    ],
)
def test_commands_import_only_what_they_need(tmp_path, arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "roadtell", *arguments]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.stdout or "roadtell: error" in run.stderr
    assert not heavy & {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}


def test_every_public_name_resolves():
    assert all(getattr(roadtell, name) for name in roadtell.__all__)
    assert not hasattr(roadtell, "analyse")
