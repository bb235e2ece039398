"""A file is read for its own pictures: it leads nowhere else, and neither its size nor its text does harm."""

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import pytest

import roadtell
from damage import encode_as
from footage import encode, numbered
from roadtell.gps.embedded import read_embedded
from roadtell.live.watching import watch
from roadtell.video.reader import VideoReader

_UNDER_A_CAP = """
import json, resource, sys, psutil
from roadtell.errors import RoadtellError
from roadtell.video.reader import VideoReader, pictures_at
cap = psutil.Process().memory_info().data + (500 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path, threads in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        with VideoReader(path, threads=int(threads)) as reader:
            print(json.dumps([sum(1 for _ in reader.frames()), reader.damage]))
        assert list(pictures_at(path, [99]))
    except RoadtellError as error:
        print(json.dumps([0, str(error)]))
"""


def with_stated_size(stream, width, height):
    """H.264 whose sequence headers are replaced by one that states another size, which costs nothing to encode."""

    def golomb(value):
        return f"{value + 1:b}".zfill(2 * (value + 1).bit_length() - 1)

    bits = "".join(map(golomb, (0, 0, 2, 1))) + "0" + golomb(width // 16 - 1) + golomb(height // 16 - 1) + "11001"
    header = b"\x67\x4d\x00\x3e" + int(bits + "0" * (-len(bits) % 8), 2).to_bytes((len(bits) + 7) // 8)
    return b"\0\0\1".join(header if unit[:1] == b"\x67" else unit for unit in stream.split(b"\0\0\1"))


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_pictures_past_the_limit_are_refused_under_a_memory_cap_wherever_they_begin(tmp_path):
    small = encode(tmp_path / "small.h264", 48).read_bytes()
    large = with_stated_size(small, 11008, 11008)
    (tmp_path / "large.h264").write_bytes(large)
    (tmp_path / "grows.h264").write_bytes(4 * small + 20 * large)
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F30:1 Ip C420\nFRAME\n" + bytes(1000))
    cases = ["large.h264", "1", "a.y4m", "1", "grows.h264", "1", "grows.h264", "2"]
    command = [sys.executable, "-c", _UNDER_A_CAP, *cases]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert printed.returncode == 0, printed.stderr
    counts, messages = zip(*map(json.loads, printed.stdout.splitlines()), strict=True)
    assert counts == pytest.approx([0, 0, 192, 192], abs=3), messages
    assert all("and the limit is as many pixels as 8192x4320" in message for message in messages), messages
    assert "reading stopped after 6." in messages[2] and "11008x11008" in messages[2]


def test_the_limit_is_named_even_by_a_decoder_that_forgets_the_size(tmp_path):
    content = encode_as(path := tmp_path / "a.avi", "mjpeg", 3).read_bytes()
    path.write_bytes(content.replace(struct.pack(">BHH", 8, 96, 160), struct.pack(">BHH", 8, 9000, 9000)))
    with pytest.raises(roadtell.RoadtellError, match="8192x4320"):
        VideoReader(path)


class Canaries:
    """Files and a loopback server that notice being opened."""

    def __init__(self):
        self.server = socket.create_server(("127.0.0.1", 0))
        self.server.setblocking(False)
        self.address = f"http://127.0.0.1:{self.server.getsockname()[1]}/canary.ts"
        self.files = [encode(Path("canary.ts").absolute(), 5), encode(Path("canary.mp4").absolute(), 5)]
        for name in ("still1.jpg", "still2.jpg"):
            cv2.imwrite(name, numbered(0))
            self.files.append(Path(name).absolute())
        self.touched()

    def touched(self):
        """Since the last call. A file's time of reading is set far back, so that any read moves it."""
        found = [path.name for path in self.files if path.stat().st_atime > 0]
        for path in self.files:
            os.utime(path, (0, path.stat().st_mtime))
        try:
            self.server.accept()[0].close()
        except BlockingIOError:
            return found
        return [*found, "server"]


@pytest.fixture
def canaries(script):
    canaries = Canaries()
    with canaries.server:
        canaries.files[0].read_bytes()
        if not canaries.touched():
            pytest.skip("this file system does not record when a file is read")
        yield canaries


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


def reference_movie(movie, target):
    """Its index is the movie's, and says that the pictures are in another file."""
    name = target.name.encode()
    alias = bytes(10) + bytes(28) + bytes(12) + bytes([len(name)]) + name.ljust(63, b"\0") + bytes(16)
    alias += struct.pack(">HH", 1, 1) + bytes(16)
    place = b":" + str(target).encode().replace(b"/", b":")
    place += bytes(len(place) % 2)
    entry = box(b"alis", bytes(4) + alias + struct.pack(">HH", 2, len(place)) + place + b"\xff\xff\0\0")
    own = box(b"url ", b"\0\0\0\1")
    content = bytearray(movie.read_bytes())
    at = content.rindex(own)
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        size_at = content.rindex(kind, 0, at) - 4
        struct.pack_into(">I", content, size_at, struct.unpack_from(">I", content, size_at)[0] + len(entry) - len(own))
    content[at : at + len(own)] = entry
    return bytes(content)


def disguises(canaries):
    """Each file, with the options under which FFmpeg does follow it, if this build can."""
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    dash = (
        '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"'
        ' mediaPresentationDuration="PT1S"><Period><AdaptationSet mimeType="video/mp4"><Representation id="0">'
        "<BaseURL>{}</BaseURL></Representation></AdaptationSet></Period></MPD>"
    )
    xmp = (
        '<?xml version="1.0"?><!DOCTYPE x [<!ENTITY e SYSTEM "{}">]><x:xmpmeta xmlns:x="adobe:ns:meta/">&e;</x:xmpmeta>'
    )
    texts = {"concat.mp4": "ffconcat version 1.0\nfile canary.ts\n", "hls.m3u8": hls.format("canary.ts")}
    for place, target in (("file", canaries.files[1]), ("server", canaries.address)):
        texts |= {f"{place}.{suffix}": hls.format(target) for suffix in ("m3u8", "ts")}
        texts |= {f"{place}.mpd": dash.format(target), f"{place}.mkv": dash.format(target)}
        texts |= {f"{place}.avi": xmp.format(target), f"{place}.mp4": f"ffconcat version 1.0\nfile {target}\n"}
    files = {name: text.encode() for name, text in texts.items()}
    files |= {"still%d.jpg": Path("still1.jpg").read_bytes(), "cat canary.ts |": b"\0" * 100}
    files["reference.mov"] = reference_movie(canaries.files[1], canaries.files[1])
    for name, content in files.items():
        Path(name).write_bytes(content)
    canaries.touched()
    return [f"./{name}" for name in files]


def test_the_disguises_do_lead_an_unguarded_reader_to_the_canaries(canaries):
    disguises(canaries)
    ways = {"concat.mp4": {}, "hls.m3u8": {}, "still%d.jpg": {}, "./reference.mov": {"enable_drefs": "1"}}
    for name, options in (ways | {"server.m3u8": {"protocol_whitelist": "file,http,tcp"}}).items():
        try:
            with av.open(name, options=options | {"use_absolute_path": "1"}, timeout=0.3) as container:
                next(container.demux())
        except av.FFmpegError:
            assert name == "server.m3u8"  # which never answers
        assert canaries.touched(), name


def test_a_disguised_file_opens_no_other_file_or_address(canaries):
    names = disguises(canaries)
    videos = roadtell.analyze(names, camera="road").videos
    assert [video.status for video in videos] == ["failed"] * len(names)
    for name in names:
        with pytest.raises(roadtell.RoadtellError):
            watch([name], print)
    assert canaries.touched() == []


def test_exiftool_opens_no_other_file_or_address(canaries):
    if not (exiftool := shutil.which("exiftool")):
        pytest.skip("install ExifTool to read GPS inside videos")
    disguises(canaries)
    for name in ("reference.mov", "server.avi", "file.avi", "server.m3u8", "cat canary.ts |"):
        assert read_embedded(exiftool, Path(name)) is None
    assert canaries.touched() == []


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_text_that_is_not_utf_8_is_no_obstacle_and_reaches_no_result(script, suffix):
    def describe(stream):
        stream.metadata.update(title="MARK", handler_name="MARK")
        stream.container.metadata.update(title="MARK", comment="MARK", MARK="key")
        chapter = {"id": 1, "start": 0, "end": 1, "time_base": Fraction(1), "metadata": {"title": "MARK"}}
        stream.container.set_chapters([chapter])

    path = encode(Path(f"a.{suffix}"), prepare=describe)
    path.write_bytes(path.read_bytes().replace(b"MARK", b"\xff\xed\xa0\x80"))
    with av.open(path) as video:
        tables = video.metadata, video.streams.video[0].metadata, video.chapters()[0]["metadata"]
        assert all(not "".join(table.values()).isascii() for table in tables)
    results = roadtell.analyze(path, "out", export="cvat,openlabel,mot,vtt")
    assert results.ok and len(results.events) == 2
    texts = [one for one in Path("out").rglob("*.*") if one.suffix in (".json", ".csv", ".xml", ".vtt", ".html")]
    assert len(texts) > 8 and not [one for one in texts if "\\udc" in one.read_text("utf-8").lower()]
