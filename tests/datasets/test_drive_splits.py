import json
from collections import Counter
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.datasets.drives import group_drives
from roadtell.datasets.names import unique_names
from roadtell.datasets.splits import split_by_drive, split_videos
from roadtell.errors import RoadtellError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def drive(day, clips, spelling="REC_%Y_%m_%d_%H_%M_%S_F.MP4"):
    """Clips a minute apart that run past midnight."""
    return [f"{datetime(2020, 1, 1, 23, 58) + timedelta(days=day, minutes=clip):{spelling}}" for clip in range(clips)]


@pytest.fixture
def listed(tmp_path):
    def listed(videos, lists):
        (tmp_path / "split.json").write_text(lists if isinstance(lists, str) else json.dumps(lists))
        return split_videos(videos, tmp_path, None)

    return listed


@pytest.mark.parametrize(
    "spelling",
    [
        "REC_%Y_%m_%d_%H_%M_%S_F.MP4",
        "%Y%m%d_%H%M%S_NF.mp4",
        "%Y_%m%d_%H%M%S_001F.MP4",
        "%Y%m%d%H%M%S_000123.MP4",
        "NO%Y%m%d-%H%M%S-000123.mp4",
        "%Y-%m-%d_%H-%M-%S-front.mp4",
        "%Y-%m-%d %H.%M.mov",
        "FILE%y%m%d-%H%M%S.MP4",
        "%Y-%m-%d_%H-%M-%S/front.mp4",
    ],
)
def test_clips_close_in_time_are_one_drive(spelling):
    drives = [drive(0, 40, spelling), drive(1, 2, spelling), ["20209999_999999.mp4"], ["drive_000012.mp4"]]
    assert group_drives(video for videos in drives for video in videos) == drives


@seeded
@given(sizes=st.lists(st.integers(1, 12), min_size=3, max_size=12), random=st.randoms(), labelled=st.booleans())
def test_every_part_gets_whole_drives_whatever_the_order(sizes, random, labelled):
    drives = [drive(day, size) for day, size in enumerate(sizes)]
    videos = [video for videos in drives for video in videos]
    labels = {video: {random.choice("abcdef")} for video in videos[::3]} if labelled else None
    parts = split_by_drive(videos, labels)
    assert parts.keys() == set(videos) and set(parts.values()) == {"train", "val", "test"}
    assert all(len({parts[video] for video in videos}) == 1 for videos in drives)
    assert split_by_drive(videos[::-1], labels) == parts


def test_the_shares_are_70_10_20():
    parts = split_by_drive([f"{number}.mp4" for number in range(100)])
    assert Counter(parts.values()) == {"train": 70, "val": 10, "test": 20}


@pytest.mark.parametrize("first", range(0, 16, 3))
def test_rare_labels_go_to_train_first_and_then_to_the_other_parts(first):
    videos = [f"{number}.mp4" for number in range(20)]
    parts = split_by_drive(videos, dict(zip(videos[first:], "abbb", strict=False)))
    assert parts[videos[first]] == "train"
    assert {parts[video] for video in videos[first + 1 : first + 4]} == {"train", "val", "test"}


def test_one_afternoon_is_split_by_video_with_both_views_together(caplog):
    front, rear = drive(0, 10), drive(0, 10, "REC_%Y_%m_%d_%H_%M_%S_R.MP4")
    parts = split_by_drive(front + rear)
    assert Counter(parts.values()) == {"train": 14, "val": 2, "test": 4} and "split by video" in caplog.text
    assert [parts[video] for video in front] == [parts[video] for video in rear]


@pytest.mark.parametrize(("count", "parts"), [(1, ["train"]), (2, ["test", "train"])])
def test_one_or_two_videos_go_to_train_and_then_test(count, parts):
    assert sorted(split_by_drive(drive(0, count)).values()) == parts


def test_a_split_file_is_followed_and_what_it_misses_is_counted(listed, tmp_path):
    videos = ["a.MP4", "x/b.mov", "y/b.mov", "d.mp4"]
    split = listed(videos, {"train": ["A", "gone"], "val": ["x\\B.mp4"], "test": ["Raw Videos/y/b.mov"]})
    assert split.parts == {"a.MP4": "train", "x/b.mov": "val", "y/b.mov": "test"}
    assert split.problems == {"videos that the split does not list": 1, "listed videos not found": 1}
    assert split_videos(videos, tmp_path, "drive").parts == split_by_drive(videos)
    assert split_videos(videos, tmp_path / "elsewhere", str(tmp_path / "split.json")) == split


def test_without_val_whole_drives_are_set_aside_from_train(listed):
    train, test = [video for day in range(8) for video in drive(day, 3)], drive(9, 1)
    parts = listed(train + test, {"train": train, "test": test}).parts
    assert [len(videos) for videos in group_drives(video for video in parts if parts[video] == "val")] == [3]
    assert "val" not in listed(train + test, {"train": train[:3], "test": test}).parts.values()


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"train": ["a"], "test": ["A.mp4"]}, "both train and test"),
        ({"train": ["a", "gone"], "test": ["GONE"]}, "both train and test"),
        ({"train": ["b"]}, "could be x/b.mp4 or y/b.mp4"),
        ({"train": ["gone", "", "."]}, "lists none"),
        ({"trian": ["a"]}, "unknown part"),
        ({"train": "a"}, "list of video names"),
        (["a"], "JSON object"),
        ("{'train': []}", "not JSON"),
        ('{"train": ["a"], "train": ["b"]}', "'train' is given twice"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
    ],
)
def test_a_bad_split_file_is_refused_with_the_cause(listed, lists, message):
    with pytest.raises(RoadtellError, match=rf"split\.json: .*{message}"):
        listed(["a.mp4", "x/b.mp4", "y/b.mp4"], lists)


@seeded
@given(st.lists(st.text("aA_/.:-2 é", max_size=5).map("{}.mp4".format) | st.just("é" * 300), max_size=8))
def test_names_are_unique_whatever_the_case_and_safe_as_file_names(paths):
    names = unique_names(paths)
    assert len({name.casefold() for name in names}) == len(paths)
    assert all(name[0] != "." and not {"/", ":"} & set(name) and len(name.encode()) < 240 for name in names)
