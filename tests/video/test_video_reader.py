import math
import threading
from fractions import Fraction

import av
import numpy as np
import pytest

from footage import add_silence, cut_off, encode, number_in, numbered
from roadtell.errors import RoadtellError
from roadtell.video.decoder import Decoder
from roadtell.video.reader import VideoReader, pictures_at
from roadtell.video.writer import write_video

CONTAINERS = ["mp4", "mkv", "ts", "avi", "flv", "h264"]


def read(path, rate_hz=None, max_pixels=None):
    with VideoReader(path) as video:
        return video, list(video.frames(rate_hz, max_pixels))


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_a_whole_file_gives_every_picture_with_its_time(tmp_path, suffix):
    video, frames = read(encode(tmp_path / f"a.{suffix}"))
    assert [frame.index for frame in frames] == [number_in(frame.image) for frame in frames] == list(range(60))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(60) / 30, abs=1e-3)
    assert (video.width, video.height, video.picture_count, video.damage) == (160, 96, 60, None)
    assert video.duration_s == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize(
    ("fps", "numbers"),
    [
        (5, range(60)),
        (10, range(60)),
        (25, [number for number in range(60) if number % 5 in (0, 3)]),
        (30000 / 1001, range(0, 60, 3)),
        (30, range(0, 60, 3)),
        (60, range(0, 60, 6)),
    ],
)
def test_a_rate_picks_the_first_picture_of_each_slot_and_keeps_its_number(tmp_path, suffix, fps, numbers):
    video, frames = read(encode(tmp_path / f"a.{suffix}", fps=fps), rate_hz=10)
    assert [frame.index for frame in frames] == [number_in(frame.image) for frame in frames] == list(numbers)
    assert video.picture_count == 60


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_rate_with_a_late_start_is_timed_from_the_first_picture(tmp_path, suffix):
    times_s = np.array([0, 0.02, 0.04, 0.11, 0.13, 0.5, 0.52, 0.54, 0.56, 0.61, 15])
    _, frames = read(encode(tmp_path / f"a.{suffix}", times_s=times_s + 100), rate_hz=10)
    assert [frame.index for frame in frames] == [0, 3, 5, 9, 10]
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.11, 0.5, 0.61, 15])


def test_pictures_that_an_edit_list_hides_are_neither_shown_nor_missed(tmp_path):
    video, frames = read(encode(tmp_path / "a.mp4", times_s=np.arange(-30, 30) / 25))
    assert (number_in(frames[0].image), frames[0].time_s, len(frames), video.damage) == (30, 0, 30, None)


def test_joined_recordings_of_different_sizes_run_on_at_the_first_size(tmp_path):
    parts = [encode(tmp_path / "a.ts"), encode(tmp_path / "b.ts", size=(320, 192))]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    video, frames = read(tmp_path / "joined.ts")
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(120) / 30, abs=1e-3)
    assert {frame.image.shape for frame in frames} == {(96, 160, 3)}
    assert video.damage is None


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)])
def test_pictures_are_turned_as_a_player_turns_them(tmp_path, degrees, mirrored):
    path = encode(tmp_path / "a.mp4", 1, prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored))
    video, [frame] = read(path)
    expected = np.rot90(numbered(0), degrees // 90)[:, :: -1 if mirrored else 1]
    assert (video.height, video.width, 3) == frame.image.shape == expected.shape
    assert np.abs(frame.image.astype(int) - expected).mean() < 5


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(3, 2)

    video, [frame] = read(encode(tmp_path / "a.mp4", 1, prepare=widen))
    assert (video.height, video.width) == frame.image.shape[:2] == (96, 240)


@pytest.mark.parametrize(("max_pixels", "shape"), [(80 * 48, (48, 80)), (5000, (54, 91)), (10**6, (96, 160))])
def test_pictures_shrink_to_the_budget_and_never_grow(tmp_path, max_pixels, shape):
    video, [frame] = read(encode(tmp_path / "a.mp4", 1), max_pixels=max_pixels)
    assert (frame.image.shape[:2], video.width) == (shape, 160)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "flv"])
def test_a_cut_off_file_gives_what_it_has_and_says_so(tmp_path, monkeypatch, suffix, threads):
    monkeypatch.setattr("roadtell.video.decoder.cores", lambda: 2 * threads)
    path = encode(tmp_path / f"a.{suffix}", 240, muxer={"movflags": "faststart"} if suffix == "mp4" else None)
    video, frames = read(cut_off(path))
    assert 60 < len(frames) < 240
    assert "cut off" in video.damage


def test_damage_in_the_middle_is_reported_and_read_past(tmp_path):
    path = encode(tmp_path / "a.mp4", 240)
    with av.open(path) as container:
        position = [packet.pos for packet in container.demux()][100]
    with path.open("r+b") as file:
        file.seek(position)
        file.write(b"\xff" * 200)
    video, frames = read(path)
    assert number_in(frames[-1].image) == 239
    assert frames[-1].time_s == pytest.approx(239 / 30)
    assert "damaged" in video.damage


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "flv"])
def test_sound_that_outlasts_the_pictures_is_not_damage(tmp_path, suffix):
    assert read(encode(tmp_path / f"a.{suffix}", sound_s=4))[0].damage is None


def test_odd_names_metadata_and_trailers_do_no_harm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = encode(tmp_path / "12:30 %d é.mp4", prepare=lambda stream: stream.metadata.update(handler_name="MARK"))
    assert b"MARK" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"MARK", b"\xff\xfe\xfd\xfc"))
    assert read(path.name)[0].damage is None
    with encode(tmp_path / "a.ts").open("ab") as file:
        file.write(b"$GPRMC,120000,A")
    assert read("a.ts")[0].damage is None


def write_sound(path):
    with av.open(path, "w") as container:
        add_silence(container, 1)


def write_playlist(path):
    encode(path.with_name("other.ts"))
    path.write_text("ffconcat version 1.0\nfile other.ts\n")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "not a regular file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("not a video\n" * 100), "not a video"),
        (write_playlist, "not a video"),
        (write_sound, "no video stream"),
        (lambda path: cut_off(encode(path), 0.3), "cut off"),
    ],
)
def test_a_file_with_no_pictures_gets_one_line_with_its_name_and_the_cause(tmp_path, make, cause):
    make(tmp_path / "bad.mp4")
    with pytest.raises(RoadtellError, match=rf"^\S+bad\.mp4: .*{cause}.*$"):
        VideoReader(tmp_path / "bad.mp4")


def test_the_picture_size_limit_is_stated(tmp_path, monkeypatch):
    monkeypatch.setattr("roadtell.video.container.MAX_PICTURE_PIXELS", 1000)
    with pytest.raises(RoadtellError, match=r"160x96.*8192x4320"):
        VideoReader(encode(tmp_path / "a.mp4", 1))


def test_leaving_early_stops_the_decoding_thread(tmp_path):
    with VideoReader(encode(tmp_path / "a.mp4"), queue_length=2) as video:
        frames = video.frames()
        next(frames)
        assert any(thread.name.startswith("roadtell-decode") for thread in threading.enumerate())
    assert not any(thread.name.startswith("roadtell-decode") for thread in threading.enumerate())


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_a_frames_time_finds_the_same_picture_again(tmp_path, suffix):
    path = encode(tmp_path / f"a.{suffix}", 300, 30000 / 1001, x264="open-gop=1")
    _, frames = read(path, rate_hz=15)
    # Picture 94 is shown before the keyframe at 96 and stored after it.
    wanted = {round(frames[index].time_s, 3): frames[index].image for index in (149, 0, 47, 48, 107)}
    found = dict(pictures_at(path, [*wanted, 99]))
    assert all(np.array_equal(found[time_s], image) for time_s, image in wanted.items())
    assert number_in(found[99]) == 299


@pytest.mark.parametrize("size", [(160, 96), (161, 95)])
def test_what_is_written_reads_back(tmp_path, size):
    write_video(tmp_path / "new" / "a.mp4", (numbered(number, *size) for number in range(20)), 12.5)
    video, frames = read(tmp_path / "new" / "a.mp4")
    assert [number_in(frame.image) for frame in frames] == list(range(20))
    assert (video.width, video.height, video.duration_s) == pytest.approx((*size, 1.6))
    assert frames[0].image[-5, 5] == pytest.approx((0, 0, 255), abs=8)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_video(tmp_path / "a.mp4", (numbered(1 // number) for number in (2, 1, 0)), 10)
    with pytest.raises(RoadtellError, match="no pictures"):
        write_video(tmp_path / "a.mp4", [], 10)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "duration_s"),
    [("20260511134011_073648A.TS", 5), ("gopro_data_streams.mp4", 2), ("hevc_hev1.mp4", 2), ("negative_start.mkv", 2)],
)
def test_the_containers_that_dashcams_write(shared_data, name, duration_s):
    video, frames = read(shared_data / "containers" / name, rate_hz=10, max_pixels=10_000)
    assert (len(frames), frames[0].time_s, video.damage) == (10 * duration_s, 0, None)


@pytest.mark.parametrize("x264", ["bframes=0", "", "open-gop=1", "bframes=0:intra-refresh=1"])
@pytest.mark.parametrize("rate_hz", [0.7, 2, 10])
def test_leaving_pictures_undecoded_changes_none_of_the_others(tmp_path, monkeypatch, x264, rate_hz):
    decode, decoded = Decoder._decode, []
    with VideoReader(encode(tmp_path / "a.mp4", 130, x264=x264)) as video:
        every = [frame.image for frame in video.frames()]
        monkeypatch.setattr(Decoder, "_decode", lambda *given: decoded.append(1) or decode(*given))
        some = list(video.frames(rate_hz))
    assert (video.picture_count, video.damage, len(some)) == (130, None, math.ceil(130 / 30 * rate_hz - rate_hz / 31))
    assert all(np.array_equal(frame.image, every[frame.index]) for frame in some)
    assert len(decoded) < 130 or x264.endswith("=1"), "only a fresh start lets the pictures before it go"
