"""Stops a scripted run on `card` at each file that it finishes in turn, and checks what is left and its rerun.

    python mishaps.py kill|full

Prints the number of files that a run finishes, or a few more. As a program of its own it can fork with no threads.
"""

import errno
import json
import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import roadtell
from roadtell.video.reader import VideoReader
from scripted_monitor import Script

os.environ["PATH"] = ""  # ExifTool would take most of the time
script = Script()
script.road, script.dark, script.on_the_phone = [(range(40, 80), "cutting", 0.9)], (), range(30, 110)
script.install(pytest.MonkeyPatch().setattr)


def run(out, stop_at=None):
    """In a fork. A full disk stays full."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    finished, replace = count(), os.replace

    def finish(source, target):
        if stop_at is not None and next(finished) >= stop_at:
            if sys.argv[1] == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(target))
        replace(source, target)

    os.replace = finish
    try:
        os._exit(0 if roadtell.analyze("card", out, export="vtt").ok else 3)
    except roadtell.RoadtellError as error:
        os._exit(1 if "No space left" in str(error) else 4)


def check_whole(out):
    for path in (one for one in out.rglob("*") if one.is_file()):
        if path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".npz":
            assert dict(np.load(path))
        elif path.suffix == ".mp4":
            with VideoReader(path) as reader:
                assert list(reader.frames()) and not reader.damage
        elif path.suffix in (".csv", ".html", ".vtt"):
            assert path.read_text().endswith(("\n", "</html>")), path


def contents(out):
    return {name: (out / name).read_text() for name in ("events.json", "events.csv")}, {
        path.relative_to(out): path.read_text() for path in (*out.glob("*/*.csv"), *out.glob("*/*.vtt"))
    }


assert run(unbroken := Path("unbroken")) == 0
assert len(roadtell.read_results(unbroken / "events.json").events) == 2
for place in count(step=int(sys.argv[2])):
    shutil.rmtree(out := Path("out"), ignore_errors=True)
    if (status := run(out, place)) == 0:
        break
    assert status == (-signal.SIGKILL if sys.argv[1] == "kill" else 1), (place, status)
    check_whole(out)
    assert run(out) == 0
    assert contents(out) == contents(unbroken), place
    assert not [path for path in out.rglob(".*") if len(path.name) > 32], place
print(place)
