"""Files written by earlier versions. They are never regenerated: a change that fails here needs a migration."""

import json
import os
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import roadtell
from cards import blackvue
from roadtell.cabin.encoder import fitted
from roadtell.cabin.networks import load_cabin_network, normalized
from roadtell.datasets.feature_folder import read_feature_folder, read_index
from roadtell.nn.a2stnet_folded import FoldedA2STNet

FORMAT_1 = Path(__file__).parent / "stored" / "format_1"


@pytest.mark.parametrize(("model", "mean_ap", "roc_auc"), [("colar", 0.453, 0.777), ("hybrid", 0.749, 0.884)])
def test_stored_models_score_stored_features_as_they_did(model, mean_ap, roc_auc):
    result = roadtell.evaluate(FORMAT_1 / model, FORMAT_1 / "features")
    assert (result["mean_ap"], result["labels"]["cutting"]["roc_auc"]) == (mean_ap, roc_auc)
    assert roadtell.load_model(FORMAT_1 / model).backbone.preprocessing.size == [256, 128]


def test_results_from_before_explanations_open_whole():
    events = roadtell.read_results(FORMAT_1 / "events.json").events
    stored = json.loads((FORMAT_1 / "events.json").read_text())["events"]
    later = {
        "influences": [],
        **dict.fromkeys(["meaning", "driver", "severity_alone", "severity_reason", "id", "time", "position"]),
    }
    assert json.loads(json.dumps(list(map(asdict, events)))) == [event | later for event in stored]


@torch.no_grad()
def test_a_stored_cabin_model_scores_as_it_did_in_float32_and_int8():
    model = roadtell.load_model(FORMAT_1 / "a2stnet")
    assert (model.framing.shape, model.normal_labels) == ((4, 24, 32, 3), {"reversed"})
    window = torch.full(model.framing.shape, 60, dtype=torch.uint8)
    for frame, top in enumerate((16, 12, 7, 3)):
        window[frame, top : top + 5, 14:19] = torch.tensor([240, 200, 170])
    folded = FoldedA2STNet(load_cabin_network(model.folder))
    assert folded(normalized(window)).tolist() == pytest.approx([1.5274, -1.5765], abs=1e-3)
    folded.round_to_int8(model.int8_limits)
    assert folded(normalized(window)).tolist() == pytest.approx([1.5274, -1.5765], abs=0.03)


def test_a_stored_probe_scores_as_it_did():
    """The features are INT8, which rounds differently on each kind of CPU."""
    model = roadtell.load_model(FORMAT_1 / "cabin_probe")
    for seed, expected in enumerate([(0.56, 0.01, 0.43), (0.65, 0.01, 0.34)]):
        picture = cv2.resize(np.random.default_rng(seed).integers(0, 160, (6, 8, 3), np.uint8), (320, 240))
        assert model.scorer()(model.encoder(fitted(picture))) == pytest.approx(expected, abs=0.035)


def page_data(folder):
    return json.loads(re.search(r'"application/json">(.*?)</script>', (folder / "report.html").read_text("utf-8"))[1])


def test_a_stored_output_folder_is_judged_again_from_its_steps_with_its_clips_gps_and_verdicts(tmp_path):
    folder = Path(shutil.copytree(FORMAT_1 / "results", tmp_path / "out"))
    stored = roadtell.read_results(folder / "events.json")
    (folder / "events.json").unlink()
    again = roadtell.rebuild(folder, export="mot")
    assert again.videos == stored.videos and again.trips[0].distance_km == stored.trips[0].distance_km > 0
    assert [(one.id, one.agent, one.position) for one in again.events] == [
        (one.id, one.agent, one.position) for one in stored.events
    ]
    assert [[one.agent for one in event.influences] for event in again.events] == [
        [one.agent for one in event.influences] for event in stored.events
    ]
    data = page_data(folder)
    assert sum(bool(one["exhibit"]["clip"]) for one in data["events"]) == 1
    assert {one["event"]: one["verdict"] for one in data["verdicts"]} == dict(
        zip((one.id for one in again.ranked()), ("confirmed", "dismissed"), strict=False)
    )


def test_a_folder_from_before_steps_were_saved_keeps_its_events_and_pictures_until_its_footage_is_analysed(script):
    folder = Path(shutil.copytree(FORMAT_1 / "results_without_steps", "out"))
    stored = roadtell.read_results(folder / "events.json").events
    os.utime(folder / "scores/20260314_081500_NF.csv", (1e9, 1e9))
    video = Path(blackvue("card", 0, 2))  # other footage, since it is newer than those results
    shutil.copytree(folder, "same")
    roadtell.analyze(video, folder)
    kept = roadtell.read_results(folder / "events.json").events[:3]
    assert [replace(one, video=str(video), id=None) for one in kept] == stored and kept[0].video.endswith("(earlier)")
    assert all(one["exhibit"]["picture"].startswith("data:") for one in page_data(folder)["events"])
    os.utime(video, (0, 0))
    assert roadtell.analyze(video, "same").events == roadtell.read_results("same/events.json").events


def test_stored_features_open_whole_with_their_rate_and_the_time_of_each_step():
    stored, features = json.loads((FORMAT_1 / "features/features.json").read_text()), FORMAT_1 / "features"
    assert {"format": 1, **asdict(read_index(features))} == stored and stored["step_s"] == pytest.approx(8 / 30)
    videos = read_feature_folder(features).videos
    assert [video.name for video in videos] == [*"abc"]
    for video in videos:
        assert len(video.times_s) == len(video.truth) == len(np.load(video.streams[0])) > 0
        assert np.diff(video.times_s) == pytest.approx(stored["step_s"], abs=0.05)


@pytest.mark.parametrize(
    ("folder", "file", "open_it"),
    [
        ("colar", "config.json", roadtell.load_model),
        ("a2stnet", "config.json", roadtell.load_model),
        ("features", "features.json", lambda folder: roadtell.evaluate(FORMAT_1 / "colar", folder)),
        ("results", "events.json", roadtell.rebuild),
        ("results", "steps/20260314_081500_NF.json", roadtell.rebuild),
        ("results", "verdicts.json", roadtell.rebuild),
    ],
)
def test_a_newer_format_is_refused_by_name_and_left_as_it_is(tmp_path, folder, file, open_it):
    copy = Path(shutil.copytree(FORMAT_1 / folder, tmp_path / folder))
    (copy / file).write_text(json.dumps(json.loads((copy / file).read_text()) | {"format": 2}))
    before = {path: path.read_bytes() for path in copy.rglob("[!.]*.*")}
    with pytest.raises(roadtell.RoadtellError, match=rf"{Path(file).name}: .*format 2.*format 1"):
        open_it(copy)
    assert {path: path.read_bytes() for path in copy.rglob("[!.]*.*")} == before
