import json
import tracemalloc
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from analysed_footage import (
    ANY_TEXT,
    CAR_AGENT,
    ODD_TEXT_SHOWN,
    any_drive,
    box_at,
    boxes_at,
    cabin,
    drive,
    event,
    footage_of,
    odd_drive,
)
from foreign_readers import read_with
from roadtell.exports.cvat import write_cvat
from roadtell.exports.cvat_labels import write_cvat_labels
from roadtell.exports.footage import Sighting


def written(folder, footage):
    write_cvat(folder / "a.cvat.xml", footage)
    return ElementTree.parse(folder / "a.cvat.xml").getroot()


def changes(boxes, label, attribute):
    """The frames at which an attribute of a track changes, from false."""
    states = sorted((box["frame"], box["attributes"][attribute]) for box in boxes if box["label"] == label)
    return [
        frame for (frame, state), (_, before) in zip(states, [(0, False), *states], strict=False) if state != before
    ]


def test_datumaro_sees_the_boxes_and_the_frames_at_which_labels_change(tmp_path):
    written(tmp_path, drive())
    boxes = read_with("datumaro_boxes", tmp_path, "cvat")
    car = {box["frame"]: box for box in boxes if box["label"] == "car"}
    assert sorted(car) == sorted([*range(0, 40, 2), *range(46, 60, 2), 11, 25, 39, 59])
    assert car[11]["xyxy"] == box_at(7, 11) and car[11]["attributes"]["track_id"] == 7
    assert changes(boxes, "car", "outside") == [39, 46, 59] and changes(boxes, "bus", "outside") == [21, 26, 31]
    assert changes(boxes, "car", "cutting") == [11, 25] and changes(boxes, "car", "overtaking") == []
    assert changes(boxes, "bus", "overtaking") == [10, 17]
    assert changes(boxes, "ego", "tailgating") == [0, 5] and changes(boxes, "ego", "harsh_braking") == [20, 23]
    assert changes(boxes, "scene", "weaving") == [32, 35] and changes(boxes, "scene", "lane_change") == [56]
    ignored = {box["frame"]: box["attributes"]["outside"] for box in boxes if box["label"] == "ignore"}
    assert ignored == {40: False, 46: True}


def test_datumaro_sees_the_cabins_events_on_the_driver(tmp_path):
    written(tmp_path, cabin())
    boxes = read_with("datumaro_boxes", tmp_path, "cvat")
    assert {box["label"] for box in boxes} == {"driver", "ignore"}
    assert changes(boxes, "driver", "drinking") == [10, 21] and changes(boxes, "driver", "eating") == []


def test_datumaro_sees_odd_names_as_text(tmp_path):
    assert written(tmp_path, odd_drive()).findtext("meta/task/source") == ODD_TEXT_SHOWN + ".mp4"
    assert changes(read_with("datumaro_boxes", tmp_path, "cvat"), "car", ODD_TEXT_SHOWN) == [10, 21]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(name=ANY_TEXT, label=ANY_TEXT)
def test_the_label_file_defines_all_that_is_uploaded_whatever_the_names(tmp_path_factory, name, label):
    folder = tmp_path_factory.mktemp("cvat")
    write_cvat_labels(folder / "labels.json", {"road": [label, label + " "], "cabin": cabin().labels})
    labels = json.loads((folder / "labels.json").read_bytes())
    defined = {one["name"]: [attribute["name"] for attribute in one["attributes"]] for one in labels}
    # What the "Raw" editor checks.
    assert len(defined) == len(labels) and all(one["type"] == "rectangle" for one in labels)
    assert all(len({name.strip() for name in names} - {""}) == len(names) for names in defined.values())
    assert all(attribute["values"] for one in labels for attribute in one["attributes"])
    for footage in (replace(drive(path=name), labels=(label,), events=[event(label, 1, 2)]), cabin(path=name)):
        for track in written(folder, footage).iter("track"):
            assert all([one.get("name") for one in box] == defined[track.get("label")] for box in track)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(footage=any_drive())
def test_tracks_are_such_as_cvat_accepts(tmp_path_factory, footage):
    tracks = written(tmp_path_factory.mktemp("cvat"), footage).findall("track")
    assert len({track.get("id") for track in tracks}) == len(tracks)
    for track in tracks:
        frames = [int(box.get("frame")) for box in track]
        assert frames == sorted(set(frames)) and 0 <= frames[0] <= frames[-1] < footage.picture_count
        assert track[0].get("outside") == "0"
    ticked = {one.get("name") for track in tracks for one in track.iterfind("box[@outside='0']/*[.='true']")}
    assert ticked == {one.label for one in footage.events}


def test_times_follow_the_sightings_where_the_rate_varies(tmp_path):
    pictures_at = {0.0: 0, 0.5: 30, 1.0: 35, 1.5: 40}
    sightings = [Sighting(time_s, picture, boxes_at(0, {7: 1})) for time_s, picture in pictures_at.items()]
    root = written(tmp_path, footage_of(sightings, [event("cutting", 0.25, 0.7, CAR_AGENT)], 45, 2.0))
    states = {int(box.get("frame")): box.findtext("*[@name='cutting']") for box in root.find("track")}
    assert [frame for frame, state in states.items() if state == "true"] == [15, 30] and states[33] == "false"


def test_what_could_not_be_decoded_stays_under_an_ignore_track(tmp_path):
    last = written(tmp_path, drive(status="partial")).find("track[@label='ignore']")[-1]
    assert (last.get("frame"), last.get("outside")) == ("59", "0")


def test_a_long_video_is_not_held_in_memory(tmp_path):
    def sightings():
        return (Sighting(step / 5, 6 * step, boxes_at(0, {step // 50: 1})) for step in range(2000))

    tracemalloc.start()
    write_cvat(tmp_path / "a.xml", replace(footage_of([], [], 12_000, 400), sightings=sightings))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < (tmp_path / "a.xml").stat().st_size / 3


def test_a_failure_leaves_the_old_file(tmp_path):
    def sightings():
        yield from drive().sightings()
        raise OSError

    (tmp_path / "a.xml").write_text("old")
    with pytest.raises(OSError):
        write_cvat(tmp_path / "a.xml", replace(drive(), sightings=sightings))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
