"""Two runs that are given one output folder: the second is turned away, and the first notices nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

import roadtell
from footage import encode
from roadtell.analysis.review.publishing import Publisher
from roadtell.files import held_folder
from roadtell.live.watching import watch

_HOLDER = """
import pathlib, roadtell.files
with roadtell.files.held_folder(pathlib.Path("out")):
    input("held\\n")
"""
SECOND_RUNS = {
    "analyze": lambda: roadtell.analyze("in/b.mp4", "out", blur=True),
    "rebuild": lambda: roadtell.rebuild("out", export="vtt"),
    "watch": lambda: watch(["in/b.mp4"], print, save="out"),
    "extract": lambda: roadtell.extract("in", "out", device="cpu"),
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*") if path.name != ".lock"}


def test_every_kind_of_run_is_turned_away_from_one_that_is_under_way_and_changes_nothing(script, monkeypatch):
    first, _, publish, refused = encode("in/a.mp4"), encode("in/b.mp4"), Publisher.publish, []

    def interrupted(publisher, entries):
        Path("out/steps", f".{'a' * 32}.part").write_text("a file that is being written")
        before = contents("out")
        for name, run in SECOND_RUNS.items():
            with pytest.raises(roadtell.UsageError, match="another run is writing"):
                run()
            refused.append(name)
        assert contents("out") == before
        publish(publisher, entries)

    with monkeypatch.context() as patch:
        patch.setattr(Publisher, "publish", interrupted)
        results = roadtell.analyze(first, "out")
    assert refused == [*SECOND_RUNS] and roadtell.read_results("out/events.json").events == results.events != []


def test_a_run_that_is_turned_away_makes_no_subfolder_and_a_killed_run_holds_nothing(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", _HOLDER], cwd=tmp_path, **pipes) as holder:
        assert holder.stdout.readline().strip() == b"held"
        with pytest.raises(roadtell.UsageError, match="another run"), held_folder(tmp_path / "out", ["steps"]):
            pass
        assert contents(tmp_path / "out") == {}
        holder.kill()
    with held_folder(tmp_path / "out", ["steps"]):
        assert (tmp_path / "out" / "steps").is_dir()
