"""Rendered drives in METEOR's layout, through every command that reads METEOR."""

import json
import shutil

import numpy as np
import pytest

import roadtell
from roadtell.cli import main
from roadtell.datasets.labelled import LabelChoice
from roadtell.datasets.sources import read_labelled
from roadtell.road.labels import LABELS, PAPER_LABELS
from roadtell.simulation import folder as drive_folder
from roadtell.simulation.drives import simulate_drive
from roadtell.training.examples import sense_file
from stories import STORIES, events_of, summary

SEEDS = {"train": 8, "val": 12, "test": 24}


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drive_folder, "simulate_drive", lambda seed: simulate_drive(seed, 20))
        for seed in SEEDS.values():
            assert main(["simulate", str(folder), "--drives", "1", "--seed", str(seed), "--render", "--fps", "5"]) == 0
    return folder


@pytest.mark.parametrize("removed", ["Frame XML Annotations", "Video XML Annotations"])
def test_each_kind_of_xml_holds_the_exact_boxes_and_labels(drives, tmp_path, removed):
    copy = shutil.copytree(drives, tmp_path / "copy", ignore=shutil.ignore_patterns(removed))
    videos = read_labelled(copy, LabelChoice(actors=("all",))).videos
    assert {video.part: video.name for video in videos} == {part: f"drive_{n:06d}" for part, n in SEEDS.items()}
    for video in videos:
        drive, annotation = sense_file(drives / video.part / f"{video.name}.npz"), video.annotation()
        steps, expected = np.arange(len(drive.exact)), np.array([one.values[:, :4].max(0) for one in drive.labels])
        assert not annotation.problems and (video.part != "train" or expected.any())
        assert (annotation.truth(steps, steps, 0.2) != expected).sum() <= 2  # a vehicle's last picture has no box
        vehicles, scene = annotation.vehicles, drive.exact[50]
        for track, xyxy in zip(scene.ids[1:], scene.xyxy[1:], strict=True):
            for box in vehicles.xyxy[(vehicles.pictures == 50) & (vehicles.ids == track)]:
                assert 640 * box[::2] == pytest.approx(xyxy[::2], abs=15)  # sensing adds a lens


def test_a_video_from_before_the_layout_gets_labels_at_its_own_rate(drives, tmp_path):
    shutil.copytree(drives / "train", tmp_path / "train")
    drive_folder.simulate_folder(tmp_path, 1, SEEDS["train"], render=True)
    (video,) = read_labelled(tmp_path).videos
    assert len(video.annotation().vehicles.known) == 100


def test_both_kinds_of_model_share_a_table_beside_the_papers(drives, tmp_path, capsys):
    features, model = str(tmp_path / "features"), str(tmp_path / "colar")
    assert main(["extract", str(drives), "--out", features, "--size", "96x64", "--grid", "1x1", "--actors", "all"]) == 0
    assert main(["train", "colar", features, "--out", model, "--epochs", "10"]) == 0
    command = ["evaluate", model, features, "--against", "agents", "--boxes", "labelled", "--part", "train"]
    assert main(command) == 0
    assert "hybrid (quoted)" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert tuple(result["labels"]) == PAPER_LABELS and result["scored_steps"] == result["steps"] == 74
    assert result["against"]["agents"]["chance_mean_ap"] == result["chance_mean_ap"]
    assert result["against"]["agents"]["mean_ap"] > 2 * result["chance_mean_ap"]


def test_fine_tuning_agents_adds_new_labels_and_keeps_those_that_the_data_lacks(drives, tmp_path):
    config = roadtell.train("agents", drives, tmp_path, labels=["overtaking", "wrong_lane", "yielding"], epochs=2)
    assert config.thresholds[3:7] == list(roadtell.load_model().thresholds[3:])  # validation shows none of these
    assert config.labels == [*LABELS, "yielding"] and config.training["fine_tuned"]
    story, expected = STORIES["we follow too closely"]
    model = roadtell.load_model(tmp_path)
    assert summary(events_of(story.estimated(), model.scorer(), model.thresholds, model.labels)) == expected


def test_agents_learns_from_labelled_tracks_alone(drives, tmp_path):
    options = {"labels": ["lane_change", "overtaking"], "actors": ["all"]}
    config = roadtell.train("agents", drives, tmp_path, start_from="scratch", epochs=60, **options)
    assert config.labels == options["labels"]
    result = roadtell.evaluate(tmp_path, drives, part="train", boxes="labelled", **options)
    assert result["mean_ap"] > 2 * result["chance_mean_ap"]
