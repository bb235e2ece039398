"""Input past a limit, at the limit's real value, is refused early and in little memory."""

import json
import os
import struct
import time
import tracemalloc
from pathlib import Path
from zipfile import ZipFile

import pytest

from datasets.cvat_server import box, export, track
from datasets.meteor_files import frame_members, thing, video_members, write_video, write_zip
from roadtell.analysis.trips.crew import Crew
from roadtell.datasets.cabin.sources import read_clips
from roadtell.datasets.cvat_xml import read_document
from roadtell.datasets.extent import Extent
from roadtell.datasets.meteor_xml import read_frame_zip, read_video_zip
from roadtell.datasets.mot import read_mot
from roadtell.datasets.sources import read_labelled
from roadtell.datasets.zipped_xml import Refused
from roadtell.errors import RoadtellError
from roadtell.events.results import VideoResult
from roadtell.events.thresholds import read_thresholds
from roadtell.events.verdicts import read_verdicts
from roadtell.gps.shelf import read_log
from roadtell.runtime.model_folder import read_config
from roadtell.simulation.world import load_world

MB = 10**6


def drivers(path):
    return Crew.of(None, None, None, path)


def model(path):
    (path.parent / "model.safetensors").touch()
    return read_config(path.parent)


def refused(read, path, message, most_bytes=60 * MB):
    tracemalloc.start()
    try:
        with pytest.raises((RoadtellError, Refused), match=message):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


SIZES = [
    ("a.xml", read_document, 250 * MB),
    ("a.zip", read_document, 250 * MB),
    ("t.csv", read_mot, 100 * MB),
    ("labels.csv", read_labelled, 20 * MB),
    ("drivers.csv", drivers, 20 * MB),
    ("verdicts.json", read_verdicts, 100 * MB),
    ("config.json", model, 20 * MB),
    ("t.toml", read_thresholds, 100_000),
    ("drive.npz", load_world, 500 * MB),
]


@pytest.mark.parametrize(("name", "read", "limit"), [*SIZES, ("a.gpx", read_log, 100 * MB)])
def test_a_file_that_is_too_large_is_not_read(tmp_path, name, read, limit):
    (tmp_path / name).touch()
    os.truncate(tmp_path / name, limit + 1)
    refused(read, tmp_path / name, rf"(at most|larger than) {str(limit).removesuffix('000').removesuffix('000')} ", MB)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs named pipes")
@pytest.mark.parametrize(("name", "read"), [size[:2] for size in SIZES])
def test_a_pipe_is_not_waited_for(tmp_path, name, read):
    os.mkfifo(tmp_path / name)
    refused(read, tmp_path / name, "not a regular file|not a model folder")


def names(count):
    return "".join(f"<a{number}/>" for number in range(count))


def configuration(**arguments):
    stored = json.loads((Path(__file__).parents[1] / "stored/format_1/hybrid/config.json").read_text())
    return json.dumps(stored | {"arguments": arguments})


CROWD = [[thing(track=number) for number in range(257)]]
# For each message: the file's name, its reader, and its text or its zip's members.
CONTENTS = {
    "line 257.*limit is 256": ("t.csv", read_mot, lambda: "1,1,5,5,9,9\n" * 1_000_000),
    "lines of 50000 characters": ("t.csv", read_mot, lambda: "1 " * 10 * MB),
    "no boxes found": ("t.csv", read_mot, lambda: "a,b,c,d,e,f\n" * 1_000_000),
    "more than 2000000 lines": ("labels.csv", read_labelled, lambda: "\n" * 10 * MB),
    "more than 16384 cells": ("d.csv", drivers, lambda: "path,driver\n" + "," * MB),
    "more than 5000000 values": ("v.json", read_verdicts, lambda: "[" + "[]," * 3 * MB),
    "encoder_layers.* at most 256": ("config.json", model, lambda: configuration(encoder_layers=10**8)),
    "frame 5 has 257 boxes": ("a.xml", read_document, lambda: export(*[track("car", box(5))] * 257)),
    "frame 0 has 257 boxes": ("a.zip", lambda path: read_frame_zip(path, Extent()), lambda: frame_members(CROWD)),
    "0 has 257 boxes": ("a.zip", lambda path: read_video_zip(path, Extent()), lambda: video_members(CROWD)),
    "20000000 tags": ("a.zip", read_document, lambda: {"a.xml": "<" * 21 * MB}),
    "1000 namespaces": ("a.xml", read_document, lambda: export('<a xmlns:b="c"/>' * 1001)),
    "more than 1000 kinds": ("a.xml", read_document, lambda: export(names(1001))),
    "nested more than 16": ("a.xml", read_document, lambda: "<a>" * MB),
    "over 1000 kinds": ("a.gpx", read_log, lambda: "<gpx>" + names(1001)),
    "tag of over 1 MB": ("a.gpx", read_log, lambda: "<gpx" + ' a=""' * MB + ">"),
    "nested more than 32": ("a.gpx", read_log, lambda: "<gpx>" * MB),
}


@pytest.mark.parametrize("message", CONTENTS)
def test_content_past_a_limit_is_refused(tmp_path, message):
    name, read, make = CONTENTS[message]
    if isinstance(content := make(), dict):
        write_zip(tmp_path / name, content)
    else:
        (tmp_path / name).write_text(content)
    refused(read, tmp_path / name, message)


def test_the_tracks_of_the_whole_picture_are_no_vehicles(tmp_path):
    (tmp_path / "a.xml").write_text(export(*[track("car", box(5))] * 256, track("ego", box(0))))
    assert len(read_document(tmp_path / "a.xml").tracks) == 257


@pytest.mark.parametrize(
    ("read", "claimed_bytes", "message"),
    [
        (read_document, 1000, "cannot be unpacked"),
        (read_document, 251 * MB, "larger than 250 MB"),
        (read_document, 501 * MB, "unpacks to more than 500 MB"),
        (load_world, 1000, "damaged"),
        (load_world, 501 * MB, "unpacks to more than 500 MB"),
    ],
)
def test_a_zip_bomb_is_not_unpacked_whatever_size_it_claims(tmp_path, read, claimed_bytes, message):
    content = bytearray(write_zip(tmp_path / "a.zip", {"a.xml": bytes(10 * MB)}).read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, claimed_bytes)
    (tmp_path / "a.zip").write_bytes(content)
    with ZipFile(tmp_path / "a.zip") as archive:
        assert archive.infolist()[0].file_size == claimed_bytes
    refused(read, tmp_path / "a.zip", message, MB)


def name_the_drivers(folder, count):
    rows = (f"v{row},D{row},\n,D,{2030 + row}-01-01\n" for row in range(count))
    (folder / "t.csv").write_text("file,driver,from\n" + "".join(rows))
    crew = drivers(folder / "t.csv")
    for row in range(count):
        video = VideoResult(path=f"/v{row}.mp4", camera="road", status="ok", started="2026-03-04T08:15:00")
        assert crew.named(video, Path(video.path)).driver == f"D{row}"


def cut_into_clips(folder, count):
    write_video(folder / "a.mp4")
    rows = (f"a.mp4,eating,{3 * row},{3 * row + 2},d{row % 7}\n" for row in range(2 * count))
    (folder / "t.csv").write_text("video,label,start,end,driver\n" + "".join(rows))
    clips = [clip for clip in read_clips(folder / "t.csv").clips if clip.label == "eating"]
    assert [clip.person for clip in clips] == [f"d{row % 7}" for row in range(2 * count)]


@pytest.mark.parametrize("work", [name_the_drivers, cut_into_clips])
def test_ten_times_the_rows_take_nothing_like_a_hundred_times_as_long(tmp_path, work):
    def taken_s(count):
        began = time.thread_time()
        work(tmp_path, count)
        return time.thread_time() - began

    taken_s(1)
    assert taken_s(1500) < 35 * taken_s(150)
