"""The real clips through the real models by every route, against one process reading from disk.

    PYTHONPATH=tests python benchmarks/same_events.py WORK_FOLDER

`rclone` must be on the path, for the S3 server. Ray runs as a head and a separate node, and loses a worker mid-run.
"""

import argparse
import os
import shutil
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import av
import psutil
from common import data_folder, save
from scale import are_alike

import roadtell
from servers import RAY_ON_LOOPBACK, ray_cluster, s3_server, wait_until


def essence(events: list[roadtell.Event]) -> list[str]:
    return sorted(str(replace(one, video=Path(one.video).name, id=None, time=None)) for one in events)


def monitored(clips: Path, as_arrays: bool) -> list[roadtell.Event]:
    events = []
    for path in sorted(clips.glob("*.mp4")):
        monitor, notices, first_s = roadtell.Monitor(), [], None
        with av.open(path) as video:
            for frame in video.decode(video=0):
                first_s = frame.time if first_s is None else first_s
                notices += monitor.update(
                    frame.to_ndarray(format="bgr24") if as_arrays else frame, frame.time - first_s
                )
        ended = (one for one in notices + monitor.finish() if one.state == "end" and not one.is_withdrawn)
        events += [replace(one.event, video=path.name) for one in ended]
    return events


def near(events: list[roadtell.Event], expected: list[roadtell.Event]) -> int:
    """How many of those expected have one with their label that overlaps them."""
    return sum(
        any(
            (one.video, one.label) == (Path(own.video).name, own.label)
            and max(one.start_s, own.start_s) <= min(one.end_s, own.end_s)
            for one in events
        )
        for own in expected
    )


def kill_a_worker(node: psutil.Process, out: Path, killed: list[int]) -> None:
    def busy() -> list[psutil.Process]:
        return [one for one in node.children(recursive=True) if "Host.do" in " ".join(one.cmdline())]

    wait_until(lambda: len(list(out.glob("steps/*.json"))) >= 5, 300)
    (victim := wait_until(busy)[0]).kill()
    killed.append(victim.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    shutil.rmtree(work := parser.parse_args().work.resolve() / "same_events", ignore_errors=True)
    clips = shutil.copytree(data_folder() / "road" / "clips", work / "s3" / "fleet" / "clips")
    options, killed = {"camera": "road", "report": False}, []
    expected = roadtell.analyze(clips, work / "alone", workers=1, **options).events
    figures: dict[str, object] = {"events": len(expected)}

    os.environ.update(RAY_ON_LOOPBACK)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short, ray_cluster(short, 2) as (address, node):
        threading.Thread(target=kill_a_worker, args=(node, work / "ray", killed)).start()
        roadtell.analyze(clips, work / "ray", ray=address, workers=2, **options)
    figures["Ray"] = {"workers killed": len(killed), "every file is the same": are_alike(work / "alone", work / "ray")}

    with s3_server(work / "s3") as environment:
        os.environ.update(environment)
        roadtell.analyze("s3://fleet/clips", "s3://fleet/out", workers=2, **options)
    stored = roadtell.read_results(work / "s3" / "fleet" / "out" / "events.json").events
    figures["S3"] = {"every event is the same": essence(stored) == essence(expected)}

    for name, as_arrays in (("Monitor, PyAV's frames", False), ("Monitor, full-size arrays", True)):
        found = monitored(clips, as_arrays)
        same = len({*essence(found)} & {*essence(expected)})
        figures[name] = {"events": len(found), "the same": same, "with the same label and time": near(found, expected)}
    save("same_events", figures)


if __name__ == "__main__":
    main()
