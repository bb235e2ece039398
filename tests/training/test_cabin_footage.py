import os

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from footage import encode, number_in, numbered
from roadtell.cabin.framing import Framing
from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.errors import RoadtellError, UsageError
from roadtell.training.cabin import frame_cache
from roadtell.training.cabin.distortion import cropped_window, distorted_window, swap_patches
from roadtell.training.cabin.figures import class_figures
from roadtell.training.cabin.footage import load_footage
from roadtell.training.cabin.label_map import shared_classes
from roadtell.training.cabin.recipes import choose_plan
from roadtell.training.cabin.survey import Survey, survey
from roadtell.training.cabin.task import draw
from roadtell.training.muon import Muon
from roadtell.training.options import Options

FRAMING = Framing([80, 48], 1.0, True, 10, 0.5)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROADTELL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "frames"


def numbers(footage):
    return [[number_in(frame) for frame in footage.window(number)] for number in range(footage.windows)]


def cached_bytes(cache):
    return sum(path.stat().st_size for path in cache.iterdir())


def test_frames_are_spread_evenly_over_exactly_the_labelled_pictures(tmp_path):
    path = encode(tmp_path / "a.mp4", 200, 30)
    spans = [(20, 30), (30, 32), (100, 130), (190, 250), (200, 210)]
    footage, problems = load_footage([Clip(path, "a", "x", *span, "pictures") for span in spans], FRAMING)
    assert numbers(footage[0]) == [list(range(20, 30))] and numbers(footage[1]) == [[30] * 5 + [31] * 5]
    assert [(window[0], window[-1]) for window in numbers(footage[2])] == [(100, 114), (115, 129)]
    assert numbers(footage[3]) == [list(range(190, 200))]
    assert problems == {"clips that start past their video's end": 1}


def test_seconds_go_by_timestamps_and_a_picture_lasts_until_the_next(tmp_path):
    path = encode(tmp_path / "a.mp4", times_s=[0, 0.1, 1.0, 1.3, 1.35, 2, 3])
    (footage,), _ = load_footage([Clip(path, "a", "x", 0.9, 1.4)], FRAMING)
    assert numbers(footage) == [[1, 1, 2, 2, 2, 2, 2, 2, 3, 4]]


def test_a_video_is_decoded_once_until_it_changes(tmp_path, monkeypatch, cache):
    clips = [Clip(encode(tmp_path / "a.mp4", 20, 20), "a", "x")]
    first = numbers(load_footage(clips, FRAMING)[0][0])
    with monkeypatch.context() as patch:
        patch.setattr(frame_cache, "VideoReader", None)
        assert numbers(load_footage(clips, FRAMING)[0][0]) == first
    (entry,) = cache.iterdir()
    for damaged in (b"", entry.read_bytes()[:-5], entry.read_bytes()[100:], b"\xff" * 99):
        entry.write_bytes(damaged)
        assert numbers(load_footage(clips, FRAMING)[0][0]) == first
    encode(clips[0].path, 30, 20)
    assert load_footage(clips, FRAMING)[0][0].windows == 3


def test_the_cache_keeps_its_bound_and_gives_the_same_pictures_beyond_it(tmp_path, monkeypatch, cache, caplog):
    old, new = ([Clip(encode(tmp_path / name, 60, 20), name, "x")] for name in ("old.mp4", "new.mp4"))
    (evicted,), _ = load_footage(old, FRAMING)
    expected, whole = evicted.window(5), cached_bytes(cache)
    monkeypatch.setenv("ROADTELL_FRAME_CACHE_GB", str(whole / 2e9))
    (cramped,), _ = load_footage(new, FRAMING)
    assert cached_bytes(cache) < 0.55 * whole and "cache is full" in caplog.text
    assert np.array_equal(cramped.window(5), expected) and np.array_equal(evicted.window(5), expected)
    monkeypatch.setenv("ROADTELL_FRAME_CACHE_GB", "1")
    assert load_footage(new, FRAMING)[0][0].reel.is_whole
    assert os.name == "nt" or cache.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("ROADTELL_FRAME_CACHE_GB", "lots")
    with pytest.raises(UsageError, match="number of gigabytes"):
        load_footage(new, FRAMING)


def test_images_and_bad_files(tmp_path, caplog):
    cv2.imwrite(str(tmp_path / "good.png"), numbered(5, 320, 192))
    (tmp_path / "bad.jpg").write_bytes(b"")
    clips = [Clip(tmp_path / name, name, "x") for name in ("good.png", "bad.jpg", "gone.mp4")]
    (still,), problems = load_footage(clips, FRAMING)
    assert numbers(still) == [[5] * 10] and problems == {"clips in files that cannot be read": 2}
    assert "bad.jpg: damaged" in caplog.text and survey(clips) == Survey(320, 192, True, 0)
    for look in (survey, lambda clips: load_footage(clips, FRAMING)):
        with pytest.raises(RoadtellError, match=r"gone\.mp4"):
            look(clips[2:])


@pytest.mark.parametrize("colour", [True, False])
def test_distortion_treats_every_frame_of_a_window_alike(tmp_path, colour):
    cv2.imwrite(str(tmp_path / "a.png"), numbered(341))
    framing, rng = Framing([40, 40], 0.875, colour, 4, 1), np.random.default_rng(0)
    (still,), _ = load_footage([Clip(tmp_path / "a.png", "a", "x")], framing)
    for cut in (cropped_window, distorted_window):
        windows = np.stack([cut(still, rng) for _ in range(8)])
        assert windows.shape[1:] == framing.shape and (windows == windows[:, :1]).all()
        assert len({window.tobytes() for window in windows}) > 4


def test_by_default_some_training_windows_stand_still_so_that_stillness_is_no_class(tmp_path):
    (footage,), _ = load_footage([Clip(encode(tmp_path / "a.mp4", 60, 20), "a", "x")], FRAMING)
    shares, rng = [], np.random.default_rng(0)
    for share in (plan("DMD", Survey(80, 48, True, 3)).still, 0):
        windows = (distorted_window(footage, rng, share) for _ in range(100))
        shares.append(np.mean([(window == window[0]).all() for window in windows]))
    assert 0.1 < shares[0] < 0.35 and shares[1] == 0


def test_a_swapped_patch_brings_its_share_of_the_label():
    windows, targets = np.arange(32, dtype=np.uint8).repeat(3200).reshape(32, 2, 40, 40, 1), np.eye(32, dtype="f4")
    swap_patches(windows, targets, np.random.default_rng(0))
    shares = np.array([np.bincount(window.ravel(), minlength=32) / 3200 for window in windows])
    assert (targets.diagonal() < 1).sum() > 8 and np.abs(shares - targets).max() < 0.04


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 3)), min_size=1, max_size=30), st.integers(0, 9))
def test_sampling_gives_classes_equal_shares_or_windows_one_turn_each(clips, seed):
    (windows, classes), rng = np.array(clips).T, np.random.default_rng(seed)
    assert np.bincount(draw(windows, classes, 0, windows.sum(), rng)).tolist() == windows.tolist()
    counts = np.bincount(classes[draw(windows, classes, 1, 6000, rng)])[np.unique(classes)]
    assert np.abs(counts - 6000 / len(counts)).max() <= len(clips)


def plan(kind, seen, architecture="a2stnet", labels=("a", "b"), **options):
    return choose_plan(architecture, ClipSet(kind, labels, []), seen, Options(**options), {})


def test_driveandact_gets_the_papers_recipe_and_a_small_set_its_own_size():
    paper = plan("Drive&Act", Survey(1280, 1024, False, 2.6))
    recipe = paper.recipe("a2stnet", 6642)
    assert paper.framing == Framing([224, 224], 0.875, False, 64, 3.0) and paper.arguments["width"] == 2
    assert (recipe.style, recipe.learning_rate, recipe.weight_decay, recipe.epochs) == ("sgd", 0.04, 0.001, 250)
    assert plan("class folders", Survey(80, 60, True, 8)).framing == Framing([80, 60], 1, True, 8, 3)
    assert plan("DMD", Survey(1920, 1080, True, 1.5)).framing == Framing([148, 83], 1, True, 8, 1.5)
    assert [plan("State Farm", Survey(64, 48, True, 0), name).framing.frames for name in ("a2stnet", "i3d")] == [1, 8]


def test_the_batch_shrinks_to_fit_in_memory():
    large = plan("DMD", Survey(1280, 720, True, 3), frames=64, size=224, width=2)
    assert [large.recipe("a2stnet", 99, device).batch_size for device in ("cpu", "cuda")] == [4, 8]
    assert plan("DMD", Survey(1280, 720, True, 3)).recipe("a2stnet", 99).batch_size == 32


@pytest.mark.parametrize("labels", [("c0", "c1"), ("drinking", "Texting Left")])
def test_labels_that_tell_left_from_right_are_never_mirrored(labels):
    assert not plan("DMD", Survey(80, 60, True, 3), labels=labels).mirror
    with pytest.raises(UsageError, match="left from right"):
        plan("DMD", Survey(80, 60, True, 3), labels=labels, mirror=True)


def test_the_headline_is_the_mean_over_the_classes_that_occur():
    truth, windows = np.array([0, 0, 0, 0, 2]), np.array([1, 1, 1, 3, 1])
    scores = np.eye(3)[[0, 0, 0, 0, 0, 1, 0]]
    figures, _ = class_figures("abc", truth, windows, scores, ["p"] * 5)
    assert (figures["mean_class_accuracy"], figures["top1_accuracy"]) == (0.5, 0.8)
    assert figures["window_mean_class_accuracy"] == pytest.approx(5 / 12, abs=1e-4)
    assert figures["confusion"] == [[4, 0, 0], [0, 0, 0], [1, 0, 0]] and figures["mean_class_accuracy_interval"] is None
    assert figures["labels"]["b"] == {"clips": 0, "accuracy": None, "precision": None}


def test_a_label_map_joins_classes_on_either_side(tmp_path):
    state_farm, dmd = [f"c{number}" for number in range(10)], ["safe_drive", "texting_left", "texting_right", "odd"]
    classes = shared_classes(dmd, state_farm, "common")
    assert {label: classes.names[place] for label, place in classes.of_data.items()} == {
        "safe_drive": "driving",
        "texting_left": "phone_in_hand",
        "texting_right": "phone_in_hand",
    }
    assert (np.arange(10) @ classes.of_model).tolist() == [0, 1 + 3, 2, 4, 5, 6, 7, 8, 9]
    path = tmp_path / "map.csv"
    path.write_text("Data label;Model label\nTexting left;C3\nodd;\n")
    assert shared_classes(dmd, state_farm, str(path)).of_data == {"texting_left": 3}
    path.write_text("data_label,model_label\ntexting_left,c33\n")
    with pytest.raises(RoadtellError, match="line 2: the model has no 'c33'"):
        shared_classes(dmd, state_farm, str(path))
    with pytest.raises(RoadtellError, match="--label-map"):
        shared_classes(dmd, state_farm, None)


def test_muon_evens_out_each_group_of_a_convolution():
    conv = torch.nn.Conv3d(12, 12, 1, groups=3)
    before, optimizer = conv.weight.detach().clone(), Muon(conv, conv.parameters(), lr=1.0, weight_decay=0)
    conv.weight.grad = (
        torch.diag(torch.tensor([1, 0.5, 0.2, 0.1])) * torch.tensor([1, 1e3, 1e-3])[:, None, None]
    ).reshape(12, 4, 1, 1, 1)
    optimizer.step()
    steps = (before - conv.weight).reshape(3, 4, 4).diagonal(dim1=1, dim2=2)
    assert steps.min() > 0.5 * steps.max() > 0
