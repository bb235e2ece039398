import json
from pathlib import Path

import numpy as np
import pytest

from roadtell.datasets.labelled import LabelChoice
from roadtell.datasets.lstr import is_lstr, read_lstr
from roadtell.errors import RoadtellError, UsageError

INFO = {
    "class_names": ["Background", "LaneChange", "Ambiguous", "HighJump"],
    "ignore_index": 2,
    "fps": 5,
    "train_session_set": ["a", "b"],
    "test_session_set": ["c"],
}
OTHER = {"class_names": ["Background", "Wave"], "train_session_set": ["z"]}


@pytest.fixture
def folder(tmp_path):
    """Three videos of four steps, each step of another class."""
    arrays = {"flow_x": np.ones((4, 2), np.float16), "rgb_y": np.zeros((4, 3)), "target_perframe": np.eye(4)}
    for name, array in (arrays | {"verb_perframe": np.eye(4)}).items():
        (tmp_path / name).mkdir()
        for video in "abc":
            np.save(tmp_path / name / video, array)
    return tmp_path


def read(folder, info=None, **choice):
    if info is not None:
        (folder / "data_info.json").write_text(json.dumps(info))
    return read_lstr(folder, LabelChoice(**choice))


@pytest.mark.parametrize("info", [INFO, {"MINE": INFO}, {"OTHER": OTHER, "MINE": INFO}])
@pytest.mark.parametrize("as_split", [False, True])
def test_data_info_gives_the_labels_the_rate_and_the_split(folder, info, as_split):
    (folder / "given.json").write_text(json.dumps(info))
    data = read(folder, split=str(folder / "given.json")) if as_split else read(folder, info)
    assert (data.labels, data.step_s, data.width) == (("lane_change", "high_jump"), 0.2, 5)
    assert list(data.preprocessing["streams"].items()) == [("rgb_y", 3), ("flow_x", 2)]
    assert [video.part for video in data.videos] == ["train", "train", "test"]
    np.testing.assert_array_equal(data.videos[0].truth, [[0, 0], [1, 0], [np.nan] * 2, [0, 1]])
    np.testing.assert_allclose(data.videos[0].times_s, [0.2, 0.4, 0.6, 0.8])
    assert data.videos[0].rows(slice(1)).tolist() == [[0, 0, 0, 1, 1]]


def test_without_data_info_the_assumptions_are_logged(folder, caplog):
    data = read(folder)
    assert (data.labels, data.step_s) == (("class_1", "class_2", "class_3"), 0.25)
    assert "4 steps a second" in caplog.text and "class_1" in caplog.text
    assert {video.part for video in data.videos} == {"train", "val", "test"}
    (folder / "split.json").write_text('{"train": ["B"], "test": []}')
    assert [video.name for video in read(folder).videos] == ["b"]


def test_choices(folder):
    data = read(folder, INFO | {"ignore_index": -100}, labels=("high jump", "Ambiguous"), split="drive")
    assert data.videos[0].truth.T.tolist() == [[0, 0, 0, 1], [0, 0, 1, 0]] and data.part("val")
    with pytest.raises(UsageError, match="--actors"):
        read(folder, actors=("Car",))


def test_only_a_folder_with_targets_is_recognised(folder):
    assert is_lstr(folder) and not any(is_lstr(folder / name) for name in ("rgb_y", "rgb_y/a.npy", "gone"))


def test_a_video_that_lacks_a_file_is_left_out_and_counted(folder):
    (folder / "flow_x/b.npy").unlink()
    data = read(folder)
    assert len(data.videos) == 2 and data.problems == {"videos that lack targets or a stream": 1}


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("rgb_y", np.zeros((5, 3)), r"has 5 rows, but .*target_perframe.b\.npy has 4"),
        ("rgb_y", np.zeros((4, 7)), r"has 7 columns, but .*a\.npy has 3"),
        ("rgb_y", np.array([[{}]]), "plain numbers"),
        ("target_perframe", np.zeros(4), "rows of numbers"),
        ("target_perframe", 2 * np.eye(4), "0 or 1"),
    ],
)
def test_a_bad_array_is_refused_by_name(folder, name, array, message):
    np.save(folder / name / "b", array)
    with pytest.raises(RoadtellError, match=rf"{name}.b\.npy.*{message}"):
        read(folder)


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({}, "none of"),
        ({"A": INFO, "B": INFO}, "any of A, B"),
        (INFO | {"class_names": ["Background", "x"]}, "4 columns"),
        (INFO | {"class_names": ["Background", "x", "y", "X"]}, "two classes"),
        (INFO | {"class_names": "abcd"}, "list of names"),
        (INFO | {"ignore_index": 9}, "4 columns"),
        (INFO | {"ignore_index": "2"}, "whole number"),
        (INFO | {"fps": 0}, "fps"),
        (INFO | {"test_session_set": ["a"]}, "both train and test"),
    ],
)
def test_bad_data_info_is_refused_with_the_cause(folder, info, message):
    with pytest.raises(RoadtellError, match=rf"data_info\.json: .*{message}"):
        read(folder, info)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_no_file_stays_mapped(folder):
    data = read(folder)
    assert data.videos and str(folder) not in Path("/proc/self/maps").read_text()
