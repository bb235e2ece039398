"""Seeded damage, through a whole run. Set ROADTELL_DAMAGE_SEEDS for a longer campaign."""

import os
import zlib
from pathlib import Path

import av
import pytest

import roadtell
from damage import FPS, damaged, encode_as
from footage import encode, number_in
from roadtell.video.reader import VideoReader

SEEDS = int(os.environ.get("ROADTELL_DAMAGE_SEEDS", 1))
INDEX_FIRST, FRAGMENTS = {"movflags": "faststart"}, {"movflags": "frag_keyframe+empty_moov"}
KINDS = {
    "h264.mp4": ("libx264", INDEX_FIRST),
    "hevc.mp4": ("libx265", INDEX_FIRST),
    "fragments.mp4": ("libx264", FRAGMENTS),
    "h264.ts": ("libx264", None),
    "hevc.ts": ("libx265", None),
    "h264.mkv": ("libx264", None),
    "vp8.webm": ("libvpx", None),
    "h264.avi": ("libx264", None),
    "mjpeg.avi": ("mjpeg", None),
    "h264.flv": ("libx264", None),
}


@pytest.fixture(autouse=True)
def no_exiftool(monkeypatch):
    monkeypatch.setenv("PATH", "")  # it would take most of the time


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return {name: encode_as(folder / name, codec, muxer=muxer) for name, (codec, muxer) in KINDS.items()}


def pictures(path):
    with VideoReader(path) as reader:
        return [(round(one.time_s, 3), zlib.crc32(one.image)) for one in reader.frames(None, 20_000)], reader.damage


def check_run(original, how, seed, expected):
    path = Path(f"{how}{seed}{original.suffix}")
    path.write_bytes(damaged(original.read_bytes(), how, seed))
    results = roadtell.analyze(path, out := Path(path.stem))
    (video,) = results.videos
    if video.status == "ok":
        found, has_no_length = pictures(path)[0], original.suffix.lower() == ".ts" or "fragments" in original.name
        if how == "cut" and has_no_length:  # cut between two packets, it is a shorter recording
            assert set(found[:-4]) <= set(expected), path
        else:
            assert [time_s for time_s, _ in found] == [time_s for time_s, _ in expected], path
    else:
        assert video.message.startswith(f"{path}: ") and "internal error" not in video.message
    assert all(0 <= event.peak_s <= video.duration_s for event in results.events)
    clips = list(out.glob("clips/*/*.mp4"))
    assert bool(clips) == bool(results.events) and all(pictures(clip)[1] is None for clip in clips)
    return video.status


@pytest.mark.parametrize("name", KINDS)
def test_a_damaged_file_is_partial_or_failed_unless_every_picture_is_there_at_its_time(script, whole, name):
    script.road, script.dark = [(range(6, 28), "cutting", 0.9)], ()
    expected = pictures(whole[name])[0]
    seen = [check_run(whole[name], how, seed, expected) for how in ("cut", "zero", "swap") for seed in range(SEEDS)]
    assert "partial" in seen


def test_real_files_that_are_damaged(script, shared_data):
    originals = [shared_data / "containers" / "20260511134011_073648A.TS"]
    if SEEDS > 1:
        originals += [shared_data / "containers" / name for name in ("hevc_hev1.mp4", "negative_start.mkv")]
        originals += [shared_data / "containers" / "gopro_data_streams.mp4"]
        originals += sorted((shared_data / "road/clips").glob("*.mp4"), key=lambda path: path.stat().st_size)[:4]
    for number, original in enumerate(originals):
        expected = pictures(original)[0]
        for seed in range(number * SEEDS, (number + 1) * SEEDS):
            check_run(original, ("zero", "swap", "cut")[seed % 3], seed, expected)


def without_packets(path, target, first, last):
    """Zeroes the bytes from one picture's packet up to another's."""
    with av.open(path) as container:
        start, end = (packet.pos for number, packet in enumerate(container.demux()) if number in (first, last))
    content = path.read_bytes()
    target.write_bytes(content[:start] + bytes(end - start) + content[end:])
    return target


@pytest.mark.parametrize("name", ["h264.ts", "hevc.ts", "h264.mkv", "vp8.webm", "mjpeg.avi", "hevc.mp4"])
@pytest.mark.parametrize("first", [30, 35])
def test_whole_pictures_that_are_gone_are_missed_and_the_rest_keep_their_times(whole, tmp_path, name, first):
    with VideoReader(without_packets(whole[name], tmp_path / name, first, 40)) as reader:
        last = list(reader.frames())[-1]
    assert "pictures are missing after" in reader.damage
    assert last.time_s == pytest.approx(number_in(last.image) / FPS, abs=1e-3)


def test_a_lost_beginning_is_said_to_shift_the_times(whole, tmp_path):
    damage = pictures(without_packets(whole["h264.mp4"], tmp_path / "a.mp4", 0, 2))[1]
    assert "first 0.8 s are lost, and times count from there" in damage


def test_stretches_that_have_changed_places_are_not_taken_for_joined_recordings(whole, tmp_path):
    content = whole["hevc.ts"].read_bytes()
    (path := tmp_path / "a.ts").write_bytes(content[: 188 * 50] + content[188 * 300 :] + content[188 * 50 : 188 * 300])
    assert "out of order" in pictures(path)[1]


def test_a_damaged_fragment_is_not_taken_for_the_end(whole, tmp_path):
    content = whole["fragments.mp4"].read_bytes()
    second = content.index(b"moof", content.index(b"moof") + 4) - 4
    (path := tmp_path / "a.mp4").write_bytes(content[:second] + bytes(512) + content[second + 512 :])
    assert "cut off after 0.8 s" in pictures(path)[1]


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("a.avi", "mjpeg"), ("a.wmv", "wmv2")])
def test_a_file_that_lacks_only_its_last_moments_is_cut_off(tmp_path, name, codec):
    content = encode_as(path := tmp_path / name, codec).read_bytes()
    path.write_bytes(content[: len(content) * 92 // 100])
    assert "cut off" in pictures(path)[1]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "flv"])
def test_pictures_that_the_camera_itself_dropped_are_not_damage(tmp_path, suffix):
    times_s = [number / 25 for number in range(75) if number % 20 < 14]
    assert pictures(encode(tmp_path / f"a.{suffix}", fps=25, times_s=times_s, sound_s=3))[1] is None
