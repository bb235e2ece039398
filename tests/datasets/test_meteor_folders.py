import pickle
import shutil
from zipfile import ZIP_BZIP2, ZIP_STORED

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from meteor_files import CLIP, frame_members, frame_xml, thing, video_members, write_clip, write_video, write_zip

from roadtell.datasets.labelled import LabelChoice
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError, UsageError
from roadtell.road.kinds import BUS, CAR, EGO, KINDS, MOTORCYCLE

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
SCENE = [[thing(OverTaking=str(5 <= picture < 10))] for picture in range(20)]
OVERTAKING = [float(5 <= picture < 10) for picture in range(20)]
FRAME_3 = "Annotations/frame_000003.xml"
FRAME_ZIP = f"Frame XML Annotations/{CLIP}.zip"
both_kinds = pytest.mark.parametrize(("kind", "members"), [("frames", frame_members), ("video", video_members)])


def annotation(root, **choice):
    return read_labelled(root, LabelChoice(**choice)).videos[0].annotation()


def by_picture(labels, count=20):
    return labels.truth(np.arange(count), np.arange(count), 0.1)


def shown(root, **choice):
    """The labels of the first picture."""
    labels = read_labelled(root, LabelChoice(**choice)).labels
    return [label for label, value in zip(labels, by_picture(annotation(root, **choice))[0], strict=True) if value]


@both_kinds
def test_a_step_takes_the_labels_of_its_last_picture(tmp_path, kind, members):
    data = read_labelled(write_clip(tmp_path, **{kind: members(SCENE)}))
    labels = pickle.loads(pickle.dumps(data.videos[0].annotation))()
    assert (data.kind, data.labels) == ("meteor", ("overtaking", "lane_change", "cutting", "wrong_lane"))
    truth = labels.truth(np.arange(4), np.array([4, 9, 14, 20]), 0.5)
    np.testing.assert_array_equal(truth, [[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [np.nan] * 4])
    assert not data.problems and not labels.problems


def test_renamed_folders_and_zips_in_another_case_are_found(tmp_path):
    write_video(tmp_path / "raw_videos" / f"{CLIP}.MP4")
    write_video(tmp_path / "raw_videos" / "alone.mp4")
    members = {f"{CLIP}/": "", "__MACOSX/._frame_000003.xml": "\0"} | frame_members(SCENE, f"{CLIP}/Annotations")
    write_zip(tmp_path / "FRAME_XML_annotations" / f"{CLIP.title()}.ZIP", members)
    write_zip(tmp_path / "FRAME_XML_annotations" / "stray.zip", {})
    data = read_labelled(tmp_path)
    clip, alone = (video.annotation() for video in data.videos)
    assert by_picture(clip)[:, 0].tolist() == OVERTAKING
    assert np.isnan(by_picture(alone)).all() and alone.problems == {"clips with no usable labels": 1}
    assert data.problems == {"missing frame zips": 1, "frame zips with no video": 1}


def test_annotations_without_videos_are_refused(tmp_path):
    write_zip(tmp_path / FRAME_ZIP, {})
    with pytest.raises(RoadtellError, match="Raw Videos"):
        read_labelled(tmp_path)


@both_kinds
@pytest.mark.parametrize(
    ("attribute", "value", "label"),
    [
        ("LaneChanging", "true", "lane_change"),
        ("LaneChanging(m)", "True", "lane_change"),
        ("Cutting", "True", "cutting"),
        ("ZigzagMovement", "true", "weaving"),
        ("Yield", "true", "yielding"),
        ("OverSpeeding", "true", "overspeeding"),
        ("RuleBreak", "WrongLane", "wrong_lane"),
        ("RuleBreak", "WrongTurn", "wrong_turn"),
        ("RuleBreak", "TrafficLight", "traffic_light"),
    ],
)
def test_each_attribute_gives_its_label_under_either_name(tmp_path, kind, members, attribute, value, label):
    write_clip(tmp_path, **{kind: members([[thing(**{attribute: value})]] * 20)})
    assert shown(tmp_path, labels=("all",)) == [label]
    assert shown(tmp_path, labels=(value if attribute == "RuleBreak" else attribute, label, "overtaking")) == [label]


def test_only_the_chosen_actors_count(tmp_path):
    things = [thing("Bus", 1, OverTaking="true"), thing("Pedestrain", 2, Cutting="true")]
    write_clip(tmp_path, frame_members([[*things, thing("EgoVehicle", 3, LaneChanging="true")]] * 20))
    for actors, labels, kinds in [
        (None, [], (CAR, MOTORCYCLE)),
        (("BUS", "ego"), ["overtaking", "lane_change"], (EGO, BUS)),
        (("pedestrian",), ["cutting"], ()),
        (("all",), ["overtaking", "lane_change", "cutting"], None),
    ]:
        assert shown(tmp_path, actors=actors) == labels
        assert read_labelled(tmp_path, LabelChoice(actors=actors)).actor_kinds == kinds
    for option in ("labels", "actors"):
        with pytest.raises(UsageError, match=f"--{option}.*'tram'; choose from"):
            read_labelled(tmp_path, LabelChoice(**{option: ("tram",)}))


@both_kinds
def test_vehicles_have_boxes_kinds_and_labels_of_their_own(tmp_path, kind, members):
    things = [thing("Van", 4, Cutting="true"), thing("Animal", 5), thing("Tricycle", 2), thing("Tram", 6)]
    things += [thing("Car", 7, ("x", 1, 2, 3)), thing("Van", 4), thing("EgoVehicle", None)]
    labels = annotation(write_clip(tmp_path, **{kind: members([things] + [[]] * 19)}))
    vehicles = labels.vehicles
    assert [KINDS[kind] for kind in vehicles.kinds] == ["bicycle", "truck", "ego"]
    assert vehicles.ids.tolist() == [2, 4, 8] and vehicles.labels[:, 2].tolist() == [False, True, False]
    np.testing.assert_allclose(vehicles.xyxy, [[0.1, 0.1, 0.3, 0.5]] * 3)
    assert vehicles.known.all() and not by_picture(labels).any()
    assert list(labels.problems.values()) == [1, 1, 1]


def test_frames_without_tracks_take_their_vehicles_from_the_video_xml(tmp_path):
    frames = frame_members([[thing(track=None, Cutting="true")]] * 20)
    assert annotation(write_clip(tmp_path, frames)).vehicles is None
    labels = annotation(write_clip(tmp_path, frames, video_members(SCENE)))
    assert by_picture(labels)[:, 2].all() and labels.vehicles.labels[:, 0].tolist() == OVERTAKING


def test_a_box_outside_the_picture_is_dropped(tmp_path):
    text = video_members(SCENE)["annotations.xml"].replace('frame="5" outside="0"', 'frame="5" outside="1"')
    assert by_picture(annotation(write_clip(tmp_path, video={"annotations.xml": text})))[5:7, 0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({FRAME_3: None}, "missing frame files"),
        ({FRAME_3: ""}, "empty frame files"),
        ({FRAME_3: "<annotation><object>"}, "unreadable frame files"),
        ({FRAME_3: "<html/>"}, "unreadable frame files"),
        ({FRAME_3: '<?xml version="1.0" encoding="odd"?><annotation/>'}, "unreadable frame files"),
        ({f"other/{FRAME_3}": "<annotation/>"}, "frames with conflicting files"),
    ],
)
def test_a_broken_frame_is_masked_and_counted(tmp_path, change, problem):
    members = {name: text for name, text in (frame_members(SCENE) | change).items() if text is not None}
    labels = annotation(write_clip(tmp_path, members))
    assert np.isnan(by_picture(labels)).sum(axis=1).tolist() == [4 * (picture == 3) for picture in range(20)]
    assert labels.problems == {problem: 1} and np.flatnonzero(~labels.vehicles.known).tolist() == [3]


def test_an_unknown_value_masks_only_its_label(tmp_path):
    scene = [[thing(Cutting="maybe")], [thing(Cutting="maybe"), thing(track=2, Cutting="true")], *SCENE[2:]]
    labels = annotation(write_clip(tmp_path, frame_members(scene)))
    np.testing.assert_array_equal(by_picture(labels)[:2], [[0, 0, np.nan, 0], [0, 0, 1, 0]])
    assert labels.problems == {"objects with an unknown attribute value": 2}


def test_labels_one_picture_short_leave_that_picture_unknown(tmp_path):
    truth = by_picture(annotation(write_clip(tmp_path, frame_members(SCENE[:19]))))
    np.testing.assert_array_equal(truth[:, 0], [*OVERTAKING[:19], np.nan])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])  # Matroska's header has no picture count
@pytest.mark.parametrize(
    ("frames", "problem"),
    [
        (frame_members([[]] * 5), "frame zips that cannot be placed in the video"),
        (frame_members([[]] * 60), "frame zips that cannot be placed in the video"),
        ({"readme.txt": ""}, "unreadable frame zips"),
        (dict.fromkeys(frame_members(SCENE), ""), "empty frame files"),
    ],
)
def test_an_unusable_frame_zip_gives_way_to_the_video_xml_or_masks_the_clip(tmp_path, frames, problem, suffix):
    labels = annotation(write_clip(tmp_path, frames, suffix=suffix))
    assert np.isnan(by_picture(labels)).all() and labels.problems.keys() == {problem, "clips with no usable labels"}
    labels = annotation(write_clip(tmp_path, frames, video_members(SCENE), suffix=suffix))
    assert by_picture(labels)[:, 0].tolist() == OVERTAKING and labels.problems.keys() == {problem}


@both_kinds
@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("zipped_xml.MAX_ZIP_BYTES", "larger than"),
        ("zipped_xml.MAX_UNPACKED_BYTES", "unpacks to"),
        ("zipped_xml.MAX_MEMBERS", "members"),
        ("zipped_xml.MAX_DEPTH", "nested"),
        ("meteor_xml.MAX_FRAMES", "limit is"),
        ("meteor_xml.MAX_OBJECTS", "boxes"),
        ("meteor_xml.MAX_{}_XML_BYTES", "larger than"),
    ],
)
def test_a_zip_past_a_limit_is_masked_counted_and_named(tmp_path, monkeypatch, caplog, kind, members, limit, message):
    monkeypatch.setattr("roadtell.datasets." + limit.format(kind[:5].upper()), 2)
    labels = annotation(write_clip(tmp_path, **{kind: members(SCENE) | {"a": "", "b": ""}}))
    assert np.isnan(by_picture(labels)).all() and labels.problems[f"{kind[:5]} zips past a limit"] == 1
    assert f"{CLIP}.zip" in caplog.text and message in caplog.text


@pytest.mark.parametrize("body", ["<a>" * 100, "<a><b>" + "<c/>" * 20_000, '<a b="' + "c" * 300_000], ids=len)
def test_video_xml_that_would_fill_memory_is_refused_early(tmp_path, body):
    labels = annotation(write_clip(tmp_path, video={"annotations.xml": f"<annotations>{body}"}))
    assert labels.problems["video zips past a limit"] == 1


def test_packing_that_cannot_be_bounded_is_refused(tmp_path):
    write_zip(write_clip(tmp_path) / FRAME_ZIP, frame_members(SCENE), ZIP_BZIP2)
    assert annotation(tmp_path).problems["frame zips past a limit"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-7", "cp037"])
def test_entities_are_never_expanded_in_any_encoding(tmp_path, encoding):
    declaration, body = f'<?xml version="1.0" encoding="{encoding}"?>', '<!DOCTYPE a [<!ENTITY e "true">]>'
    body += frame_xml([thing(Cutting="&e;")])
    for document in ((declaration + body).encode(encoding), declaration.encode() + body.encode(encoding)):
        labels = annotation(write_clip(tmp_path, frame_members(SCENE) | {FRAME_3: document}))
        assert np.isnan(by_picture(labels)[3]).all()


def test_the_stamp_follows_the_zips_and_the_choice(tmp_path):
    def stamp(**choice):
        return read_labelled(tmp_path, LabelChoice(**choice)).videos[0].stamp

    write_clip(tmp_path, frame_members(SCENE))
    stamps = [stamp(), stamp(labels=("cutting",)), stamp(actors=("Bus",))]
    assert stamp(split="drive") == stamps[0]
    write_zip(tmp_path / FRAME_ZIP, frame_members(SCENE[:19]))
    assert len({*stamps, stamp()}) == 4


@settings(seeded, max_examples=25)
@given(st.lists(st.sets(st.tuples(st.sampled_from(["Car", "Bus"]), st.booleans())), min_size=20, max_size=20))
def test_both_kinds_of_xml_read_back_as_written(tmp_path, cast):
    scene = [[thing(name, on + 2 * (name == "Bus"), Cutting=on) for name, on in row] for row in cast]
    frames = annotation(write_clip(tmp_path, frame_members(scene)))
    video = annotation(write_clip(tmp_path, video=video_members(scene)))
    assert by_picture(frames)[:, 2].tolist() == [("Car", True) in row for row in cast]
    np.testing.assert_array_equal(by_picture(frames), by_picture(video))
    np.testing.assert_equal(vars(frames.vehicles), vars(video.vehicles))


@both_kinds
@settings(seeded, max_examples=60)
@given(place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=4), in_zip=st.booleans())
def test_a_mangled_zip_or_document_is_never_fatal(tmp_path, kind, members, place, junk, in_zip):
    def mangled(content):
        at = int(place * len(content))
        return content[:at] + junk + content[at + len(junk) :]

    files = {name: text.encode() if in_zip else mangled(text.encode()) for name, text in members(SCENE).items()}
    (path,) = write_clip(tmp_path, **{kind: {}}).glob("*/*.zip")
    content = write_zip(path, files, ZIP_STORED).read_bytes()
    path.write_bytes(mangled(content) if in_zip else content)
    labels = annotation(tmp_path)
    truth = by_picture(labels)[:, 0]
    assert not in_zip or ((truth == OVERTAKING) | np.isnan(truth)).all()
    assert labels.problems or not np.isnan(truth).any()


def test_the_published_example_and_split_are_read(tmp_path, shared_data):
    example = (shared_data / "road/meteor/frame_000000_abridged.xml").read_text()
    write_clip(tmp_path, dict.fromkeys(frame_members(SCENE), example), name="REC_2020_07_12_02_05_26_F")
    shutil.copy(shared_data / "road/meteor/author_split.json", tmp_path / "split.json")
    assert read_labelled(tmp_path).problems == {"listed videos not found": 1212}
    assert not by_picture(annotation(tmp_path)).any() and not annotation(tmp_path).problems
