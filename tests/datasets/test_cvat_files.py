"""Files as CVAT writes them."""

import json
import shutil

import numpy as np
import pytest
from cvat_server import box, changing_lane, export, track, zipped

from footage import encode
from roadtell.datasets.labelled import LabelChoice
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError
from roadtell.road.kinds import CAR, MOTORCYCLE, TRUCK

ON, OFF = {"Lane Change": "true"}, {"Lane Change": "false"}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "a.mp4", 60, 10)


@pytest.fixture
def folder(tmp_path, video):
    shutil.copy(video, tmp_path)
    return tmp_path


def read(folder, text, **choice):
    (folder / "labels.xml").write_text(text)
    (video,) = read_labelled(folder, LabelChoice(**choice)).videos
    return video.annotation()


def marks(annotation, column=0):
    """A character for each picture."""
    truth = annotation.truth(np.arange(60), np.arange(60), 0.1)[:, column]
    return "".join("?" if np.isnan(value) else ".#"[int(value)] for value in truth)


@pytest.mark.parametrize("given", ["", "task_3.zip"])
def test_a_tasks_zip_is_read_alone_or_in_its_folder(folder, given):
    zipped(folder / "task_3.zip", export(changing_lane(10, 19)))
    (folder / "notes.xml").write_text("<notes/>")
    found = read_labelled(folder / given)
    assert (found.kind, found.labels, found.videos[0].path) == ("cvat", ("lane_change",), folder / "a.mp4")
    assert marks(found.videos[0].annotation()) == "." * 10 + "#" * 10 + "." * 40


def test_keyframes_are_filled_in_as_cvat_shows_them(folder):
    boxes = box(10, 0, values=ON), box(20, 80), box(30, 80, outside=1), box(50, 16), box(55, 16, values=OFF)
    annotation = read(folder, export(track("car", *boxes)))
    assert marks(annotation) == "." * 10 + "#" * 20 + "." * 20 + "#" * 5 + "." * 5
    assert annotation.vehicles.pictures.tolist() == [*range(10, 30), *range(50, 60)]
    assert annotation.vehicles.xyxy[5] == pytest.approx([0.25, 0.25, 0.35, 0.5])


def test_a_task_with_a_first_frame_and_a_step_labels_only_its_part(folder):
    annotation = read(folder, export(changing_lane(25, 30, 5), frames=(20, 50), step=5))
    assert marks(annotation) == "?" * 20 + "." * 5 + "#" * 10 + "." * 16 + "?" * 9


def test_jobs_find_their_video_by_an_attribute_and_are_joined(folder):
    zipped(folder / "job_2.zip", export(changing_lane(25, 34, roadtell_video="a.mp4"), of="job", frames=(25, 49)))
    annotation = read(folder, export(changing_lane(20, 28, roadtell_video="a.mp4"), of="job", frames=(0, 29)))
    assert marks(annotation) == "." * 20 + "#" * 9 + "." + "#" * 5 + "." * 15 + "?" * 10
    assert annotation.vehicles.pictures.tolist() == [*range(20, 29), *range(30, 35)]


def test_added_labels_are_read_and_other_shapes_counted(folder):
    tracks = [track(label, box(0, values=OFF), box(5, outside=1)) for label in ("Van", "scooter", "MotorizedTricycle")]
    walker = track("pedestrian", box(2, values={"jayWalking": "True"}), box(4, outside=1))
    lane = track("lane", '<polyline frame="0" keyframe="1" outside="0" occluded="0" points="1,2;3,4"/>')
    annotation = read(folder, export(*tracks, walker, lane))
    assert annotation.vehicles.kinds[:3].tolist() == [TRUCK, MOTORCYCLE, CAR] and len(annotation.vehicles.ids) == 15
    assert marks(annotation, 1) == "..##" + "." * 56
    assert annotation.problems == {"shapes that are not boxes": 1, "tracks that are not of a vehicle": 1}


def test_a_label_that_one_task_lacks_is_unknown_there(folder):
    shutil.copy(folder / "a.mp4", folder / "b.mp4")
    (folder / "a.xml").write_text(export(changing_lane(0, 9)))
    (folder / "b.xml").write_text(export(changing_lane(0, 9, yielding="true"), source="b.mp4"))
    (folder / "split.json").write_text(json.dumps({"test": ["a"], "train": ["b"]}))
    a, b = read_labelled(folder).videos
    assert (a.part, marks(a.annotation(), 1), marks(b.annotation(), 1)) == ("test", "?" * 60, "#" * 10 + "." * 50)


def test_actors_choose_whose_manoeuvres_count(folder):
    text = export(changing_lane(0, 9), track("bus", box(50, values=ON)), track("scene", box(58, values=ON)))
    assert marks(read(folder, text, actors=("car",))) == "#" * 10 + "." * 48 + "??"


def test_clips_of_one_drive_share_a_part(folder):
    for name in [f"2026010{day}_10{minute}00_NF" for day in "1234" for minute in ("00", "01")]:
        shutil.copy(folder / "a.mp4", folder / f"{name}.mp4")
        zipped(folder / f"{name}.zip", export(changing_lane(0, 9), of="job"))
    parts = [video.part for video in read_labelled(folder).videos]
    assert parts[::2] == parts[1::2] and set(parts) == {"train", "val", "test"}


@pytest.mark.parametrize(("file", "name"), [("x.xml", "B"), ("b.cvat.xml", "x"), ("b/annotations.xml", "x")])
def test_a_renamed_video_is_found_by_the_tasks_or_the_files_name(folder, file, name):
    for inner in ("videos", "b"):
        (folder / inner).mkdir()
    (folder / "a.mp4").rename(folder / "videos/b.mp4")
    (folder / file).write_text(export(name=name))
    assert [video.path for video in read_labelled(folder).videos] == [folder / "videos/b.mp4"]


def test_of_two_videos_with_one_name_only_the_one_beside_the_file_is_taken(folder):
    for inner in ("monday", "tuesday"):
        (folder / inner).mkdir()
        shutil.copy(folder / "a.mp4", folder / inner)
    (folder / "a.mp4").unlink()
    with pytest.raises(RoadtellError, match=r"could be monday/a.mp4 or tuesday/a.mp4"):
        read(folder, export())
    (folder / "labels.xml").rename(folder / "tuesday/labels.xml")
    assert [video.path for video in read_labelled(folder).videos] == [folder / "tuesday/a.mp4"]


def test_labels_for_a_larger_copy_are_scaled_with_a_warning(folder, caplog):
    assert read(folder, export(track("car", box(0, 32)), size=(320, 192))).vehicles.xyxy[0, 0] == pytest.approx(0.1)
    assert "made for 320x192" in caplog.text


def test_what_cannot_be_used_of_a_box_is_counted(folder):
    annotation = read(folder, export(track("car", box(0, values={"Lane Change": "yes"}), box(70, values=ON))))
    assert annotation.problems == {"checkboxes that are neither true nor false": 1, "boxes out of range": 1}


def test_two_exports_of_the_same_frames_are_refused(folder):
    zipped(folder / "older.zip", export())
    with pytest.raises(RoadtellError, match=r"labels.xml and .*older.zip both label"):
        read(folder, export())


IMAGE = '<image id="0" name="frame_0"><box label="car" occluded="0" xtl="1" ytl="1" xbr="9" ybr="9"/></image>'
ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
FAULTS = {
    "its video 'lost.mp4' is not in or below": export(source="lost.mp4"),
    "made for 96x160 pictures, but .* has 160x96": export(size=(96, 160)),
    "labels 600 frames, but .* has 60": export(frames=(0, 599)),
    "whole project": export(of="project"),
    "format for images": export(IMAGE),
    "made from images": export(changing_lane(0, 1)).replace("interpolation", "annotation"),
    "no mutable checkbox": export(track("car", box(0))).replace(">True<", ">False<"),
    "lacks a number": export(track("car", box(0, float("nan")))),
    "frame 0 has a negative width": export(track("car", box(0))).replace('xbr="26.00"', 'xbr="2"'),
    "two boxes in one frame": export(track("car", box(0), box(0))),
    "damaged": export(changing_lane(0, 9))[:-50],
    "DTD": export(name="&e9;").replace("<annotations>", f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><annotations>'),
    "limit is 500000 frames": export(frames=(0, 10**12)),
    "come to more than": export(*[track("car", box(0))] * 10, frames=(0, 499_999)),
    "more than 128 checkboxes": export(track("car", box(0, values=dict.fromkeys(range(200), "true")))),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_told_with_the_files_name(folder, message):
    with pytest.raises(RoadtellError, match=f"labels.xml: .*{message}"):
        read(folder, FAULTS[message])


@pytest.mark.parametrize(
    "limit", ["cvat_xml.MAX_XML_BYTES", "cvat_xml.MAX_LISTED_BOXES", "zipped_xml.MAX_UNPACKED_BYTES"]
)
def test_a_zip_past_a_limit_is_refused(folder, monkeypatch, limit):
    zipped(folder / "a.zip", export(changing_lane(0, 9)))
    monkeypatch.setattr(f"roadtell.datasets.{limit}", 5)
    with pytest.raises(RoadtellError, match=r"a.zip: .*(larger|more) than"):
        read_labelled(folder)


def test_a_download_that_was_cut_off_is_not_passed_over(folder):
    path = zipped(folder / "a.zip", export(changing_lane(0, 9)))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(RoadtellError, match=r"a.zip: it cannot be opened"):
        read_labelled(folder)
