"""Our own exports, corrected and read back."""

import pickle
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from cvat_server import changing_lane, export, zipped
from hypothesis import given, settings

import roadtell
from analysed_footage import any_drive, box_at, cabin, drive, odd_drive
from footage import encode
from foreign_readers import read_with
from roadtell.datasets.cabin.sources import is_unlabelled, read_clips
from roadtell.datasets.cvat_clip import Source, read_clip
from roadtell.datasets.labelled import LabelChoice
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError
from roadtell.events.results import Results, write_results
from roadtell.exports.cvat import write_cvat
from roadtell.exports.pictures import boxes_by_picture
from roadtell.road.kinds import CAR, EGO
from roadtell.road.labels import LABELS

PICTURES = np.arange(60)


@pytest.fixture
def out(tmp_path):
    """An output folder with a road and a cabin video, beside the folder that has them."""
    (tmp_path / "card").mkdir()
    out, footage = tmp_path / "out", {"a-2": drive, "p1": cabin}
    results = Results()
    for (name, make), path in zip(footage.items(), ("card/a.mp4", "card/p1.mp4"), strict=True):
        write_cvat(out / f"exports/{name}.cvat.xml", one := make(path=path, scores=f"scores/{name}.csv"))
        results.videos.append(one.video)
        shutil.copy(encode(tmp_path / path, 60, 10), out / "exports")  # stands for the video with boxes drawn on it
    write_results(out / "events.json", results)
    (out / "events.csv").write_text("video,label,start_s,end_s\ncard/a.mp4,cutting,1,2\n")
    return out


def pictures_where(found, label, is_so=lambda values: values == 1):
    truth = found.videos[0].annotation().truth(PICTURES, PICTURES, 0.1)
    return PICTURES[is_so(truth[:, found.labels.index(label)])].tolist()


def correct(path):
    """The car was overtaking and not cutting in, and its box at picture 30 was too far left."""
    tree = ElementTree.parse(path)
    for box in tree.find("track[@label='car']"):
        cutting = box.find("*[@name='cutting']")
        box.find("*[@name='overtaking']").text, cutting.text = cutting.text, "false"
        if box.get("frame") == "30":
            box.set("xtl", "48.00")
    tree.write(path, "utf-8")


@pytest.mark.parametrize("given", ["", "exports", "exports/a-2.cvat.xml"])
def test_exports_lead_to_the_original_video_through_events_json(out, given):
    found = read_labelled(out / given)
    assert [video.path for video in found.videos] == [out.parent / "card/a.mp4"] and found.labels == LABELS
    assert pictures_where(found, "cutting") == [*range(11, 25)] and pictures_where(found, "weaving") == [32, 33, 34]
    assert pictures_where(found, "cutting", np.isnan) == [*range(40, 46)]


def test_harsh_braking_is_read_only_when_asked_for(out):
    assert pictures_where(read_labelled(out, LabelChoice(("harsh_braking",))), "harsh_braking") == [20, 21, 22]


def test_a_missing_video_is_not_replaced_by_the_annotated_one(out):
    (out.parent / "card/a.mp4").unlink()
    with pytest.raises(RoadtellError, match=r"its video 'a.mp4' is not where .*events.json says"):
        read_labelled(out)


def test_results_below_a_folder_of_videos_are_not_its_labels(out):
    assert read_labelled(out.parent).kind == "unlabelled"


def test_a_download_from_cvat_replaces_our_own_file_beside_it(out):
    zipped(out / "exports/task_3.zip", export(changing_lane(0, 2)))
    found = read_labelled(out)
    assert pictures_where(found, "lane_change") == [0, 1, 2] and found.labels == ("lane_change",)


def test_corrections_come_back(out):
    stamp = read_labelled(out).videos[0].stamp
    correct(out / "exports/a-2.cvat.xml")
    found = read_labelled(out)
    assert pictures_where(found, "cutting") == [] and pictures_where(found, "overtaking") == [*range(10, 25)]
    vehicles = pickle.loads(pickle.dumps(found.videos[0].annotation))().vehicles
    car = vehicles.kinds == CAR
    assert 160 * vehicles.xyxy[car][28:33, 0] == pytest.approx([35, 41.5, 48, 43.5, 39])
    assert vehicles.pictures[car & (vehicles.labels[:, 0] == 1)].tolist() == [*range(11, 25)]
    assert found.videos[0].stamp != stamp
    # No vehicle is taught as innocent in the dark, or of a manoeuvre that someone unnamed made.
    weaving = vehicles.labels[vehicles.kinds == EGO, LABELS.index("weaving")]
    assert PICTURES[np.isnan(weaving)].tolist() == [32, 33, 34, *range(40, 46)]


def test_agents_learns_from_the_corrected_file_and_is_scored_on_it(out, tmp_path):
    correct(out / "exports/a-2.cvat.xml")
    config = roadtell.train("agents", out, tmp_path / "model", epochs=1)
    assert config.training["data"] == "labelled tracks" and config.labels == list(LABELS)
    result = roadtell.evaluate(tmp_path / "model", out, part="train", boxes="labelled")
    assert (result["steps"], result["scored_steps"]) == (30, 27) and "published" not in result


def test_datumaros_rewrite_gives_the_same_labels_unless_it_drops_them(tmp_path):
    write_cvat(tmp_path / "ours/a.xml", drive())
    read_with("datumaro_rewrite", tmp_path / "ours", tmp_path)
    for name in ("ours", "images", "tracks"):
        encode(tmp_path / name / "a.mp4", 60, 10)
    ours, rewritten = (read_labelled(tmp_path / name).videos[0].annotation() for name in ("ours", "images"))
    np.testing.assert_array_equal(rewritten.by_picture, ours.by_picture)
    tables = [np.column_stack([v.pictures, v.kinds, v.xyxy, v.labels]) for v in (ours.vehicles, rewritten.vehicles)]
    np.testing.assert_array_equal(*(table[np.lexsort(table[:, :2].T)] for table in tables))
    assert len(set(rewritten.vehicles.ids)) == 3
    with pytest.raises(RoadtellError, match="use_track"):
        read_labelled(tmp_path / "tracks")


def test_odd_names_come_back(tmp_path):
    write_cvat(tmp_path / "a.cvat.xml", odd_drive())
    encode(tmp_path / "a.mp4", 60, 10)
    found = read_labelled(tmp_path)
    assert pictures_where(found, *found.labels) == [*range(10, 21)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(footage=any_drive())
def test_any_drive_comes_back_with_the_boxes_of_the_other_exports(tmp_path_factory, footage):
    write_cvat(path := tmp_path_factory.mktemp("cvat") / "a.xml", footage)
    source = Source(path, range(footage.picture_count), (160, 96), {label: label for label in footage.labels})
    clip = read_clip([source], footage.labels, None)
    rows = zip(clip.vehicles.pictures, clip.vehicles.kinds, clip.vehicles.xyxy * (160, 96, 160, 96), strict=True)
    found = {(picture, kind - 1): xyxy for picture, kind, xyxy in rows if kind != EGO}
    assert found.keys() == {(picture, one) for picture, boxes in boxes_by_picture(footage) for one in boxes.ids}
    assert all(xyxy == pytest.approx(box_at(one, picture), abs=0.01) for (picture, one), xyxy in found.items())
    for sighting in footage.sightings():
        running = [one for one in footage.events if one.start_s <= round(sighting.time_s, 3) <= one.end_s]
        in_view = {None, *(sighting.boxes.ids if sighting.boxes else ())}
        sure = {one.label for one in running if not one.agent or one.agent.id in in_view}
        ticked = {label for label, on in zip(footage.labels, clip.by_picture[sighting.picture], strict=True) if on}
        assert sure <= ticked <= {one.label for one in running}


def test_the_cabins_file_becomes_clips(out):
    clips = read_clips(out / "exports")
    assert [(clip.label, clip.start, clip.stop) for clip in clips.clips] == [
        ("driving", 0, 10),
        ("drinking", 10, 21),
        ("driving", 21, 30),
        ("phone_call", 30, 36),
        ("driving", 36, 50),
    ]
    assert {(clip.path, clip.unit, clip.person) for clip in clips.clips} == {
        (out.parent / "card/p1.mp4", "pictures", "p1")
    }
    assert not is_unlabelled(out / "exports")


def test_a_file_of_the_other_camera_is_refused(out):
    with pytest.raises(RoadtellError, match="not of the road camera"):
        read_labelled(out / "exports/p1.cvat.xml")
    with pytest.raises(RoadtellError, match="not of the cabin camera"):
        read_clips(out / "exports/a-2.cvat.xml")
