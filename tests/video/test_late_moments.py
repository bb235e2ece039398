"""Reaching a moment costs little decoding wherever it lies, and gives what reading from the start gives."""

from pathlib import Path

import numpy as np
import pytest

from footage import cut_off, encode, number_in
from roadtell.analysis.explanation import explain_moment
from roadtell.analysis.road_monitor import RoadModels
from roadtell.errors import UsageError
from roadtell.road.boxes import Boxes
from roadtell.video.decoder import Decoder
from roadtell.video.reader import VideoReader, pictures_at


@pytest.fixture
def decoded(monkeypatch):
    packets, decode = [], Decoder._decode
    monkeypatch.setattr(Decoder, "_decode", lambda self, packet: packets.append(1) or decode(self, packet))
    return packets


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("late")
    parts = [encode(folder / f"{first}.ts", 300, first=first).read_bytes() for first in (0, 300)]
    (folder / "joined.ts").write_bytes(b"".join(parts))
    for name in ("a.mp4", "a.ts", "a.flv"):
        encode(folder / name, 600, x264="open-gop=1" * (name != "a.flv"))
    return folder


@pytest.mark.parametrize("name", ["a.ts", "joined.ts", "a.flv"])
def test_clips_of_a_file_with_no_index_decode_only_what_is_near_them(videos, decoded, name):
    numbers = [3, 286, 287, 288, 310, 574, 599]
    assert [number_in(image) for _, image in pictures_at(videos / name, np.array(numbers) / 30, threads=2)] == numbers
    assert len(decoded) < 250


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "joined.ts"])
@pytest.mark.parametrize("numbered", [False, True])
def test_frames_from_a_moment_are_those_of_a_whole_pass(videos, decoded, name, numbered):
    with VideoReader(videos / name) as reader:
        frames = list(reader.frames(10, from_s=17.45, numbered=numbered))
    assert [number_in(frame.image) for frame in frames] == [*range(525, 600, 3)]
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(525, 600, 3) / 30, abs=1e-3)
    assert (reader.duration_s, reader.damage) == (pytest.approx(20, abs=1e-3), None) and len(decoded) < 200
    assert not numbered or [frame.index for frame in frames] == [*range(525, 600, 3)]


def test_an_explanation_decodes_its_lead_alone_and_gets_the_boxes_of_its_own_pictures(videos, decoded, monkeypatch):
    monkeypatch.setattr("roadtell.analysis.explanation._VEHICLE_LEAD_S", 1.0)

    def boxes_at(index):
        return Boxes(np.array([[60.0, 50, 100, 80]]), np.zeros(1, int), np.ones(1), np.array([index // 100]))

    with VideoReader(Path(videos, "a.mp4")) as reader:
        explanation = explain_moment(reader, RoadModels.load(None, None, False), 19.0, boxes_at=boxes_at)
    assert explanation.time_s == pytest.approx(19, abs=0.051) and len(decoded) < 200
    assert [one.agent.id for one in explanation.vehicles] == [5]


def test_a_moment_beyond_a_cut_is_refused_with_the_length_that_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr("roadtell.analysis.explanation._VEHICLE_LEAD_S", 1.0)
    reader = VideoReader(cut_off(encode(tmp_path / "a.mp4", 240, muxer={"movflags": "faststart"}), 0.6))
    with reader, pytest.raises(UsageError, match=r"being [34]\.\d s long"):
        explain_moment(reader, RoadModels.load(None, None, False), 7.9)
