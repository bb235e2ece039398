import json
from collections import Counter, defaultdict
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from footage import encode
from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.cabin.people import person_in, with_parts
from roadtell.datasets.cabin.sources import read_clips
from roadtell.errors import RoadtellError, UsageError

QUICK = settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
HEADER = "participant_id,file_id,annotation_id,frame_start,frame_end,activity,chunk_id"
SEARCHING = "looking_or_moving_around (e.g. searching)"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def sides(clips):
    found = defaultdict(set)
    for clip in clips.clips:
        found[clip.person].add(clip.part)
    return dict(found)


def driveandact(folder, view="inner_mirror", ending="ids_1", labels_in="activities_3s", text=lambda text: text):
    (folder / labels_in / view).mkdir(parents=True)
    for split in range(3):
        for shift, part in enumerate(["train", "val", "test"]):
            person = (split + shift) % 3 + 1
            name = f"vp{person}/run1b_2018-05-29-14-02-47.{ending}"
            rows = [HEADER, f"{person},{name},1,10,100,eating,0", f"{person},{name},1,100,2000,{SEARCHING},1"]
            table = folder / labels_in / view / f"midlevel.chunks_90.split_{split}.{part}.csv"
            table.write_text(text("\n".join(rows) + "\n"), newline="")


def test_the_real_label_files_of_driveandact(shared_data):
    clips = read_clips(shared_data / "cabin" / "driveandact")
    assert Counter(clip.part for clip in clips.clips) == {"train": 6642, "val": 1430, "test": 2222}
    assert (len(clips.labels), clips.view, clips.splits) == (34, "a_column_co_driver", ("0",))
    assert {person for person, parts in sides(clips).items() if parts == {"test"}} == {"vp5", "vp11", "vp13"}


@pytest.mark.parametrize("labels_in", ["activities_3s", "iccv_activities_3s"])
def test_driveandact_takes_the_view_that_has_videos_and_any_split(tmp_path, labels_in):
    driveandact(tmp_path, labels_in=labels_in)
    driveandact(tmp_path, "kinect_color", "kinect_color", labels_in)
    assert read_clips(tmp_path).view == "inner_mirror"
    video = "kinect_color/vp2/run1b_2018-05-29-14-02-47.kinect_color.mp4"
    touch(tmp_path, video)
    for place in (tmp_path, tmp_path / labels_in / "kinect_color"):
        clips = read_clips(place, split="1")
        first = clips.clips[0]
        assert (first.path, first.start, first.stop, first.unit) == (tmp_path / video, 10, 100, "pictures")
        assert sides(clips) == {"vp2": {"train"}, "vp3": {"val"}, "vp1": {"test"}}
        assert (clips.labels, clips.splits) == (("eating", SEARCHING), ("0", "1", "2"))
    assert read_clips(tmp_path, view="IDS_1").view == "inner_mirror"
    for wrong, message in (({"view": "ceiling"}, "inner_mirror, kinect_color"), ({"split": "3"}, "0, 1, 2 or all")):
        with pytest.raises(UsageError, match=message):
            read_clips(tmp_path, **wrong)


@pytest.mark.parametrize(
    "resaved",
    [
        lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n"),
        lambda text: "Drive&Act, split 0\n\n" + text.replace(",", "\t") + "\t\t\n",
        lambda text: text.replace(HEADER, HEADER.upper().replace("_", " ")).replace(",10,", ",10.0,"),
        lambda text: text.replace("/", "\\").replace(",2000,", ',"2,000",'),
        lambda text: text.replace(",", ";").replace(";2000;", ";2.000;"),
    ],
)
def test_label_files_that_a_spreadsheet_saved_read_the_same(tmp_path, resaved):
    driveandact(tmp_path / "clean")
    driveandact(tmp_path / "saved", text=resaved)
    clean, saved = (
        [(clip.name, clip.label, clip.start, clip.stop, clip.part) for clip in read_clips(tmp_path / name).clips]
        for name in ("clean", "saved")
    )
    assert saved == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",10,100,", ",ten,100,", "line 2: 'ten' is no whole number"),
        (",10,100,", ",100,10,", "line 2: it ends at frame 10"),
        (",eating,0", ",eating,drinking,0", "line 2: it has more cells"),
        (",eating,", ',"eating,', "line 2: a quote"),
        ("frame_end", "end", "no header found"),
    ],
)
def test_a_bad_label_file_is_named_with_its_line(tmp_path, old, new, message):
    driveandact(tmp_path, text=lambda text: text.replace(old, new))
    with pytest.raises(RoadtellError, match=rf"split_0\.train\.csv.*{message}"):
        read_clips(tmp_path)


def dmd(folder, person, old=False, body=-3, hands=2):
    stem = f"dmd/gA/{person}/s1/gA_{person}_s1_2019-03-08T09;31;15+01;00"
    touch(folder, *(f"{stem}_{view}.mp4" for view in ("rgb_body", "rgb_face", "ir_hands", "rgb_mosaic")))
    streams = {
        f"{name}_camera": {"stream_properties": {"sync": {"frame_shift": shift}}}
        for name, shift in (("body", body), ("hands", hands))
    }
    spans = {"driver_actions/safe_drive": (0, 49), "driver_actions/radio": (50, 79)}
    spans |= {"driver_actions/unclassified": (80, 90), "gaze_on_road/looking_road": (0, 90)}
    actions = [
        {"type": kind, "frame_intervals": [{"frame_start": start, "frame_end": end}]}
        for kind, (start, end) in spans.items()
    ]
    new = {"openlabel": {"streams": streams, "actions": dict(enumerate(actions))}}
    path = folder / f"{stem}_rgb_ann_distraction.json"
    path.write_text(json.dumps({"vcd": {"metadata": {"streams": streams}, "actions": actions}} if old else new))
    return path


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(("view", "first"), [(None, 0), ("face", 3), ("ir_hands", 5)])
def test_dmd_counts_from_the_camera_that_started_first(tmp_path, old, view, first):
    for person in range(1, 6):
        dmd(tmp_path, person, old)
    clips = read_clips(tmp_path, view=view)
    spans = {(clip.label, clip.start, clip.stop) for clip in clips.clips}
    assert spans == {("safe_drive", 0, 50 - first), ("radio", 50 - first, 80 - first)}
    assert all(clip.path.stem.endswith(view or "rgb_body") for clip in clips.clips)
    assert sorted(map(tuple, sides(clips).values())) == [("test",), ("train",), ("train",), ("train",), ("val",)]


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@QUICK
@given(st.data(), JSON)
def test_any_value_anywhere_in_a_dmd_file_is_read_or_clearly_refused(tmp_path, data, value):
    path = dmd(tmp_path, 1)
    place = document = json.loads(path.read_text())
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not isinstance(place[key], dict | list) or data.draw(st.integers(0, 3)) == 0:
            break
        place = place[key]
    place[key] = value
    path.write_text(json.dumps(document))
    with suppress(RoadtellError):
        assert all(0 <= clip.start < clip.stop for clip in read_clips(tmp_path).clips)


def test_state_farm_is_split_by_driver_and_its_unlabelled_images_are_left_alone(tmp_path):
    rows = [(f"p{number // 4:03}", f"c{number % 2}", f"img_{number}.jpg") for number in range(40)]
    touch(tmp_path, "imgs/test/img_99.jpg", *(f"imgs/train/{label}/{image}" for _, label, image in rows[1:]))
    (tmp_path / "driver_imgs_list.csv").write_text("\n".join(["subject,classname,img", *map(",".join, rows)]))
    clips = read_clips(tmp_path)
    assert Counter(part for (part,) in sides(clips).values()) == {"train": 7, "test": 2, "val": 1}
    assert (clips.labels, clips.problems) == (("c0", "c1"), {"listed images not found": 1})
    assert sides(read_clips(tmp_path, labels=["c1"])) == sides(clips)

    (tmp_path / "mine.json").write_text(json.dumps({"train": ["p001", "P2"], "val": ["p003"], "test": ["p004"]}))
    listed = read_clips(tmp_path, split=str(tmp_path / "mine.json"))
    assert sides(listed) == {"p1": {"train"}, "p2": {"train"}, "p3": {"val"}, "p4": {"test"}}


@pytest.mark.parametrize("name", ["{}.mp4", "{}/0001.JPG", "take_1_driver-{}.mov"])
def test_class_folders_keep_one_name_on_one_side(tmp_path, name):
    people = range(10) if "driver" in name else ["ann", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ida", "jo"]
    touch(tmp_path, "notes.txt", *(f"{label}/{name.format(one)}" for one in people for label in ("Eat", "drive")))
    parts = defaultdict(set)
    for clip in read_clips(tmp_path).clips:
        parts[clip.name.partition("/")[2]].add(clip.part)
    assert Counter(part for (part,) in parts.values()) == {"train": 7, "test": 2, "val": 1}


def test_class_folders_keep_their_own_parts_and_get_a_val(tmp_path, caplog):
    touch(tmp_path, "Test/EAT/p9.mp4", "Test/loose.mp4", "Test/EAT/._p9.mp4", "Test/drive/p1.mp4")
    touch(tmp_path, *(f"Training/{label}/p{one}.mp4" for one in range(8) for label in ("Eat", "drive")))
    clips = read_clips(tmp_path)
    assert len(clips.labels) == 2 and Counter(clip.part for clip in clips.clips) == {"train": 14, "val": 2, "test": 2}
    assert clips.problems == {"files in no class folder": 1} and "p1 and 0 more people" in caplog.text
    assert all(len(parts) == 1 for parts in sides(read_clips(tmp_path, split="person")).values())


def test_linked_classes_are_read_and_our_own_output_is_no_class(tmp_path):
    data = touch(tmp_path / "data", "eat/a.mp4", "model/config.json", "model/curves.png")
    touch(data, "results/events.json", "results/pictures/a/1.jpg")
    (data / "drive").symlink_to(touch(tmp_path / "elsewhere", "a.mp4"), target_is_directory=True)
    assert read_clips(data).labels == ("drive", "eat")


@pytest.mark.parametrize(
    ("name", "person"),
    [("c0/p012.mp4", "p12"), ("Rear_user_id_24026_3.MP4", "userid24026"), ("clip_3.mp4", None), ("top1.mp4", None)],
)
def test_who_a_path_names(name, person):
    assert person_in(name) == person


@QUICK
@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 8), st.sampled_from("abcd")), min_size=1, max_size=40))
def test_no_person_or_file_is_ever_on_two_sides_and_every_class_is_learnt(tmp_path, rows):
    clips = [Clip(tmp_path, f"{file}.mp4", label, person=f"p{person}") for file, person, label in rows]
    split, backwards = (with_parts(ClipSet("DMD", (), own), tmp_path, None) for own in (clips, clips[::-1]))
    assert all(len(parts) == 1 for parts in sides(split).values()) and sides(split) == sides(backwards)
    assert len({(clip.name, clip.part) for clip in split.clips}) == len({clip.name for clip in clips})
    assert {clip.label for clip in split.clips if clip.part == "train"} == {clip.label for clip in clips}


def interval_clips(folder, *rows):
    encode(folder / "a.mp4", 100, 10)
    (folder / "labels.csv").write_text("\n".join(["video,label,start_s,end_s", *(f"a,{row}" for row in rows)]))
    clips = read_clips(folder)
    return [(clip.label, clip.start, clip.stop) for clip in clips.clips], clips.problems


def test_time_without_an_interval_is_driving_and_overlaps_are_left_out(tmp_path):
    spans, problems = interval_clips(tmp_path, "Phone call,2,5", "eating,4,6", "eating,6.5,7", "ignore,7,8")
    assert spans == [("driving", 0, 2), ("phone_call", 2, 4), ("eating", 5, 6), ("eating", 6.5, 7), ("driving", 8, 10)]
    assert problems == {"stretches with two labels at once": 1}


def test_a_table_that_marks_normal_driving_leaves_the_rest_unlabelled(tmp_path):
    spans, _ = interval_clips(tmp_path, "safe driving,0,6", "eating,2,3", "none,8,9")
    assert spans == [("safe_driving", 0, 2), ("eating", 2, 3), ("safe_driving", 3, 6), ("safe_driving", 8, 9)]


def test_a_driver_column_decides_the_split(tmp_path):
    rows = [f"{number}.mp4;eating;0;1;Driver {'ABCDE'[number % 5]}" for number in range(20)]
    touch(tmp_path, *(f"{number}.mp4" for number in range(20)))
    (tmp_path / "labels.csv").write_text("\n".join(["video;label;start;end;Driver", *rows]))
    assert sorted(part for (part,) in sides(read_clips(tmp_path)).values()) == ["test", *["train"] * 3, "val"]


def test_footage_with_no_labels_says_what_is_needed(tmp_path):
    touch(tmp_path, "a.mp4")
    for path in (tmp_path, tmp_path / "a.mp4"):
        with pytest.raises(RoadtellError, match=r"no label.*CSV"):
            read_clips(path)
