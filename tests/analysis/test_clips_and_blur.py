import json
import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import roadtell
from cards import blackvue
from footage import encode, number_in, numbered
from roadtell.analysis.review.blur import Blur
from roadtell.assets import DEMO_VIDEO
from roadtell.video.reader import VideoReader, pictures_at
from roadtell.video.writer import write_video


def pictures(path):
    with VideoReader(path) as reader:
        return [frame.image for frame in reader.frames()]


def exhibits():
    indexes = Path("out/clips").glob("*/exhibits.json")
    return [one["exhibit"] for path in indexes for one in json.loads(path.read_bytes())["exhibits"]]


def is_boxed(image):
    return image[55, 90, 2] > 180 > image[70, 90, 2]


def test_a_clip_runs_through_an_overlap_once_with_its_actor_boxed_in_both_files_and_the_cabin_in_step(script):
    script.road, script.dark = [(range(174, 220), "cutting", 0.9)], ()
    for start_s, length_s in ((0, 6), (5, 7)):
        blackvue("card", start_s, length_s), blackvue("card", start_s, length_s, "NI")
    (event,) = roadtell.analyze("card", "out").events
    (exhibit,) = exhibits()
    road, cabin = pictures(Path("out", exhibit["clip"])), pictures(Path("out", exhibit["beside"]))
    assert [*map(number_in, road)] == [*map(number_in, cabin)] == [*range(58, 298, 2)]
    assert all(map(is_boxed, road)) and not any(map(is_boxed, cabin))
    picture = cv2.imread(f"out/{exhibit['picture']}")
    assert number_in(picture) == pytest.approx(30 * event.peak_s, abs=1) and is_boxed(picture)
    assert max(score for _, score in exhibit["curve"]) == 0.9
    assert [(one["role"], one["id"], len(one["points"])) for one in exhibit["traces"]] == [
        ("actor", 7, pytest.approx(80, abs=1))
    ]


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
def test_nothing_written_has_sound_and_the_annotated_video_has_every_picture_at_its_time(script, suffix):
    times_s = np.cumsum([0, *[0.03] * 30, *[0.06] * 29]).round(2)
    roadtell.analyze(encode(Path(f"a.{suffix}"), times_s=times_s, sound_s=3, size=(640, 384)), "out", export="mp4")
    for path in Path("out").rglob("*.mp4"):
        with av.open(path) as video:
            assert [stream.type for stream in video.streams] == ["video"]
    with VideoReader("out/exports/a.mp4") as reader:
        frames = list(reader.frames())
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=1e-3)
    assert [number_in(frame.image) for frame in frames] == [*range(60)]
    assert frames[15].image[70, 60].tolist() == pytest.approx([0, 230, 255], abs=90)  # the actor's yellow


def sharpness(image):
    return float(np.abs(np.diff(image.astype(float), axis=1)).mean())


class NoOneThere:
    def guesses(self, image):
        return np.zeros((0, 6)), np.zeros((0, 4))


@pytest.mark.parametrize("is_card_there", [True, False])
def test_blur_hides_what_was_written_before_and_all_that_comes_after(script, monkeypatch, is_card_there):
    monkeypatch.setattr("roadtell.analysis.review.blur.load_detector", lambda name: NoOneThere())
    monkeypatch.setattr("footage.numbered", lambda *arguments: fine(numbered(*arguments)))
    script.dark = ()
    blackvue("card", 0, 2), blackvue("card", 0, 2, "NI")
    roadtell.analyze("card", "out", export="mp4")

    def details():
        files = [*Path("out").rglob("*.mp4"), *Path("out").rglob("*.jpg")]
        return [
            sharpness(image[50:66, 4:40])
            for path in files
            for image in ([cv2.imread(str(path))] if path.suffix == ".jpg" else pictures(path))
        ]

    before, page = details(), Path("out/report.html").read_text()
    if not is_card_there:
        shutil.rmtree("card")
    roadtell.rebuild("out", blur=True)
    assert min(before) > 200 and len(details()) == len(before) and max(details()) < 30
    assert page.split("base64,")[1][:3000] not in Path("out/report.html").read_text()
    roadtell.analyze(encode(Path("b.mp4")), "out", export="mp4")
    assert len(details()) > len(before) and max(details()) < 30


def fine(image):
    """With stripes a pixel wide, as the letters of a plate are."""
    image[48:68, :44:2], image[48:68, 1:44:2] = 255, 0
    return image


def test_the_real_detector_has_a_near_vehicle_made_coarser_than_the_road(tmp_path):
    ((_, image),) = pictures_at(DEMO_VIDEO, [4.8])
    write_video(tmp_path / "a.mp4", [image] * 3, 10)
    left, top, right, bottom = roadtell.explain(tmp_path / "a.mp4", 0.2, road_model="agents").vehicles[0].agent.box_xyxy
    image = cv2.add(image, np.random.default_rng(0).integers(0, 12, image.shape, np.uint8))
    for _, hidden in Blur(None)([(step / 15, image) for step in range(3)], "road"):
        cell_px = image.shape[1] / 40
        colours = np.unique(hidden[top:bottom, left:right].reshape(-1, 3), axis=0)
        assert len(colours) <= ((right - left) / cell_px + 2) * ((bottom - top) / cell_px + 2)
        assert len(np.unique(hidden[: bottom - top, : right - left].reshape(-1, 3), axis=0)) > len(colours)
